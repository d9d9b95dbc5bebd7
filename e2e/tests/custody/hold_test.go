package custody

// Deletions that nobody meant: the garbage collector's, of objects whose owners' UIDs are stale.

import (
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"

	"capv-rs/e2e/internal/fakes/apiproxy"
	"capv-rs/e2e/internal/fakes/vcenter"
	"capv-rs/e2e/internal/fixture"
	"capv-rs/e2e/internal/harness"
	"capv-rs/e2e/internal/object"
)

// applyUntilCollected applies an export over live objects. Controllers race the garbage collector to repair each owner
// reference, so it does that again until the collector has won for the machine's VSphereMachine or its Machine.
func (s *site) applyUntilCollected(export object.Objects, machine string) {
	s.t.Helper()
	s.Until("the garbage collector to delete "+machine, func() bool {
		if o, err := s.TryGet(object.VSphereMachine, machine); err != nil || o.Deleting() {
			return true
		}
		s.apply(export)
		return false
	})
}

// newHeldRestore applies an export in a second management cluster, after the loss of the first.
func newHeldRestore(t *testing.T, changes ...func(*site)) (*site, vcenter.VM) {
	t.Helper()
	source := newSite(t)
	vm := source.run("a")
	target := source.afterItsLoss()
	for _, change := range changes {
		change(target)
	}
	target.apply(pausedCopy(source.export()))
	target.waitDeleting(object.VSphereMachine, vm.Name)
	// A hold shows while paused too.
	target.waitHeld(vm)
	target.unpause()
	target.waitHeld(vm)
	return target, vm
}

func TestAnOldExportAppliedOverLiveObjectsDestroysNothing(t *testing.T) {
	t.Parallel()
	t.Run("after a clean restore", func(t *testing.T) {
		t.Parallel()
		source := newSite(t)
		vm := source.run("a")
		target := source.afterItsLoss()
		target.restore(source.backUp())
		target.waitInCharge(vm)

		target.applyUntilCollected(source.export(), vm.Name)
		target.waitHeld(vm)
	})
	// Here the objects are older than their VM, as no restored ones are: age plays no part in a hold.
	for name, down := range map[string]bool{"over the objects that made the VM": false, "while the provider is down": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t)
			vm := s.run("a")
			export := s.export()
			for _, o := range export {
				for _, owner := range o.Items("metadata.ownerReferences") {
					owner.Set("uid", uuid.NewUUID())
				}
			}
			if down {
				s.StopProvider()
			}
			s.applyUntilCollected(export, vm.Name)
			if down {
				s.waitDeleting(object.VSphereVM, vm.Name)
				s.start()
			}
			s.waitHeld(vm)
		})
	}
}

// newDeployment returns a site whose one VM belongs to a MachineDeployment, and whose provider is down.
func newDeployment(t *testing.T) (s *site, deployment, set string, vm vcenter.VM) {
	t.Helper()
	s = newSite(t, withNodes)
	deployment, _, vm = s.runDeployment()
	s.WaitBootstrapDataErased(vm.Name)
	s.StopProvider()
	return s, deployment, s.List(object.MachineSet)[0].GetName(), vm
}

// outdateOwner does to one object what an old export does.
func (s *site) outdateOwner(kind object.Kind, name string) {
	s.t.Helper()
	s.Edit(kind, name, func(o object.Object) { o.Items("metadata.ownerReferences")[0].Set("uid", uuid.NewUUID()) })
}

// Neither a MachineSet nor a MachineDeployment waits for a dependant that names it by another UID.
func TestAStaleReferenceToAnOwnerThatHasGoneSinceIsEvidence(t *testing.T) {
	t.Parallel()
	t.Run("to a MachineSet", func(t *testing.T) {
		t.Parallel()
		s, _, set, vm := newDeployment(t)
		s.outdateOwner(object.MachineSet, set)
		s.waitDeleting(object.VSphereMachine, vm.Name)
		s.outdateOwner(object.Machine, vm.Name)
		s.WaitGone(object.MachineSet, set)
		s.start()
		s.waitHeld(vm)
	})
	t.Run("to a MachineDeployment", func(t *testing.T) {
		t.Parallel()
		s, deployment, set, vm := newDeployment(t)
		s.outdateOwner(object.MachineSet, set)
		s.waitDeleting(object.VSphereMachine, vm.Name)
		s.Delete(object.MachineDeployment, deployment)
		s.WaitGone(object.MachineDeployment, deployment)
		s.start()
		s.waitHeld(vm)
	})
}

func TestAnOwnerThatIsMerelyGoneIsNoEvidence(t *testing.T) {
	t.Parallel()
	for _, kind := range []object.Kind{object.MachineSet, object.MachineDeployment} {
		t.Run(kind.Name, func(t *testing.T) {
			t.Parallel()
			s, deployment, _, vm := newDeployment(t)
			s.Delete(object.MachineDeployment, deployment)
			s.waitDeleting(object.VSphereMachine, vm.Name)
			s.ForceDelete(kind, s.List(kind)[0].GetName())
			s.start()
			s.waitDestroyed(vm)
		})
	}
}

func TestAnExportOfAClusterThatHasAnOwnerDestroysNothing(t *testing.T) {
	t.Parallel()
	for name, owner := range map[string]object.Object{
		"that the provider may read": object.New(object.ConfigMap, "owner", nil),
		// As with Rancher's kind, the provider's role has no rule for this one.
		"that the provider may not read": fixture.Pool("owner", ""),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			source := newSite(t, func(s *site) {
				s.AllowForbidden(apiproxy.Match{Verb: "get", Resource: "pools"})
				created := owner.Copy()
				s.Create(created)
				s.cluster.Cluster.SetOwnerReferences([]metav1.OwnerReference{created.AsOwner()})
			})
			vm := source.run("a")
			target := source.afterItsLoss()

			target.apply(object.Objects{owner})
			target.apply(pausedCopy(source.export()))
			target.waitDeleting(object.Cluster, target.cluster.Name)
			target.waitDeleting(object.VSphereMachine, vm.Name)
			target.unpause()
			target.waitHeld(vm)
		})
	}
}

func TestAHoldOutlastsItsClusterAndItsNamespace(t *testing.T) {
	t.Parallel()
	t.Run("the Cluster is deleted, and then the VM on purpose", func(t *testing.T) {
		t.Parallel()
		s, vm := newHeldRestore(t)
		s.Delete(object.Cluster, s.cluster.Name)
		s.restart()
		s.waitHeld(vm)

		s.Patch(object.VSphereMachine, vm.Name, object.Annotations(onDelete, "destroy"))
		s.waitDestroyed(vm)
		s.WaitNone(object.VSphereVM, object.VSphereMachine, object.VSphereCluster, object.Cluster)
	})
	t.Run("the namespace is deleted, and then the VM retained", func(t *testing.T) {
		t.Parallel()
		s, vm := newHeldRestore(t)
		s.deleteNamespace()
		s.waitDeleting(object.Cluster, s.cluster.Name)
		s.waitHeld(vm)
		s.restart()
		s.waitHeld(vm)

		s.Patch(object.VSphereMachine, vm.Name, object.Annotations(onDelete, "retain"))
		s.WaitNone(object.VSphereVM, object.VSphereMachine, object.VSphereCluster, object.Cluster)
		s.requireUntouched(vm)
	})
}

// The original's provider is gone, so nobody would refuse a request for the VM: only the pause protects it.
func TestAPausedCopyStaysPausedWhenItsClusterVanishes(t *testing.T) {
	t.Parallel()
	source := newSite(t)
	vm := source.run("a")
	s := source.afterItsLoss()
	tasks := source.VCenter.Tasks()
	s.apply(pausedCopy(source.backUp()))
	s.WaitCondition(object.VSphereVM, vm.Name, "Paused", "True", "")

	s.deleteNamespace()
	for _, kind := range []object.Kind{object.VSphereMachine, object.VSphereVM} {
		s.waitDeleting(kind, vm.Name)
	}
	s.ForceDelete(object.Cluster, s.cluster.Name)
	saysHowToGoOn := func(o object.Object) error {
		s.requireUntouched(vm)
		for _, condition := range o.Conditions() {
			if o.Is("Paused") && strings.Contains(condition.Message, onDelete) {
				return nil
			}
		}
		return harness.Expect(false, "it has %v", o.Conditions())
	}
	s.WaitFor(object.VSphereVM, vm.Name, saysHowToGoOn)
	s.restart()
	s.Settle()
	s.WaitFor(object.VSphereVM, vm.Name, saysHowToGoOn)

	s.Patch(object.VSphereMachine, vm.Name, object.Annotations(onDelete, "retain"))
	s.WaitNone(object.VSphereVM, object.VSphereMachine)
	harness.Equal(t, "the tasks", s.VCenter.Tasks(), tasks)
}

func TestRetainReachesAVSphereVMThatTheCacheDoesNotShowYet(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	vm := s.run("a")
	s.StopProvider()
	late := s.Get(object.VSphereVM, vm.Name)
	late.SetResourceVersion("")
	s.LoseMachineAndVSphereVM(vm.Name)
	s.Patch(object.VSphereMachine, vm.Name, object.Annotations(onDelete, "retain"))
	s.start()
	s.WaitSynced()

	release := s.API.HoldWatches("vspherevms")
	s.Create(late)
	s.Delete(object.VSphereMachine, vm.Name)
	s.Until("the deletion to reach the VSphereVM", func() bool {
		o, err := s.TryGet(object.VSphereVM, vm.Name)
		return err != nil || o.Deleting()
	})
	release()
	s.waitMachineGone(vm.Name)
	s.requireUntouched(vm)
	harness.Equal(t, "the deletions by the provider", len(s.API.History().Matching(apiproxy.Match{Verb: "delete", Resource: "vspherevms"})), 1)
}

func TestRetainInABackupOutlastsTheRestore(t *testing.T) {
	t.Parallel()
	source := newSite(t)
	vm := source.run("a")
	source.Patch(object.VSphereMachine, vm.Name, object.Annotations(onDelete, "retain"))
	target := source.afterItsLoss()
	target.restore(source.backUp())
	target.waitInCharge(vm)

	target.removeCluster()
	target.requireUntouched(vm)
}
