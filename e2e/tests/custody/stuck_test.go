package custody

// Deletions that must finish, and waits that must say what they wait for.

import (
	"slices"
	"strings"
	"testing"

	"capv-rs/e2e/internal/fakes/vcenter"
	"capv-rs/e2e/internal/fixture"
	"capv-rs/e2e/internal/harness"
	"capv-rs/e2e/internal/object"
)

func TestAScaleDownStraightAfterACleanRestoreFinishes(t *testing.T) {
	t.Parallel()
	source := newSite(t, withNodes)
	deployment, stays, goes := source.runDeployment()
	s := source.afterItsLoss()

	s.restore(source.backUp())
	s.Patch(object.MachineDeployment, deployment, Map{"spec": Map{"replicas": 0}})
	s.waitMachineGone(goes.Name)
	s.waitDestroyed(goes)
	s.WaitGone(object.IPAddress, claimOf(goes.Name))
	s.waitInCharge(stays)
	s.requireUntouched(stays)
}

func TestAMachineWhoseDeletionIsHookedGetsNoVM(t *testing.T) {
	t.Parallel()
	const hook = "pre-terminate.delete.hook.machine.cluster.x-k8s.io/test"
	s := newSite(t, withNodes)
	s.StopProvider()
	name := s.add("a")
	s.WaitFor(object.VSphereMachine, name, func(o object.Object) error {
		return harness.Expect(len(o.GetOwnerReferences()) > 0, "it has no owner")
	})
	s.Patch(object.Machine, name, object.Annotations(hook, "test"))
	s.Delete(object.Machine, name)

	s.start()
	s.waitReason(name, "Deleting", "The Machine is being deleted")
	s.Patch(object.Machine, name, Map{"metadata": Map{"annotations": Map{hook: nil}}})
	s.waitMachineGone(name)
	harness.Equal(t, "the tasks", len(s.VCenter.Tasks()), 0)
}

func TestANamespaceThatHoldsItsOwnCABundleCanBeDeleted(t *testing.T) {
	t.Parallel()
	s := newSite(t, func(s *site) {
		s.Create(fixture.CABundle("vcenter", s.VCenter.CA()))
		s.cluster.Infra.Set("spec.thumbprint", nil)
	})
	vm := s.run("a")
	// The provider is down until the bundle is gone, so that it has no login left from before.
	s.StopProvider()
	s.deleteNamespace()
	s.WaitGone(object.ConfigMap, "vcenter")

	s.start()
	s.waitDestroyed(vm)
	s.WaitGone(object.Namespace, s.Namespace)
}

func TestMachinesFollowVCenterToANewAddress(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	inherited := s.run("a")
	// The templates of CAPV, and ours, name the server in every machine.
	named := s.run("b", Map{"server": s.VCenter.Server(), "thumbprint": s.VCenter.Thumbprint()})
	s.Must(s.VCenter.ChangeAddress())
	s.WaitCondition(object.VSphereCluster, s.cluster.Name, "VCenterAvailable", "False", "VCenterUnreachable")
	s.Delete(object.Machine, inherited.Name)
	s.waitDeleting(object.VSphereVM, inherited.Name)

	s.Patch(object.VSphereCluster, s.cluster.Name, Map{"spec": Map{"server": s.VCenter.Server()}})
	s.waitDestroyed(inherited)
	s.losePower(named)
	s.restart()
	s.DeleteCluster(s.cluster.Name)
	s.waitDestroyed(named)
}

func TestAClaimWhoseVSphereVMWasForcedOutCanBeDeleted(t *testing.T) {
	withAndWithoutPolicy(t, func(t *testing.T, policy bool, prepare func(*site)) {
		s := newSite(t, prepare)
		vm := s.run("a")
		claim := claimOf(vm.Name)
		s.forceOut(vm.Name)
		// Without the policy, the garbage collector has deleted the claim by now.
		if policy {
			s.WaitFor(object.IPAddressClaim, claim, func(o object.Object) error {
				free := len(o.Owners()) == 0 && !slices.Contains(o.GetFinalizers(), claimFinalizer)
				return harness.Expect(free && o.GetAnnotations()[retainedFor] != "", "it has %v", o.Get("metadata"))
			})
			harness.Equal(t, "the address kept", s.Get(object.IPAddress, claim).Str("spec.address"), firstAddress)
			s.Delete(object.IPAddressClaim, claim)
		}
		s.WaitNone(object.IPAddressClaim, object.IPAddress)
		s.requireUntouched(vm)
	})
}

func TestAClusterWithAVSphereMachineThatNeverHadAMachineCanBeDeleted(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.Create(s.cluster.Worker("a").Infra.Label(object.ClusterNameLabel, s.cluster.Name))
	s.Settle()
	s.Delete(object.Cluster, s.cluster.Name)
	s.WaitNone(object.VSphereCluster, object.Cluster)
}

func TestAMachineThatWasNeverClonedGoesThoughSearchesAreDenied(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	mistyped := s.add("a", Map{"template": "no-such-template"})
	s.waitReason(mistyped, "NotProvisioned", "no-such-template")
	for _, method := range []string{"FindByUuid", "FindAllByUuid", "FindByInventoryPath", "FindChild", "CreateContainerView"} {
		s.VCenter.Inject(vcenter.Fault{Kind: vcenter.Refuse, Method: method, Privilege: "System.View"})
	}
	s.restart()
	denied := s.add("b")
	s.waitReason(denied, "NotProvisioned", "System.View")

	s.remove(mistyped)
	s.remove(denied)
	s.WaitNone(object.IPAddressClaim, object.IPAddress)
	harness.Equal(t, "the tasks", s.VCenter.Tasks(), []vcenter.Task{})
}

func TestAnOrphanedVMIsRemoved(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	vm := s.run("a")
	s.Must(s.VCenter.Orphan(vm.ID))
	s.remove(vm.Name)
	harness.Equal(t, "the VMs left", s.VMNames(), nil)
}

func TestAVMThatIsOutOfReachIsWaitedFor(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	vms := map[string]vcenter.VM{"inaccessible": s.run("a"), "disconnected": s.run("b")}
	for state, vm := range vms {
		s.Must(s.VCenter.SetConnectionState(vm.ID, state))
		s.Delete(object.Machine, vm.Name)
	}
	for state, vm := range vms {
		s.waitReason(vm.Name, "Deleting", state)
	}
	// This takes longer than the grace period.
	s.Settle()
	for state, vm := range vms {
		s.waitReason(vm.Name, "Deleting", state)
		s.requireUntouched(vm)
		s.Must(s.VCenter.SetConnectionState(vm.ID, "connected"))
		s.waitDestroyed(vm)
		s.waitMachineGone(vm.Name)
	}
}

func TestADeletionSaysWhatItWaitsFor(t *testing.T) {
	t.Parallel()
	const foreignFinalizer = "example.com/backup"
	for _, c := range []struct {
		name, word string
		// obstruct makes a machine whose deletion will wait until release is called.
		obstruct func(s *site) (machine string, release func())
	}{
		{"a clone", "clon", func(s *site) (string, func()) {
			release := s.block(cloneTask)
			name := s.add("a")
			s.waitRunningTask(cloneTask)
			return name, release
		}},
		{"a paused VSphereVM", "paused", func(s *site) (string, func()) {
			name := s.run("a").Name
			s.Patch(object.VSphereVM, name, object.Annotations(object.PausedAnnotation, "true"))
			return name, func() { s.Patch(object.VSphereVM, name, object.Annotations(object.PausedAnnotation, nil)) }
		}},
		{"a foreign finalizer", foreignFinalizer, func(s *site) (string, func()) {
			name := s.run("a").Name
			s.Edit(object.VSphereVM, name, func(o object.Object) { o.SetFinalizers(append(o.GetFinalizers(), foreignFinalizer)) })
			return name, func() {
				s.Edit(object.VSphereVM, name, func(o object.Object) {
					o.SetFinalizers(slices.DeleteFunc(o.GetFinalizers(), func(finalizer string) bool { return finalizer == foreignFinalizer }))
				})
			}
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t)
			name, release := c.obstruct(s)
			s.Delete(object.Machine, name)
			s.WaitFor(object.VSphereMachine, name, func(o object.Object) error {
				said := o.Condition(object.VMProvisioned)
				if said.Reason == "Deleting" && said.Message == "" {
					t.Fatalf("%s has %s, with no message", o, said)
				}
				return harness.Expect(said.Reason == "Deleting" && strings.Contains(strings.ToLower(said.Message), c.word), "it has %s", said)
			})
			release()
			s.waitMachineGone(name)
			harness.Equal(t, "the VMs left", s.VMNames(), nil)
		})
	}
}

func TestAVSphereClusterWithoutAClusterSaysSo(t *testing.T) {
	t.Parallel()
	s := newEmptySite(t)
	s.Create(s.cluster.Credentials, s.cluster.Infra)
	s.WaitCondition(object.VSphereCluster, s.cluster.Name, "VCenterAvailable", "Unknown", "WaitingForCluster", "Cluster")
	s.Create(s.cluster.Cluster)
	s.WaitReady(object.VSphereCluster, s.cluster.Name)
}
