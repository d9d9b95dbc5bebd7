package accounts

// Where a cluster's account comes from, and what happens while it cannot log in.

import (
	"strings"
	"testing"

	"capv-rs/e2e/internal/fakes/vcenter"
	"capv-rs/e2e/internal/fixture"
	"capv-rs/e2e/internal/harness"
	"capv-rs/e2e/internal/object"
)

func TestEachClusterLogsInWithItsSecretOrTheFile(t *testing.T) {
	t.Parallel()
	w := harness.New(t, harness.Stopped())
	const fileUser, secretUser = "file@vsphere.local", `DOMAIN\secret`
	const filePassword, secretPassword = `f: #'"$\ <&>`, `s: #'"$\ <&> ü`
	w.VCenter.SetPassword(fileUser, filePassword)
	w.VCenter.SetPassword(secretUser, secretPassword)
	w.SetFileCredentials(fileUser, filePassword)
	w.StartProvider()
	loggedIn := func() List { return List{w.VCenter.Sessions(secretUser), w.VCenter.Sessions(fileUser)} }

	withSecret := w.NewCluster()
	withSecret.Credentials.Set("stringData", Map{"username": secretUser, "password": secretPassword})
	w.Create(withSecret)
	w.Run(withSecret.ControlPlane("a"))
	harness.EqualIgnoringEmpty(t, "sessions of the Secret's and the file's account", loggedIn(), List{1, 0})

	withFile := w.NewCluster()
	withFile.Infra.Set("spec.identityRef", nil)
	w.Create(withFile)
	w.Run(withFile.ControlPlane("a"))
	harness.EqualIgnoringEmpty(t, "sessions of the Secret's and the file's account", loggedIn(), List{1, 1})
	harness.EqualIgnoringEmpty(t, "finalizers of a Secret that nothing names", w.Get(object.Secret, withFile.Credentials.GetName()).GetFinalizers(), List{})
}

func TestAClusterThatCannotLogInSaysWhyAndRecovers(t *testing.T) {
	t.Parallel()
	wrongPin := strings.Repeat("AB:", 31) + "AB"
	rightPassword := func(w *harness.World, c *fixture.Cluster) {
		w.Patch(object.Secret, c.Credentials.GetName(), Map{"stringData": Map{"password": vcenter.Password}})
	}
	rightPin := func(w *harness.World, c *fixture.Cluster) {
		w.Patch(object.VSphereCluster, c.Name, Map{"spec": Map{"thumbprint": w.VCenter.Thumbprint()}})
	}
	cases := map[string]struct {
		// spoil returns what the condition has to name.
		spoil func(*fixture.Cluster) []string
		mend  func(*harness.World, *fixture.Cluster)
		// logins is how often vCenter may be shown a password meanwhile.
		logins int
	}{
		"wrong password": {func(c *fixture.Cluster) []string {
			c.Credentials.Set("stringData.password", "not-the-password")
			return []string{"spec.identityRef", c.Credentials.GetName()}
		}, rightPassword, 1},
		"no password": {func(c *fixture.Cluster) []string {
			c.Credentials.Set("stringData.password", nil)
			return []string{"spec.identityRef", c.Credentials.GetName(), "password"}
		}, rightPassword, 0},
		"no Secret": {func(c *fixture.Cluster) []string {
			c.Infra.Set("spec.identityRef.name", "late")
			return []string{"spec.identityRef", "late"}
		}, func(w *harness.World, _ *fixture.Cluster) {
			w.Create(fixture.Secret("late", map[string]string{"username": vcenter.Username, "password": vcenter.Password}))
		}, 0},
		"no credentials file": {func(c *fixture.Cluster) []string {
			c.Infra.Set("spec.identityRef", nil)
			return []string{"credentials.yaml"}
		}, func(w *harness.World, _ *fixture.Cluster) { w.SetFileCredentials(vcenter.Username, vcenter.Password) }, 0},
		"wrong pin": {func(c *fixture.Cluster) []string {
			c.Infra.Set("spec.thumbprint", wrongPin)
			return []string{"spec.thumbprint", wrongPin, c.Site.Thumbprint}
		}, rightPin, 0},
		"no pin": {func(c *fixture.Cluster) []string {
			c.Infra.Set("spec.thumbprint", nil)
			return []string{"spec.thumbprint", c.Site.Thumbprint}
		}, rightPin, 0},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := harness.New(t)
			cluster := w.NewCluster()
			named := c.spoil(cluster)
			machine := cluster.ControlPlane("a")
			w.Create(cluster, machine)
			failed := w.WaitCondition(object.VSphereCluster, cluster.Name, "VCenterAvailable", "False", "VCenterUnreachable", named...)
			harness.Mentions(t, "Ready", failed.Condition("Ready").Message, named...)
			w.WaitCondition(object.VSphereMachine, machine.Name, "VirtualMachineProvisioned", "False", "WaitingForClusterInfrastructureReady")
			harness.EqualIgnoringEmpty(t, "provisioned", w.Get(object.VSphereCluster, cluster.Name).Bool("status.initialization.provisioned"), false)
			harness.EqualIgnoringEmpty(t, "logins and tasks", List{w.VCenter.Calls()["Login"], w.VCenter.Tasks()}, List{c.logins, List{}})

			c.mend(w, cluster)
			w.WaitRunning(machine.Name)
		})
	}
}

func TestAClusterThatNeverLoggedInCanBeDeleted(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	cluster := w.NewCluster()
	cluster.Credentials.Set("stringData.password", "not-the-password")
	machine := cluster.ControlPlane("a")
	w.Create(cluster, machine)
	w.WaitCondition(object.VSphereCluster, cluster.Name, "VCenterAvailable", "False", "VCenterUnreachable")
	w.WaitCondition(object.VSphereMachine, machine.Name, "VirtualMachineProvisioned", "False", "WaitingForClusterInfrastructureReady")
	w.DeleteCluster(cluster.Name)
}

func TestWithoutALoginAMachineIsDeletedOnlyIfRetainedOrNeverCloned(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	cluster := w.CreateCluster()
	secret := cluster.Credentials.GetName()
	patient, retained, unborn := cluster.ControlPlane("patient"), cluster.ControlPlane("retained"), cluster.ControlPlane("unborn")
	w.Provision(patient, retained)
	w.Patch(object.Secret, secret, Map{"stringData": Map{"password": "not-the-password"}})
	w.WaitCondition(object.VSphereCluster, cluster.Name, "VCenterAvailable", "False", "VCenterUnreachable")
	for _, machine := range []*fixture.Machine{patient, retained} {
		w.Delete(object.Machine, machine.Name)
		w.WaitCondition(object.VSphereMachine, machine.Name, "VirtualMachineProvisioned", "False", "Deleting", "spec.identityRef", secret)
	}
	w.Create(unborn)
	w.WaitCondition(object.VSphereMachine, unborn.Name, "VirtualMachineProvisioned", "False", "", "spec.identityRef", secret)
	w.Delete(object.Machine, unborn.Name)
	w.WaitGone(object.Machine, unborn.Name)

	w.Patch(object.VSphereMachine, retained.Name, object.Annotations(object.Ours+"on-delete", "retain"))
	w.WaitGone(object.Machine, retained.Name)
	harness.EqualIgnoringEmpty(t, "VSphereVMs", w.List(object.VSphereVM).Names(), List{patient.Name})

	w.Patch(object.Secret, secret, Map{"stringData": Map{"password": vcenter.Password}})
	w.WaitGone(object.Machine, patient.Name)
	vms := w.VCenter.VMs()
	harness.Equal(t, "the number of VMs", len(vms), 1)
	harness.Equal(t, "the VM that is left", vms[0].Name, retained.Name)
}

func TestRetainLetsTheObjectsGoAndLeavesTheVMRunning(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	cluster := w.CreateCluster()
	a, b := cluster.ControlPlane("a"), cluster.Worker("b")
	w.Run(a, b)
	inventory := w.VCenter.Snapshot()
	retain := object.Annotations(object.Ours+"on-delete", "retain")
	w.Patch(object.VSphereMachine, a.Name, retain)
	w.Patch(object.VSphereVM, b.Name, retain)
	w.DeleteCluster(cluster.Name)
	harness.EqualIgnoringEmpty(t, "vCenter", w.VCenter.Snapshot(), inventory)
	w.WaitEvents(a.Name, "Normal Provisioned", "Normal Retained")
}
