// Package install sets the provider up as an operator does: the release script writes a repository, and the real
// clusterctl installs it beside Cluster API's core, kubeadm bootstrap and kubeadm control plane controllers.
//
//	source := install.New(t, "source")             // a World in a management cluster made by `clusterctl init`
//	cluster := source.NewCluster("demo", "", nil)  // the default flavour
//	cluster.Apply()
//	cluster.WaitAvailable()
//	target := source.On("target")                  // a second one, with the same vCenter
//	source.Clusterctl(nil, "move", "-n", source.Namespace, "--to-kubeconfig", target.Installed.KubeconfigFile)
//
// No Pod runs. Each manager is a process with its Deployment's arguments and its ServiceAccount's token, and Guests
// plays kubeadm and the kubelet.
package install

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"capv-rs/e2e/internal/environment"
	"capv-rs/e2e/internal/environment/process"
	"capv-rs/e2e/internal/environment/tools"
	"capv-rs/e2e/internal/fakes/ipam"
	"capv-rs/e2e/internal/object"
)

// The manager's own account. The password holds whatever YAML, INI and clusterctl's substitution treat as syntax.
const (
	ManagerUsername = `vsphere.local\manager`
	ManagerPassword = ` m'a"n$a$$g${e}r #\n: \`
)

var background = context.Background()

// Variables are clusterctl's.
type Variables map[string]string

// With returns v overlaid with others.
func (v Variables) With(others Variables) Variables {
	merged := Variables{}
	maps.Copy(merged, v)
	maps.Copy(merged, others)
	return merged
}

// InitVariables are those of `clusterctl init` and `clusterctl upgrade`.
var InitVariables = Variables{
	"VSPHERE_USERNAME": ManagerUsername, "VSPHERE_PASSWORD": ManagerPassword,
	"CLUSTER_TOPOLOGY": "true", "EXP_KUBEADM_BOOTSTRAP_FORMAT_IGNITION": "true",
	// Cluster API would otherwise wait a second between two passes over an object.
	"EXP_RECONCILER_RATE_LIMITING": "false",
}

// A Management is a management cluster that clusterctl has initialized.
type Management struct {
	*environment.Management
	Repositories

	local *environment.Local
	// webhooks has the port of each provider by its label.
	webhooks map[string]*process.Port
}

type managementKey struct {
	local *environment.Local
	name  string
}

var managements sync.Map

// Init returns the management cluster of this name, which it starts at the first call. From then on, local knows it
// by that name too.
func Init(local *environment.Local, name string) (*Management, error) {
	start, _ := managements.LoadOrStore(managementKey{local, name}, sync.OnceValues(func() (*Management, error) {
		m := &Management{local: local, webhooks: map[string]*process.Port{}}
		m.Repositories = Repositories{Dir: filepath.Join(local.Group.Dir, "clusterctl-"+name), Edit: m.route}
		return m, m.start(name)
	}))
	return start.(func() (*Management, error))()
}

func (m *Management) start(name string) error {
	for _, p := range append(slices.Clone(ClusterAPI), VSphere) {
		ports, err := m.local.Ports(1)
		if err != nil {
			return err
		}
		m.webhooks[p.Label] = ports[0]
	}
	if err := m.Write(); err != nil {
		return err
	}
	server, err := m.local.StartAPIServer(name)
	if err != nil {
		return err
	}
	m.Management = &environment.Management{APIServer: server}
	for _, crd := range [][]byte{ipam.CRD, BareCRD("cert-manager.io", "Issuer"), BareCRD("cert-manager.io", "Certificate")} {
		if _, err := server.Install(crd, nil); err != nil {
			return err
		}
	}
	if _, err := m.Clusterctl(InitVariables, "init", "--infrastructure=vsphere"); err != nil {
		return err
	}
	if _, err := server.StartControllerManager(); err != nil {
		return err
	}
	if err := server.AwaitRoles(); err != nil {
		return err
	}
	managers, errs := make([]*process.Process, len(ClusterAPI)), make([]error, len(ClusterAPI))
	var starting sync.WaitGroup
	for i, p := range ClusterAPI {
		starting.Go(func() { managers[i], errs[i] = m.run(p) })
	}
	starting.Wait()
	ours, err := server.Deployed(VSphere.Namespace, m.webhooks[VSphere.Label])
	if err := errors.Join(append(errs, err)...); err != nil {
		return err
	}
	m.Management, err = m.local.AdoptManagement(server, managers[0], ours)
	return err
}

func (m *Management) run(p Provider) (*process.Process, error) {
	binary, pathErr := p.Tool.Path()
	component, err := m.Deployed(p.Namespace, m.webhooks[p.Label])
	if err := errors.Join(pathErr, err); err != nil {
		return nil, err
	}
	return component.Run(binary, p.Label, "--skip-crd-migration-phases=StorageVersionMigration,CleanupManagedFields")
}

// BareCRD serves a kind that has no controller here. Of cert-manager, that is all that clusterctl's probe needs; the
// local CA signs for the webhooks instead.
func BareCRD(group, kind string) []byte {
	return fmt.Appendf(nil, `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[2]ss.%[3]s}
spec:
  group: %[3]s
  scope: Namespaced
  names: {kind: %[1]s, plural: %[2]ss}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
`, kind, strings.ToLower(kind), group)
}

// WebhookPort is where the API server sends the provider's webhook calls.
func (m *Management) WebhookPort() *process.Port { return m.webhooks[VSphere.Label] }

// route sends a provider's webhook requests to its local port.
func (m *Management) route(p Provider, o object.Object) bool {
	return m.local.RouteWebhooks(o, m.webhooks[p.Label])
}

// Clusterctl runs the real clusterctl against this cluster and returns its standard output.
func (m *Management) Clusterctl(variables Variables, args ...string) (string, error) {
	return Clusterctl(m.local.Group, m.Config(), variables.With(Variables{"KUBECONFIG": m.KubeconfigFile}), args...)
}

// Clusterctl runs the real clusterctl, away from the network and from the user's settings.
func Clusterctl(group *process.Group, config string, variables Variables, args ...string) (string, error) {
	path, err := tools.Clusterctl.Path()
	if err != nil {
		return "", err
	}
	var stdout, stderr bytes.Buffer
	cmd := exec.Command(path, append([]string{"--config=" + config}, args...)...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	cmd.Env = append(group.Environ(), "CLUSTERCTL_DISABLE_VERSIONCHECK=true", "GOPROXY=off", "XDG_CONFIG_HOME="+group.Dir)
	for name, value := range variables {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	if err := group.Run(cmd); err != nil {
		return "", fmt.Errorf("clusterctl %s: %w: %s", strings.Join(args, " "), err, &stderr)
	}
	return stdout.String(), nil
}
