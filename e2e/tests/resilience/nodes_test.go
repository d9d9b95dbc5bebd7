package resilience

// Nodes map to machines of their own cluster only. No cluster here has a control plane Machine, so core deletes no
// Node, and one that goes was deleted by the provider.

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/types"
	clientapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"capv-rs/e2e/internal/fakes/apiproxy"
	"capv-rs/e2e/internal/fakes/vcenter"
	"capv-rs/e2e/internal/fixture"
	"capv-rs/e2e/internal/harness"
	"capv-rs/e2e/internal/object"
)

// A loner is a cluster of one machine whose guest never joins, so that the test decides which Nodes there are.
type loner struct {
	*harness.World
	cluster                       *fixture.Cluster
	workload, machine, providerID string
}

func newLoner(w *harness.World, name, suffix string, site fixture.Site) *loner {
	l := &loner{World: w, workload: site.Workload}
	site.Workload = fixture.NoWorkload
	l.cluster = fixture.NewCluster(name, site)
	machine := l.cluster.Worker(suffix)
	l.machine = machine.Name
	w.Create(l.cluster, machine)
	return l
}

func (l *loner) waitUp() *loner {
	l.providerID = l.WaitReady(object.VSphereMachine, l.machine).Str("spec.providerID")
	return l
}

func (l *loner) expect(status, reason string, texts ...string) object.Object {
	return l.WaitCondition(object.VSphereMachine, l.machine, "NodeRegistered", status, reason, texts...)
}

func (l *loner) addNode(name, providerID string) {
	l.Must(l.TryAddNode(l.workload, harness.NewNode(name, providerID)))
}

func (l *loner) patchNode(name, patch string) {
	l.Must(l.Workload(l.workload).Client.Patch(context.Background(), harness.NewNode(name, ""), client.RawPatch(types.MergePatchType, []byte(patch))))
}

func (l *loner) deleteNode(name string) {
	l.Must(l.Workload(l.workload).Client.Delete(context.Background(), harness.NewNode(name, "")))
}

func (l *loner) deleteMachine() {
	l.Delete(object.Machine, l.machine)
	l.WaitGone(object.Machine, l.machine)
}

func (l *loner) setKubeconfig(text []byte) {
	l.Patch(object.Secret, l.cluster.Kubeconfig.GetName(), Map{"stringData": Map{"value": string(text)}})
}

// A doorway is a proxy in front of the shared workload API server, with an account of its own.
type doorway struct {
	*apiproxy.Proxy
	site fixture.Site
}

func newDoorway(t *testing.T, w *harness.World) doorway {
	workload := w.Workload(harness.SharedWorkload)
	proxy, err := apiproxy.Start(workload.Config.Host, workload.Config.CAData)
	harness.Must(t, err)
	t.Cleanup(proxy.Close)
	token := tokenWith(t, workload.Client, rbacv1.PolicyRule{APIGroups: []string{corev1.GroupName}, Resources: []string{"nodes"}, Verbs: []string{"*"}})
	w.KeepSecret(token)
	site := w.Site(w.VCenter, harness.SharedWorkload)
	site.Kubeconfig = kubeconfigThrough(t, proxy, clientapi.AuthInfo{Token: token})
	return doorway{proxy, site}
}

// Core comes through the same door.
func fromProvider(c apiproxy.Call) bool { return strings.HasPrefix(c.UserAgent, "capv-rs/") }

func (d doorway) waitWatches(w *harness.World, count int) {
	w.Eventually("the provider's Node watches", func() error {
		open := d.History().Matching(apiproxy.Match{Where: func(c apiproxy.Call) bool { return fromProvider(c) && c.Streaming }})
		return harness.Expect(len(open) == count, "want %d, got:%s", count, open)
	})
}

func TestNodesAreReportedWithWhatIsAmiss(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	door := newDoorway(t, w)
	cloning := w.VCenter.Inject(vcenter.Fault{Kind: vcenter.BlockTask, Method: "CloneVM_Task"})
	l := newLoner(w, harness.ClusterName(), "a", door.site)
	expect := func(status, reason string, texts ...string) {
		t.Helper()
		harness.Equal(t, "Ready with "+reason, l.expect(status, reason, texts...).Condition("Ready").Status, "True")
	}
	l.expect("False", "WaitingForVirtualMachine")
	w.VCenter.ClearFault(cloning)
	l.waitUp()
	expect("False", "WaitingForNode")

	l.addNode(l.machine, "")
	expect("False", "NodeWithoutProviderID", l.machine, "cloud provider")
	l.patchNode(l.machine, `{"spec":{"providerID":"vsphere://other"}}`)
	expect("False", "ProviderIDMismatch", "vsphere://other", l.providerID)
	l.deleteNode(l.machine)
	l.addNode(l.machine, l.providerID)
	expect("True", "Registered")

	reopen := door.Inject(apiproxy.Fault{Drop: true})
	door.BreakWatches("")
	expect("Unknown", "WorkloadClusterUnreachable")
	l.deleteNode(l.machine)
	reopen()
	expect("False", "WaitingForNode")
}

func TestNodesOfOneNameInThreeClustersAreKeptApart(t *testing.T) {
	// Its provider manages every namespace, so it cannot be parallel.
	w := harness.New(t, harness.Flags("--namespace="))
	name := harness.ClusterName()
	first := newLoner(w, name, "twin", w.Site(w.VCenter, harness.SharedWorkload))
	sibling := newLoner(w, harness.ClusterName(), "a", w.Site(w.VCenter, "second"))
	// Its cluster, its machine and its VM have the same names as the first's.
	namesake := newLoner(w.Neighbour(), name, "twin", w.Site(w.AddVCenter(vcenter.Options{}), "third"))
	all, twin := []*loner{first, sibling, namesake}, first.machine
	for _, l := range all {
		l.waitUp().expect("False", "WaitingForNode")
	}
	passes := func() float64 { return w.Metric("controller_runtime_reconcile_total", `controller="vspheremachine"`) }
	// A machine that is woken takes one pass for the event, and one when it sees its own write.
	registersAlone := func(l *loner, event func()) {
		t.Helper()
		w.Settle()
		w.API.Reset()
		before := passes()
		event()
		l.expect("True", "Registered")
		w.Settle()
		writes := w.API.Calls().Writes()
		if len(writes) != 1 || writes[0].Namespace != l.Namespace || writes[0].Name != l.machine {
			t.Errorf("want one write, to %s/%s, got:%s", l.Namespace, l.machine, writes)
		}
		harness.Equal(t, "the number of passes over machines", passes()-before, 2)
	}

	// Two Nodes elsewhere claim to be the first machine's, in every way that a Node can.
	for _, l := range []*loner{sibling, namesake} {
		impostor := harness.NewNode(twin, first.providerID)
		impostor.Annotations = map[string]string{
			"cluster.x-k8s.io/cluster-name": name, "cluster.x-k8s.io/cluster-namespace": w.Namespace, "cluster.x-k8s.io/machine": twin,
		}
		harness.Must(t, w.TryAddNode(l.workload, impostor))
	}
	namesake.expect("False", "ProviderIDMismatch", first.providerID)
	w.Settle()
	for _, l := range []*loner{first, sibling} {
		harness.Equal(t, "the reason of "+l.machine, l.Get(object.VSphereMachine, l.machine).Condition("NodeRegistered").Reason, "WaitingForNode")
	}

	registersAlone(first, func() { first.addNode(twin, first.providerID) })
	registersAlone(sibling, func() {
		sibling.patchNode(twin, `{"metadata":{"labels":{"example.com/heartbeat":"1"}}}`)
		sibling.deleteNode(twin)
		sibling.addNode(twin, sibling.providerID)
	})
	namesake.expect("False", "ProviderIDMismatch")

	nodes := func() (present []bool) {
		for _, l := range all {
			present = append(present, w.Node(l.workload, twin) != nil)
		}
		return present
	}
	namesake.deleteMachine()
	harness.Equal(t, "the Nodes after deleting a machine whose Node has another VM's providerID", nodes(), []bool{true, true, true})
	first.deleteMachine()
	harness.Equal(t, "the Nodes after deleting the first machine", nodes(), []bool{false, true, true})
	sibling.deleteMachine()
	harness.Equal(t, "the Nodes after deleting its sibling", nodes(), []bool{false, false, true})
}

func TestNodesAreWatchedThroughARotatedKubeconfigUntilTheClusterGoes(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	old, rotated := newDoorway(t, w), newDoorway(t, w)
	l := newLoner(w, harness.ClusterName(), "a", old.site).waitUp()
	old.waitWatches(w, 1)

	l.setKubeconfig(rotated.site.Kubeconfig)
	rotated.waitWatches(w, 1)
	old.waitWatches(w, 0)
	l.addNode(l.machine, l.providerID)
	l.expect("True", "Registered")

	w.DeleteCluster(l.cluster.Name)
	rotated.waitWatches(w, 0)
}

func TestNodesOfADeadClusterHoldUpNoOther(t *testing.T) {
	t.Parallel()
	w := harness.New(t, harness.Flags("--clustercache-concurrency=1", "--vspheremachine-concurrency=1", "--vspherevm-concurrency=1"))
	silent := newDoorway(t, w)
	silent.Inject(apiproxy.Fault{Match: apiproxy.Match{Where: fromProvider}, Hold: make(chan struct{})})
	dead := newLoner(w, harness.ClusterName(), "a", silent.site).waitUp()
	attempts := func() int { return len(silent.History().Matching(apiproxy.Match{Where: fromProvider})) }
	w.Until("a call that gets no answer", func() bool { return attempts() > 0 })

	// With one worker of each sort, a pass that waited for the dead cluster would stop all this.
	alive := newLoner(w, harness.ClusterName(), "a", w.Site(w.VCenter, harness.SharedWorkload)).waitUp()
	alive.addNode(alive.machine, alive.providerID)
	alive.expect("True", "Registered")
	alive.deleteMachine()
	harness.Equal(t, "the Node of the deleted machine", w.Node(alive.workload, alive.machine), nil)
	harness.Equal(t, "the dead cluster's machine is Ready", w.Get(object.VSphereMachine, dead.machine).Is("Ready"), true)
}

func TestNodesAreNotWatchedThroughAKubeconfigThatRunsACommandOrNamesAFile(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	door := newDoorway(t, w)
	file := filepath.Join(t.TempDir(), "token")
	harness.Must(t, os.WriteFile(file, []byte("token"), 0o600))
	command := &clientapi.ExecConfig{APIVersion: "client.authentication.k8s.io/v1", Command: "true", InteractiveMode: clientapi.NeverExecInteractiveMode}
	site := door.site
	site.Kubeconfig = kubeconfigThrough(t, door.Proxy, clientapi.AuthInfo{Exec: command})
	l := newLoner(w, harness.ClusterName(), "a", site).waitUp()
	l.addNode(l.machine, l.providerID)
	l.expect("Unknown", "WorkloadClusterUnreachable", l.cluster.Kubeconfig.GetName(), "is refused", "exec")

	l.setKubeconfig(kubeconfigThrough(t, door.Proxy, clientapi.AuthInfo{TokenFile: file}))
	l.expect("Unknown", "WorkloadClusterUnreachable", "is refused", "tokenFile")
	harness.Equal(t, "the number of the provider's calls", len(door.History().Matching(apiproxy.Match{Where: fromProvider})), 0)

	l.setKubeconfig(door.site.Kubeconfig)
	l.expect("True", "Registered")
}
