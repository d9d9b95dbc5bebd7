package monitoring

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"capv-rs/e2e/internal/fakes/vcenter"
	"capv-rs/e2e/internal/fixture"
	"capv-rs/e2e/internal/harness"
	"capv-rs/e2e/internal/object"
)

type logLine struct {
	Level, Message, Action, Outcome, VM, ID, Task, Why, Cause string
	Seconds                                                   *float64
	Span                                                      struct{ Object string }
}

// logged returns the lines with this message about the objects of a name.
func logged(w *harness.World, name, message string) (lines []logLine) {
	for text := range strings.Lines(w.Provider.Log()) {
		var line logLine
		// The last one may be half written.
		if json.Unmarshal([]byte(text), &line) == nil && line.Message == message && line.Span.Object == w.Namespace+"/"+name {
			lines = append(lines, line)
		}
	}
	return lines
}

func TestTheLogTellsAllThatWasDoneToAVMAndWhy(t *testing.T) {
	t.Parallel()
	w := harness.New(t, harness.Flags("--logging-format=json"))
	machine := w.CreateCluster().ControlPlane("a")
	w.Run(machine)
	w.WaitBootstrapDataErased(machine.Name)
	w.Settle()
	vm := w.VM(machine.Name)
	w.Must(w.VCenter.PowerOff(vm.ID))
	w.WaitEvent(object.VSphereMachine, machine.Name, "PoweredOnAgain")
	w.Until("the VM to run again", func() bool { return len(logged(w, machine.Name, "vCenter action")) == 10 })
	w.DeleteMachines(machine)

	var started, succeeded []string
	lines := logged(w, machine.Name, "vCenter action")
	for _, line := range lines {
		if line.VM != machine.Name || line.Task == "" || line.Why == "" || line.Seconds == nil || line.Outcome == "succeeded" && line.ID != vm.ID {
			t.Errorf("a line lacks a field: %+v", line)
		}
		if line.Outcome == "started" {
			started = append(started, line.Action)
		} else {
			succeeded = append(succeeded, line.Action+" "+line.Outcome)
		}
	}
	harness.Equal(t, "the tasks", started, []string{"clone", "set-metadata", "power-on", "set-extra-config", "power-on", "power-off", "destroy"})
	harness.Equal(t, "their outcomes", strings.Join(succeeded, ", "), strings.Join(started, " succeeded, ")+" succeeded")
	harness.Mentions(t, "the second power-on", lines[8].Why, "found off")
	harness.Mentions(t, "the destroy", lines[len(lines)-1].Why, "Machine "+w.Namespace+"/"+machine.Name+" was deleted at 20")
	harness.Equal(t, "the failures", logged(w, machine.Name, "failing"), nil)
}

func TestAFailureNamesEveryWrongNameAndIsLoggedOnce(t *testing.T) {
	t.Parallel()
	w := harness.New(t, harness.Flags("--logging-format=json"))
	machine := w.CreateCluster().ControlPlane("a", Map{"template": "ubunut", "folder": "nodes"}, fixture.Devices(fixture.DHCP("vm network")))
	w.Create(machine)
	w.WaitNotProvisioned(machine, `spec.template "ubunut"`, `did you mean "/DC0/vm/ubuntu"?`, `spec.folder "nodes"`,
		`spec.network.devices[0].networkName "vm network"`, `did you mean "/DC0/network/VM Network"?`)
	retries := func() float64 {
		return w.Metric("controller_runtime_reconcile_total", `controller="vspherevm"`, `result="requeue"`)
	}
	before := retries()
	w.Until("two more attempts", func() bool { return retries() >= before+2 })
	failing := logged(w, machine.Name, "failing")
	if len(failing) != 1 || failing[0].Level != "WARN" || !strings.Contains(failing[0].Cause, "ubunut") {
		t.Errorf("want one warning about the template, got %+v", failing)
	}

	_, err := w.VCenter.AddTemplate("/DC0/vm/ubunut")
	w.Must(err)
	w.Must(w.VCenter.AddFolder("/DC0/vm/nodes"))
	w.Must(w.VCenter.AddPortGroup("/"+vcenter.Datacenter, "vm network"))
	w.Until("the end of the failure", func() bool { return len(logged(w, machine.Name, "no longer failing")) == 1 })
	w.WaitMachinesProvisioned(machine)
}

func TestWhatWaitsOrVanishesGetsAnEvent(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	cluster := w.CreateCluster()
	_, err := w.VCenter.AddTag("env", "prod")
	w.Must(err)
	machine := cluster.ControlPlane("a")
	machine.Infra.Annotate(object.Ours+"tags", "env/prud, oops, env/prod")
	w.Run(machine)
	w.WaitCondition(object.VSphereVM, machine.Name, "TagsAttached", "False", "NotAttached", `"prud"`, `"oops"`)
	vm := w.VM(machine.Name)
	tags, err := w.VCenter.VMTags(vm.ID)
	w.Must(err)
	harness.Equal(t, "the tags beside the wrong ones", len(tags), 1)
	if slices.ContainsFunc(w.Events(object.VSphereMachine, machine.Name), func(e object.Object) bool { return e.Str("reason") == "PoweredOnAgain" }) {
		t.Error("the first boot was reported as another")
	}

	w.Must(w.VCenter.Hide(vm.ID))
	harness.Mentions(t, "the Event", w.WaitEvent(object.VSphereMachine, machine.Name, "Vanished").Str("message"), vm.BIOSUUID)

	w.Delete(object.Secret, cluster.Credentials.GetName())
	event := w.WaitEvent(object.Secret, cluster.Credentials.GetName(), "DeletionWaits")
	harness.Mentions(t, "the Event", event.Str("message"), "VSphereCluster "+cluster.Name)
	out, _ := w.RunCommand(nil, "audit")
	harness.Mentions(t, "the audit", out, "✗ Its deletion waits until VSphereCluster "+cluster.Name)
}
