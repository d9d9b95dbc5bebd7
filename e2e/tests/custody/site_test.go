package custody

// What the scenarios share: a cluster with a pool, and what must hold of its VMs.

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"capv-rs/e2e/internal/fakes/apiproxy"
	"capv-rs/e2e/internal/fakes/vcenter"
	"capv-rs/e2e/internal/fixture"
	"capv-rs/e2e/internal/harness"
	"capv-rs/e2e/internal/object"
)

const (
	onDelete    = object.Ours + "on-delete"
	takeOver    = object.Ours + "take-over"
	retainedFor = object.Ours + "retained-for"

	claimFinalizer = "vspherevm.infrastructure.cluster.x-k8s.io/ip-claim-protection"
	accountedFor   = "VirtualMachinesAccountedFor"
	ownerRecord    = "capv-rs.owner"

	shortGrace = "--missing-vm-grace-period=1s"
	// patient is for a provider whose requests a live owner is to refuse, however loaded this machine is.
	patient = "--vm-takeover-delay=1h"

	// firstAddress is the one that the pool gives to the first machine.
	firstAddress = "192.0.2.10"

	cloneTask    = "CloneVM_Task"
	reconfigTask = "ReconfigVM_Task"
	powerOnTask  = "PowerOnVM_Task"
	powerOffTask = "PowerOffVM_Task"
	destroyTask  = "Destroy_Task"
)

// A site is a World with one cluster and a pool. It fails the test whenever a guest boots with an address that another
// running VM has.
type site struct {
	*harness.World
	t       *testing.T
	cluster *fixture.Cluster
	// flags are those of every run of the provider.
	flags []string
}

// newEmptySite creates neither the pool nor the cluster, whose guests will register no Node.
func newEmptySite(t *testing.T, options ...harness.Option) *site {
	t.Helper()
	s := &site{t: t, flags: []string{shortGrace}}
	s.World = harness.New(t, append(options, harness.Flags(s.flags...), harness.VCenter(vcenter.Options{OnBoot: s.booted}))...)
	s.cluster = s.NewClusterWithoutNodes()
	return s
}

// newSite creates the pool, and the cluster after the changes.
func newSite(t *testing.T, changes ...func(*site)) *site {
	t.Helper()
	s := newEmptySite(t)
	for _, change := range changes {
		change(s)
	}
	s.createCluster()
	return s
}

// withNodes is the change that makes the guests register Nodes.
func withNodes(s *site) { s.cluster = s.NewCluster() }

func (s *site) createCluster() {
	s.t.Helper()
	s.Create(fixture.Pool("pool", "192.0.2.1", firstAddress, "192.0.2.11", "192.0.2.12", "192.0.2.13"))
	s.StartCluster(s.cluster)
}

func (s *site) booted(guest vcenter.Guest) {
	for _, vm := range s.VCenter.VMs() {
		for _, address := range guest.Addresses {
			if vm.ID != guest.VM && slices.Contains(addressesOf(vm), address) {
				s.t.Errorf("%s was started on %s, which %s has", guest.Name, address, vm.Name)
			}
		}
	}
	s.Join(guest)
}

// addressesOf returns what a running guest reports, without its link-local addresses.
func addressesOf(vm vcenter.VM) (addresses []string) {
	for _, nic := range vm.NICs {
		addresses = append(addresses, nic.Addresses...)
	}
	return slices.DeleteFunc(addresses, func(address string) bool { return strings.HasPrefix(address, "fe80:") })
}

// elsewhere returns the site as a second management cluster sees it, which has none of its objects yet.
func (s *site) elsewhere(flags ...string) *site {
	s.t.Helper()
	flags = slices.Concat(s.flags, flags)
	other := &site{s.On("other", harness.Flags(flags...)), s.t, s.cluster, flags}
	other.WaitSynced()
	return other
}

// afterItsLoss is elsewhere once this management cluster's provider is gone for good.
func (s *site) afterItsLoss() *site {
	s.t.Helper()
	s.Provider.Kill()
	return s.elsewhere()
}

func (s *site) start() {
	s.t.Helper()
	s.StartProvider(s.flags...)
}

// restart leaves the provider with nothing but what it has stored.
func (s *site) restart() {
	s.t.Helper()
	s.Provider.Kill()
	s.start()
}

func fromPool() Map { return fixture.Devices(fixture.FromPools(vcenter.Network, "pool")) }

func claimOf(machine string) string { return machine + "-0-0" }

// add creates a machine with an address from the pool, and returns its name.
func (s *site) add(suffix string, changes ...Map) string {
	s.t.Helper()
	machine := s.cluster.Worker(suffix, append(changes, fromPool())...)
	s.Create(machine)
	return machine.Name
}

// run is add that waits until the machine is Ready, and returns its VM, which has the machine's name.
func (s *site) run(suffix string, changes ...Map) vcenter.VM {
	s.t.Helper()
	name := s.add(suffix, changes...)
	s.WaitReady(object.VSphereMachine, name)
	return s.VM(name)
}

// runDeployment runs a control plane machine and a MachineDeployment of one worker. The site needs Nodes.
func (s *site) runDeployment() (deployment string, controlPlane, worker vcenter.VM) {
	s.t.Helper()
	first := s.cluster.ControlPlane("cp", fromPool())
	s.Run(first)
	template := s.cluster.Template("template", fromPool())
	workers := s.cluster.Deployment("md", template, 1)
	s.Create(template, workers)
	others := slices.DeleteFunc(s.WaitMachines(2).Names(), func(name string) bool { return name == first.Name })
	return workers.GetName(), s.VM(first.Name), s.VM(others[0])
}

// waitReason waits until a machine is not provisioned for that reason, with each of the texts in the message.
func (s *site) waitReason(machine, reason string, texts ...string) object.Object {
	s.t.Helper()
	return s.WaitCondition(object.VSphereMachine, machine, object.VMProvisioned, "False", reason, texts...)
}

// waitInCharge waits until each VM's owner record names the VSphereVM of its name, and its machine is Ready.
func (s *site) waitInCharge(vms ...vcenter.VM) {
	s.t.Helper()
	for _, vm := range vms {
		s.WaitFor(object.VSphereVM, vm.Name, func(o object.Object) error {
			record := s.now(vm).ExtraConfig[ownerRecord]
			return harness.Expect(strings.Contains(record, string(o.GetUID())), "the owner record is %q", record)
		})
		s.WaitReady(object.VSphereMachine, vm.Name)
	}
}

// waitHeld waits until the deletion of each VM is held, and requires that it is untouched meanwhile and afterwards.
func (s *site) waitHeld(vms ...vcenter.VM) {
	s.t.Helper()
	for _, vm := range vms {
		s.Eventually("the deletion of "+vm.Name+" to be held", func() error {
			s.requireUntouched(vm)
			return s.isHeld(vm.Name)
		})
	}
	s.Settle()
	s.requireUntouched(vms...)
	for _, vm := range vms {
		s.Must(s.isHeld(vm.Name))
	}
}

// isHeld asks the VSphereVM, or the VSphereMachine if there is none.
func (s *site) isHeld(name string) error {
	o, err := s.TryGet(object.VSphereVM, name)
	if err != nil {
		if o, err = s.TryGet(object.VSphereMachine, name); err != nil {
			return err
		}
	}
	said := o.Condition(object.VMProvisioned)
	return harness.Expect(said.Reason == "DeletionHeld" && strings.Contains(said.Message, onDelete), "%s has %s", o, said)
}

// now reads a VM again, which must still exist.
func (s *site) now(vm vcenter.VM) vcenter.VM {
	s.t.Helper()
	current, err := s.VCenter.VM(vm.ID)
	if err != nil {
		s.t.Fatalf("the VM %s is lost, after %v: %v", vm.Name, s.tasksOn(vm), err)
	}
	return current
}

// tasksOn lists the methods that providers have started on a VM.
func (s *site) tasksOn(vm vcenter.VM) (methods []string) {
	for _, task := range s.VCenter.Tasks() {
		if task.Entity == vm.ID {
			methods = append(methods, task.Method)
		}
	}
	return methods
}

// requireUntouched requires that no provider has ever stopped a VM, and that it is as it was, but for the keys in which
// providers settle whose it is, and its bootstrap data.
func (s *site) requireUntouched(vms ...vcenter.VM) {
	s.t.Helper()
	essence := func(vm vcenter.VM) vcenter.VM {
		vm.ExtraConfig = withoutBootstrapData(vm.ExtraConfig)
		for _, key := range []string{ownerRecord, "capv-rs.request", "capv-rs.refused"} {
			delete(vm.ExtraConfig, key)
		}
		return vm
	}
	for _, vm := range vms {
		tasks := s.tasksOn(vm)
		if slices.ContainsFunc(tasks, func(method string) bool { return method != reconfigTask && method != powerOnTask }) {
			s.t.Fatalf("%s was given %v", vm.Name, tasks)
		}
		harness.EqualJSON(s.t, "the VM "+vm.Name, essence(s.now(vm)), essence(vm))
		if s.t.Failed() {
			s.t.FailNow()
		}
	}
}

func withoutBootstrapData(extraConfig map[string]string) map[string]string {
	rest := maps.Clone(extraConfig)
	maps.DeleteFunc(rest, func(key, _ string) bool { return strings.HasPrefix(key, "guestinfo.userdata") })
	return rest
}

// waitDestroyed waits until each VM is gone, and requires that its disks went with it.
func (s *site) waitDestroyed(vms ...vcenter.VM) {
	s.t.Helper()
	for _, vm := range vms {
		s.Eventually("the VM "+vm.Name+" to be destroyed", func() error {
			_, err := s.VCenter.VM(vm.ID)
			return harness.Expect(err != nil && slices.Contains(s.tasksOn(vm), destroyTask), "it was given %v", s.tasksOn(vm))
		})
		for _, disk := range vm.Disks {
			harness.Equal(s.t, "whether "+disk.File+" is left", s.VCenter.FileExists(disk.File), false)
		}
	}
}

// waitMachineGone waits until a machine's three objects are gone.
func (s *site) waitMachineGone(name string) {
	s.t.Helper()
	for _, kind := range []object.Kind{object.VSphereVM, object.VSphereMachine, object.Machine} {
		s.WaitGone(kind, name)
	}
}

// remove deletes a Machine and waits for its objects to go.
func (s *site) remove(name string) {
	s.t.Helper()
	s.Delete(object.Machine, name)
	s.waitMachineGone(name)
}

// removeCluster deletes the Cluster and waits for it and its machines to go. Claims may stay.
func (s *site) removeCluster() {
	s.t.Helper()
	s.Delete(object.Cluster, s.cluster.Name)
	s.WaitNone(object.VSphereVM, object.VSphereMachine, object.Machine, object.VSphereCluster, object.Cluster)
}

// deleteNamespace deletes the namespace, which from then on refuses new objects, Events among them.
func (s *site) deleteNamespace() {
	s.t.Helper()
	s.AllowForbidden(apiproxy.Match{Verb: "create"})
	s.Delete(object.Namespace, s.Namespace)
}

// waitDeleting waits until an object has been deleted and waits for its finalizers.
func (s *site) waitDeleting(kind object.Kind, name string) {
	s.t.Helper()
	s.WaitFor(kind, name, func(o object.Object) error { return harness.Expect(o.Deleting(), "nobody has deleted it") })
}

// waitRunningTask waits until a task of that method runs.
func (s *site) waitRunningTask(method string) {
	s.t.Helper()
	s.Until(fmt.Sprint("a running ", method), func() bool {
		return slices.ContainsFunc(s.VCenter.Tasks(method), func(task vcenter.Task) bool { return task.State == "running" })
	})
}

// block makes the tasks of a method run until release is called.
func (s *site) block(method string) (release func()) {
	fault := s.VCenter.Inject(vcenter.Fault{Kind: vcenter.BlockTask, Method: method})
	return func() { s.VCenter.ClearFault(fault) }
}
