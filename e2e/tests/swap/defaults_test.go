package swap

// What the safe defaults mean for clusters that an earlier provider has made.

import (
	"slices"
	"strings"
	"testing"

	coordinationv1 "k8s.io/api/coordination/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"capv-rs/e2e/internal/environment"
	"capv-rs/e2e/internal/fakes/vcenter"
	"capv-rs/e2e/internal/fixture"
	"capv-rs/e2e/internal/harness"
	"capv-rs/e2e/internal/object"
)

const (
	inheritedServers = object.Ours + "inherited-servers"
	allNamespaces    = "--namespace="
)

var lease = object.Kind{APIVersion: "coordination.k8s.io/v1", Name: "Lease"}

func TestClustersOnBorrowedAccountsKeepTheirServersAndGainNoOther(t *testing.T) {
	for name, start := range map[string]func(*testing.T, *harness.World) (stop func()){
		"upgrade": func(_ *testing.T, w *harness.World) func() {
			w.StartProvider(allNamespaces)
			return w.StopProvider
		},
		"image swap": startInCAPVsDeployment,
	} {
		t.Run(name, func(t *testing.T) {
			w := harness.New(t, harness.Flags(allNamespaces))
			identity, home := w.Namespace, w.InManagerNamespace()
			forgetLeases := func() {
				w.Must(w.Client.DeleteAllOf(background, &coordinationv1.Lease{}, client.InNamespace(environment.ManagerNamespace), client.HasLabels{inheritedServers}))
			}
			t.Cleanup(forgetLeases)
			account := w.Account(vcenter.Username, vcenter.Password)
			w.SetFileAccount(account)
			w.CreateInManagerNamespace(fixture.Secret(identity, account))
			w.Create(fixture.Identity(identity, identity))
			borrowers := func(vc *vcenter.VCenter) []*fixture.Cluster {
				return []*fixture.Cluster{w.NewClusterWithoutNodesOn(vc).WithIdentity(identity), w.NewClusterWithoutNodesOn(vc).WithManagersAccount()}
			}
			running := borrowers(w.VCenter)
			scale := func(suffix string) { w.Provision(running[0].Worker(suffix), running[1].Worker(suffix)) }
			w.Create(running[0], running[1])
			scale("old")

			// An earlier provider knew neither the key nor the records.
			w.StopProvider()
			forgetLeases()
			delete(account, "servers")
			w.SetFileAccount(account)
			home.Patch(object.Secret, identity, object.Map{"data": object.Map{"servers": nil}})
			home.Patch(object.Secret, identity, object.Annotations(inheritedServers, nil))
			w.Patch(object.VSphereClusterIdentity, identity, object.Annotations(inheritedServers, nil))

			// A server gains nothing by being named while no provider runs, or later.
			other := w.AddVCenter(vcenter.Options{})
			strays := borrowers(other)
			w.Create(strays[0], strays[1])
			stop := start(t, w)
			scale("new")
			late := running[0].Worker("late", object.Map{"server": other.Server(), "thumbprint": other.Thumbprint()})
			w.Create(late)
			expectRefusals := func() {
				t.Helper()
				w.WaitExists(object.VSphereVM, late.Name)
				w.Settle()
				if other.TotalCalls() > 0 {
					t.Fatalf("the server that was named afterwards got %v", other.Calls())
				}
				w.WaitNotProvisioned(late, "must add "+other.Server())
				for _, stray := range strays {
					w.WaitCondition(object.VSphereCluster, stray.Name, "VCenterAvailable", "False", "", "must add "+other.Server())
				}
				for _, record := range []object.Object{
					home.Get(lease, "capv-rs-inherited-servers"), home.Get(object.Secret, identity), w.Get(object.VSphereClusterIdentity, identity),
				} {
					harness.Equal(t, "the record on "+record.String(), record.GetAnnotations()[inheritedServers], w.VCenter.Server())
				}
			}
			expectRefusals()

			stop()
			start(t, w)
			scale("newer")
			w.DeleteMachines(running[0].Worker("old"), running[1].Worker("old"))
			harness.Equal(t, "the number of VMs", len(w.VMNames()), 4)
			expectRefusals()
		})
	}
}

func TestAfterAnImageSwapAnUnverifiedServerGetsNoPassword(t *testing.T) {
	t.Parallel()
	const asInCAPV = "--require-verified-tls=false"
	w := harness.New(t, harness.Flags(asInCAPV))
	cluster := w.NewClusterWithoutNodes()
	cluster.Infra.Set("spec.thumbprint", nil)
	running, waiting := w.StartCluster(cluster).Worker("running"), cluster.Worker("waiting")
	w.Provision(running)
	w.StopProvider()
	w.VCenter.ResetCalls()
	inventory := w.VCenter.Snapshot()

	out, status := w.RunCommand(nil, "check")
	harness.Equal(t, "the status of check", status, 1)
	harness.Mentions(t, "check", out, "spec.thumbprint", w.VCenter.Thumbprint(), "swap")

	stop := startInCAPVsDeployment(t, w)
	w.Create(waiting)
	w.WaitCondition(object.VSphereCluster, cluster.Name, "VCenterVerified", "False", "Refused", w.VCenter.Thumbprint())
	w.WaitNotProvisioned(waiting, w.VCenter.Thumbprint())
	w.WaitCondition(object.VSphereVM, running.Name, "VCenterAvailable", "False", "", w.VCenter.Thumbprint())
	harness.Equal(t, "the calls to vCenter", w.VCenter.TotalCalls(), 0)
	harness.Equal(t, "the inventory", w.VCenter.Snapshot(), inventory)
	harness.Equal(t, "whether the running machine is Ready", w.Get(object.VSphereMachine, running.Name).Is("Ready"), true)

	stop()
	w.StartProvider(asInCAPV)
	w.WaitMachinesProvisioned(waiting)
}

func TestBootstrapDataIsErasedFromOurVMsAndFromInheritedOnesOnRequest(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	cluster := w.CreateCluster()
	// No bootstrap provider owns this one, which audit would report.
	w.Patch(object.Secret, cluster.Bootstrap.GetName(), object.Labels("clusterctl.cluster.x-k8s.io/move", ""))
	inherited, ours, declined := cluster.ControlPlane("inherited"), cluster.Worker("ours"), cluster.Worker("declined")
	inherited.Infra.Annotate(object.EraseBootstrapData, "false")
	declined.Infra.Annotate(object.EraseBootstrapData, "false")
	w.Run(inherited)
	w.StopProvider()
	(&scene{World: w, t: t, cluster: cluster}).unmark()
	for _, kind := range []object.Kind{object.VSphereMachine, object.VSphereVM} {
		w.Patch(kind, inherited.Name, object.Annotations(object.EraseBootstrapData, nil))
	}
	tasks := len(w.VCenter.Tasks())
	w.StartProvider()

	hasData := func(machine *fixture.Machine) bool { return w.VM(machine.Name).ExtraConfig["guestinfo.userdata"] != "" }
	w.Run(ours, declined)
	for _, machine := range []*fixture.Machine{inherited, ours, declined} {
		w.WaitCondition(object.VSphereMachine, machine.Name, "NodeRegistered", "True", "")
	}
	w.WaitBootstrapDataErased(ours.Name)
	w.Settle()
	harness.Equal(t, "whether the inherited VM and the one that declined have their data", []bool{hasData(inherited), hasData(declined)}, []bool{true, true})
	id := w.VM(inherited.Name).ID
	harness.Equal(t, "whether a task touched the inherited VM",
		slices.ContainsFunc(w.VCenter.Tasks()[tasks:], func(task vcenter.Task) bool { return task.Entity == id }), false)

	// audit has a line for each VM, and under it what there is to say about that VM.
	audited := func() (names []string) {
		out, _ := w.RunCommand(nil, "audit")
		for _, part := range strings.Split(out, " VM "+cluster.Name)[1:] {
			if strings.Contains(part, object.EraseBootstrapData) {
				names = append(names, cluster.Name+strings.Fields(part)[0])
			}
		}
		return names
	}
	harness.Equal(t, "the VMs that audit names", audited(), []string{inherited.Name})
	w.Patch(object.VSphereMachine, inherited.Name, object.Annotations(object.EraseBootstrapData, "true"))
	w.WaitBootstrapDataErased(inherited.Name)
	harness.Equal(t, "the VMs that audit names afterwards", audited(), nil)
}
