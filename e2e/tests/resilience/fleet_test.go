package resilience

// What the scenarios about keeping VMs share: a cluster whose machines take pool addresses, and what must hold of it.

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"capv-rs/e2e/internal/fakes/vcenter"
	"capv-rs/e2e/internal/fixture"
	"capv-rs/e2e/internal/harness"
	"capv-rs/e2e/internal/object"
)

const (
	vmProvisioned = "VirtualMachineProvisioned"
	onDelete      = object.Ours + "on-delete"
	takeOver      = object.Ours + "take-over"
	shortGrace    = "--missing-vm-grace-period=1s"
	// secondManagement is where restores and moves go.
	secondManagement = "other"

	cloneTask    = "CloneVM_Task"
	reconfigTask = "ReconfigVM_Task"
	powerOnTask  = "PowerOnVM_Task"
	powerOffTask = "PowerOffVM_Task"
	destroyTask  = "Destroy_Task"
)

// exhaustive runs every case of the tests that otherwise run a sample. `make e2e-sweep` sets it.
var exhaustive = os.Getenv("CAPV_RS_SWEEP") != ""

// A fleet is a World with one cluster and a pool.
type fleet struct {
	*harness.World
	t       *testing.T
	cluster *fixture.Cluster
	// flags are those of every run of the provider.
	flags []string
}

// planFleet builds the cluster and does not create it.
func planFleet(t *testing.T, vc vcenter.Options, flags ...string) *fleet {
	t.Helper()
	if !slices.ContainsFunc(flags, func(flag string) bool { return strings.HasPrefix(flag, "--missing-vm-grace-period") }) {
		flags = append(flags, shortGrace)
	}
	return planFleetIn(t, harness.New(t, harness.VCenter(vc), harness.Flags(flags...)), flags...)
}

// planFleetIn is planFleet for a World whose provider runs with these flags already.
func planFleetIn(t *testing.T, w *harness.World, flags ...string) *fleet {
	t.Helper()
	var addresses []string
	for host := 10; host < 30; host++ {
		addresses = append(addresses, fmt.Sprintf("192.0.2.%d", host))
	}
	w.Create(fixture.Pool("pool", "192.0.2.1", addresses...))
	return &fleet{w, t, w.NewCluster(), flags}
}

func newFleet(t *testing.T, vc vcenter.Options, flags ...string) *fleet {
	t.Helper()
	f := planFleet(t, vc, flags...)
	f.Create(f.cluster)
	f.WaitProvisioned(f.cluster.Name)
	return f
}

// in returns the same fleet as another management cluster sees it, which has none of it yet.
func (f *fleet) in(management string, options ...harness.Option) *fleet {
	f.t.Helper()
	return &fleet{f.On(management, append(options, harness.Flags(f.flags...))...), f.t, f.cluster, f.flags}
}

func fromPool() Map { return fixture.Devices(fixture.FromPools(vcenter.Network, "pool")) }

// add creates a machine and returns its name.
func (f *fleet) add(suffix string) string {
	f.t.Helper()
	machine := f.cluster.Worker(suffix, fromPool())
	f.Create(machine)
	return machine.Name
}

// addControlPlane runs the machine that initializes the Cluster.
func (f *fleet) addControlPlane() string {
	f.t.Helper()
	machine := f.cluster.ControlPlane("cp", fromPool())
	f.Run(machine)
	f.WaitBootstrapDataErased(machine.Name)
	return machine.Name
}

// addDeployment runs workers beside the control plane, and returns the name of their MachineDeployment.
func (f *fleet) addDeployment(replicas int) string {
	f.t.Helper()
	template := f.cluster.Template("template", fromPool())
	deployment := f.cluster.Deployment("md", template, replicas)
	f.Create(template, deployment)
	f.WaitBootstrapDataErased(f.WaitMachines(1 + replicas).Names()...)
	return deployment.GetName()
}

// isUp says whether a machine is Ready, has its Node, and has had its last task, which erases the bootstrap data.
func (f *fleet) isUp(name string) error {
	machine, err := f.TryGet(object.VSphereMachine, name)
	if err != nil {
		return err
	}
	if !machine.Is("Ready") || !machine.Is("NodeRegistered") {
		return fmt.Errorf("%s has %v", machine, machine.Conditions())
	}
	for _, vm := range f.VCenter.VMs() {
		if "vsphere://"+vm.BIOSUUID == machine.Str("spec.providerID") {
			err = cmp.Or(err, f.CheckBootstrapDataErased(vm))
		}
	}
	return err
}

// waitUp waits for a machine, requires that one clone made its VM, and returns that.
func (f *fleet) waitUp(name string) vcenter.VM {
	f.t.Helper()
	f.Eventually(name+" to be up", func() error { return f.isUp(name) })
	vm := f.VM(name)
	harness.Equal(f.t, name+"'s providerID", f.Get(object.VSphereMachine, name).Str("spec.providerID"), "vsphere://"+vm.BIOSUUID)
	harness.Equal(f.t, name+"'s addresses", f.Get(object.VSphereVM, name).Strings("status.addresses"),
		[]string{f.Get(object.IPAddress, name+"-0-0").Str("spec.address")})
	harness.Equal(f.t, "the number of clones of "+name, f.clones(name), 1)
	return vm
}

// clones counts the clone tasks for a name, less those that the test made fail. One that vCenter refuses as a
// duplicate counts, since it would have made a second VM had the first been renamed.
func (f *fleet) clones(name string) (count int) {
	for _, task := range f.VCenter.Tasks(cloneTask) {
		if task.Name == name && !strings.Contains(task.Error, "injected") {
			count++
		}
	}
	return count
}

// tasksOn lists the methods that were started on a VM.
func (f *fleet) tasksOn(vm vcenter.VM) (methods []string) {
	for _, task := range f.VCenter.Tasks() {
		if task.Entity == vm.ID {
			methods = append(methods, task.Method)
		}
	}
	return methods
}

// isGone says whether none of a machine's objects is left.
func (f *fleet) isGone(name string) error {
	objects, err := f.TryList(object.Machine, object.VSphereMachine, object.VSphereVM, object.IPAddressClaim, object.IPAddress)
	for _, o := range objects {
		if o.GetName() == name || o.GetName() == name+"-0-0" {
			return fmt.Errorf("%s is there, with finalizers %v and %s", o, o.GetFinalizers(), o.Condition(vmProvisioned))
		}
	}
	return err
}

func (f *fleet) waitGone(name string) {
	f.t.Helper()
	f.Eventually("the objects of "+name+" to go", func() error { return f.isGone(name) })
}

// remove deletes a Machine and waits for its objects to go.
func (f *fleet) remove(name string) {
	f.t.Helper()
	f.Delete(object.Machine, name)
	f.waitGone(name)
}

// requireDestroyed requires that a VM and the disks that it had are gone.
func (f *fleet) requireDestroyed(vm vcenter.VM) {
	f.t.Helper()
	if _, err := f.VCenter.VM(vm.ID); err == nil {
		f.t.Errorf("VM %s (%s) has leaked", vm.Name, vm.ID)
	}
	for _, disk := range vm.Disks {
		if f.VCenter.FileExists(disk.File) {
			f.t.Errorf("the disk %s has leaked", disk.File)
		}
	}
}

// requireUntouched requires that a VM exists and that the provider never started a task on it.
func (f *fleet) requireUntouched(vm vcenter.VM) {
	f.t.Helper()
	now, err := f.VCenter.VM(vm.ID)
	if tasks := f.tasksOn(vm); err != nil || now.Power != vm.Power || len(tasks) > 0 {
		f.t.Errorf("the foreign VM %s (%s) is %q (%v) after the tasks %v", vm.Name, vm.ID, now.Power, err, tasks)
	}
}

// A snapshot is what must be the same after a restore or a move.
type snapshot struct {
	Inventory []string
	Tasks     []vcenter.Task
	// Machines has each one's providerID and addresses, and Leases the address of each claim.
	Machines, Leases map[string]string
}

func (f *fleet) snapshot() snapshot {
	f.t.Helper()
	s := snapshot{f.VCenter.Snapshot(), f.VCenter.Tasks(), map[string]string{}, map[string]string{}}
	for _, machine := range f.List(object.VSphereMachine) {
		s.Machines[machine.GetName()] = fmt.Sprint(machine.Get("spec.providerID"), machine.Get("status.addresses"))
	}
	for _, address := range f.List(object.IPAddress) {
		s.Leases[address.Str("spec.claimRef.name")] = address.Str("spec.address")
	}
	return s
}

// requireUnchanged waits until every machine is under management, and requires that nothing else was done in vCenter.
func (f *fleet) requireUnchanged(before snapshot) {
	f.t.Helper()
	for name := range before.Machines {
		f.Eventually(name+" to be up", func() error {
			f.requireNoTaskSince(before)
			return f.isUp(name)
		})
		f.WaitFor(object.VSphereVM, name, func(vm object.Object) error {
			inCharge := vm.Str("status.vmRef") != ""
			return harness.Expect(inCharge && vm.Is("Ready") && vm.Is("IPAddressClaimsFulfilled") && !vm.Deleting(), "it has %v", vm.Conditions())
		})
	}
	f.WaitMachines(len(before.Machines))
	f.Settle()
	after := f.snapshot()
	f.requireNoTaskSince(before)
	harness.Equal(f.t, "the inventory", after.Inventory, before.Inventory)
	harness.Equal(f.t, "the machines", after.Machines, before.Machines)
	harness.Equal(f.t, "the leases", after.Leases, before.Leases)
	for _, vm := range f.List(object.VSphereVM) {
		harness.Equal(f.t, vm.GetName()+"'s GuestMetadataCurrent", vm.Condition("GuestMetadataCurrent").Status, "")
	}
}

// requireNoTaskSince allows only the tasks by which a restored or moved object takes charge of its VM.
func (f *fleet) requireNoTaskSince(before snapshot) {
	f.t.Helper()
	tasks := slices.DeleteFunc(f.VCenter.Tasks()[len(before.Tasks):], func(task vcenter.Task) bool { return task.OnlyCustody })
	if len(tasks) > 0 {
		f.t.Fatalf("the provider started %v", tasks)
	}
}

// deleteClusterAndCheck deletes the Cluster and requires that nothing leaks.
func (f *fleet) deleteClusterAndCheck() {
	f.t.Helper()
	vms := f.VCenter.VMs()
	f.DeleteCluster(f.cluster.Name)
	harness.Equal(f.t, "the VMs left", f.VMNames(), nil)
	for _, vm := range vms {
		f.requireDestroyed(vm)
	}
}
