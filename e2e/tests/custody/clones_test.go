package custody

// Clones that outlast the provider's knowledge of them.

import (
	"testing"

	"capv-rs/e2e/internal/fakes/vcenter"
	"capv-rs/e2e/internal/harness"
	"capv-rs/e2e/internal/object"
)

func TestACloneThatVCenterForgotIsDestroyedWhenItArrives(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	release := s.block(cloneTask)
	name := s.add("a")
	s.waitRunningTask(cloneTask)
	s.Delete(object.Machine, name)
	s.waitDeleting(object.VSphereVM, name)
	s.Must(s.VCenter.Restart())
	s.waitMachineGone(name)
	s.waitTombstone(name)

	release()
	s.Until("the VM to be destroyed", func() bool { return len(s.VCenter.Tasks(destroyTask)) > 0 && s.VMNames() == nil })
	s.waitAllAccountedFor()
	harness.Equal(t, "the power-ons", s.VCenter.Tasks(powerOnTask), []vcenter.Task{})
}

func TestAHalfBuiltVMIsNeverBound(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name                      string
		forgotten, fails, deleted bool
	}{
		{name: "the clone succeeds"},
		{name: "the clone succeeds, and vCenter has forgotten it", forgotten: true},
		{name: "the clone fails", fails: true},
		{name: "the machine is deleted", deleted: true},
		{name: "the machine is deleted, and vCenter has forgotten the clone", deleted: true, forgotten: true},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t)
			s.VCenter.ShowUnfinishedClones(true)
			release := s.block(cloneTask)
			if c.fails {
				s.VCenter.Inject(vcenter.Fault{Kind: vcenter.FailTask, Method: cloneTask, Times: 1})
			}
			// The provider dies before it learns of its task, so its successor finds the VM and no trace of the clone.
			s.VCenter.AfterCall(func(request vcenter.Request) {
				if request.Method == cloneTask {
					s.VCenter.AfterCall(nil)
					s.Provider.Kill()
				}
			})
			name := s.add("a")
			s.waitRunningTask(cloneTask)
			s.Until("the provider to die", func() bool {
				_, err := s.Provider.Metrics()
				return err != nil
			})
			if c.forgotten {
				s.Must(s.VCenter.Restart())
			}
			if c.deleted {
				s.Delete(object.Machine, name)
			}
			s.restart()
			s.Settle()
			harness.Equal(t, "the number of tasks", len(s.VCenter.Tasks()), 1)
			if o, err := s.TryGet(object.VSphereVM, name); err == nil || !c.deleted {
				s.Must(err)
				harness.Equal(t, "the biosUUID and the vmRef", o.Str("spec.biosUUID")+o.Str("status.vmRef"), "")
			}

			release()
			if c.deleted {
				s.Until("the VM to be destroyed", func() bool { return len(s.VCenter.Tasks(destroyTask)) > 0 && s.VMNames() == nil })
				s.waitMachineGone(name)
				return
			}
			machine := s.WaitReady(object.VSphereMachine, name)
			harness.Equal(t, "the VMs", s.VMNames(), []string{name})
			harness.Equal(t, "the providerID", machine.Str("spec.providerID"), "vsphere://"+s.VM(name).BIOSUUID)
		})
	}
}
