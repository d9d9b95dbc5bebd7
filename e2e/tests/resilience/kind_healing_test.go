//go:build kind

package resilience

// The files named kind_* run in `make e2e-kind`, against the Deployment that clusterctl has installed. All tests share
// it, so one that restarts it or has cluster-scoped objects is not parallel.

import (
	"slices"
	"testing"

	"capv-rs/e2e/internal/harness"
	"capv-rs/e2e/internal/kind"
	"capv-rs/e2e/internal/object"
)

// versions has the resource version of each row's object, and of Cluster API's own above them.
func (g *graph) versions() map[string]string {
	versions := map[string]string{}
	objects := g.List(object.Cluster, object.Machine, object.IPAddress)
	for _, r := range g.rows {
		objects = append(objects, r.get())
	}
	for _, o := range objects {
		versions[o.String()] = o.GetResourceVersion()
	}
	return versions
}

func TestKindHealsEveryRowAndThenWritesNothing(t *testing.T) {
	w := kind.New(t)
	g := fullGraph(w.World)
	tasks := len(g.VCenter.Tasks())

	// As Cluster API's own checks do it: pause, empty the whole list, and unpause.
	for _, list := range []string{"ownerReferences", "finalizers"} {
		g.pause(true)
		empty := Map{"metadata": Map{list: nil}}
		g.Patch(object.Machine, g.machine, empty)
		for _, r := range g.rows {
			r.in.Patch(r.kind, r.name, empty)
		}
		g.pause(false)
		g.waitRepaired(g.rows...)
	}

	g.addThirdParty()
	g.eachDrift(t, func(t *testing.T, g *graph, d drift, rows ...*row) {
		// The count tells a repair from a resync, or from damage that never took.
		ours := slices.ContainsFunc(rows, func(r *row) bool { return !r.sharedWithCore || d.dropFinalizer })
		repairs := g.Metric("capv_repairs_total")
		d.apply(rows...)
		g.waitRepaired(g.rows...)
		g.Until("the repair to be counted", func() bool { return !ours || g.Metric("capv_repairs_total") > repairs })
	})

	// A new leader reconciles every object, as a resync would.
	g.Settle()
	versions := g.versions()
	g.RestartProvider()
	g.Until("the new leader to reach vCenter", func() bool {
		return g.Metric("controller_runtime_reconcile_total", `controller="vspherevm"`) > 0 && g.VCenter.Connections() > 0
	})
	g.Settle()
	harness.EqualJSON(t, "the resource versions", g.versions(), versions)
	harness.Equal(t, "the number of vCenter tasks", len(g.VCenter.Tasks()), tasks)
}

func TestKindMapsNodesToTheMachinesOfTheirOwnCluster(t *testing.T) {
	t.Parallel()
	w := kind.New(t)
	first := newNodeTestCluster(w.World, harness.ClusterName(), "a", w.Site(w.VCenter, harness.SharedWorkload))
	second := newNodeTestCluster(w.World, harness.ClusterName(), "a", w.Site(w.VCenter, "second"))
	first.waitUp().expect("False", "WaitingForNode")
	second.waitUp().expect("False", "WaitingForNode")

	// The second cluster has a Node with the name and the providerID of the first's machine.
	second.addNode(first.machine, first.providerID)
	second.addNode(second.machine, "")
	second.expect("False", "NodeWithoutProviderID")
	second.patchNode(second.machine, `{"spec":{"providerID":"`+second.providerID+`"}}`)
	second.expect("True", "Registered")
	harness.Equal(t, "the first machine's reason", w.Get(object.VSphereMachine, first.machine).Condition("NodeRegistered").Reason, "WaitingForNode")

	first.addNode(first.machine, first.providerID)
	first.expect("True", "Registered")
	first.deleteMachine()
	harness.Equal(t, "the deleted machine's Node", w.Node(first.workload, first.machine), nil)
	harness.Equal(t, "whether its namesake is left", w.Node(second.workload, first.machine) != nil, true)
	second.deleteNode(second.machine)
	second.expect("False", "WaitingForNode")
}
