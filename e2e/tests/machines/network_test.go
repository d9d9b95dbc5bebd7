package machines

import (
	"testing"

	"github.com/vmware/govmomi/vim25/types"

	"capv-rs/e2e/internal/fakes/vcenter"
	"capv-rs/e2e/internal/fixture"
	"capv-rs/e2e/internal/harness"
	"capv-rs/e2e/internal/object"
)

func TestEveryNetworkSettingReachesTheGuest(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	first4, wantFirst4 := fixture.DHCPOverrides(0b10101)
	first6, wantFirst6 := fixture.DHCPOverrides(0b00110)
	second6, wantSecond6 := fixture.DHCPOverrides(0b11000)
	own, shared := Map{"to": "2001:db8:1::/64", "via": "2001:db8::fe", "metric": 0}, Map{"to": "198.51.100.0/24", "via": "192.0.2.254", "metric": 7}
	machine := w.StartCluster(w.NewClusterWithoutNodes()).Worker("a", Map{"network": Map{
		"routes": List{shared},
		"devices": List{
			Map{"networkName": vcenter.Network, "dhcp4": true, "dhcp4Overrides": first4, "dhcp6Overrides": first6},
			Map{
				"networkName": vcenter.PortGroup, "deviceName": "six0", "dhcp6": true, "dhcp6Overrides": second6,
				"ipAddrs": List{"2001:db8::10/64"}, "gateway6": "2001:db8::1", "routes": List{own},
			},
			Map{"networkName": vcenter.PortGroup, "skipIPAllocation": true},
		},
	}})
	w.Provision(machine)

	metadata := w.GuestMetadata(w.VM(machine.Name))
	for path, want := range map[string]any{
		"id0.dhcp4-overrides": wantFirst4, "id0.dhcp6-overrides": wantFirst6, "id1.dhcp6": true, "id1.accept-ra": true, "id0.routes": List{shared},
		"id1.dhcp4-overrides": nil, "id1.dhcp6-overrides": wantSecond6, "id1.dhcp4": false, "id1.set-name": "six0",
		"id1.addresses": List{"2001:db8::10/64"}, "id1.gateway6": "2001:db8::1", "id1.routes": List{own},
		"id2.dhcp4": false, "id2.dhcp6": false, "id2.addresses": nil,
	} {
		harness.EqualJSON(t, path, metadata.Get("network.ethernets."+path), want)
	}
	harness.EqualJSON(t, "wait-on-network", metadata.Get("wait-on-network"), Map{"ipv4": true, "ipv6": true})
}

func TestNSXNetworks(t *testing.T) {
	t.Parallel()
	w := harness.New(t, harness.VCenter(vcenter.Options{Rich: true}))
	machine := w.StartCluster(w.NewClusterWithoutNodes()).Worker("a", fixture.Devices(
		fixture.DHCP("DC0_NSXPG0"), fixture.DHCP(vcenter.LogicalSwitchUUID), fixture.DHCP(vcenter.SegmentID), fixture.DHCP("DC0_NSX0"),
	))
	w.Provision(machine)

	var backings List
	for _, nic := range added[*types.VirtualVmxnet3](cloneRequest(t, w, machine.Name).Spec.Config) {
		switch backing := nic.Backing.(type) {
		case *types.VirtualEthernetCardDistributedVirtualPortBackingInfo:
			backings = append(backings, backing.Port.PortgroupKey)
		case *types.VirtualEthernetCardOpaqueNetworkBackingInfo:
			backings = append(backings, backing.OpaqueNetworkId != "" && backing.OpaqueNetworkType != "")
		}
	}
	segment := w.VCenter.IDs()["/DC0/network/DC0_NSXPG0"]
	harness.EqualJSON(t, "by name, switch UUID and segment ID, and the opaque one", backings, List{segment, segment, segment, true})
}

func TestARunningVMIsNeverReaddressed(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.Create(fixture.Pool("old", "192.0.2.1", "192.0.2.30"))
	cluster := w.StartCluster(w.NewClusterWithoutNodes())
	static := cluster.Worker("static", fixture.Devices(fixture.Static(vcenter.Network, "192.0.2.10/24")))
	pooled := cluster.Worker("pooled", fixture.Devices(fixture.FromPools(vcenter.Network, "old")))
	w.Provision(static, pooled)
	tasks := w.VCenter.Tasks()
	readdress := func(machine *fixture.Machine, device Map) {
		w.Patch(object.VSphereMachine, machine.Name, Map{"spec": fixture.Devices(device)})
	}

	readdress(static, fixture.Static(vcenter.Network, "192.0.2.20/24"))
	readdress(pooled, fixture.DHCP(vcenter.Network))
	w.WaitCondition(object.VSphereVM, static.Name, "GuestMetadataCurrent", "False", "AddressesDiffer", "192.0.2.10/24", "192.0.2.20/24")
	w.WaitCondition(object.VSphereVM, pooled.Name, "GuestMetadataCurrent", "False", "AddressesDiffer", "192.0.2.30/24", "DHCP")
	w.Settle()
	harness.EqualJSON(t, "tasks", w.VCenter.Tasks(), tasks)
	harness.EqualJSON(t, "the guest's address", w.GuestMetadata(w.VM(static.Name)).Get("network.ethernets.id0.addresses"), List{"192.0.2.10/24"})
	harness.EqualJSON(t, "Ready", w.Get(object.VSphereMachine, static.Name).Is("Ready"), true)
	harness.EqualJSON(t, "the address that the guest still uses", w.List(object.IPAddress).Names(), List{pooled.Name + "-0-0"})

	readdress(static, fixture.Static(vcenter.Network, "192.0.2.10/24"))
	w.WaitFor(object.VSphereVM, static.Name, func(o object.Object) error {
		return harness.Expect(o.Condition("GuestMetadataCurrent").Type == "", "%s", o.Condition("GuestMetadataCurrent"))
	})
}

func TestAReadyMachineKeepsItsAddressesWhileVMwareToolsReportsNone(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	machine := w.StartCluster(w.NewClusterWithoutNodes()).Worker("a")
	w.Provision(machine)
	vm, before := w.VM(machine.Name), w.Get(object.VSphereMachine, machine.Name)

	w.Must(w.VCenter.ReportInterfaces(vm.ID, nil))
	w.Settle()
	after := w.Get(object.VSphereMachine, machine.Name)
	harness.Equal(t, "Ready", after.Is("Ready"), true)
	harness.EqualJSON(t, "the addresses", after.Get("status.addresses"), before.Get("status.addresses"))

	w.Must(w.VCenter.ReportInterfaces(vm.ID, [][]string{nil, {"192.0.2.77"}}))
	w.WaitFor(object.VSphereVM, machine.Name, func(o object.Object) error {
		return harness.Expect(o.Str("status.addresses.0") == "192.0.2.77", "it has %v", o.Get("status.addresses"))
	})
}
