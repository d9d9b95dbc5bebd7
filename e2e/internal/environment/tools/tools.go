// Package tools provides the programs that the local environment runs. Each is pinned by a Go module in a
// folder of this package, installed at first use and cached outside the checkout.
package tools

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
)

// A Tool is one pinned program.
type Tool struct {
	Name string
	pin  pin
	// pkg is the main package to build.
	pkg string
	// conda is the conda-forge package that has the same program ready-made, if there is one.
	conda string
}

// A pin is the folder whose go.mod requires module, which fixes its version.
type pin struct{ folder, module string }

var (
	etcd       = pin{"etcd", "go.etcd.io/etcd/server/v3"}
	kubernetes = pin{"kubernetes", "k8s.io/kubernetes"}
	kustomize  = pin{"kustomize", "sigs.k8s.io/kustomize/kustomize/v5"}
	clusterAPI = pin{"clusterapi", "sigs.k8s.io/cluster-api"}
	operator   = pin{"operator", "sigs.k8s.io/cluster-api-operator"}
	kind       = pin{"kind", "sigs.k8s.io/kind"}
	velero     = pin{"velero", "github.com/vmware-tanzu/velero"}
)

var (
	Etcd                = Tool{"etcd", etcd, etcd.module, ""}
	APIServer           = Tool{"kube-apiserver", kubernetes, "k8s.io/kubernetes/cmd/kube-apiserver", "kubernetes-server"}
	ControllerManager   = Tool{"kube-controller-manager", kubernetes, "k8s.io/kubernetes/cmd/kube-controller-manager", "kubernetes-server"}
	Kubectl             = Tool{"kubectl", kubernetes, "k8s.io/kubernetes/cmd/kubectl", "kubernetes-client"}
	Kustomize           = Tool{"kustomize", kustomize, kustomize.module, "kustomize"}
	Core                = Tool{"cluster-api-core", clusterAPI, "sigs.k8s.io/cluster-api/core", ""}
	KubeadmBootstrap    = Tool{"kubeadm-bootstrap", clusterAPI, "sigs.k8s.io/cluster-api/bootstrap/kubeadm", ""}
	KubeadmControlPlane = Tool{"kubeadm-control-plane", clusterAPI, "sigs.k8s.io/cluster-api/controlplane/kubeadm", ""}
	Clusterctl          = Tool{"clusterctl", clusterAPI, "sigs.k8s.io/cluster-api/cmd/clusterctl", ""}
)

// Operator is built only for the test that needs it.
var Operator = Tool{"cluster-api-operator", operator, operator.module + "/cmd", ""}

// These are built only for `make e2e-kind`.
var (
	Kind     = Tool{"kind", kind, kind.module, ""}
	Velero   = Tool{"velero", velero, velero.module + "/cmd/velero", ""}
	VeleroS3 = Tool{"velero-plugin-for-aws", velero, velero.module + "-plugin-for-aws/velero-plugin-for-aws", ""}
)

// All lists the tools that `make test` needs.
var All = []Tool{Etcd, APIServer, ControllerManager, Kubectl, Kustomize, Core, KubeadmBootstrap, KubeadmControlPlane, Clusterctl}

// Path returns the tool's executable, which it installs first if the cache lacks it.
func (t Tool) Path() (string, error) {
	version, key, err := t.pin.read()
	if err != nil {
		return "", err
	}
	return cached(key, t.Name, func(scratch, file string) error { return t.install(version, scratch, file) })
}

// Version returns the pinned version, such as "v1.34.3".
func (t Tool) Version() (string, error) {
	version, _, err := t.pin.read()
	return version, err
}

// Manifests returns the install manifest of a Cluster API controller, with its variables still in place.
func (t Tool) Manifests() ([]byte, error) {
	_, key, err := t.pin.read()
	if err != nil {
		return nil, err
	}
	path, err := cached(key, t.Name+".yaml", func(_, file string) error {
		source, err := t.Source()
		if err != nil {
			return err
		}
		manifests, err := Render(filepath.Join(source, "config", "default"))
		if err != nil {
			return err
		}
		return os.WriteFile(file, manifests, 0o644)
	})
	if err != nil {
		return nil, err
	}
	return os.ReadFile(path)
}

// Source returns the folder of the tool's main package in the Go module cache.
func (t Tool) Source() (string, error) {
	dir, err := t.pin.dir()
	if err != nil {
		return "", err
	}
	out, err := Output(goCommand(dir, "list", "-find", "-f", "{{.Dir}}", t.pkg))
	return string(bytes.TrimSpace(out)), err
}

// Render returns the output of `kustomize build` for a folder.
func Render(folder string) ([]byte, error) {
	path, err := Kustomize.Path()
	if err != nil {
		return nil, err
	}
	return Output(exec.Command(path, "build", folder))
}

// pinsFolder holds the modules that pin the tools, relative to the checkout.
const pinsFolder = "e2e/internal/environment/tools"

// Root returns the checkout that holds the working directory.
func Root() (string, error) {
	dir, err := os.Getwd()
	if err != nil {
		return "", err
	}
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, pinsFolder, etcd.folder, "go.mod")); err == nil {
			return dir, nil
		}
	}
	return "", errors.New("run this from inside a checkout of capv-rs")
}

func (p pin) dir() (string, error) {
	root, err := Root()
	return filepath.Join(root, pinsFolder, p.folder), err
}

// read returns the pinned version and a cache key that changes with it, with any dependency and with the platform.
func (p pin) read() (version, key string, err error) {
	dir, err := p.dir()
	if err != nil {
		return "", "", err
	}
	file := filepath.Join(dir, "go.mod")
	text, err := os.ReadFile(file)
	if err != nil {
		return "", "", err
	}
	found := regexp.MustCompile(`(?m)^(?:require)?\s+` + regexp.QuoteMeta(p.module) + ` (v\S+)`).FindSubmatch(text)
	if found == nil {
		return "", "", fmt.Errorf("%s does not require %s", file, p.module)
	}
	version, digest := string(found[1]), sha256.Sum256(text)
	return version, fmt.Sprintf("%s-%s-%s-%s-%x", p.folder, version, runtime.GOOS, runtime.GOARCH, digest[:4]), nil
}
