package custody

// Objects that name a VM which is somebody else's.

import (
	"strings"
	"testing"

	"capv-rs/e2e/internal/fakes/vcenter"
	"capv-rs/e2e/internal/harness"
	"capv-rs/e2e/internal/object"
)

func TestACopiedManifestGetsNoHoldOnTheOriginalsVM(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name                 string
		providerID, noRecord bool
	}{
		{name: "without its providerID"},
		{name: "without its providerID, of a VM without an owner record", noRecord: true},
		{name: "with its providerID", providerID: true},
		{name: "with its providerID, of a VM without an owner record", providerID: true, noRecord: true},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			production := newSite(t)
			production.Provision(production.cluster.Worker("prod-0"))
			original := production.Get(object.VSphereMachine, production.cluster.Name+"-prod-0")
			// With production's provider down, nobody is there to object.
			lab := production.afterItsLoss()
			if c.noRecord {
				lab.Must(lab.VCenter.SetExtraConfig(lab.VM(original.GetName()).ID, map[string]string{ownerRecord: ""}))
			}
			vm := lab.VM(original.GetName())
			tasks := lab.tasksOn(vm)

			lab.cluster = lab.StartCluster(lab.NewClusterWithoutNodes())
			copied := lab.cluster.Worker("lab-0")
			copied.Infra.Set("spec", original.Get("spec")).SetAnnotations(original.GetAnnotations())
			if c.providerID {
				lab.Create(copied)
				lab.waitReason(copied.Name, "ManagedElsewhere", vm.Name)
				lab.remove(copied.Name)
			} else {
				copied.Infra.Set("spec.providerID", nil)
				lab.Provision(copied)
				own := lab.VM(copied.Name)
				harness.Equal(t, "the providerID", lab.Get(object.VSphereMachine, copied.Name).Str("spec.providerID"), "vsphere://"+own.BIOSUUID)
				lab.remove(copied.Name)
				lab.waitDestroyed(own)
			}
			lab.removeCluster()
			lab.requireUntouched(vm)
			harness.Equal(t, "the tasks on production's VM", lab.tasksOn(vm), tasks)
		})
	}
}

func TestARestoreDrillCanBeDeletedWhileProductionRuns(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name           string
		paused, atOnce bool
	}{
		{name: "after it was refused"},
		{name: "while production is paused", paused: true},
		{name: "before its provider has seen it", atOnce: true},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			production := newSite(t)
			vms := []vcenter.VM{production.run("a"), production.run("b")}
			backup := production.backUp()
			if c.paused {
				production.SetPaused(production.cluster.Name, true)
				production.WaitCondition(object.VSphereVM, vms[1].Name, "Paused", "True", "")
			}
			drill := production.elsewhere(patient)
			if c.atOnce {
				drill.StopProvider()
				drill.restore(backup)
				drill.Delete(object.Cluster, drill.cluster.Name)
				drill.waitDeleting(object.VSphereMachine, vms[0].Name)
				drill.start()
				drill.WaitNone(object.VSphereVM, object.VSphereMachine, object.VSphereCluster, object.Cluster)
			} else {
				drill.restore(backup)
				for _, vm := range vms {
					drill.waitReason(vm.Name, "ManagedElsewhere", takeOver)
					harness.Equal(t, "the copy's vmRef", drill.Get(object.VSphereVM, vm.Name).Str("status.vmRef"), "")
				}
				drill.removeCluster()
			}
			production.requireUntouched(vms...)

			production.unpause()
			production.waitInCharge(vms...)
			production.DeleteCluster(production.cluster.Name)
			production.waitDestroyed(vms...)
		})
	}
}

func TestOfTwoManagersOnlyTheOneInChargePowersAVM(t *testing.T) {
	t.Parallel()
	first := newSite(t)
	vm := first.run("a")
	second := first.elsewhere(patient)
	second.restore(first.backUp())
	second.waitReason(vm.Name, "ManagedElsewhere")

	// Both managers see the VM go off, and the one that has no power hold is not in charge.
	staysOffUnder := func(owner, other *site) {
		t.Helper()
		const powerHold = object.Ours + "power-hold"
		owner.Patch(object.VSphereMachine, vm.Name, object.Annotations(powerHold, "true"))
		owner.Settle()
		owner.Must(owner.VCenter.PowerOff(vm.ID))
		owner.waitReason(vm.Name, "PowerHeld")
		other.restart()
		other.Settle()
		harness.Equal(t, "the power", owner.now(vm).Power, "poweredOff")
		owner.Patch(object.VSphereMachine, vm.Name, object.Annotations(powerHold, nil))
		owner.waitInCharge(vm)
	}
	staysOffUnder(first, second)

	second.Patch(object.VSphereVM, vm.Name, object.Annotations(takeOver, vm.InstanceUUID))
	second.waitInCharge(vm)
	second.WaitFor(object.VSphereVM, vm.Name, func(o object.Object) error {
		return harness.Expect(o.GetAnnotations()[takeOver] == "", "it still has %s", takeOver)
	})
	first.waitReason(vm.Name, "ManagedElsewhere")
	staysOffUnder(second, first)

	first.removeCluster()
	second.requireUntouched(vm)
	second.remove(vm.Name)
	second.waitDestroyed(vm)
}

// borrowing is the change that makes the cluster use the manager's account.
func borrowing(s *site) {
	s.SetFileCredentials(vcenter.Username, vcenter.Password)
	s.cluster.Infra.Set("spec.identityRef", nil)
}

// nameAStranger creates a machine whose providerID is that of a running VM which Cluster API never made.
func (s *site) nameAStranger() (machine string, stranger vcenter.VM) {
	s.t.Helper()
	stranger, err := s.VCenter.CloneForeign(vcenter.Foreign{Name: "payroll", PowerOn: true})
	s.Must(err)
	created := s.cluster.Worker("a", Map{"providerID": "vsphere://" + stranger.BIOSUUID})
	s.Create(created)
	s.waitReason(created.Name, "ManagedElsewhere")
	return created.Name, stranger
}

func TestAProviderIDIsNoPermissionToDestroyAVM(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name              string
		borrowed, insists bool
	}{
		{name: "the namespace's own account"},
		{name: "a borrowed account", borrowed: true},
		{name: "a borrowed account and both annotations", borrowed: true, insists: true},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, func(s *site) {
				if c.borrowed {
					borrowing(s)
				}
			})
			name, stranger := s.nameAStranger()
			if c.insists {
				s.Patch(object.VSphereVM, name, object.Annotations(takeOver, stranger.InstanceUUID))
				s.Patch(object.VSphereVM, name, object.Annotations(onDelete, "destroy"))
				s.waitReason(name, "ManagedElsewhere", "allowTakeOver")
			}
			s.remove(name)
			s.removeCluster()
			harness.Equal(t, "the tasks", s.VCenter.Tasks(), []vcenter.Task{})
			harness.Equal(t, "the power", s.now(stranger).Power, "poweredOn")
		})
	}
}

func TestTheOwnerOfABorrowedAccountCanAllowATakeover(t *testing.T) {
	t.Parallel()
	s := newSite(t, borrowing)
	name, stranger := s.nameAStranger()
	s.Patch(object.VSphereVM, name, object.Annotations(takeOver, stranger.InstanceUUID))
	s.waitReason(name, "ManagedElsewhere", "allowTakeOver")

	account := s.Account(vcenter.Username, vcenter.Password)
	account["allowTakeOver"] = "true"
	s.SetFileAccount(account)
	s.WaitFor(object.VSphereVM, name, func(o object.Object) error {
		record := s.now(stranger).ExtraConfig[ownerRecord]
		return harness.Expect(strings.Contains(record, string(o.GetUID())), "the owner record is %q", record)
	})
}

func TestACopyMadeInVSphereIsNeitherChangedNorCountedAsGone(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	vm := s.run("a")
	// As a restore in vSphere leaves it: everything but the instance UUID is the original's.
	restored, err := s.VCenter.CloneForeign(vcenter.Foreign{Name: "restored", Source: vm.ID, BIOSUUID: vm.BIOSUUID})
	s.Must(err)
	s.Must(s.VCenter.Destroy(vm.ID))
	s.Must(s.VCenter.Rename(restored.ID, vm.Name))
	restored.Name = vm.Name
	s.waitReason(vm.Name, "OnlyACopyFound", takeOver, restored.InstanceUUID)
	harness.Equal(t, "the tasks on the copy", s.tasksOn(restored), nil)

	s.Patch(object.VSphereVM, vm.Name, object.Annotations(takeOver, restored.InstanceUUID))
	s.WaitReady(object.VSphereMachine, vm.Name)
	s.remove(vm.Name)
	s.waitDestroyed(restored)
}
