package features

import (
	"encoding/base64"
	"slices"
	"testing"

	vim "github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/vim25/types"

	"capv-rs/e2e/env"
	"capv-rs/e2e/fixture"
	"capv-rs/e2e/harness"
	"capv-rs/e2e/object"
	"capv-rs/e2e/vcenter"
)

type (
	Map  = object.Map
	List = object.List
)

const provisioned = "VirtualMachineProvisioned"

var equal = harness.EqualJSON

func sorted(texts ...string) []string { return slices.Sorted(slices.Values(texts)) }

// newCluster builds a cluster whose guests register no Node, which nothing here is about.
func newCluster(w *harness.World) *fixture.Cluster { return clusterOn(w, w.VCenter) }

func clusterOn(w *harness.World, vc *vcenter.VCenter) *fixture.Cluster {
	site := w.Site(vc, harness.SharedWorkload)
	site.Workload = fixture.NoWorkload
	return fixture.NewCluster(harness.ClusterName(), site)
}

// start creates a cluster and waits until it can take machines.
func start(w *harness.World, cluster *fixture.Cluster) *fixture.Cluster {
	w.Create(cluster)
	w.WaitProvisioned(cluster.Name)
	return cluster
}

// provision creates machines and waits until their VMs run.
func provision(w *harness.World, machines ...*fixture.Machine) {
	for _, machine := range machines {
		w.Create(machine)
	}
	waitProvisioned(w, machines...)
}

func waitProvisioned(w *harness.World, machines ...*fixture.Machine) {
	for _, machine := range machines {
		w.WaitReady(object.VSphereMachine, machine.Name)
	}
}

// waitRefused waits until a machine says that it is not provisioned, in words that hold each of the texts.
func waitRefused(w *harness.World, machine *fixture.Machine, texts ...string) object.Object {
	return w.WaitCondition(object.VSphereMachine, machine.Name, provisioned, "False", "NotProvisioned", texts...)
}

// remove deletes machines and waits until they are gone.
func remove(w *harness.World, machines ...*fixture.Machine) {
	for _, machine := range machines {
		w.Delete(object.Machine, machine.Name)
	}
	for _, machine := range machines {
		w.WaitGone(object.Machine, machine.Name)
	}
}

// atHome is the World as seen from the manager's namespace, for reading and changing what is there.
func atHome(w *harness.World) *harness.World {
	home := *w
	home.Namespace = env.ManagerNamespace
	return &home
}

// createAtHome creates an object in the manager's namespace, until the end of the test.
func createAtHome(w *harness.World, o object.Object) {
	o.SetNamespace(env.ManagerNamespace)
	w.Create(o)
}

// account adds an account to vCenter and returns it as a Secret holds it.
func account(w *harness.World, user string) map[string]string {
	w.VCenter.SetPassword(user, "password-of-"+user)
	return map[string]string{"username": user, "password": "password-of-" + user}
}

func waitSessions(w *harness.World, want map[string]int) {
	w.Eventually("the logins", func() error {
		for user, count := range want {
			if got := w.VCenter.Sessions(user); got != count {
				return harness.Expect(false, "%s has %d, not %d", user, got, count)
			}
		}
		return nil
	})
}

// tasksOn lists the methods of the tasks on the VM of that name, oldest first.
func tasksOn(w *harness.World, name string) []string {
	methods := []string{}
	for _, task := range w.VCenter.Tasks() {
		if task.Name == name {
			methods = append(methods, task.Method)
		}
	}
	return methods
}

// requests decodes what vCenter was sent for one method.
func requests[T any](w *harness.World, method string) (decoded []*T) {
	for _, request := range w.VCenter.Requests(method) {
		call, err := vcenter.Decode[T](request)
		w.Must(err)
		decoded = append(decoded, call)
	}
	return decoded
}

// cloneRequest returns the one request that cloned the VM of that name.
func cloneRequest(t *testing.T, w *harness.World, name string) *types.CloneVM_Task {
	t.Helper()
	found := slices.DeleteFunc(requests[types.CloneVM_Task](w, "CloneVM_Task"), func(c *types.CloneVM_Task) bool { return c.Name != name })
	if len(found) != 1 {
		t.Fatalf("%d requests cloned %s", len(found), name)
	}
	return found[0]
}

// added returns the devices of type D that a request adds.
func added[D types.BaseVirtualDevice](config *types.VirtualMachineConfigSpec) (devices []D) {
	for _, change := range config.DeviceChange {
		spec := change.GetVirtualDeviceConfigSpec()
		if device, ok := spec.Device.(D); ok && spec.Operation == types.VirtualDeviceConfigSpecOperationAdd {
			devices = append(devices, device)
		}
	}
	return devices
}

// guestMetadata parses the metadata that the guest of a VM was given.
func guestMetadata(w *harness.World, name string) object.Object {
	text, err := base64.StdEncoding.DecodeString(w.VM(name).ExtraConfig["guestinfo.metadata"])
	w.Must(err)
	documents, err := object.Parse(text)
	w.Must(err)
	w.Must(harness.Expect(len(documents) == 1, "the metadata has %d documents", len(documents)))
	return documents[0]
}

func addTag(w *harness.World, category, name string, attachTo ...string) string {
	id, err := w.VCenter.AddTag(category, name, attachTo...)
	w.Must(err)
	return id
}

// adminVM is a VM as an administrator works on it, behind the provider's back.
func adminVM(w *harness.World, vm vcenter.VM) *vim.VirtualMachine {
	return vim.NewVirtualMachine(w.VCenter.Admin().Client, vm.Ref())
}
