package bench

// A fleet that is split between the managers of config/split.

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/drone/envsubst/v2"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"capv-rs/e2e/internal/environment/process"
	"capv-rs/e2e/internal/environment/tools"
	"capv-rs/e2e/internal/fakes/vcenter"
	"capv-rs/e2e/internal/fixture"
	"capv-rs/e2e/internal/object"
)

const watchFilterLabel = "cluster.x-k8s.io/watch-filter"

// SplitFlags are the flags by which a fleet can be split.
var SplitFlags = []string{"namespace", "watch-filter"}

// Split is the life of a fleet in which each manager has a team's clusters, with an identity and a zone of its own.
type Split struct {
	By       string `json:"by"`
	Machines int    `json:"machines"`
	// Of every tenth cluster, the machines lose their owners and finalizers, and the Clusters are then deleted.
	Sampled int `json:"sampledMachines"`
	// The costs are those of all managers together, but for CPU and memory, which are the first one's.
	Create *Cost `json:"create"`
	Heal   *Cost `json:"heal"`
	Delete *Cost `json:"delete"`
	// PeakMiB has a figure for each manager.
	PeakMiB []float64 `json:"peakMiB"`
}

// Split fills in split, whose By and Machines say how and how many.
func (r Runner) Split(ctx context.Context, split *Split) error {
	return r.onTestbed(ctx, "split by "+split.By, func(b *testbed) error {
		teams, managers, err := b.startTeams(split.By)
		if err != nil {
			return err
		}
		if err := b.addTeamsClusters(teams, split); err != nil {
			return err
		}
		var machines []*fixture.Machine
		if machines, split.Create, err = b.createMachines(split.Machines); err != nil {
			return err
		}
		var sampled, others []*fixture.Machine
		var clusters []*fixture.Cluster
		for i, group := range slices.Collect(slices.Chunk(machines, machinesPerCluster)) {
			// Ten and the number of teams have no common factor, so each team has its turn.
			if i%10 == 0 {
				sampled, clusters = append(sampled, group...), append(clusters, b.fleet.clusters[i])
			} else {
				others = append(others, group...)
			}
		}
		split.Sampled = len(sampled)
		if split.Heal, err = b.measureSettled("heal", func() error { return b.damageAndHeal(sampled) }); err != nil {
			return err
		}
		if split.Delete, err = b.measureSettled("delete", func() error { return b.fleet.removeClusters(clusters) }); err != nil {
			return err
		}
		for _, manager := range managers {
			used, err := usageOf(manager.PID())
			if err != nil {
				return err
			}
			split.PeakMiB = append(split.PeakMiB, used.peakMiB)
		}
		if clones := len(b.vc.Tasks("CloneVM_Task")); clones != split.Machines {
			return fmt.Errorf("%d machines took %d clones", split.Machines, clones)
		}
		return errors.Join(b.fleet.expectVMs(sampled, 0), b.fleet.expectVMs(others, 1))
	})
}

// startTeams runs a manager with the share and the Lease of each Deployment in the overlay.
func (b *testbed) startTeams(by string) (teams []string, managers []*process.Process, err error) {
	deployments, err := splitDeployments(by)
	if err != nil {
		return nil, nil, err
	}
	for i, deployment := range deployments {
		// A burst keeps the API server of a small host from renewing a Lease in the usual time.
		flags := []string{"--leader-elect=true", "--leader-elect-lease-duration=3m", "--leader-elect-renew-deadline=2m"}
		for _, arg := range deployment.Strings("spec.template.spec.containers.0.args") {
			if name, value, _ := strings.Cut(arg, "="); name == "--"+by {
				teams, flags = append(teams, value), append(flags, arg)
			} else if name == "--leader-election-id" {
				flags = append(flags, arg)
			}
		}
		var manager *process.Process
		if i == 0 {
			err = b.start(flags...)
			manager = b.manager
		} else {
			manager, err = b.install.Run(b.local.Binary, deployment.GetName(), b.flags(append(flags, noWebhooks)...)...)
		}
		if err != nil {
			return nil, nil, err
		}
		managers = append(managers, manager)
	}
	if len(teams) != len(managers) {
		err = fmt.Errorf("a Deployment in config/split lacks --%s", by)
	}
	return teams, managers, err
}

func splitDeployments(by string) ([]object.Object, error) {
	root, err := tools.Root()
	if err != nil {
		return nil, err
	}
	manifests, err := tools.Render(filepath.Join(root, "config", "split"))
	if err != nil {
		return nil, err
	}
	text, err := envsubst.Eval(string(manifests), func(name string) string { return map[string]string{"CAPV_SPLIT_BY": by}[name] })
	if err != nil {
		return nil, err
	}
	objects, err := object.Parse([]byte(text))
	return slices.DeleteFunc(objects, func(o object.Object) bool { return o.GetKind() != "Deployment" }), err
}

// addTeamsClusters puts a team's objects in its namespace, or gives them its label.
func (b *testbed) addTeamsClusters(teams []string, split *Split) error {
	_, regionErr := b.vc.AddTag("region", "europe", "/"+vcenter.Datacenter)
	_, zoneErr := b.vc.AddTag("zone", "east", vcenter.ClusterPath)
	if err := errors.Join(regionErr, zoneErr); err != nil {
		return err
	}
	for _, team := range teams {
		login := fixture.Secret(team, map[string]string{"username": vcenter.Username, "password": vcenter.Password, "servers": b.vc.Server()})
		login.SetNamespace(b.install.Namespace)
		domain := object.New(object.VSphereFailureDomain, team, object.Map{"spec": object.Map{
			"region":   object.Map{"name": "europe", "tagCategory": "region", "type": "Datacenter"},
			"zone":     object.Map{"name": "east", "tagCategory": "zone", "type": "ComputeCluster"},
			"topology": object.Map{"datacenter": vcenter.Datacenter, "computeCluster": vcenter.ClusterPath},
		}})
		zone := object.New(object.VSphereDeploymentZone, team, object.Map{"spec": object.Map{"server": b.vc.Server(), "failureDomain": team}})
		err := b.fleet.create(object.New(object.Namespace, team, nil), login,
			fixture.Identity(team, team).Label(watchFilterLabel, team), domain, zone.Label(watchFilterLabel, team))
		if err != nil {
			return err
		}
	}
	b.fleet.assign = func(cluster int, o object.Object) {
		team := teams[cluster%len(teams)]
		if split.By == "namespace" {
			o.SetNamespace(team)
		} else {
			o.Label(watchFilterLabel, team)
		}
		switch o.GetKind() {
		case object.VSphereCluster.Name:
			o.Set("spec.identityRef", object.Map{"kind": object.VSphereClusterIdentity.Name, "name": team})
			o.Set("spec.failureDomainSelector", object.Map{"matchLabels": object.Map{watchFilterLabel: team}})
		case object.Machine.Name:
			o.Set("spec.failureDomain", team)
		}
	}
	return b.fleet.addClusters(clustersFor(split.Machines))
}

// damageAndHeal strips VSphereVMs, since Cluster API would repair a VSphereMachine's owner too.
func (b *testbed) damageAndHeal(machines []*fixture.Machine) error {
	strip := client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"finalizers":null,"ownerReferences":null}}`))
	return each(machines, clients, func(m *fixture.Machine) error {
		vm := object.New(object.VSphereVM, m.Name, nil)
		vm.SetNamespace(m.Infra.GetNamespace())
		if err := errors.Join(b.stripFinalizers(m), b.server.Client.Patch(b.ctx, vm.Unstructured, strip)); err != nil {
			return err
		}
		return b.await("objects of "+m.Name+" healed", 1, func() (int, error) {
			err := b.server.Client.Get(b.ctx, client.ObjectKeyFromObject(vm), vm.Unstructured)
			if len(vm.GetFinalizers()) > 0 && len(vm.GetOwnerReferences()) > 0 && b.fleet.vsphereMachines.of(m.Name).protected {
				return 1, err
			}
			return 0, err
		})
	})
}
