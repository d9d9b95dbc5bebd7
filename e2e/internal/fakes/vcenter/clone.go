package vcenter

// Making and destroying VMs.

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/uuid"
	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/simulator/esx"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"
)

// checkCloneTargets refuses references to objects that are gone, which vCenter does before it starts a task.
func checkCloneTargets(ctx *simulator.Context, req *types.CloneVM_Task) {
	get[*simulator.Folder](ctx, req.Folder)
	to := req.Spec.Location
	for _, r := range []*ref{to.Folder, to.Pool, to.Host, to.Datastore, req.Spec.Snapshot} {
		if r != nil {
			get[mo.Reference](ctx, *r)
		}
	}
}

func (vc *VCenter) clone(ctx *simulator.Context, source *simulator.VirtualMachine, req *types.CloneVM_Task) *simulator.VirtualMachine {
	checkCloneTargets(ctx, req)
	to := req.Spec.Location
	pool := cmp.Or(to.Pool, source.ResourcePool)
	if pool == nil {
		throw(&types.InvalidArgument{InvalidProperty: "spec.location.pool"}, "A specified parameter was not correct: spec.location.pool")
	}
	requireHostWithoutDRS(ctx, *pool, to.Host)
	linked := to.DiskMoveType == string(types.VirtualMachineRelocateDiskMoveOptionsCreateNewChildDiskBacking)
	if linked && req.Spec.Snapshot == nil {
		throw(&types.InvalidArgument{InvalidProperty: "spec.snapshot"}, "A specified parameter was not correct: spec.snapshot")
	}
	hardware := source.Config.Hardware
	spec := types.VirtualMachineConfigSpec{
		Name: req.Name, Version: source.Config.Version, GuestId: source.Config.GuestId, ExtraConfig: source.Config.ExtraConfig, Annotation: source.Config.Annotation,
		NumCPUs: hardware.NumCPU, NumCoresPerSocket: hardware.NumCoresPerSocket, MemoryMB: int64(hardware.MemoryMB),
	}
	parents := map[int32]*types.VirtualDiskFlatVer2BackingInfo{}
	for _, device := range copyDevices(hardware.Device) {
		d := device.GetVirtualDevice()
		if object.VirtualDeviceList(esx.VirtualDevice).FindByKey(d.Key) != nil {
			continue // every new VM has it
		}
		change := &types.VirtualDeviceConfigSpec{Operation: types.VirtualDeviceConfigSpecOperationAdd, Device: device}
		if backing, ok := d.Backing.(*types.VirtualDiskFlatVer2BackingInfo); ok {
			parents[d.Key] = backing
			d.Backing = &types.VirtualDiskFlatVer2BackingInfo{DiskMode: backing.DiskMode, ThinProvisioned: backing.ThinProvisioned}
			change.FileOperation = types.VirtualDeviceConfigSpecFileOperationCreate
		}
		if card, ok := device.(types.BaseVirtualEthernetCard); ok {
			card.GetVirtualEthernetCard().MacAddress = ""
		}
		spec.DeviceChange = append(spec.DeviceChange, change)
	}
	datastore := get[*simulator.Datastore](ctx, *cmp.Or(to.Datastore, &source.Datastore[0]))
	vm := vc.createVM(ctx, get[*simulator.Folder](ctx, req.Folder), *pool, to.Host, datastore, spec)
	if linked {
		for key, parent := range parents {
			child := deviceOf(vm, key).GetVirtualDevice().Backing.(*types.VirtualDiskFlatVer2BackingInfo)
			child.Parent, child.Uuid = parent, parent.Uuid
		}
	}
	vc.finishOrDestroy(ctx, vm, func() { vc.customiseClone(ctx, vm, req.Spec) })
	return vm
}

func (vc *VCenter) customiseClone(ctx *simulator.Context, vm *simulator.VirtualMachine, spec types.VirtualMachineCloneSpec) {
	config := *cmp.Or(spec.Config, &types.VirtualMachineConfigSpec{})
	config.DeviceChange = slices.Concat(spec.Location.DeviceChange, config.DeviceChange)
	config.VmProfile = slices.Concat(spec.Location.Profile, config.VmProfile)
	for _, change := range config.DeviceChange {
		// An edit describes the source's disk, but means the copy.
		c := change.GetVirtualDeviceConfigSpec()
		if disk, ok := c.Device.(*types.VirtualDisk); ok && c.Operation == types.VirtualDeviceConfigSpecOperationEdit && disk.Backing != nil {
			if own := deviceOf(vm, disk.Key); own != nil {
				disk.Backing = own.GetVirtualDevice().Backing
			}
		}
	}
	vc.reconfigure(ctx, vm, config)
	if spec.Template {
		vc.invoke(ctx, &types.MarkAsTemplate{This: vm.Self})
	} else if spec.PowerOn {
		vc.invoke(ctx, &types.PowerOnVM_Task{This: vm.Self})
	}
}

// vCenter stores these three characters of a name escaped.
var escapeName = strings.NewReplacer("%", "%25", "/", "%2f", `\`, "%5c")

// fileName keeps a VM's name from being read as a path, or as an escape, by vcsim.
var fileName = strings.NewReplacer("%", "_", "/", "_", `\`, "_", ".vmx", "_vmx", "..", "__", "[", "_", "]", "_")

// createVM chooses a host unless one is named.
func (vc *VCenter) createVM(ctx *simulator.Context, folder *simulator.Folder, pool ref, named *ref, datastore *simulator.Datastore, spec types.VirtualMachineConfigSpec) *simulator.VirtualMachine {
	name := escapeName.Replace(spec.Name)
	if name == "" || len([]rune(name)) > 80 {
		throw(&types.InvalidName{Name: name}, "'%s' is invalid or exceeds the maximum number of characters permitted.", name)
	}
	if other := ctx.Map.FindByName(name, folder.ChildEntity); other != nil {
		throw(&types.DuplicateName{Name: name, Object: other.Reference()}, "The name '%s' already exists.", name)
	}
	if !slices.Contains(folder.ChildType, "VirtualMachine") {
		throw(&types.InvalidFolder{Target: folder.Self}, "The folder '%s' cannot hold virtual machines.", folder.Name)
	}
	hosts := slices.DeleteFunc(slices.Clone(computeOf(ctx, get[mo.Entity](ctx, pool)).Host), func(host ref) bool {
		return named != nil && host != *named || !slices.Contains(get[*simulator.HostSystem](ctx, host).Datastore, datastore.Self)
	})
	if len(hosts) == 0 || datacenterOf(ctx, datastore) != datacenterOf(ctx, folder) {
		throw(&types.InvalidDatastore{Datastore: &datastore.Self, Name: datastore.Name}, "The datastore '%s' cannot be reached from there.", datastore.Name)
	}
	spec.Name, spec.Uuid, spec.InstanceUuid = fileName.Replace(spec.Name), "42"+uuid.NewString()[2:], "50"+uuid.NewString()[2:]
	spec.Files = &types.VirtualMachineFileInfo{VmPathName: "[" + datastore.Name + "]"}
	// Devices come second, since disks are named after a directory that vcsim chooses.
	contents := types.VirtualMachineConfigSpec{DeviceChange: spec.DeviceChange, ExtraConfig: spec.ExtraConfig}
	spec.DeviceChange, spec.ExtraConfig = nil, nil
	created := vc.invoke(ctx, &types.CreateVM_Task{This: folder.Self, Config: spec, Pool: pool, Host: &hosts[vc.next()%len(hosts)]})
	vm := get[*simulator.VirtualMachine](ctx, created.(ref))
	vm.Config.ExtraConfig = nil
	setName(ctx, vm, name)
	vc.finishOrDestroy(ctx, vm, func() { vc.reconfigure(ctx, vm, contents) })
	return vm
}

// finishOrDestroy leaves no half-made VM behind.
func (vc *VCenter) finishOrDestroy(ctx *simulator.Context, vm *simulator.VirtualMachine, finish func()) {
	if failed := try(finish); failed != nil {
		vc.destroy(ctx, vm)
		panic(failed)
	}
}

func setName(ctx *simulator.Context, vm *simulator.VirtualMachine, name string) {
	for _, property := range []string{"name", "config.name", "summary.config.name"} {
		set(ctx, vm, property, name)
	}
}

// destroy deletes the VM and its attached disks. vcsim would delete its whole directory, detached disks included.
func (vc *VCenter) destroy(ctx *simulator.Context, vm *simulator.VirtualMachine) {
	dc := datacenterOf(ctx, vm)
	vc.invoke(ctx, &types.UnregisterVM{This: vm.Self})
	delete(vc.attached, vm.Self)
	for _, entity := range ctx.Map.All("ClusterComputeResource") {
		for _, group := range groupsOf(entity.(*simulator.ClusterComputeResource)) {
			if members, ok := group.(*types.ClusterVmGroup); ok {
				members.Vm = without(members.Vm, vm.Self)
			}
		}
	}
	if isOrphaned(vm) {
		return // no host deletes its files
	}
	for _, device := range vm.Config.Hardware.Device {
		if backing, ok := device.GetVirtualDevice().Backing.(*types.VirtualDiskFlatVer2BackingInfo); ok {
			file := localPath(ctx, dc, backing.FileName)
			_ = os.Remove(file)
			_ = os.Remove(simulator.VirtualDiskBackingFileName(file))
		}
	}
	if vm.Config.Files.VmPathName == "" {
		return // an unrelated VM has no files
	}
	home := filepath.Dir(localPath(ctx, dc, vm.Config.Files.VmPathName))
	files, _ := os.ReadDir(home)
	for _, file := range files {
		if filepath.Ext(file.Name()) != ".vmdk" {
			_ = os.Remove(filepath.Join(home, file.Name()))
		}
	}
	_ = os.Remove(home) // stays if a detached disk is in it
}

// localPath is where a datastore path, such as "[LocalDS_0] a/a.vmdk", is on this machine.
func localPath(ctx *simulator.Context, dc *simulator.Datacenter, name string) string {
	var p object.DatastorePath
	p.FromString(name)
	datastore, ok := ctx.Map.FindByName(p.Datastore, dc.Datastore).(*simulator.Datastore)
	if !ok || p.Path != "" && !filepath.IsLocal(p.Path) {
		throw(&types.InvalidDatastorePath{DatastorePath: name}, "Invalid datastore path '%s'.", name)
	}
	return filepath.Join(datastore.Summary.Url, p.Path)
}
