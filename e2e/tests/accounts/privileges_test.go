package accounts

import (
	"slices"
	"testing"

	"capv-rs/e2e/internal/fakes/vcenter"
	"capv-rs/e2e/internal/fixture"
	"capv-rs/e2e/internal/harness"
	"capv-rs/e2e/internal/object"
)

func TestAPlainMachineLivesUnderTheRoleOfEKSAnywhere(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	// Those of its user role that bear on a VM's life.
	privileges := []string{
		"Datastore.AllocateSpace", "Network.Assign", "Resource.AssignVMToPool", "StorageProfile.View",
		"VirtualMachine.Config.AddExistingDisk", "VirtualMachine.Config.AddNewDisk", "VirtualMachine.Config.AddRemoveDevice",
		"VirtualMachine.Config.AdvancedConfig", "VirtualMachine.Config.CPUCount", "VirtualMachine.Config.DiskExtend",
		"VirtualMachine.Config.EditDevice", "VirtualMachine.Config.Memory", "VirtualMachine.Config.RemoveDisk",
		"VirtualMachine.Config.Settings", "VirtualMachine.Interact.PowerOff", "VirtualMachine.Interact.PowerOn",
		"VirtualMachine.Inventory.CreateFromExisting", "VirtualMachine.Inventory.Delete", "VirtualMachine.Provisioning.Clone",
		"VirtualMachine.Provisioning.DeployTemplate", "VirtualMachine.State.RemoveSnapshot",
	}
	w.VCenter.SetRole(&vcenter.Role{Privileges: map[string][]string{
		"Folder": privileges, "VirtualMachine": privileges, "ResourcePool": privileges, "Datastore": privileges, "Network": privileges,
	}})
	cluster := w.StartCluster(w.NewClusterWithoutNodes())
	w.Provision(cluster.Worker("a", object.Map{"diskGiB": 30}))
	w.DeleteCluster(cluster.Name)
	harness.Equal(t, "the VMs left", w.VMNames(), nil)
}

func TestCheckNamesEveryMissingPrivilegeAndALackOfRoom(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	role := harness.ManualRole(t)
	for kind, privilege := range map[string]string{"Folder": "VirtualMachine.Config.AddNewDisk", "Network": "Network.Assign"} {
		role.Privileges[kind] = slices.DeleteFunc(role.Privileges[kind], func(it string) bool { return it == privilege })
	}
	w.VCenter.SetRole(role)
	w.Must(w.VCenter.SetFreeSpace("/DC0/datastore/"+vcenter.Datastore, 22))
	machine := w.StartCluster(w.NewClusterWithoutNodes()).Worker("a", object.Map{"dataDisks": object.List{object.Map{"name": "d", "sizeGiB": 1}}})
	w.Create(machine)
	w.WaitNotProvisioned(machine, "VirtualMachine.Config.AddNewDisk")

	out, status := w.RunCommand(nil, "check")
	harness.Equal(t, "the exit status", status, 1)
	harness.Mentions(t, "check", out, `lacks VirtualMachine.Config.AddNewDisk on the VM folder "vm"`,
		`lacks Network.Assign on the network "VM Network"`, "can take 23 GiB, and the datastore has 22 GiB free", "2 errors, 1 warning")
}

func TestASwitchThatCannotBeReadIsNamedAsTheCause(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	role := harness.ManualRole(t)
	role.Invisible = []string{w.VCenter.IDs()["/DC0/network/DC0_DVS0"]}
	w.VCenter.SetRole(role)
	machine := w.StartCluster(w.NewClusterWithoutNodes()).Worker("a", fixture.Devices(fixture.DHCP(vcenter.PortGroup)))
	w.Create(machine)
	w.WaitNotProvisioned(machine, "networkName", "distributed switch that the account cannot read")
}
