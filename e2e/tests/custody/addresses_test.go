package custody

// Two running VMs never get one address. Every site checks that at each boot; these scenarios provoke it, with the
// release's admission policy and without it, as after an image swap.

import (
	"bytes"
	"slices"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"capv-rs/e2e/internal/fakes/apiproxy"
	"capv-rs/e2e/internal/fakes/vcenter"
	"capv-rs/e2e/internal/harness"
	"capv-rs/e2e/internal/object"
)

// withAndWithoutPolicy runs a scenario twice. It must pass each site that it makes to prepare, before anything else.
func withAndWithoutPolicy(t *testing.T, scenario func(t *testing.T, policy bool, prepare func(*site))) {
	t.Parallel()
	for name, policy := range map[string]bool{"with the policy": true, "without the policy": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			scenario(t, policy, func(s *site) { s.setPolicy(policy) })
		})
	}
}

// setPolicy waits until the policy does or does not protect the claims of the namespace. The policy is the whole
// management cluster's, so its binding is made to pass over namespaces with a label.
func (s *site) setPolicy(applies bool) {
	s.t.Helper()
	if !applies {
		const label = "example.com/without-policy"
		binding := object.Kind{APIVersion: "admissionregistration.k8s.io/v1", Name: "ValidatingAdmissionPolicyBinding", ClusterScoped: true}
		s.Patch(binding, "capv-keep-address-claims", Map{"spec": Map{"matchResources": Map{"namespaceSelector": Map{
			"matchExpressions": List{Map{"key": label, "operator": "DoesNotExist"}},
		}}}})
		s.Patch(object.Namespace, s.Namespace, object.Labels(label, "true"))
	}
	probe := object.New(object.IPAddressClaim, "probe", Map{"spec": Map{"poolRef": Map{"apiGroup": "example.com", "kind": "None", "name": "none"}}})
	s.Create(probe)
	s.Eventually("the policy to follow", func() error {
		// The provider may take its finalizer off a claim that no VSphereVM has.
		s.Patch(object.IPAddressClaim, probe.GetName(), Map{"metadata": Map{"finalizers": List{claimFinalizer}}})
		err := s.Client.Delete(s.t.Context(), probe.Unstructured, client.DryRunAll)
		return harness.Expect(applies && apierrors.IsForbidden(err) || !applies && err == nil, "a deletion gives %v", err)
	})
	s.ForceDelete(object.IPAddressClaim, probe.GetName())
}

// addNewcomer creates a machine in a second cluster that shares the pool, and returns its name.
func (s *site) addNewcomer() string {
	s.t.Helper()
	machine := s.StartCluster(s.NewClusterWithoutNodes()).Worker("new", fromPool())
	s.Create(machine)
	return machine.Name
}

// waitStartedBeside waits until a machine runs, on another address than the VM's.
func (s *site) waitStartedBeside(machine string, vm vcenter.VM) {
	s.t.Helper()
	s.WaitReady(object.VSphereMachine, machine)
	if got := addressesOf(s.VM(machine)); len(got) != 1 || slices.Equal(got, addressesOf(vm)) {
		s.t.Errorf("%s has %v, and %s has %v", machine, got, vm.Name, addressesOf(vm))
	}
}

// waitKeptOff waits until a machine says that the VM has its address, and requires that it has not been started.
func (s *site) waitKeptOff(machine string, vm vcenter.VM) {
	s.t.Helper()
	s.WaitFor(object.VSphereMachine, machine, func(o object.Object) error {
		if o.Is("Ready") {
			s.t.Fatalf("%s was started with %v", machine, o.Get("status.addresses"))
		}
		said := o.Condition(object.VMProvisioned)
		return harness.Expect(said.Reason == "AddressInUse", "it has %s", said)
	})
	s.waitReason(machine, "AddressInUse", addressesOf(vm)[0], vm.Name)
	for _, task := range s.VCenter.Tasks(powerOnTask) {
		harness.Equal(s.t, "whether the power-on "+task.ID+" is "+machine+"'s", task.Name == machine, false)
	}
}

func TestAForegroundDeletionWithASlowPowerOffSharesNoAddress(t *testing.T) {
	withAndWithoutPolicy(t, func(t *testing.T, policy bool, prepare func(*site)) {
		s := newSite(t, prepare)
		vm := s.run("a")
		release := s.block(powerOffTask)
		cluster := s.Get(object.Cluster, s.cluster.Name)
		s.Must(s.Client.Delete(t.Context(), cluster.Unstructured, client.PropagationPolicy(metav1.DeletePropagationForeground)))
		s.waitRunningTask(powerOffTask)
		// The provider may have deleted the VSphereVM before the garbage collector came to it. This is the worse order.
		s.Must(s.Client.Delete(t.Context(), s.Get(object.VSphereVM, vm.Name).Unstructured, client.PropagationPolicy(metav1.DeletePropagationForeground)))
		if !policy {
			s.WaitGone(object.IPAddress, claimOf(vm.Name))
		}

		newcomer := s.addNewcomer()
		if policy {
			s.waitStartedBeside(newcomer, vm)
		} else {
			s.waitKeptOff(newcomer, vm)
		}
		release()
		s.waitDestroyed(vm)
		s.WaitReady(object.VSphereMachine, newcomer)
		s.WaitGone(object.Cluster, s.cluster.Name)
		s.WaitGone(object.IPAddressClaim, claimOf(vm.Name))
		s.WaitGone(object.IPAddress, claimOf(vm.Name))
	})
}

func TestAHeldVMSharesNoAddress(t *testing.T) {
	withAndWithoutPolicy(t, func(t *testing.T, policy bool, prepare func(*site)) {
		s, vm := newHeldRestore(t, prepare)
		newcomer := s.addNewcomer()
		// Without the policy, the garbage collector races the provider for the held VM's claim.
		if given := s.WaitExists(object.IPAddress, claimOf(newcomer)).Str("spec.address"); policy || given != firstAddress {
			s.waitStartedBeside(newcomer, vm)
		} else {
			s.waitKeptOff(newcomer, vm)
		}
		s.waitHeld(vm)
	})
}

func TestARetainedVMKeepsItsAddressAndCanBeTakenBack(t *testing.T) {
	withAndWithoutPolicy(t, func(t *testing.T, _ bool, prepare func(*site)) {
		s := newSite(t, prepare)
		vm := s.run("a")
		claim := s.Get(object.IPAddressClaim, claimOf(vm.Name))
		s.Patch(object.VSphereMachine, vm.Name, object.Annotations(onDelete, "retain"))
		s.remove(vm.Name)
		s.waitStartedBeside(s.addNewcomer(), vm)
		kept := s.Get(object.IPAddressClaim, claim.GetName())
		harness.Equal(t, "the claim's owners", kept.Owners(), nil)
		harness.Equal(t, "whether the claim has our finalizer", slices.Contains(kept.GetFinalizers(), claimFinalizer), false)
		harness.Equal(t, "whether the claim says what it is kept for", kept.GetAnnotations()[retainedFor] != "", true)

		s.add("a", Map{"providerID": "vsphere://" + vm.BIOSUUID})
		s.waitInCharge(vm)
		s.WaitFor(object.IPAddressClaim, claim.GetName(), func(o object.Object) error {
			same := o.GetUID() == claim.GetUID() && slices.Equal(o.Owners(), claim.Owners()) && slices.Contains(o.GetFinalizers(), claimFinalizer)
			return harness.Expect(same && o.GetAnnotations()[retainedFor] == "", "it has %v", o.Get("metadata"))
		})
		s.requireUntouched(vm)
		s.remove(vm.Name)
		s.waitDestroyed(vm)
		s.WaitGone(object.IPAddress, claim.GetName())
	})
}

// No claim is deleted in these, so the policy plays no part.
func TestARestoreThatLacksAClaimSharesNoAddress(t *testing.T) {
	t.Parallel()
	t.Run("a backup without claims", func(t *testing.T) {
		t.Parallel()
		source := newSite(t)
		vm := source.run("a")
		s := source.afterItsLoss()
		s.apply(pausedCopy(without(source.backUp(), object.IPAddressClaim, object.IPAddress)))
		newcomer := s.addNewcomer()
		s.waitKeptOff(newcomer, vm)

		s.unpause()
		s.waitInCharge(vm)
		s.Settle()
		s.waitKeptOff(newcomer, vm)
		s.requireUntouched(vm)
	})
	t.Run("a backup older than a machine", func(t *testing.T) {
		t.Parallel()
		source := newSite(t)
		backup := source.backUp()
		vm := source.run("a")
		s := source.afterItsLoss()
		s.restore(backup)
		newcomer := s.add("b")
		s.waitKeptOff(newcomer, vm)
		s.requireUntouched(vm)

		s.Must(s.VCenter.Destroy(vm.ID))
		s.WaitReady(object.VSphereMachine, newcomer)
	})
}

func TestAVMThatAnEarlierManagerIsStillPoweringOnSharesNoAddress(t *testing.T) {
	t.Parallel()
	// lose leaves a machine's power-on running, and returns a second management cluster and the check for its newcomer.
	lose := func(source *site) (s *site, first string, requireKeptOff func(newcomer string)) {
		slow := source.VCenter.Inject(vcenter.Fault{Kind: vcenter.BlockTask, Method: powerOnTask, Times: 1})
		first = source.add("a")
		source.waitRunningTask(powerOnTask)
		source.Provider.Kill()
		s = source.elsewhere(patient)
		return s, first, func(newcomer string) {
			s.waitReason(newcomer, "AddressInUse", firstAddress, first)
			s.VCenter.ClearFault(slow)
			s.Until(first+" to run", func() bool { return len(addressesOf(s.VM(first))) > 0 })
			s.waitKeptOff(newcomer, s.VM(first))
		}
	}
	t.Run("it is newer than the backup", func(t *testing.T) {
		t.Parallel()
		source := newSite(t)
		backup := source.backUp()
		s, first, requireKeptOff := lose(source)
		s.restore(backup)
		s.WaitCondition(object.VSphereCluster, s.cluster.Name, accountedFor, "False", "UnknownVirtualMachines", first)
		requireKeptOff(s.addNewcomer())
	})
	t.Run("the backup lacks its claim", func(t *testing.T) {
		t.Parallel()
		source := newSite(t)
		s, first, requireKeptOff := lose(source)
		s.apply(pausedCopy(without(source.backUp(), object.IPAddressClaim, object.IPAddress)))
		finishClone := s.block(cloneTask)
		newcomer := s.addNewcomer()
		s.WaitExists(object.IPAddress, claimOf(newcomer))
		s.unpause()
		s.Until("the request for "+first, func() bool { return s.VM(first).ExtraConfig["capv-rs.request"] != "" })
		finishClone()
		requireKeptOff(newcomer)
	})
}

func TestAVMThatIsHiddenAcrossARestartSharesNoAddress(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.setPolicy(false)
	vm := s.run("a")
	s.StopProvider()
	s.Must(s.VCenter.Hide(vm.ID))
	s.Delete(object.IPAddressClaim, claimOf(vm.Name))
	s.WaitGone(object.IPAddress, claimOf(vm.Name))

	s.start()
	s.waitKeptOff(s.addNewcomer(), vm)
}

// losePower powers a VM off and waits until the provider has started it again.
func (s *site) losePower(vm vcenter.VM) {
	s.t.Helper()
	s.Must(s.VCenter.PowerOff(vm.ID))
	s.Until(vm.Name+" to run again", func() bool { return len(addressesOf(s.now(vm))) > 0 })
}

func TestAVMWhoseClaimIsDeletedRunsAgainAfterAPowerLoss(t *testing.T) {
	withAndWithoutPolicy(t, func(t *testing.T, policy bool, prepare func(*site)) {
		s := newSite(t, prepare)
		vm := s.run("a")
		claim := s.Get(object.IPAddressClaim, claimOf(vm.Name))
		err := s.Client.Delete(t.Context(), claim.Unstructured)
		if policy {
			harness.Equal(t, "whether the deletion is refused", apierrors.IsForbidden(err), true)
		} else {
			s.Must(err)
			s.WaitFor(object.IPAddressClaim, claim.GetName(), func(o object.Object) error {
				return harness.Expect(o.GetUID() != claim.GetUID() && o.Is("Ready"), "it has not been made anew")
			})
		}
		s.waitStartedBeside(s.addNewcomer(), vm)
		s.losePower(vm)
		harness.Equal(t, "the addresses", addressesOf(s.now(vm)), addressesOf(vm))
	})
}

func TestAnAddressFreedUnderARunningVMWaitsUntilThatHasAnother(t *testing.T) {
	t.Parallel()
	s := newSite(t, func(s *site) { s.setPolicy(false) })
	vm := s.run("a")
	// The newcomer's claim comes between the old claim and its successor.
	newcomerFirst := make(chan struct{})
	successor := func(call apiproxy.Call) bool { return bytes.Contains(call.Body, []byte(claimOf(vm.Name))) }
	s.API.Inject(apiproxy.Fault{Match: apiproxy.Match{Verb: "create", Resource: "ipaddressclaims", Where: successor}, Hold: newcomerFirst})
	s.Delete(object.IPAddressClaim, claimOf(vm.Name))
	s.WaitGone(object.IPAddress, claimOf(vm.Name))
	newcomer := s.add("b")
	s.WaitExists(object.IPAddress, claimOf(newcomer))
	close(newcomerFirst)
	s.waitKeptOff(newcomer, vm)
	s.WaitCondition(object.VSphereVM, vm.Name, "GuestMetadataCurrent", "False", "AddressesDiffer")

	s.losePower(vm)
	s.waitStartedBeside(newcomer, s.now(vm))
}
