package machines

import (
	"testing"

	"capv-rs/e2e/internal/fakes/vcenter"
	"capv-rs/e2e/internal/harness"
	"capv-rs/e2e/internal/object"
)

func TestATemplateSaysHowLargeItsMachinesAre(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	template := w.NewCluster().Template("large", Map{"numCPUs": 8, "memoryMiB": 16384})
	w.Create(template)
	described := w.WaitFor(object.VSphereMachineTemplate, template.GetName(), func(o object.Object) error {
		return harness.Expect(o.Get("status") != nil, "it has no status")
	})
	harness.EqualIgnoringEmpty(t, "status", described.Get("status"), Map{
		"capacity": Map{"cpu": "8", "memory": "16384Mi"},
		"nodeInfo": Map{"architecture": "amd64", "operatingSystem": "linux"},
	})
}

func TestBootstrapDataIsErasedOnlyOnceTheNodeHasJoined(t *testing.T) {
	t.Parallel()
	booted := make(chan vcenter.Guest, 1)
	w := harness.New(t, harness.VCenter(vcenter.Options{OnBoot: func(guest vcenter.Guest) { booted <- guest }}))
	cluster := w.CreateCluster()
	machine := cluster.ControlPlane("a")
	w.Create(machine)
	has := func(key string) bool { return w.VM(machine.Name).ExtraConfig[key] != "" }
	w.WaitCondition(object.VSphereMachine, machine.Name, "NodeRegistered", "False", "WaitingForNode")
	w.Settle()
	harness.EqualIgnoringEmpty(t, "user data before the Node", has("guestinfo.userdata"), true)

	// A failed erase gives an Event, and the machine stays Ready.
	w.VCenter.Inject(vcenter.Fault{Kind: vcenter.FailTask, Method: "ReconfigVM_Task", Times: 1})
	w.Join(<-booted)
	w.WaitEvent(object.VSphereMachine, machine.Name, "TaskFailed")
	harness.EqualIgnoringEmpty(t, "Ready after a failure", w.Get(object.VSphereVM, machine.Name).Is("Ready"), true)

	w.Until("the user data to go", func() bool { return !has("guestinfo.userdata") })
	harness.EqualIgnoringEmpty(t, "metadata and stamp", List{has("guestinfo.metadata"), has("capv-rs.stamp")}, List{true, true})
	w.Settle()
	tasks := len(w.VCenter.Tasks())
	w.RestartProvider()
	w.Settle()
	harness.EqualIgnoringEmpty(t, "tasks after a restart", w.VCenter.Tasks()[tasks:], List{})
}

func TestTagsByNameAndAPowerHold(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	production, err := w.VCenter.AddTag("environment", "production")
	w.Must(err)
	machine := w.CreateCluster().ControlPlane("a")
	machine.Infra.Annotate(object.Ours+"tags", "environment/production, backup/nightly")
	w.Run(machine)
	vm := w.VM(machine.Name)

	w.WaitCondition(object.VSphereVM, machine.Name, "TagsAttached", "False", "NotAttached", `"backup"`)
	harness.EqualIgnoringEmpty(t, "Ready with a wrong tag", w.Get(object.VSphereVM, machine.Name).Is("Ready"), true)
	nightly, err := w.VCenter.AddTag("backup", "nightly")
	w.Must(err)
	w.WaitCondition(object.VSphereVM, machine.Name, "TagsAttached", "True", "Attached")
	attached, err := w.VCenter.VMTags(vm.ID)
	w.Must(err)
	harness.EqualIgnoringEmpty(t, "tags", harness.Sorted(attached...), harness.Sorted(production, nightly))

	w.Patch(object.VSphereMachine, machine.Name, object.Annotations(object.Ours+"power-hold", "new GPU"))
	w.Settle()
	w.Must(w.VCenter.PowerOff(vm.ID))
	w.WaitCondition(object.VSphereMachine, machine.Name, "VirtualMachineProvisioned", "False", "PowerHeld", "power-hold")
	w.WaitFor(object.VSphereVM, machine.Name, func(o object.Object) error {
		return harness.Expect(o.Get("status.addresses") == nil, "it still shows %v", o.Get("status.addresses"))
	})
	w.Settle()
	harness.EqualIgnoringEmpty(t, "power under the hold", w.VM(machine.Name).Power, "poweredOff")
	w.Patch(object.VSphereMachine, machine.Name, object.Annotations(object.Ours+"power-hold", nil))
	w.WaitReady(object.VSphereMachine, machine.Name)
	harness.EqualIgnoringEmpty(t, "power-ons", len(w.VCenter.Tasks("PowerOnVM_Task")), 2)
}
