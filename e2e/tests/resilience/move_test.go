package resilience

// Moves with the real clusterctl.

import (
	"os"
	"path/filepath"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"capv-rs/e2e/internal/environment"
	"capv-rs/e2e/internal/fakes/vcenter"
	"capv-rs/e2e/internal/fixture"
	"capv-rs/e2e/internal/harness"
	"capv-rs/e2e/internal/install"
	"capv-rs/e2e/internal/object"
)

func (f *fleet) runClusterctl(args ...string) {
	f.t.Helper()
	config := filepath.Join(f.t.TempDir(), "clusterctl.yaml")
	f.Must(os.WriteFile(config, nil, 0o600))
	_, err := install.Clusterctl(harness.Local(f.t).Group, config, nil, append(args, "--kubeconfig="+f.Management.KubeconfigFile)...)
	f.Must(err)
}

// moveTo waits until the cluster may be moved, and moves it.
func (f *fleet) moveTo(target *fleet) {
	f.t.Helper()
	f.WaitCondition(object.Cluster, f.cluster.Name, "ControlPlaneInitialized", "True", "")
	f.runClusterctl("move", "--namespace="+f.Namespace, "--to-kubeconfig="+target.Management.KubeconfigFile)
	f.WaitNone(object.Cluster, object.VSphereCluster, object.Machine, object.VSphereMachine, object.VSphereVM, object.IPAddressClaim)
}

// addProviderRecord writes the record that `clusterctl init` would have, from which a move learns where identities' Secrets are.
func (f *fleet) addProviderRecord() {
	f.t.Helper()
	// Any move installs the record's kind.
	f.runClusterctl("move", "--namespace=default", "--dry-run")
	record := object.New(object.Kind{APIVersion: "clusterctl.cluster.x-k8s.io/v1alpha3", Name: "Provider"}, "infrastructure-vsphere",
		Map{"providerName": "vsphere", "type": "InfrastructureProvider", "version": "v1.0.0"})
	record.SetNamespace(environment.ManagerNamespace)
	f.Eventually("the provider's record", func() error { return client.IgnoreAlreadyExists(f.Client.Create(f.t.Context(), record.Unstructured)) })
}

// planMove returns a cluster that is not created yet, and where it is to go.
func planMove(t *testing.T, flags ...string) (source, target *fleet) {
	t.Helper()
	source = planFleet(t, vcenter.Options{}, flags...)
	return source, source.prepareMove()
}

// prepareMove returns where the cluster, which is not created yet, is to go.
func (f *fleet) prepareMove() (target *fleet) {
	f.t.Helper()
	// A bootstrap provider would own this Secret.
	f.cluster.Bootstrap.Label("clusterctl.cluster.x-k8s.io/move", "")
	target = f.in(secondManagement)
	f.addProviderRecord()
	target.addProviderRecord()
	return target
}

// No move runs in parallel, since it takes along every identity and zone that it sees.
func TestMoveThereAndBackKeepsEveryVM(t *testing.T) {
	source, target := planMove(t)
	moveThereAndBack(t, source, target)
}

func moveThereAndBack(t *testing.T, source, target *fleet) {
	source.Create(source.cluster)
	source.addControlPlane()
	deployment := source.addDeployment(2)
	before := source.snapshot()

	source.moveTo(target)
	target.requireUnchanged(before)
	target.moveTo(source)
	source.Patch(object.MachineDeployment, deployment, Map{"spec": Map{"replicas": 1}})
	source.Eventually("the scale-down", func() error {
		vms := source.List(object.VSphereVM)
		for _, vm := range vms {
			if vm.Condition(vmProvisioned).Reason == "DeletionHeld" {
				t.Fatalf("%s is held", vm)
			}
		}
		return harness.Expect(len(vms) == 2, "there are %v", vms.Names())
	})
	left := source.WaitMachines(2).Names()
	source.Until("the address to be released", func() bool { return len(source.List(object.IPAddress)) == 2 })
	harness.Equal(t, "the VMs", source.VMNames(), left)
	after := source.snapshot()
	var methods []string
	for _, task := range after.Tasks[len(before.Tasks):] {
		if !task.OnlyCustody {
			methods = append(methods, task.Method)
		}
	}
	harness.Equal(t, "the tasks since the first move", methods, []string{powerOffTask, destroyTask})
	for _, name := range left {
		harness.Equal(t, name, after.Machines[name], before.Machines[name])
		harness.Equal(t, name+"'s lease", after.Leases[name+"-0-0"], before.Leases[name+"-0-0"])
	}
	source.deleteClusterAndCheck()
}

// The source's provider sees its objects deleted under a Cluster that is not paused, and then sees them come back
// beside a Cluster that has the wrong UID.
func TestMoveWithALateClusterWatchKeepsEveryVM(t *testing.T) {
	source, target := planMove(t)
	source.Create(source.cluster)
	source.addControlPlane()
	source.addDeployment(1)
	source.Settle()
	before := source.snapshot()

	releaseSource, releaseTarget := source.API.HoldWatches("clusters"), target.API.HoldWatches("clusters")
	source.moveTo(target)
	releaseTarget()
	target.requireUnchanged(before)
	target.API.HoldWatches("clusters")
	target.moveTo(source)
	// The provider doubts the new references, and asks the API server. It must not note them as stale.
	source.Settle()
	harness.Equal(t, "the note of a stale owner", source.Get(object.VSphereCluster, source.cluster.Name).GetAnnotations()[object.Ours+"stale-owner"], "")
	releaseSource()
	source.requireUnchanged(before)
	harness.Equal(t, "what the target has left", target.List(object.VSphereVM, object.IPAddressClaim).Names(), nil)
	source.deleteClusterAndCheck()
}

// A real move deletes an object and strips its finalizers within moments. This one stops in between, and without
// the annotation, so that only a live look at the Cluster can save the VM.
func TestMoveHalfDoneWithALateClusterWatchDestroysNothing(t *testing.T) {
	t.Parallel()
	f := newFleet(t, vcenter.Options{})
	name := f.add("a")
	f.waitUp(name)
	f.Settle()
	before := f.snapshot()

	release := f.API.HoldWatches("clusters")
	f.SetPaused(f.cluster.Name, true)
	f.API.Reset()
	f.Delete(object.VSphereVM, name)
	f.Until("the provider to read the Cluster", func() bool {
		f.requireNoTaskSince(before)
		return f.API.Calls().Counts()["get clusters"] > 0
	})
	release()
	f.WaitCondition(object.VSphereVM, name, "Paused", "True", "")
	f.requireNoTaskSince(before)
}

func TestMoveTakesAlongTheIdentityAndTheZone(t *testing.T) {
	// An identity's Secret is outside the World's namespace.
	source, target := planMove(t, "--namespace=")
	name, site := source.cluster.Name, source.cluster.Site
	for category, on := range map[string]string{"region": "/" + vcenter.Datacenter, "zone": vcenter.ClusterPath} {
		source.AddTag(category, category+"-a", on)
	}
	secret := fixture.Secret(name, source.Account(site.Username, site.Password))
	secret.SetNamespace(environment.ManagerNamespace)
	shared := object.Objects{
		object.New(object.VSphereClusterIdentity, name, Map{"spec": Map{"secretName": name, "allowedNamespaces": Map{"selector": Map{
			"matchLabels": Map{"kubernetes.io/metadata.name": source.Namespace},
		}}}}),
		object.New(object.VSphereDeploymentZone, name, Map{"spec": Map{
			"server": site.Server, "failureDomain": name, "controlPlane": true,
			"placementConstraint": Map{"resourcePool": vcenter.ResourcePool, "folder": vcenter.Folder},
		}}),
		object.New(object.VSphereFailureDomain, name, Map{"spec": Map{
			"region":   Map{"name": "region-a", "type": "Datacenter", "tagCategory": "region"},
			"zone":     Map{"name": "zone-a", "type": "ComputeCluster", "tagCategory": "zone"},
			"topology": Map{"datacenter": vcenter.Datacenter, "computeCluster": vcenter.Cluster, "datastore": vcenter.Datastore},
		}}),
		secret,
	}
	for _, o := range shared {
		target.Adopt(o)
	}
	infra := source.cluster.Infra.Set("spec.identityRef", Map{"kind": "VSphereClusterIdentity", "name": name})
	infra.Set("spec.failureDomainSelector", Map{})
	source.Create(shared, source.cluster)
	source.WaitReady(object.VSphereDeploymentZone, name)
	machine := source.cluster.ControlPlane("cp", fromPool())
	machine.Machine.Set("spec.failureDomain", name)
	source.Run(machine)
	source.WaitBootstrapDataErased(machine.Name)
	before := source.snapshot()

	source.moveTo(target)
	target.requireUnchanged(before)
	identity := target.WaitCondition(object.VSphereClusterIdentity, name, "Available", "True", "")
	zone := target.WaitReady(object.VSphereDeploymentZone, name)
	target.Must(target.Client.Get(t.Context(), client.ObjectKeyFromObject(secret), secret.Unstructured))
	for dependant, owner := range map[object.Object]object.Object{secret: identity, target.Get(object.VSphereFailureDomain, name): zone} {
		harness.Equal(t, "the owner of "+dependant.String(), dependant.Str("metadata.ownerReferences.0.uid"), string(owner.GetUID()))
	}
	harness.Equal(t, "the failure domain on offer", target.Get(object.VSphereCluster, name).Str("status.failureDomains.0.name"), name)
	target.deleteClusterAndCheck()
}
