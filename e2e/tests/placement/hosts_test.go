package placement

import (
	"testing"

	"capv-rs/e2e/internal/fakes/vcenter"
	"capv-rs/e2e/internal/harness"
	"capv-rs/e2e/internal/object"
)

const host0, host1, host2 = "DC0_C0_H0", "DC0_C0_H1", "DC0_C0_H2"

func hostsInUse(w *harness.World) (hosts []string) {
	for _, vm := range w.VCenter.VMs() {
		hosts = append(hosts, vm.Host)
	}
	return harness.Sorted(hosts...)
}

func TestWithoutDRSAControlPlaneLandsOnThreeHosts(t *testing.T) {
	for _, mode := range []string{"off", "manual"} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			w := harness.New(t, antiAffinity)
			w.Must(w.VCenter.SetDRS(east, mode))
			cluster := w.NewClusterWithoutNodes()
			cluster.Cluster.Set("spec.controlPlaneRef", Map{"apiGroup": "controlplane.example.com", "kind": "OtherControlPlane", "name": "plane"})
			w.StartCluster(cluster)
			a, b, c := cluster.ControlPlane("a"), cluster.ControlPlane("b"), cluster.ControlPlane("c")
			w.VCenter.Inject(vcenter.Fault{Kind: vcenter.BlockTask, Method: "CloneVM_Task"})
			w.CreateMachines(a, b, c)
			w.Until("three clones", func() bool { return len(w.VCenter.Tasks("CloneVM_Task")) == 3 })
			w.VCenter.ClearFaults()
			w.WaitMachinesProvisioned(a, b, c)
			harness.Equal(t, "the hosts", hostsInUse(w), []string{host0, host1, host2})
			w.WaitCondition(object.VSphereCluster, cluster.Name, "ClusterModulesReady", "False", "NotEnforced", vcenter.Cluster)
			w.WaitReady(object.VSphereCluster, cluster.Name)

			// Another process fills the gap that a machine leaves.
			w.DeleteMachines(b)
			w.RestartProvider("--feature-gates=NodeAntiAffinity=true")
			w.Provision(cluster.ControlPlane("d"))
			harness.Equal(t, "the hosts after a replacement", hostsInUse(w), []string{host0, host1, host2})
		})
	}
}

func TestWithoutDRSOnlyAUsableHostOfTheZoneIsNamed(t *testing.T) {
	w := zonedWorld(t)
	z := hostZone(w, "rack", host1, host2)
	w.Must(w.VCenter.SetDRS(east, "off"))
	w.Must(w.VCenter.SetHostState(east+"/"+host1, "inMaintenance"))
	w.Must(w.VCenter.SetHostState(east+"/"+host2, "disconnected"))
	w.Create(z)
	machine := z.takes(w.StartCluster(zonedCluster(w)).Worker("a"))
	w.Create(machine)
	why := []string{host0 + " is outside the zone's host group", host1 + " is in maintenance", host2 + " is not connected"}
	w.WaitNotProvisioned(machine, why...)
	out, _ := w.RunCommand(nil, "check")
	harness.Mentions(t, "check", out, why...)

	w.Must(w.VCenter.SetHostState(east+"/"+host2, "connected"))
	w.WaitMachinesProvisioned(machine)
	harness.Equal(t, "the host", hostsInUse(w), []string{host2})
}
