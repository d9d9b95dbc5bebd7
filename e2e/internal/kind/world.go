//go:build kind

package kind

// The tests' side: an Environment whose shared management cluster is the one in kind.

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"regexp"
	"strings"
	"sync"

	"k8s.io/client-go/tools/clientcmd"

	"capv-rs/e2e/internal/environment"
	"capv-rs/e2e/internal/environment/forward"
	"capv-rs/e2e/internal/fakes/vcenter"
	"capv-rs/e2e/internal/harness"
	"capv-rs/e2e/internal/install"
)

const clusterVariable = "CAPV_RS_KIND_CLUSTER"

// Environ is what the tests' process needs in its environment.
func (c *Cluster) Environ() ([]string, error) {
	text, err := json.Marshal(c)
	return []string{clusterVariable + "=" + string(text), "CAPV_RS_BINARY=" + c.Binary()}, err
}

// A World is a harness.World whose provider is the installed Deployment, which all Worlds share. It has no API proxy.
type World struct {
	*harness.World
	Cluster    *Cluster
	Deployment *Deployment

	t harness.T
}

// refusedByRBAC is how the API server words it. The harness would see such a call in the proxy.
var refusedByRBAC = regexp.MustCompile(`(?m)^.*cannot \w+ resource.*$`)

// New makes a World in the cluster that `make e2e-kind` has set up.
func New(t harness.T, options ...harness.Option) *World {
	t.Helper()
	e := &podEnvironment{Local: harness.Local(t), t: t, workloads: map[string]*environment.Access{}}
	if err := json.Unmarshal([]byte(os.Getenv(clusterVariable)), &e.cluster); err != nil {
		t.Fatalf("run this with `make e2e-kind`, which sets %s: %v", clusterVariable, err)
	}
	// The cluster outlasts this process, and may still be deleting the namespaces of an earlier one.
	namespace := "test-" + strings.ToLower(rand.Text()[:6])
	w := harness.New(t, append(options, harness.In(e), harness.Namespace(namespace))...)
	deployment := w.Provider.(*Deployment)
	if image := deployment.Image(); image != providerImage {
		t.Fatalf("an earlier test has left the provider at %q", image)
	}
	t.Cleanup(func() {
		if lines := refusedByRBAC.FindAllString(deployment.Log(), 5); lines != nil {
			t.Errorf("the shipped role does not allow:\n%s", strings.Join(lines, "\n"))
		}
	})
	return &World{w, e.cluster, deployment, t}
}

// Clusterctl runs clusterctl against the cluster, and fails the test if it fails.
func (w *World) Clusterctl(variables install.Variables, args ...string) string {
	w.t.Helper()
	out, err := w.Cluster.Clusterctl(harness.Local(w.t).Group, variables, args...)
	w.Must(err)
	return out
}

// A podEnvironment serves one test. What is not in kind is Local's, at an address that Pods can reach.
type podEnvironment struct {
	*environment.Local
	cluster *Cluster
	t       harness.T

	mu        sync.Mutex
	workloads map[string]*environment.Access
}

func (e *podEnvironment) Management(name string) (*environment.Access, error) {
	if name != harness.SharedManagement {
		return e.Local.Management(name)
	}
	return environment.Connect(e.cluster.Kubeconfig())
}

func (e *podEnvironment) Provider(management, namespace string) (environment.Provider, error) {
	if management != harness.SharedManagement {
		return e.Local.Provider(management, namespace)
	}
	return followDeployment(e.cluster, e.Local, namespace)
}

func (e *podEnvironment) VCenter(options vcenter.Options) (*vcenter.VCenter, error) {
	options.Host = e.cluster.Host
	return vcenter.Start(options)
}

func (e *podEnvironment) Workload(name string) (*environment.Access, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if known := e.workloads[name]; known != nil {
		return known, nil
	}
	local, err := e.Local.Workload(name)
	if err != nil {
		return nil, err
	}
	config, err := clientcmd.Load(local.Kubeconfig)
	if err != nil {
		return nil, err
	}
	listener, err := forward.Start(net.JoinHostPort(e.cluster.Host, "0"), forward.To(strings.TrimPrefix(local.Config.Host, "https://")))
	if err != nil {
		return nil, err
	}
	e.t.Cleanup(func() { listener.Close() })
	for _, cluster := range config.Clusters {
		cluster.Server, cluster.TLSServerName = fmt.Sprint("https://", listener.Addr()), "localhost"
	}
	forPods := *local
	if forPods.Kubeconfig, err = clientcmd.Write(*config); err != nil {
		return nil, err
	}
	e.workloads[name] = &forPods
	return &forPods, nil
}
