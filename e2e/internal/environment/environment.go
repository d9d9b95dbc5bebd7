// Package environment runs what the provider needs around it: Kubernetes control planes, Cluster API and the provider's own
// process. Scenarios see it through Environment; Local implements that with processes on loopback, and package kind with Pods.
package environment

import (
	"fmt"
	"os"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	clientscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientapi "k8s.io/client-go/tools/clientcmd/api"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ipamv1 "sigs.k8s.io/cluster-api/api/ipam/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"capv-rs/e2e/internal/fakes/apiproxy"
	"capv-rs/e2e/internal/fakes/vcenter"
)

// ManagerNamespace is where the provider is installed.
const ManagerNamespace = "capv-system"

// An Environment is all that a scenario needs from the place where it runs. Clusters start at their first use and
// are shared by everyone who asks for the same name.
type Environment interface {
	// Management returns a cluster with Cluster API, the IPAM stand-in and the provider's manifests and webhooks.
	Management(name string) (*Access, error)
	// Workload returns an API server in which guests can register Nodes.
	Workload(name string) (*Access, error)
	// VCenter starts a new simulated vCenter.
	VCenter(options vcenter.Options) (*vcenter.VCenter, error)
	// Provider prepares a provider for one namespace of a management cluster. It is not started yet.
	Provider(management, namespace string) (Provider, error)
}

// A Provider is the manager under test. Its methods may be called from hooks and other goroutines.
type Provider interface {
	// Start runs it, with flags like "--name=value" in place of the usual ones of those names, until it is ready.
	Start(flags ...string) error
	// Stop asks it to shut down, and reports an exit that is not clean.
	Stop() error
	// Kill ends it without warning.
	Kill()
	// Crashed reports an exit that nobody asked for.
	Crashed() error
	// SetCredentials replaces the content of the credentials file.
	SetCredentials(content string) error
	// API is the proxy through which it reaches the management cluster, or nil if it goes there directly.
	API() *apiproxy.Proxy
	// Log returns the output of all its runs so far, and LogFile where that is kept.
	Log() string
	LogFile() string
	Metrics() (Metrics, error)
	// Close kills it and frees what it holds.
	Close()
}

// Scheme knows the Kubernetes and Cluster API types. The provider's kinds are used unstructured.
var Scheme = runtime.NewScheme()

func init() {
	builder := runtime.NewSchemeBuilder(clientscheme.AddToScheme, apiextensionsv1.AddToScheme, clusterv1.AddToScheme, ipamv1.AddToScheme)
	utilruntime.Must(builder.AddToScheme(Scheme))
}

// Access is an administrator's way into a cluster.
type Access struct {
	Config *rest.Config
	// Client reads live. It refuses unknown fields, so that a typing error in a test is not pruned in silence.
	Client client.Client
	// Kubeconfig is self-contained, and KubeconfigFile holds it.
	Kubeconfig     []byte
	KubeconfigFile string
}

func newAccess(server string, ca []byte, user clientapi.AuthInfo, file string) (*Access, error) {
	text, err := writeKubeconfig(server, ca, user, file)
	if err != nil {
		return nil, err
	}
	return accessBy(text, file)
}

// Connect returns the way into a cluster that something else has started. Its kubeconfig must be self-contained.
func Connect(file string) (*Access, error) {
	quietClients()
	text, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	return accessBy(text, file)
}

func accessBy(text []byte, file string) (*Access, error) {
	config, err := clientcmd.RESTConfigFromKubeConfig(text)
	if err != nil {
		return nil, err
	}
	config.QPS, config.UserAgent, config.WarningHandler = -1, "e2e", rest.NoWarnings{}
	live, err := client.New(config, client.Options{Scheme: Scheme})
	if err != nil {
		return nil, fmt.Errorf("connecting to %s: %w", config.Host, err)
	}
	return &Access{config, client.WithFieldValidation(live, "Strict"), text, file}, nil
}

func writeKubeconfig(server string, ca []byte, user clientapi.AuthInfo, file string) ([]byte, error) {
	text, err := clientcmd.Write(clientapi.Config{
		Clusters:       map[string]*clientapi.Cluster{"local": {Server: server, CertificateAuthorityData: ca}},
		AuthInfos:      map[string]*clientapi.AuthInfo{"local": &user},
		Contexts:       map[string]*clientapi.Context{"local": {Cluster: "local", AuthInfo: "local"}},
		CurrentContext: "local",
	})
	if err != nil {
		return nil, err
	}
	return text, os.WriteFile(file, text, 0o600)
}
