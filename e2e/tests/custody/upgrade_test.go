package custody

// What release 2.0 left, which wrote no owner record, is taken over whole.

import (
	"testing"

	"capv-rs/e2e/internal/harness"
	"capv-rs/e2e/internal/object"
)

func TestAnUpgradeOnlyErasesTheBootstrapDataOfASettledVM(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"settled", "restored"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, vms := replay(t, name)
			vm := vms["a"]
			s.WaitRunning(vm.Name)
			before := s.List(object.VSphereMachine, object.VSphereVM, object.IPAddressClaim, object.IPAddress)
			s.start()
			s.Until("the bootstrap data to go", func() bool { return s.now(vm).ExtraConfig["guestinfo.userdata"] == "" })
			s.Settle()
			harness.Equal(t, "the tasks on the VM", s.tasksOn(vm), []string{reconfigTask})
			harness.Equal(t, "the number of tasks", len(s.VCenter.Tasks()), 1)
			harness.EqualJSON(t, "the extraConfig", s.now(vm).ExtraConfig, withoutBootstrapData(vm.ExtraConfig))
			for _, was := range before {
				is := s.Get(kindOf(was), was.GetName())
				for _, path := range []string{"metadata.uid", "metadata.finalizers", "metadata.ownerReferences", "spec", "status.addresses", "status.vmRef"} {
					harness.EqualJSON(t, path+" of "+was.String(), is.Get(path), was.Get(path))
				}
				harness.Equal(t, "Ready of "+was.String(), is.Condition("Ready").Status, was.Condition("Ready").Status)
			}

			s.losePower(vm)
			harness.Equal(t, "the addresses", addressesOf(s.now(vm)), addressesOf(vm))
			s.DeleteCluster(s.cluster.Name)
			s.waitDestroyed(vm)
		})
	}
}

func TestAnUpgradeFinishesHalfBuiltMachines(t *testing.T) {
	t.Parallel()
	s, vms := replay(t, "half-built")
	s.start()
	for _, name := range s.List(object.VSphereMachine).Names() {
		machine := s.WaitReady(object.VSphereMachine, name)
		harness.Equal(t, name+"'s providerID", machine.Str("spec.providerID"), "vsphere://"+s.VM(name).BIOSUUID)
		harness.Equal(t, name+"'s addresses", addressesOf(s.VM(name)), []string{s.Get(object.IPAddress, claimOf(name)).Str("spec.address")})
	}
	harness.Equal(t, "the VMs", s.VMNames(), []string{"half-built-cloned", "half-built-off", "half-built-unsent"})
	harness.Equal(t, "the number of clones", len(s.VCenter.Tasks(cloneTask)), 1)

	s.DeleteCluster(s.cluster.Name)
	s.waitDestroyed(vms["cloned"], vms["off"])
	harness.Equal(t, "the VMs left", s.VMNames(), nil)
}

func TestAnUpgradeEndsNoHold(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"held", "held-by-age"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, vms := replay(t, name)
			vm := vms["a"]
			stillHeld := func() {
				t.Helper()
				s.restart()
				// The recorded condition says so already, and the metric shows that this provider agrees.
				s.Until("the held VM to be counted", func() bool {
					s.requireUntouched(vm)
					return s.Metric("capv_held_vms") == 1
				})
				s.waitHeld(vm)
			}
			stillHeld()
			s.Delete(object.Cluster, s.cluster.Name)
			stillHeld()

			s.Patch(object.VSphereMachine, vm.Name, object.Annotations(onDelete, "destroy"))
			s.waitDestroyed(vm)
			s.WaitNone(object.VSphereVM, object.VSphereMachine, object.IPAddressClaim)
		})
	}
}

func TestAnUpgradeLeavesRetainedVMs(t *testing.T) {
	t.Parallel()
	s, vms := replay(t, "retained")
	// The machine of one is still there, annotated. That of the other is gone, and its address was released.
	kept, left := vms["kept"], vms["left"]
	s.start()
	newcomer := s.add("new")
	s.waitKeptOff(newcomer, left)
	s.remove(newcomer)
	s.WaitGone(object.IPAddress, claimOf(newcomer))

	s.remove(kept.Name)
	harness.Equal(t, "the address kept", []string{s.Get(object.IPAddress, claimOf(kept.Name)).Str("spec.address")}, addressesOf(kept))

	s.add("left", Map{"providerID": "vsphere://" + left.BIOSUUID})
	s.waitInCharge(left)
	s.requireUntouched(kept, left)
	s.removeCluster()
	s.waitDestroyed(left)
	s.requireUntouched(kept)
}
