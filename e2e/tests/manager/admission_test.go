package manager

import (
	"errors"
	"slices"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"capv-rs/e2e/internal/fixture"
	"capv-rs/e2e/internal/harness"
	"capv-rs/e2e/internal/object"
)

// These tests do not run in parallel, since some of their objects are cluster-scoped. A standby answers the reviews.

const topologyDryRun = "topology.cluster.x-k8s.io/dry-run"

var (
	machine, machineTemplate, vm = object.VSphereMachine, object.VSphereMachineTemplate, object.VSphereVM
	cluster, clusterTemplate     = object.VSphereCluster, object.VSphereClusterTemplate
	domain, zone, identity       = object.VSphereFailureDomain, object.VSphereDeploymentZone, object.VSphereClusterIdentity
	allKinds                     = []object.Kind{machine, machineTemplate, vm, cluster, clusterTemplate, domain, zone, identity}
)

// specPath is where a kind, or its template, keeps the spec.
func specPath(kind string) string {
	if strings.HasSuffix(kind, "Template") {
		return "spec.template.spec"
	}
	return "spec"
}

// change applies a merge patch to the spec.
func change(o object.Object, patch Map) object.Object {
	if len(patch) == 0 {
		return o
	}
	return o.Merge(Map{"spec": object.New(machine, "", nil).Set(specPath(o.GetKind()), patch).Get("spec")})
}

// minimal builds an object that is valid in either version, and then changes its spec.
func minimal(kind object.Kind, name string, patch Map) object.Object {
	spec := Map{"template": "t", "network": Map{"devices": List{fixture.DHCP("n")}}}
	switch kind.Name {
	case cluster.Name, clusterTemplate.Name:
		spec = Map{"server": "127.0.0.1:1"}
	case zone.Name:
		spec = Map{"failureDomain": "d", "placementConstraint": Map{"folder": "f"}}
	case identity.Name:
		spec = Map{"secretName": "s"}
	case domain.Name:
		place := Map{"name": "n", "tagCategory": "c", "type": "Datacenter"}
		spec = Map{"region": place, "zone": place, "topology": Map{"datacenter": "DC0"}}
	}
	return change(change(object.New(kind, name, nil), spec), patch)
}

// expectRefusal requires that our webhook named exactly these fields, or that it agreed if there are none.
func expectRefusal(t *testing.T, err error, fields ...string) {
	t.Helper()
	if len(fields) == 0 {
		harness.Must(t, err)
		return
	}
	var refusal *apierrors.StatusError
	if !errors.As(err, &refusal) || !apierrors.IsInvalid(err) || !strings.Contains(err.Error(), `admission webhook "validation.`) {
		t.Fatalf("want our webhook to refuse %v as invalid, got: %v", fields, err)
	}
	var named []string
	for _, cause := range refusal.ErrStatus.Details.Causes {
		named = append(named, cause.Field)
	}
	harness.EqualJSON(t, "the refused fields", slices.Sorted(slices.Values(named)), slices.Sorted(slices.Values(fields)))
}

func TestDefaultsAreFilledInOnCreateAndUpdate(t *testing.T) {
	w := harness.New(t, harness.Stopped())
	for _, c := range []struct {
		kind          object.Kind
		field         string
		want, another any
	}{{machine, "datacenter", "*", "DC0"}, {vm, "os", "Linux", "Windows"}, {zone, "controlPlane", true, false}} {
		bare, old, set := minimal(c.kind, "bare", nil), minimal(c.kind.At("v1beta1"), "old", nil), minimal(c.kind, "set", Map{c.field: c.another})
		w.Create(bare, old, set)
		emptied := w.Patch(c.kind, "bare", Map{"spec": Map{c.field: nil}})
		path := "spec." + c.field
		harness.EqualJSON(t, c.kind.Name+" "+path, List{bare.Get(path), old.Get(path), emptied.Get(path), set.Get(path)}, List{c.want, c.want, c.want, c.another})
	}
}

var (
	bareAddress = fixture.Devices(fixture.Static("n", "192.0.2.1/24", "192.0.2.2"))
	addresses   = fixture.Devices(fixture.Static("n", "192.0.2.1/24", "2001:db8::1/64"))
	hardTimeout = Map{"powerOffMode": "hard", "guestSoftPowerOffTimeoutSeconds": 60}
	softTimeout = Map{"powerOffMode": "trySoft", "guestSoftPowerOffTimeoutSeconds": 60}
	halfPCI     = Map{"pciDevices": List{Map{"vGPUProfile": "p"}, Map{"deviceId": 1}}}
	hosts       = Map{"vmGroupName": "v", "hostGroupName": "h"}
)

func TestCreatesAreValidated(t *testing.T) {
	w := harness.New(t, harness.Stopped())
	for name, c := range map[string]struct {
		kind   object.Kind
		spec   Map
		fields string
	}{
		"machine-addresses":      {machine, addresses, ""},
		"machine-bare-address":   {machine, bareAddress, "network.devices[0].ipAddrs[1]"},
		"machine-in-v1beta1":     {machine.At("v1beta1"), bareAddress, "network.devices[0].ipAddrs[1]"},
		"machine-soft-timeout":   {machine, softTimeout, ""},
		"machine-hard-timeout":   {machine, hardTimeout, "guestSoftPowerOffTimeoutSeconds"},
		"machine-pci":            {machine, halfPCI, "pciDevices[1]"},
		"machine-two-faults":     {machine, Map{"pciDevices": halfPCI["pciDevices"], "guestSoftPowerOffTimeoutSeconds": 1}, "pciDevices[1] guestSoftPowerOffTimeoutSeconds"},
		"vm-bare-address":        {vm, bareAddress, "network.devices[0].ipAddrs[1]"},
		"vm-hard-timeout":        {vm, hardTimeout, "guestSoftPowerOffTimeoutSeconds"},
		"template-good":          {machineTemplate, Map{"hardwareVersion": "vmx-19", "naming": Map{"template": "a-{{ .machine.name }}"}}, ""},
		"template-hard-timeout":  {machineTemplate, hardTimeout, "guestSoftPowerOffTimeoutSeconds"},
		"template-pci":           {machineTemplate, halfPCI, "pciDevices[1]"},
		"template-naming-syntax": {machineTemplate, Map{"naming": Map{"template": "{{ .machine.name"}}, "naming.template"},
		"template-naming-result": {machineTemplate, Map{"naming": Map{"template": "A_{{ .machine.name }}"}}, "naming.template"},
		"template-provider-id":   {machineTemplate, Map{"providerID": "vsphere://1"}, "providerID"},
		"template-addresses":     {machineTemplate, addresses, "network.devices[0].ipAddrs"},
		"template-hardware":      {machineTemplate, Map{"hardwareVersion": "vmx-019"}, "hardwareVersion"},
		"domain-good":            {domain, Map{"zone": Map{"type": "HostGroup"}, "topology": Map{"hosts": hosts, "computeCluster": "c"}}, ""},
		"domain-region-of-hosts": {domain, Map{"region": Map{"type": "HostGroup"}}, "region.type"},
		"domain-without-hosts":   {domain, Map{"zone": Map{"type": "HostGroup"}}, "topology.hosts"},
		"domain-hosts-alone":     {domain, Map{"topology": Map{"hosts": hosts}}, "topology.computeCluster"},
		"domain-without-cluster": {domain, Map{"zone": Map{"type": "ComputeCluster"}}, "topology.computeCluster"},
		"domain-both-networks":   {domain, Map{"topology": Map{"networks": List{"n"}, "networkConfigurations": List{Map{"networkName": "n"}}}}, "topology.networks"},
	} {
		t.Run(name, func(t *testing.T) {
			expectRefusal(t, w.For(t).TryCreate(minimal(c.kind, name, c.spec)), within(c.kind, c.fields)...)
		})
	}
	expectRefusal(t, w.TryCreate(minimal(vm, "fifteen-letters", Map{"os": "Windows"})))
	expectRefusal(t, w.TryCreate(minimal(vm, "sixteen--letters", Map{"os": "Windows"})), "metadata.name")
}

// wholeSpec is the field of a refusal to change what is immutable.
const wholeSpec = "."

func within(kind object.Kind, fields string) (paths []string) {
	for field := range strings.FieldsSeq(fields) {
		paths = append(paths, strings.TrimRight(specPath(kind.Name)+"."+field, "."))
	}
	return paths
}

func TestUpdatesAreValidated(t *testing.T) {
	w := harness.New(t, harness.Stopped())
	for name, c := range map[string]struct {
		kind          object.Kind
		before, after Map
		fields        string
	}{
		"machine-provider-id":  {machine, nil, Map{"providerID": "vsphere://1"}, ""},
		"machine-power":        {machine, nil, softTimeout, ""},
		"machine-devices":      {machine, nil, addresses, ""},
		"machine-bare-address": {machine, nil, bareAddress, "network.devices[0].ipAddrs[1]"},
		"machine-hard-timeout": {machine, nil, hardTimeout, "guestSoftPowerOffTimeoutSeconds"},
		"machine-size":         {machine, nil, Map{"numCPUs": 4}, wholeSpec},
		"machine-in-v1beta1":   {machine.At("v1beta1"), nil, Map{"template": "u"}, wholeSpec},
		"vm-mutable":           {vm, nil, Map{"bootstrapRef": Map{"name": "b"}, "thumbprint": "AA", "biosUUID": "1"}, ""},
		"vm-uuid":              {vm, Map{"biosUUID": "1"}, Map{"biosUUID": "2"}, wholeSpec},
		"vm-os":                {vm, nil, Map{"os": "Windows"}, wholeSpec},
		"template-size":        {machineTemplate, nil, Map{"numCPUs": 4}, wholeSpec},
		"cluster-mutable":      {cluster, nil, Map{"server": "127.0.0.1:2"}, ""},
		"zone-mutable":         {zone, nil, Map{"failureDomain": "e"}, ""},
		"identity-mutable":     {identity, nil, Map{"secretName": "t"}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			o := minimal(c.kind, name, c.before)
			w.For(t).Create(o)
			expectRefusal(t, w.Client.Update(background, change(o, c.after).Unstructured), within(c.kind, c.fields)...)
		})
	}

	for kind, patch := range map[object.Kind]Map{clusterTemplate: {"server": "127.0.0.1:2"}, domain: {"topology": Map{"datastore": "d"}}} {
		o := minimal(kind, "frozen", nil)
		w.Create(o)
		if err := w.Client.Update(background, change(o, patch).Unstructured); !apierrors.IsForbidden(err) || !strings.Contains(err.Error(), "admission webhook") {
			t.Errorf("want a plain denial for %s, got: %v", kind, err)
		}
	}
	for _, kind := range []object.Kind{clusterTemplate, machineTemplate} {
		w.Create(minimal(kind, "relabelled", nil))
		w.Patch(kind, "relabelled", Map{"spec": Map{"template": Map{"metadata": Map{"labels": Map{"a": "b"}}}}})
	}
}

func TestAnUpdateThatLeavesTheSpecAloneNeedsNoWebhook(t *testing.T) {
	w := harness.New(t, harness.Stopped())
	for _, kind := range []object.Kind{machine, vm} {
		w.Create(minimal(kind, "a", nil))
	}
	management, err := harness.Local(t).ManagementCluster(harness.SharedManagement)
	harness.Must(t, err)
	management.Standby.Kill()
	defer func() { harness.Must(t, management.RestartStandby()) }()
	for _, kind := range []object.Kind{machine, vm} {
		w.Patch(kind, "a", object.Labels("a", "b"))
		if _, err := w.TryPatch(kind, "a", Map{"spec": Map{"numCPUs": 4}}); err == nil || !strings.Contains(err.Error(), "failed calling webhook") {
			t.Errorf("a change to the spec of a %s, with the webhooks down, gave %v", kind.Name, err)
		}
	}
}

func TestOnlyATopologyDryRunMayChangeAMachineTemplate(t *testing.T) {
	w := harness.New(t, harness.Stopped())
	const mode = "spec.template.spec.powerOffMode"
	stored := minimal(machineTemplate, "t", nil)
	w.Create(stored)
	harness.EqualJSON(t, "the stored "+mode, stored.Get(mode), nil)
	bigger := func() object.Object { return change(stored.Copy(), Map{"numCPUs": 4}) }

	expectRefusal(t, w.Client.Update(background, bigger().Unstructured, client.DryRunAll), "spec.template.spec")
	expectRefusal(t, w.Client.Update(background, bigger().Annotate(topologyDryRun, "").Unstructured), "spec.template.spec")
	asked := bigger().Annotate(topologyDryRun, "")
	expectRefusal(t, w.Client.Update(background, asked.Unstructured, client.DryRunAll))
	harness.EqualJSON(t, "the dry run's "+mode, asked.Get(mode), "hard")
}
