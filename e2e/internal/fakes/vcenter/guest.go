package vcenter

// The stand-in guest: what cloud-init and VMware Tools would do in a VM that is powered on.

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"slices"
	"strings"

	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/methods"
	"github.com/vmware/govmomi/vim25/soap"
	"github.com/vmware/govmomi/vim25/types"
	"go.yaml.in/yaml/v3"
)

// Guest is what a guest knows once it has booted.
type Guest struct {
	VM        string   // the VM's ID
	Name      string   // the VM's name
	Hostname  string   // from the metadata
	BIOSUUID  string   // a Node's providerID is "vsphere://" and this
	Addresses []string // without prefix lengths and link-local ones, in NIC order
	Metadata  string   // decoded
	UserData  string   // decoded: cloud-config or Ignition
	Ignition  bool
}

// GuestBehaviour is how a guest departs from a healthy one.
type GuestBehaviour struct {
	NoTools         bool `json:"noTools"`         // boots, but reports nothing and cannot be shut down
	IgnoresShutdown bool `json:"ignoresShutdown"` // accepts ShutdownGuest and stays on
	NeverBoots      bool `json:"neverBoots"`
}

type guests struct {
	behaviours map[string]GuestBehaviour // by VM name; "" is the default
	running    map[ref]*guestRun
	leases     map[string]int // by MAC address
	powerOns   int
}

// guestRun lasts from a power-on to the next power-off.
type guestRun struct {
	number      int
	due, booted bool
}

func newGuests(behaviour GuestBehaviour) guests {
	return guests{map[string]GuestBehaviour{"": behaviour}, map[ref]*guestRun{}, map[string]int{}, 0}
}

func (g *guests) behaviour(vm *simulator.VirtualMachine) GuestBehaviour {
	if b, ok := g.behaviours[vm.Name]; ok {
		return b
	}
	return g.behaviours[""]
}

// SetGuest sets the behaviour of the VMs with this name, present or future, or with an empty name the default. A guest
// that was kept from booting boots now; NoTools takes effect at the next boot.
func (vc *VCenter) SetGuest(name string, behaviour GuestBehaviour) {
	vc.mu.Lock()
	defer vc.unlock()
	vc.guests.behaviours[name] = behaviour
	for r := range vc.guests.running {
		vc.observer.mark(r)
	}
}

// watchGuest is called whenever a VM has changed.
func (vc *VCenter) watchGuest(ctx *simulator.Context, r ref) {
	vm, exists := ctx.Map.Get(r).(*simulator.VirtualMachine)
	run := vc.guests.running[r]
	switch {
	case !exists:
		if vc.hidden[r] == nil {
			delete(vc.guests.running, r)
		}
	case vm.Runtime.PowerState != types.VirtualMachinePowerStatePoweredOn:
		if run != nil {
			delete(vc.guests.running, r)
			report(ctx, vm, false, Guest{}, nil)
		}
	case run == nil:
		vc.guests.powerOns++
		run = &guestRun{number: vc.guests.powerOns}
		vc.guests.running[r] = run
		vc.later(vc.opts.BootTime, nil, func(*simulator.Context) {
			run.due = true
			vc.observer.mark(r)
		})
	case run.due && !run.booted && !vc.opts.RealGuests && !vc.guests.behaviour(vm).NeverBoots:
		run.booted = true
		vc.boot(ctx, vm)
	}
}

type metadata struct {
	Hostname string `yaml:"local-hostname"`
	Network  struct {
		Ethernets map[string]struct {
			Match        struct{ MACAddress string }
			DHCP4, DHCP6 bool
			Addresses    []string
		}
	}
}

// guestInfo decodes a value as the key beside it says.
func guestInfo(extra map[string]string, key string) string {
	if encoding := extra[key+".encoding"]; encoding != "base64" && encoding != "b64" {
		return extra[key]
	}
	decoded, err := base64.StdEncoding.DecodeString(extra[key])
	if err != nil {
		return ""
	}
	return string(decoded)
}

func (vc *VCenter) boot(ctx *simulator.Context, vm *simulator.VirtualMachine) {
	extra := extraConfigOf(vm)
	ignition := guestInfo(extra, "guestinfo.ignition.config.data")
	guest := Guest{
		VM: vm.Self.Value, Name: vm.Name, BIOSUUID: vm.Config.Uuid, Metadata: guestInfo(extra, "guestinfo.metadata"),
		UserData: cmp.Or(ignition, guestInfo(extra, "guestinfo.userdata")), Ignition: ignition != "",
	}
	// As with cloud-init, metadata that does not parse leaves the guest unconfigured.
	var meta metadata
	if yaml.Unmarshal([]byte(guest.Metadata), &meta) != nil {
		meta = metadata{}
	}
	guest.Hostname = meta.Hostname
	nics := guest.takeAddresses(ctx, vm, func(mac string) []netip.Prefix { return vc.guests.addresses(meta, mac) })
	if !vc.guests.behaviour(vm).NoTools {
		report(ctx, vm, true, guest, nics)
	}
	if guest.Hostname != "" && vc.opts.OnBoot != nil && vc.closed.Err() == nil {
		vc.workers.Go(func() { vc.opts.OnBoot(guest) })
	}
}

// takeAddresses gives the guest those of each of its NICs, and returns the NICs as VMware Tools reports them.
func (guest *Guest) takeAddresses(ctx *simulator.Context, vm *simulator.VirtualMachine, of func(mac string) []netip.Prefix) (nics []types.GuestNicInfo) {
	for _, card := range cardsOf(vm) {
		nic := types.GuestNicInfo{
			Network: networkName(ctx, datacenterOf(ctx, vm), card), MacAddress: strings.ToLower(card.MacAddress),
			Connected: card.Connectable.Connected, DeviceConfigId: card.Key, IpConfig: new(types.NetIpConfigInfo),
		}
		for _, prefix := range of(nic.MacAddress) {
			address := prefix.Addr().String()
			nic.IpAddress = append(nic.IpAddress, address)
			nic.IpConfig.IpAddress = append(nic.IpConfig.IpAddress, types.NetIpConfigInfoIpAddress{
				IpAddress: address, PrefixLength: int32(prefix.Bits()), State: "preferred",
			})
			if !prefix.Addr().IsLinkLocalUnicast() {
				guest.Addresses = append(guest.Addresses, address)
			}
		}
		nics = append(nics, nic)
	}
	return nics
}

// addresses are a NIC's static ones, then its leases from 198.19.0.0/16 and 2001:db8:d::/64, then its link-local one.
func (g *guests) addresses(meta metadata, mac string) (prefixes []netip.Prefix) {
	var texts []string
	for _, id := range slices.Sorted(maps.Keys(meta.Network.Ethernets)) {
		ethernet := meta.Network.Ethernets[id]
		if !strings.EqualFold(ethernet.Match.MACAddress, mac) {
			continue
		}
		if g.leases[mac] == 0 {
			g.leases[mac] = len(g.leases) + 1
		}
		lease := g.leases[mac]
		texts = append(texts, ethernet.Addresses...)
		if ethernet.DHCP4 {
			texts = append(texts, fmt.Sprintf("198.19.%d.%d/16", lease/250%256, lease%250+1))
		}
		if ethernet.DHCP6 {
			texts = append(texts, fmt.Sprintf("2001:db8:d::%x/64", lease%0xffff+1))
		}
	}
	if m, err := net.ParseMAC(mac); err == nil {
		texts = append(texts, fmt.Sprintf("fe80::%02x%02x:%02xff:fe%02x:%02x%02x/64", m[0]^2, m[1], m[2], m[3], m[4], m[5]))
	}
	for _, text := range texts {
		if prefix, err := netip.ParsePrefix(text); err == nil {
			prefixes = append(prefixes, prefix)
		}
	}
	return prefixes
}

// report is VMware Tools telling vCenter about the guest.
func report(ctx *simulator.Context, vm *simulator.VirtualMachine, running bool, guest Guest, nics []types.GuestNicInfo) {
	state, tools, address := "notRunning", types.VirtualMachineToolsRunningStatusGuestToolsNotRunning, ""
	if running {
		state, tools = "running", types.VirtualMachineToolsRunningStatusGuestToolsRunning
	}
	if len(guest.Addresses) > 0 {
		address = guest.Addresses[0]
	}
	ctx.Map.AtomicUpdate(ctx, vm, []types.PropertyChange{
		{Name: "guest.net", Val: nics},
		{Name: "guest.guestState", Val: state},
		{Name: "guest.guestStateChangeSupported", Val: running},
		{Name: "guest.toolsRunningStatus", Val: string(tools)},
		{Name: "guest.hostName", Val: guest.Hostname},
		{Name: "guest.ipAddress", Val: address},
		{Name: "summary.guest.toolsRunningStatus", Val: string(tools)},
		{Name: "summary.guest.hostName", Val: guest.Hostname},
		{Name: "summary.guest.ipAddress", Val: address},
	})
}

func (vc *VCenter) shutdownGuest(ctx *simulator.Context, req *types.ShutdownGuest) soap.HasFault {
	vm := get[*simulator.VirtualMachine](ctx, req.This)
	run := vc.guests.running[vm.Self]
	if run == nil {
		throwStock("ShutdownGuest", &types.InvalidPowerState{RequestedState: types.VirtualMachinePowerStatePoweredOn, ExistingState: vm.Runtime.PowerState})
	}
	if !isTrue(vm.Guest.GuestStateChangeSupported) {
		throw(new(types.ToolsUnavailable), "Cannot complete operation because VMware Tools is not running in this virtual machine.")
	}
	if vc.call.viaFront {
		vc.tasks.entries = append(vc.tasks.entries, Task{Method: "ShutdownGuest", Entity: vm.Self.Value, Name: vm.Name, State: "success"})
	}
	if !vc.guests.behaviour(vm).IgnoresShutdown {
		vc.later(vc.opts.TaskTime, nil, func(ctx *simulator.Context) {
			if vc.guests.running[vm.Self] == run {
				_ = try(func() { vc.invoke(ctx, &types.PowerOffVM_Task{This: vm.Self}) }) // it may be hidden by now
			}
		})
	}
	return &methods.ShutdownGuestBody{Res: new(types.ShutdownGuestResponse)}
}
