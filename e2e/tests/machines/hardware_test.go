package machines

// What a VM is made of. Where the simulator models less than it is sent, the request is asserted.

import (
	"path"
	"strings"
	"testing"

	"github.com/vmware/govmomi/vim25/types"

	"capv-rs/e2e/internal/fakes/vcenter"
	"capv-rs/e2e/internal/fixture"
	"capv-rs/e2e/internal/harness"
	"capv-rs/e2e/internal/object"
)

func TestResourcesEncryptionKeysAndTags(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	policy := w.VCenter.AddStoragePolicy("encrypted")
	tags := harness.Sorted(w.AddTag("team", "red"), w.AddTag("tier", "web"))
	const awkward = `<a b="c">&amp; ü`
	cluster := w.StartCluster(w.NewClusterWithoutNodes())
	plain := cluster.Worker("plain")
	full := cluster.Worker("full", Map{
		"resources": Map{
			"requests": Map{"cpu": "1500M", "memory": "1Gi"}, "limits": Map{"cpu": "4G", "memory": "2G"}, "shares": Map{"cpu": 3000, "memory": 40},
		},
		"nestedHV": true, "ftEncryptionMode": "ftEncryptionRequired", "migrateEncryption": "required",
		"cryptoKeyID": vcenter.KeyProvider, "cryptoProfile": "encrypted",
		"customVMXKeys": Map{"guestinfo.note": awkward, "capv-rs.stamp": "forged"},
		"tagIDs":        tags,
	})
	w.Provision(plain, full)

	config := cloneRequest(t, w, full.Name).Spec.Config
	allocation := func(a *types.ResourceAllocationInfo) List {
		return List{a.Reservation, a.Limit, a.Shares.Level, a.Shares.Shares}
	}
	harness.EqualJSON(t, "MHz", allocation(config.CpuAllocation), List{1500, 4000, "custom", 3000})
	harness.EqualJSON(t, "MiB, rounded up", allocation(config.MemoryAllocation), List{1024, 1908, "custom", 40})
	harness.EqualJSON(t, "modes", List{config.NestedHVEnabled, config.FtEncryptionMode, config.MigrateEncryption}, List{true, "ftEncryptionRequired", "required"})
	harness.EqualJSON(t, "the encryption policy", config.VmProfile, List{types.VirtualMachineDefinedProfileSpec{ProfileId: policy}})
	keys := requests[types.GenerateKey](w, "GenerateKey")
	if len(keys) != 1 || keys[0].KeyProvider.Id != vcenter.KeyProvider {
		t.Errorf("the keys asked for are %+v", keys)
	}
	if encrypt, ok := config.Crypto.(*types.CryptoSpecEncrypt); !ok || encrypt.CryptoKeyId.KeyId == "" || encrypt.CryptoKeyId.KeyId == vcenter.KeyProvider {
		t.Errorf("the clone is encrypted with %+v", config.Crypto)
	}
	vm, stamp := w.VM(full.Name), w.Get(object.VSphereVM, full.Name).GetAnnotations()[object.Ours+"stamp"]
	harness.EqualJSON(t, "custom keys", List{vm.ExtraConfig["guestinfo.note"], vm.ExtraConfig["capv-rs.stamp"]}, List{awkward, stamp})
	attached, err := w.VCenter.VMTags(vm.ID)
	w.Must(err)
	harness.EqualJSON(t, "tags", harness.Sorted(attached...), tags)

	config = cloneRequest(t, w, plain.Name).Spec.Config
	harness.EqualJSON(t, "what was not asked for",
		List{config.CpuAllocation, config.MemoryAllocation, config.NestedHVEnabled, config.Crypto, config.VmProfile, config.MigrateEncryption + config.FtEncryptionMode},
		List{nil, nil, nil, nil, nil, ""})
}

func TestHardwareVersionAndPCIDevicesComeBeforeTheFirstBoot(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	cluster := w.StartCluster(w.NewClusterWithoutNodes())
	gpu := Map{"vGPUProfile": "grid_t4-8q"}
	newer := cluster.Worker("newer", Map{
		"hardwareVersion": "vmx-19", "pciDevices": List{gpu, gpu, Map{"vendorId": 4318, "deviceId": 7864, "customLabel": "left"}},
	})
	older := cluster.Worker("older", Map{"hardwareVersion": "vmx-13"})
	w.Provision(newer, older)

	vm := w.VM(newer.Name)
	harness.EqualJSON(t, "versions", List{vm.Version, w.VM(older.Name).Version}, List{"vmx-19", "vmx-15"})
	harness.EqualJSON(t, "tasks", tasksOn(w, newer.Name), List{"CloneVM_Task", "UpgradeVM_Task", "ReconfigVM_Task", "ReconfigVM_Task", "PowerOnVM_Task"})
	harness.EqualJSON(t, "memory is locked", cloneRequest(t, w, newer.Name).Spec.Config.MemoryReservationLockedToMax, true)
	var devices List
	for _, request := range requests[types.ReconfigVM_Task](w, "ReconfigVM_Task") {
		for _, device := range added[*types.VirtualPCIPassthrough](&request.Spec) {
			switch backing := device.Backing.(type) {
			case *types.VirtualPCIPassthroughVmiopBackingInfo:
				devices = append(devices, backing.Vgpu)
			case *types.VirtualPCIPassthroughDynamicBackingInfo:
				devices = append(devices, List{backing.AllowedDevice[0].VendorId, backing.AllowedDevice[0].DeviceId, backing.CustomLabel})
			}
		}
	}
	harness.EqualJSON(t, "devices", devices, List{"grid_t4-8q", "grid_t4-8q", List{4318, 7864, "left"}})

	// A device that somebody takes away comes back only once the VM is off.
	admin := adminVM(w, vm)
	present, err := admin.Device(t.Context())
	w.Must(err)
	w.Must(admin.RemoveDevice(t.Context(), true, present.SelectByType((*types.VirtualPCIPassthrough)(nil))[0]))
	w.WaitCondition(object.VSphereVM, newer.Name, "PCIDevicesDetached", "False", "NotFound", "spec.pciDevices")
	harness.EqualJSON(t, "devices of the running VM", w.VM(newer.Name).PCIDevices, 2)
	w.Must(w.VCenter.PowerOff(vm.ID))
	w.WaitFor(object.VSphereVM, newer.Name, func(o object.Object) error {
		return harness.Expect(o.Is("Ready") && o.Condition("PCIDevicesDetached").Type == "", "%v", o.Conditions())
	})
	harness.EqualJSON(t, "devices after a power-off", w.VM(newer.Name).PCIDevices, 3)
}

func TestDataDisksAndStoragePolicies(t *testing.T) {
	t.Parallel()
	w := harness.New(t, harness.VCenter(vcenter.Options{Rich: true}))
	w.Must(w.VCenter.AddDatastore("/DC0/datastore/closed"))
	w.Must(w.VCenter.SetMaintenanceMode("/DC0/datastore/closed", "inMaintenance"))
	w.VCenter.AddStoragePolicy("fast", "closed", "LocalDS_1")
	w.VCenter.AddStoragePolicy("nowhere", "closed")
	cluster := w.StartCluster(w.NewClusterWithoutNodes())
	disk := func(name string, gib int, mode string) Map {
		return Map{"name": name, "sizeGiB": gib, "provisioningMode": mode}
	}
	chosen := cluster.Worker("chosen", Map{"storagePolicyName": "fast", "datastore": nil, "dataDisks": List{
		disk("a", 1, "Thin"), disk("b", 2, "Thick"), disk("c", 3, "EagerlyZeroed"), Map{"name": "d", "sizeGiB": 4},
	}})
	named := cluster.Worker("named", Map{"storagePolicyName": vcenter.StoragePolicy, "template": vcenter.SnapshotTemplate, "dataDisks": List{disk("a", 5, "Thin")}})
	unfit := cluster.Worker("unfit", Map{"storagePolicyName": "fast"})
	homeless := cluster.Worker("homeless", Map{"storagePolicyName": "nowhere", "datastore": nil})
	w.Create(unfit, homeless)
	w.Provision(chosen, named)

	var asked List
	for _, disk := range added[*types.VirtualDisk](cloneRequest(t, w, chosen.Name).Spec.Config) {
		backing := disk.Backing.(*types.VirtualDiskFlatVer2BackingInfo)
		asked = append(asked, List{disk.UnitNumber, disk.CapacityInKB >> 20, backing.ThinProvisioned, backing.EagerlyScrub})
	}
	harness.EqualJSON(t, "unit, GiB, thin and scrubbed", asked, List{List{1, 1, true, nil}, List{2, 2, false, nil}, List{3, 3, false, true}, List{4, 4, nil, nil}})
	var files []string
	for machine, want := range map[*fixture.Machine]List{chosen: {"fast", "LocalDS_1", 5}, named: {vcenter.StoragePolicy, vcenter.Datastore, 2}} {
		vm := w.VM(machine.Name)
		harness.EqualJSON(t, "policy and disks of "+vm.Name, List{vm.Policy, len(vm.Disks)}, List{want[0], want[2]})
		for _, disk := range vm.Disks {
			datastore, _, _ := strings.Cut(strings.TrimPrefix(disk.File, "["), "]")
			harness.EqualJSON(t, "policy and datastore of "+disk.File, List{disk.Policy, datastore}, want[:2])
			files = append(files, disk.File)
		}
	}
	w.WaitNotProvisioned(unfit, "spec.datastore", vcenter.Datastore, "not compatible", "fast")
	w.WaitNotProvisioned(homeless, "spec.storagePolicyName", "nowhere", "no available datastore")

	// The data disks belong to the machine, so they are destroyed with it.
	w.DeleteMachines(chosen, named)
	for _, file := range files {
		harness.EqualJSON(t, "whether "+file+" is left", w.VCenter.FileExists(file), false)
	}
	harness.EqualJSON(t, "VMs", len(w.VCenter.VMs()), 0)
}

func TestEveryFormOfInventoryName(t *testing.T) {
	t.Parallel()
	w := harness.New(t, harness.VCenter(vcenter.Options{Rich: true}))
	ids := w.VCenter.IDs()
	twin, err := w.VCenter.VM(ids["/DC0/vm/team/b/twin"])
	w.Must(err)
	cluster := w.StartCluster(w.NewClusterWithoutNodes())
	const folder, pool, datastore = "/DC0/vm/team/a", "/DC0/host/DC0_C0/Resources/prod/web", "/DC0/datastore/LocalDS_1"
	cases := map[string]struct {
		spec Map
		// want is the template, the folder, the pool and the datastore.
		want []string
	}{
		"names": {
			Map{"template": "nested", "folder": path.Base(folder), "resourcePool": "web", "datastore": "PodDS_0"},
			[]string{folder + "/nested", folder, pool, "/DC0/datastore/DC0_POD0/PodDS_0"},
		},
		"paths": {
			Map{"template": "team/a/tw*", "folder": "vm/team/a", "resourcePool": "DC0_C1/Resources", "datastore": "./LocalDS_1"},
			[]string{folder + "/twin", folder, "/DC0/host/DC0_C1/Resources", datastore},
		},
		"ids": {
			Map{"template": twin.InstanceUUID, "folder": "Folder:" + ids[folder], "resourcePool": ids[pool], "datastore": ids[datastore]},
			[]string{"/DC0/vm/team/b/twin", folder, pool, datastore},
		},
		"elsewhere": {
			Map{"datacenter": "DC1", "folder": nil, "resourcePool": nil, "datastore": nil},
			[]string{"/region/DC1/vm/ubuntu", "/region/DC1/vm", "/region/DC1/host/DC1_C0/Resources", "/region/DC1/datastore/LocalDS_0"},
		},
	}
	for name, c := range cases {
		w.Create(cluster.Worker(name, c.spec))
	}
	for name, c := range cases {
		name = cluster.Name + "-" + name
		w.WaitReady(object.VSphereMachine, name)
		clone := cloneRequest(t, w, name)
		harness.EqualJSON(t, name, List{clone.This.Value, clone.Folder.Value, clone.Spec.Location.Pool.Value, clone.Spec.Location.Datastore.Value},
			List{ids[c.want[0]], ids[c.want[1]], ids[c.want[2]], ids[c.want[3]]})
	}
}

func TestAWindowsNameFitsNetBIOS(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	cluster := w.StartCluster(w.NewClusterWithoutNodes())
	long, short := cluster.Worker("windows-md-0-x2k4q", Map{"os": "Windows"}), cluster.Worker("win", Map{"os": "Windows"})
	w.Provision(long, short)
	for _, name := range []string{(cluster.Name + "-windows")[:9] + "-x2k4q", short.Name} {
		harness.EqualJSON(t, "the guest's name", w.GuestMetadata(w.VM(name)).Str("local-hostname"), name)
	}
}
