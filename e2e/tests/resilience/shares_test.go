package resilience

import (
	"testing"

	"capv-rs/e2e/internal/harness"
	"capv-rs/e2e/internal/object"
)

// A manager keeps only the names of the machines and VSphereVMs that are labelled for another.
func TestARelabelledClusterPassesFromOneWatchFilterToAnother(t *testing.T) {
	t.Parallel()
	const label = "cluster.x-k8s.io/watch-filter"
	w := harness.New(t, harness.Flags("--watch-filter=old"))
	g, machine := planGraph(w)
	g.cluster.Infra.Label(label, "old")
	machine.Infra.Label(label, "old")
	w.Create(g.cluster, machine)
	w.WaitRunning(g.machine)
	g.settle()
	vm := g.row("VSphereVM")
	runAs := func(filter string) {
		w.StopProvider()
		w.API.Reset()
		w.StartProvider("--watch-filter=" + filter)
	}
	expectNoWrite := func(when string) {
		w.Settle()
		harness.Equal(t, "the old manager's writes "+when, w.API.Calls().Writes().Counts(), map[string]int{})
	}

	w.API.Reset()
	w.Patch(object.VSphereCluster, g.cluster.Name, object.Labels(label, "new"))
	w.Patch(object.VSphereMachine, g.machine, object.Labels(label, "new"))
	w.Settle()
	drift{dropFinalizer: true}.apply(vm)
	expectNoWrite("while the VSphereVM still has its label")

	runAs("new")
	w.Until("the VSphereVM to follow its machine", func() bool { return vm.get().GetLabels()[label] == "new" })
	g.waitRepaired(vm)
	w.Settle()

	runAs("old")
	expectNoWrite("while the claim still has its label")

	runAs("new")
	w.DeleteCluster(g.cluster.Name)
	harness.Equal(t, "VMs", w.VMNames(), nil)
	harness.Equal(t, "clones", len(w.VCenter.Tasks("CloneVM_Task")), 1)
}
