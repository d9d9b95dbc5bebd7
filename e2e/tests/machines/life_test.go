package machines

// The main job from start to end: a Cluster becomes running VMs and goes away again.

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"capv-rs/e2e/internal/fakes/ipam"
	"capv-rs/e2e/internal/fakes/vcenter"
	"capv-rs/e2e/internal/fixture"
	"capv-rs/e2e/internal/harness"
	"capv-rs/e2e/internal/object"
)

// A shape is what other programs rely on in a settled object.
type shape struct {
	Owners, Finalizers []string
	Labels             map[string]string
	// Conditions and Legacy are in their stored order. Status is all the rest.
	Conditions, Legacy []string
	Status             any
}

func shapeOf(t *testing.T, o object.Object) shape {
	t.Helper()
	s := shape{Owners: o.Owners(), Finalizers: harness.Sorted(o.GetFinalizers()...), Labels: o.GetLabels()}
	for _, c := range o.Conditions() {
		s.Conditions = append(s.Conditions, fmt.Sprintf("%s=%s %s", c.Type, c.Status, c.Reason))
		harness.EqualIgnoringEmpty(t, fmt.Sprintf("observedGeneration of %s on %s", c.Type, o), c.ObservedGeneration, o.GetGeneration())
	}
	for _, c := range o.LegacyConditions() {
		s.Legacy = append(s.Legacy, c.String()+c.Severity)
	}
	s.Status = o.Copy().Merge(Map{"status": Map{"conditions": nil, "deprecated": nil}}).Get("status")
	return s
}

func TestAClustersLife(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	inventory := w.VCenter.Snapshot()
	cluster := w.NewCluster()
	machine := cluster.ControlPlane("m0", fixture.Devices(fixture.FromPools(vcenter.Network, "pool")),
		Map{"cloneMode": "fullClone", "diskGiB": 25, "memoryMiB": 4096, "numCPUs": 2, "os": "Linux", "powerOffMode": "hard"})
	wanted := machine.Infra.Copy()
	c, m := cluster.Name, machine.Name
	w.Create(cluster, fixture.Pool("pool", "192.0.2.1", "192.0.2.10"))
	w.Run(machine)
	w.WaitCondition(object.VSphereMachine, m, "NodeRegistered", "True", "Registered")
	w.WaitBootstrapDataErased(m)
	w.Settle()

	vm := w.VM(m)
	providerID := "vsphere://" + vm.BIOSUUID
	network := List{Map{"connected": true, "ipAddrs": List{"192.0.2.10"}, "macAddr": vm.NICs[0].MAC, "networkName": vcenter.Network}}
	addresses := List{Map{"type": "ExternalIP", "address": "192.0.2.10"}, Map{"type": "InternalDNS", "address": m}}
	clusterLabel := map[string]string{object.ClusterNameLabel: c}
	machineLabels := map[string]string{object.ClusterNameLabel: c, object.ControlPlaneLabel: ""}

	harness.EqualIgnoringEmpty(t, "VSphereCluster", shapeOf(t, w.Get(object.VSphereCluster, c)), shape{
		Owners:     []string{object.ClusterAPI + " Cluster/" + c},
		Finalizers: []string{"vspherecluster.infrastructure.cluster.x-k8s.io"},
		Labels:     clusterLabel,
		Conditions: []string{"Ready=True Ready", "VCenterAvailable=True Available", "VCenterVerified=True Pinned", "Paused=False NotPaused"},
		Legacy:     []string{"Ready=True", "VCenterAvailable=True"},
		Status:     Map{"initialization": Map{"provisioned": true}, "vCenterVersion": "8.0.3"},
	})
	vsphereMachine, vsphereVM := w.Get(object.VSphereMachine, m), w.Get(object.VSphereVM, m)
	harness.EqualIgnoringEmpty(t, "VSphereMachine", shapeOf(t, vsphereMachine), shape{
		Owners:     []string{object.ClusterAPI + " Machine/" + m + " controller blocking"},
		Finalizers: []string{"vspheremachine.infrastructure.cluster.x-k8s.io"},
		Labels:     clusterLabel,
		Conditions: []string{"Ready=True Ready", "NodeRegistered=True Registered", "VirtualMachineProvisioned=True Provisioned", "Paused=False NotPaused"},
		Legacy:     []string{"Ready=True", "VMProvisioned=True"},
		Status:     Map{"initialization": Map{"provisioned": true}, "addresses": addresses, "network": network},
	})
	harness.EqualIgnoringEmpty(t, "VSphereVM", shapeOf(t, vsphereVM), shape{
		Owners:     []string{object.Infrastructure + " VSphereMachine/" + m},
		Finalizers: []string{"vspherevm.infrastructure.cluster.x-k8s.io"},
		Labels:     machineLabels,
		Conditions: []string{
			"Ready=True Ready", "IPAddressClaimsFulfilled=True InfoReported", "VCenterAvailable=True Available",
			"VirtualMachineProvisioned=True Provisioned", "Paused=False NotPaused",
		},
		Legacy: []string{"Ready=True", "IPAddressClaimed=True", "VCenterAvailable=True", "VMProvisioned=True"},
		Status: Map{
			"ready": true, "addresses": List{"192.0.2.10"}, "network": network,
			"cloneMode": "fullClone", "host": vm.Host, "vmRef": "VirtualMachine:" + vm.ID,
		},
	})
	claim := w.Get(object.IPAddressClaim, m+"-0-0")
	harness.EqualIgnoringEmpty(t, "IPAddressClaim", shapeOf(t, claim.Set("status", nil)), shape{
		Owners:     []string{object.Infrastructure + " VSphereVM/" + m},
		Finalizers: []string{ipam.Finalizer, "vspherevm.infrastructure.cluster.x-k8s.io/ip-claim-protection"},
		Labels:     clusterLabel,
		Status:     Map{},
	})
	secret := w.Get(object.Secret, c+"-login")
	harness.EqualIgnoringEmpty(t, "the Secret's owners", secret.Owners(), List{object.Infrastructure + " VSphereCluster/" + c})
	harness.EqualIgnoringEmpty(t, "the Secret's finalizers", secret.GetFinalizers(), List{"vspherecluster/infrastructure.cluster.x-k8s.io"})

	harness.EqualIgnoringEmpty(t, "the claim's spec", claim.Get("spec"), Map{"poolRef": object.Pool.Ref("pool")})
	harness.EqualIgnoringEmpty(t, "the VSphereMachine's spec", vsphereMachine.Get("spec"), wanted.Copy().Set("spec.providerID", providerID).Get("spec"))
	harness.EqualIgnoringEmpty(t, "the VSphereVM's spec", vsphereVM.Get("spec"), wanted.Merge(Map{"spec": Map{
		"biosUUID": vm.BIOSUUID, "bootstrapRef": Map{"name": c + "-bootstrap"},
		"server": w.VCenter.Server(), "thumbprint": w.VCenter.Thumbprint(),
	}}).Get("spec"))

	stamp := vm.ExtraConfig["capv-rs.stamp"]
	if stamp == "" {
		t.Error("the VM has no stamp")
	}
	harness.EqualIgnoringEmpty(t, "stamps", List{vsphereMachine.GetAnnotations()[object.Ours+"stamp"], vsphereVM.GetAnnotations()[object.Ours+"stamp"]}, List{stamp, stamp})
	harness.EqualIgnoringEmpty(t, "the VM", List{vm.InstanceUUID, vm.Power, vm.Folder, vm.Pool}, List{vsphereVM.GetUID(), "poweredOn", vcenter.Folder, vcenter.ResourcePool})

	owner := w.Get(object.Machine, m)
	harness.EqualIgnoringEmpty(t, "the Machine", List{owner.Str("spec.providerID"), owner.Get("status.addresses"), owner.Str("status.nodeRef.name")}, List{providerID, addresses, m})
	const hostLabel = "node.cluster.x-k8s.io/esxi-host"
	harness.EqualIgnoringEmpty(t, "the Machine's host label", owner.GetLabels()[hostLabel], vm.Host)
	w.Until("the Node's host label", func() bool { return w.Node(harness.SharedWorkload, m).Labels[hostLabel] == vm.Host })

	w.DeleteCluster(c)
	// The Secret has neither the cluster's name nor the label delete-with-cluster, so it is released and kept.
	kept := w.Get(object.Secret, c+"-login")
	harness.EqualIgnoringEmpty(t, "the Secret's owners, finalizers and deletion", List{kept.Owners(), kept.GetFinalizers(), kept.Deleting()}, List{nil, nil, false})
	harness.EqualIgnoringEmpty(t, "vCenter", w.VCenter.Snapshot(), inventory)
	w.WaitEvents(m, "Normal Destroyed", "Normal Provisioned")
}

func TestAMachineSaysWhatItWaitsFor(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	cluster := w.NewCluster()
	first, worker := cluster.ControlPlane("first"), cluster.Worker("worker")
	for _, m := range []*fixture.Machine{first, worker} {
		m.Machine.Set("spec.bootstrap", Map{"configRef": Map{"apiGroup": "bootstrap.example.com", "kind": "Config", "name": m.Name}})
	}
	waitsFor := func(m *fixture.Machine, reason, legacyReason string) {
		t.Helper()
		o := w.WaitCondition(object.VSphereMachine, m.Name, "VirtualMachineProvisioned", "False", reason)
		legacy := o.LegacyCondition("Ready")
		harness.EqualIgnoringEmpty(t, "while "+reason, List{o.Condition("Ready").Status, legacy.Status, legacy.Reason, legacy.Severity}, List{"False", "False", legacyReason, "Info"})
	}

	w.Create(cluster.Kubeconfig, cluster.Bootstrap, cluster.Infra, cluster.Cluster, first, worker)
	waitsFor(first, "WaitingForClusterInfrastructureReady", "WaitingForClusterInfrastructure")
	w.Create(cluster.Credentials)
	waitsFor(first, "WaitingForBootstrapData", "WaitingForBootstrapData")
	waitsFor(worker, "WaitingForControlPlaneInitialized", "WaitingForControlPlaneAvailable")

	cloning := w.VCenter.Inject(vcenter.Fault{Kind: vcenter.BlockTask, Method: "CloneVM_Task"})
	w.VCenter.SetGuest(first.Name, vcenter.GuestBehaviour{NeverBoots: true})
	w.Patch(object.Machine, first.Name, Map{"spec": Map{"bootstrap": Map{"configRef": nil, "dataSecretName": cluster.Bootstrap.GetName()}}})
	waitsFor(first, "WaitingForClone", "Cloning")
	w.VCenter.ClearFault(cloning)
	waitsFor(first, "WaitingForIPAllocation", "WaitingForIPAllocation")
	w.VCenter.SetGuest(first.Name, vcenter.GuestBehaviour{})
	w.WaitRunning(first.Name)
	waitsFor(worker, "WaitingForBootstrapData", "WaitingForBootstrapData")
}

func TestAMachineDeploymentScalesAndRolls(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	inventory := w.VCenter.Snapshot()
	cluster := w.NewCluster()
	fromPool := fixture.Devices(fixture.FromPools(vcenter.Network, "pool"))
	small, large := cluster.Template("small", fromPool, Map{"memoryMiB": 2048}), cluster.Template("large", fromPool, Map{"memoryMiB": 8192})
	deployment := cluster.Deployment("md", small, 1)
	name := deployment.GetName()
	// A roll needs one address more than there are replicas, so it only ends if addresses are given back.
	pool := fixture.Pool("pool", "192.0.2.1", "192.0.2.10", "192.0.2.11", "192.0.2.12", "192.0.2.13")
	w.Create(cluster, pool, cluster.ControlPlane("cp"), small, large, deployment)

	expect := func(replicas, memoryMiB int) {
		t.Helper()
		w.Eventually(fmt.Sprintf("%d workers of %d MiB", replicas, memoryMiB), func() error {
			var sizes []int
			for _, vm := range w.VCenter.VMs() {
				if strings.HasPrefix(vm.Name, name) {
					sizes = append(sizes, vm.MemoryMiB)
				}
			}
			return harness.Expect(slices.Equal(sizes, slices.Repeat([]int{memoryMiB}, replicas)), "there are %v", sizes)
		})
		harness.EqualIgnoringEmpty(t, "VMs", w.WaitMachines(replicas+1).Names(), w.VMNames())
		w.Until("one claim for each worker", func() bool { return len(w.List(object.IPAddressClaim)) == replicas })
	}
	expect(1, 2048)
	w.Patch(object.MachineDeployment, name, Map{"spec": Map{"replicas": 3}})
	expect(3, 2048)
	old := slices.DeleteFunc(w.VMNames(), func(vm string) bool { return !strings.HasPrefix(vm, name) })
	w.Patch(object.MachineDeployment, name, Map{"spec": Map{"template": Map{"spec": Map{"infrastructureRef": Map{"name": large.GetName()}}}}})
	expect(3, 8192)
	for _, node := range old {
		if w.Node(harness.SharedWorkload, node) != nil {
			t.Errorf("the Node %s outlived its VM", node)
		}
	}
	w.Patch(object.MachineDeployment, name, Map{"spec": Map{"replicas": 1}})
	expect(1, 8192)

	w.DeleteCluster(cluster.Name)
	harness.EqualIgnoringEmpty(t, "clones and destroys", List{len(w.VCenter.Tasks("CloneVM_Task")), len(w.VCenter.Tasks("Destroy_Task"))}, List{7, 7})
	harness.EqualIgnoringEmpty(t, "vCenter", w.VCenter.Snapshot(), inventory)
}

func TestDeletingDuringTheCloneLeavesNoVM(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	inventory := w.VCenter.Snapshot()
	cloning := w.VCenter.Inject(vcenter.Fault{Kind: vcenter.BlockTask, Method: "CloneVM_Task"})
	cluster := w.NewCluster()
	machine := cluster.ControlPlane("a")
	w.Create(cluster, machine)
	w.Until("the clone to start", func() bool { return len(w.VCenter.Tasks("CloneVM_Task")) == 1 })

	w.Delete(object.Cluster, cluster.Name)
	w.WaitCondition(object.VSphereVM, machine.Name, "VirtualMachineProvisioned", "False", "Deleting")
	w.VCenter.ClearFault(cloning)
	w.WaitClusterGone(cluster.Name)
	harness.EqualIgnoringEmpty(t, "vCenter", w.VCenter.Snapshot(), inventory)
	harness.EqualIgnoringEmpty(t, "power-ons", w.VCenter.Tasks("PowerOnVM_Task"), List{})
}
