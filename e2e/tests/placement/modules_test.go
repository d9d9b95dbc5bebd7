package placement

// Anti-affinity. The management cluster has no kubeadm CRDs.

import (
	"bytes"
	"maps"
	"net/http"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	vapi "github.com/vmware/govmomi/vapi/cluster"

	"capv-rs/e2e/internal/fakes/apiproxy"
	"capv-rs/e2e/internal/fakes/vcenter"
	"capv-rs/e2e/internal/fixture"
	"capv-rs/e2e/internal/harness"
	"capv-rs/e2e/internal/object"
)

var antiAffinity = harness.Flags("--feature-gates=NodeAntiAffinity=true")

// member makes a Machine one of a MachineDeployment's, as far as its labels tell.
func member(deployment string, machine *fixture.Machine) *fixture.Machine {
	machine.Machine.Label("cluster.x-k8s.io/deployment-name", deployment)
	return machine
}

// waitModules waits until vCenter has exactly the modules that the cluster records, with these VMs for each target.
// It returns their UUIDs by target.
func waitModules(w *harness.World, cluster *fixture.Cluster, want map[string][]string) (uuids map[string]string) {
	w.Eventually("the cluster modules", func() error {
		existing, err := w.VCenter.ClusterModules()
		w.Must(err)
		got := map[string][]string{}
		uuids = map[string]string{}
		for _, entry := range w.Get(object.VSphereCluster, cluster.Name).Items("spec.clusterModules") {
			target, uuid := entry.Str("targetObjectName"), entry.Str("moduleUUID")
			if entry.Bool("controlPlane") {
				target = "control plane " + target
			}
			if _, exists := existing[uuid]; !exists {
				return harness.Expect(false, "vCenter lacks the module of %s", target)
			}
			uuids[target], got[target] = uuid, nil
			for _, vm := range w.VCenter.VMs() {
				if slices.Contains(existing[uuid], vm.ID) {
					got[target] = harness.Sorted(append(got[target], vm.Name)...)
				}
			}
		}
		diff := cmp.Diff(want, got)
		return harness.Expect(diff == "" && len(existing) == len(want), "vCenter has %v (-want +got):\n%s", existing, diff)
	})
	return uuids
}

func TestAntiAffinityForAnyControlPlaneAndPerComputeCluster(t *testing.T) {
	w := zonedWorld(t, antiAffinity)
	harness.EqualJSON(t, "whether the kubeadm CRD exists", w.Exists(object.CRD, "kubeadmcontrolplanes.controlplane.cluster.x-k8s.io"), false)
	a, b := newZone(w, "a", east), newZone(w, "b", west)
	cluster := zonedCluster(w)
	// No such kind is installed either: the provider must not need to read it.
	cluster.Cluster.Set("spec.controlPlaneRef", Map{"apiGroup": "controlplane.example.com", "kind": "OtherControlPlane", "name": "plane"})
	w.Create(a, b)
	w.StartCluster(cluster)
	first, second, far := a.takes(cluster.ControlPlane("first")), a.takes(cluster.ControlPlane("second")), b.takes(cluster.ControlPlane("far"))
	worker := member("md", b.takes(cluster.Worker("worker")))
	w.Provision(first, second, worker)
	w.Provision(far)

	ids := w.VCenter.IDs()
	further := "control plane plane@" + ids[west]
	uuids := waitModules(w, cluster, map[string][]string{"control plane plane": {first.Name, second.Name}, further: {far.Name}, "md": {worker.Name}})
	summaries, err := vapi.NewManager(w.VCenter.AdminREST()).ListModules(t.Context())
	w.Must(err)
	homes := map[string]string{}
	for _, summary := range summaries {
		homes[summary.Module] = summary.Cluster
	}
	harness.EqualJSON(t, "their compute clusters", List{homes[uuids["control plane plane"]], homes[uuids[further]], homes[uuids["md"]]}, List{ids[east], ids[west], ids[west]})
	harness.EqualJSON(t, "status.moduleUUID", w.Get(object.VSphereVM, far.Name).Str("status.moduleUUID"), uuids[further])
}

func TestClusterModulesFollowTheirDeployment(t *testing.T) {
	t.Parallel()
	w := harness.New(t, antiAffinity)
	cluster := w.StartCluster(w.NewClusterWithoutNodes())
	deployment := cluster.Deployment("md", cluster.Template("t"), 0)
	md := deployment.GetName()
	w.Create(cluster.Template("t"), deployment)
	machine := func(suffix string) *fixture.Machine { return member(md, cluster.Worker(suffix)) }
	first, second, other := machine("first"), machine("second"), member("other", cluster.Worker("other"))

	// A VM does not start before it is in its module.
	w.VCenter.Inject(vcenter.Fault{Kind: vcenter.Refuse, Method: "POST /rest/vcenter/cluster/modules", Message: "No more modules."})
	w.Create(first)
	w.WaitCondition(object.VSphereCluster, cluster.Name, "ClusterModulesReady", "False", "NotReady", "No more modules.")
	w.WaitCondition(object.VSphereMachine, first.Name, object.VMProvisioned, "False", "PoweringOn", "ClusterModulesReady")
	harness.EqualJSON(t, "power", w.VM(first.Name).Power, "poweredOff")
	w.VCenter.ClearFaults()
	w.WaitMachinesProvisioned(first)
	lost := waitModules(w, cluster, map[string][]string{md: {first.Name}})[md]
	w.WaitCondition(object.VSphereCluster, cluster.Name, "ClusterModulesReady", "True", "Ready")

	// One that vCenter has lost is made again, with its old members.
	w.Must(vapi.NewManager(w.VCenter.AdminREST()).DeleteModule(t.Context(), lost))
	w.Provision(second)
	w.Provision(other)
	uuids := waitModules(w, cluster, map[string][]string{md: {first.Name, second.Name}, "other": {other.Name}})

	// It lasts as long as its MachineDeployment, with members or without.
	w.DeleteMachines(first, second)
	w.Settle()
	harness.EqualJSON(t, "the modules", waitModules(w, cluster, map[string][]string{md: nil, "other": {other.Name}}), uuids)
	w.Delete(object.MachineDeployment, md)
	waitModules(w, cluster, map[string][]string{"other": {other.Name}})
	w.DeleteCluster(cluster.Name)
	left, err := w.VCenter.ClusterModules()
	w.Must(err)
	harness.EqualJSON(t, "modules that are left", slices.Collect(maps.Keys(left)), nil)
}

func TestMachinesRunWhereThereCanBeNoModule(t *testing.T) {
	t.Parallel()
	w := harness.New(t, antiAffinity, harness.VCenter(vcenter.Options{Rich: true}))
	old := w.AddVCenter(vcenter.Options{Version: "6.7.0"})
	disabled, standalone, ancient := w.NewClusterWithoutNodes(), w.NewClusterWithoutNodes(), w.NewClusterWithoutNodesOn(old)
	disabled.Infra.Set("spec.disableClusterModule", true)
	w.Create(disabled, standalone, ancient)
	w.Provision(
		member("md", disabled.Worker("a")), member("md", ancient.Worker("a")),
		member("md", standalone.Worker("a", Map{"resourcePool": "/DC0/host/DC0_H0/Resources"})),
	)
	for _, cluster := range []*fixture.Cluster{disabled, standalone, ancient} {
		waitModules(w, cluster, map[string][]string{})
	}
	infra := w.WaitCondition(object.VSphereCluster, ancient.Name, "ClusterModulesReady", "False", "InvalidVCenterVersion", "6.7.0")
	harness.EqualJSON(t, "status.vCenterVersion", infra.Str("status.vCenterVersion"), "6.7.0")
}

func TestAModuleThatCannotBeRecordedIsDeletedAgain(t *testing.T) {
	t.Parallel()
	w := harness.New(t, antiAffinity)
	cluster := w.StartCluster(w.NewClusterWithoutNodes())
	recordsOne := func(call apiproxy.Call) bool { return bytes.Contains(call.Body, []byte("moduleUUID")) }
	recording := apiproxy.Match{Verb: "patch", Resource: "vsphereclusters", Where: recordsOne}
	relent := w.API.Inject(apiproxy.Fault{Match: recording, Status: http.StatusInternalServerError})
	machine := member("md", cluster.Worker("a"))
	w.Create(machine)
	w.Until("a module to be made twice", func() bool { return len(w.API.History().Matching(recording)) >= 2 })
	relent()
	w.WaitMachinesProvisioned(machine)
	waitModules(w, cluster, map[string][]string{"md": {machine.Name}})
}
