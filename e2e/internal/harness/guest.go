package harness

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"capv-rs/e2e/internal/environment"
	"capv-rs/e2e/internal/fakes/vcenter"
	"capv-rs/e2e/internal/fixture"
	"capv-rs/e2e/internal/object"
)

type registeredNode struct {
	cluster *environment.Access
	name    string
}

// Workload returns a workload API server, which starts at its first use.
func (w *World) Workload(name string) *environment.Access {
	w.t.Helper()
	cluster, err := w.Env.Workload(name)
	Must(w.t, err)
	return cluster
}

// Join does what a kubelet and the cloud provider would when a guest has booted: it registers a Ready Node in the
// workload API server that the guest's user data names.
func (w *World) Join(guest vcenter.Guest) {
	workload, joins := fixture.WorkloadOf(guest.UserData)
	if !joins {
		return
	}
	// After a reboot the Node is there already.
	if err := w.TryAddNode(workload, NewNode(guest.Hostname, "vsphere://"+guest.BIOSUUID, guest.Addresses...)); client.IgnoreAlreadyExists(err) != nil {
		w.t.Errorf("%s could not join %s: %v", guest.Hostname, workload, err)
	}
}

// NewNode builds a Ready Node.
func NewNode(name, providerID string, addresses ...string) *corev1.Node {
	now := metav1.Now()
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.NodeSpec{ProviderID: providerID}}
	condition := func(kind corev1.NodeConditionType, status corev1.ConditionStatus) corev1.NodeCondition {
		return corev1.NodeCondition{Type: kind, Status: status, LastHeartbeatTime: now, LastTransitionTime: now}
	}
	node.Status.Conditions = []corev1.NodeCondition{
		condition(corev1.NodeReady, corev1.ConditionTrue), condition(corev1.NodeMemoryPressure, corev1.ConditionFalse),
		condition(corev1.NodeDiskPressure, corev1.ConditionFalse), condition(corev1.NodePIDPressure, corev1.ConditionFalse),
	}
	for _, address := range addresses {
		node.Status.Addresses = append(node.Status.Addresses, corev1.NodeAddress{Type: corev1.NodeInternalIP, Address: address})
	}
	return node
}

// TryAddNode creates a Node in a workload API server, until the end of the test.
func (w *World) TryAddNode(workload string, node *corev1.Node) error {
	cluster, err := w.Env.Workload(workload)
	if err != nil {
		return err
	}
	if err := cluster.Client.Create(background, node); err != nil {
		return err
	}
	w.shared.mu.Lock()
	defer w.shared.mu.Unlock()
	w.shared.nodes = append(w.shared.nodes, registeredNode{cluster, node.Name})
	return nil
}

// Node returns a Node of a workload API server, or nil.
func (w *World) Node(workload, name string) *corev1.Node {
	w.t.Helper()
	node := &corev1.Node{}
	err := w.Workload(workload).Client.Get(background, client.ObjectKey{Name: name}, node)
	if apierrors.IsNotFound(err) {
		return nil
	}
	Must(w.t, err)
	return node
}

func (w *World) removeNodes() {
	w.shared.mu.Lock()
	defer w.shared.mu.Unlock()
	for _, node := range w.shared.nodes {
		// An error is ignored: the test may have stopped that API server, and then no other test uses it.
		_ = node.cluster.Client.Delete(background, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: node.name}})
	}
}

// Running says whether a Machine has its VM and its Node.
//
// Core watches a cluster's Nodes only once its control plane is initialized, which with no control plane provider
// takes a Machine that has found its Node. So if the first Node came late, core has to be told to look again.
func (w *World) Running(machine object.Object) bool {
	found := machine.Str("status.nodeRef.name") != ""
	_, controlPlane := machine.GetLabels()[object.ControlPlaneLabel]
	if controlPlane && !found && machine.Str("spec.providerID") != "" {
		if since, err := time.Parse(time.RFC3339, machine.Str("status.lastUpdated")); err == nil && time.Since(since) > 3*time.Second {
			touched := machine.Copy().Annotate("example.com/look-again", time.Now().Truncate(2*time.Second).Format(time.RFC3339))
			// An error is ignored: it shows as a Machine that never becomes Running.
			_ = w.Client.Patch(background, touched.Unstructured, client.MergeFrom(machine.Unstructured))
		}
	}
	return found && machine.Str("status.phase") == "Running"
}
