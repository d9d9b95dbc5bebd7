package install

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"capv-rs/e2e/internal/fakes/vcenter"
	"capv-rs/e2e/internal/harness"
	"capv-rs/e2e/internal/object"
)

// KubernetesVersion is what generated clusters ask for.
const KubernetesVersion = "v1.34.1"

// The kinds that only clusters from the templates have.
var (
	KubeadmControlPlane = object.Kind{APIVersion: "controlplane.cluster.x-k8s.io/v1beta2", Name: "KubeadmControlPlane"}
	ClusterResourceSet  = object.Kind{APIVersion: "addons.cluster.x-k8s.io/v1beta2", Name: "ClusterResourceSet"}
)

// A World is a harness.World whose management cluster came from clusterctl and whose guests run kubeadm.
type World struct {
	*harness.World
	Installed *Management
	Guests    *Guests

	t harness.T
}

// New makes a World in the management cluster of this name. The options must not include harness.VCenter.
func New(t harness.T, management string, options ...harness.Option) *World {
	t.Helper()
	w := &World{Guests: NewGuests(t, harness.Local(t)), t: t}
	w.init(management)
	own := []harness.Option{harness.Management(management), harness.VCenter(vcenter.Options{OnBoot: w.Guests.Boot})}
	w.World = harness.New(t, slices.Concat(own, options)...)
	return w
}

// On is harness.World.On, for a move to another management cluster that clusterctl has initialized.
func (w *World) On(management string, options ...harness.Option) *World {
	w.t.Helper()
	other := &World{Guests: w.Guests, t: w.t}
	other.init(management)
	other.World = w.World.On(management, options...)
	return other
}

func (w *World) init(management string) {
	w.t.Helper()
	var err error
	if w.Installed, err = Init(harness.Local(w.t), management); err != nil {
		w.t.Fatalf("%v", err)
	}
}

// Clusterctl runs clusterctl against the World's management cluster, and fails the test if it fails.
func (w *World) Clusterctl(variables Variables, args ...string) string {
	w.t.Helper()
	out, err := w.Installed.Clusterctl(variables, args...)
	w.Must(err)
	return out
}

// A Cluster is a workload cluster from one of the templates.
type Cluster struct {
	Name, Flavor string
	// Variables may be changed before a further Apply.
	Variables Variables
	// Workload is the cluster as its guests make it.
	Workload *Workload

	// World is where the cluster is managed.
	World *World
}

// NewCluster prepares a cluster of one control plane machine and one worker on the World's vCenter. The variables
// override the defaults.
func (w *World) NewCluster(name, flavor string, variables Variables) *Cluster {
	w.t.Helper()
	workload, err := w.Guests.Expect(w.Namespace + "-" + name)
	w.Must(err)
	endpoint := Variables{"CONTROL_PLANE_ENDPOINT_IP": Loopback, "CONTROL_PLANE_ENDPOINT_PORT": workload.Endpoint.String()}
	return &Cluster{Name: name, Flavor: flavor, Workload: workload, World: w, Variables: ClusterVariables(w.VCenter, name).With(endpoint).With(variables)}
}

// ClusterVariables are what the templates need for one control plane machine and one worker, but for the endpoint.
func ClusterVariables(vc *vcenter.VCenter, name string) Variables {
	return Variables{
		"VSPHERE_SERVER": vc.Server(), "VSPHERE_TLS_THUMBPRINT": vc.Thumbprint(),
		"VSPHERE_USERNAME": vcenter.Username, "VSPHERE_PASSWORD": vcenter.Password,
		"VSPHERE_CPI_USERNAME": "cpi@vsphere.local", "VSPHERE_CPI_PASSWORD": "cpi-secret-of-" + name,
		"VSPHERE_CSI_USERNAME": "csi@vsphere.local", "VSPHERE_CSI_PASSWORD": "csi-secret-of-" + name,
		"VSPHERE_DATACENTER": vcenter.Datacenter, "VSPHERE_DATASTORE": vcenter.Datastore,
		"VSPHERE_RESOURCE_POOL": vcenter.ResourcePool, "VSPHERE_FOLDER": vcenter.Folder,
		"VSPHERE_NETWORK": vcenter.Network, "VSPHERE_TEMPLATE": vcenter.Template,
		"CONTROL_PLANE_MACHINE_COUNT": "1", "WORKER_MACHINE_COUNT": "1", "KUBERNETES_VERSION": KubernetesVersion,
	}
}

// On returns the same cluster as another World sees it, after a move.
func (c *Cluster) On(w *World) *Cluster {
	moved := *c
	moved.World = w
	return &moved
}

// Passwords returns those of the cluster's own account and of its add-ons.
func (c *Cluster) Passwords() []string {
	return []string{c.Variables["VSPHERE_PASSWORD"], c.Variables["VSPHERE_CPI_PASSWORD"], c.Variables["VSPHERE_CSI_PASSWORD"]}
}

// Apply pipes `clusterctl generate cluster` into `kubectl apply`.
func (c *Cluster) Apply() {
	c.World.t.Helper()
	for _, password := range c.Passwords() {
		c.World.KeepSecret(password)
	}
	text := c.World.Clusterctl(c.Variables, "generate", "cluster", c.Name, "--flavor="+c.Flavor, "--target-namespace="+c.World.Namespace)
	_, err := c.World.TryKubectl(text, "apply", "--validate=strict", "-f", "-")
	c.World.Must(err)
}

// List returns the objects of a kind that carry the cluster's name label.
func (c *Cluster) List(kind object.Kind) object.Objects {
	c.World.t.Helper()
	return slices.DeleteFunc(c.World.List(kind), func(o object.Object) bool { return o.GetLabels()[object.ClusterNameLabel] != c.Name })
}

// WaitAvailable waits until the Cluster is Available with just the machines that its variables ask for, all of them
// available and up to date, and until its add-ons are applied.
func (c *Cluster) WaitAvailable() {
	c.World.t.Helper()
	// Each step has a timeout of its own.
	c.World.Until("the first guest of "+c.Name, func() bool { return c.World.Guests.Err() != nil || c.Workload.Server() != nil })
	c.World.Must(c.World.Guests.Err())
	c.World.WaitCondition(object.Cluster, c.Name, "ControlPlaneInitialized", "True", "")
	for _, pool := range [][2]string{{"controlPlane", "CONTROL_PLANE_MACHINE_COUNT"}, {"workers", "WORKER_MACHINE_COUNT"}} {
		want, err := strconv.Atoi(c.Variables[pool[1]])
		c.World.Must(err)
		for step := 1; step <= want; step++ {
			c.World.WaitFor(object.Cluster, c.Name, func(o object.Object) error {
				status := "status." + pool[0]
				ready := min(o.Int(status+".availableReplicas"), o.Int(status+".upToDateReplicas"))
				return cmp.Or(c.World.Guests.Err(), harness.Expect(ready >= step && (step < want || o.Int(status+".replicas") == want),
					"%s is %v; %s", status, o.Get(status), o.Condition("Available")))
			})
		}
	}
	c.World.WaitCondition(object.Cluster, c.Name, "Available", "True", "")
	c.World.WaitCondition(ClusterResourceSet, c.Name+"-addons", "ResourcesApplied", "True", "")
}

// Delete deletes the Cluster alone, as `kubectl delete cluster` does, and waits until it is gone.
func (c *Cluster) Delete() {
	c.World.t.Helper()
	c.World.Delete(object.Cluster, c.Name)
	c.World.WaitGone(object.Cluster, c.Name)
}

// WorkloadObject reads an object of the workload cluster.
func (c *Cluster) WorkloadObject(kind object.Kind, namespace, name string) (object.Object, error) {
	o := object.New(kind, name, nil)
	server := c.Workload.Server()
	if server == nil {
		return o, fmt.Errorf("no guest has initialized %s", c.Name)
	}
	return o, server.Client.Get(background, client.ObjectKey{Namespace: namespace, Name: name}, o.Unstructured)
}
