package harness

// Creating, awaiting and deleting machines, and reading what their guests were given.

import (
	"encoding/base64"
	"slices"

	"capv-rs/e2e/internal/fakes/vcenter"
	"capv-rs/e2e/internal/fixture"
	"capv-rs/e2e/internal/object"
)

// CreateMachines creates machines without waiting for them.
func (w *World) CreateMachines(machines ...*fixture.Machine) {
	w.t.Helper()
	for _, machine := range machines {
		w.Create(machine)
	}
}

// Provision creates machines and waits until their VMs run. Unlike Run, it does not wait for Nodes.
func (w *World) Provision(machines ...*fixture.Machine) {
	w.t.Helper()
	w.CreateMachines(machines...)
	w.WaitMachinesProvisioned(machines...)
}

// WaitMachinesProvisioned waits until each machine's VSphereMachine is Ready.
func (w *World) WaitMachinesProvisioned(machines ...*fixture.Machine) {
	w.t.Helper()
	for _, machine := range machines {
		w.WaitReady(object.VSphereMachine, machine.Name)
	}
}

// WaitNotProvisioned waits until a machine says that it is not provisioned, with each of the texts in its message.
func (w *World) WaitNotProvisioned(machine *fixture.Machine, texts ...string) object.Object {
	w.t.Helper()
	return w.WaitCondition(object.VSphereMachine, machine.Name, object.VMProvisioned, "False", "NotProvisioned", texts...)
}

// DeleteMachines deletes machines and waits until they are gone.
func (w *World) DeleteMachines(machines ...*fixture.Machine) {
	w.t.Helper()
	for _, machine := range machines {
		w.Delete(object.Machine, machine.Name)
	}
	for _, machine := range machines {
		w.WaitGone(object.Machine, machine.Name)
	}
}

// WaitEvents waits until the provider's Events about a machine's two objects are exactly those given, sorted.
func (w *World) WaitEvents(machine string, want ...string) {
	w.t.Helper()
	w.Eventually("the Events about "+machine, func() error {
		var got []string
		for _, event := range slices.Concat(w.Events(object.VSphereMachine, machine), w.Events(object.VSphereVM, machine)) {
			got = append(got, event.Str("type")+" "+event.Str("reason"))
		}
		slices.Sort(got)
		return Expect(slices.Equal(got, want), "got %q, want %q", got, want)
	})
}

// GuestInfo decodes a value of a VM's extraConfig, which must be marked as base64.
func (w *World) GuestInfo(vm vcenter.VM, key string) string {
	w.t.Helper()
	Equal(w.t, key+".encoding", vm.ExtraConfig[key+".encoding"], "base64")
	text, err := base64.StdEncoding.DecodeString(vm.ExtraConfig[key])
	if err != nil {
		w.t.Fatalf("%s: %v", key, err)
	}
	return string(text)
}

// GuestMetadata parses the metadata that a VM's guest was given.
func (w *World) GuestMetadata(vm vcenter.VM) object.Object {
	w.t.Helper()
	documents, err := object.Parse([]byte(w.GuestInfo(vm, "guestinfo.metadata")))
	if err != nil || len(documents) != 1 {
		w.t.Fatalf("the metadata has %d documents: %v", len(documents), err)
	}
	return documents[0]
}

// LoseMachineAndVSphereVM leaves a VSphereMachine alone, as an incomplete restore does. No manager may be running.
func (w *World) LoseMachineAndVSphereVM(name string) {
	w.t.Helper()
	w.Patch(object.Machine, name, object.Annotations("cluster.x-k8s.io/paused", ""))
	w.WaitCondition(object.Machine, name, "Paused", "True", "Paused")
	w.Patch(object.VSphereMachine, name, object.Map{"metadata": object.Map{"ownerReferences": nil}})
	w.ForceDelete(object.Machine, name)
	w.ForceDelete(object.VSphereVM, name)
}
