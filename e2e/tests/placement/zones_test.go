package placement

// Zones are cluster-scoped, so these tests are not parallel.

import (
	"strings"
	"testing"

	"capv-rs/e2e/internal/fakes/vcenter"
	"capv-rs/e2e/internal/fixture"
	"capv-rs/e2e/internal/harness"
	"capv-rs/e2e/internal/object"
)

// The compute clusters of the rich inventory.
const east, west = "/DC0/host/DC0_C0", "/DC0/host/DC0_C1"

// zonedWorld has the rich inventory, with tags for a region and for each compute cluster.
func zonedWorld(t *testing.T, options ...harness.Option) *harness.World {
	w := harness.New(t, append(options, harness.VCenter(vcenter.Options{Rich: true}))...)
	w.AddTag("region", "europe", "/DC0")
	w.AddTag("zone", east, east)
	w.AddTag("zone", west, west)
	return w
}

// A zone is a VSphereDeploymentZone and its VSphereFailureDomain, of the same name.
type zone struct {
	name         string
	zone, domain object.Object
}

func (z *zone) Objects() []object.Object { return []object.Object{z.domain, z.zone} }

// newZone builds one for a compute cluster of a zonedWorld.
func newZone(w *harness.World, suffix, computeCluster string) *zone {
	name := w.Namespace + "-" + suffix
	return &zone{
		name,
		object.New(object.VSphereDeploymentZone, name, Map{"spec": Map{"server": w.VCenter.Server(), "failureDomain": name}}),
		object.New(object.VSphereFailureDomain, name, Map{"spec": Map{
			"region":   Map{"name": "europe", "tagCategory": "region", "type": "Datacenter"},
			"zone":     Map{"name": computeCluster, "tagCategory": "zone", "type": "ComputeCluster"},
			"topology": Map{"datacenter": vcenter.Datacenter, "computeCluster": computeCluster},
		}}),
	}
}

// hostZone builds one for a group of hosts in east, whose VM group is "vms-" and the suffix.
func hostZone(w *harness.World, suffix string, hosts ...string) *zone {
	w.Must(w.VCenter.AddHostAffinity(east, "vms-"+suffix, "hosts-"+suffix, hosts...))
	var paths []string
	for _, host := range hosts {
		paths = append(paths, east+"/"+host)
	}
	w.AddTag("rack", suffix, paths...)
	z := newZone(w, suffix, east)
	z.domain.Merge(Map{"spec": Map{
		"region":   Map{"name": east, "tagCategory": "zone", "type": "ComputeCluster"},
		"zone":     Map{"name": suffix, "tagCategory": "rack", "type": "HostGroup"},
		"topology": Map{"hosts": Map{"vmGroupName": "vms-" + suffix, "hostGroupName": "hosts-" + suffix}},
	}})
	return z
}

// zonedCluster selects every zone of its server, and its machines leave the pool to the zone.
func zonedCluster(w *harness.World) *fixture.Cluster {
	cluster := w.NewClusterWithoutNodes()
	cluster.Infra.Set("spec.failureDomainSelector", Map{})
	delete(cluster.Site.MachineSpec, "resourcePool")
	return cluster
}

func (z *zone) takes(machine *fixture.Machine) *fixture.Machine {
	machine.Machine.Set("spec.failureDomain", z.name)
	return machine
}

func offered(cluster object.Object) []string {
	names := []string{}
	for _, domain := range cluster.Items("status.failureDomains") {
		names = append(names, domain.Str("name"))
	}
	return names
}

func TestZonesAreOfferedAndPlaceTheirMachines(t *testing.T) {
	w := zonedWorld(t)
	w.Create(fixture.Pool("west", "192.0.2.1", "192.0.2.10"))
	a, b, unlabelled, trial, abroad := newZone(w, "a", east), newZone(w, "b", west), newZone(w, "c", west), newZone(w, "d", west), newZone(w, "e", west)
	// Both compute clusters have a pool named prod.
	a.zone.Set("spec.placementConstraint", Map{"resourcePool": "prod", "folder": "vm/team/a"})
	a.domain.Merge(Map{"spec": Map{"topology": Map{"datastore": "LocalDS_1", "networks": List{vcenter.PortGroup}}}})
	overrides, wanted := fixture.DHCPOverrides(0b01011)
	b.zone.Set("spec.controlPlane", false)
	b.domain.Set("spec.topology.networkConfigurations", List{
		Map{
			"networkName": "DC0_NSXPG0", "dhcp4": false, "nameservers": List{"192.0.2.53"}, "searchDomains": List{"west.example.org"},
			"addressesFromPools": List{Map{"apiGroup": "ipam.example.com", "kind": "Pool", "name": "west"}},
		},
		Map{"networkName": vcenter.PortGroup, "dhcp4": true, "dhcp6": true, "dhcp4Overrides": overrides, "dhcp6Overrides": overrides},
	})
	for _, z := range []*zone{a, b, trial, abroad} {
		z.zone.Label("site", "main")
	}
	trial.zone.Label("stage", "trial")
	abroad.zone.Set("spec.server", w.AddVCenter(vcenter.Options{}).Server())
	w.Create(a, b, unlabelled, trial, abroad)
	cluster := zonedCluster(w)
	cluster.Infra.Set("spec.failureDomainSelector", Map{
		"matchLabels": Map{"site": "main"}, "matchExpressions": List{Map{"key": "stage", "operator": "NotIn", "values": List{"trial"}}},
	})
	w.StartCluster(cluster)
	w.WaitCondition(object.VSphereCluster, cluster.Name, "FailureDomainsReady", "True", "Ready")
	harness.EqualJSON(t, "the Cluster's failure domains", w.Get(object.Cluster, cluster.Name).Get("status.failureDomains"),
		List{Map{"name": a.name, "controlPlane": true}, Map{"name": b.name, "controlPlane": false}})
	harness.EqualJSON(t, "the failure domain's owner", w.Get(object.VSphereFailureDomain, a.name).Owners(), List{object.Infrastructure + " VSphereDeploymentZone/" + a.name})

	inA := a.takes(cluster.Worker("a", Map{"datacenter": "DC1"}, fixture.Devices(fixture.DHCP(vcenter.Network), fixture.DHCP(vcenter.Network))))
	inB := b.takes(cluster.Worker("b"))
	unzoned := cluster.Worker("unzoned", Map{"resourcePool": "prod"})
	w.Must(w.VCenter.AddResourcePool(east + "/Resources/prod/web/db"))
	w.Must(w.VCenter.AddResourcePool(west + "/Resources/db"))
	w.Must(w.VCenter.AddResourcePool(west + "/Resources/prod/db"))
	narrowed := b.takes(cluster.Worker("narrowed", Map{"resourcePool": "db"}))
	w.Provision(inA, inB)
	w.Create(narrowed, unzoned)
	placement := func(name string) List {
		vm := w.VM(name)
		return List{vm.Pool, vm.Folder, strings.Fields(vm.Disks[0].File)[0], vm.NICs[0].Network, vm.NICs[1].Network}
	}
	harness.EqualJSON(t, "in a", placement(inA.Name), List{east + "/Resources/prod", "/DC0/vm/team/a", "[LocalDS_1]", vcenter.PortGroup, vcenter.Network})
	harness.EqualJSON(t, "in b", placement(inB.Name), List{west + "/Resources", vcenter.Folder, "[LocalDS_0]", "DC0_NSXPG0", vcenter.PortGroup})
	metadata := w.GuestMetadata(w.VM(inB.Name))
	for path, want := range map[string]any{
		"id0.dhcp4": false, "id0.addresses": List{"192.0.2.10/24"}, "id0.gateway4": "192.0.2.1",
		"id0.nameservers": Map{"addresses": List{"192.0.2.53"}, "search": List{"west.example.org"}},
		"id1.dhcp4":       true, "id1.dhcp6": true, "id1.dhcp4-overrides": wanted, "id1.dhcp6-overrides": wanted,
	} {
		harness.EqualJSON(t, path, metadata.Get("network.ethernets."+path), want)
	}
	w.WaitNotProvisioned(unzoned, "spec.resourcePool", "ambiguous", east+"/Resources/prod ", west+"/Resources/prod ")
	message := w.WaitNotProvisioned(narrowed, "ambiguous", west+"/Resources/db ", west+"/Resources/prod/db ").Condition(object.VMProvisioned).Message
	harness.EqualJSON(t, "whether a candidate of the other compute cluster is listed", strings.Contains(message, east), false)

	// A zone in use waits to be deleted, and takes its failure domain along.
	w.Delete(object.VSphereDeploymentZone, a.name)
	w.WaitCondition(object.VSphereDeploymentZone, a.name, "PlacementConstraintReady", "False", "Deleting", inA.Name)
	w.WaitFor(object.VSphereCluster, cluster.Name, func(o object.Object) error {
		return harness.Expect(len(offered(o)) == 1 && offered(o)[0] == b.name, "it offers %v", offered(o))
	})
	w.DeleteMachines(inA)
	w.WaitGone(object.VSphereDeploymentZone, a.name)
	w.WaitGone(object.VSphereFailureDomain, a.name)
	harness.EqualJSON(t, "VMs", w.VMNames(), List{inB.Name})
}

func TestAMisconfiguredZoneSaysWhyAndIsLeftOut(t *testing.T) {
	w := zonedWorld(t)
	const placement, validated = "PlacementConstraintReady", "FailureDomainValidated"
	w.Must(w.VCenter.AddHostAffinity(east, "other-vms", "two-hosts", "DC0_C0_H1", "DC0_C0_H2"))
	w.AddTag("rack", "half", east+"/DC0_C0_H1")
	topology := func(field string, value any) Map { return Map{"topology": Map{field: value}} }
	hosts := func(vmGroup, hostGroup string) Map { return Map{"vmGroupName": vmGroup, "hostGroupName": hostGroup} }
	cases := map[string]struct {
		constraint, domain Map
		condition, reason  string
		named              []string
	}{
		"pool":       {Map{"resourcePool": "lost"}, nil, placement, "ResourcePoolNotFound", []string{"spec.placementConstraint.resourcePool", "lost"}},
		"folder":     {Map{"folder": "lost"}, nil, placement, "FolderNotFound", []string{"spec.placementConstraint.folder", "lost"}},
		"datacenter": {nil, topology("datacenter", "lost"), validated, "ValidationFailed", []string{"spec.topology.datacenter", "lost"}},
		"category":   {nil, Map{"region": Map{"tagCategory": "lost"}}, validated, "RegionMisconfigured", []string{"spec.region.tagCategory", "lost"}},
		"tag":        {nil, Map{"zone": Map{"name": west}}, validated, "ZoneMisconfigured", []string{"spec.zone.name", "not attached", "DC0_C0"}},
		"host": {
			nil, Map{"zone": Map{"name": "half", "tagCategory": "rack", "type": "HostGroup"}, "topology": Map{"hosts": hosts("other-vms", "two-hosts")}},
			validated, "ZoneMisconfigured", []string{"not attached", "DC0_C0_H2"},
		},
		"cluster": {
			nil, Map{"zone": Map{"name": "europe", "tagCategory": "region", "type": "Datacenter"}, "topology": Map{"computeCluster": "lost"}},
			validated, "ComputeClusterNotFound", []string{"spec.topology.computeCluster", "lost"},
		},
		"stray-pool": {Map{"resourcePool": west + "/Resources"}, nil, validated, "ResourcePoolNotFound", []string{"does not own"}},
		"datastore":  {nil, topology("datastore", "lost"), validated, "DatastoreNotFound", []string{"spec.topology.datastore", "lost"}},
		"network":    {nil, topology("networks", List{vcenter.Network, "lost"}), validated, "NetworkNotFound", []string{"spec.topology.networks[1]", "lost"}},
		"rule":       {nil, topology("hosts", hosts("lost", "two-hosts")), validated, "HostsMisconfigured", []string{"vmGroupName", "lost", "two-hosts"}},
	}
	good := newZone(w, "good", east)
	w.Create(good)
	for name, c := range cases {
		z := newZone(w, name, east)
		if c.constraint != nil {
			z.zone.Set("spec.placementConstraint", c.constraint)
		} else {
			z.domain.Merge(Map{"spec": c.domain})
		}
		w.Create(z)
	}
	inventory := w.VCenter.Snapshot()
	cluster := w.StartCluster(zonedCluster(w))
	for name, c := range cases {
		z := w.WaitCondition(object.VSphereDeploymentZone, w.Namespace+"-"+name, c.condition, "False", c.reason, c.named...)
		harness.EqualJSON(t, "readiness of "+name, List{z.Get("status.ready"), z.Condition("Ready").Status}, List{false, "False"})
	}
	infra := w.WaitCondition(object.VSphereCluster, cluster.Name, "FailureDomainsReady", "False", "NotReady", "left out", w.Namespace+"-rule")
	harness.EqualJSON(t, "failure domains", offered(infra), List{good.name})
	harness.EqualJSON(t, "vCenter", w.VCenter.Snapshot(), inventory)

	w.Must(w.VCenter.AddFolder("/DC0/vm/lost"))
	w.WaitFor(object.VSphereCluster, cluster.Name, func(o object.Object) error { return harness.Expect(len(offered(o)) == 2, "it offers %v", offered(o)) })
}

func TestAZoneUsesOnlyTheAccountsOfClustersThatSelectIt(t *testing.T) {
	w := zonedWorld(t, harness.Flags("--namespace="))
	z := newZone(w, "a", east)
	z.zone.Label("site", "main")
	bystander := zonedCluster(w)
	bystander.Credentials.Set("stringData", w.AddAccount("bystander"))
	bystander.Infra.Set("spec.failureDomainSelector", Map{"matchLabels": Map{"site": "other"}})
	w.StartCluster(bystander)
	w.Create(z)
	unread := func(texts ...string) {
		got := w.WaitCondition(object.VSphereDeploymentZone, z.name, "VCenterAvailable", "False", "VCenterUnreachable", texts...)
		harness.EqualJSON(t, "status.ready", got.Get("status.ready"), false)
	}
	unread("selects this zone", "credentials.yaml")

	// The zone falls back to the manager's account, and does not use the thumbprint of a cluster that does not select it.
	w.SetFileCredentials("file", w.AddAccount("file")["password"])
	unread(w.VCenter.Thumbprint())
	w.CreateInManagerNamespace(fixture.CABundle(w.Namespace, w.VCenter.CA()))
	w.WaitReady(object.VSphereDeploymentZone, z.name)
	harness.EqualJSON(t, "REST logins, which only the zone needs", List{w.VCenter.RESTSessions("file"), w.VCenter.RESTSessions("bystander")}, List{1, 0})

	// Among the clusters that select the zone, one whose password works is used.
	tenant := w.Neighbour()
	mistaken, selector := zonedCluster(w), zonedCluster(w)
	mistaken.Credentials.Set("stringData.password", "not-the-password")
	selector.Credentials.Set("stringData", w.AddAccount("selector"))
	tenant.Create(mistaken)
	tenant.StartCluster(selector)
	w.Until("the zone to change its account", func() bool { return w.VCenter.RESTSessions("selector") == 1 && w.VCenter.Sessions("file") == 0 })
	w.WaitReady(object.VSphereDeploymentZone, z.name)
	harness.EqualJSON(t, "the bystander's REST logins", w.VCenter.RESTSessions("bystander"), 0)
}

// Core gives a Machine no failure domain while the Cluster offers none, and its VM would go where its template says.
func TestAZoneThatCannotBeReadIsWaitedFor(t *testing.T) {
	w := zonedWorld(t, harness.Flags("--namespace="))
	z := newZone(w, "a", west)
	w.Create(z)
	// No cluster lends it an account yet.
	w.WaitCondition(object.VSphereDeploymentZone, z.name, "VCenterAvailable", "False", "")

	const outage = "The tagging service is down."
	tagging := vcenter.Fault{Kind: vcenter.Refuse, Method: "POST /rest/com/vmware/cis/tagging/tag-association?action=list-attached-tags", Message: outage}
	w.VCenter.Inject(tagging)
	cluster := zonedCluster(w)
	cluster.Site.MachineSpec["resourcePool"] = "prod"
	w.Create(cluster)
	waiting := func() object.Object {
		w.WaitCondition(object.VSphereDeploymentZone, z.name, "Ready", "False", "", outage)
		return w.WaitCondition(object.VSphereCluster, cluster.Name, "FailureDomainsReady", "False", "NotReady", "cannot be checked", z.name)
	}
	harness.EqualJSON(t, "provisioned", waiting().Bool("status.initialization.provisioned"), false)
	w.VCenter.ClearFaults()
	w.WaitProvisioned(cluster.Name)
	harness.EqualJSON(t, "failure domains", offered(w.Get(object.Cluster, cluster.Name)), List{z.name})

	// A zone that has been offered stays offered during an outage of vCenter.
	w.VCenter.Inject(tagging)
	w.Patch(object.VSphereDeploymentZone, z.name, Map{"spec": Map{"placementConstraint": Map{"folder": vcenter.Folder}}})
	harness.EqualJSON(t, "failure domains", offered(waiting()), List{z.name})
	w.VCenter.ClearFaults()

	late := newZone(w, "late", west)
	machine := late.takes(cluster.Worker("a"))
	w.Create(machine)
	w.WaitNotProvisioned(machine, "spec.failureDomain", late.name, "no VSphereDeploymentZone")
	w.Create(late.zone)
	w.WaitNotProvisioned(machine, late.name, "does not exist")
	harness.EqualJSON(t, "tasks", w.VCenter.Tasks(), List{})
	w.Create(late.domain)
	w.WaitMachinesProvisioned(machine)
	harness.EqualJSON(t, "the pool", w.VM(machine.Name).Pool, west+"/Resources/prod")
}

// joinAtOnce has count VMs come to one VM group together, while each edit of the group takes time.
func joinAtOnce(t *testing.T, count int) {
	w := zonedWorld(t)
	z := hostZone(w, "rack", "DC0_C0_H0", "DC0_C0_H1")
	w.Create(z)
	cluster := w.StartCluster(zonedCluster(w))
	resident := z.takes(cluster.Worker("resident"))
	w.Provision(resident)

	machines := cluster.Workers(count)
	cloning := w.VCenter.Inject(vcenter.Fault{Kind: vcenter.BlockTask, Method: "CloneVM_Task"})
	w.VCenter.Inject(vcenter.Fault{Kind: vcenter.BlockTask, Method: "ReconfigureComputeResource_Task"})
	for _, machine := range machines {
		w.Create(z.takes(machine))
	}
	w.Until("every clone", func() bool { return len(w.VCenter.Tasks("CloneVM_Task")) == count+1 })
	w.VCenter.ClearFault(cloning)
	w.Until("every VM to wait for the group", func() bool {
		configured := w.VCenter.Tasks("ReconfigVM_Task")
		return len(configured) == count+1 && w.Metric("controller_runtime_active_workers", `controller="vspherevm"`) == float64(count)
	})
	harness.EqualJSON(t, "power-ons before the VMs are members", len(w.VCenter.Tasks("PowerOnVM_Task")), 1)
	w.VCenter.ClearFaults()
	w.WaitMachinesProvisioned(machines...)

	var ids []string
	for _, vm := range w.VCenter.VMs() {
		ids = append(ids, vm.ID)
	}
	members, err := w.VCenter.VMGroup(east, "vms-rack")
	w.Must(err)
	harness.EqualJSON(t, "members", List{len(members), harness.Sorted(members...)}, List{count + 1, harness.Sorted(ids...)})
}

func TestVMsJoiningOneGroupAtOnceLoseNoMember(t *testing.T) { joinAtOnce(t, 4) }
