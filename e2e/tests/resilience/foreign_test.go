package resilience

// What others do in vCenter: their VMs and disks runWithKill, and a VM that they remove stays removed.

import (
	"strings"
	"testing"

	"capv-rs/e2e/internal/fakes/vcenter"
	"capv-rs/e2e/internal/harness"
	"capv-rs/e2e/internal/object"
)

func (f *fleet) cloneForeign(foreign vcenter.Foreign) vcenter.VM {
	f.t.Helper()
	vm, err := f.VCenter.CloneForeign(foreign)
	f.Must(err)
	return vm
}

// copyOf has the VM's name, BIOS UUID and stamp, in another folder.
func (f *fleet) copyOf(vm vcenter.VM) vcenter.VM {
	f.t.Helper()
	return f.cloneForeign(vcenter.Foreign{Name: vm.Name, Source: vm.ID, BIOSUUID: vm.BIOSUUID, Folder: vcenter.Folder + "/copies"})
}

func TestAForeignNamesakeSurvives(t *testing.T) {
	t.Parallel()
	f := newFleet(t, vcenter.Options{})
	namesake := f.cloneForeign(vcenter.Foreign{Name: f.cluster.Name + "-a", PowerOn: true})
	name := f.add("a")
	f.WaitCondition(object.VSphereMachine, name, vmProvisioned, "False", "NameTaken", namesake.ID)
	// After a restart the provider has no memory of not having cloned, and must still leave the foreign VM alone.
	f.RestartProvider(f.flags...)
	f.remove(name)
	f.requireUntouched(namesake)
	harness.Equal(t, "the number of clones", f.clones(name), 0)
}

func TestACopyWithTheSameBIOSUUIDSurvives(t *testing.T) {
	t.Parallel()
	f := newFleet(t, vcenter.Options{})
	names := []string{f.add("a"), f.add("b")}
	a, b := f.waitUp(names[0]), f.waitUp(names[1])
	copies := []vcenter.VM{f.copyOf(a), f.copyOf(b)}
	// One VM trades places with its copy, and the other leaves only its copy.
	f.Must(f.VCenter.Move(a.ID, vcenter.Folder+"/moved"))
	f.Must(f.VCenter.Move(copies[0].ID, vcenter.Folder))
	f.Must(f.VCenter.Destroy(b.ID))
	f.RestartProvider(f.flags...)
	f.WaitCondition(object.VSphereMachine, b.Name, vmProvisioned, "False", "OnlyACopyFound", copies[1].ID)

	// After this kill the provider knows nothing of its destroy, and finds the copy in the VM's place.
	step := f.runWithKill(atStep(destroyTask), func() { f.Delete(object.Machine, a.Name) }, func() error {
		f.requireUntouched(copies[0])
		said := f.Get(object.VSphereMachine, a.Name).Condition(vmProvisioned)
		return harness.Expect(strings.Contains(said.Message, copies[0].ID), "it has %s", said)
	})
	harness.Equal(t, "the step of the kill", step, destroyTask)
	f.Delete(object.Machine, b.Name)
	for _, name := range names {
		f.Patch(object.VSphereMachine, name, object.Annotations(onDelete, "retain"))
		f.WaitGone(object.Machine, name)
	}
	f.requireDestroyed(a)
	for _, vm := range copies {
		f.requireUntouched(vm)
	}
}

func TestAForeignDiskSurvivesEvenIfAttachedAtTheLastMoment(t *testing.T) {
	t.Parallel()
	f := newFleet(t, vcenter.Options{})
	vm := f.waitUp(f.add("a"))
	early, err := f.VCenter.AttachForeignDisk(vm.ID)
	f.Must(err)
	detaching := f.injectOnce(vcenter.BlockTask, reconfigTask)
	f.Delete(object.Machine, vm.Name)
	f.waitRunningTask(reconfigTask)
	late, err := f.VCenter.AttachForeignDisk(vm.ID)
	f.Must(err)
	f.VCenter.ClearFault(detaching)
	f.waitDestroyed(vm)
	harness.Equal(t, "the foreign disks exist", []bool{f.VCenter.FileExists(early), f.VCenter.FileExists(late)}, []bool{true, true})
}

func TestAVMRemovedBehindOurBackIsNeverClonedAgain(t *testing.T) {
	t.Parallel()
	f := newFleet(t, vcenter.Options{})
	vm := f.waitUp(f.add("a"))
	f.Settle()
	before := f.snapshot()
	f.Must(f.VCenter.Destroy(vm.ID))
	// The resync is off and nothing else changes, so only vCenter's change stream can trigger this.
	f.WaitCondition(object.VSphereMachine, vm.Name, "Ready", "False", "", vm.BIOSUUID)

	// A restart and a new VSphereVM cause no clone either, because the VSphereMachine has a providerID.
	first := f.Get(object.VSphereVM, vm.Name).GetUID()
	f.RestartProvider(f.flags...)
	f.Delete(object.VSphereVM, vm.Name)
	f.Until("a new VSphereVM that finds no VM", func() bool {
		f.requireNoTaskSince(before)
		now, err := f.TryGet(object.VSphereVM, vm.Name)
		return err == nil && now.GetUID() != first && now.Condition(vmProvisioned).Reason == "NotFoundByBIOSUUID"
	})
	f.remove(vm.Name)
	f.requireNoTaskSince(before)
}

func TestASecondMachineWithTheSameProviderIDNeitherTakesNorDestroysTheVM(t *testing.T) {
	t.Parallel()
	f := newFleet(t, vcenter.Options{})
	name := f.add("a")
	vm := f.waitUp(name)
	before := f.snapshot()

	// The same vCenter, with its address written differently.
	twin := f.cluster.Worker("b", Map{"providerID": "vsphere://" + vm.BIOSUUID, "server": "https://" + f.VCenter.Server()})
	f.Create(twin)
	f.WaitCondition(object.VSphereMachine, twin.Name, vmProvisioned, "False", "ManagedElsewhere", vm.ID)
	f.remove(twin.Name)
	f.requireNoTaskSince(before)
	f.Must(f.isUp(name))
}
