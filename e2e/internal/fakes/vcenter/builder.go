package vcenter

// Building inventory, under mu.

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/uuid"
	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"
)

type builder struct {
	vc  *VCenter
	ctx *simulator.Context
}

func (b builder) create(request any) ref { return b.vc.invoke(b.ctx, request).(ref) }

// shownName is the last element of a path as a user types it. The simulator escapes the names of folders and VMs.
func shownName(p string) string {
	return strings.NewReplacer("%25", "%", "%2f", "/", "%5c", `\`).Replace(path.Base(p))
}

// folder returns the one at p, creating it and its parents as needed.
func (b builder) folder(p string) *simulator.Folder {
	if path.IsAbs(p) && lookup(b.ctx, p) == nil {
		b.create(&types.CreateFolder{This: b.folder(path.Dir(p)).Self, Name: shownName(p)})
	}
	return find[*simulator.Folder](b.ctx, p)
}

func (b builder) datacenter(p string) {
	dc := get[*simulator.Datacenter](b.ctx, b.create(&types.CreateDatacenter{This: b.folder(path.Dir(p)).Self, Name: path.Base(p)}))
	spec := &types.VMwareDVSConfigSpec{DVSConfigSpec: types.DVSConfigSpec{Name: dc.Name + "_DVS0"}}
	b.create(&types.CreateDVS_Task{This: dc.NetworkFolder, Spec: types.DVSCreateSpec{ConfigSpec: spec}})
}

func (b builder) switchOf(dc *simulator.Datacenter) ref {
	return find[mo.Entity](b.ctx, path.Join(pathOf(b.ctx, dc), "network", dc.Name+"_DVS0")).Reference()
}

func (b builder) hostsOf(dc *simulator.Datacenter) []*simulator.HostSystem {
	return slices.DeleteFunc(all[*simulator.HostSystem](b.ctx, "HostSystem"), func(host *simulator.HostSystem) bool {
		return datacenterOf(b.ctx, host) != dc
	})
}

func (b builder) cluster(p string, hosts int) {
	cluster := b.create(&types.CreateClusterEx{This: b.folder(path.Dir(p)).Self, Name: path.Base(p)})
	for i := range hosts {
		spec := types.HostConnectSpec{HostName: fmt.Sprintf("%s_H%d", path.Base(p), i)}
		b.connect(b.create(&types.AddHost_Task{This: cluster, Spec: spec, AsConnected: true}))
	}
}

func (b builder) standaloneHost(p string) {
	spec := types.HostConnectSpec{HostName: path.Base(p)}
	b.connect(b.create(&types.AddStandaloneHost_Task{This: b.folder(path.Dir(p)).Self, Spec: spec, AddConnected: true}))
}

// connect joins a new host to its datacenter's switch and datastores.
func (b builder) connect(r ref) {
	host := get[*simulator.HostSystem](b.ctx, r)
	dc := datacenterOf(b.ctx, host)
	member := types.DistributedVirtualSwitchHostMemberConfigSpec{Operation: string(types.ConfigSpecOperationAdd), Host: r}
	spec := &types.DVSConfigSpec{Host: []types.DistributedVirtualSwitchHostMemberConfigSpec{member}}
	b.vc.invoke(b.ctx, &types.ReconfigureDvs_Task{This: b.switchOf(dc), Spec: spec})
	for _, datastore := range dc.Datastore {
		b.mount(host, get[*simulator.Datastore](b.ctx, datastore))
	}
}

func (b builder) mount(host *simulator.HostSystem, datastore *simulator.Datastore) {
	compute := computeOf(b.ctx, host)
	host.Datastore = append(without(host.Datastore, datastore.Self), datastore.Self)
	compute.Datastore = append(without(compute.Datastore, datastore.Self), datastore.Self)
	if !slices.ContainsFunc(datastore.Host, func(m types.DatastoreHostMount) bool { return m.Key == host.Self }) {
		info := types.HostMountInfo{AccessMode: "readWrite", Mounted: types.NewBool(true), Accessible: types.NewBool(true)}
		datastore.Host = append(datastore.Host, types.DatastoreHostMount{Key: host.Self, MountInfo: info})
	}
}

func (b builder) datastore(p string) *simulator.Datastore {
	parent, name := b.folder(path.Dir(p)), path.Base(p)
	dc := datacenterOf(b.ctx, parent)
	hosts := b.hostsOf(dc)
	if len(hosts) == 0 {
		throw(new(types.NotFound), "the datastore %q needs a host in its datacenter", p)
	}
	dir := filepath.Join(b.vc.dir, dc.Name, name)
	check(os.MkdirAll(dir, 0o700))
	b.vc.invoke(b.ctx, &types.CreateLocalDatastore{This: *hosts[0].ConfigManager.DatastoreSystem, Name: name, Path: dir})
	datastore := b.ctx.Map.FindByName(name, dc.Datastore).(*simulator.Datastore)
	datastore.Summary.MaintenanceMode = string(types.DatastoreSummaryMaintenanceModeStateNormal)
	b.move(datastore, &parent.Folder)
	for _, host := range hosts {
		b.mount(host, datastore)
	}
	return datastore
}

func (b builder) move(entity mo.Entity, to *mo.Folder) {
	from := get[*simulator.Folder](b.ctx, *entity.Entity().Parent)
	from.ChildEntity = without(from.ChildEntity, entity.Reference())
	to.ChildEntity = append(to.ChildEntity, entity.Reference())
	set(b.ctx, entity, "parent", to.Self)
}

func (b builder) datastoreCluster(p string, datastores ...string) {
	pod := get[*simulator.StoragePod](b.ctx, b.create(&types.CreateStoragePod{This: b.folder(path.Dir(p)).Self, Name: path.Base(p)}))
	for _, name := range datastores {
		b.move(b.datastore(path.Join(path.Dir(p), name)), &pod.Folder)
	}
}

func (b builder) pool(p string) {
	parent := find[*simulator.ResourcePool](b.ctx, path.Dir(p))
	b.create(&types.CreateResourcePool{This: parent.Self, Name: path.Base(p), Spec: types.DefaultResourceConfigSpec()})
}

func (b builder) vApp(p, vmName string) {
	parent := find[*simulator.ResourcePool](b.ctx, path.Dir(p))
	dc := datacenterOf(b.ctx, parent)
	app := b.create(&types.CreateVApp{
		This: parent.Self, Name: path.Base(p), ResSpec: types.DefaultResourceConfigSpec(), ConfigSpec: simulator.NewVAppConfigSpec(), VmFolder: &dc.VmFolder,
	})
	folder := get[*simulator.Folder](b.ctx, dc.VmFolder)
	vm := b.vc.createVM(b.ctx, folder, app, nil, get[*simulator.Datastore](b.ctx, dc.Datastore[0]), machineSpec(vmName, TemplateDiskGiB))
	// In vCenter the folder lists the vApp, and only the vApp lists its VMs.
	folder.ChildEntity = append(without(without(folder.ChildEntity, vm.Self), app), app)
	vm.ParentVApp = &app
}

func (b builder) portGroup(dc string, spec types.DVPortgroupConfigSpec) {
	spec.Type, spec.NumPorts = string(types.DistributedVirtualPortgroupPortgroupTypeEarlyBinding), 1
	dvs := b.switchOf(find[*simulator.Datacenter](b.ctx, dc))
	b.vc.invoke(b.ctx, &types.AddDVPortgroup_Task{This: dvs, Spec: []types.DVPortgroupConfigSpec{spec}})
}

func (b builder) nsxPortGroup(dc, name, switchUUID, segmentID string) {
	b.portGroup(dc, types.DVPortgroupConfigSpec{
		Name: name, BackingType: string(types.DistributedVirtualPortgroupBackingTypeNsx), LogicalSwitchUuid: switchUUID, SegmentId: segmentID,
	})
}

func (b builder) opaqueNetwork(dc, name string) {
	summary := types.OpaqueNetworkSummary{NetworkSummary: types.NetworkSummary{Name: name}, OpaqueNetworkId: uuid.NewString()}
	b.nsxPortGroup(dc, name+"_backing", summary.OpaqueNetworkId, "") // vcsim connects such NICs to a port group
	check(b.folder(path.Join(dc, "network")).AddOpaqueNetwork(b.ctx, summary))
}

const scsiKey = 1000

func newDisk(unit int32, gib int64, file string) *types.VirtualDeviceConfigSpec {
	backing := &types.VirtualDiskFlatVer2BackingInfo{DiskMode: string(types.VirtualDiskModePersistent), ThinProvisioned: types.NewBool(true)}
	backing.FileName = file
	return &types.VirtualDeviceConfigSpec{
		Operation:     types.VirtualDeviceConfigSpecOperationAdd,
		FileOperation: types.VirtualDeviceConfigSpecFileOperationCreate,
		Device:        &types.VirtualDisk{VirtualDevice: types.VirtualDevice{ControllerKey: scsiKey, UnitNumber: &unit, Backing: backing}, CapacityInKB: gib << 20},
	}
}

func machineSpec(name string, disksGiB ...int64) types.VirtualMachineConfigSpec {
	scsi := new(types.ParaVirtualSCSIController)
	scsi.Key, scsi.ControllerKey, scsi.UnitNumber, scsi.ScsiCtlrUnitNumber, scsi.SharedBus = scsiKey, 100, new(int32(3)), 7, types.VirtualSCSISharingNoSharing
	nic := new(types.VirtualVmxnet3)
	nic.Backing = &types.VirtualEthernetCardNetworkBackingInfo{VirtualDeviceDeviceBackingInfo: types.VirtualDeviceDeviceBackingInfo{DeviceName: Network}}
	changes := []types.BaseVirtualDeviceConfigSpec{&types.VirtualDeviceConfigSpec{Operation: types.VirtualDeviceConfigSpecOperationAdd, Device: scsi}}
	for unit, gib := range disksGiB {
		changes = append(changes, newDisk(int32(unit), gib, ""))
	}
	return types.VirtualMachineConfigSpec{
		Name: name, GuestId: string(types.VirtualMachineGuestOsIdentifierUbuntu64Guest), Version: "vmx-15", NumCPUs: 2, MemoryMB: 2048,
		DeviceChange: append(changes, &types.VirtualDeviceConfigSpec{Operation: types.VirtualDeviceConfigSpecOperationAdd, Device: nic}),
	}
}

// machine creates a VM on the first host and datastore of the folder's datacenter.
func (b builder) machine(folder *simulator.Folder, spec types.VirtualMachineConfigSpec) *simulator.VirtualMachine {
	dc := datacenterOf(b.ctx, folder)
	if len(dc.Datastore) == 0 {
		throw(new(types.NotFound), "the VM %q needs a datastore in its datacenter", spec.Name)
	}
	return b.vc.createVM(b.ctx, folder, *computeOf(b.ctx, b.hostsOf(dc)[0]).ResourcePool, nil, get[*simulator.Datastore](b.ctx, dc.Datastore[0]), spec)
}

func (b builder) template(p string, disksGiB ...int64) *simulator.VirtualMachine {
	vm := b.machine(b.folder(path.Dir(p)), machineSpec(shownName(p), disksGiB...))
	pool := get[*simulator.ResourcePool](b.ctx, *vm.ResourcePool)
	pool.Vm = without(pool.Vm, vm.Self)
	b.vc.invoke(b.ctx, &types.MarkAsTemplate{This: vm.Self})
	return vm
}

func (b builder) snapshot(vm *simulator.VirtualMachine, name string) ref {
	return b.create(&types.CreateSnapshotEx_Task{This: vm.Self, Name: name})
}

// unrelatedVMs are put straight into the registry, since creating thousands properly takes many seconds.
func (b builder) unrelatedVMs(n int) {
	folder, pool := b.folder(Folder), find[*simulator.ResourcePool](b.ctx, ResourcePool)
	host := get[*simulator.HostSystem](b.ctx, computeOf(b.ctx, pool).Host[0])
	for range n {
		vm := new(simulator.VirtualMachine)
		vm.Name = fmt.Sprintf("%s%d", UnrelatedPrefix, b.vc.next())
		vm.Config = &types.VirtualMachineConfigInfo{Name: vm.Name, Uuid: uuid.NewString(), InstanceUuid: uuid.NewString(), Version: "vmx-15"}
		vm.Guest, vm.ResourcePool, vm.Datastore = new(types.GuestInfo), &pool.Self, host.Datastore[:1:1]
		vm.Runtime = types.VirtualMachineRuntimeInfo{
			Host: &host.Self, PowerState: types.VirtualMachinePowerStatePoweredOff, ConnectionState: types.VirtualMachineConnectionStateConnected,
		}
		vm.Summary.Runtime, vm.Summary.Guest = vm.Runtime, new(types.VirtualMachineGuestSummary)
		vm.Layout, vm.LayoutEx, vm.Storage = new(types.VirtualMachineFileLayout), new(types.VirtualMachineFileLayoutEx), new(types.VirtualMachineStorageInfo)
		b.ctx.Map.PutEntity(folder, vm)
		folder.ChildEntity, pool.Vm, host.Vm = append(folder.ChildEntity, vm.Self), append(pool.Vm, vm.Self), append(host.Vm, vm.Self)
	}
}
