//go:build kind

package guests

// The stand-in for the vSphere cloud provider.

import (
	"context"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// runCloudProvider initializes Nodes until the test ends. Errors are tried again, since the API server comes and goes.
func (s *site) runCloudProvider() {
	ctx := s.t.Context()
	var running sync.WaitGroup
	s.t.Cleanup(running.Wait)
	running.Go(func() {
		for tick := time.Tick(2 * time.Second); ctx.Err() == nil; <-tick {
			var nodes corev1.NodeList
			_ = s.workload.Client.List(ctx, &nodes)
			for _, node := range nodes.Items {
				_ = s.initialize(ctx, &node)
			}
		}
	})
}

// initialize finds a new Node's VM by its name, and gives the Node that VM's UUID and first address.
func (s *site) initialize(ctx context.Context, node *corev1.Node) error {
	if node.Spec.ProviderID != "" {
		return nil
	}
	vm, err := s.VCenter.VM(node.Name)
	if err != nil || len(routable(vm.NICs[0].Addresses)) == 0 {
		return err
	}
	node.Status.Addresses = []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: routable(vm.NICs[0].Addresses)[0]}}
	if err := s.workload.Client.Status().Update(ctx, node); err != nil {
		return err
	}
	node.Spec.ProviderID = "vsphere://" + vm.BIOSUUID
	node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key == "node.cloudprovider.kubernetes.io/uninitialized" })
	return s.workload.Client.Update(ctx, node)
}
