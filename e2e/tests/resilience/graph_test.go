package resilience

// An object of every row of the ownership table, and the metadata that Cluster API's own checks expect of it.

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"capv-rs/e2e/internal/environment"
	"capv-rs/e2e/internal/fakes/apiproxy"
	"capv-rs/e2e/internal/fakes/ipam"
	"capv-rs/e2e/internal/fakes/vcenter"
	"capv-rs/e2e/internal/fixture"
	"capv-rs/e2e/internal/harness"
	"capv-rs/e2e/internal/object"
)

const (
	clusterFinalizer  = "vspherecluster.infrastructure.cluster.x-k8s.io"
	machineFinalizer  = "vspheremachine.infrastructure.cluster.x-k8s.io"
	vmFinalizer       = "vspherevm.infrastructure.cluster.x-k8s.io"
	claimFinalizer    = "vspherevm.infrastructure.cluster.x-k8s.io/ip-claim-protection"
	secretFinalizer   = "vspherecluster/infrastructure.cluster.x-k8s.io"
	identityFinalizer = "vsphereclusteridentity/infrastructure.cluster.x-k8s.io"
	zoneFinalizer     = "vspheredeploymentzone.infrastructure.cluster.x-k8s.io"

	// thirdParty is the prefix of labels and finalizers that are not the provider's.
	thirdParty = "example.com/"
)

// A row is one object of a graph, with the owners and finalizers that it must have.
type row struct {
	title string
	// in is the World of the object's namespace.
	in             *harness.World
	kind           object.Kind
	resource, name string
	// owner and finalizer are those that the provider maintains, if any, and others those that it must keep.
	owner, finalizer             string
	otherOwners, otherFinalizers []string
	// sharedWithCore says that core may repair the owner first, and pausable that the Cluster's pause covers it.
	sharedWithCore, pausable bool
}

// A graph is a running cluster of one machine with a pool address.
type graph struct {
	*harness.World
	cluster *fixture.Cluster
	machine string
	rows    []*row
}

func ownedBy(kind object.Kind, name string) string {
	return fmt.Sprintf("%s %s/%s", kind.APIVersion, kind.Name, name)
}

// planGraph creates nothing yet but the pool.
func planGraph(w *harness.World) (*graph, *fixture.Machine) {
	cluster := w.NewCluster()
	machine := cluster.ControlPlane("a", fromPool())
	w.Create(fixture.Pool("pool", "192.0.2.1", "192.0.2.10", "192.0.2.11"))
	c, m := cluster.Name, machine.Name
	g := &graph{World: w, cluster: cluster, machine: m, rows: []*row{
		{title: "VSphereCluster", kind: object.VSphereCluster, resource: "vsphereclusters", name: c,
			owner: ownedBy(object.Cluster, c), finalizer: clusterFinalizer, sharedWithCore: true},
		{title: "VSphereMachine", kind: object.VSphereMachine, resource: "vspheremachines", name: m,
			owner: ownedBy(object.Machine, m) + " controller blocking", finalizer: machineFinalizer, sharedWithCore: true},
		{title: "VSphereVM", kind: object.VSphereVM, resource: "vspherevms", name: m,
			owner: ownedBy(object.VSphereMachine, m), finalizer: vmFinalizer},
		{title: "claim", kind: object.IPAddressClaim, resource: "ipaddressclaims", name: m + "-0-0",
			owner: ownedBy(object.VSphereVM, m), finalizer: claimFinalizer, otherFinalizers: []string{ipam.Finalizer}},
		{title: "cluster Secret", kind: object.Secret, resource: "secrets", name: cluster.Credentials.GetName(),
			owner: ownedBy(object.VSphereCluster, c), finalizer: secretFinalizer},
	}}
	for _, r := range g.rows {
		r.in, r.pausable = w, true
	}
	return g, machine
}

// smallGraph has the rows that lie in the World's namespace.
func smallGraph(w *harness.World) *graph {
	g, machine := planGraph(w)
	g.Create(g.cluster)
	g.Run(machine)
	g.settle()
	return g
}

// fullGraph has every row. Some are cluster-scoped, so its test must not be parallel.
func fullGraph(w *harness.World) *graph {
	g, machine := planGraph(w)
	name := g.cluster.Name
	for tag, path := range map[string]string{"region": "/" + vcenter.Datacenter, "zone": vcenter.ClusterPath} {
		w.AddTag(tag, tag+"-a", path)
	}
	login := fixture.Secret(name, w.Account(vcenter.Username, vcenter.Password))
	login.SetNamespace(environment.ManagerNamespace)
	w.Create(
		g.cluster.Credentials, g.cluster.Kubeconfig, g.cluster.Bootstrap, login,
		object.New(object.VSphereClusterIdentity, name, Map{"spec": Map{"secretName": name}}),
		object.New(object.VSphereFailureDomain, name, Map{"spec": Map{
			"region":   Map{"name": "region-a", "type": "Datacenter", "tagCategory": "region"},
			"zone":     Map{"name": "zone-a", "type": "ComputeCluster", "tagCategory": "zone"},
			"topology": Map{"datacenter": vcenter.Datacenter, "computeCluster": vcenter.Cluster},
		}}),
		object.New(object.VSphereDeploymentZone, name, Map{"spec": Map{
			"server": w.VCenter.Server(), "failureDomain": name, "placementConstraint": Map{"resourcePool": vcenter.ResourcePool},
		}}).Label(thirdParty+"for", name),
		g.cluster.Infra.Set("spec.failureDomainSelector", Map{"matchLabels": Map{thirdParty + "for": name}}), g.cluster.Cluster,
	)
	g.rows = append(g.rows,
		&row{title: "identity", in: w, kind: object.VSphereClusterIdentity, resource: "vsphereclusteridentities", name: name, finalizer: identityFinalizer},
		&row{title: "identity Secret", in: w.InManagerNamespace(), kind: object.Secret, resource: "secrets", name: name,
			owner: ownedBy(object.VSphereClusterIdentity, name), finalizer: secretFinalizer},
		&row{title: "zone", in: w, kind: object.VSphereDeploymentZone, resource: "vspheredeploymentzones", name: name, finalizer: zoneFinalizer},
		&row{title: "failure domain", in: w, kind: object.VSphereFailureDomain, resource: "vspherefailuredomains", name: name,
			owner: ownedBy(object.VSphereDeploymentZone, name)},
	)
	w.WaitReady(object.VSphereDeploymentZone, name)
	w.WaitCondition(object.VSphereClusterIdentity, name, "Available", "True", "")
	w.Run(machine)
	g.settle()
	return g
}

// settle waits until nothing more is to be written, and starts a new count of calls.
func (g *graph) settle() {
	g.WaitCondition(object.VSphereMachine, g.machine, "NodeRegistered", "True", "Registered")
	g.WaitBootstrapDataErased(g.machine)
	g.waitRepaired(g.rows...)
	g.Settle()
	if g.API != nil {
		g.API.Reset()
	}
}

func (g *graph) row(title string) *row {
	return g.rows[slices.IndexFunc(g.rows, func(r *row) bool { return r.title == title })]
}

// addThirdParty gives every object an owner and a finalizer that the provider knows nothing of.
func (g *graph) addThirdParty() {
	keeper := g.Get(object.Namespace, g.Namespace)
	for _, r := range g.rows {
		r.otherOwners = append(r.otherOwners, ownedBy(object.Namespace, g.Namespace))
		r.otherFinalizers = append(r.otherFinalizers, thirdParty+"keep")
		r.edit(func(o object.Object) {
			owners, _ := o.Get("metadata.ownerReferences").(List)
			o.Set("metadata.ownerReferences", append(owners, Map{"apiVersion": "v1", "kind": "Namespace", "name": g.Namespace, "uid": keeper.GetUID()}))
			o.SetFinalizers(append(o.GetFinalizers(), thirdParty+"keep"))
		})
	}
}

func (g *graph) waitRepaired(rows ...*row) {
	g.Eventually("the exact owners and finalizers", func() error {
		var errs []error
		for _, r := range rows {
			o := r.get()
			errs = append(errs, r.compare("owners", o.Owners(), r.owner, r.otherOwners), r.compare("finalizers", o.GetFinalizers(), r.finalizer, r.otherFinalizers))
		}
		return errors.Join(errs...)
	})
}

// pause returns when the provider has seen the change.
func (g *graph) pause(paused bool) {
	g.SetPaused(g.cluster.Name, paused)
	for _, r := range g.rows[:3] {
		g.WaitCondition(r.kind, r.name, "Paused", map[bool]string{true: "True", false: "False"}[paused], "")
	}
}

// answeredWrites returns the writes since the last reset, once none is in flight.
func (g *graph) answeredWrites() (writes apiproxy.Calls) {
	g.Until("the provider's writes to be answered", func() bool {
		writes = g.API.Calls().Writes()
		return !slices.ContainsFunc(writes, func(c apiproxy.Call) bool { return !c.Ended })
	})
	return writes
}

func (r *row) get() object.Object { return r.in.Get(r.kind, r.name) }

func (r *row) edit(change func(object.Object)) { r.in.Edit(r.kind, r.name, change) }

func (r *row) compare(what string, got []string, ours string, others []string) error {
	want := strings.FieldsFunc(strings.Join(append(slices.Clone(others), ours), "\n"), func(c rune) bool { return c == '\n' })
	got = harness.Sorted(got...)
	slices.Sort(want)
	return harness.Expect(slices.Equal(got, want), "the %s has the %s %q, want %q", r.title, what, got, want)
}

// metadataWrites picks the accepted writes to the object itself, as opposed to its status.
func (r *row) metadataWrites(calls apiproxy.Calls) apiproxy.Calls {
	return calls.Matching(apiproxy.Match{Writes: true, Resource: r.resource, Name: r.name, Where: func(c apiproxy.Call) bool {
		return c.Subresource == "" && c.Status/100 == 2
	}})
}
