package install

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"sigs.k8s.io/yaml"

	"capv-rs/e2e/internal/fakes/vcenter"
	"capv-rs/e2e/internal/object"
)

// KubeVIPManifest is where a control plane guest keeps kube-vip's static Pod.
const KubeVIPManifest = "/etc/kubernetes/manifests/kube-vip.yaml"

// A Guest is a booted VM with the files that its user data writes.
type Guest struct {
	vcenter.Guest
	Files map[string]string
	// Kubeadm holds kubeadm's configuration documents by kind.
	Kubeadm map[string]object.Object
}

func readGuest(vm vcenter.Guest) (Guest, error) {
	read := cloudConfigFiles
	if vm.Ignition {
		read = ignitionFiles
	}
	files, err := read(vm.UserData)
	if err != nil {
		return Guest{}, fmt.Errorf("reading the user data: %w", err)
	}
	config := cmp.Or(files["/run/kubeadm/kubeadm.yaml"], files["/run/kubeadm/kubeadm-join-config.yaml"], files["/etc/kubeadm.yml"])
	documents, err := object.Parse([]byte(config))
	if len(documents) == 0 {
		return Guest{}, errors.Join(errors.New("the user data has no kubeadm configuration"), err)
	}
	guest := Guest{vm, files, map[string]object.Object{}}
	for _, document := range documents {
		guest.Kubeadm[document.GetKind()] = document
	}
	return guest, nil
}

func cloudConfigFiles(text string) (map[string]string, error) {
	var config struct {
		Files []struct{ Path, Content string } `json:"write_files"`
	}
	err := yaml.Unmarshal([]byte(text), &config)
	files := map[string]string{}
	for _, file := range config.Files {
		files[file.Path] = file.Content
	}
	return files, err
}

func ignitionFiles(text string) (map[string]string, error) {
	var config struct {
		Storage struct {
			Files []struct {
				Path     string
				Contents struct{ Source string }
			}
		}
	}
	if err := json.Unmarshal([]byte(text), &config); err != nil {
		return nil, err
	}
	files := map[string]string{}
	for _, file := range config.Storage.Files {
		header, data, _ := strings.Cut(file.Contents.Source, ",")
		content, err := url.PathUnescape(data)
		if strings.HasSuffix(header, ";base64") {
			var decoded []byte
			decoded, err = base64.StdEncoding.DecodeString(data)
			content = string(decoded)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", file.Path, err)
		}
		files[file.Path] = content
	}
	return files, nil
}

// Initializes says whether the guest runs `kubeadm init`.
func (g Guest) Initializes() bool {
	_, found := g.Kubeadm["InitConfiguration"]
	return found
}

// ControlPlane says whether the guest runs an API server.
func (g Guest) ControlPlane() bool {
	return g.Initializes() || g.Kubeadm["JoinConfiguration"].Get("controlPlane") != nil
}

// BindPort is where a control plane guest's API server would listen.
func (g Guest) BindPort() int {
	if g.Initializes() {
		return cmp.Or(g.Kubeadm["InitConfiguration"].Int("localAPIEndpoint.bindPort"), 6443)
	}
	return cmp.Or(g.Kubeadm["JoinConfiguration"].Int("controlPlane.localAPIEndpoint.bindPort"), 6443)
}

// endpoint is the address of the guest's cluster. It is only ever compared, never dialled.
func (g Guest) endpoint() string {
	if g.Initializes() {
		return g.Kubeadm["ClusterConfiguration"].Str("controlPlaneEndpoint")
	}
	return g.Kubeadm["JoinConfiguration"].Str("discovery.bootstrapToken.apiServerEndpoint")
}
