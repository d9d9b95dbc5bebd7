package install

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"capv-rs/e2e/internal/environment"
	"capv-rs/e2e/internal/harness"
	"capv-rs/e2e/internal/install"
	"capv-rs/e2e/internal/object"
)

var deploymentKind = object.Kind{APIVersion: "apps/v1", Name: "Deployment"}

func managerObject(w *install.World, kind object.Kind, name string) (object.Object, error) {
	o := object.New(kind, name, nil)
	return o, w.Client.Get(background, client.ObjectKey{Namespace: environment.ManagerNamespace, Name: name}, o.Unstructured)
}

// allowed asks whether a ServiceAccount, written "namespace:name", may do something in every namespace.
func allowed(t *testing.T, w *install.World, account, verb, group, resource string) bool {
	t.Helper()
	review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
		User:               "system:serviceaccount:" + account,
		ResourceAttributes: &authorizationv1.ResourceAttributes{Verb: verb, Group: group, Resource: resource},
	}}
	harness.Must(t, w.Client.Create(background, review))
	return review.Status.Allowed
}

func TestTheManagerIsRestricted(t *testing.T) {
	t.Parallel()
	w := install.New(t, installed, harness.Stopped())
	deployment, err := managerObject(w, deploymentKind, "capv-controller-manager")
	harness.Must(t, err)
	harness.Must(t, w.Client.Create(background, podOf(deployment).Unstructured, client.DryRunAll))
	lax := podOf(deployment).Set("spec.securityContext.seccompProfile", nil)
	if err := w.Client.Create(background, lax.Unstructured, client.DryRunAll); !apierrors.IsForbidden(err) {
		t.Errorf("a Pod below the restricted level gave %v", err)
	}
	for right, want := range map[[3]string]bool{
		{"list", "", "secrets"}:                    true,
		{"create", "", "secrets"}:                  false,
		{"patch", "", "configmaps"}:                false,
		{"list", "", "pods"}:                       false,
		{"patch", "cluster.x-k8s.io", "clusters"}:  false,
		{"delete", "cluster.x-k8s.io", "machines"}: false,
		{"get", "coordination.k8s.io", "leases"}:   false,

		{"patch", "apiextensions.k8s.io", "customresourcedefinitions"}: false,
	} {
		harness.Equal(t, "the right to "+strings.Join(right[:], " "), allowed(t, w, "capv-system:capv-manager", right[0], right[1], right[2]), want)
	}
}

// capvLikeRelease is our release with the one trait of CAPV's that outlives `clusterctl upgrade`: a role that is
// aggregated into Cluster API's and grants more than ours.
func capvLikeRelease(t *testing.T, w *install.World) []byte {
	t.Helper()
	manifests, err := os.ReadFile(filepath.Join(w.Installed.Release, install.ComponentsFile))
	harness.Must(t, err)
	return []byte(strings.NewReplacer(
		`aggregate-to-manager: "false"`, `aggregate-to-manager: "true"`,
		"  - configmaps\n", "  - configmaps\n  - persistentvolumes\n",
	).Replace(string(manifests)))
}

// followInstall gives the processes that stand in for Pods the Deployment and ServiceAccount of a new install.
func followInstall(w *install.World) {
	w.Must(w.Installed.RestartStandby())
	w.Must(w.Provider.(*environment.LocalProvider).RenewToken())
}

// awaitProbeGone must precede a second `clusterctl init`. Each init probes cert-manager in a temporary namespace, and
// hangs if the previous one is still being deleted.
func awaitProbeGone(w *install.World) {
	probe := object.New(object.Kind{APIVersion: "v1", Name: "Namespace"}, "cert-manager-test", nil)
	w.Until("clusterctl's probe to go", func() bool {
		return apierrors.IsNotFound(w.Client.Get(background, client.ObjectKey{Name: probe.GetName()}, probe.Unstructured))
	})
}

// policyParts counts the objects of the policy that keeps login Secrets. clusterctl takes their kinds for namespaced.
func policyParts(w *install.World) (count int) {
	for _, kind := range []string{"ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding"} {
		if w.Exists(object.Kind{APIVersion: "admissionregistration.k8s.io/v1", Name: kind, ClusterScoped: true}, "capv-keep-login-secrets") {
			count++
		}
	}
	return count
}

// It is not parallel, because it takes the provider's webhooks away.
func TestDeleteInitAndUpgradeUnderARunningCluster(t *testing.T) {
	w := install.New(t, installed, harness.Stopped())
	mountCredentials := func(secret object.Object) {
		harness.Must(t, w.Provider.SetCredentials(contents(t, secret)["credentials.yaml"]))
	}
	// The management cluster is older than this test's vCenter, so its own Secret cannot list that server.
	variables := install.InitVariables.With(install.Variables{"VSPHERE_SERVERS": "vcenter.example.com, " + w.VCenter.Server()})
	mountCredentials(only(t, parse(t, w.Clusterctl(variables, "generate", "provider", "--infrastructure=vsphere")), "Secret"))
	w.StartProvider("--leader-elect=true")

	// This cluster names no identity, so it runs on the account given to `clusterctl init`.
	w.VCenter.SetPassword(install.ManagerUsername, install.ManagerPassword)
	w.KeepSecret(install.ManagerPassword)
	c := w.NewCluster("steady", "", install.Variables{"VSPHERE_PASSWORD": "not-the-password"})
	generated := parse(t, w.Clusterctl(c.Variables, "generate", "cluster", c.Name, "--target-namespace="+w.Namespace))
	only(t, generated, "VSphereCluster").Set("spec.identityRef", nil)
	w.Create(generated)
	c.WaitAvailable()
	// Cause a repair, because a counter with labels is not exported before its first increment.
	w.Patch(object.VSphereVM, c.List(object.VSphereVM)[0].GetName(), object.Map{"metadata": object.Map{"finalizers": nil}})
	w.Until("a repair", func() bool { return w.Metric("capv_repairs_total") > 0 })
	checkAlerts(t, w)
	machines, inventory := identities(c), w.VCenter.Snapshot()

	w.StopProvider()
	w.Installed.Standby.Kill()
	w.Clusterctl(nil, "delete", "--infrastructure=vsphere")
	if _, err := managerObject(w, deploymentKind, "capv-controller-manager"); !apierrors.IsNotFound(err) {
		t.Errorf("after `clusterctl delete`, reading the Deployment gave %v", err)
	}
	harness.Equal(t, "the policy and its binding after `clusterctl delete`", policyParts(w), 0)
	harness.Equal(t, "the number of VSphereVMs after `clusterctl delete`", len(c.List(object.VSphereVM)), 2)

	const core, ours = "capi-system:capi-manager", "capv-system:capv-manager"
	harness.Must(t, w.Installed.Publish("v1.17.0", capvLikeRelease(t, w)))
	awaitProbeGone(w)
	w.Clusterctl(install.InitVariables, "init", "--infrastructure=vsphere:v1.17.0")
	w.Until("the earlier role to reach core", func() bool { return allowed(t, w, core, "list", "", "persistentvolumes") })
	if plan := w.Clusterctl(nil, "upgrade", "plan"); !regexp.MustCompile(`vsphere .* v1\.17\.0 +` + w.Installed.Version).MatchString(plan) {
		t.Errorf("`clusterctl upgrade plan` does not offer %s:\n%s", w.Installed.Version, plan)
	}
	w.Clusterctl(variables, "upgrade", "apply", "--infrastructure=vsphere:"+w.Installed.Version)
	w.Until("the earlier rights to go, and ours to stay out of Cluster API's roles", func() bool {
		return !allowed(t, w, ours, "list", "", "persistentvolumes") && allowed(t, w, ours, "list", "", "secrets") &&
			!allowed(t, w, core, "list", "", "persistentvolumes") &&
			!allowed(t, w, "capi-kubeadm-control-plane-system:capi-kubeadm-control-plane-manager", "create", "ipam.cluster.x-k8s.io", "ipaddressclaims")
	})

	harness.Equal(t, "the policy and its binding after the upgrade", policyParts(w), 2)

	followInstall(w)
	secret, err := managerObject(w, object.Secret, "capv-manager-bootstrap-credentials")
	harness.Must(t, err)
	mountCredentials(secret)
	w.StartProvider("--leader-elect=true")
	w.Settle()
	c.WaitAvailable()
	harness.Equal(t, "the machines", identities(c), machines)
	harness.Equal(t, "the inventory", w.VCenter.Snapshot(), inventory)
	c.Delete()
	harness.Equal(t, "the number of VMs", len(w.VCenter.VMs()), 0)
}

// checkAlerts requires that a provider at work exports each metric that an alert reads.
func checkAlerts(t *testing.T, w *install.World) {
	t.Helper()
	rules, err := os.ReadFile(filepath.Join(w.Installed.Release, "monitoring.yaml"))
	harness.Must(t, err)
	metrics, err := w.Provider.Metrics()
	harness.Must(t, err)
	names := regexp.MustCompile(`(\w+?)(?:_total|_bucket)?\{job=`).FindAllStringSubmatch(string(rules), -1)
	harness.Equal(t, "having alerts", len(names) > 0, true)
	for _, name := range names {
		if !strings.Contains(string(metrics), "# TYPE "+name[1]) {
			t.Errorf("an alert reads %s, which the provider does not export", name[1])
		}
	}
	if metrics.Sum("capv_vcenter_calls_total", `result="success"`) == 0 {
		t.Errorf(`the alert on vCenter calls expects result="success", which no call has`)
	}
}
