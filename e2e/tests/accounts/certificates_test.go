package accounts

import (
	"net/http"
	"strings"
	"testing"

	"capv-rs/e2e/internal/environment"
	"capv-rs/e2e/internal/fakes/apiproxy"
	"capv-rs/e2e/internal/fakes/vcenter"
	"capv-rs/e2e/internal/fixture"
	"capv-rs/e2e/internal/harness"
	"capv-rs/e2e/internal/object"
)

func unpinned(cluster *fixture.Cluster) *fixture.Cluster {
	cluster.Infra.Set("spec.thumbprint", nil)
	return cluster
}

func waitVerified(w *harness.World, cluster *fixture.Cluster, status, reason string, texts ...string) object.Object {
	return w.WaitCondition(object.VSphereCluster, cluster.Name, "VCenterVerified", status, reason, texts...)
}

func TestCABundlesFollowTheirLabelAndStayInTheirNamespace(t *testing.T) {
	w := harness.New(t, harness.Flags("--namespace="))
	w.SetFileCredentials("file", w.AddAccount("file")["password"])
	w.WaitSynced()
	ca, otherCA := w.VCenter.CA(), w.AddVCenter(vcenter.Options{}).CA()

	// The provider has never seen this namespace.
	tenant := w.Neighbour()
	own, withFile, pinned, stranger := unpinned(w.NewClusterWithoutNodes()), unpinned(w.NewClusterWithoutNodes()), w.NewClusterWithoutNodes(), unpinned(w.NewClusterWithoutNodes())
	own.Credentials.Set("stringData", w.AddAccount("tenant"))
	withFile.Infra.Set("spec.identityRef", nil)
	pinned.Infra.Set("spec.thumbprint", strings.Repeat("AB:", 31)+"AB")
	tenant.Create(own, withFile, pinned)
	w.Create(stranger)
	refused := func(w *harness.World, cluster *fixture.Cluster, texts ...string) {
		waitVerified(w, cluster, "False", "Refused", append(texts, w.VCenter.Thumbprint(), "spec.thumbprint", fixture.TrustLabel)...)
	}
	refused(tenant, own, "namespace "+tenant.Namespace+" or "+environment.ManagerNamespace)
	refused(tenant, withFile, "namespace "+environment.ManagerNamespace)
	refused(tenant, pinned, "does not match")
	refused(w, stranger)
	harness.EqualJSON(t, "logins", w.VCenter.Calls()["Login"], 0)

	// As a Windows editor saves it, after another CA.
	tenant.Create(fixture.CABundle("vcenter", "\ufeff"+strings.ReplaceAll(otherCA+ca, "\n", "\r\n")))
	waitVerified(tenant, own, "True", "TrustedCA")
	machine := own.Worker("a")
	tenant.Provision(machine)
	w.Settle()
	refused(tenant, withFile)
	refused(tenant, pinned)
	refused(w, stranger)
	harness.EqualJSON(t, "logins", w.VCenter.Calls()["Login"], 1)

	trusted := func() {
		waitVerified(tenant, own, "True", "TrustedCA")
		tenant.WaitCondition(object.VSphereVM, machine.Name, "VCenterAvailable", "True", "")
	}
	distrusted := func(texts ...string) {
		refused(tenant, own, texts...)
		tenant.WaitCondition(object.VSphereVM, machine.Name, "VCenterAvailable", "False", "", w.VCenter.Thumbprint())
		waitSessions(w, map[string]int{"tenant": 0})
	}
	tenant.Patch(object.ConfigMap, "vcenter", Map{"data": Map{"ca.crt": "to be filled in"}})
	distrusted("holds no PEM certificate")
	tenant.Patch(object.ConfigMap, "vcenter", Map{"data": Map{"ca.crt": otherCA}, "binaryData": Map{"more": []byte(ca)}})
	trusted()
	tenant.Patch(object.ConfigMap, "vcenter", object.Labels(fixture.TrustLabel, nil))
	distrusted()

	w.CreateInManagerNamespace(fixture.CABundle(w.Namespace, ca))
	trusted()
	waitVerified(tenant, withFile, "True", "TrustedCA")
	waitVerified(w, stranger, "True", "TrustedCA")
	w.Settle()
	refused(tenant, pinned, "does not match")
}

func TestAfterARenewalTheClustersThumbprintAloneIsChanged(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	cluster := w.StartCluster(w.NewClusterWithoutNodes())
	waitVerified(w, cluster, "True", "Pinned")
	template := cluster.Template("t", Map{"server": w.VCenter.Server(), "thumbprint": w.VCenter.Thumbprint()})
	deployment := cluster.Deployment("md", template, 1)
	// Its Node lets core count the control plane as initialized, without which it makes no worker.
	inheriting := cluster.ControlPlane("a")
	w.Patch(object.Secret, cluster.Bootstrap.GetName(), Map{"stringData": Map{"value": fixture.CloudConfig(harness.SharedWorkload)}})
	w.Create(inheriting, template, deployment)
	before := w.WaitMachines(2).Names()

	w.Must(w.VCenter.RenewCertificate())
	presented := w.VCenter.Thumbprint()
	waitVerified(w, cluster, "False", "Refused", "does not match", "spec.thumbprint on the VSphereCluster to "+presented)
	for _, name := range before {
		w.WaitCondition(object.VSphereVM, name, "VCenterAvailable", "False", "", presented)
		harness.EqualJSON(t, "Ready of "+name, w.Get(object.VSphereMachine, name).Is("Ready"), true)
	}

	w.Patch(object.VSphereCluster, cluster.Name, Map{"spec": Map{"thumbprint": presented}})
	waitVerified(w, cluster, "True", "Pinned")
	w.Patch(object.MachineDeployment, deployment.GetName(), Map{"spec": Map{"replicas": 2}})
	w.WaitMachines(3)
	for _, name := range before {
		w.WaitReady(object.VSphereVM, name)
	}
	harness.EqualJSON(t, "clones and destroys", List{len(w.VCenter.Tasks("CloneVM_Task")), len(w.VCenter.Tasks("Destroy_Task"))}, List{3, 0})
	w.DeleteCluster(cluster.Name)
	harness.EqualJSON(t, "VMs", len(w.VCenter.VMs()), 0)
}

func TestAnUnverifiedServerIsShownWithTheWaysToTrustIt(t *testing.T) {
	t.Parallel()
	w := harness.New(t, harness.Flags("--require-verified-tls=false"))
	cluster := w.StartCluster(unpinned(w.NewClusterWithoutNodes()))
	warned := waitVerified(w, cluster, "False", "Unverified", "spec.thumbprint on the VSphereCluster to "+w.VCenter.Thumbprint(), fixture.TrustLabel)
	harness.EqualJSON(t, "Ready", warned.Is("Ready"), true)
	pin := func(thumbprint string) {
		w.Patch(object.VSphereCluster, cluster.Name, Map{"spec": Map{"thumbprint": thumbprint}})
	}

	// A pin is enforced without the flag too.
	pin(strings.Repeat("AB:", 19) + "AB")
	waitVerified(w, cluster, "False", "Refused", w.VCenter.Thumbprint())

	// The refusal is withdrawn even while something else is wrong.
	secret := cluster.Credentials.GetName()
	w.Patch(object.Secret, secret, Map{"stringData": Map{"password": "not-the-password"}})
	pin(strings.ToLower(w.VCenter.ThumbprintSHA1()))
	rejected := w.WaitCondition(object.VSphereCluster, cluster.Name, "VCenterAvailable", "False", "", "rejected")
	harness.EqualJSON(t, "VCenterVerified", rejected.Condition("VCenterVerified").String(), "absent")
	w.Patch(object.Secret, secret, Map{"stringData": Map{"password": vcenter.Password}})
	waitVerified(w, cluster, "True", "Pinned")
}

// An API server that is starting answers 403 until its authorizer has loaded the roles.
func TestCABundlesAreSeenAfterABriefRefusal(t *testing.T) {
	w := harness.New(t)
	cluster := unpinned(w.NewClusterWithoutNodes())
	w.Create(cluster)
	waitVerified(w, cluster, "False", "Refused")

	w.API.Inject(apiproxy.Fault{Match: apiproxy.Match{Resource: "configmaps"}, Times: 1, Status: http.StatusForbidden})
	if w.API.BreakWatches("configmaps") == 0 {
		t.Fatal("no ConfigMaps were being watched")
	}
	w.Create(fixture.CABundle("vcenter", w.VCenter.CA()))
	waitVerified(w, cluster, "True", "TrustedCA")
}
