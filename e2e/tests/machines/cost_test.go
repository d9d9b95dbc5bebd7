package machines

import (
	"net/http"
	"testing"
	"time"

	"capv-rs/e2e/internal/fakes/apiproxy"
	"capv-rs/e2e/internal/fakes/vcenter"
	"capv-rs/e2e/internal/harness"
	"capv-rs/e2e/internal/object"
)

// TestTheCallsAndWritesOfOneMachinesLife counts for a second machine, since the first also pays for the login, the
// change stream and the inventory lookups.
func TestTheCallsAndWritesOfOneMachinesLife(t *testing.T) {
	t.Parallel()
	w := harness.New(t, harness.VCenter(vcenter.Options{Latency: 10 * time.Millisecond, CloneTime: time.Second, BootTime: time.Second}))
	cluster := w.CreateCluster()
	first := cluster.ControlPlane("first")
	w.Run(first)
	w.WaitBootstrapDataErased(first.Name)
	machine := cluster.Worker("second")

	measure := func(what string, maxCalls, maxWrites int, tasks []string, act func()) {
		t.Helper()
		// Ended tasks leave the change stream some seconds later.
		w.Until("the earlier tasks to be let go", func() bool { return w.VCenter.ViewMembers()["Task"] == 0 })
		w.Settle()
		w.API.Reset()
		w.VCenter.ResetCalls()
		before := len(w.VCenter.Tasks())
		act()
		w.Settle()
		// How events fall into the stream's answers, and whether core gets a write in first, is a matter of timing.
		calls := w.VCenter.TotalCalls() - w.VCenter.Calls()["WaitForUpdatesEx"]
		writes := w.API.Calls().Matching(apiproxy.Match{Writes: true, Where: func(c apiproxy.Call) bool { return c.Status != http.StatusConflict }})
		t.Logf("%s: vCenter %v, Kubernetes %v", what, w.VCenter.Calls(), w.API.Calls().Counts())
		if calls > maxCalls {
			t.Errorf("%s took %d vCenter calls, want at most %d", what, calls, maxCalls)
		}
		if len(writes) > maxWrites {
			t.Errorf("%s took %d writes, want at most %d:%s", what, len(writes), maxWrites, writes)
		}
		var started []string
		for _, task := range w.VCenter.Tasks()[before:] {
			started = append(started, task.Method)
		}
		harness.EqualIgnoringEmpty(t, "tasks of "+what, started, tasks)
	}

	// Erasing the bootstrap data takes three calls: the task, following it, and reading the VM afterwards.
	measure("creating", 13+3, 12, []string{"CloneVM_Task", "ReconfigVM_Task", "PowerOnVM_Task", "ReconfigVM_Task"}, func() {
		w.Run(machine)
		w.WaitBootstrapDataErased(machine.Name)
	})
	measure("a change that means nothing", 0, 0, nil, func() {
		for _, kind := range []object.Kind{object.Machine, object.VSphereMachine, object.VSphereVM} {
			w.Patch(kind, machine.Name, object.Annotations("example.com/note", "hello"))
		}
	})
	measure("deleting", 8, 7, []string{"PowerOffVM_Task", "Destroy_Task"}, func() {
		w.Delete(object.Machine, machine.Name)
		w.WaitGone(object.Machine, machine.Name)
	})
	measure("a restart", 30, 0, nil, func() { w.RestartProvider() })
}
