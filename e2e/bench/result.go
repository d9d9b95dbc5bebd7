// Package bench measures what a provider costs: its load on vCenter and the API server, its CPU and its memory.
//
// Each measurement has a fresh testbed (testbed.go). The workload is in life.go and the growth scenarios in repair.go,
// growth.go, nodes.go, large.go and split.go. They fill in a Report, from which
// targets.go, table.go and chart.go derive the rest.
package bench

// A Report is everything that one run measured.
type Report struct {
	Hardware string `json:"hardware"`
	Command  string `json:"command"`
	// Profile is the name of that of the lives.
	Profile string `json:"profile"`
	// Lives are the lifecycles of the provider under test, and Others those of the provider that it is compared with.
	Lives  []*Life `json:"lives,omitempty"`
	Others []*Life `json:"others,omitempty"`

	Repair    *Repair    `json:"repair,omitempty"`
	Unrelated *Unrelated `json:"unrelated,omitempty"`
	Nodes     *Nodes     `json:"nodes,omitempty"`
	Churn     *Churn     `json:"churn,omitempty"`
	Large     *Large     `json:"large,omitempty"`
	Splits    []*Split   `json:"splits,omitempty"`
}

// A Life is the lifecycle of a fleet of one size, from creation to deletion. A phase that was not reached is nil.
type Life struct {
	Provider string `json:"provider"`
	Machines int    `json:"machines"`
	Clusters *Cost  `json:"clusters,omitempty"`
	Create   *Cost  `json:"create,omitempty"`
	Restart  *Cost  `json:"restart,omitempty"`
	Idle     *Cost  `json:"idle,omitempty"`
	Delete   *Cost  `json:"delete,omitempty"`
}

// A Cost is what one phase took. Seconds ends when the goal is reached; the other figures count until the provider is idle.
type Cost struct {
	Seconds float64 `json:"seconds"`
	Calls   int     `json:"vcenterCalls"`
	// Writes include refused ones and Events. Reads are gets and lists. Leases count as neither.
	Writes    int `json:"writes"`
	Conflicts int `json:"conflicts"`
	Reads     int `json:"reads"`

	CPU          float64 `json:"cpuSeconds"`
	APIServerCPU float64 `json:"apiServerCPUSeconds"`
	// PeakMiB is the most that the provider's process has had resident since it started.
	PeakMiB float64 `json:"peakMiB"`

	CallsByMethod    map[string]int `json:"callsByMethod,omitempty"`
	WritesByResource map[string]int `json:"writesByResource,omitempty"`
}

type phase struct {
	name string
	cost *Cost
}

// phases lists those that were reached.
func (l *Life) phases() (reached []phase) {
	for _, p := range []phase{{"clusters", l.Clusters}, {"create", l.Create}, {"restart", l.Restart}, {"idle", l.Idle}, {"delete", l.Delete}} {
		if p.cost != nil {
			reached = append(reached, p)
		}
	}
	return reached
}

func (l *Life) peakMiB() (peak float64) {
	for _, p := range l.phases() {
		peak = max(peak, p.cost.PeakMiB)
	}
	return peak
}

// ofSize returns the life with that many machines, or one in which no phase was reached.
func ofSize(lives []*Life, machines int) *Life {
	for _, life := range lives {
		if life.Machines == machines {
			return life
		}
	}
	return &Life{Machines: machines}
}
