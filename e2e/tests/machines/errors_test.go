package machines

// What a machine says when vCenter will not do as asked.

import (
	"testing"
	"time"

	"capv-rs/e2e/internal/fakes/vcenter"
	"capv-rs/e2e/internal/harness"
	"capv-rs/e2e/internal/object"
)

func TestFaultsAndDenialsReachTheMachine(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	machine := w.StartCluster(w.NewClusterWithoutNodes()).Worker("a", Map{"tagIDs": List{w.AddTag("team", "red")}})
	const deploy, power, destroy = "VirtualMachine.Provisioning.DeployTemplate", "VirtualMachine.Interact.PowerOn", "VirtualMachine.Inventory.Delete"
	cloning := w.VCenter.Inject(vcenter.Fault{Kind: vcenter.Refuse, Method: "CloneVM_Task", Privilege: deploy})
	starting := w.VCenter.Inject(vcenter.Fault{Kind: vcenter.FailTask, Method: "PowerOnVM_Task", Privilege: power})
	tagging := w.VCenter.Inject(vcenter.Fault{
		Kind: vcenter.Refuse, Method: "POST /rest/com/vmware/cis/tagging/tag-association?action=attach-multiple-tags-to-object", Message: "The tagging service is down.",
	})
	w.Create(machine)

	w.WaitNotProvisioned(machine, deploy, w.VCenter.IDs()["/DC0/vm/"+vcenter.Template], `"`+vcenter.Template+`"`)
	w.VCenter.ClearFault(cloning)
	failed := w.WaitCondition(object.VSphereMachine, machine.Name, object.VMProvisioned, "False", "TaskFailed", power, `"`+machine.Name+`"`)
	harness.EqualJSON(t, "the legacy reason", failed.LegacyCondition("VMProvisioned").Reason, "TaskFailure")
	w.VCenter.ClearFault(starting)
	failed = w.WaitNotProvisioned(machine, "spec.tagIDs", "The tagging service is down.")
	harness.EqualJSON(t, "the legacy reason", failed.LegacyCondition("VMProvisioned").Reason, "TagsAttachmentFailed")
	w.VCenter.ClearFault(tagging)
	w.WaitMachinesProvisioned(machine)

	w.VCenter.Inject(vcenter.Fault{Kind: vcenter.Refuse, Method: "Destroy_Task", Privilege: destroy})
	w.Delete(object.Machine, machine.Name)
	w.WaitCondition(object.VSphereMachine, machine.Name, object.VMProvisioned, "False", "Deleting", destroy, w.VM(machine.Name).ID)
	w.VCenter.ClearFaults()
	w.WaitGone(object.Machine, machine.Name)
}

func TestRepeatedTaskFailuresBackOff(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	machine := w.StartCluster(w.NewClusterWithoutNodes()).Worker("a")
	const text = "Insufficient disk space on datastore 'LocalDS_0'."
	w.VCenter.Inject(vcenter.Fault{Kind: vcenter.FailTask, Method: "CloneVM_Task", Type: "NoDiskSpace", Message: text, Times: 2})
	sent := make(chan time.Time, 100)
	w.VCenter.AfterCall(func(request vcenter.Request) {
		if request.Method == "CloneVM_Task" {
			sent <- time.Now()
		}
	})
	w.Create(machine)
	w.WaitCondition(object.VSphereMachine, machine.Name, object.VMProvisioned, "False", "TaskFailed", "NoDiskSpace", text)
	harness.EqualJSON(t, "the Event's type", w.WaitEvent(object.VSphereMachine, machine.Name, "TaskFailed").Str("type"), "Warning")
	// An edit triggers a reconcile, which must not shorten the backoff.
	w.Patch(object.VSphereVM, machine.Name, object.Annotations("example.com/touched", "yes"))
	w.WaitMachinesProvisioned(machine)

	if len(sent) != 3 {
		t.Fatalf("%d clones were sent", len(sent))
	}
	// 5 s and then 10 s, less a fifth for jitter and a second for rounding. A loaded machine only makes them longer.
	first, second, third := <-sent, <-sent, <-sent
	if second.Sub(first) < 3*time.Second || third.Sub(second) < 7*time.Second {
		t.Errorf("the pauses were %s and %s", second.Sub(first), third.Sub(second))
	}
}

func TestWhatCannotBeHonouredMakesNoVM(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	cluster := w.StartCluster(w.NewClusterWithoutNodes())
	cases := map[string]struct {
		spec  Map
		named []string
	}{
		"snapshot":    {Map{"template": vcenter.SnapshotTemplate, "snapshot": "golden"}, []string{"spec.snapshot", "golden", "not found"}},
		"no-snapshot": {Map{"snapshot": "golden"}, []string{"spec.snapshot", "golden", "not found"}},
		"shrunk":      {Map{"diskGiB": 10}, []string{"spec.diskGiB", "20 GiB"}},
		"policy":      {Map{"storagePolicyName": "platinum"}, []string{"spec.storagePolicyName", "platinum"}},
		"profile":     {Map{"cryptoProfile": "sealed"}, []string{"spec.cryptoProfile", "sealed"}},
		"key":         {Map{"cryptoKeyID": "vault"}, []string{"spec.cryptoKeyID", "vault"}},
		"tag":         {Map{"tagIDs": List{"red"}}, []string{"spec.tagIDs[0]", "red", "urn:"}},
	}
	for name, c := range cases {
		w.Create(cluster.Worker(name, c.spec))
	}
	for name, c := range cases {
		w.WaitNotProvisioned(cluster.Worker(name), c.named...)
	}
	harness.EqualJSON(t, "tasks", w.VCenter.Tasks(), List{})
}
