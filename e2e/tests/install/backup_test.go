package install

// Backups and restores of clusters as the templates make them, with pool addresses.

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"capv-rs/e2e/internal/fakes/apiproxy"
	"capv-rs/e2e/internal/fixture"
	"capv-rs/e2e/internal/harness"
	"capv-rs/e2e/internal/install"
	"capv-rs/e2e/internal/object"
)

// savedKinds are those of which a restore must bring back every object, and make no other.
var savedKinds = append([]object.Kind{
	install.KubeadmControlPlane, install.ClusterResourceSet, object.VSphereClusterTemplate,
	{APIVersion: object.ClusterAPI, Name: "ClusterClass"},
	{APIVersion: install.KubeadmControlPlane.APIVersion, Name: "KubeadmControlPlaneTemplate"},
	{APIVersion: install.ClusterResourceSet.APIVersion, Name: "ClusterResourceSetBinding"},
	{APIVersion: "bootstrap.cluster.x-k8s.io/v1beta2", Name: "KubeadmConfig"},
	{APIVersion: "bootstrap.cluster.x-k8s.io/v1beta2", Name: "KubeadmConfigTemplate"},
}, object.ClusterKinds...)

func pooledCluster(t *testing.T, flavor string) *install.Cluster {
	w := install.New(t, installed)
	w.Create(fixture.Pool("pool", "192.0.2.1", "192.0.2.20", "192.0.2.21", "192.0.2.22", "192.0.2.23"))
	c := w.NewCluster("demo", flavor, ipamVariables.With(install.Variables{
		"NODE_IPAM_POOL_API_GROUP": object.Pool.GVK().Group, "NODE_IPAM_POOL_KIND": object.Pool.Name,
	}))
	generated := parse(t, w.Clusterctl(c.Variables, "generate", "cluster", c.Name, "--flavor="+flavor, "--target-namespace="+w.Namespace))
	if flavor == "topology" {
		machine := item(t, only(t, generated, "Cluster"), "spec.topology.variables", "name", "vsphereMachine")
		machine.Set("value.network.devices.0.dhcp4", nil).Set("value.network.devices.0.addressesFromPools", object.List{object.Pool.Ref("pool")})
	}
	w.Create(generated)
	c.WaitAvailable()
	harness.Equal(t, "the number of pool addresses", len(w.List(object.IPAddress)), 2)
	return c
}

// essence is what no restore may change: which objects there are, their addresses, VMs and keys, and the VMs' state.
func essence(t *testing.T, w *install.World) (lines []string) {
	for _, o := range w.List(savedKinds...) {
		line := fmt.Sprint(o, " ", o.Deleting(), " ", o.Str("spec.address"), o.Str("spec.providerID"), o.Str("spec.biosUUID"))
		for _, name := range []string{"note", object.Ours + "on-delete"} {
			line += " " + o.GetAnnotations()[name]
		}
		if o.GetKind() == object.Secret.Name {
			line += " " + contents(t, o)["tls.crt"]
		}
		lines = append(lines, line)
	}
	for _, task := range w.VCenter.Tasks() {
		// A take-over writes the owner record.
		if task.Method != "ReconfigVM_Task" {
			lines = append(lines, task.Method+" "+task.Entity)
		}
	}
	for _, vm := range w.VCenter.VMs() {
		lines = append(lines, fmt.Sprint(vm.ID, vm.Name, vm.Power, w.GuestInfo(vm, "guestinfo.metadata")))
	}
	return lines
}

// links has each object's owners, and those who manage its fields by server-side apply.
func links(w *install.World) map[string][]string {
	found := map[string][]string{}
	for _, o := range w.List(savedKinds...) {
		list := o.Owners()
		for _, entry := range o.GetManagedFields() {
			if entry.Operation == "Apply" && entry.Subresource == "" {
				list = append(list, entry.Manager)
			}
		}
		slices.Sort(list)
		found[o.String()] = list
	}
	return found
}

func TestABackupComesBackWhole(t *testing.T) {
	t.Parallel()
	for _, flavor := range []string{"node-ipam", "topology"} {
		t.Run(flavor, func(t *testing.T) {
			t.Parallel()
			c := pooledCluster(t, flavor)
			source := c.World
			retained := c.List(object.VSphereMachine)[0].GetName()
			source.Patch(object.VSphereMachine, retained, object.Annotations(object.Ours+"on-delete", "retain"))
			source.Patch(object.Cluster, c.Name, object.Annotations("note", "the user's"))
			source.Settle()
			before, linksBefore := essence(t, source), links(source)
			requireWhole := func(w *install.World, after string) {
				t.Helper()
				c.On(w).WaitAvailable()
				for _, vm := range w.List(object.VSphereVM) {
					w.WaitFor(object.VSphereVM, vm.GetName(), func(o object.Object) error {
						return harness.Expect(o.Is("Ready") && o.Str("status.vmRef") != "", "it is not in charge: %v", o.Conditions())
					})
				}
				w.Settle()
				harness.Equal(t, "the cluster after "+after, essence(t, w), before)
			}

			backup, messages := source.Backup(c.Name)
			harness.Equal(t, "whether the backup warns: "+messages, strings.Contains(messages, "warning"), false)
			// What `kubectl get -o yaml` gives, less what would make kubectl refuse to apply it over other objects.
			exported := source.List(savedKinds...)
			for _, o := range exported {
				o.Merge(object.Map{"metadata": object.Map{"uid": nil, "resourceVersion": nil, "managedFields": nil, "creationTimestamp": nil}})
			}
			export := string(object.Format(exported...))
			harness.Mentions(t, "a restore over the original", source.Restore(backup), "Nothing to do")
			source.Provider.Kill()
			source.SetPaused(c.Name, true)

			target := source.On("restored")
			_, err := target.TryKubectl(backup, "apply", "--validate=strict", "-f", "-")
			harness.Must(t, err)
			target.WaitCondition(object.VSphereCluster, target.List(object.VSphereCluster)[0].GetName(), "Paused", "True", "")
			target.SetPaused(c.Name, false)
			requireWhole(target, "a plain apply")

			// The export's owner references have the source's UIDs, so the garbage collector deletes what has them.
			target.SetPaused(c.Name, true)
			for _, o := range exported {
				if owners := o.Get("metadata.ownerReferences"); owners != nil {
					kind := object.Kind{APIVersion: o.GetAPIVersion(), Name: o.GetKind()}
					if _, err := target.TryPatch(kind, o.GetName(), object.Map{"metadata": object.Map{"ownerReferences": owners}}); client.IgnoreNotFound(err) != nil {
						t.Fatal(err)
					}
				}
			}
			target.Until("every VSphereVM to be collected", func() bool {
				return !slices.ContainsFunc(target.List(object.VSphereVM), func(o object.Object) bool { return !o.Deleting() })
			})
			target.RestoreWithInterruptions(export, 9)
			harness.Equal(t, "the user's pause", target.Get(object.Cluster, c.Name).Bool("spec.paused"), true)
			target.SetPaused(c.Name, false)
			requireWhole(target, "a restore over a held attempt")
			target.Provider.Kill()
			target.SetPaused(c.Name, true)

			// Back to the source, whose namespace is stuck in deletion behind the paused objects' finalizers.
			source.Delete(object.Namespace, source.Namespace)
			source.WaitFor(object.Cluster, c.Name, func(o object.Object) error { return harness.Expect(o.Deleting(), "it is not being deleted") })
			// Nothing can be created in such a namespace.
			source.AllowForbidden(apiproxy.Match{Verb: "create", Resource: "events"})
			source.StartProvider()
			source.RestoreWithInterruptions(backup, 13)
			source.SetPaused(c.Name, false)
			requireWhole(source, "a restore over a deleted namespace")
			harness.Equal(t, "the owners and field managers", links(source), linksBefore)

			c.Delete()
			harness.Equal(t, "the VMs that are left", source.VMNames(), []string{retained})
		})
	}
}
