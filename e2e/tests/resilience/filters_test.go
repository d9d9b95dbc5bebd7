package resilience

// What the provider watches, and what it leaves to others.

import (
	"slices"
	"strings"
	"testing"

	"capv-rs/e2e/internal/environment"
	"capv-rs/e2e/internal/fakes/apiproxy"
	"capv-rs/e2e/internal/fixture"
	"capv-rs/e2e/internal/harness"
	"capv-rs/e2e/internal/object"
)

func TestUnrelatedSecretsAndConfigMapsNeverCrossTheWire(t *testing.T) {
	// Its provider manages every namespace, so it cannot be parallel.
	w := harness.New(t, harness.Stopped())
	namespaces := []string{w.Namespace, w.Neighbour().Namespace, environment.ManagerNamespace}
	scatter := func(name string) {
		for _, namespace := range namespaces {
			for _, kind := range []object.Kind{object.Secret, object.ConfigMap} {
				w.Create(object.New(kind, name+"-"+w.Namespace, nil).Set("metadata.namespace", namespace).Label("app", "other"))
			}
		}
	}
	scatter("unrelated-before")
	w.StartProvider("--namespace=")
	g := smallGraph(w)
	scatter("unrelated-after")
	// Events come in order, so an event about an unrelated object would have reached the provider before these.
	w.Create(object.New(object.ConfigMap, "last-bundle", nil).Label(object.Ours+"trust", "true"), fixture.ClusterSecret(g.cluster.Name, "last-secret", nil))
	w.Until("the labelled objects to cross", func() bool {
		crossed := w.API.History().Objects()
		return slices.Contains(crossed, w.Namespace+"/last-bundle") && slices.Contains(crossed, w.Namespace+"/last-secret")
	})

	for _, call := range w.API.History() {
		if slices.ContainsFunc(call.Objects, func(name string) bool { return strings.Contains(name, "unrelated") }) {
			t.Errorf("%s carried %v", call, call.Objects)
		}
		if many := call.Verb == "list" || call.Verb == "watch"; many && call.Resource == "secrets" && !call.MetadataOnly {
			t.Errorf("%s asked for the content of Secrets", call)
		}
	}
}

func TestHealingOfASecretThatLeavesTheWatch(t *testing.T) {
	t.Parallel()
	g := smallGraph(harness.New(t))
	secret, label := g.row("cluster Secret"), object.Ours+"credentials"
	waitLabelled := func() {
		g.Until("the label", func() bool { return secret.get().GetLabels()[label] == "true" })
		g.waitRepaired(secret)
	}
	for _, metadata := range []Map{{"labels": nil}, {"labels": nil, "ownerReferences": nil, "finalizers": nil}} {
		g.Patch(secret.kind, secret.name, Map{"metadata": metadata})
		waitLabelled()
		g.Settle()
		// A Secret that was taken for deleted would show in a status.
		writes := g.API.Calls().Writes().Counts()
		delete(writes, "create events")
		harness.Equal(t, "the writes", writes, map[string]int{"patch secrets": 1})
		g.API.Reset()
	}
	harness.Equal(t, "the number of logins", g.VCenter.Calls()["Login"], 1)
	harness.Equal(t, "the count of repaired labels", g.repairCount(secret, "label"), 2)

	// During a pause the label stays off, so no watch shows what happens next.
	g.pause(true)
	g.Patch(secret.kind, secret.name, object.Labels(label, nil))
	g.Until("a live read", func() bool { return len(g.API.Calls().Matching(apiproxy.Match{Verb: "get", Name: secret.name})) > 0 })
	drift{dropFinalizer: true}.apply(secret)
	g.waitRepaired(secret)
	g.pause(false)
	waitLabelled()
	harness.Equal(t, "VCenterAvailable", g.Get(object.VSphereCluster, g.cluster.Name).Condition("VCenterAvailable").Status, "True")
}

func waitOwnedByCore(w *harness.World, kind object.Kind, name string) {
	w.WaitFor(kind, name, func(o object.Object) error { return harness.Expect(len(o.Owners()) > 0, "core has not taken it yet") })
}

func TestTheNamespaceFlagKeepsTheProviderOutOfOthers(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	other := w.Neighbour()
	elsewhere := other.NewCluster()
	machine := elsewhere.ControlPlane("a")
	other.Create(elsewhere, machine)
	waitOwnedByCore(other, object.VSphereCluster, elsewhere.Name)
	waitOwnedByCore(other, object.VSphereMachine, machine.Name)

	g := smallGraph(w)
	harness.Equal(t, "VMs", w.VMNames(), []string{g.machine})
	for _, call := range w.API.History() {
		if call.Namespace == other.Namespace || slices.ContainsFunc(call.Objects, func(name string) bool { return strings.HasPrefix(name, other.Namespace+"/") }) {
			t.Errorf("%s reached into %s", call, other.Namespace)
		}
	}
}

func TestTheWatchFilterPicksObjectsAndMarksThoseThatWeCreate(t *testing.T) {
	t.Parallel()
	const label = "cluster.x-k8s.io/watch-filter"
	w := harness.New(t, harness.Flags("--watch-filter=ours"))
	g, machine := planGraph(w)
	g.cluster.Infra.Label(label, "theirs")
	w.Create(g.cluster, machine)
	waitOwnedByCore(w, object.VSphereCluster, g.cluster.Name)
	waitOwnedByCore(w, object.VSphereMachine, g.machine)
	w.Settle()
	harness.Equal(t, "the writes", w.API.Calls().Writes().Counts(), map[string]int{})
	harness.Equal(t, "the number of vCenter calls", w.VCenter.TotalCalls(), 0)

	w.Patch(object.VSphereCluster, g.cluster.Name, object.Labels(label, "ours"))
	w.Patch(object.VSphereMachine, g.machine, object.Labels(label, "ours"))
	w.WaitRunning(g.machine)
	g.settle()
	for _, title := range []string{"VSphereVM", "claim"} {
		harness.Equal(t, "the label of the "+title, g.row(title).get().GetLabels()[label], "ours")
	}
	drift{dropOwner: true, dropFinalizer: true}.apply(g.rows...)
	g.waitRepaired(g.rows...)
	w.DeleteCluster(g.cluster.Name)
	harness.Equal(t, "VMs", w.VMNames(), nil)
}
