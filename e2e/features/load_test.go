package features

import (
	"fmt"
	"slices"
	"testing"

	"capv-rs/e2e/fixture"
	"capv-rs/e2e/harness"
	"capv-rs/e2e/object"
	"capv-rs/e2e/vcenter"
)

// workers builds count machines.
func workers(cluster *fixture.Cluster, count int, changes ...Map) (machines []*fixture.Machine) {
	for i := range count {
		machines = append(machines, cluster.Worker(fmt.Sprint("w", i), changes...))
	}
	return machines
}

func create(w *harness.World, machines []*fixture.Machine) {
	for _, machine := range machines {
		w.Create(machine)
	}
}

func TestTheTaskLimitHoldsForEachVCenter(t *testing.T) {
	t.Parallel()
	w := harness.New(t, harness.Flags("--vcenter-task-limit=2"))
	cluster, other := start(w, newCluster(w)), w.AddVCenter(vcenter.Options{})
	w.VCenter.Inject(vcenter.Fault{Kind: vcenter.BlockTask, Method: "CloneVM_Task"})
	machines := workers(cluster, 4)
	create(w, machines[:2])
	w.Until("two clones", func() bool { return len(w.VCenter.Tasks()) == 2 })
	create(w, machines[2:])
	for _, queued := range machines[2:] {
		w.WaitCondition(object.VSphereMachine, queued.Name, provisioned, "False", "WaitingForClone", "--vcenter-task-limit")
	}
	equal(t, "tasks, and their gauge", List{len(w.VCenter.Tasks()), w.Metric("capv_vcenter_tasks")}, List{2, 2})

	// A machine's own server and thumbprint take it to a vCenter that has room.
	abroad := cluster.Worker("abroad", Map{"server": other.Server(), "thumbprint": other.Thumbprint()})
	provision(w, abroad)
	equal(t, "VMs of the other vCenter", len(other.VMs()), 1)

	w.VCenter.ClearFaults()
	waitProvisioned(w, machines...)
	equal(t, "the most tasks at once", w.VCenter.PeakRunningTasks(), 2)
}

func TestASilentVCenterHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	// One worker, and no deadline that could free it: whatever shares it with the silent vCenter waits for ever.
	w := harness.New(t, harness.Flags("--vspherevm-concurrency=1", "--vspherecluster-concurrency=1", "--vspheremachine-concurrency=1", "--vcenter-timeout=1h"))
	silent := w.AddVCenter(vcenter.Options{})
	stuck := workers(start(w, clusterOn(w, silent)), 3)
	silence := silent.Silence()
	newcomer := clusterOn(w, silent)
	newcomer.Credentials.Set("stringData.username", "another@vsphere.local")
	silent.SetPassword("another@vsphere.local", vcenter.Password)
	w.Create(newcomer)
	create(w, stuck)
	w.Until("a cluster and a machine to wait on it, and others on them", func() bool {
		return silent.FaultHits(silence) >= 2 && w.Metric("workqueue_depth", `name="vspherevm"`) == 2
	})

	healthy := start(w, newCluster(w)).Worker("a")
	provision(w, healthy)
	remove(w, healthy)
	equal(t, "tasks of the silent vCenter", silent.Tasks(), List{})

	silent.ClearFault(silence)
	waitProvisioned(w, stuck...)
	w.WaitProvisioned(newcomer.Name)
}

func TestUnderTheTaskLimitAMachineIsFinishedBeforeOthersAreBegun(t *testing.T) {
	t.Parallel()
	w := harness.New(t, harness.Flags("--vcenter-task-limit=1"))
	machines := workers(start(w, newCluster(w)), 4)
	w.VCenter.Inject(vcenter.Fault{Kind: vcenter.BlockTask, Method: "CloneVM_Task"})
	create(w, machines[:1])
	w.Until("a clone", func() bool { return len(w.VCenter.Tasks()) == 1 })
	create(w, machines[1:])
	for _, queued := range machines[1:] {
		w.WaitCondition(object.VSphereMachine, queued.Name, provisioned, "False", "WaitingForClone", "--vcenter-task-limit")
	}

	w.VCenter.ClearFaults()
	waitProvisioned(w, machines...)
	tasks := w.VCenter.Tasks("CloneVM_Task", "PowerOnVM_Task")
	if !slices.ContainsFunc(tasks[:len(machines)], func(task vcenter.Task) bool { return task.Method == "PowerOnVM_Task" }) {
		t.Errorf("no VM was powered on until all were cloned: %v", tasks)
	}
	equal(t, "the most tasks at once", w.VCenter.PeakRunningTasks(), 1)
}
