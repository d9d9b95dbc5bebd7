package machines

import (
	"slices"
	"testing"

	vim "github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/vim25/types"

	"capv-rs/e2e/internal/fakes/vcenter"
	"capv-rs/e2e/internal/harness"
	"capv-rs/e2e/internal/object"
)

// deviceChanges returns the devices of type D in a request that have the given operation.
func deviceChanges[D types.BaseVirtualDevice](config *types.VirtualMachineConfigSpec, operation types.VirtualDeviceConfigSpecOperation) (devices []D) {
	for _, change := range config.DeviceChange {
		spec := change.GetVirtualDeviceConfigSpec()
		if device, ok := spec.Device.(D); ok && spec.Operation == operation {
			devices = append(devices, device)
		}
	}
	return devices
}

// addressesOf returns a Machine's addresses of one type.
func addressesOf(machine object.Object, kind string) (addresses []string) {
	for _, address := range machine.Items("status.addresses") {
		if address.Str("type") == kind {
			addresses = append(addresses, address.Str("address"))
		}
	}
	return addresses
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
func added[D types.BaseVirtualDevice](config *types.VirtualMachineConfigSpec) []D {
	return deviceChanges[D](config, types.VirtualDeviceConfigSpecOperationAdd)
}

// adminVM is a VM as an administrator works on it, behind the provider's back.
func adminVM(w *harness.World, vm vcenter.VM) *vim.VirtualMachine {
	return vim.NewVirtualMachine(w.VCenter.Admin().Client, vm.Ref())
}
