package bench

// The clusters and machines of a testbed.

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"

	"capv-rs/e2e/internal/fakes/vcenter"
	"capv-rs/e2e/internal/fixture"
	"capv-rs/e2e/internal/object"
)

const (
	namespace          = "default"
	machinesPerCluster = 10
	// clients is how many requests the benchmark has under way at once.
	clients = 8
)

type fleet struct {
	*testbed
	clusters []*fixture.Cluster
	// made numbers the machines, so that no name is used twice.
	made int
	// assign may change each object of the cluster with this number before it is created.
	assign func(cluster int, o object.Object)

	infrastructure, vsphereMachines *view
}

func newFleet(b *testbed) (*fleet, error) {
	client, err := dynamic.NewForConfig(b.server.Config)
	if err != nil {
		return nil, err
	}
	f := &fleet{testbed: b, assign: func(int, object.Object) {}}
	if f.infrastructure, err = watch(b.ctx, client, object.VSphereCluster, "vsphereclusters"); err != nil {
		return nil, err
	}
	f.vsphereMachines, err = watch(b.ctx, client, object.VSphereMachine, "vspheremachines")
	return f, err
}

// addClusters gives them a kubeconfig Secret only if the profile has Nodes, so that otherwise nobody looks for any.
func (f *fleet) addClusters(count int) (err error) {
	site := fixture.Site{
		Server: f.vc.Server(), Thumbprint: f.vc.Thumbprint(), Username: vcenter.Username, Password: vcenter.Password,
		Workload: fixture.NoWorkload,
		MachineSpec: object.Map{
			"server": f.vc.Server(), "thumbprint": f.vc.Thumbprint(),
			"template": vcenter.Template, "datacenter": vcenter.Datacenter, "folder": vcenter.Folder,
			"datastore": vcenter.Datastore, "resourcePool": vcenter.ResourcePool,
			"network": object.Map{"devices": object.List{fixture.DHCP(vcenter.Network)}},
		},
	}
	if f.Profile.Nodes {
		if site.Kubeconfig, err = f.atDistance(f.workload.Kubeconfig); err != nil {
			return err
		}
	}
	var all [][]object.Object
	for i := range count {
		c := fixture.NewCluster(fmt.Sprintf("c%d", i), site)
		objects := []object.Object{c.Credentials, c.Bootstrap, c.Infra, c.Cluster}
		if f.Profile.Nodes {
			objects = append(objects, c.Kubeconfig)
		}
		if f.Profile.Pools {
			objects = append(objects, poolOf(c, i))
		}
		for _, o := range objects {
			f.assign(i, o)
		}
		f.clusters, all = append(f.clusters, c), append(all, objects)
	}
	if err := each(all, clients, func(objects []object.Object) error { return f.create(objects...) }); err != nil {
		return err
	}
	return f.await("clusters provisioned", count, func() (int, error) { return f.infrastructure.count(isProvisioned), nil })
}

// poolOf has the cluster's name, and a network in 198.18.0.0/15 of its own.
func poolOf(c *fixture.Cluster, number int) object.Object {
	network, addresses := fmt.Sprintf("198.%d.%d.", 18+number/256, number%256), []string{}
	for host := range 2 * machinesPerCluster {
		addresses = append(addresses, fmt.Sprint(network, 10+host))
	}
	return fixture.Pool(c.Name, network+"1", addresses...)
}

// addMachines makes machines, ten to a cluster, and waits until each has its VM.
func (f *fleet) addMachines(count int) ([]*fixture.Machine, error) {
	before := f.vsphereMachines.count(isProvisioned)
	var machines []*fixture.Machine
	for i := range count {
		cluster := f.clusters[i/machinesPerCluster]
		var network object.Map
		if f.Profile.Pools {
			network = fixture.Devices(fixture.FromPools(vcenter.Network, cluster.Name))
		}
		m := cluster.Worker(fmt.Sprintf("m%d", f.made), network)
		for _, o := range m.Objects() {
			f.assign(i/machinesPerCluster, o)
		}
		machines, f.made = append(machines, m), f.made+1
	}
	creating := inBackground(func() error {
		return each(machines, clients, func(m *fixture.Machine) error { return f.create(m.Objects()...) })
	})
	return machines, f.await("machines provisioned", count, func() (int, error) {
		return f.vsphereMachines.count(isProvisioned) - before, creating()
	})
}

// removeMachines deletes Machines, and waits until their VSphereMachines are gone.
func (f *fleet) removeMachines(machines []*fixture.Machine) error {
	before := f.vsphereMachines.count(exists)
	deleting := inBackground(func() error {
		return each(machines, clients, func(m *fixture.Machine) error { return f.server.Client.Delete(f.ctx, m.Machine.Unstructured) })
	})
	return f.await("machines deleted", len(machines), func() (int, error) { return before - f.vsphereMachines.count(exists), deleting() })
}

// removeClusters deletes Clusters, and waits until their VSphereClusters are gone.
func (f *fleet) removeClusters(clusters []*fixture.Cluster) error {
	before := f.infrastructure.count(exists)
	if err := each(clusters, clients, func(c *fixture.Cluster) error { return f.server.Client.Delete(f.ctx, c.Cluster.Unstructured) }); err != nil {
		return err
	}
	return f.await("clusters deleted", len(clusters), func() (int, error) { return before - f.infrastructure.count(exists), nil })
}

// expectVMs checks vCenter itself, so that a status which says Ready is not taken on trust.
func (f *fleet) expectVMs(machines []*fixture.Machine, each int) error {
	named := map[string]int{}
	for _, vm := range f.vc.VMs() {
		named[vm.Name]++
	}
	if i := slices.IndexFunc(machines, func(m *fixture.Machine) bool { return named[m.Name] != each }); i >= 0 {
		return fmt.Errorf("vCenter has %d VMs named %s, and should have %d", named[machines[i].Name], machines[i].Name, each)
	}
	return nil
}

func (f *fleet) create(objects ...object.Object) error {
	for _, o := range objects {
		o.SetNamespace(cmp.Or(o.GetNamespace(), namespace))
		if err := f.server.Client.Create(f.ctx, o.Unstructured); err != nil {
			return fmt.Errorf("creating %s: %w", o, err)
		}
	}
	return nil
}

// createLinked creates a machine with the owner reference that Cluster API would give it.
func (f *fleet) createLinked(m *fixture.Machine) error {
	if err := f.create(m.Machine); err != nil {
		return err
	}
	m.Infra.SetOwnerReferences([]metav1.OwnerReference{*metav1.NewControllerRef(m.Machine, object.Machine.GVK())})
	return f.create(m.Infra)
}

func clustersFor(machines int) int { return (machines + machinesPerCluster - 1) / machinesPerCluster }

func each[T any](items []T, atOnce int, do func(T) error) error {
	group, failed := errgroup.WithContext(context.Background())
	group.SetLimit(atOnce)
	for _, item := range items {
		if failed.Err() == nil {
			group.Go(func() error { return do(item) })
		}
	}
	return group.Wait()
}

// inBackground returns a function that reports the failure of work, if it has failed by then.
func inBackground(work func() error) func() error {
	ctx, fail := context.WithCancelCause(context.Background())
	go func() { fail(work()) }()
	return func() error {
		if err := context.Cause(ctx); err != context.Canceled {
			return err
		}
		return nil
	}
}
