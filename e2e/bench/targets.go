package bench

// The figures that capv-rs aims for, and whether a report shows them.

import (
	"fmt"
	"slices"
)

// A Target is a limit on one figure.
type Target struct {
	Name     string  `json:"name"`
	Measured float64 `json:"measured"`
	Limit    float64 `json:"limit"`
}

// Met says whether the figure is within the limit.
func (t Target) Met() bool { return t.Measured <= t.Limit }

type targets []Target

func (t *targets) add(name string, measured, limit float64) {
	*t = append(*t, Target{name, measured, limit})
}

// Targets judges what was measured. A target whose measurement was not taken is left out.
func (r *Report) Targets() []Target {
	var t targets
	if r.Profile == "plain" {
		t.ofHundred(ofSize(r.Lives, 100), ofSize(r.Others, 100))
	}
	t.ofScenarios(r)
	return t
}

func (t *targets) ofHundred(life, other *Life) {
	perMachine := func(what string, c *Cost, calls, writes, reads float64) {
		if c != nil {
			t.add("100: vCenter calls per machine "+what, float64(c.Calls)/100, calls)
			t.add("100: writes per machine "+what, float64(c.Writes)/100, writes)
			t.add("100: reads per machine "+what, float64(c.Reads)/100, reads)
		}
	}
	perMachine("created", life.Create, 8, 10, 4)
	perMachine("deleted", life.Delete, 6, 6, 6)
	if c := life.Idle; c != nil {
		t.add("100: vCenter calls when idle, but for the change stream's", float64(c.requests()), 0)
		t.add("100: writes when idle", float64(c.Writes), 0)
	}
	if ours, theirs := life.Create, other.Create; ours != nil && theirs != nil {
		t.add("100: CPU to create, as a share of the other's", ours.CPU/theirs.CPU, 1.0/20)
		t.add("100: time to create, as a share of the other's", ours.Seconds/theirs.Seconds, 1.0/3)
		t.add("100: peak memory, as a share of the other's", life.peakMiB()/other.peakMiB(), 1.0/4)
	}
}

func (t *targets) ofScenarios(r *Report) {
	if repair := r.Repair; repair != nil && repair.Samples > 0 {
		t.add(fmt.Sprintf("repair among %d: ms at the 99th percentile", repair.Machines), repair.P99Ms, 100)
		t.add(fmt.Sprintf("repair among %d: seconds for a new machine in the flood", repair.Machines), repair.NewMachineSeconds, 15)
	}
	if l := r.Large; l != nil {
		t.add(fmt.Sprintf("%d settled: peak MiB", l.Machines), l.PeakMiB, 256)
		t.add(fmt.Sprintf("%d settled: ms of a repair at the 99th percentile", l.Machines), l.P99Ms, 100)
		t.add(fmt.Sprintf("%d settled: seconds until the standby's first repair", l.Machines), l.StandbySeconds, 30)
	}
	if u := r.Unrelated; u != nil {
		t.add("unrelated: MiB added", max(u.After.PeakMiB-u.Before.PeakMiB, u.ArrivalMiB), 2)
		t.add("unrelated: vCenter calls added per machine", float64(u.After.requests()-u.Before.requests())/float64(u.Machines), 0)
	}
	if n := r.Nodes; n != nil {
		t.add("nodes: MiB added", n.PeakMiB-n.BeforeMiB, 32)
		t.add("nodes: reconciles caused by heartbeats", float64(n.Reconciles), 0)
	}
	if c := r.Churn; c != nil && len(c.Rounds) == churnRounds {
		name := fmt.Sprintf("churn of %d: ", c.Machines) + "growth in %s"
		t.add(fmt.Sprintf(name, "MiB"), c.growth(func(h Resources) float64 { return h.ResidentMiB }), 1)
		t.add(fmt.Sprintf(name, "tasks"), c.growth(func(h Resources) float64 { return float64(h.Tasks) }), 0)
		t.add(fmt.Sprintf(name, "sockets"), c.growth(func(h Resources) float64 { return float64(h.Sockets) }), 0)
		t.add(fmt.Sprintf(name, "stream members"), c.growth(func(h Resources) float64 { return float64(h.Members) }), 0)
	}
}

// requests leaves out the change stream's calls, whose number depends on how events fall together.
func (c *Cost) requests() int {
	return c.Calls - c.CallsByMethod["WaitForUpdatesEx"] - c.CallsByMethod["ModifyListView"]
}

// growth is the minimum of the last three rounds less the maximum of the first three. That ignores a connection pool
// that grows and shrinks, and still shows a leak in every round.
func (c *Churn) growth(of func(Resources) float64) float64 {
	var values []float64
	for _, round := range c.Rounds {
		values = append(values, of(round))
	}
	const few = 3
	return slices.Min(values[len(values)-few:]) - slices.Max(values[:few])
}
