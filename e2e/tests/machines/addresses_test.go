package machines

// NICs and addresses: what reaches the guest, and what comes back from it.

import (
	"fmt"
	"strings"
	"testing"

	"github.com/vmware/govmomi/vim25/types"

	"capv-rs/e2e/internal/fakes/vcenter"
	"capv-rs/e2e/internal/fixture"
	"capv-rs/e2e/internal/harness"
	"capv-rs/e2e/internal/object"
)

// Byte for byte as CAPV lays it out, so that a VM which changes hands is not reconfigured.
const twoNICMetadata = `
instance-id: "%[1]s"
local-hostname: "%[1]s"
wait-on-network:
  ipv4: true
  ipv6: false
network:
  version: 2
  ethernets:
    id0:
      match:
        macaddress: "%[2]s"
      set-name: "eth0"
      wakeonlan: true
      dhcp4: true
      dhcp6: false
      accept-ra: false
      dhcp4-overrides:
        route-metric: 200
        use-dns: false
    id1:
      match:
        macaddress: "00:50:56:00:00:02"
      set-name: "stor0"
      wakeonlan: true
      dhcp4: false
      dhcp6: false
      accept-ra: false
      addresses:
      - "192.0.2.10/24"
      - "2001:db8::10/64"
      gateway4: "192.0.2.1"
      mtu: 9000
      routes:
      - to: "198.51.100.0/24"
        via: "192.0.2.254"
        metric: 50
      nameservers:
        addresses:
        - "192.0.2.53"
        search:
        - "example.org"
`

func TestDHCPAndStaticAddressesOnStandardAndDistributedNetworks(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	machine := w.CreateCluster().ControlPlane("a", fixture.Devices(
		Map{"networkName": vcenter.Network, "dhcp4": true, "dhcp4Overrides": Map{"routeMetric": 200, "useDNS": false}},
		Map{
			"networkName": vcenter.PortGroup, "deviceName": "stor0", "macAddr": "00:50:56:00:00:02", "mtu": 9000,
			"ipAddrs": List{"192.0.2.10/24", "2001:db8::10/64"}, "gateway4": "192.0.2.1",
			"routes":      List{Map{"to": "198.51.100.0/24", "via": "192.0.2.254", "metric": 50}},
			"nameservers": List{"192.0.2.53"}, "searchDomains": List{"example.org"},
		},
	))
	w.Run(machine)

	vm := w.VM(machine.Name)
	nics := added[*types.VirtualVmxnet3](cloneRequest(t, w, machine.Name).Spec.Config)
	if len(nics) != 2 || len(vm.NICs) != 2 {
		t.Fatalf("the request adds %d NICs and the VM has %d", len(nics), len(vm.NICs))
	}
	if standard, ok := nics[0].Backing.(*types.VirtualEthernetCardNetworkBackingInfo); !ok || standard.DeviceName != vcenter.Network {
		t.Errorf("the first NIC is on %+v", nics[0].Backing)
	}
	distributed, ok := nics[1].Backing.(*types.VirtualEthernetCardDistributedVirtualPortBackingInfo)
	if !ok || distributed.Port.SwitchUuid == "" || distributed.Port.PortgroupKey != w.VCenter.IDs()["/DC0/network/"+vcenter.PortGroup] {
		t.Errorf("the second NIC is on %+v", nics[1].Backing)
	}
	harness.EqualIgnoringEmpty(t, "the second NIC's address type", nics[1].AddressType, "manual")
	harness.EqualIgnoringEmpty(t, "metadata", w.GuestInfo(vm, "guestinfo.metadata"), fmt.Sprintf(twoNICMetadata, machine.Name, vm.NICs[0].MAC))

	// The guest also reports a link-local address on each NIC, which must not show.
	leased := vm.NICs[0].Addresses[0]
	harness.EqualIgnoringEmpty(t, "status.network", w.Get(object.VSphereMachine, machine.Name).Get("status.network"), List{
		Map{"connected": true, "networkName": vcenter.Network, "macAddr": vm.NICs[0].MAC, "ipAddrs": List{leased}},
		Map{"connected": true, "networkName": vcenter.PortGroup, "macAddr": "00:50:56:00:00:02", "ipAddrs": List{"192.0.2.10", "2001:db8::10"}},
	})
	harness.EqualIgnoringEmpty(t, "addresses", addressesOf(w.Get(object.Machine, machine.Name), "ExternalIP"), List{leased, "192.0.2.10", "2001:db8::10"})
}

func TestADeviceWithoutAnAddressWaitsForOne(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	machine := w.CreateCluster().ControlPlane("a", fixture.Devices(Map{"networkName": vcenter.Network}))
	w.Create(machine)
	w.WaitCondition(object.VSphereMachine, machine.Name, "VirtualMachineProvisioned", "False", "WaitingForStaticIPAllocation")
	w.Settle()
	harness.EqualIgnoringEmpty(t, "tasks", w.VCenter.Tasks(), List{})

	w.Patch(object.VSphereMachine, machine.Name, Map{"spec": fixture.Devices(fixture.Static(vcenter.Network, "192.0.2.20/24"))})
	w.WaitRunning(machine.Name)
	harness.EqualIgnoringEmpty(t, "addresses", addressesOf(w.Get(object.Machine, machine.Name), "ExternalIP"), List{"192.0.2.20"})
}

func TestAddressesFromSeveralPools(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.Create(
		fixture.Pool("four", "192.0.2.1", "192.0.2.10"),
		fixture.Pool("six", "2001:db8::1", "2001:db8::10").Set("spec.prefix", 64),
		fixture.Pool("no-gateway", "", "198.51.100.10"),
	)
	second := fixture.FromPools(vcenter.PortGroup, "no-gateway")
	second["gateway4"] = "198.51.100.1"
	machine := w.CreateCluster().ControlPlane("a", fixture.Devices(fixture.FromPools(vcenter.Network, "four", "six"), second))
	w.Run(machine)

	m := machine.Name
	harness.EqualIgnoringEmpty(t, "claims", w.List(object.IPAddressClaim).Names(), List{m + "-0-0", m + "-0-1", m + "-1-0"})
	metadata := w.GuestMetadata(w.VM(m))
	nic := func(id string) List {
		path := "network.ethernets." + id
		return List{metadata.Get(path + ".addresses"), metadata.Str(path + ".gateway4"), metadata.Str(path + ".gateway6")}
	}
	harness.EqualIgnoringEmpty(t, "the first NIC", nic("id0"), List{List{"192.0.2.10/24", "2001:db8::10/64"}, "192.0.2.1", "2001:db8::1"})
	harness.EqualIgnoringEmpty(t, "the second NIC", nic("id1"), List{List{"198.51.100.10/24"}, "198.51.100.1", ""})
	harness.EqualIgnoringEmpty(t, "addresses", addressesOf(w.Get(object.Machine, m), "ExternalIP"), List{"192.0.2.10", "2001:db8::10", "198.51.100.10"})
}

func TestAnAddressIsPassedOnOnlyAfterItsVMIsGone(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	cluster := w.CreateCluster()
	fromPool := fixture.Devices(fixture.FromPools(vcenter.Network, "tiny"))
	holder, heir := cluster.ControlPlane("holder", fromPool), cluster.ControlPlane("heir", fromPool)
	w.Create(fixture.Pool("tiny", "192.0.2.1", "192.0.2.10"))
	w.Run(holder)

	w.Create(heir)
	w.WaitCondition(object.VSphereMachine, heir.Name, "VirtualMachineProvisioned", "False", "WaitingForIPAddress", "tiny", "no free address")
	destroying := w.VCenter.Inject(vcenter.Fault{Kind: vcenter.BlockTask, Method: "Destroy_Task"})
	w.Delete(object.Machine, holder.Name)
	w.Until("the destroy to start", func() bool { return len(w.VCenter.Tasks("Destroy_Task")) == 1 })
	w.Settle()
	harness.EqualIgnoringEmpty(t, "addresses in use", w.List(object.IPAddress).Names(), List{holder.Name + "-0-0"})
	for _, task := range w.VCenter.Tasks("PowerOnVM_Task") {
		if strings.HasSuffix(task.Name, "heir") {
			t.Error("the second VM was powered on without an address")
		}
	}

	w.VCenter.ClearFault(destroying)
	w.WaitRunning(heir.Name)
	harness.EqualIgnoringEmpty(t, "addresses", addressesOf(w.Get(object.Machine, heir.Name), "ExternalIP"), List{"192.0.2.10"})
}
