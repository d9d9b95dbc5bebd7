package resilience

// A backup that is applied with its old owner UIDs, and the way out: `capv-rs restore`.

import (
	"regexp"
	"slices"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"capv-rs/e2e/internal/fakes/ipam"
	"capv-rs/e2e/internal/fakes/vcenter"
	"capv-rs/e2e/internal/harness"
	"capv-rs/e2e/internal/object"
)

// appliedKinds has the pool last. Otherwise the IPAM provider would race kubectl to make each IPAddress, and which
// addresses the recovery meets would be left to chance. The case that calls reallocate is the one where it won.
const appliedKinds = "clusters,vsphereclusters,secrets,vspheremachinetemplates,machinedeployments,machinesets,machines," +
	"vspheremachines,vspherevms,ipaddressclaims,ipaddresses.ipam.cluster.x-k8s.io,pools"

// lostRace is kubectl's error for an object that a controller created, changed or deleted first.
var lostRace = regexp.MustCompile(`Error from server \((AlreadyExists|Conflict|NotFound)\)`)

// reallocate gives every claim the address of the next. An IPAM provider can bring that about when it sees a claim
// whose IPAddress the garbage collector has taken, and the pool's owner reference lets the new one outlive the claim.
func (f *fleet) reallocate(addresses object.Objects) {
	f.t.Helper()
	f.SetPaused(f.cluster.Name, true)
	pool := f.Get(object.Pool, "pool")
	for i, saved := range addresses {
		name, other := saved.GetName(), addresses[(i+1)%len(addresses)].Str("spec.address")
		f.Eventually(name+" to have "+other, func() error {
			f.ForceDelete(object.IPAddress, name)
			address := object.New(object.IPAddress, name, Map{"spec": saved.Get("spec")})
			address.Set("spec.address", other)
			address.SetFinalizers([]string{ipam.AddressFinalizer})
			address.SetOwnerReferences([]metav1.OwnerReference{pool.AsOwner()})
			return f.TryCreate(address)
		})
	}
}

func TestAnAppliedBackupIsHeldAndCanBeRecovered(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name                                      string
		stopped, paused, reallocated, interrupted bool
	}{
		{name: "provider running, recovery interrupted", interrupted: true},
		{name: "provider stopped after the apply", stopped: true},
		{name: "paused", paused: true},
		{name: "addresses given out anew", reallocated: true},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			source := newFleet(t, vcenter.Options{})
			source.addControlPlane()
			if c.paused {
				source.addDeployment(1)
				source.SetPaused(source.cluster.Name, true)
			} else {
				// No MachineDeployment here: unpaused, it could create new Machines before the garbage collector deletes it.
				worker := source.add("worker")
				source.WaitRunning(worker)
				source.WaitBootstrapDataErased(worker)
			}
			source.Provider.Kill()
			before := source.snapshot()
			backup := source.Kubectl("get", appliedKinds, "-o", "yaml")

			target := source.in(secondManagement)
			target.WaitSynced()
			if _, err := target.TryKubectl(backup, "apply", "--validate=false", "-f", "-"); err != nil && !lostRace.MatchString(err.Error()) {
				t.Fatal(err)
			}
			if c.stopped {
				target.Provider.Kill()
			}
			// A Machine that is collected before its VSphereMachine arrives is gone at once, so it may be missing here.
			target.Until("every Machine to be collected", func() bool {
				return len(slices.DeleteFunc(target.List(object.Machine), object.Object.Deleting)) == 0
			})
			if c.stopped {
				if exhaustive {
					// The two minutes are counted up to the deletion, not up to when the provider sees it.
					time.Sleep(125 * time.Second)
				}
				target.StartProvider(target.flags...)
			}
			if c.paused {
				target.SetPaused(target.cluster.Name, false)
			}
			requireHeld := func() {
				for name := range before.Machines {
					target.WaitFor(object.VSphereVM, name, func(o object.Object) error {
						target.requireNoTaskSince(before)
						return harness.Expect(o.Condition(vmProvisioned).Reason == "DeletionHeld", "it has %s", o.Condition(vmProvisioned))
					})
					target.WaitCondition(object.VSphereMachine, name, vmProvisioned, "False", "DeletionHeld", onDelete+"=retain")
					target.WaitEvent(object.VSphereVM, name, "DeletionHeld")
					harness.Equal(t, name+"'s claim exists", target.Exists(object.IPAddressClaim, name+"-0-0"), true)
				}
				target.Until("the held VMs to be counted", func() bool { return int(target.Metric("capv_held_vms")) == len(before.Machines) })
			}
			requireHeld()
			target.RestartProvider(target.flags...)
			requireHeld()

			if c.reallocated {
				target.reallocate(source.List(object.IPAddress))
			}
			if c.interrupted {
				target.RestoreWithInterruptions(backup, 3)
			} else {
				target.Restore(backup)
			}
			// The pause that reallocate set is the user's.
			harness.Equal(t, "whether the Cluster is paused", target.Get(object.Cluster, target.cluster.Name).Bool("spec.paused"), c.reallocated)
			target.SetPaused(target.cluster.Name, false)
			target.requireUnchanged(before)
			harness.Equal(t, "capv_held_vms", target.Metric("capv_held_vms"), 0)
			target.deleteClusterAndCheck()
		})
	}
}

func TestRetainLeavesTheVMAndAMisspellingDestroysNothing(t *testing.T) {
	t.Parallel()
	f := newFleet(t, vcenter.Options{})
	name := f.add("a")
	vm := f.waitUp(name)
	before := f.snapshot()
	f.Patch(object.VSphereMachine, name, object.Annotations(onDelete, "retian"))
	f.Delete(object.Machine, name)
	f.WaitCondition(object.VSphereMachine, name, vmProvisioned, "False", "", onDelete, `"retian"`)

	f.Patch(object.VSphereMachine, name, object.Annotations(onDelete, "retain"))
	f.WaitGone(object.Machine, name)
	f.WaitGone(object.VSphereVM, name)
	f.requireNoTaskSince(before)
	harness.Equal(t, "the VM", f.VM(name), vm)
}
