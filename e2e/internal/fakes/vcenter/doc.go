// Package vcenter runs VMware's vCenter simulator (vcsim) in-process for tests. Instances are independent, and
// everything listens on loopback.
//
//	vc, err := vcenter.Start(vcenter.Options{CloneTime: time.Second, OnBoot: registerNode})
//	defer vc.Close()
//	// Point the provider at vc.Server() and vc.Thumbprint(), with Username and Password.
//
// # Parts
//
// The front (front.go) is the TLS endpoint that a provider talks to. It counts and records calls (Calls, Requests),
// injects faults (Inject), and refuses SOAP and PBM requests that break VMware's schema (Violations), as vCenter does
// and vcsim does not. Admin and the methods of VCenter bypass it, so they are never counted, logged or disturbed.
//
// The inventory (inventory.go) has the names in this package's constants. Options.Rich and the Add methods extend it.
// VMs and Snapshot look, and CloneForeign, Hide and their like (behind.go, mishaps.go) act, behind the provider's back.
// They take a VM's managed object ID, such as "vm-42".
//
// SetRole (privileges.go) enforces privileges. SetQuirks (quirks.go) turns on behaviour that real vCenters are reported to have.
//
// The stand-in guest (guest.go) boots in each powered-on VM, reads guestinfo.metadata and reports its addresses.
//
// # Where it differs from stock vcsim
//
//   - One lock serialises the simulator, and a task takes effect in one step, when it ends. So a VM that is being cloned
//     cannot be found, and its running task is in the template's recentTask as "VirtualMachine.clone".
//     Options.ShowUnfinishedClones lists it early.
//   - WaitForUpdatesEx is event-driven, sends differences, checks versions and pages at 100 objects. An object that is
//     destroyed or hidden leaves every ListView, and does not return by itself.
//   - A clone applies its whole config and gets fresh UUIDs, MAC addresses and disk files. Devices get vCenter's keys.
//     A linked clone's disks keep the UUIDs of the template's.
//   - No disk can be detached from a VM that has a snapshot. A real vCenter refuses only the disks that the snapshot has.
//   - A VM that is not connected refuses every task, except that an orphan can be destroyed.
//   - Destroy deletes the files of attached disks, wherever they are, and no other disk.
//   - Storage policies know their datastores and disks.
//   - A clone into a compute cluster whose DRS is off must name a host.
//   - Content libraries (library.go) and UnregisterAndDestroy_Task (folders.go) are this package's own.
//
// These follow VMware's API reference. None was compared with a real vCenter. DRS's balancing, capacity and
// partialUpdates are not modelled.
package vcenter
