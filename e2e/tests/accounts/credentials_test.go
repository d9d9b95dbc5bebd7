package accounts

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"capv-rs/e2e/internal/fakes/vcenter"
	"capv-rs/e2e/internal/fixture"
	"capv-rs/e2e/internal/harness"
	"capv-rs/e2e/internal/object"
)

const secretFinalizer = "vspherecluster/infrastructure.cluster.x-k8s.io"

func TestChangedCredentialsTakeOverAndTheOldLoginEnds(t *testing.T) {
	t.Parallel()
	w := harness.New(t, harness.Stopped())
	setFile := func(user string) { w.SetFileCredentials(user, w.AddAccount(user)["password"]) }
	setFile("file-1")
	w.StartProvider()
	withSecret, withFile := w.NewClusterWithoutNodes(), w.NewClusterWithoutNodes()
	withSecret.Credentials.Set("stringData", w.AddAccount("secret-1"))
	withFile.Infra.Set("spec.identityRef", nil)
	// A tag takes a REST login as well.
	tagged := Map{"tagIDs": List{w.AddTag("team", "red")}}
	machines := []*fixture.Machine{w.StartCluster(withSecret).Worker("a", tagged), w.StartCluster(withFile).Worker("a", tagged)}
	w.Provision(machines...)
	rest := func() int { return w.VCenter.RESTSessions("secret-1") + w.VCenter.RESTSessions("file-1") }
	harness.EqualJSON(t, "REST logins", rest(), 2)

	w.Patch(object.Secret, withSecret.Credentials.GetName(), Map{"stringData": w.AddAccount("secret-2")})
	waitSessions(w, map[string]int{"secret-1": 0, "secret-2": 1, "file-1": 1})
	setFile("file-2")
	waitSessions(w, map[string]int{"secret-2": 1, "file-1": 0, "file-2": 1})
	w.Until("the REST logins to end", func() bool { return rest() == 0 })

	// The new logins watch the VMs.
	for _, machine := range machines {
		w.Must(w.VCenter.PowerOff(w.VM(machine.Name).ID))
		w.Until("a power-on", func() bool { return w.VM(machine.Name).Power == "poweredOn" })
	}
}

// wrongPassword has count machines wait on a rejected password for as long as meanwhile takes, and then corrects it.
// It returns how often vCenter was shown the wrong one.
func wrongPassword(w *harness.World, count int, meanwhile func()) (attempts int) {
	cluster := w.StartCluster(w.NewClusterWithoutNodes())
	secret := cluster.Credentials.GetName()
	w.VCenter.ResetCalls()
	w.Patch(object.Secret, secret, Map{"stringData": Map{"password": "not-the-password"}})
	w.WaitCondition(object.VSphereCluster, cluster.Name, "VCenterAvailable", "False", "", "rejected")
	// Those with a pin of their own have a login of their own, but the account is the same.
	machines := append(cluster.Workers(count-1), cluster.Worker("pinned", Map{"thumbprint": w.VCenter.ThumbprintSHA1()}))
	w.CreateMachines(machines...)
	for _, machine := range machines {
		w.WaitNotProvisioned(machine, "rejected", secret)
	}
	meanwhile()
	attempts = w.VCenter.Calls()["Login"] + w.VCenter.Calls()["POST /rest/com/vmware/cis/session"]
	w.Patch(object.Secret, secret, Map{"stringData": Map{"password": vcenter.Password}})
	w.WaitMachinesProvisioned(machines...)
	return attempts
}

func TestMachinesDoNotEachTryAWrongPassword(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	attempts := wrongPassword(w, 4, func() {
		retries := func() float64 { return w.Metric("controller_runtime_reconcile_total", `controller="vspherevm"`) }
		before := retries()
		w.Until("the machines to try again", func() bool { return retries() >= before+8 })
	})
	// A second one falls due after two minutes, which a loaded machine may take.
	if attempts < 1 || attempts > 2 {
		t.Errorf("the wrong password was tried %d times", attempts)
	}
}

func TestASharedSecretGoesWithItsLastUserUnlessOthersOwnIt(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	first, second, borrower := w.NewClusterWithoutNodes(), w.NewClusterWithoutNodes(), w.NewClusterWithoutNodes()
	shared, lent := first.Credentials.GetName(), borrower.Credentials.GetName()
	first.Credentials.Label(deleteWithCluster, "true")
	borrower.Credentials.Label(deleteWithCluster, "true")
	second.Infra.Set("spec.identityRef", Map{"kind": "Secret", "name": shared})
	lender := object.New(object.ConfigMap, "secret-store", nil)
	w.Create(lender)
	borrower.Credentials.SetOwnerReferences([]metav1.OwnerReference{lender.AsOwner()})
	for _, cluster := range []*fixture.Cluster{first, second, borrower} {
		w.StartCluster(cluster)
	}
	owner := func(c *fixture.Cluster) string { return object.Infrastructure + " VSphereCluster/" + c.Name }
	harness.EqualJSON(t, "owners", w.Get(object.Secret, shared).Owners(), harness.Sorted(owner(first), owner(second)))
	machine := second.Worker("a")
	w.Provision(machine)
	deleteCluster := func(cluster *fixture.Cluster) {
		w.Delete(object.Cluster, cluster.Name)
		w.WaitGone(object.Cluster, cluster.Name)
	}

	deleteCluster(first)
	deleteCluster(borrower)
	w.Settle()
	state := func(name string) List {
		secret := w.Get(object.Secret, name)
		return List{secret.Deleting(), secret.Owners(), secret.GetFinalizers()}
	}
	harness.EqualJSON(t, "the shared Secret", state(shared), List{false, List{owner(second)}, List{secretFinalizer}})
	harness.EqualJSON(t, "the lent Secret", state(lent), List{false, List{"v1 ConfigMap/secret-store"}, nil})

	deleteCluster(second)
	w.WaitGone(object.Secret, shared)
	harness.EqualJSON(t, "VMs", len(w.VCenter.VMs()), 0)
	waitSessions(w, map[string]int{vcenter.Username: 0})
}

func TestAnIdentityServesTheNamespacesItAdmits(t *testing.T) {
	w := harness.New(t, harness.Flags("--namespace="))
	// There is no falling back on this.
	w.SetFileCredentials("file", w.AddAccount("file")["password"])
	name := w.Namespace
	identity := func(name string) object.Object {
		return object.New(object.VSphereClusterIdentity, name, Map{"spec": Map{"secretName": w.Namespace}})
	}
	w.Create(identity(name))
	w.WaitCondition(object.VSphereClusterIdentity, name, "Available", "False", "SecretNotAvailable", "spec.secretName", "capv-system/"+name)
	w.CreateInManagerNamespace(fixture.Secret(name, w.AddAccount("shared-1")))
	harness.EqualJSON(t, "status.ready", w.WaitCondition(object.VSphereClusterIdentity, name, "Available", "True", "Available").Get("status.ready"), true)
	secret := w.InManagerNamespace().Get(object.Secret, name)
	harness.EqualJSON(t, "the Secret's owner and finalizer", List{secret.Owners(), secret.GetFinalizers()},
		List{List{object.Infrastructure + " VSphereClusterIdentity/" + name}, List{secretFinalizer}})

	w.Create(identity(name + "-rival"))
	rival := w.WaitCondition(object.VSphereClusterIdentity, name+"-rival", "Available", "False", "SecretAlreadyInUse", name)
	harness.EqualJSON(t, "the rival's status.ready", rival.Get("status.ready"), false)
	w.Delete(object.VSphereClusterIdentity, name+"-rival")
	w.WaitGone(object.VSphereClusterIdentity, name+"-rival")

	outside := w.Neighbour()
	cluster, outsider := w.NewClusterWithoutNodes().WithIdentity(name), w.NewClusterWithoutNodes().WithIdentity(name)
	w.Create(cluster)
	outside.Create(outsider)
	refused := func(w *harness.World, cluster *fixture.Cluster, why string) {
		w.WaitCondition(object.VSphereCluster, cluster.Name, "VCenterAvailable", "False", "VCenterUnreachable", "spec.allowedNamespaces", why)
	}
	allow := func(allowed Map) {
		w.Edit(object.VSphereClusterIdentity, name, func(o object.Object) { o.Set("spec.allowedNamespaces", allowed) })
	}
	refused(w, cluster, "admits no namespace")
	allow(Map{"selector": Map{
		"matchLabels":      Map{"team": "red"},
		"matchExpressions": List{Map{"key": "stage", "operator": "NotIn", "values": List{"trial"}}},
	}})
	refused(w, cluster, "does not admit namespace "+w.Namespace)
	harness.EqualJSON(t, "logins so far", w.VCenter.Calls()["Login"], 0)

	w.Patch(object.Namespace, outside.Namespace, Map{"metadata": Map{"labels": Map{"team": "red", "stage": "trial"}}})
	w.Patch(object.Namespace, w.Namespace, object.Labels("team", "red"))
	machine := cluster.Worker("a")
	w.Provision(machine)
	refused(outside, outsider, "does not admit namespace "+outside.Namespace)
	allow(Map{})
	outside.WaitProvisioned(outsider.Name)
	allow(Map{"selector": Map{"matchLabels": Map{"kubernetes.io/metadata.name": w.Namespace}}})
	refused(outside, outsider, "does not admit namespace "+outside.Namespace)

	w.InManagerNamespace().Patch(object.Secret, name, Map{"stringData": w.AddAccount("shared-2")})
	waitSessions(w, map[string]int{"shared-1": 0, "shared-2": 1, "file": 0})

	// In use, it waits to be deleted and goes on working. A cluster that it does not admit is no user.
	w.Delete(object.VSphereClusterIdentity, name)
	w.WaitCondition(object.VSphereClusterIdentity, name, "Available", "False", "Deleting", "VSphereCluster "+w.Namespace+"/"+cluster.Name)
	harness.EqualJSON(t, "whether the Secret is being deleted", w.InManagerNamespace().Get(object.Secret, name).Deleting(), false)
	w.DeleteCluster(cluster.Name)
	harness.EqualJSON(t, "VMs", len(w.VCenter.VMs()), 0)
	w.WaitGone(object.VSphereClusterIdentity, name)
	w.InManagerNamespace().WaitGone(object.Secret, name)
}
