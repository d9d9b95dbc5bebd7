package resilience

// Each fault strikes a create and a delete: there is exactly one VM, then none, and no claim is left.

import (
	"slices"
	"testing"
	"time"

	"capv-rs/e2e/internal/fakes/apiproxy"
	"capv-rs/e2e/internal/fakes/vcenter"
	"capv-rs/e2e/internal/harness"
	"capv-rs/e2e/internal/object"
)

// injectOnce injects a fault into the next call of a method. The end of the test requires that there was one.
func (f *fleet) injectOnce(kind vcenter.FaultKind, method string) vcenter.FaultID {
	id := f.VCenter.Inject(vcenter.Fault{Kind: kind, Method: method, Times: 1})
	f.t.Cleanup(func() { harness.Equal(f.t, "the hits of "+string(kind)+" on "+method, f.VCenter.FaultHits(id), 1) })
	return id
}

func (f *fleet) waitRunningTask(method string) {
	f.t.Helper()
	f.Until(method+" to run", func() bool {
		return slices.ContainsFunc(f.VCenter.Tasks(method), func(task vcenter.Task) bool { return task.State == "running" })
	})
}

// waitDestroyed waits for a deleted machine to go, and requires that its one VM went too.
func (f *fleet) waitDestroyed(vm vcenter.VM) {
	f.t.Helper()
	f.waitGone(vm.Name)
	f.requireDestroyed(vm)
	harness.Equal(f.t, "the VMs left", f.VMNames(), nil)
	harness.Equal(f.t, "the number of clones", f.clones(vm.Name), 1)
}

func TestLostRepliesLoseNoVM(t *testing.T) {
	t.Parallel()
	f := newFleet(t, vcenter.Options{})
	cloning := f.injectOnce(vcenter.BlockTask, cloneTask)
	for _, method := range []string{cloneTask, reconfigTask, powerOnTask, powerOffTask, destroyTask} {
		f.injectOnce(vcenter.LoseReply, method)
	}
	name := f.add("a")
	f.WaitCondition(object.VSphereMachine, name, vmProvisioned, "False", "WaitingForClone", "may have been started")
	f.VCenter.ClearFault(cloning)
	vm := f.waitUp(name)
	f.Delete(object.Machine, name)
	f.waitDestroyed(vm)
}

func TestAMachineDeletedAfterALostCloneReplyLeaksNoVM(t *testing.T) {
	t.Parallel()
	f := newFleet(t, vcenter.Options{})
	cloning := f.injectOnce(vcenter.BlockTask, cloneTask)
	f.injectOnce(vcenter.LoseReply, cloneTask)
	name := f.add("a")
	f.waitRunningTask(cloneTask)
	f.Delete(object.Machine, name)
	f.WaitCondition(object.VSphereVM, name, vmProvisioned, "False", "Deleting", "may have been started")
	f.VCenter.ClearFault(cloning)
	f.waitGone(name)
	harness.Equal(t, "the VMs left", f.VMNames(), nil)
	harness.Equal(t, "the number of clones", f.clones(name), 1)
	harness.Equal(t, "the number of destroys", len(f.VCenter.Tasks(destroyTask)), 1)
}

func TestAFailedTaskIsReportedAndTriedAgain(t *testing.T) {
	t.Parallel()
	f := newFleet(t, vcenter.Options{})
	// A machine each, since the delay grows with every failure of one machine.
	pairs := [][2]string{{cloneTask, destroyTask}, {reconfigTask, reconfigTask}, {powerOnTask, powerOffTask}}
	var names []string
	for i, pair := range pairs {
		f.injectOnce(vcenter.FailTask, pair[0])
		names = append(names, f.add(string(rune('a'+i))))
	}
	var vms []vcenter.VM
	var volumes []string
	for _, name := range names {
		vm := f.waitUp(name)
		volume, err := f.VCenter.AttachForeignDisk(vm.ID)
		f.Must(err)
		vms, volumes = append(vms, vm), append(volumes, volume)
	}
	reported := func(name string) bool {
		return slices.ContainsFunc(f.Events(object.VSphereMachine, name), func(event object.Object) bool { return event.Str("reason") == "TaskFailed" })
	}
	f.Until("the Event TaskFailed", func() bool { return slices.ContainsFunc(names, reported) })
	for i, vm := range vms {
		f.VCenter.Inject(vcenter.Fault{Kind: vcenter.FailTask, Method: pairs[i][1], This: vm.ID, Times: 1})
		f.Delete(object.Machine, vm.Name)
	}
	for i, vm := range vms {
		f.waitGone(vm.Name)
		f.requireDestroyed(vm)
		harness.Equal(t, "the foreign disk exists", f.VCenter.FileExists(volumes[i]), true)
	}
	harness.Equal(t, "the VMs left", f.VMNames(), nil)
	failed := slices.DeleteFunc(f.VCenter.Tasks(), func(task vcenter.Task) bool { return task.State != "error" })
	harness.Equal(t, "the number of failed tasks", len(failed), 2*len(pairs))
}

func TestWatchesTenSecondsLateLoseNoVM(t *testing.T) {
	t.Parallel()
	f := newFleet(t, vcenter.Options{})
	f.API.DelayWatches("", 10*time.Second)
	name := f.add("a")
	f.WaitExists(object.VSphereVM, name)
	vm := f.waitUp(name)
	f.Delete(object.Machine, name)
	f.waitDestroyed(vm)
}

func TestAnExpiredSessionLosesNoVM(t *testing.T) {
	t.Parallel()
	f := newFleet(t, vcenter.Options{})
	// The task ends while nobody is watching.
	expireDuring := func(method string, blocked vcenter.FaultID) {
		f.waitRunningTask(method)
		f.VCenter.ExpireSessions()
		f.VCenter.ClearFault(blocked)
	}
	cloning, destroying := f.injectOnce(vcenter.BlockTask, cloneTask), f.injectOnce(vcenter.BlockTask, destroyTask)
	name := f.add("a")
	expireDuring(cloneTask, cloning)
	vm := f.waitUp(name)
	f.VCenter.ExpireSessions()
	f.Delete(object.Machine, name)
	expireDuring(destroyTask, destroying)
	f.waitDestroyed(vm)
	harness.Equal(t, "the provider logged in again", f.VCenter.Calls()["Login"] > 2, true)
}

func TestASilentVCenterLosesNoVM(t *testing.T) {
	t.Parallel()
	f := newFleet(t, vcenter.Options{}, "--vcenter-timeout=3s")
	f.VCenter.AfterCall(func(request vcenter.Request) {
		if request.Method == cloneTask {
			f.VCenter.Silence()
		}
	})
	name := f.add("a")
	f.WaitCondition(object.VSphereMachine, name, vmProvisioned, "False", "NotProvisioned", f.VCenter.Server())
	f.VCenter.ClearFaults()
	vm := f.waitUp(name)

	f.VCenter.Silence()
	f.Delete(object.Machine, name)
	f.WaitCondition(object.VSphereMachine, name, vmProvisioned, "False", "Deleting", f.VCenter.Server(), onDelete)
	harness.Equal(t, "the claim exists", f.Exists(object.IPAddressClaim, name+"-0-0"), true)
	f.VCenter.ClearFaults()
	f.waitDestroyed(vm)
}

// restartAPIServer kills the shared API server, calls meanwhile, and starts it again. No test may run in parallel.
func (f *fleet) restartAPIServer(meanwhile func()) {
	f.t.Helper()
	management, err := harness.Local(f.t).ManagementCluster(harness.SharedManagement)
	f.Must(err)
	management.Process.Kill()
	killed := time.Now()
	meanwhile()
	f.Must(management.Restart())
	// A server that is starting refuses everyone until it has read the roles.
	ready := time.Now()
	f.AllowForbidden(apiproxy.Match{Where: func(call apiproxy.Call) bool { return call.Time.After(killed) && call.Time.Before(ready) }})
	f.Eventually("the API server to serve our kinds", func() error {
		_, err := f.TryList(object.ClusterKinds...)
		return err
	})
}

func TestAnAPIServerRestartLosesNoVM(t *testing.T) {
	f := newFleet(t, vcenter.Options{})
	old := f.waitUp(f.add("old"))
	f.injectOnce(vcenter.BlockTask, cloneTask)
	f.injectOnce(vcenter.BlockTask, destroyTask)
	name := f.add("new")
	f.Delete(object.Machine, old.Name)
	f.waitRunningTask(cloneTask)
	f.waitRunningTask(destroyTask)

	// Both tasks end when their results cannot be written down.
	f.restartAPIServer(f.VCenter.ClearFaults)
	vm := f.waitUp(name)
	f.waitGone(old.Name)
	f.requireDestroyed(old)
	f.Delete(object.Machine, name)
	f.waitDestroyed(vm)
}

func TestAVMHiddenDuringItsDeletionIsStillDestroyed(t *testing.T) {
	t.Parallel()
	f := newFleet(t, vcenter.Options{}, "--missing-vm-grace-period=1h")
	name := f.add("a")
	vm := f.waitUp(name)
	f.Must(f.VCenter.Hide(vm.ID))
	f.Delete(object.Machine, name)
	f.WaitCondition(object.VSphereVM, name, vmProvisioned, "False", "Deleting", "missing for 3600 s")
	harness.Equal(t, "the claim is being deleted", f.Get(object.IPAddressClaim, name+"-0-0").Deleting(), false)
	f.Must(f.VCenter.Unhide(vm.ID))
	f.waitDestroyed(vm)
}

func TestAVMHiddenJustAfterItsCloneIsNotClonedAgain(t *testing.T) {
	t.Parallel()
	f := newFleet(t, vcenter.Options{}, "--missing-vm-grace-period=1h")
	cloning := f.injectOnce(vcenter.BlockTask, cloneTask)
	name := f.add("a")
	f.WaitFor(object.VSphereVM, name, func(o object.Object) error { return harness.Expect(o.Str("status.taskRef") != "", "it has no task") })
	f.Provider.Kill()
	f.VCenter.ClearFault(cloning)
	f.Until("the clone to end", func() bool { return len(f.VCenter.VMs()) == 1 })
	hidden := f.VM(name)
	f.Must(f.VCenter.Hide(hidden.ID))

	f.StartProvider(f.flags...)
	f.WaitCondition(object.VSphereVM, name, vmProvisioned, "False", "WaitingForClone", "missing for 3600 s")
	f.Must(f.VCenter.Unhide(hidden.ID))
	harness.Equal(t, "the VM", f.waitUp(name).ID, hidden.ID)
}
