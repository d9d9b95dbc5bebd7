package vcenter

// States that a VM can get into behind the provider's back, and what vCenter refuses to do in them.

import (
	"fmt"

	"github.com/google/uuid"
	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/types"
)

// ChangeBIOSUUID gives a VM a fresh BIOS UUID and returns it. The instance UUID stays.
func (vc *VCenter) ChangeBIOSUUID(id string) (string, error) {
	fresh := "42" + uuid.NewString()[2:]
	return fresh, vc.withVM(id, func(ctx *simulator.Context, vm *simulator.VirtualMachine) {
		set(ctx, vm, "config.uuid", fresh)
		set(ctx, vm, "summary.config.uuid", fresh)
	})
}

// Orphan has the VM's host lose it. vCenter lists it as powered off, with its last configuration. Destroy_Task takes it
// off the list and leaves its files, and every other task fails.
func (vc *VCenter) Orphan(id string) error {
	return vc.withVM(id, func(ctx *simulator.Context, vm *simulator.VirtualMachine) {
		if vm.Runtime.PowerState == types.VirtualMachinePowerStatePoweredOn {
			vc.invoke(ctx, &types.PowerOffVM_Task{This: vm.Self})
		}
		setConnectionState(ctx, vm, types.VirtualMachineConnectionStateOrphaned)
	})
}

// SetConnectionState makes a VM "disconnected" or "inaccessible", in which state every task fails, or "connected" again.
func (vc *VCenter) SetConnectionState(id, state string) error {
	return vc.withVM(id, func(ctx *simulator.Context, vm *simulator.VirtualMachine) {
		setConnectionState(ctx, vm, types.VirtualMachineConnectionState(state))
	})
}

func setConnectionState(ctx *simulator.Context, vm *simulator.VirtualMachine, state types.VirtualMachineConnectionState) {
	set(ctx, vm, "runtime.connectionState", state)
	set(ctx, vm, "summary.runtime.connectionState", state)
}

func isOrphaned(vm *simulator.VirtualMachine) bool {
	return vm.Runtime.ConnectionState == types.VirtualMachineConnectionStateOrphaned
}

// checkState refuses a task that the VM is in no state for.
func (vc *VCenter) checkState(vm *simulator.VirtualMachine, request any) {
	if task, ok := vc.unfinished[vm.Self]; ok {
		throw(&types.TaskInProgress{Task: task}, "Another task is already in progress.")
	}
	_, destroys := request.(*types.Destroy_Task)
	if vm.Runtime.ConnectionState != types.VirtualMachineConnectionStateConnected && !(destroys && isOrphaned(vm)) {
		throw(new(types.InvalidState), "The operation is not allowed in the current state.")
	}
}

// TakeSnapshot takes one of a VM, as backup software does. No disk can be detached until it is removed.
func (vc *VCenter) TakeSnapshot(id string) error {
	return vc.withVM(id, func(ctx *simulator.Context, vm *simulator.VirtualMachine) {
		builder{vc, ctx}.snapshot(vm, fmt.Sprintf("backup-%d", vc.next()))
	})
}

// AttachDiskOf attaches the first disk of the VM named by from, as for a rescue, and returns its datastore path. The
// disk keeps its UUID, which linked clones of one template share.
func (vc *VCenter) AttachDiskOf(id, from string) (file string, err error) {
	err = vc.withVM(id, func(ctx *simulator.Context, vm *simulator.VirtualMachine) {
		disks := vc.describeVM(ctx, get[*simulator.VirtualMachine](ctx, vmRef(from))).Disks
		if len(disks) == 0 {
			throw(new(types.NotFound), "%s has no disk", from)
		}
		file = disks[0].File
		change := newDisk(vc.freeUnit(ctx, vm), disks[0].CapacityKiB>>20, file)
		change.FileOperation = ""
		change.Device.GetVirtualDevice().Backing.(*types.VirtualDiskFlatVer2BackingInfo).Uuid = disks[0].UUID
		vc.reconfigure(ctx, vm, types.VirtualMachineConfigSpec{DeviceChange: []types.BaseVirtualDeviceConfigSpec{change}})
	})
	return file, err
}

// MakeFirstClass registers the disk with this device key as a first-class disk, as the CSI driver does when it takes
// over an existing volume.
func (vc *VCenter) MakeFirstClass(id string, key int32) error {
	return vc.withVM(id, func(ctx *simulator.Context, vm *simulator.VirtualMachine) {
		// A copy, since streams compare with the devices that they last sent.
		devices := copyDevices(vm.Config.Hardware.Device)
		for _, device := range devices {
			if disk, ok := device.(*types.VirtualDisk); ok && disk.Key == key {
				disk.VDiskId = &types.ID{Id: uuid.NewString()}
				set(ctx, vm, "config.hardware.device", devices)
				return
			}
		}
		throw(new(types.NotFound), "%s has no disk with the key %d", id, key)
	})
}
