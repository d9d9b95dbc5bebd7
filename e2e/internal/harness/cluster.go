package harness

import (
	"fmt"
	"slices"

	"capv-rs/e2e/internal/fakes/vcenter"
	"capv-rs/e2e/internal/fixture"
	"capv-rs/e2e/internal/object"
)

// Site describes a vCenter and a workload API server to the builders. Its machines are full clones with one DHCP NIC.
func (w *World) Site(vc *vcenter.VCenter, workload string) fixture.Site {
	w.t.Helper()
	return fixture.Site{
		Server: vc.Server(), Thumbprint: vc.Thumbprint(), Username: vcenter.Username, Password: vcenter.Password,
		Workload: workload, Kubeconfig: w.Workload(workload).Kubeconfig,
		MachineSpec: object.Map{
			"template": vcenter.Template, "datacenter": vcenter.Datacenter, "folder": vcenter.Folder,
			"datastore": vcenter.Datastore, "resourcePool": vcenter.ResourcePool,
			"network": object.Map{"devices": object.List{fixture.DHCP(vcenter.Network)}},
		},
	}
}

// ClusterName returns a name that no other cluster has, as clusters that share a workload API server need.
func ClusterName() string { return fmt.Sprintf("c%d", serial.Add(1)) }

// NewCluster builds a cluster on the World's vCenter and the shared workload API server, and does not create it.
func (w *World) NewCluster() *fixture.Cluster {
	w.t.Helper()
	return fixture.NewCluster(ClusterName(), w.Site(w.VCenter, SharedWorkload))
}

// CreateCluster creates a NewCluster and waits until it can take machines.
func (w *World) CreateCluster() *fixture.Cluster {
	w.t.Helper()
	cluster := w.NewCluster()
	w.Create(cluster)
	w.WaitProvisioned(cluster.Name)
	return cluster
}

// WaitProvisioned waits until core has seen a Cluster's infrastructure provisioned.
func (w *World) WaitProvisioned(cluster string) {
	w.t.Helper()
	w.WaitFor(object.Cluster, cluster, func(o object.Object) error {
		return Expect(o.Bool("status.initialization.infrastructureProvisioned"), "%s", o.Condition("InfrastructureReady"))
	})
}

// Run creates machines and waits until they are Running.
func (w *World) Run(machines ...*fixture.Machine) {
	w.t.Helper()
	for _, m := range machines {
		w.Create(m)
	}
	for _, m := range machines {
		w.WaitRunning(m.Name)
	}
}

// VM returns the VM of that name in the World's vCenter, of which there must be exactly one.
func (w *World) VM(name string) vcenter.VM {
	w.t.Helper()
	named := slices.DeleteFunc(w.VCenter.VMs(), func(vm vcenter.VM) bool { return vm.Name != name })
	if len(named) != 1 {
		w.t.Fatalf("vCenter has %d VMs named %s, among %v", len(named), name, w.VMNames())
	}
	return named[0]
}

// VMNames returns the names of the VMs in the World's vCenter, sorted.
func (w *World) VMNames() []string {
	var names []string
	for _, vm := range w.VCenter.VMs() {
		names = append(names, vm.Name)
	}
	slices.Sort(names)
	return names
}

// DeleteCluster deletes the only Cluster of the namespace and waits until nothing is left of it there.
func (w *World) DeleteCluster(name string) {
	w.t.Helper()
	w.Delete(object.Cluster, name)
	w.WaitClusterGone(name)
}

// WaitClusterGone waits until the namespace has no Cluster, machine, claim, address or finalizer left.
func (w *World) WaitClusterGone(name string) {
	w.t.Helper()
	w.WaitGone(object.Cluster, name)
	w.WaitNone(object.Machine, object.VSphereCluster, object.VSphereMachine, object.VSphereVM, object.IPAddressClaim, object.IPAddress)
	w.Eventually("every finalizer to go", func() error {
		left, err := w.TryList(object.ClusterKinds...)
		for _, o := range left {
			if finalizers := o.GetFinalizers(); len(finalizers) > 0 {
				return fmt.Errorf("%s has %v", o, finalizers)
			}
		}
		return err
	})
}

// NewClusterWithoutNodes builds a cluster whose guests register no Node, for tests that are not about Nodes.
func (w *World) NewClusterWithoutNodes() *fixture.Cluster {
	return w.NewClusterWithoutNodesOn(w.VCenter)
}

// NewClusterWithoutNodesOn is NewClusterWithoutNodes on another vCenter.
func (w *World) NewClusterWithoutNodesOn(vc *vcenter.VCenter) *fixture.Cluster {
	site := w.Site(vc, SharedWorkload)
	site.Workload = fixture.NoWorkload
	return fixture.NewCluster(ClusterName(), site)
}

// StartCluster creates a cluster and waits until it can take machines.
func (w *World) StartCluster(cluster *fixture.Cluster) *fixture.Cluster {
	w.t.Helper()
	w.Create(cluster)
	w.WaitProvisioned(cluster.Name)
	return cluster
}
