package resilience

// Restores as Velero does them: without owners, UIDs or status, and in no useful order.

import (
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"capv-rs/e2e/internal/fakes/vcenter"
	"capv-rs/e2e/internal/harness"
	"capv-rs/e2e/internal/object"
)

// seeded returns the random source of one stream. CAPV_RS_SEED chooses other orders than the usual ones.
func seeded(t *testing.T, stream uint64) *rand.Rand {
	t.Helper()
	seed := uint64(1)
	if text := os.Getenv("CAPV_RS_SEED"); text != "" {
		var err error
		if seed, err = strconv.ParseUint(text, 10, 64); err != nil {
			t.Fatalf("CAPV_RS_SEED: %v", err)
		}
	}
	t.Logf("CAPV_RS_SEED=%d", seed)
	return rand.New(rand.NewPCG(seed, stream))
}

// backUp returns the namespace's objects as Velero would create them.
func (f *fleet) backUp() object.Objects {
	f.t.Helper()
	saved := f.List(object.ClusterKinds...)
	for _, o := range saved {
		o.Merge(Map{"status": nil, "metadata": Map{
			"ownerReferences": nil, "uid": nil, "resourceVersion": nil, "generation": nil, "creationTimestamp": nil,
			"generateName": nil, "managedFields": nil, "labels": Map{"velero.io/restore-name": "restore"},
		}})
	}
	return saved
}

// keepOrder puts the objects of these kinds in the order of the kinds, and leaves all other objects where they are.
func keepOrder(objects object.Objects, kinds ...object.Kind) {
	rank := func(o object.Object) int {
		return slices.IndexFunc(kinds, func(kind object.Kind) bool { return kind.Name == o.GetKind() })
	}
	sorted := slices.DeleteFunc(slices.Clone(objects), func(o object.Object) bool { return rank(o) < 0 })
	slices.SortStableFunc(sorted, func(a, b object.Object) int { return rank(a) - rank(b) })
	for i, o := range objects {
		if rank(o) >= 0 {
			objects[i], sorted = sorted[0], sorted[1:]
		}
	}
}

// restore creates the objects in a random order, and lets the provider see the state after each.
func (f *fleet) restore(saved object.Objects, random *rand.Rand, paused bool) {
	f.t.Helper()
	random.Shuffle(len(saved), func(i, j int) { saved[i], saved[j] = saved[j], saved[i] })
	if !paused {
		// Otherwise core would replace the Machines that are yet to come, and IPAM the addresses.
		keepOrder(saved, object.Machine, object.MachineSet, object.MachineDeployment)
		keepOrder(saved, object.IPAddress, object.Pool)
	}
	f.t.Logf("restoring %v", saved)
	f.WaitSynced()
	for _, o := range saved {
		if o.GetKind() == object.Cluster.Name {
			o.Set("spec.paused", paused)
		}
		// Velero leaves alone what is there, such as a VSphereVM that the provider has made by now.
		if err := f.TryCreate(o); !apierrors.IsAlreadyExists(err) {
			f.Must(err)
		}
		f.Eventually("the provider to be idle", func() error {
			return harness.Expect(f.Metric("controller_runtime_active_workers") == 0, "it is at work")
		})
	}
}

// backUpWhileCloning adds a worker, and returns a backup from before its VM existed.
func (f *fleet) backUpWhileCloning() object.Objects {
	f.t.Helper()
	blocked := f.VCenter.Inject(vcenter.Fault{Kind: vcenter.BlockTask, Method: cloneTask})
	name := f.add("early")
	f.WaitExists(object.IPAddress, name+"-0-0")
	harness.Equal(f.t, "spec.biosUUID", f.Get(object.VSphereVM, name).Str("spec.biosUUID"), "")
	saved := f.backUp()
	f.VCenter.ClearFault(blocked)
	f.waitUp(name)
	f.WaitRunning(name)
	return saved
}

func TestARestoreFindsEveryVM(t *testing.T) {
	t.Parallel()
	for stream, c := range []struct {
		name                                 string
		paused, early, withoutVMs, displaced bool
	}{
		{name: "paused", paused: true},
		{name: "unpaused"},
		{name: "without VSphereVMs, VMs displaced", withoutVMs: true, displaced: true},
		{name: "saved before biosUUID, VMs displaced", early: true, displaced: true, paused: true},
		{name: "saved before biosUUID, without VSphereVMs", early: true, withoutVMs: true},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			source := newFleet(t, vcenter.Options{})
			source.addControlPlane()
			var saved object.Objects
			if c.early {
				saved = source.backUpWhileCloning()
			} else {
				source.addDeployment(1)
				saved = source.backUp()
			}
			source.Provider.Kill()
			if c.withoutVMs {
				saved = slices.DeleteFunc(saved, func(o object.Object) bool { return o.GetKind() == object.VSphereVM.Name })
			}
			if c.displaced {
				vms := source.VCenter.VMs()
				source.Must(source.VCenter.Move(vms[0].ID, vcenter.Folder+"/moved"))
				source.Must(source.VCenter.Move(vms[1].ID, vcenter.Folder+"/elsewhere"))
				source.Must(source.VCenter.Rename(vms[1].ID, "renamed"))
			}
			before := source.snapshot()

			target := source.in(secondManagement)
			target.restore(saved, seeded(t, uint64(stream)), c.paused)
			if c.paused {
				target.WaitCondition(object.VSphereCluster, target.cluster.Name, "Paused", "True", "")
				target.SetPaused(target.cluster.Name, false)
			}
			target.requireUnchanged(before)
			target.deleteClusterAndCheck()
		})
	}
}

func TestAMachineDeletedBeforeItsReferencesAreRepairedLeaksNothing(t *testing.T) {
	t.Parallel()
	f := newFleet(t, vcenter.Options{})
	name := f.add("a")
	vm := f.waitUp(name)
	f.StopProvider()
	unowned := Map{"metadata": Map{"ownerReferences": nil}}
	f.Patch(object.IPAddressClaim, name+"-0-0", unowned)
	f.Patch(object.VSphereVM, name, unowned)
	f.Patch(object.VSphereMachine, name, unowned)
	f.Delete(object.Machine, name)
	f.WaitFor(object.VSphereMachine, name, func(o object.Object) error { return harness.Expect(o.Deleting(), "core has not deleted it") })

	f.StartProvider(f.flags...)
	f.waitGone(name)
	f.requireDestroyed(vm)
}

func TestAHoldOutlastsARestartAndAnOutageUntilToldToDestroy(t *testing.T) {
	t.Parallel()
	f := newFleet(t, vcenter.Options{})
	name := f.add("a")
	vm := f.waitUp(name)
	f.StopProvider()
	before := f.snapshot()
	// Nobody but the provider would repair this reference, so the garbage collector deletes the object.
	owners := f.Get(object.VSphereVM, name).GetOwnerReferences()
	owners[0].UID = "an-earlier-machine"
	f.Patch(object.VSphereVM, name, Map{"metadata": Map{"ownerReferences": owners}})
	f.WaitFor(object.VSphereVM, name, func(o object.Object) error { return harness.Expect(o.Deleting(), "it has not been collected") })
	f.StartProvider(f.flags...)
	f.WaitCondition(object.VSphereMachine, name, vmProvisioned, "False", "DeletionHeld", onDelete+"=destroy")

	outage := f.VCenter.Inject(vcenter.Fault{Kind: vcenter.Drop})
	f.RestartProvider(f.flags...)
	cutOff := f.WaitCondition(object.VSphereVM, name, "VCenterAvailable", "False", "VCenterUnreachable")
	harness.Equal(t, "the reason during an outage", cutOff.Condition(vmProvisioned).Reason, "DeletionHeld")
	f.requireNoTaskSince(before)
	f.VCenter.ClearFault(outage)

	f.Patch(object.VSphereMachine, name, object.Annotations(onDelete, "destroy"))
	f.remove(name)
	f.requireDestroyed(vm)
}

func TestAVSphereClusterDeletedOnArrivalWaitsForMachinesThoughItsClusterIsNotThere(t *testing.T) {
	t.Parallel()
	f := planFleet(t, vcenter.Options{})
	infra := f.cluster.Infra.Copy()
	infra.SetFinalizers([]string{"vspherecluster.infrastructure.cluster.x-k8s.io"})
	f.Create(infra)
	f.Delete(object.VSphereCluster, infra.GetName())
	f.WaitCondition(object.VSphereCluster, infra.GetName(), "VCenterAvailable", "False", "Deleting", "in case a restore brings machines")
}
