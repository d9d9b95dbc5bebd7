package harness

import (
	"os"
	"path/filepath"
	"regexp"

	"capv-rs/e2e/internal/environment/tools"
	"capv-rs/e2e/internal/fakes/vcenter"
)

var privilegeRow = regexp.MustCompile("(?m)^\\| `(.+?)` \\| The (.+?) \\|")

// ManualRole has exactly the privileges of docs/privileges.md, each in its place. Every World's vCenter enforces it.
func ManualRole(t T) *vcenter.Role {
	t.Helper()
	root, err := tools.Root()
	Must(t, err)
	page, err := os.ReadFile(filepath.Join(root, "docs", "privileges.md"))
	Must(t, err)
	kinds := map[string][]string{
		"vCenter root": {"Root"}, "template": {"VirtualMachine"}, "VM folder": {"Folder", "VirtualMachine"},
		"resource pool": {"ResourcePool"}, "datastore": {"Datastore"}, "network": {"Network"},
		"compute cluster": {"ClusterComputeResource"}, "tags": {"Tag"},
	}
	role := &vcenter.Role{Privileges: map[string][]string{}}
	for _, row := range privilegeRow.FindAllStringSubmatch(string(page), -1) {
		for _, kind := range kinds[row[2]] {
			role.Privileges[kind] = append(role.Privileges[kind], row[1])
		}
	}
	return role
}
