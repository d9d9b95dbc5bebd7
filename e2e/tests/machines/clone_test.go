package machines

// What a clone asks of vCenter. The request is asserted, since a simulator may model less than it is sent.

import (
	"encoding/base64"
	"strings"
	"testing"

	"github.com/vmware/govmomi/vim25/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"capv-rs/e2e/internal/fakes/vcenter"
	"capv-rs/e2e/internal/fixture"
	"capv-rs/e2e/internal/harness"
	"capv-rs/e2e/internal/object"
)

const kibPerGiB = 1 << 20

func editedDiskSizes(clone types.VirtualMachineCloneSpec) (gib []int64) {
	for _, disk := range deviceChanges[*types.VirtualDisk](clone.Config, types.VirtualDeviceConfigSpecOperationEdit) {
		gib = append(gib, disk.CapacityInKB/kibPerGiB)
	}
	return gib
}

func TestAFullCloneGetsItsCPUsMemoryAndDisks(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	_, err := w.VCenter.AddTemplate("/DC0/vm/two-disks", 5)
	w.Must(err)
	_, err = w.VCenter.AddSnapshot("/DC0/vm/two-disks", "unused")
	w.Must(err)
	machine := w.CreateCluster().ControlPlane("a", Map{
		"template": "two-disks", "cloneMode": "fullClone",
		"numCPUs": 8, "numCoresPerSocket": 4, "memoryMiB": 16384, "diskGiB": 40, "additionalDisksGiB": List{10},
	})
	w.Run(machine)

	clone := cloneRequest(t, w, machine.Name).Spec
	config := clone.Config
	harness.EqualIgnoringEmpty(t, "CPUs, cores and memory", List{config.NumCPUs, config.NumCoresPerSocket, config.MemoryMB}, List{8, 4, 16384})
	harness.EqualIgnoringEmpty(t, "disks", editedDiskSizes(clone), List{40, 10})
	harness.EqualIgnoringEmpty(t, "snapshot and move type", List{clone.Snapshot, clone.Location.DiskMoveType}, List{nil, "moveAllDiskBackingsAndConsolidate"})
	harness.EqualIgnoringEmpty(t, "powerOn, template, disk UUIDs and vApp removal", List{clone.PowerOn, clone.Template, config.Flags.DiskUuidEnabled, config.VAppConfigRemoved}, List{false, false, true, true})
	ids := w.VCenter.IDs()
	harness.EqualIgnoringEmpty(t, "pool and datastore", List{clone.Location.Pool.Value, clone.Location.Datastore.Value}, List{ids[vcenter.ResourcePool], ids["/DC0/datastore/"+vcenter.Datastore]})
	harness.EqualIgnoringEmpty(t, "status.cloneMode", w.Get(object.VSphereVM, machine.Name).Str("status.cloneMode"), "fullClone")
}

func TestALinkedCloneNeedsASnapshot(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	const template = "/DC0/vm/versions"
	_, err := w.VCenter.AddTemplate(template)
	w.Must(err)
	older, err := w.VCenter.AddSnapshot(template, "older")
	w.Must(err)
	current, err := w.VCenter.AddSnapshot(template, "current")
	w.Must(err)
	cluster := w.CreateCluster()
	unset := cluster.ControlPlane("unset", Map{"template": template})
	named := cluster.Worker("named", Map{"template": template, "cloneMode": "linkedClone", "snapshot": "older", "diskGiB": 40})
	without := cluster.Worker("without", Map{"cloneMode": "linkedClone", "diskGiB": 40})
	w.Run(unset, named, without)

	for name, snapshot := range map[string]string{unset.Name: current, named.Name: older} {
		clone, status := cloneRequest(t, w, name).Spec, w.Get(object.VSphereVM, name)
		harness.EqualIgnoringEmpty(t, "snapshot of "+name, clone.Snapshot, types.ManagedObjectReference{Type: "VirtualMachineSnapshot", Value: snapshot})
		harness.EqualIgnoringEmpty(t, "move type of "+name, clone.Location.DiskMoveType, "createNewChildDiskBacking")
		harness.EqualIgnoringEmpty(t, "resized disks of "+name, editedDiskSizes(clone), List{})
		harness.EqualIgnoringEmpty(t, "status of "+name, List{status.Str("status.cloneMode"), status.Str("status.snapshot")}, List{"linkedClone", snapshot})
	}
	w.WaitEvents(named.Name, "Normal Provisioned", "Warning DiskSizeIgnored")

	clone := cloneRequest(t, w, without.Name).Spec
	harness.EqualIgnoringEmpty(t, "without a snapshot", List{clone.Snapshot, editedDiskSizes(clone), w.Get(object.VSphereVM, without.Name).Str("status.cloneMode")}, List{nil, List{40}, "fullClone"})
}

func TestBootstrapDataReachesTheGuestUnchanged(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	cluster := w.CreateCluster()
	const cloudInit, ignition = "guestinfo.userdata", "guestinfo.ignition.config.data"
	awkward := fixture.CloudConfig(harness.SharedWorkload) + "# <a b=\"c\">&amp; ]]> ü\r\n"
	cases := []struct{ name, format, stored, key, otherKey, want string }{
		{"cloud-init", "cloud-config", awkward, cloudInit, ignition, awkward},
		{"no-format", "", awkward, cloudInit, ignition, awkward},
		{"encoded", "cloud-config", base64.StdEncoding.EncodeToString([]byte(awkward)), cloudInit, ignition, awkward},
		{"ignition", "ignition", fixture.Ignition(harness.SharedWorkload), ignition, cloudInit, fixture.Ignition(harness.SharedWorkload)},
	}
	for _, c := range cases {
		machine := cluster.ControlPlane(c.name)
		machine.Infra.Annotate(object.EraseBootstrapData, "false")
		machine.Machine.Set("spec.bootstrap.dataSecretName", c.name)
		w.Create(fixture.ClusterSecret(cluster.Name, c.name, map[string]string{"value": c.stored, "format": c.format}), machine)
	}
	w.KeepSecret("join-workload")
	w.WaitMachines(len(cases))
	for _, c := range cases {
		vm := w.VM(cluster.Name + "-" + c.name)
		harness.EqualIgnoringEmpty(t, c.name, w.GuestInfo(vm, c.key), c.want)
		harness.EqualIgnoringEmpty(t, c.name+": "+c.otherKey, vm.ExtraConfig[c.otherKey], "")
		harness.EqualIgnoringEmpty(t, c.name+": host name", w.GuestMetadata(vm).Str("local-hostname"), vm.Name)
	}
}

func TestAVMIsNamedAfterItsMachine(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	cluster := w.CreateCluster()
	c := cluster.Name
	plain := cluster.ControlPlane("plain")
	plain.Infra.SetName("another-name")
	plain.Machine.Set("spec.infrastructureRef.name", "another-name")
	long := c + "-" + strings.Repeat("x", 63)
	names := map[*fixture.Machine]string{
		plain: plain.Name,
		cluster.Worker("templated-x", Map{"naming": Map{"template": `vm-{{ trimSuffix "-x" .machine.name }}`}}): "vm-" + c + "-templated",
		cluster.Worker("x", Map{"naming": Map{"template": "{{ .machine.name }}" + strings.Repeat("x", 62)}}):    long[:63],
		cluster.Worker("windows-md-0-x2k4q", Map{"os": "Windows"}):                                              (c + "-windows")[:9] + "-x2k4q",
	}
	for machine := range names {
		w.Create(machine)
	}
	for machine, name := range names {
		w.WaitRunning(machine.Name)
		owner := w.Get(object.Machine, machine.Name)
		harness.EqualIgnoringEmpty(t, "Node and DNS name of "+machine.Name, List{owner.Str("status.nodeRef.name"), addressesOf(owner, "InternalDNS")}, List{name, List{name}})
		harness.EqualIgnoringEmpty(t, "BIOS UUID of "+name, w.Get(object.VSphereVM, name).Str("spec.biosUUID"), w.VM(name).BIOSUUID)
	}
	w.DeleteCluster(c)
	harness.EqualIgnoringEmpty(t, "VMs", w.VMNames(), List{})
}

func TestTheReconcilersApplyDefaultsThatAdmissionDidNot(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	cluster := w.CreateCluster()
	machine := cluster.ControlPlane("a", Map{"datacenter": nil, "folder": nil, "datastore": nil, "resourcePool": nil})

	defaulting := object.Kind{APIVersion: "admissionregistration.k8s.io/v1", Name: "MutatingWebhookConfiguration", ClusterScoped: true}
	spare := func(selector any) {
		w.Edit(defaulting, "capv-mutating-webhook-configuration", func(o object.Object) {
			for _, hook := range o.Items("webhooks") {
				hook.Set("namespaceSelector", selector)
			}
		})
	}
	spare(Map{"matchExpressions": List{Map{"key": "kubernetes.io/metadata.name", "operator": "NotIn", "values": List{w.Namespace}}}})
	defer spare(nil)
	w.Until("admission to leave the namespace alone", func() bool {
		trial := machine.Infra.Copy()
		trial.SetNamespace(w.Namespace)
		w.Must(w.Client.Create(t.Context(), trial.Unstructured, client.DryRunAll))
		return trial.Get("spec.datacenter") == nil
	})
	w.Run(machine)

	stored := w.Get(object.VSphereVM, machine.Name)
	harness.EqualIgnoringEmpty(t, "datacenter and os", List{stored.Str("spec.datacenter"), stored.Str("spec.os")}, List{"*", "Linux"})
	vm, config := w.VM(machine.Name), cloneRequest(t, w, machine.Name).Spec.Config
	harness.EqualIgnoringEmpty(t, "placement", List{vm.Folder, vm.Pool}, List{vcenter.Folder, vcenter.ResourcePool})
	harness.EqualIgnoringEmpty(t, "CPUs and memory", List{config.NumCPUs, config.MemoryMB}, List{2, 2048})
}
