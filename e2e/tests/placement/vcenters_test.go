package placement

import (
	"strings"
	"testing"

	"capv-rs/e2e/internal/fakes/vcenter"
	"capv-rs/e2e/internal/fixture"
	"capv-rs/e2e/internal/harness"
	"capv-rs/e2e/internal/object"
)

// remoteZone creates a zone on a vCenter of its own, which knows only the account of the zone's identity.
func remoteZone(w *harness.World, suffix string, allowedNamespaces Map) (*zone, *vcenter.VCenter) {
	vc, z := w.AddVCenter(vcenter.Options{}), newZone(w, suffix, east)
	for _, tag := range [][3]string{{"region", "europe", "/DC0"}, {"zone", east, east}} {
		_, err := vc.AddTag(tag[0], tag[1], tag[2])
		w.Must(err)
	}
	password := "password-of-" + z.name
	w.KeepSecret(password)
	vc.SetPassword(z.name, password)
	w.CreateInManagerNamespace(fixture.Secret(z.name, map[string]string{"username": z.name, "password": password, "servers": vc.Server()}))
	z.zone.Set("spec.server", vc.Server()).Annotate(object.Ours+"identity", z.name).Annotate(object.Ours+"thumbprint", vc.Thumbprint())
	w.Create(fixture.Identity(z.name, z.name).Set("spec.allowedNamespaces", allowedNamespaces), z)
	return z, vc
}

func waitOffered(w *harness.World, cluster *fixture.Cluster, names ...string) {
	w.WaitFor(object.VSphereCluster, cluster.Name, func(o object.Object) error {
		return harness.Expect(strings.Join(offered(o), " ") == strings.Join(names, " "), "it offers %v", offered(o))
	})
}

func TestRemoteZonesAreOptInAndAnOutageStopsOnlyItsOwnMachines(t *testing.T) {
	w := zonedWorld(t)
	home := newZone(w, "a", east)
	w.Create(home)
	far, farVC := remoteZone(w, "b", Map{})
	near, nearVC := remoteZone(w, "c", Map{})
	closed, closedVC := remoteZone(w, "d", Map{"selector": Map{"matchLabels": Map{"team": "other"}}})
	cluster := w.StartCluster(zonedCluster(w))
	waitOffered(w, cluster, home.name)
	running := far.takes(cluster.Worker("running"))
	w.Create(running)
	w.WaitNotProvisioned(running, far.name, "remote-zones")

	w.Patch(object.VSphereCluster, cluster.Name, object.Annotations(object.Ours+"remote-zones", "true"))
	waitOffered(w, cluster, home.name, far.name, near.name)
	w.WaitCondition(object.VSphereCluster, cluster.Name, "FailureDomainsReady", "True", "Ready", closed.name)
	w.WaitMachinesProvisioned(running)
	intruder := closed.takes(cluster.Worker("intruder"))
	w.Create(intruder)
	w.WaitCondition(object.VSphereMachine, intruder.Name, "Ready", "False", "", closed.name)
	harness.Equal(t, "the VMs in the closed zone", len(closedVC.Tasks()), 0)
	w.ForceDelete(object.VSphereVM, intruder.Name)
	w.DeleteMachines(intruder)
	out, _ := w.RunCommand(nil, "audit")
	harness.Mentions(t, "audit", out, farVC.VMs()[0].Host)
	out, _ = w.RunCommand(nil, "check", "--swap-to=capv")
	harness.Mentions(t, "check", out, "remote zones are withdrawn")

	outage := farVC.Inject(vcenter.Fault{Kind: vcenter.Drop})
	stopped := far.takes(cluster.Worker("stopped"))
	w.Create(stopped)
	w.WaitCondition(object.VSphereVM, stopped.Name, "VCenterAvailable", "False", "VCenterUnreachable", farVC.Server())
	gone := near.takes(cluster.Worker("gone"))
	w.Provision(home.takes(cluster.Worker("home")), near.takes(cluster.Worker("near")), gone)
	w.DeleteMachines(gone)
	waitOffered(w, cluster, home.name, far.name, near.name)
	farVC.ClearFault(outage)
	w.WaitMachinesProvisioned(stopped, running)
	harness.Equal(t, "the VMs on each vCenter", []int{len(w.VCenter.VMs()), len(farVC.VMs()), len(nearVC.VMs())}, []int{1, 2, 1})
	harness.Equal(t, "the sessions of the cluster's own account elsewhere", farVC.Sessions(vcenter.Username)+nearVC.Sessions(vcenter.Username), 0)

	w.DeleteCluster(cluster.Name)
	harness.Equal(t, "the VMs left", len(w.VCenter.VMs())+len(farVC.VMs())+len(nearVC.VMs()), 0)
}

func TestAMachineThatHasLostItsMachineAndItsVSphereVMFindsItsVMInARemoteZone(t *testing.T) {
	w := zonedWorld(t)
	far, farVC := remoteZone(w, "a", Map{})
	cluster := zonedCluster(w)
	cluster.Infra.Annotate(object.Ours+"remote-zones", "true")
	w.StartCluster(cluster)
	machine := far.takes(cluster.Worker("a"))
	w.Provision(machine)
	deleteAlone(w, machine, func() {})
	harness.Equal(t, "the VMs left", len(farVC.VMs()), 0)
}

// A backup with the stamp alone would lead to a search of the wrong vCenter.
func TestAMachineGetsItsStampOnlyTogetherWithItsRemoteZone(t *testing.T) {
	w := zonedWorld(t)
	cluster := zonedCluster(w)
	cluster.Infra.Annotate(object.Ours+"remote-zones", "true")
	w.StartCluster(cluster)
	machine := newZone(w, "a", east).takes(cluster.Worker("a"))
	w.Create(machine)
	early := w.WaitNotProvisioned(machine, "there is no VSphereDeploymentZone")
	harness.Equal(t, "the stamp without a zone", early.GetAnnotations()[object.Ours+"stamp"], "")

	far, _ := remoteZone(w, "a", Map{})
	stamped := w.WaitFor(object.VSphereMachine, machine.Name, func(o object.Object) error {
		return harness.Expect(o.GetAnnotations()[object.Ours+"stamp"] != "", "it has no stamp")
	})
	harness.Equal(t, "the zone beside the stamp", stamped.GetAnnotations()[object.Ours+"zone"], far.name)
	w.WaitMachinesProvisioned(machine)
}

func TestAMachineThatHasAlsoLostItsZoneFindsItsVMOnItsClustersVCenter(t *testing.T) {
	w := zonedWorld(t)
	home, cluster := newZone(w, "a", east), zonedCluster(w)
	w.Create(home)
	w.StartCluster(cluster)
	machine := home.takes(cluster.Worker("a"))
	w.Provision(machine)
	deleteAlone(w, machine, func() { w.ForceDelete(object.VSphereDeploymentZone, home.name) })
	harness.Equal(t, "the VMs left", len(w.VCenter.VMs()), 0)
}

// deleteAlone takes a VSphereMachine's Machine and VSphereVM away while no manager runs, and then deletes it.
func deleteAlone(w *harness.World, machine *fixture.Machine, loseMore func()) {
	w.StopProvider()
	w.LoseMachineAndVSphereVM(machine.Name)
	loseMore()

	w.StartProvider("--vm-takeover-delay=1s", "--missing-vm-grace-period=1s")
	w.Delete(object.VSphereMachine, machine.Name)
	w.WaitGone(object.VSphereMachine, machine.Name)
}
