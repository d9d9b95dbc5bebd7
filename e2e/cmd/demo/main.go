// Command demo shows a cluster's life on a simulated vCenter: it comes up, heals and goes away.
package main

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"capv-rs/e2e/internal/environment"
	"capv-rs/e2e/internal/fakes/vcenter"
	"capv-rs/e2e/internal/fixture"
	"capv-rs/e2e/internal/harness"
	"capv-rs/e2e/internal/object"
)

const (
	name     = "demo"
	machines = 4
)

func main() {
	harness.Command(environment.Options{}, 130, func(t harness.T, local *environment.Local) {
		heading("1. Starting Kubernetes, Cluster API, a simulated vCenter and capv-rs")
		start := time.Now()
		// Start the workload API server in the background. If that fails, the next call for it returns the error.
		go local.Workload(harness.SharedWorkload)
		pace := vcenter.Options{CloneTime: 1500 * time.Millisecond, TaskTime: 300 * time.Millisecond, BootTime: time.Second}
		w := harness.New(t, harness.In(local), harness.Namespace(name), harness.VCenter(pace))
		cluster := fixture.NewCluster(name, w.Site(w.VCenter, harness.SharedWorkload))
		inventory := w.VCenter.Snapshot()
		done("Up in %s. vCenter has %d VMs.", since(start), len(w.VMNames()))

		create(w, cluster)
		heal(w, cluster)
		remove(w, inventory)
		fmt.Println("\nTo try things yourself, run `make dev`.")
	})
}

func create(w *harness.World, cluster *fixture.Cluster) {
	heading("2. Creating a cluster: one control plane machine with an address from a pool, three workers on DHCP")
	start := time.Now()
	template := cluster.Template("worker")
	w.Create(
		cluster, fixture.Pool("pool", "192.0.2.1", "192.0.2.10"),
		cluster.ControlPlane("control-plane", fixture.Devices(fixture.FromPools(vcenter.Network, "pool"))),
		template, cluster.Deployment("worker", template, machines-1),
	)
	follow(w, "every Machine to run", func(all object.Objects) bool {
		return len(all) == machines && len(slices.DeleteFunc(all, w.Running)) == 0
	})
	done("%d Machines are Running after %s, %d vCenter calls and %d Kubernetes writes by capv-rs.",
		machines, since(start), w.VCenter.TotalCalls(), len(w.API.Calls().Writes()))
}

func heal(w *harness.World, cluster *fixture.Cluster) {
	heading("3. Stripping every owner reference and finalizer, as a careless tool might")
	w.Settle()
	vms := w.VCenter.Snapshot()
	victims := []object.Kind{object.VSphereCluster, object.Secret, object.VSphereMachine, object.VSphereVM, object.IPAddressClaim}
	for _, kind := range victims {
		for _, before := range w.List(kind) {
			if kind == object.Secret && before.GetName() != cluster.Credentials.GetName() {
				continue
			}
			stripped := w.Patch(kind, before.GetName(), object.Map{"metadata": object.Map{"ownerReferences": nil, "finalizers": nil}})
			start := time.Now()
			fmt.Printf("   %-42s %s", before, dim(fmt.Sprintf("owners %d, finalizers %d  ->  ", len(stripped.Owners()), len(stripped.GetFinalizers()))))
			after := w.WaitFor(kind, before.GetName(), func(o object.Object) error {
				return harness.Expect(links(o) == links(before), "it has %s, and had %s", links(o), links(before))
			})
			fmt.Printf("owner %s, finalizers %d %s\n", after.Str("metadata.ownerReferences.0.kind"), len(after.GetFinalizers()), dim("within "+since(start)))
		}
	}
	w.Must(harness.Expect(slices.Equal(vms, w.VCenter.Snapshot()), "the repair changed vCenter"))
	done("All are back as they were, with the resync off and no VM touched.")
}

func links(o object.Object) string {
	return fmt.Sprint(o.Owners(), slices.Sorted(slices.Values(o.GetFinalizers())))
}

func remove(w *harness.World, inventory []string) {
	heading("4. Deleting the Cluster")
	start := time.Now()
	w.Delete(object.Cluster, name)
	follow(w, "every Machine to go", func(all object.Objects) bool { return len(all) == 0 })
	w.WaitClusterGone(name)
	now := w.VCenter.Snapshot()
	w.Must(harness.Expect(slices.Equal(inventory, now), "vCenter had\n%s\nand now has\n%s", strings.Join(inventory, "\n"), strings.Join(now, "\n")))
	done("Gone in %s: no VM, address claim or finalizer is left. vCenter is as it was, in all %d inventory entries.", since(start), len(now))
}

// follow shows the machines until finished holds.
func follow(w *harness.World, what string, finished func(machines object.Objects) bool) {
	table := newTable("MACHINE", "PHASE", "VM", "ADDRESS", "STATE")
	w.Until(what, func() bool {
		all := w.List(object.Machine)
		infra := map[string]object.Object{}
		for _, o := range w.List(object.VSphereMachine) {
			infra[o.GetName()] = o
		}
		rows := map[string][]string{}
		for _, machine := range all {
			power, state := "-", "-"
			if vm, err := w.VCenter.VM(machine.GetName()); err == nil {
				power = vm.Power
			}
			if o, found := infra[machine.Str("spec.infrastructureRef.name")]; found {
				state = o.Condition("VirtualMachineProvisioned").Reason
			}
			rows[machine.GetName()] = []string{machine.Str("status.phase"), power, machine.Str("status.addresses.0.address"), state}
		}
		table.show(rows)
		return finished(all)
	})
}
