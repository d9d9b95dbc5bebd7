package resilience

// An on-delete annotation must outlast the object that it was put on. Where the provider cannot tell what the user
// wants, it must stop with a condition.

import (
	"bytes"
	"net/http"
	"testing"

	"capv-rs/e2e/internal/fakes/apiproxy"
	"capv-rs/e2e/internal/fakes/vcenter"
	"capv-rs/e2e/internal/harness"
	"capv-rs/e2e/internal/object"
)

func TestRetainOnTheVSphereVMOutlivesThatObject(t *testing.T) {
	t.Parallel()
	f := newFleet(t, vcenter.Options{})
	name := f.add("a")
	vm := f.waitUp(name)
	before := f.snapshot()
	first := f.Patch(object.VSphereVM, name, object.Annotations(onDelete, "retain"))
	f.Delete(object.VSphereVM, name)
	f.WaitFor(object.VSphereVM, name, func(o object.Object) error {
		return harness.Expect(o.GetUID() != first.GetUID() && o.Is(vmProvisioned), "no successor has found the VM")
	})

	f.Delete(object.Machine, name)
	f.WaitGone(object.Machine, name)
	f.requireNoTaskSince(before)
	harness.Equal(t, "the VM's power", f.VM(name).Power, vm.Power)
}

func TestAVMWithAnotherStampIsAdoptedOnceAnAnnotationNamesIt(t *testing.T) {
	t.Parallel()
	f := newFleet(t, vcenter.Options{})
	name := f.cluster.Name + "-a"
	earlier, err := f.VCenter.CloneForeign(vcenter.Foreign{Name: name, ExtraConfig: map[string]string{"capv-rs.stamp": "earlier"}})
	f.Must(err)
	f.add("a")
	f.WaitCondition(object.VSphereMachine, name, vmProvisioned, "False", "NameTaken", takeOver)

	f.Patch(object.VSphereVM, name, object.Annotations(takeOver, earlier.InstanceUUID))
	machine := f.WaitReady(object.VSphereMachine, name)
	harness.Equal(t, "the providerID and the clones", List{machine.Str("spec.providerID"), f.clones(name)}, List{"vsphere://" + earlier.BIOSUUID, 0})
}

func TestAnotherAccountsNotFindingTheVMProvesNothing(t *testing.T) {
	t.Parallel()
	f := newFleet(t, vcenter.Options{})
	name := f.add("a")
	vm := f.waitUp(name)
	f.StopProvider()
	f.SetFileCredentials(vcenter.Username, vcenter.Password)
	f.Patch(object.VSphereCluster, f.cluster.Name, Map{"metadata": Map{"finalizers": nil}})
	f.Delete(object.VSphereCluster, f.cluster.Name)
	f.Must(f.VCenter.Hide(vm.ID))
	f.Delete(object.Machine, name)
	f.StartProvider(f.flags...)
	f.WaitCondition(object.VSphereMachine, name, vmProvisioned, "False", "Deleting", "the VSphereCluster that names the account is missing", onDelete)

	f.Must(f.VCenter.Unhide(vm.ID))
	f.waitGone(name)
	harness.Equal(t, "the number of VMs", len(f.VMNames()), 0)
}

func TestARefusedUpdateDoesNotHoldUpADeletion(t *testing.T) {
	t.Parallel()
	f := newFleet(t, vcenter.Options{})
	name := f.add("a")
	f.waitUp(name)
	changesTheMode := func(call apiproxy.Call) bool { return bytes.Contains(call.Body, []byte("powerOffMode")) }
	f.API.Inject(apiproxy.Fault{Match: apiproxy.Match{Verb: "patch", Resource: "vspherevms", Where: changesTheMode}, Status: http.StatusUnprocessableEntity})
	f.Patch(object.VSphereMachine, name, Map{"spec": Map{"powerOffMode": "trySoft"}})
	f.Delete(object.Machine, name)
	f.waitGone(name)
	harness.Equal(t, "the number of VMs", len(f.VMNames()), 0)
}
