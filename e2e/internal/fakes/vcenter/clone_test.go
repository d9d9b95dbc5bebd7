package vcenter

import (
	"slices"
	"strings"
	"testing"

	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"
)

func TestCloneAppliesItsConfigToItsOwnDevices(t *testing.T) {
	b := newBed(t, Options{})
	template := b.vm(Template)
	disk := b.devices(template, (*types.VirtualDisk)(nil))[0].(*types.VirtualDisk)
	disk.CapacityInKB = 30 << 20
	config := changes(
		change("edit", disk), newDisk(1, 5, ""), newDisk(2, 6, ""),
		change("remove", b.devices(template, (*types.VirtualEthernetCard)(nil))[0]), b.newNIC(PortGroup, -100), b.newNIC(Network, -101),
	)
	config.NumCPUs, config.InstanceUuid = 4, "11111111-2222-3333-4444-555555555555"
	config.ExtraConfig = options(map[string]string{"kept": "1", "dropped": ""})
	vm := b.clone("web", config)

	b.equal([]any{vm.CPUs, vm.InstanceUUID, vm.Pool, vm.ExtraConfig}, []any{4, config.InstanceUuid, ResourcePool, map[string]string{"kept": "1"}})
	b.equal([]any{len(vm.NICs), vm.NICs[0].Network, vm.NICs[1].Network}, []any{2, PortGroup, Network})
	var disks []any
	for _, d := range vm.Disks {
		disks = append(disks, d.File, d.CapacityKiB>>20, d.UUID != template.Disks[0].UUID && b.vc.FileExists(d.File))
	}
	b.equal(disks, []any{
		"[LocalDS_0] web/web.vmdk", int64(30), true, "[LocalDS_0] web/web_1.vmdk", int64(5), true, "[LocalDS_0] web/web_2.vmdk", int64(6), true,
	})
	b.equal(b.vm(Template), template)
	b.equal(must(Decode[types.CloneVM_Task](b.vc.Requests("CloneVM_Task")[0])).Spec.Config.NumCPUs, int32(4))

	b.ok(b.wait(b.object(vm).Reconfigure(b.ctx, types.VirtualMachineConfigSpec{ExtraConfig: options(map[string]string{"kept": ""})})))
	b.equal(b.vm("web").ExtraConfig, map[string]string{})
}

func TestFailedClonesLeaveNothing(t *testing.T) {
	b := newBed(t, Options{})
	b.foreign("taken")
	before := b.vc.Snapshot()
	b.faults(b.wait(b.startClone(Template, "taken", types.VirtualMachineCloneSpec{})), &types.DuplicateName{})

	nic := new(types.VirtualVmxnet3)
	nic.Backing = &types.VirtualEthernetCardNetworkBackingInfo{VirtualDeviceDeviceBackingInfo: types.VirtualDeviceDeviceBackingInfo{DeviceName: "none"}}
	config := changes(change("add", nic))
	b.faults(b.wait(b.startClone(Template, "web", types.VirtualMachineCloneSpec{Config: &config})), &types.InvalidDeviceSpec{})

	gone := types.VirtualMachineRelocateSpec{Datastore: &ref{Type: "Datastore", Value: "datastore-999"}}
	_, err := b.startClone(Template, "web", types.VirtualMachineCloneSpec{Location: gone})
	b.faults(err, &types.ManagedObjectNotFound{})
	b.equal(b.vc.Snapshot(), before)
}

func TestLinkedCloneHasAParentThatSurvivesIt(t *testing.T) {
	b := newBed(t, Options{})
	template := b.vm(SnapshotTemplate)
	spec := types.VirtualMachineCloneSpec{Snapshot: must(b.object(template).FindSnapshot(b.ctx, SnapshotName))}
	spec.Location.DiskMoveType = "createNewChildDiskBacking"
	b.ok(b.wait(b.startClone(SnapshotTemplate, "web", spec)))
	vm := b.vm("web")
	b.equal(vm.Disks[0].Parent, template.Disks[0].File)
	b.ok(b.wait(b.object(vm).Destroy(b.ctx)))
	b.equal(b.vc.FileExists(template.Disks[0].File), true)
}

func TestRunningCloneShowsOnlyAsATask(t *testing.T) {
	b := newBed(t, Options{})
	const id = "11111111-2222-3333-4444-555555555555"
	block := b.vc.Inject(Fault{Kind: BlockTask, Method: "CloneVM_Task", Times: 1})
	task := must(b.startClone(Template, "web", types.VirtualMachineCloneSpec{Config: &types.VirtualMachineConfigSpec{InstanceUuid: id}}))
	other := b.clone("other", types.VirtualMachineConfigSpec{})
	index, folder := object.NewSearchIndex(b.client.Client), must(b.finder.Folder(b.ctx, Folder))
	found := func() []any {
		return []any{len(must(index.FindAllByUuid(b.ctx, nil, id, true, new(true)))), must(index.FindChild(b.ctx, folder, "web")) != nil}
	}
	b.equal(found(), []any{0, false})

	var template mo.VirtualMachine
	var running mo.Task
	b.ok(b.client.RetrieveOne(b.ctx, b.vm(Template).Ref(), []string{"recentTask"}, &template))
	b.equal([]any{len(template.RecentTask), template.RecentTask[0]}, []any{2, task.Reference()})
	b.ok(b.client.RetrieveOne(b.ctx, task.Reference(), []string{"info"}, &running))
	b.equal([]any{running.Info.DescriptionId, running.Info.State}, []any{"VirtualMachine.clone", types.TaskInfoStateRunning})

	b.vc.ClearFault(block)
	b.equal(must(task.WaitForResult(b.ctx)).Result, b.vm("web").Ref())
	b.equal(found(), []any{1, true})
	b.equal(b.vc.PeakRunningTasks(), 2)
	b.equal(b.vc.Tasks()[1].Name, other.Name)

	b.vc.ForgetTasks()
	b.faults(b.client.RetrieveOne(b.ctx, task.Reference(), []string{"info"}, &running), &types.ManagedObjectNotFound{})
}

func TestReusedNameGetsNewIdentities(t *testing.T) {
	b := newBed(t, Options{})
	before := b.vc.Snapshot()
	first := b.clone("web", types.VirtualMachineConfigSpec{})
	b.equal(slices.Equal(b.vc.Snapshot(), before), false)
	b.ok(b.wait(b.object(first).Destroy(b.ctx)))
	b.equal(b.vc.Snapshot(), before)
	second := b.clone("web", types.VirtualMachineConfigSpec{})
	if first.BIOSUUID == second.BIOSUUID || first.NICs[0].MAC == second.NICs[0].MAC || first.Disks[0].UUID == second.Disks[0].UUID {
		t.Fatalf("%+v repeats %+v", second, first)
	}
}

func TestDestroyDeletesAttachedDisksOnly(t *testing.T) {
	b := newBed(t, Options{})
	vm := b.clone("web", changes(newDisk(1, 1, "")))
	detached, attached := must(b.vc.AttachForeignDisk(vm.ID)), must(b.vc.AttachForeignDisk(vm.ID))
	disks := b.devices(vm, (*types.VirtualDisk)(nil))
	b.ok(b.wait(b.object(vm).Reconfigure(b.ctx, changes(change("remove", disks[1]), change("remove", disks[2])))))
	b.ok(b.vc.PowerOn(vm.ID))
	b.faults(b.wait(b.object(vm).Destroy(b.ctx)), &types.InvalidPowerState{})
	b.ok(b.wait(b.object(vm).PowerOff(b.ctx)))
	b.ok(b.wait(b.object(vm).Destroy(b.ctx)))
	for file, want := range map[string]bool{vm.Disks[0].File: false, vm.Disks[1].File: true, detached: true, attached: false} {
		b.equal([]any{file, b.vc.FileExists(file)}, []any{file, want})
	}
}

func TestActingBehindTheBack(t *testing.T) {
	b := newBed(t, Options{})
	vm := b.foreign("web")
	twin := must(b.vc.CloneForeign(Foreign{Name: "copy", Source: vm.ID, BIOSUUID: vm.BIOSUUID, PowerOn: true}))
	index := object.NewSearchIndex(b.client.Client)
	matches := func() int { return len(must(index.FindAllByUuid(b.ctx, nil, strings.ToUpper(vm.BIOSUUID), true, nil))) }
	b.equal([]any{matches(), twin.Power}, []any{2, "poweredOn"})

	b.ok(b.vc.Rename(vm.ID, "renamed"))
	b.ok(b.vc.Move(vm.ID, "/DC0/vm/else/where"))
	b.equal(must(b.finder.VirtualMachine(b.ctx, "/DC0/vm/else/where/renamed")).Reference(), vm.Ref())

	before := b.vc.Snapshot()
	b.ok(b.vc.Hide(vm.ID))
	_, err := b.object(vm).PowerState(b.ctx)
	b.faults(err, &types.ManagedObjectNotFound{})
	b.equal([]int{matches(), len(b.vc.VMs())}, []int{1, 1})
	b.ok(b.vc.Unhide(vm.ID))
	b.equal([]any{matches(), b.vc.Snapshot()}, []any{2, before})

	b.ok(b.vc.Destroy(twin.ID))
	b.failsWith(b.vc.PowerOff(twin.ID), twin.ID)
	b.equal(b.vc.Tasks(), []Task{})
}
