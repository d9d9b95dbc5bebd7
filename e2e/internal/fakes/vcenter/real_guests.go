package vcenter

// What a hypervisor needs that runs real guests in place of the stand-in. See Options.RealGuests.

import (
	"net/netip"

	"github.com/vmware/govmomi/simulator"
)

// Boots has, by ID, a number for each VM that is powered on. It is another after each power-on.
func (vc *VCenter) Boots() map[string]int {
	vc.mu.Lock()
	defer vc.unlock()
	boots := map[string]int{}
	for r, run := range vc.guests.running {
		boots[r.Value] = run.number
	}
	return boots
}

// ReportGuest is VMware Tools telling of a guest's host name, and of its addresses by MAC address. It does nothing if
// that boot is over.
func (vc *VCenter) ReportGuest(id string, boot int, hostname string, addresses map[string][]netip.Prefix) {
	vc.mu.Lock()
	defer vc.unlock()
	ctx := vc.context()
	vm, exists := ctx.Map.Get(vmRef(id)).(*simulator.VirtualMachine)
	if run := vc.guests.running[vmRef(id)]; exists && run != nil && run.number == boot {
		guest := Guest{Hostname: hostname}
		nics := guest.takeAddresses(ctx, vm, func(mac string) []netip.Prefix { return addresses[mac] })
		report(ctx, vm, true, guest, nics)
	}
}
