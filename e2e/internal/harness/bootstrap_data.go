package harness

// The provider erases a VM's bootstrap data once its Node has joined. That is the last task of a machine's creation,
// and comes after the machine is Ready, so a test that counts tasks or compares VMs has to wait for it.

import (
	"fmt"

	"capv-rs/e2e/internal/fakes/vcenter"
)

// CheckBootstrapDataErased returns an error while a VM has bootstrap data or is being reconfigured.
func (w *World) CheckBootstrapDataErased(vm vcenter.VM) error {
	for _, key := range []string{"guestinfo.userdata", "guestinfo.ignition.config.data"} {
		if vm.ExtraConfig[key] != "" {
			return fmt.Errorf("the VM %s still has %s", vm.Name, key)
		}
	}
	for _, task := range w.VCenter.Tasks("ReconfigVM_Task") {
		if task.Entity == vm.ID && task.State == "running" {
			return fmt.Errorf("the VM %s is being reconfigured", vm.Name)
		}
	}
	return nil
}

// WaitBootstrapDataErased waits until the VMs of these names have no bootstrap data.
func (w *World) WaitBootstrapDataErased(names ...string) {
	w.t.Helper()
	for _, name := range names {
		w.Eventually("the bootstrap data to be erased", func() error { return w.CheckBootstrapDataErased(w.VM(name)) })
	}
}
