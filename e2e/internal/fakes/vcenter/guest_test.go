package vcenter

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/vmware/govmomi/vim25/types"
)

// The entries are in the opposite order to the cards, and one MAC address is in upper case.
const twoNICs = `
local-hostname: "web-0"
network:
  version: 2
  ethernets:
    id0:
      match:
        macaddress: %q
      dhcp4: false
      addresses:
      - "192.0.2.10/24"
    id1:
      match:
        macaddress: %q
      dhcp4: true
      dhcp6: true
`

func (b *bed) cloneWithMetadata() VM {
	vm := b.clone("web", changes(b.newNIC(PortGroup, -1)))
	extra := encoded("guestinfo.metadata", fmt.Sprintf(twoNICs, vm.NICs[1].MAC, strings.ToUpper(vm.NICs[0].MAC)))
	maps.Copy(extra, encoded("guestinfo.userdata", "#cloud-config"))
	b.ok(b.wait(b.object(vm).Reconfigure(b.ctx, types.VirtualMachineConfigSpec{ExtraConfig: options(extra)})))
	return vm
}

func TestGuestReportsItsAddresses(t *testing.T) {
	for name, stock := range map[string]bool{"our stream": false, "stock stream": true} {
		t.Run(name, func(t *testing.T) {
			booted := make(chan Guest, 2)
			b := newBed(t, Options{StockStream: stock, OnBoot: func(g Guest) { booted <- g }})
			vm := b.cloneWithMetadata()
			for range 2 { // leases are the same after a power cycle
				b.ok(b.wait(b.object(vm).PowerOn(b.ctx)))
				b.equal(must(b.object(vm).WaitForNetIP(b.ctx, true)), map[string][]string{vm.NICs[0].MAC: {"198.19.0.2"}, vm.NICs[1].MAC: {"192.0.2.10"}})
				guest := <-booted
				b.equal(guest.Addresses, []string{"198.19.0.2", "2001:db8:d::2", "192.0.2.10"})
				b.equal([]string{guest.Hostname, guest.BIOSUUID, guest.UserData}, []string{"web-0", vm.BIOSUUID, "#cloud-config"})
				b.equal(b.vm("web").NICs[1].Addresses[1][:6], "fe80::")
				b.ok(b.object(vm).ShutdownGuest(b.ctx))
				b.ok(b.object(vm).WaitForPowerState(b.ctx, types.VirtualMachinePowerStatePoweredOff))
				b.equal([]any{b.vm("web").NICs, b.vm("web").ToolsRunning}, []any{vm.NICs, false})
			}
			b.equal(len(b.vc.Tasks("ShutdownGuest")), 2)
		})
	}
}

func TestUnhealthyGuests(t *testing.T) {
	booted := make(chan Guest, 2)
	b := newBed(t, Options{Guest: GuestBehaviour{NeverBoots: true}, OnBoot: func(g Guest) { booted <- g }})
	vm := b.cloneWithMetadata()
	b.ok(b.vc.PowerOn(vm.ID))
	b.vc.workers.Wait()
	b.equal([]any{len(booted), b.vm("web").ToolsRunning}, []any{0, false})

	b.vc.SetGuest("web", GuestBehaviour{NoTools: true})
	<-booted
	b.equal(b.vm("web").NICs, vm.NICs)
	b.faults(b.object(vm).ShutdownGuest(b.ctx), &types.ToolsUnavailable{})

	b.ok(b.vc.PowerOff(vm.ID))
	b.vc.SetGuest("web", GuestBehaviour{IgnoresShutdown: true})
	b.ok(b.vc.PowerOn(vm.ID))
	<-booted
	b.ok(b.object(vm).ShutdownGuest(b.ctx))
	b.vc.workers.Wait()
	b.equal(b.vm("web").Power, "poweredOn")
}
