package swap

// An image swap leaves CAPV's Deployment and role in place.

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"capv-rs/e2e/internal/environment"
	"capv-rs/e2e/internal/fakes/apiproxy"
	"capv-rs/e2e/internal/harness"
)

var background = context.Background()

// startInCAPVsDeployment runs the stopped provider again, without the flag and the rights that only our release gives it.
func startInCAPVsDeployment(t *testing.T, w *harness.World) (stop func()) {
	t.Helper()
	provider := w.Provider.(*environment.LocalProvider)
	config, err := clientcmd.LoadFromFile(provider.KubeconfigFile())
	w.Must(err)
	config.AuthInfos[config.CurrentContext].Token = tokenWithCAPVsRights(w)
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	w.Must(clientcmd.WriteToFile(*config, kubeconfig))

	spec := provider.Process().Spec
	spec.Args = append(slices.DeleteFunc(slices.Clone(spec.Args), func(arg string) bool {
		return strings.HasPrefix(arg, "--require-verified-tls") || strings.HasPrefix(arg, "--kubeconfig")
	}), "--kubeconfig="+kubeconfig)
	manager, err := harness.Local(t).Group.Start(spec)
	w.Must(err)
	t.Cleanup(manager.Kill)
	w.WaitSynced()
	return func() { w.Must(manager.Stop()) }
}

// tokenWithCAPVsRights makes an account with our roles, less the rights that CAPV's lack.
func tokenWithCAPVsRights(w *harness.World) string {
	lacking := []string{"configmaps", "events", "vspheremachinetemplates/status"}
	for _, resource := range lacking {
		w.AllowForbidden(apiproxy.Match{Resource: resource})
	}
	var ours rbacv1.ClusterRole
	w.Must(w.Client.Get(background, client.ObjectKey{Name: "capv-manager-role"}, &ours))
	named := metav1.ObjectMeta{Name: "capv-" + harness.ClusterName()}
	role := &rbacv1.ClusterRole{ObjectMeta: named}
	for _, rule := range ours.Rules {
		rule.Resources = slices.DeleteFunc(rule.Resources, func(resource string) bool {
			return slices.Contains(lacking, resource) || strings.HasSuffix(resource, "/finalizers")
		})
		if len(rule.Resources) > 0 {
			role.Rules = append(role.Rules, rule)
		}
	}
	atHome := metav1.ObjectMeta{Name: named.Name, Namespace: environment.ManagerNamespace}
	account := &corev1.ServiceAccount{ObjectMeta: atHome}
	subjects := []rbacv1.Subject{{Kind: "ServiceAccount", Namespace: account.Namespace, Name: account.Name}}
	leases := &rbacv1.Role{ObjectMeta: atHome, Rules: []rbacv1.PolicyRule{
		{APIGroups: []string{"coordination.k8s.io"}, Resources: []string{"leases"}, Verbs: []string{"get", "create", "update"}},
	}}
	for _, o := range []client.Object{
		account, role, leases,
		&rbacv1.ClusterRoleBinding{ObjectMeta: named, Subjects: subjects, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: named.Name}},
		&rbacv1.RoleBinding{ObjectMeta: atHome, Subjects: subjects, RoleRef: rbacv1.RoleRef{Kind: "Role", Name: named.Name}},
	} {
		w.Must(w.Client.Create(background, o))
	}
	request := &authenticationv1.TokenRequest{}
	w.Must(w.Client.SubResource("token").Create(background, account, request))
	return request.Status.Token
}
