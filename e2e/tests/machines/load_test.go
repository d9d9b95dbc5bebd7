package machines

import (
	"slices"
	"testing"

	"capv-rs/e2e/internal/fakes/vcenter"
	"capv-rs/e2e/internal/harness"
	"capv-rs/e2e/internal/object"
)

func TestTheTaskLimitHoldsForEachVCenter(t *testing.T) {
	t.Parallel()
	w := harness.New(t, harness.Flags("--vcenter-task-limit=2"))
	cluster, other := w.StartCluster(w.NewClusterWithoutNodes()), w.AddVCenter(vcenter.Options{})
	w.VCenter.Inject(vcenter.Fault{Kind: vcenter.BlockTask, Method: "CloneVM_Task"})
	machines := cluster.Workers(4)
	w.CreateMachines(machines[:2]...)
	w.Until("two clones", func() bool { return len(w.VCenter.Tasks()) == 2 })
	w.CreateMachines(machines[2:]...)
	for _, queued := range machines[2:] {
		w.WaitCondition(object.VSphereMachine, queued.Name, object.VMProvisioned, "False", "WaitingForClone", "--vcenter-task-limit")
	}
	harness.EqualJSON(t, "tasks, and their gauge", List{len(w.VCenter.Tasks()), w.Metric("capv_vcenter_tasks")}, List{2, 2})

	// A machine's own server and thumbprint take it to a vCenter that has room.
	abroad := cluster.Worker("abroad", Map{"server": other.Server(), "thumbprint": other.Thumbprint()})
	w.Provision(abroad)
	harness.EqualJSON(t, "VMs of the other vCenter", len(other.VMs()), 1)

	w.VCenter.ClearFaults()
	w.WaitMachinesProvisioned(machines...)
	harness.EqualJSON(t, "the most tasks at once", w.VCenter.PeakRunningTasks(), 2)
}

func TestASilentVCenterHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	// There is one worker and no timeout, so a reconcile that waited for the silent vCenter would block all others.
	w := harness.New(t, harness.Flags("--vspherevm-concurrency=1", "--vspherecluster-concurrency=1", "--vspheremachine-concurrency=1", "--vcenter-timeout=1h"))
	silent := w.AddVCenter(vcenter.Options{})
	stuck := w.StartCluster(w.NewClusterWithoutNodesOn(silent)).Workers(3)
	silence := silent.Silence()
	newcomer := w.NewClusterWithoutNodesOn(silent)
	newcomer.Credentials.Set("stringData.username", "another@vsphere.local")
	silent.SetPassword("another@vsphere.local", vcenter.Password)
	w.Create(newcomer)
	w.CreateMachines(stuck...)
	w.Until("a cluster and a machine to wait on it, and others on them", func() bool {
		return silent.FaultHits(silence) >= 2 && w.Metric("workqueue_depth", `name="vspherevm"`) == 2
	})

	healthy := w.StartCluster(w.NewClusterWithoutNodes()).Worker("a")
	w.Provision(healthy)
	w.DeleteMachines(healthy)
	harness.EqualJSON(t, "tasks of the silent vCenter", silent.Tasks(), List{})

	silent.ClearFault(silence)
	w.WaitMachinesProvisioned(stuck...)
	w.WaitProvisioned(newcomer.Name)
}

func TestUnderTheTaskLimitAMachineIsFinishedBeforeOthersAreBegun(t *testing.T) {
	t.Parallel()
	w := harness.New(t, harness.Flags("--vcenter-task-limit=1"))
	machines := w.StartCluster(w.NewClusterWithoutNodes()).Workers(4)
	w.VCenter.Inject(vcenter.Fault{Kind: vcenter.BlockTask, Method: "CloneVM_Task"})
	w.CreateMachines(machines[:1]...)
	w.Until("a clone", func() bool { return len(w.VCenter.Tasks()) == 1 })
	w.CreateMachines(machines[1:]...)
	for _, queued := range machines[1:] {
		w.WaitCondition(object.VSphereMachine, queued.Name, object.VMProvisioned, "False", "WaitingForClone", "--vcenter-task-limit")
	}

	w.VCenter.ClearFaults()
	w.WaitMachinesProvisioned(machines...)
	tasks := w.VCenter.Tasks("CloneVM_Task", "PowerOnVM_Task")
	if !slices.ContainsFunc(tasks[:len(machines)], func(task vcenter.Task) bool { return task.Method == "PowerOnVM_Task" }) {
		t.Errorf("no VM was powered on until all were cloned: %v", tasks)
	}
	harness.EqualJSON(t, "the most tasks at once", w.VCenter.PeakRunningTasks(), 1)
}
