package machines

import (
	"testing"

	"capv-rs/e2e/internal/fakes/vcenter"
	"capv-rs/e2e/internal/fixture"
	"capv-rs/e2e/internal/harness"
	"capv-rs/e2e/internal/object"
)

func TestAGuestWithoutToolsIsReadyOnItsGivenAddresses(t *testing.T) {
	t.Parallel()
	w := harness.New(t, harness.VCenter(vcenter.Options{Guest: vcenter.GuestBehaviour{NoTools: true}}))
	const noTools = object.Ours + "no-guest-tools"
	w.Create(fixture.Pool("nodes", "192.0.2.1", "192.0.2.20"))
	cluster := w.StartCluster(w.NewClusterWithoutNodes())
	static := fixture.Static(vcenter.Network, "198.51.100.5/24")
	given := cluster.Worker("given", fixture.Devices(fixture.FromPools(vcenter.Network, "nodes"), static))
	leased := cluster.Worker("leased")
	leased.Infra.Annotate(noTools, "true")
	w.CreateMachines(given, leased)
	w.WaitCondition(object.VSphereMachine, given.Name, object.VMProvisioned, "False", "WaitingForIPAllocation")
	w.WaitCondition(object.VSphereMachine, leased.Name, object.VMProvisioned, "False", "WaitingForIPAllocation", "DHCP", noTools)
	out, _ := w.RunCommand(nil, "check")
	harness.Mentions(t, "check", out, leased.Name, "needs VMware Tools")

	w.Patch(object.VSphereMachine, given.Name, object.Annotations(noTools, "true"))
	w.WaitMachinesProvisioned(given)
	harness.Equal(t, "the addresses", w.Get(object.VSphereVM, given.Name).Strings("status.addresses"), []string{"192.0.2.20", "198.51.100.5"})
	w.DeleteCluster(cluster.Name)
	harness.Equal(t, "the VMs left", w.VMNames(), nil)
}
