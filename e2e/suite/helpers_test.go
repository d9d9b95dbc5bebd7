package suite

import (
	"encoding/base64"
	"strings"
	"testing"

	"github.com/vmware/govmomi/vim25/types"

	"capv-rs/e2e/harness"
	"capv-rs/e2e/object"
	"capv-rs/e2e/vcenter"
)

type (
	Map  = object.Map
	List = object.List
)

// equal compares as JSON, and takes an empty list or map for a missing one.
func equal(t *testing.T, what string, got, want any) {
	t.Helper()
	harness.EqualJSON(t, what, withoutEmpties(object.Plain(got)), withoutEmpties(object.Plain(want)))
}

// withoutEmpties turns empty lists and maps into nil, which is how Go writes the ones that were never filled.
func withoutEmpties(value any) any {
	switch value := value.(type) {
	case List:
		for i := range value {
			value[i] = withoutEmpties(value[i])
		}
		if len(value) == 0 {
			return nil
		}
	case Map:
		for key := range value {
			value[key] = withoutEmpties(value[key])
		}
		if len(value) == 0 {
			return nil
		}
	}
	return value
}

// mentions requires each of the parts in text.
func mentions(t *testing.T, what, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%s lacks %q:\n%s", what, part, text)
		}
	}
}

// cloneRequest returns the one request that cloned the VM of that name.
func cloneRequest(t *testing.T, w *harness.World, name string) types.VirtualMachineCloneSpec {
	t.Helper()
	var found []types.VirtualMachineCloneSpec
	for _, request := range w.VCenter.Requests("CloneVM_Task") {
		clone, err := vcenter.Decode[types.CloneVM_Task](request)
		w.Must(err)
		if clone.Name == name {
			found = append(found, clone.Spec)
		}
	}
	if len(found) != 1 {
		t.Fatalf("%d requests cloned %s", len(found), name)
	}
	return found[0]
}

// deviceChanges returns the devices of type D in a clone request that have the given operation.
func deviceChanges[D types.BaseVirtualDevice](clone types.VirtualMachineCloneSpec, operation types.VirtualDeviceConfigSpecOperation) (devices []D) {
	for _, change := range clone.Config.DeviceChange {
		spec := change.GetVirtualDeviceConfigSpec()
		if device, ok := spec.Device.(D); ok && spec.Operation == operation {
			devices = append(devices, device)
		}
	}
	return devices
}

// guestInfo decodes a value of a VM's extraConfig.
func guestInfo(t *testing.T, vm vcenter.VM, key string) string {
	t.Helper()
	equal(t, key+".encoding", vm.ExtraConfig[key+".encoding"], "base64")
	text, err := base64.StdEncoding.DecodeString(vm.ExtraConfig[key])
	if err != nil {
		t.Fatalf("%s: %v", key, err)
	}
	return string(text)
}

// guestMetadata parses the metadata that a VM's guest was given.
func guestMetadata(t *testing.T, vm vcenter.VM) object.Object {
	t.Helper()
	documents, err := object.Parse([]byte(guestInfo(t, vm, "guestinfo.metadata")))
	if err != nil || len(documents) != 1 {
		t.Fatalf("the metadata has %d documents: %v", len(documents), err)
	}
	return documents[0]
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
