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

// A nodeTestCluster has one machine whose guest never joins, so that the test decides which Nodes there are.
type nodeTestCluster struct {
	*harness.World
	cluster                       *fixture.Cluster
	workload, machine, providerID string
}

func newNodeTestCluster(w *harness.World, name, suffix string, site fixture.Site) *nodeTestCluster {
	n := &nodeTestCluster{World: w, workload: site.Workload}
	site.Workload = fixture.NoWorkload
	n.cluster = fixture.NewCluster(name, site)
	machine := n.cluster.Worker(suffix)
	n.machine = machine.Name
	w.Create(n.cluster, machine)
	return n
}

func (n *nodeTestCluster) waitUp() *nodeTestCluster {
	n.providerID = n.WaitReady(object.VSphereMachine, n.machine).Str("spec.providerID")
	return n
}

func (n *nodeTestCluster) expect(status, reason string, texts ...string) object.Object {
	return n.WaitCondition(object.VSphereMachine, n.machine, "NodeRegistered", status, reason, texts...)
}

func (n *nodeTestCluster) addNode(name, providerID string) {
	n.Must(n.TryAddNode(n.workload, harness.NewNode(name, providerID)))
}

func (n *nodeTestCluster) patchNode(name, patch string) {
	n.Must(n.Workload(n.workload).Client.Patch(context.Background(), harness.NewNode(name, ""), client.RawPatch(types.MergePatchType, []byte(patch))))
}

func (n *nodeTestCluster) deleteNode(name string) {
	n.Must(n.Workload(n.workload).Client.Delete(context.Background(), harness.NewNode(name, "")))
}

func (n *nodeTestCluster) deleteMachine() {
	n.Delete(object.Machine, n.machine)
	n.WaitGone(object.Machine, n.machine)
}

func (n *nodeTestCluster) setKubeconfig(text []byte) {
	n.Patch(object.Secret, n.cluster.Kubeconfig.GetName(), Map{"stringData": Map{"value": string(text)}})
}

// A workloadProxy is a proxy in front of the shared workload API server, with an account of its own.
type workloadProxy struct {
	*apiproxy.Proxy
	site fixture.Site
}

func newWorkloadProxy(t *testing.T, w *harness.World) workloadProxy {
	workload := w.Workload(harness.SharedWorkload)
	proxy, err := apiproxy.Start(workload.Config.Host, workload.Config.CAData)
	harness.Must(t, err)
	t.Cleanup(proxy.Close)
	token := tokenWith(t, workload.Client, rbacv1.PolicyRule{APIGroups: []string{corev1.GroupName}, Resources: []string{"nodes"}, Verbs: []string{"*"}})
	w.KeepSecret(token)
	site := w.Site(w.VCenter, harness.SharedWorkload)
	site.Kubeconfig = kubeconfigThrough(t, proxy, clientapi.AuthInfo{Token: token})
	return workloadProxy{proxy, site}
}

// fromProvider tells the provider's calls from Cluster API's, which use the same proxy.
func fromProvider(c apiproxy.Call) bool { return strings.HasPrefix(c.UserAgent, "capv-rs/") }

func (d workloadProxy) waitWatches(w *harness.World, count int) {
	w.Eventually("the provider's Node watches", func() error {
		open := d.History().Matching(apiproxy.Match{Where: func(c apiproxy.Call) bool { return fromProvider(c) && c.Streaming }})
		return harness.Expect(len(open) == count, "want %d, got:%s", count, open)
	})
}

func TestNodesAreReportedWithWhatIsAmiss(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	proxy := newWorkloadProxy(t, w)
	cloning := w.VCenter.Inject(vcenter.Fault{Kind: vcenter.BlockTask, Method: "CloneVM_Task"})
	n := newNodeTestCluster(w, harness.ClusterName(), "a", proxy.site)
	expect := func(status, reason string, texts ...string) {
		t.Helper()
		harness.Equal(t, "Ready with "+reason, n.expect(status, reason, texts...).Condition("Ready").Status, "True")
	}
	n.expect("False", "WaitingForVirtualMachine")
	w.VCenter.ClearFault(cloning)
	n.waitUp()
	expect("False", "WaitingForNode")

	n.addNode(n.machine, "")
	expect("False", "NodeWithoutProviderID", n.machine, "cloud provider")
	n.patchNode(n.machine, `{"spec":{"providerID":"vsphere://other"}}`)
	expect("False", "ProviderIDMismatch", "vsphere://other", n.providerID)
	n.deleteNode(n.machine)
	n.addNode(n.machine, n.providerID)
	expect("True", "Registered")

	reopen := proxy.Inject(apiproxy.Fault{Drop: true})
	proxy.BreakWatches("")
	expect("Unknown", "WorkloadClusterUnreachable")
	n.deleteNode(n.machine)
	reopen()
	expect("False", "WaitingForNode")
}

func TestNodesOfOneNameInThreeClustersAreKeptApart(t *testing.T) {
	// Its provider manages every namespace, so it cannot be parallel.
	w := harness.New(t, harness.Flags("--namespace="))
	name := harness.ClusterName()
	first := newNodeTestCluster(w, name, "twin", w.Site(w.VCenter, harness.SharedWorkload))
	sibling := newNodeTestCluster(w, harness.ClusterName(), "a", w.Site(w.VCenter, "second"))
	// Its cluster, its machine and its VM have the same names as the first's.
	namesake := newNodeTestCluster(w.Neighbour(), name, "twin", w.Site(w.AddVCenter(vcenter.Options{}), "third"))
	all, twin := []*nodeTestCluster{first, sibling, namesake}, first.machine
	for _, n := range all {
		n.waitUp().expect("False", "WaitingForNode")
	}
	passes := func() float64 { return w.Metric("controller_runtime_reconcile_total", `controller="vspheremachine"`) }
	// A machine that is woken takes one pass for the event, and one when it sees its own write.
	registersAlone := func(n *nodeTestCluster, event func()) {
		t.Helper()
		w.Settle()
		w.API.Reset()
		before := passes()
		event()
		n.expect("True", "Registered")
		w.Settle()
		writes := w.API.Calls().Writes()
		if len(writes) != 1 || writes[0].Namespace != n.Namespace || writes[0].Name != n.machine {
			t.Errorf("want one write, to %s/%s, got:%s", n.Namespace, n.machine, writes)
		}
		harness.Equal(t, "the number of passes over machines", passes()-before, 2)
	}

	// Two Nodes elsewhere claim to be the first machine's, in every way that a Node can.
	for _, n := range []*nodeTestCluster{sibling, namesake} {
		impostor := harness.NewNode(twin, first.providerID)
		impostor.Annotations = map[string]string{
			"cluster.x-k8s.io/cluster-name": name, "cluster.x-k8s.io/cluster-namespace": w.Namespace, "cluster.x-k8s.io/machine": twin,
		}
		harness.Must(t, w.TryAddNode(n.workload, impostor))
	}
	namesake.expect("False", "ProviderIDMismatch", first.providerID)
	w.Settle()
	for _, n := range []*nodeTestCluster{first, sibling} {
		harness.Equal(t, "the reason of "+n.machine, n.Get(object.VSphereMachine, n.machine).Condition("NodeRegistered").Reason, "WaitingForNode")
	}

	registersAlone(first, func() { first.addNode(twin, first.providerID) })
	registersAlone(sibling, func() {
		sibling.patchNode(twin, `{"metadata":{"labels":{"example.com/heartbeat":"1"}}}`)
		sibling.deleteNode(twin)
		sibling.addNode(twin, sibling.providerID)
	})
	namesake.expect("False", "ProviderIDMismatch")

	nodes := func() (present []bool) {
		for _, n := range all {
			present = append(present, w.Node(n.workload, twin) != nil)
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
	old, rotated := newWorkloadProxy(t, w), newWorkloadProxy(t, w)
	n := newNodeTestCluster(w, harness.ClusterName(), "a", old.site).waitUp()
	old.waitWatches(w, 1)

	n.setKubeconfig(rotated.site.Kubeconfig)
	rotated.waitWatches(w, 1)
	old.waitWatches(w, 0)
	n.addNode(n.machine, n.providerID)
	n.expect("True", "Registered")

	w.DeleteCluster(n.cluster.Name)
	rotated.waitWatches(w, 0)
}

func TestNodesOfADeadClusterHoldUpNoOther(t *testing.T) {
	t.Parallel()
	w := harness.New(t, harness.Flags("--clustercache-concurrency=1", "--vspheremachine-concurrency=1", "--vspherevm-concurrency=1"))
	silent := newWorkloadProxy(t, w)
	silent.Inject(apiproxy.Fault{Match: apiproxy.Match{Where: fromProvider}, Hold: make(chan struct{})})
	dead := newNodeTestCluster(w, harness.ClusterName(), "a", silent.site).waitUp()
	attempts := func() int { return len(silent.History().Matching(apiproxy.Match{Where: fromProvider})) }
	w.Until("a call that gets no answer", func() bool { return attempts() > 0 })

	// With one worker of each sort, a pass that waited for the dead cluster would stop all this.
	alive := newNodeTestCluster(w, harness.ClusterName(), "a", w.Site(w.VCenter, harness.SharedWorkload)).waitUp()
	alive.addNode(alive.machine, alive.providerID)
	alive.expect("True", "Registered")
	alive.deleteMachine()
	harness.Equal(t, "the Node of the deleted machine", w.Node(alive.workload, alive.machine), nil)
	harness.Equal(t, "the dead cluster's machine is Ready", w.Get(object.VSphereMachine, dead.machine).Is("Ready"), true)
}

func TestNodesAreNotWatchedThroughAKubeconfigThatRunsACommandOrNamesAFile(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	proxy := newWorkloadProxy(t, w)
	file := filepath.Join(t.TempDir(), "token")
	harness.Must(t, os.WriteFile(file, []byte("token"), 0o600))
	command := &clientapi.ExecConfig{APIVersion: "client.authentication.k8s.io/v1", Command: "true", InteractiveMode: clientapi.NeverExecInteractiveMode}
	site := proxy.site
	site.Kubeconfig = kubeconfigThrough(t, proxy.Proxy, clientapi.AuthInfo{Exec: command})
	n := newNodeTestCluster(w, harness.ClusterName(), "a", site).waitUp()
	n.addNode(n.machine, n.providerID)
	n.expect("Unknown", "WorkloadClusterUnreachable", n.cluster.Kubeconfig.GetName(), "is refused", "exec")

	n.setKubeconfig(kubeconfigThrough(t, proxy.Proxy, clientapi.AuthInfo{TokenFile: file}))
	n.expect("Unknown", "WorkloadClusterUnreachable", "is refused", "tokenFile")
	harness.Equal(t, "the number of the provider's calls", len(proxy.History().Matching(apiproxy.Match{Where: fromProvider})), 0)

	n.setKubeconfig(proxy.site.Kubeconfig)
	n.expect("True", "Registered")
}
