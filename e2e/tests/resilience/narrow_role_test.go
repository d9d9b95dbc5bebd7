package resilience

import (
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"capv-rs/e2e/internal/environment"
	"capv-rs/e2e/internal/fakes/apiproxy"
	"capv-rs/e2e/internal/fakes/vcenter"
	"capv-rs/e2e/internal/fixture"
	"capv-rs/e2e/internal/harness"
	"capv-rs/e2e/internal/object"
)

// tokenWith makes an account that has just these rights, and returns its token.
func tokenWith(t *testing.T, cluster client.Client, rules ...rbacv1.PolicyRule) string {
	t.Helper()
	named := metav1.ObjectMeta{Name: "account-" + harness.ClusterName()}
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: named.Name, Namespace: metav1.NamespaceDefault}}
	binding := &rbacv1.ClusterRoleBinding{
		ObjectMeta: named,
		RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: named.Name},
		Subjects:   []rbacv1.Subject{{Kind: "ServiceAccount", Namespace: account.Namespace, Name: account.Name}},
	}
	for _, o := range []client.Object{&rbacv1.ClusterRole{ObjectMeta: named, Rules: rules}, binding, account} {
		harness.Must(t, cluster.Create(t.Context(), o))
	}
	request := &authenticationv1.TokenRequest{}
	harness.Must(t, cluster.SubResource("token").Create(t.Context(), account, request))
	return request.Status.Token
}

func kubeconfigThrough(t *testing.T, proxy *apiproxy.Proxy, user clientapi.AuthInfo) []byte {
	t.Helper()
	text, err := clientcmd.Write(clientapi.Config{
		Clusters:       map[string]*clientapi.Cluster{"c": {Server: proxy.URL, CertificateAuthorityData: proxy.CA}},
		AuthInfos:      map[string]*clientapi.AuthInfo{"c": &user},
		Contexts:       map[string]*clientapi.Context{"c": {Cluster: "c", AuthInfo: "c"}},
		CurrentContext: "c",
	})
	harness.Must(t, err)
	return text
}

// narrowRules are those of the shipped roles, less deleting claims, the owners' finalizers and ConfigMaps.
func narrowRules(t *testing.T, w *harness.World) []rbacv1.PolicyRule {
	var role rbacv1.ClusterRole
	harness.Must(t, w.Client.Get(t.Context(), client.ObjectKey{Name: "capv-manager-role"}, &role))
	var election rbacv1.Role
	harness.Must(t, w.Client.Get(t.Context(), client.ObjectKey{Namespace: environment.ManagerNamespace, Name: "capv-leader-election-role"}, &election))
	rules := election.Rules
	for _, rule := range role.Rules {
		rule.Resources = slices.DeleteFunc(rule.Resources, func(resource string) bool {
			return resource == "configmaps" || strings.HasSuffix(resource, "/finalizers") || resource == "ipaddressclaims" && slices.Contains(rule.Verbs, "delete")
		})
		if len(rule.Resources) > 0 {
			rules = append(rules, rule)
		}
	}
	return rules
}

func TestARepairThatCAPVsRoleForbidsIsReportedOnceAndBlocksNothing(t *testing.T) {
	t.Parallel()
	w := harness.New(t, harness.Stopped())
	w.AllowForbidden(apiproxy.Match{Resource: "configmaps"})
	w.AllowForbidden(apiproxy.Match{Verb: "patch", Resource: "ipaddressclaims"})
	w.AllowForbidden(apiproxy.Match{Verb: "patch", Resource: "vspheremachines"})
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	harness.Must(t, os.WriteFile(kubeconfig, kubeconfigThrough(t, w.API, clientapi.AuthInfo{Token: tokenWith(t, w.Client, narrowRules(t, w)...)}), 0o600))
	w.StartProvider("--kubeconfig=" + kubeconfig)
	g := smallGraph(w)
	claim := g.row("claim")

	for range 2 {
		drift{dropOwner: true, dropFinalizer: true}.apply(g.rows...)
		// Cluster API has the rights to repair the owner references that it sets.
		g.waitRepaired(slices.DeleteFunc(slices.Clone(g.rows), func(r *row) bool { return r == claim })...)
		g.Until("the claim's finalizer", func() bool { return slices.Contains(claim.get().GetFinalizers(), claimFinalizer) })
	}
	g.WaitEvent(claim.kind, claim.name, "RepairRefused")
	g.Settle()
	harness.Equal(t, "the claim's owners", claim.get().Owners(), nil)
	refused := apiproxy.Match{Resource: claim.resource, Status: http.StatusForbidden}
	before := len(g.API.Calls().Matching(refused))

	second := g.cluster.Worker("b", fixture.Devices(fixture.FromPools(vcenter.Network, "pool")))
	g.Run(second)
	harness.Equal(t, "the number of refusals while nothing about the claim changed", len(g.API.Calls().Matching(refused)), before)
	reports := slices.DeleteFunc(g.Events(claim.kind, claim.name), func(e object.Object) bool { return e.Str("reason") != "RepairRefused" })
	harness.Equal(t, "the number of Events", len(reports), 1)
	harness.Equal(t, "the number of log lines", countLines(g.Provider.Log(), "ipaddressclaims", "forbidden"), 1)

	// A claim without an owner is never collected, and this role cannot delete it.
	g.Delete(object.Machine, g.machine)
	g.WaitGone(object.Machine, g.machine)
	harness.Equal(t, "VMs", g.VMNames(), []string{second.Name})
	harness.Equal(t, "the claim's finalizers", claim.get().GetFinalizers(), claim.otherFinalizers)
	g.Delete(claim.kind, claim.name)
	g.DeleteCluster(g.cluster.Name)
	harness.Equal(t, "VMs", g.VMNames(), nil)
}

// countLines counts the lines that hold all the parts.
func countLines(text string, parts ...string) (count int) {
	for line := range strings.Lines(text) {
		if !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(line, part) }) {
			count++
		}
	}
	return count
}
