package vcenter

import (
	"slices"
	"testing"

	"github.com/vmware/govmomi/crypto"
	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/pbm"
	pbmtypes "github.com/vmware/govmomi/pbm/types"
	"github.com/vmware/govmomi/vapi/cluster"
	"github.com/vmware/govmomi/vapi/tags"
	"github.com/vmware/govmomi/vim25/types"
)

func TestDefaultsAreUnambiguous(t *testing.T) {
	b := newBed(t, Options{})
	b.equal(b.client.ServiceContent.About.Version, "8.0.3")
	b.equal(must(b.finder.DefaultDatastore(b.ctx)).Name(), Datastore)
	b.equal(must(b.finder.DefaultResourcePool(b.ctx)).InventoryPath, ResourcePool)
	b.equal(must(must(b.finder.VirtualMachine(b.ctx, Template)).IsTemplate(b.ctx)), true)
	b.equal(b.vc.VMs(), []VM{})
}

func TestRichInventory(t *testing.T) {
	b := newBed(t, Options{Rich: true, UnrelatedVMs: 2000})
	b.equal(len(must(b.finder.DatacenterList(b.ctx, "*"))), 2)
	b.equal(len(must(b.finder.ComputeResourceList(b.ctx, "*"))), 3)
	b.equal(len(must(b.finder.ResourcePoolList(b.ctx, "prod"))), 2)
	b.equal(must(b.finder.Datastore(b.ctx, "PodDS_0")).InventoryPath, "/DC0/datastore/DC0_POD0/PodDS_0")
	b.equal(len(must(must(b.finder.ClusterComputeResource(b.ctx, "DC0_C1")).Datastores(b.ctx))), 3)
	var paths []string
	for _, vm := range must(b.finder.VirtualMachineList(b.ctx, "*")) {
		paths = append(paths, vm.InventoryPath)
	}
	b.equal([]any{len(paths), slices.Contains(paths, "/DC0/vm/DC0_APP0/in-vapp"), b.vc.VMs()}, []any{2008, true, []VM{}})

	nics := b.clone("web", changes(b.newNIC(LogicalSwitchUUID, -1), b.newNIC(SegmentID, -2), b.newNIC("DC0_NSX0", -3))).NICs
	b.equal([]string{nics[1].Network, nics[2].Network, nics[3].Network}, []string{"DC0_NSXPG0", "DC0_NSXPG0", "DC0_NSX0_backing"})

	dc1, index := must(b.finder.Datacenter(b.ctx, "/region/DC1")), object.NewSearchIndex(b.client.Client)
	b.equal(must(index.FindByUuid(b.ctx, dc1, b.vm("web").BIOSUUID, true, nil)), nil)

	for _, p := range []string{"/DC0/vm/team/a/shared", "/DC0/host/DC0_C0/Resources/prod/web"} {
		b.ok(b.vc.Remove(p))
		b.equal(b.vc.IDs()[p], "")
	}
	b.failsWith(b.vc.AddResourcePool("/DC0/host/none/Resources/p"), "/DC0/host/none/Resources")
}

func TestStoragePolicies(t *testing.T) {
	b := newBed(t, Options{Rich: true})
	client := must(pbm.NewClient(b.ctx, b.client.Client))
	gold := must(client.ProfileIDByName(b.ctx, StoragePolicy))
	ids := b.vc.IDs()
	hubs := []pbmtypes.PbmPlacementHub{
		{HubType: "Datastore", HubId: ids["/DC0/datastore/LocalDS_0"]}, {HubType: "Datastore", HubId: ids["/DC0/datastore/LocalDS_1"]},
	}
	requirement := &pbmtypes.PbmPlacementCapabilityProfileRequirement{ProfileId: pbmtypes.PbmProfileId{UniqueId: gold}}
	result := must(client.CheckRequirements(b.ctx, hubs, nil, []pbmtypes.BasePbmPlacementRequirement{requirement}))
	b.equal(result.CompatibleDatastores(), hubs[:1])

	vm := b.clone("web", changes(newDisk(1, 1, "")))
	edit := change("edit", b.devices(vm, (*types.VirtualDisk)(nil))[0])
	edit.Profile = []types.BaseVirtualMachineProfileSpec{&types.VirtualMachineDefinedProfileSpec{ProfileId: gold}}
	b.ok(b.wait(b.object(vm).Reconfigure(b.ctx, changes(edit))))
	associated := must(client.QueryAssociatedProfiles(b.ctx, []pbmtypes.PbmServerObjectRef{
		{ObjectType: "virtualDiskId", Key: vm.ID + ":2000"}, {ObjectType: "virtualDiskId", Key: vm.ID + ":2001"},
	}))
	b.equal([]int{len(associated[0].ProfileId), len(associated[1].ProfileId)}, []int{1, 0})
	vm.Disks[0].Policy = StoragePolicy
	b.equal(b.vm("web"), vm)
	b.equal(must(Decode[pbmtypes.PbmCheckRequirements](b.vc.Requests("PbmCheckRequirements")[0])).HubsToSearch, hubs)
}

func TestEncryptionUpgradeAndPCI(t *testing.T) {
	b := newBed(t, Options{})
	key := must(crypto.NewManagerKmip(b.client.Client).GenerateKey(b.ctx, KeyProvider))
	vm := b.clone("web", types.VirtualMachineConfigSpec{Crypto: &types.CryptoSpecEncrypt{CryptoKeyId: types.CryptoKeyId{KeyId: key}}})
	b.ok(b.wait(b.object(vm).UpgradeVM(b.ctx, "vmx-19")))
	pci := func(key int32, backing types.BaseVirtualDeviceBackingInfo) types.BaseVirtualDeviceConfigSpec {
		return change("add", &types.VirtualPCIPassthrough{VirtualDevice: types.VirtualDevice{Key: key, Backing: backing}})
	}
	b.ok(b.wait(b.object(vm).Reconfigure(b.ctx, changes(
		pci(-1, &types.VirtualPCIPassthroughVmiopBackingInfo{Vgpu: "grid"}),
		pci(-2, &types.VirtualPCIPassthroughDynamicBackingInfo{AllowedDevice: []types.VirtualPCIPassthroughAllowedDevice{{VendorId: 1, DeviceId: 2}}}),
	))))
	b.equal([]any{b.vm("web").Version, b.vm("web").PCIDevices}, []any{"vmx-19", 2})
}

func TestGroupsTagsAndModules(t *testing.T) {
	b := newBed(t, Options{})
	b.ok(b.vc.AddHostAffinity(ClusterPath, "vms", "hosts", "DC0_C0_H0"))
	vm, compute := b.foreign("web"), must(b.finder.ClusterComputeResource(b.ctx, Cluster))
	b.equal(must(compute.Configuration(b.ctx)).Rule[0].(*types.ClusterVmHostRuleInfo).AffineHostGroupName, "hosts")
	group := &types.ClusterVmGroup{ClusterGroupInfo: types.ClusterGroupInfo{Name: "vms"}, Vm: []ref{vm.Ref()}}
	edit := types.ClusterGroupSpec{ArrayUpdateSpec: types.ArrayUpdateSpec{Operation: "edit"}, Info: group}
	b.ok(b.wait(compute.Reconfigure(b.ctx, &types.ClusterConfigSpecEx{GroupSpec: []types.ClusterGroupSpec{edit}}, true)))
	b.equal(must(b.vc.VMGroup(ClusterPath, "vms")), []string{vm.ID})

	rest := b.rest()
	zone, team := must(b.vc.AddTag("labels", "zone", ClusterPath)), must(b.vc.AddTag("labels", "team"))
	b.equal(must(tags.NewManager(rest).ListAttachedTags(b.ctx, compute)), []string{zone})
	b.ok(tags.NewManager(rest).AttachMultipleTagsToObject(b.ctx, []string{team}, vm.Ref()))
	b.equal(must(b.vc.VMTags(vm.ID)), []string{team})

	modules := cluster.NewManager(rest)
	module := must(modules.CreateModule(b.ctx, compute))
	b.equal(must(modules.AddModuleMembers(b.ctx, module, vm.Ref())), true)
	b.equal(must(b.vc.ClusterModules()), map[string][]string{module: {vm.ID}})
	b.equal(b.vc.Calls()["POST /rest/vcenter/cluster/modules/vm/{id}/members?action=add"], 1)

	b.ok(b.vc.Destroy(vm.ID))
	b.equal(must(b.vc.VMGroup(ClusterPath, "vms")), []string{})
}
