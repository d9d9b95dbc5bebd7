package install

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"capv-rs/e2e/internal/harness"
	"capv-rs/e2e/internal/install"
	"capv-rs/e2e/internal/object"
)

var podKind = object.Kind{APIVersion: "v1", Name: "Pod"}

// podOf returns the Pod that a Deployment or DaemonSet would create.
func podOf(owner object.Object) object.Object {
	pod := object.New(podKind, owner.GetName(), owner.Get("spec.template").(object.Map))
	pod.SetNamespace(owner.GetNamespace())
	return pod
}

// checkCluster asserts what holds for every cluster from a template, once it is Available.
func checkCluster(t *testing.T, c *install.Cluster) {
	t.Helper()
	checkGuests(t, c)
	checkVMs(t, c)
	checkAddons(t, c)
	waitLogins(t, c)
	tree := c.World.Clusterctl(nil, "describe", "cluster", c.Name, "--namespace="+c.World.Namespace, "--echo", "--grouping=false")
	for _, o := range slices.Concat(c.List(object.VSphereCluster), c.List(object.VSphereMachine)) {
		if !regexp.MustCompile(o.GetKind() + ` \S*` + o.GetName() + ` +True +Ready`).MatchString(tree) {
			t.Errorf("`clusterctl describe` does not show %s as Ready:\n%s", o, tree)
		}
	}
}

// checkVMs requires that each VM has lost its bootstrap data, and has the disk that the templates ask for.
func checkVMs(t *testing.T, c *install.Cluster) {
	t.Helper()
	for _, name := range c.List(object.VSphereVM).Names() {
		c.World.WaitBootstrapDataErased(name)
		harness.EqualJSON(t, "the disk size of "+name, c.World.VM(name).Disks[0].CapacityKiB, 25<<20)
		for _, event := range c.World.Events(object.VSphereMachine, name) {
			if event.Str("type") == "Warning" {
				t.Errorf("%s has the warning %s: %s", name, event.Str("reason"), event.Str("message"))
			}
		}
	}
}

func checkGuests(t *testing.T, c *install.Cluster) {
	t.Helper()
	for _, guest := range c.Workload.Guests() {
		harness.Equal(t, guest.Name+" using Ignition", guest.Ignition, c.Flavor == "ignition")
		if key := c.Variables["VSPHERE_SSH_AUTHORIZED_KEY"]; !strings.Contains(guest.UserData, key) {
			t.Errorf("the user data of %s lacks the SSH key", guest.Name)
		}
		// Ignition would leave the expression as it is.
		harness.Equal(t, guest.Name+" naming its Node in Jinja", strings.Contains(guest.UserData, "{{ ds.meta_data.local_hostname }}"), !guest.Ignition)
		manifest, found := guest.Files[install.KubeVIPManifest]
		harness.Equal(t, guest.Name+" having kube-vip", found, guest.ControlPlane() && c.Flavor != "external-loadbalancer")
		if !found {
			harness.Equal(t, "the API server port of "+guest.Name, guest.BindPort(), 6443)
			continue
		}
		pod := only(t, parse(t, manifest), "Pod")
		setting := func(name string) string { return item(t, pod, "spec.containers.0.env", "name", name).Str("value") }
		harness.Equal(t, "the address of kube-vip", setting("address")+":"+setting("port"), c.Workload.Endpoint.Addr())
		hosts := item(t, pod, "spec.volumes", "name", item(t, pod, "spec.containers.0.volumeMounts", "mountPath", "/etc/hosts").Str("name"))
		harness.Mentions(t, "the hosts file of kube-vip", guest.Files[hosts.Str("hostPath.path")], "127.0.0.1 localhost kubernetes")
		harness.Equal(t, "the interface of kube-vip", setting("vip_interface"), c.Variables["VIP_NETWORK_INTERFACE"])
		harness.Equal(t, "the API server port of "+guest.Name, guest.BindPort(), c.Workload.Endpoint.Number)
		harness.Must(t, c.Workload.Server().Client.Create(background, pod.Unstructured, client.DryRunAll))
	}
}

// checkAddons finds each add-on object in the workload cluster, and has the API server check it and its Pods
// strictly, which the ClusterResourceSet does not ask for.
func checkAddons(t *testing.T, c *install.Cluster) {
	t.Helper()
	server := c.Workload.Server().Client
	var workloads []string
	for _, o := range addons(t, slices.Concat(c.List(object.ConfigMap), c.List(object.Secret))...) {
		live, err := c.WorkloadObject(object.Kind{APIVersion: o.GetAPIVersion(), Name: o.GetKind()}, o.GetNamespace(), o.GetName())
		harness.Must(t, err)
		harness.Must(t, server.Update(background, o.Copy().Set("metadata.resourceVersion", live.GetResourceVersion()).Unstructured, client.DryRunAll))
		if ref := o.Str("roleRef.name"); ref != "" {
			_, err := c.WorkloadObject(object.Kind{APIVersion: o.GetAPIVersion(), Name: o.Str("roleRef.kind")}, o.GetNamespace(), ref)
			harness.Must(t, err)
		}
		if o.Get("spec.template") != nil {
			workloads = append(workloads, o.GetName())
			harness.Must(t, server.Create(background, podOf(o).Unstructured, client.DryRunAll))
			_, err := c.WorkloadObject(object.Kind{APIVersion: "v1", Name: "ServiceAccount"}, o.GetNamespace(), o.Str("spec.template.spec.serviceAccountName"))
			harness.Must(t, err)
		}
	}
	slices.Sort(workloads)
	harness.Equal(t, "the add-ons", workloads, []string{"vsphere-cloud-controller-manager", "vsphere-csi-controller", "vsphere-csi-node"})
}

// waitLogins waits until the add-ons' settings in the workload cluster are those of the cluster's variables.
func waitLogins(t *testing.T, c *install.Cluster) {
	t.Helper()
	want := []login{wantedLogin(c.Variables, "CPI"), wantedLogin(c.Variables, "CSI")}
	c.World.Eventually("the add-ons' settings", func() error {
		cpi, csi := logins(t, func(kind object.Kind, namespace, name string) map[string]string {
			o, err := c.WorkloadObject(kind, namespace, name)
			harness.Must(t, err)
			return contents(t, o)
		})
		return harness.Expect(cpi == want[0] && csi == want[1], "they are %q and %q, want %q", cpi, csi, want)
	})
}

// holders returns the Secrets and ConfigMaps of the namespace that hold a text, as it is.
func holders(t *testing.T, w *install.World, text string) (names []string) {
	t.Helper()
	for _, o := range w.List(object.Secret, object.ConfigMap) {
		if strings.Contains(fmt.Sprint(contents(t, o)), text) {
			names = append(names, o.String())
		}
	}
	return names
}

// identities returns what changes when a machine or its template is replaced.
func identities(c *install.Cluster) (ids []string) {
	for _, o := range slices.Concat(c.List(object.Machine), c.List(object.MachineSet), c.List(object.VSphereMachineTemplate)) {
		ids = append(ids, fmt.Sprint(o, " ", o.GetUID(), " deleting=", o.Deleting()))
	}
	return ids
}
