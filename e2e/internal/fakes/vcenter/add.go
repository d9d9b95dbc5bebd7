package vcenter

// Extending the inventory. Paths are absolute, such as "/DC0/vm/team"; folders on the way are created.

import (
	"path"
	"slices"

	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vapi/cluster"
	"github.com/vmware/govmomi/vapi/tags"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"
)

// UnrelatedPrefix begins the names of the VMs that AddUnrelatedVMs makes.
const UnrelatedPrefix = "unrelated-"

func (vc *VCenter) build(f func(builder)) error {
	return vc.do(func(ctx *simulator.Context) { f(builder{vc, ctx}) })
}

// AddDatacenter adds one with a standard network named Network and a distributed switch, but no host or datastore.
func (vc *VCenter) AddDatacenter(p string) error {
	return vc.build(func(b builder) { b.datacenter(p) })
}

// AddCluster adds a compute cluster whose hosts are <name>_H0 and so on. They see every datastore of the datacenter.
func (vc *VCenter) AddCluster(p string, hosts int) error {
	starting.Lock() // a new host is built from package variables
	defer starting.Unlock()
	return vc.build(func(b builder) { b.cluster(p, hosts) })
}

// AddStandaloneHost adds a host outside any cluster.
func (vc *VCenter) AddStandaloneHost(p string) error {
	starting.Lock()
	defer starting.Unlock()
	return vc.build(func(b builder) { b.standaloneHost(p) })
}

// AddDatastore adds one that every host of the datacenter sees.
func (vc *VCenter) AddDatastore(p string) error {
	return vc.build(func(b builder) { b.datastore(p) })
}

// AddDatastoreCluster adds one, with new datastores in it.
func (vc *VCenter) AddDatastoreCluster(p string, datastores ...string) error {
	return vc.build(func(b builder) { b.datastoreCluster(p, datastores...) })
}

// SetMaintenanceMode sets a datastore's: "normal", "enteringMaintenance" or "inMaintenance".
func (vc *VCenter) SetMaintenanceMode(datastorePath, mode string) error {
	return vc.do(func(ctx *simulator.Context) {
		set(ctx, find[*simulator.Datastore](ctx, datastorePath), "summary.maintenanceMode", mode)
	})
}

// AddFolder adds one, unless it exists.
func (vc *VCenter) AddFolder(p string) error { return vc.build(func(b builder) { b.folder(p) }) }

// AddResourcePool adds one under a pool that exists.
func (vc *VCenter) AddResourcePool(p string) error { return vc.build(func(b builder) { b.pool(p) }) }

// AddVApp adds one under a pool, with a VM in it.
func (vc *VCenter) AddVApp(p, vmName string) error {
	return vc.build(func(b builder) { b.vApp(p, vmName) })
}

// AddPortGroup adds a distributed network to the datacenter at a path.
func (vc *VCenter) AddPortGroup(datacenter, name string) error {
	return vc.build(func(b builder) { b.portGroup(datacenter, types.DVPortgroupConfigSpec{Name: name}) })
}

// AddNSXPortGroup is AddPortGroup for one that NSX backs.
func (vc *VCenter) AddNSXPortGroup(datacenter, name, logicalSwitchUUID, segmentID string) error {
	return vc.build(func(b builder) { b.nsxPortGroup(datacenter, name, logicalSwitchUUID, segmentID) })
}

// AddOpaqueNetwork adds one. A NIC that is put on it ends up on the port group <name>_backing.
func (vc *VCenter) AddOpaqueNetwork(datacenter, name string) error {
	return vc.build(func(b builder) { b.opaqueNetwork(datacenter, name) })
}

// AddTemplate adds one like Template, with further disks of the given sizes. It returns its ID.
func (vc *VCenter) AddTemplate(p string, moreDisksGiB ...int64) (id string, err error) {
	err = vc.build(func(b builder) { id = b.template(p, append([]int64{TemplateDiskGiB}, moreDisksGiB...)...).Self.Value })
	return id, err
}

// AddSnapshot adds a child to the current snapshot of the VM or template at a path. It returns its ID.
func (vc *VCenter) AddSnapshot(p, name string) (id string, err error) {
	err = vc.build(func(b builder) { id = b.snapshot(find[*simulator.VirtualMachine](b.ctx, p), name).Value })
	return id, err
}

// AddAttribute defines a custom attribute of VMs.
func (vc *VCenter) AddAttribute(name string) error {
	return vc.do(func(ctx *simulator.Context) {
		vc.invoke(ctx, &types.AddCustomFieldDef{This: *vc.model.ServiceContent.CustomFieldsManager, Name: name, MoType: "VirtualMachine"})
	})
}

// AddUnrelatedVMs adds VMs to Folder that are there only to be many: they have no devices or files.
func (vc *VCenter) AddUnrelatedVMs(n int) error {
	return vc.build(func(b builder) { b.unrelatedVMs(n) })
}

// Remove destroys the folder, pool or other entity at a path, so that lookups which found it go stale.
func (vc *VCenter) Remove(p string) error {
	return vc.do(func(ctx *simulator.Context) {
		entity := find[mo.Entity](ctx, p)
		if !stockMethod(entity, "Destroy_Task").IsValid() {
			throw(new(types.NotSupported), "%q cannot be removed", p)
		}
		vc.execute(ctx, entity.Reference(), &types.Destroy_Task{This: entity.Reference()})
	})
}

// AddHostAffinity gives a compute cluster a group of the named hosts, an empty VM group, and a rule that ties them.
func (vc *VCenter) AddHostAffinity(clusterPath, vmGroup, hostGroup string, hosts ...string) error {
	return vc.do(func(ctx *simulator.Context) {
		members := &types.ClusterHostGroup{ClusterGroupInfo: types.ClusterGroupInfo{Name: hostGroup}}
		for _, name := range hosts {
			members.Host = append(members.Host, find[*simulator.HostSystem](ctx, path.Join(clusterPath, name)).Self)
		}
		add := types.ArrayUpdateSpec{Operation: types.ArrayUpdateOperationAdd}
		rule := &types.ClusterVmHostRuleInfo{VmGroupName: vmGroup, AffineHostGroupName: hostGroup}
		rule.Name, rule.Enabled, rule.Mandatory = vmGroup+"-on-"+hostGroup, types.NewBool(true), types.NewBool(true)
		spec := &types.ClusterConfigSpecEx{
			GroupSpec: []types.ClusterGroupSpec{
				{ArrayUpdateSpec: add, Info: members},
				{ArrayUpdateSpec: add, Info: &types.ClusterVmGroup{ClusterGroupInfo: types.ClusterGroupInfo{Name: vmGroup}}},
			},
			RulesSpec: []types.ClusterRuleSpec{{ArrayUpdateSpec: add, Info: rule}},
		}
		owner := find[*simulator.ClusterComputeResource](ctx, clusterPath)
		vc.invoke(ctx, &types.ReconfigureComputeResource_Task{This: owner.Self, Spec: spec, Modify: true})
	})
}

func groupsOf(owner *simulator.ClusterComputeResource) []types.BaseClusterGroupInfo {
	return owner.ConfigurationEx.(*types.ClusterConfigInfoEx).Group
}

// VMGroup lists the IDs of a VM group's members.
func (vc *VCenter) VMGroup(clusterPath, name string) (ids []string, err error) {
	err = vc.do(func(ctx *simulator.Context) {
		for _, group := range groupsOf(find[*simulator.ClusterComputeResource](ctx, clusterPath)) {
			if members, ok := group.(*types.ClusterVmGroup); ok && members.Name == name {
				ids = []string{}
				for _, vm := range members.Vm {
					ids = append(ids, vm.Value)
				}
				return
			}
		}
		throw(new(types.NotFound), "%s has no VM group %q", clusterPath, name)
	})
	return ids, err
}

// AddTag adds a tag, and its category if that is new, and attaches it to the entities at the paths. It returns its URN.
func (vc *VCenter) AddTag(category, name string, attachTo ...string) (string, error) {
	var targets []ref
	err := vc.do(func(ctx *simulator.Context) {
		for _, p := range attachTo {
			targets = append(targets, find[mo.Entity](ctx, p).Reference())
		}
	})
	if err != nil {
		return "", err
	}
	manager, tag := tags.NewManager(vc.adminREST), &tags.Tag{Name: name}
	if existing, err := manager.GetCategory(vc.closed, category); err == nil {
		tag.CategoryID = existing.ID
	} else if tag.CategoryID, err = manager.CreateCategory(vc.closed, &tags.Category{Name: category, Cardinality: "MULTIPLE"}); err != nil {
		return "", err
	}
	id, err := manager.CreateTag(vc.closed, tag)
	for _, target := range targets {
		if err == nil {
			err = manager.AttachTag(vc.closed, id, target)
		}
	}
	return id, err
}

// VMTags lists the URNs of the tags attached to a VM.
func (vc *VCenter) VMTags(id string) ([]string, error) {
	return tags.NewManager(vc.adminREST).ListAttachedTags(vc.closed, vmRef(id))
}

// ClusterModules maps each cluster module's UUID to the IDs of its members.
func (vc *VCenter) ClusterModules() (map[string][]string, error) {
	manager, modules := cluster.NewManager(vc.adminREST), map[string][]string{}
	summaries, err := manager.ListModules(vc.closed)
	if err != nil {
		return nil, err
	}
	for _, summary := range summaries {
		members, err := manager.ListModuleMembers(vc.closed, summary.Module)
		if err != nil {
			return nil, err
		}
		ids := []string{}
		for _, member := range members {
			ids = append(ids, member.Value)
		}
		slices.Sort(ids)
		modules[summary.Module] = ids
	}
	return modules, nil
}
