package vcenter

// The inventories that an instance starts with, and ways to find things in them.

import (
	"maps"
	"path"
	"slices"

	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"
)

// The names in every inventory.
const (
	Datacenter   = "DC0"
	Cluster      = "DC0_C0" // its hosts are DC0_C0_H0 to DC0_C0_H2
	ClusterPath  = "/DC0/host/DC0_C0"
	ResourcePool = "/DC0/host/DC0_C0/Resources"
	Folder       = "/DC0/vm"
	Datastore    = "LocalDS_0"
	Network      = "VM Network" // standard
	PortGroup    = "DC0_DVPG0"  // distributed, on the switch DC0_DVS0

	// Template has no snapshot. Like every template it is vmx-15, with 2 CPUs, 2 GiB, one disk and one NIC on Network.
	Template         = "ubuntu"
	TemplateDiskGiB  = 20
	SnapshotTemplate = "ubuntu-linked"
	SnapshotName     = "base" // SnapshotTemplate's only snapshot

	StoragePolicy    = "gold" // Datastore alone satisfies it
	EncryptionPolicy = "VM Encryption Policy"
	KeyProvider      = "kms"
)

// The IDs of the rich inventory's NSX port group DC0_NSXPG0.
const (
	LogicalSwitchUUID = "0f3c9a52-6c1e-4d7b-8a35-2b9e7c41d6f0"
	SegmentID         = "/infra/segments/web"
)

func (vc *VCenter) addInventory(ctx *simulator.Context) {
	b := builder{vc, ctx}
	b.datacenter("/" + Datacenter)
	b.cluster(ClusterPath, 3)
	b.datastore("/DC0/datastore/" + Datastore)
	b.portGroup("/"+Datacenter, types.DVPortgroupConfigSpec{Name: PortGroup})
	b.template(path.Join(Folder, Template), TemplateDiskGiB)
	b.snapshot(b.template(path.Join(Folder, SnapshotTemplate), TemplateDiskGiB), SnapshotName)
	vc.addPolicy(StoragePolicy, Datastore)
	vc.addPolicy(EncryptionPolicy)
	vc.invoke(ctx, &types.RegisterKmsCluster{
		This: *vc.model.ServiceContent.CryptoManager, ClusterId: types.KeyProviderId{Id: KeyProvider},
		ManagementType: string(types.KmipClusterInfoKmsManagementTypeUnknown),
	})
	if vc.opts.Rich {
		b.addRichInventory()
	}
	b.unrelatedVMs(vc.opts.UnrelatedVMs)
}

// addRichInventory makes every form of lookup possible, and the defaults for datacenter, pool and datastore ambiguous.
func (b builder) addRichInventory() {
	b.cluster("/DC0/host/DC0_C1", 1)
	b.standaloneHost("/DC0/host/DC0_H0")
	b.datastore("/DC0/datastore/LocalDS_1")
	b.datastoreCluster("/DC0/datastore/DC0_POD0", "PodDS_0")
	b.vc.addPolicy("silver", "LocalDS_1")

	// "prod", "shared" and "twin" each name two things.
	b.pool("/DC0/host/DC0_C0/Resources/prod")
	b.pool("/DC0/host/DC0_C0/Resources/prod/web")
	b.pool("/DC0/host/DC0_C1/Resources/prod")
	b.folder("/DC0/vm/team/a/shared")
	b.folder("/DC0/vm/team/b/shared")
	b.template("/DC0/vm/team/a/twin", TemplateDiskGiB)
	b.template("/DC0/vm/team/b/twin", TemplateDiskGiB)
	b.template("/DC0/vm/team/a/nested", TemplateDiskGiB)
	b.template("/DC0/vm/vm-base", TemplateDiskGiB) // looks like an ID
	b.template("/DC0/vm/two-disks", TemplateDiskGiB, 5)
	b.vApp("/DC0/host/DC0_C0/Resources/DC0_APP0", "in-vapp")

	b.nsxPortGroup("/DC0", "DC0_NSXPG0", LogicalSwitchUUID, SegmentID)
	b.opaqueNetwork("/DC0", "DC0_NSX0")

	// A datacenter in a folder, which repeats the names of Datastore, Network and Template.
	b.datacenter("/region/DC1")
	b.cluster("/region/DC1/host/DC1_C0", 1)
	b.datastore("/region/DC1/datastore/" + Datastore)
	b.template("/region/DC1/vm/"+Template, TemplateDiskGiB)
}

// Snapshot describes every entity, one sorted line each, to compare before and after. A VM's line holds its ID, UUIDs,
// power state and disks.
func (vc *VCenter) Snapshot() (lines []string) {
	vc.mu.Lock()
	defer vc.unlock()
	ctx := vc.context()
	for _, entity := range ctx.Map.All("") {
		line := pathOf(ctx, entity) + " " + entity.Reference().String()
		if vm, ok := entity.(*simulator.VirtualMachine); ok {
			line += " " + vc.describeVM(ctx, vm).summary()
		}
		lines = append(lines, line)
	}
	return slices.Sorted(slices.Values(append(lines, vc.diskFiles()...)))
}

// IDs maps the inventory path of every entity to its managed object ID. Of namesakes it has one.
func (vc *VCenter) IDs() map[string]string {
	vc.mu.Lock()
	defer vc.unlock()
	ctx, ids := vc.context(), map[string]string{}
	for _, entity := range ctx.Map.All("") {
		ids[pathOf(ctx, entity)] = entity.Reference().Value
	}
	return ids
}

// lookup returns the entity at an absolute inventory path, or nil.
func lookup(ctx *simulator.Context, p string) mo.Entity {
	p = path.Clean(p)
	for _, entity := range ctx.Map.All("") {
		if (p == "/" || nameOf(entity) == path.Base(p)) && pathOf(ctx, entity) == p {
			return entity
		}
	}
	return nil
}

// find is lookup for an entity that must exist and be a T.
func find[T any](ctx *simulator.Context, p string) T {
	entity, ok := lookup(ctx, p).(T)
	if !ok {
		throw(new(types.NotFound), "the inventory has no %T at %q", entity, p)
	}
	return entity
}

func nameOf(entity mo.Entity) string {
	// A network has a name field of its own.
	switch network := entity.(type) {
	case *mo.Network:
		return network.Name
	case *mo.OpaqueNetwork:
		return network.Name
	case *simulator.DistributedVirtualPortgroup:
		return network.Name
	}
	return entity.Entity().Name
}

func parentOf(ctx *simulator.Context, entity mo.Entity) (parent mo.Entity) {
	if r := entity.Entity().Parent; r != nil {
		parent, _ = ctx.Map.Get(*r).(mo.Entity)
	}
	return parent
}

func pathOf(ctx *simulator.Context, entity mo.Entity) string {
	if parent := parentOf(ctx, entity); parent != nil {
		return path.Join(pathOf(ctx, parent), nameOf(entity))
	}
	return "/"
}

func datacenterOf(ctx *simulator.Context, entity mo.Entity) *simulator.Datacenter {
	for e := entity; e != nil; e = parentOf(ctx, e) {
		if dc, ok := e.(*simulator.Datacenter); ok {
			return dc
		}
	}
	throw(new(types.InvalidArgument), "%s is in no datacenter.", entity.Reference())
	return nil
}

// computeOf is the cluster or standalone host that a pool or host belongs to.
func computeOf(ctx *simulator.Context, entity mo.Entity) *mo.ComputeResource {
	for e := entity; e != nil; e = parentOf(ctx, e) {
		switch compute := e.(type) {
		case *simulator.ClusterComputeResource:
			return &compute.ComputeResource
		case *mo.ComputeResource:
			return compute
		}
	}
	throw(new(types.InvalidArgument), "%s is in no compute resource.", entity.Reference())
	return nil
}

// all lists the entities of a type, oldest first.
func all[T mo.Entity](ctx *simulator.Context, kind string) (entities []T) {
	byRef := map[ref]T{}
	for _, entity := range ctx.Map.All(kind) {
		byRef[entity.Reference()] = entity.(T)
	}
	for _, r := range slices.SortedFunc(maps.Keys(byRef), compareRefs) {
		entities = append(entities, byRef[r])
	}
	return entities
}

func allVMs(ctx *simulator.Context) []*simulator.VirtualMachine {
	return all[*simulator.VirtualMachine](ctx, "VirtualMachine")
}
