package environment

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	clientapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"capv-rs/e2e/internal/environment/process"
	"capv-rs/e2e/internal/environment/tools"
)

// An APIServer is a running kube-apiserver with RBAC.
type APIServer struct {
	*Access
	Name    string
	Process *process.Process
	local   *Local
}

// StartAPIServer starts an empty API server. The flags replace the usual ones of the same names.
func (l *Local) StartAPIServer(name string, flags ...string) (*APIServer, error) {
	etcd, err := l.etcdURL()
	if err != nil {
		return nil, err
	}
	ports, err := l.Ports(1)
	if err != nil {
		return nil, err
	}
	admin, err := l.CA.Client("admin", "system:masters")
	if err != nil {
		return nil, err
	}
	s := &APIServer{Name: name, local: l}
	user := clientapi.AuthInfo{ClientCertificateData: admin.Cert, ClientKeyData: admin.Key}
	if s.Access, err = newAccess("https://"+ports[0].Addr(), l.CA.Cert, user, filepath.Join(l.Group.Dir, name+".kubeconfig")); err != nil {
		return nil, err
	}
	cert, key := filepath.Join(l.certDir, "tls.crt"), filepath.Join(l.certDir, "tls.key")
	s.Process, err = l.StartTool(tools.APIServer, name+"/kube-apiserver", override([]string{
		"--etcd-servers=" + etcd, "--etcd-prefix=/" + name,
		"--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--secure-port=" + ports[0].String(),
		"--tls-cert-file=" + cert, "--tls-private-key-file=" + key, "--client-ca-file=" + filepath.Join(l.certDir, "ca.crt"),
		"--service-account-key-file=" + key, "--service-account-signing-key-file=" + key, "--service-account-issuer=https://" + name + ".invalid",
		"--authorization-mode=RBAC",
		"--enable-admission-plugins=OwnerReferencesPermissionEnforcement",
		// Both admission plugins need controllers that do not run here.
		"--disable-admission-plugins=ServiceAccount,TaintNodesByCondition",
		"--service-cluster-ip-range=10.96.0.0/24", "--endpoint-reconciler-type=none", "--allow-privileged=true",
		"--enable-priority-and-fairness=false", "--profiling=false",
	}, flags)...)
	if err != nil {
		return nil, err
	}
	return s, s.awaitReady()
}

func (s *APIServer) awaitReady() error {
	httpClient, err := rest.HTTPClientFor(s.Config)
	if err != nil {
		return err
	}
	httpClient = new(*httpClient)
	httpClient.Timeout = plainHTTP.Timeout
	return s.Process.Await(answers(httpClient, s.Config.Host+"/readyz"))
}

// Restart kills the server, unless it is down already, and starts it again with the same port and data.
func (s *APIServer) Restart() error {
	s.Process.Kill()
	started, err := s.local.Group.Start(s.Process.Spec)
	if err != nil {
		return err
	}
	s.Process = started
	return s.awaitReady()
}

// Token returns a token of a ServiceAccount.
func (a *Access) Token(namespace, account string) (string, error) {
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(30 * 24 * 3600))}}
	err := a.Client.SubResource("token").Create(context.Background(), &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: account}}, request)
	if err != nil {
		return "", fmt.Errorf("a token for %s/%s: %w", namespace, account, err)
	}
	return request.Status.Token, nil
}

// StartControllerManager runs the garbage collector, the namespace controller and ClusterRole aggregation, and
// returns when the collector works. Install CRDs first: the collector takes 30 s to notice later ones.
func (s *APIServer) StartControllerManager() (*process.Process, error) {
	manager, err := s.local.StartTool(tools.ControllerManager, s.Name+"/kube-controller-manager",
		"--kubeconfig="+s.KubeconfigFile, "--controllers=garbagecollector,namespace,clusterrole-aggregation",
		"--leader-elect=false", "--secure-port=0", "--kube-api-qps=200", "--kube-api-burst=400", "--controller-start-interval=0",
		// As under kubeadm. The release's admission policy knows the collector by its ServiceAccount.
		"--use-service-account-credentials=true",
	)
	if err != nil {
		return nil, err
	}
	canary := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{
		Namespace: metav1.NamespaceSystem, GenerateName: "collector-canary-",
		OwnerReferences: []metav1.OwnerReference{{APIVersion: "v1", Kind: "ConfigMap", Name: "absent", UID: "absent"}},
	}}
	if err := manager.Await(func() error { return s.Client.Create(s.local.ctx, canary) }); err != nil {
		return nil, err
	}
	return manager, manager.Await(func() error {
		if err := s.Client.Get(s.local.ctx, client.ObjectKeyFromObject(canary), canary); !apierrors.IsNotFound(err) {
			return errors.Join(errors.New("an orphan has not been collected"), err)
		}
		return nil
	})
}

// Workload implements Environment.
func (l *Local) Workload(name string) (*Access, error) {
	server, err := l.WorkloadServer(name)
	if err != nil {
		return nil, err
	}
	return server.Access, nil
}

// WorkloadServer returns the process behind Workload.
func (l *Local) WorkloadServer(name string) (*APIServer, error) {
	return l.workloads.get(name, func() (*APIServer, error) { return l.StartAPIServer("workload-" + name) })
}

// override returns base followed by flags, without the flags of base that are given again. Each is "--name=value".
func override(base, flags []string) []string {
	kept := slices.DeleteFunc(slices.Clone(base), func(old string) bool {
		return slices.ContainsFunc(flags, func(flag string) bool { return flagName(flag) == flagName(old) })
	})
	return append(kept, flags...)
}

func flagName(flag string) string {
	name, _, _ := strings.Cut(flag, "=")
	return name
}
