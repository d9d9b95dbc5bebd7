package install

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"capv-rs/e2e/internal/environment"
	"capv-rs/e2e/internal/environment/process"
	"capv-rs/e2e/internal/environment/tools"
	"capv-rs/e2e/internal/object"
)

// ComponentsFile is the name of a release's install manifest.
const ComponentsFile = "infrastructure-components.yaml"

// A provider is what clusterctl needs to know of one, and where its manager runs.
type provider struct {
	name, kind, label, namespace string
	tool                         tools.Tool
}

var (
	clusterAPI = []provider{
		{"cluster-api", "CoreProvider", "cluster-api", "capi-system", tools.Core},
		{"kubeadm", "BootstrapProvider", "bootstrap-kubeadm", "capi-kubeadm-bootstrap-system", tools.KubeadmBootstrap},
		{"kubeadm", "ControlPlaneProvider", "control-plane-kubeadm", "capi-kubeadm-control-plane-system", tools.KubeadmControlPlane},
	}
	vsphere = provider{name: "vsphere", kind: "InfrastructureProvider", label: "infrastructure-vsphere", namespace: environment.ManagerNamespace}
)

// BuildRelease runs the release script with its output under dist, and returns the release's folder, which is named
// after its version. The settings are those of the script, like "IMAGE=...".
func BuildRelease(dist string, settings ...string) (string, error) {
	root, rootErr := tools.Root()
	kustomize, toolErr := tools.Kustomize.Path()
	if err := errors.Join(rootErr, toolErr); err != nil {
		return "", err
	}
	cmd := exec.Command(filepath.Join(root, "hack", "release.sh"))
	cmd.Env = append([]string{"PATH=" + os.Getenv("PATH"), "DIST=" + dist, "KUSTOMIZE=" + kustomize}, settings...)
	out, err := cmd.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%s: %w: %s", cmd, err, out)
	}
	return strings.TrimSpace(string(out)), nil
}

// writeRepositories gives clusterctl a local repository of each provider, and a configuration that names only those.
func (m *Management) writeRepositories() error {
	release, err := BuildRelease(filepath.Join(m.dir, "dist"))
	if err != nil {
		return err
	}
	m.Release, m.Version = release, filepath.Base(release)
	config := "cert-manager:\n  externallyProvisioned: \"true\"\nproviders:\n"
	list := func(p provider, version string) {
		config += fmt.Sprintf("  - {name: %s, type: %s, url: %q}\n", p.name, p.kind, filepath.Join(m.dir, p.label, version, "components.yaml"))
	}
	for _, p := range clusterAPI {
		version, versionErr := p.tool.Version()
		manifests, manifestsErr := p.tool.Manifests()
		core, sourceErr := tools.Core.Source()
		if err := errors.Join(versionErr, manifestsErr, sourceErr); err != nil {
			return err
		}
		if err := m.publish(p, version, manifests, filepath.Join(core, "..", "metadata.yaml")); err != nil {
			return err
		}
		list(p, version)
	}
	manifests, err := os.ReadFile(filepath.Join(release, ComponentsFile))
	if err != nil {
		return err
	}
	list(vsphere, m.Version)
	return errors.Join(m.Publish(m.Version, manifests), os.WriteFile(m.Config(), []byte(config), 0o600))
}

// Publish adds a version of the provider "vsphere", which has these manifests and the release's other files.
func (m *Management) Publish(version string, manifests []byte) error {
	files, err := filepath.Glob(filepath.Join(m.Release, "*.yaml"))
	if err != nil {
		return err
	}
	return m.publish(vsphere, version, manifests, files...)
}

func (m *Management) publish(p provider, version string, manifests []byte, files ...string) error {
	dir := filepath.Join(m.dir, p.label, version)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err == nil {
			err = os.WriteFile(filepath.Join(dir, filepath.Base(file)), text, 0o644)
		}
		if err != nil {
			return err
		}
	}
	routed, err := m.route(manifests, m.webhooks[p.label])
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, "components.yaml"), routed, 0o644)
}

// route sends webhook requests to a local port. Other documents keep their text, since how clusterctl pastes
// variables into it is under test.
func (m *Management) route(manifests []byte, port *process.Port) ([]byte, error) {
	separator := []byte("\n---\n")
	documents := bytes.Split(manifests, separator)
	for i, document := range documents {
		if !bytes.Contains(document, []byte("clientConfig:")) {
			continue
		}
		objects, err := object.Parse(document)
		if err != nil {
			return nil, err
		}
		for _, o := range objects {
			m.local.RouteWebhooks(o, port)
		}
		documents[i] = bytes.TrimPrefix(object.Format(objects...), []byte("---\n"))
	}
	return bytes.Join(documents, separator), nil
}
