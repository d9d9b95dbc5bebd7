package vcenter

// Acting on VMs behind the provider's back. Each action is complete when it returns.

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/types"
)

// Foreign describes a VM that somebody else makes.
type Foreign struct {
	Name         string            `json:"name"`
	Source       string            `json:"source"`       // the ID of the VM to copy, extraConfig included; Template by default
	Folder       string            `json:"folder"`       // an inventory path, created if need be; Folder by default
	BIOSUUID     string            `json:"biosUuid"`     // fresh by default
	InstanceUUID string            `json:"instanceUuid"` // fresh by default
	ExtraConfig  map[string]string `json:"extraConfig"`
	PowerOn      bool              `json:"powerOn"`
}

// CloneForeign makes one.
func (vc *VCenter) CloneForeign(f Foreign) (made VM, err error) {
	err = vc.build(func(b builder) {
		var source *simulator.VirtualMachine
		if f.Source == "" {
			source = find[*simulator.VirtualMachine](b.ctx, Folder+"/"+Template)
		} else {
			source = get[*simulator.VirtualMachine](b.ctx, vmRef(f.Source))
		}
		pool := computeOf(b.ctx, get[*simulator.HostSystem](b.ctx, *source.Runtime.Host)).ResourcePool
		made = vc.describeVM(b.ctx, vc.clone(b.ctx, source, &types.CloneVM_Task{
			Name: f.Name, Folder: b.folder(cmp.Or(f.Folder, Folder)).Self,
			Spec: types.VirtualMachineCloneSpec{
				Location: types.VirtualMachineRelocateSpec{Pool: pool}, PowerOn: f.PowerOn,
				Config: &types.VirtualMachineConfigSpec{Uuid: f.BIOSUUID, InstanceUuid: f.InstanceUUID, ExtraConfig: options(f.ExtraConfig)},
			},
		}))
	})
	return made, err
}

func options(values map[string]string) (list []types.BaseOptionValue) {
	for _, key := range slices.Sorted(maps.Keys(values)) {
		list = append(list, &types.OptionValue{Key: key, Value: values[key]})
	}
	return list
}

func (vc *VCenter) withVM(id string, f func(*simulator.Context, *simulator.VirtualMachine)) error {
	return vc.do(func(ctx *simulator.Context) { f(ctx, get[*simulator.VirtualMachine](ctx, vmRef(id))) })
}

// Rename renames a VM. Its files keep their names.
func (vc *VCenter) Rename(id, name string) error {
	return vc.withVM(id, func(ctx *simulator.Context, vm *simulator.VirtualMachine) {
		vc.invoke(ctx, &types.Rename_Task{This: vm.Self, NewName: name})
		setName(ctx, vm, name)
	})
}

// Move puts a VM in the folder at an inventory path, which is created if need be.
func (vc *VCenter) Move(id, folder string) error {
	return vc.withVM(id, func(ctx *simulator.Context, vm *simulator.VirtualMachine) {
		b := builder{vc, ctx}
		b.move(vm, &b.folder(folder).Folder)
	})
}

// PowerOn powers a VM on.
func (vc *VCenter) PowerOn(id string) error {
	return vc.do(func(ctx *simulator.Context) { vc.invoke(ctx, &types.PowerOnVM_Task{This: vmRef(id)}) })
}

// PowerOff powers a VM off.
func (vc *VCenter) PowerOff(id string) error {
	return vc.do(func(ctx *simulator.Context) { vc.invoke(ctx, &types.PowerOffVM_Task{This: vmRef(id)}) })
}

// Suspend suspends a VM.
func (vc *VCenter) Suspend(id string) error {
	return vc.do(func(ctx *simulator.Context) { vc.invoke(ctx, &types.SuspendVM_Task{This: vmRef(id)}) })
}

// SetExtraConfig merges values into a VM's extraConfig. An empty value removes its key.
func (vc *VCenter) SetExtraConfig(id string, values map[string]string) error {
	return vc.withVM(id, func(ctx *simulator.Context, vm *simulator.VirtualMachine) { setExtraConfig(ctx, vm, options(values)) })
}

// Destroy powers a VM off if need be and destroys it, in one step: no watcher sees it powered off.
func (vc *VCenter) Destroy(id string) error {
	return vc.withVM(id, func(ctx *simulator.Context, vm *simulator.VirtualMachine) {
		if vm.Runtime.PowerState == types.VirtualMachinePowerStatePoweredOn {
			vc.invoke(ctx, &types.PowerOffVM_Task{This: vm.Self})
		}
		vc.destroy(ctx, vm)
	})
}

// listsOf returns the lists through which a VM can be reached.
func listsOf(ctx *simulator.Context, vm *simulator.VirtualMachine) []*[]ref {
	lists := []*[]ref{&get[*simulator.Folder](ctx, *vm.Parent).ChildEntity, &get[*simulator.HostSystem](ctx, *vm.Runtime.Host).Vm}
	if pool, ok := ctx.Map.Get(*cmp.Or(vm.ResourcePool, &ref{})).(*simulator.ResourcePool); ok {
		lists = append(lists, &pool.Vm)
	}
	for _, datastore := range vm.Datastore {
		lists = append(lists, &get[*simulator.Datastore](ctx, datastore).Vm)
	}
	return lists
}

// Hide makes a VM look destroyed, as a storage outage can: it cannot be found or read, and it leaves every view.
func (vc *VCenter) Hide(id string) error {
	return vc.withVM(id, func(ctx *simulator.Context, vm *simulator.VirtualMachine) {
		for _, list := range listsOf(ctx, vm) {
			*list = without(*list, vm.Self)
		}
		vc.hidden[vm.Self] = vm
		ctx.Map.Remove(ctx, vm.Self)
	})
}

// Unhide brings it back as it was, with the same ID.
func (vc *VCenter) Unhide(id string) error {
	return vc.do(func(ctx *simulator.Context) {
		vm := vc.hidden[vmRef(id)]
		if vm == nil {
			throw(new(types.NotFound), "%s is not hidden", id)
		}
		for _, list := range listsOf(ctx, vm) {
			*list = append(*list, vm.Self)
		}
		delete(vc.hidden, vm.Self)
		ctx.Map.Put(vm)
	})
}

// AttachForeignDisk attaches a new disk from outside the VM's directory, as a CSI driver does with a volume. It returns
// the disk's datastore path.
func (vc *VCenter) AttachForeignDisk(id string) (file string, err error) {
	err = vc.withVM(id, func(ctx *simulator.Context, vm *simulator.VirtualMachine) {
		file = fmt.Sprintf("[%s] volumes/volume-%d.vmdk", get[*simulator.Datastore](ctx, vm.Datastore[0]).Name, vc.next())
		check(os.MkdirAll(filepath.Dir(localPath(ctx, datacenterOf(ctx, vm), file)), 0o700))
		vc.reconfigure(ctx, vm, types.VirtualMachineConfigSpec{DeviceChange: []types.BaseVirtualDeviceConfigSpec{newDisk(vc.freeUnit(ctx, vm), 1, file)}})
	})
	return file, err
}

// freeUnit is the first free place on the VM's disk controller, which is unit 7 itself.
func (vc *VCenter) freeUnit(ctx *simulator.Context, vm *simulator.VirtualMachine) (unit int32) {
	disks := vc.describeVM(ctx, vm).Disks
	for unit == 7 || slices.ContainsFunc(disks, func(d Disk) bool { return d.Unit == unit }) {
		unit++
	}
	return unit
}
