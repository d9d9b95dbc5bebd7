package machines

import (
	"testing"
	"time"

	"capv-rs/e2e/internal/fakes/vcenter"
	"capv-rs/e2e/internal/fixture"
	"capv-rs/e2e/internal/harness"
	"capv-rs/e2e/internal/object"
)

func TestThePowerOffModes(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	cluster := w.StartCluster(w.NewClusterWithoutNodes())
	const shutdown, off, destroy, timeout = "ShutdownGuest", "PowerOffVM_Task", "Destroy_Task", 3
	deaf, toolless := vcenter.GuestBehaviour{IgnoresShutdown: true}, vcenter.GuestBehaviour{NoTools: true}
	cases := []struct {
		name  string
		spec  Map
		guest vcenter.GuestBehaviour
		// stuck is the reason of GuestSoftPowerOffSucceeded for a deletion that waits until the mode is changed.
		stuck string
		want  List
	}{
		{name: "late", spec: Map{"powerOffMode": "trySoft", "guestSoftPowerOffTimeoutSeconds": timeout}, guest: deaf, want: List{shutdown, off, destroy}},
		{name: "hard", spec: Map{"powerOffMode": "hard"}, want: List{off, destroy}},
		{name: "soft", spec: Map{"powerOffMode": "soft"}, want: List{shutdown, destroy}},
		{name: "try", spec: Map{"powerOffMode": "trySoft"}, want: List{shutdown, destroy}},
		{name: "try-toolless", spec: Map{"powerOffMode": "trySoft"}, guest: toolless, want: List{off, destroy}},
		{name: "soft-deaf", spec: Map{"powerOffMode": "soft"}, guest: deaf, stuck: "InProgress", want: List{shutdown, off, destroy}},
		{name: "soft-toolless", spec: Map{"powerOffMode": "soft"}, guest: toolless, stuck: "Failed", want: List{off, destroy}},
	}
	var machines []*fixture.Machine
	for _, c := range cases {
		machine := cluster.Worker(c.name, c.spec)
		w.VCenter.SetGuest(machine.Name, c.guest)
		w.Create(machine)
		machines = append(machines, machine)
	}
	for i, c := range cases {
		if c.guest.NoTools {
			w.WaitCondition(object.VSphereMachine, machines[i].Name, object.VMProvisioned, "False", "WaitingForIPAllocation")
		} else {
			w.WaitMachinesProvisioned(machines[i])
		}
	}

	began := time.Now()
	for _, machine := range machines {
		w.Delete(object.Machine, machine.Name)
	}
	for i, c := range cases {
		name := machines[i].Name
		if c.stuck != "" {
			w.WaitCondition(object.VSphereVM, name, "GuestSoftPowerOffSucceeded", "False", c.stuck)
			w.Settle()
			harness.EqualJSON(t, "power of "+name, w.VM(name).Power, "poweredOn")
			w.Patch(object.VSphereMachine, name, Map{"spec": Map{"powerOffMode": "hard"}})
		}
		w.WaitGone(object.Machine, name)
		// The timeout runs from a condition's time, which is in whole seconds.
		if waited := time.Since(began); c.name == "late" && waited < (timeout-1)*time.Second {
			t.Errorf("the guest was given only %s", waited)
		}
		// The first three tasks created the VM.
		harness.EqualJSON(t, "the end of "+name, tasksOn(w, name)[3:], c.want)
	}
}

func TestTheTimeoutOfTrySoftRunsFromTheRequestAndNotFromAnEarlierFailure(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	machine := w.StartCluster(w.NewClusterWithoutNodes()).Worker("a", Map{"powerOffMode": "trySoft", "guestSoftPowerOffTimeoutSeconds": 3600})
	w.VCenter.SetGuest(machine.Name, vcenter.GuestBehaviour{IgnoresShutdown: true})
	w.Provision(machine)

	// As a deletion in the mode soft leaves it while VMware Tools are down.
	w.StopProvider()
	w.Delete(object.Machine, machine.Name)
	w.Kubectl("patch", "vspherevm", machine.Name, "--subresource=status", "--type=json", `--patch=[{"op": "add", "path": "/status/conditions/-", "value":
		{"type": "GuestSoftPowerOffSucceeded", "status": "False", "reason": "Failed", "message": "", "lastTransitionTime": "2020-01-01T00:00:00Z"}}]`)
	w.StartProvider()
	w.WaitCondition(object.VSphereVM, machine.Name, "GuestSoftPowerOffSucceeded", "False", "InProgress")
	w.Settle()
	harness.EqualJSON(t, "the tasks after the three that made it", tasksOn(w, machine.Name)[3:], List{"ShutdownGuest"})
}

func TestPowerOnDoesNotWaitForThePolicyServiceToShowAPolicy(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.VCenter.SetQuirks(vcenter.Quirks{PoliciesNeverShow: true})
	w.Provision(w.StartCluster(w.NewClusterWithoutNodes()).Worker("a", Map{"storagePolicyName": vcenter.StoragePolicy}))
	harness.Equal(t, "the reconfigurations, for the metadata and the policy", len(w.VCenter.Tasks("ReconfigVM_Task")), 2)
}
