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
	one, hundred, thousand := ofSize(r.Lives, 1), ofSize(r.Lives, 100), ofSize(r.Lives, 1000)
	t.ofHundred(hundred)
	if ours, theirs := hundred.Create, ofSize(r.Others, 100).Create; ours != nil && theirs != nil {
		t.add("100: CPU to create, as a share of the other's", ours.CPU/theirs.CPU, 1.0/15)
		t.add("100: time to create, as a share of the other's", ours.Seconds/theirs.Seconds, 1.0/3)
		t.add("100: peak memory, as a share of the other's", hundred.peakMiB()/ofSize(r.Others, 100).peakMiB(), 1.0/4)
	}
	if ours, theirs := one.Create, ofSize(r.Others, 1).Create; ours != nil && theirs != nil {
		t.add("1: time to create, as a share of the other's", ours.Seconds/theirs.Seconds, 1.0/4)
	}
	t.ofGrowth("created", hundred.Create, thousand.Create)
	t.ofGrowth("deleted", hundred.Delete, thousand.Delete)
	if thousand.Create != nil {
		t.add("1000: peak MiB", thousand.peakMiB(), 64)
	}
	t.ofScenarios(r)
	return t
}

func (t *targets) ofHundred(life *Life) {
	if c := life.Create; c != nil {
		t.add("100: vCenter calls per machine created", float64(c.Calls)/100, 13)
		t.add("100: writes per machine created", float64(c.Writes)/100, 12)
	}
	if c := life.Delete; c != nil {
		t.add("100: vCenter calls per machine deleted", float64(c.Calls)/100, 8)
		t.add("100: writes per machine deleted", float64(c.Writes)/100, 7)
	}
	if c := life.Restart; c != nil {
		t.add("100: vCenter calls after a restart", float64(c.Calls), 30)
	}
	if c := life.Idle; c != nil {
		t.add("100: vCenter calls in an idle minute", float64(c.Calls)*60/c.Seconds, 5)
		t.add("100: writes when idle", float64(c.Writes), 0)
	}
}

func (t *targets) ofGrowth(what string, hundred, thousand *Cost) {
	if hundred == nil || thousand == nil {
		return
	}
	name := "1000: %s per machine " + what + ", times those at 100"
	t.add(fmt.Sprintf(name, "vCenter calls"), float64(thousand.Calls)/float64(hundred.Calls)/10, 1.3)
	t.add(fmt.Sprintf(name, "writes"), float64(thousand.Writes)/float64(hundred.Writes)/10, 1.3)
	t.add(fmt.Sprintf(name, "CPU seconds"), thousand.CPU/hundred.CPU/10, 1.3)
}

func (t *targets) ofScenarios(r *Report) {
	if repair := r.Repair; repair != nil && repair.Samples > 0 {
		t.add(fmt.Sprintf("repair among %d: ms at the 99th percentile", repair.Machines), repair.P99Ms, 100)
		t.add(fmt.Sprintf("repair among %d: seconds for a new machine in the flood", repair.Machines), repair.NewMachineSeconds, 15)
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
