package custody

// A VM whose machine is deleted is destroyed, or named in a condition.

import (
	"strings"
	"testing"

	"capv-rs/e2e/internal/fakes/vcenter"
	"capv-rs/e2e/internal/harness"
	"capv-rs/e2e/internal/object"
)

// waitTombstone waits until the VSphereCluster says that it looks out for the VM of a deleted machine.
func (s *site) waitTombstone(machine string) {
	s.t.Helper()
	s.WaitFor(object.VSphereCluster, s.cluster.Name, func(o object.Object) error {
		said := o.Condition(accountedFor)
		return harness.Expect(said.Reason == "AwaitingTombstones" && strings.Contains(said.Message, machine), "it has %s", said)
	})
}

func (s *site) waitAllAccountedFor() {
	s.t.Helper()
	s.WaitFor(object.VSphereCluster, s.cluster.Name, func(o object.Object) error {
		return harness.Expect(o.Condition(accountedFor) == object.Condition{}, "it has %s", o.Condition(accountedFor))
	})
}

func TestAVMWithANewBIOSUUIDIsStillDestroyed(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	seen, unseen := s.run("a"), s.run("b")
	change := func(vm vcenter.VM) {
		_, err := s.VCenter.ChangeBIOSUUID(vm.ID)
		s.Must(err)
	}
	change(seen)
	s.remove(seen.Name)
	s.waitDestroyed(seen)

	s.StopProvider()
	change(unseen)
	s.Delete(object.Machine, unseen.Name)
	s.start()
	s.waitMachineGone(unseen.Name)
	s.waitDestroyed(unseen)
}

func TestAVMThatWasOutOfSightDuringItsDeletionIsDestroyedWhenItTurnsUp(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name                string
		restored, restarted bool
	}{
		{name: "out of the inventory"},
		{name: "out of the inventory, and the provider restarts", restarted: true},
		{name: "unseen since a restore", restored: true},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t)
			vm := s.run("a")
			s.Must(s.VCenter.Hide(vm.ID))
			if c.restored {
				backup := s.backUp()
				s = s.afterItsLoss()
				s.restore(backup)
			}
			s.waitReason(vm.Name, "NotFoundByBIOSUUID")
			s.remove(vm.Name)
			s.waitTombstone(vm.Name)
			if c.restarted {
				s.restart()
				s.Settle()
			}

			s.Must(s.VCenter.Unhide(vm.ID))
			s.waitDestroyed(vm)
			s.waitAllAccountedFor()
		})
	}
}

func TestAnAccountThatCannotSeeTheFolderProvesNothing(t *testing.T) {
	t.Parallel()
	const folder = vcenter.Folder + "/team"
	source := newSite(t)
	source.Must(source.VCenter.AddFolder(folder))
	vm := source.run("a", Map{"folder": folder})
	s := source.afterItsLoss()
	s.Must(s.VCenter.Hide(vm.ID))
	show, err := s.VCenter.HideFolder(folder)
	s.Must(err)
	s.restore(source.backUp())

	s.Delete(object.Machine, vm.Name)
	s.waitReason(vm.Name, "Deleting", folder)
	s.Must(show())
	s.Must(s.VCenter.Unhide(vm.ID))
	s.waitDestroyed(vm)
	s.waitMachineGone(vm.Name)
}

func TestATombstoneIsCancelledByAMachineThatNamesItsVM(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	vm := s.run("a")
	backup := s.backUp()
	s.Must(s.VCenter.Hide(vm.ID))
	s.remove(vm.Name)
	s.waitTombstone(vm.Name)

	s.restore(backup)
	s.waitReason(vm.Name, "NotFoundByBIOSUUID")
	s.Must(s.VCenter.Unhide(vm.ID))
	s.waitInCharge(vm)
	s.waitAllAccountedFor()
	s.requireUntouched(vm)
}

func TestATombstoneInABackupCountsForNothing(t *testing.T) {
	t.Parallel()
	source := newSite(t)
	vm := source.run("a")
	source.Must(source.VCenter.Hide(vm.ID))
	source.remove(vm.Name)
	source.waitTombstone(vm.Name)
	s := source.afterItsLoss()
	s.Must(s.VCenter.Unhide(vm.ID))

	s.restore(source.backUp())
	s.WaitCondition(object.VSphereCluster, s.cluster.Name, accountedFor, "False", "UnknownVirtualMachines", vm.Name)
	s.removeCluster()
	s.requireUntouched(vm)
}

func TestAVMWithoutAnObjectIsNamedAndNeverDestroyedUnasked(t *testing.T) {
	t.Parallel()
	requireNamedAndLeft := func(s *site, vm vcenter.VM) {
		s.t.Helper()
		s.WaitCondition(object.VSphereCluster, s.cluster.Name, accountedFor, "False", "UnknownVirtualMachines", vm.Name)
		s.WaitReady(object.VSphereCluster, s.cluster.Name)
		s.removeCluster()
		s.requireUntouched(vm)
	}
	t.Run("it is newer than the backup", func(t *testing.T) {
		t.Parallel()
		source := newSite(t)
		backup := source.backUp()
		vm := source.run("a")
		target := source.afterItsLoss()
		target.restore(backup)
		requireNamedAndLeft(target, vm)
	})
	t.Run("its objects were forced out", func(t *testing.T) {
		t.Parallel()
		s := newSite(t)
		vm := s.run("a")
		s.forceOut(vm.Name)
		requireNamedAndLeft(s, vm)
	})
	t.Run("the first searches fail", func(t *testing.T) {
		t.Parallel()
		s := newSite(t)
		vm := s.run("a")
		fault := s.VCenter.Inject(vcenter.Fault{Kind: vcenter.Refuse, Method: "CreateContainerView"})
		s.forceOut(vm.Name)
		s.Until("a second search", func() bool { return s.VCenter.FaultHits(fault) > 1 })
		s.VCenter.ClearFault(fault)
		requireNamedAndLeft(s, vm)
	})
}

// forceOut removes a machine's objects without their finalizers having their say.
func (s *site) forceOut(machine string) {
	s.t.Helper()
	s.StopProvider()
	for _, kind := range []object.Kind{object.VSphereVM, object.VSphereMachine, object.Machine} {
		s.ForceDelete(kind, machine)
	}
	s.start()
}

// It is not parallel, because its provider manages every namespace.
func TestAPausedCopyInAnotherNamespaceDoesNotKeepTheOriginalsVM(t *testing.T) {
	s := newEmptySite(t, harness.Flags("--namespace="))
	s.createCluster()
	vm := s.run("a")
	copied := &site{World: s.Neighbour(), t: t, cluster: s.cluster}
	copied.apply(pausedCopy(s.backUp()))
	copied.WaitCondition(object.VSphereVM, vm.Name, "Paused", "True", "")

	s.remove(vm.Name)
	s.waitDestroyed(vm)
}

func TestAVMIsDestroyedThoughItsVSphereVMCannotBeMadeAgain(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	vm := s.run("a")
	s.StopProvider()
	s.ForceDelete(object.VSphereVM, vm.Name)
	s.deleteNamespace()
	s.waitDeleting(object.VSphereCluster, s.cluster.Name)
	s.waitDeleting(object.VSphereMachine, vm.Name)

	s.start()
	s.WaitNone(object.VSphereMachine, object.VSphereCluster)
	s.waitDestroyed(vm)
}
