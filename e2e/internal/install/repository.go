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
	"capv-rs/e2e/internal/environment/tools"
	"capv-rs/e2e/internal/object"
)

// ComponentsFile is the name of a release's install manifest.
const ComponentsFile = "infrastructure-components.yaml"

// A Provider is what clusterctl needs to know of one, and where its manager runs.
type Provider struct {
	Name, Kind, Label, Namespace string
	Tool                         tools.Tool
}

// The providers of a management cluster.
var (
	ClusterAPI = []Provider{
		{"cluster-api", "CoreProvider", "cluster-api", "capi-system", tools.Core},
		{"kubeadm", "BootstrapProvider", "bootstrap-kubeadm", "capi-kubeadm-bootstrap-system", tools.KubeadmBootstrap},
		{"kubeadm", "ControlPlaneProvider", "control-plane-kubeadm", "capi-kubeadm-control-plane-system", tools.KubeadmControlPlane},
	}
	VSphere = Provider{Name: "vsphere", Kind: "InfrastructureProvider", Label: "infrastructure-vsphere", Namespace: environment.ManagerNamespace}
)

// BuildRelease runs the release script with its output under dist, and returns the release's folder, which is named
// after its version. The settings are those of the script, like "IMAGE=...".
func BuildRelease(dist string, settings ...string) (string, error) {
	root, err := tools.Root()
	if err != nil {
		return "", err
	}
	return BuildReleaseOf(root, dist, settings...)
}

// BuildReleaseOf is BuildRelease for another checkout.
func BuildReleaseOf(root, dist string, settings ...string) (string, error) {
	kustomize, err := tools.Kustomize.Path()
	if err != nil {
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

// Repositories are local ones of each provider, with a configuration for clusterctl that names only those.
type Repositories struct {
	Dir string
	// Edit may change each object of a provider's manifests, and says whether it did. The others keep their text, since
	// how clusterctl pastes variables into it is under test.
	Edit func(Provider, object.Object) bool
	// InstallCertManager lets clusterctl download cert-manager.
	InstallCertManager bool

	// Release is the folder that the release script wrote, and Version its version. Write sets them.
	Release, Version string
}

// Config is the path of clusterctl's configuration file.
func (r *Repositories) Config() string { return filepath.Join(r.Dir, "clusterctl.yaml") }

// Write publishes Cluster API and this checkout. The settings are those of BuildRelease.
func (r *Repositories) Write(settings ...string) error {
	release, err := BuildRelease(filepath.Join(r.Dir, "dist"), settings...)
	if err != nil {
		return err
	}
	r.Release, r.Version = release, filepath.Base(release)
	config := fmt.Sprintf("cert-manager:\n  externallyProvisioned: \"%t\"\nproviders:\n", !r.InstallCertManager)
	list := func(p Provider, version string) {
		config += fmt.Sprintf("  - {name: %s, type: %s, url: %q}\n", p.Name, p.Kind, filepath.Join(r.Dir, p.Label, version, "components.yaml"))
	}
	for _, p := range ClusterAPI {
		version, versionErr := p.Tool.Version()
		manifests, manifestsErr := p.Tool.Manifests()
		core, sourceErr := tools.Core.Source()
		if err := errors.Join(versionErr, manifestsErr, sourceErr); err != nil {
			return err
		}
		if err := r.publish(p, version, manifests, filepath.Join(core, "..", "metadata.yaml")); err != nil {
			return err
		}
		list(p, version)
	}
	manifests, err := os.ReadFile(filepath.Join(release, ComponentsFile))
	if err != nil {
		return err
	}
	list(VSphere, r.Version)
	return errors.Join(r.Publish(r.Version, manifests), os.WriteFile(r.Config(), []byte(config), 0o600))
}

// Publish adds a version of the provider "vsphere", which has these manifests and the release's other files.
func (r *Repositories) Publish(version string, manifests []byte) error {
	files, err := filepath.Glob(filepath.Join(r.Release, "*.yaml"))
	if err != nil {
		return err
	}
	return r.publish(VSphere, version, manifests, files...)
}

func (r *Repositories) publish(p Provider, version string, manifests []byte, files ...string) error {
	dir := filepath.Join(r.Dir, p.Label, version)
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
	edited, err := r.edit(p, manifests)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, "components.yaml"), edited, 0o644)
}

func (r *Repositories) edit(p Provider, manifests []byte) ([]byte, error) {
	separator := []byte("\n---\n")
	documents := bytes.Split(manifests, separator)
	for i, document := range documents {
		objects, err := object.Parse(document)
		if err != nil {
			return nil, err
		}
		if len(objects) == 1 && r.Edit(p, objects[0]) {
			documents[i] = bytes.TrimPrefix(object.Format(objects...), []byte("---\n"))
		}
	}
	return bytes.Join(documents, separator), nil
}
