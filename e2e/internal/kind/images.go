//go:build kind

package kind

// Images that are assembled from packages, in the sandbox. The recipes are in e2e/kind/Containerfile.

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"capv-rs/e2e/internal/environment/tools"
	"capv-rs/e2e/internal/install"
)

const (
	providerImage = "localhost/capv-rs:e2e"
	previousImage = "localhost/capv-rs:previous"
	nodeImage     = "localhost/node:e2e"
	// GuestImage is the VM template of real guests.
	GuestImage = "localhost/guest:e2e"
)

// An Assembler builds images into the cache, and writes those of Pods to archives in the run's folder.
type Assembler struct {
	Run
	Packages Packages
}

// KubernetesArchives is the folder that a Node imports images from when it boots.
func (r Run) KubernetesArchives() string { return filepath.Join(r.Dir, "images") }

func (r Run) managersArchive() string { return filepath.Join(r.Dir, "managers.tar") }

func (a Assembler) build(tag, context string, flags ...string) error {
	// buildah keeps the cache mounts of a Dockerfile under TMPDIR.
	mounts := filepath.Join(a.Cache, "mounts")
	if err := os.MkdirAll(mounts, 0o755); err != nil {
		return err
	}
	_, err := tools.Run(slices.Concat([]string{
		"CONTAINERS_STORAGE_CONF=/etc/containers/build-storage.conf", "TMPDIR=" + mounts,
		"buildah", "build", "--layers", "--format=docker", "--pull=never", "--network=none", "--no-hosts", "--no-hostname", "--tag=" + tag,
	}, flags, []string{context})...)
	return err
}

// stage builds one of the Containerfile's. program is the path of the program that it holds, if any.
func (a Assembler) stage(name, tag, program string, flags ...string) error {
	flags = append(flags, "--target="+name)
	if program != "" {
		flags = append(flags, "--build-context=program="+filepath.Dir(program), "--build-arg=PROGRAM="+filepath.Base(program))
	}
	for context, folder := range a.Packages {
		flags = append(flags, "--build-context="+context+"="+folder)
	}
	return a.build(tag, filepath.Join(a.Root, "e2e", "kind"), flags...)
}

func save(archive string, images ...string) error {
	if err := os.MkdirAll(filepath.Dir(archive), 0o755); err != nil {
		return err
	}
	_, err := tools.Run(append([]string{"podman", "save", "--multi-image-archive", "--output=" + archive}, images...)...)
	return err
}

// Kubernetes builds what kubeadm would pull, under the names that it asks for, and the images of a Node and a guest.
func (a Assembler) Kubernetes() error {
	bin := filepath.Join(a.Packages["kubernetes"], "bin")
	version, versionErr := tools.APIServer.Version()
	etcd, etcdErr := tools.Etcd.Path()
	list, listErr := tools.Run(filepath.Join(bin, "kubeadm"), "config", "images", "list", "--kubernetes-version="+version)
	if err := errors.Join(versionErr, etcdErr, listErr); err != nil {
		return err
	}
	// Nothing here looks a name up, so no cluster has CoreDNS.
	images := slices.DeleteFunc(strings.Fields(list), func(image string) bool { return strings.Contains(image, "coredns") })
	var pause string
	for _, image := range images {
		name, _, _ := strings.Cut(path.Base(image), ":")
		stage, program := "server", filepath.Join(bin, name)
		switch name {
		case "etcd":
			stage, program = name, etcd
		case "pause":
			stage, program, pause = name, "", image
		case "kube-proxy":
			stage = name
		}
		if err := a.stage(stage, image, program); err != nil {
			return err
		}
	}
	for _, node := range [][2]string{{"node", nodeImage}, {"guest", GuestImage}} {
		if err := a.stage(node[0], node[1], filepath.Join(bin, "kubelet"), "--build-arg=PAUSE="+pause, "--build-arg=VERSION="+version); err != nil {
			return err
		}
	}
	return save(filepath.Join(a.KubernetesArchives(), "kubernetes.tar"), images...)
}

// dockerfile builds a checkout by its own Dockerfile, on stand-ins for the two images that it starts from.
func (a Assembler) dockerfile(tag, checkout, compiler string, flags ...string) error {
	if err := cmp.Or(a.stage("cc", "localhost/cc", ""), a.stage(compiler, "localhost/"+compiler, "")); err != nil {
		return err
	}
	return a.build(tag, checkout, append(flags, "--volume="+filepath.Join(a.Cache, "vendor")+":/vendor:ro",
		fmt.Sprintf("--build-context=rust:%s-bookworm=container-image://localhost/%s", rustVersion, compiler),
		"--build-context=gcr.io/distroless/cc-debian12:nonroot=container-image://localhost/cc")...)
}

// Provider builds the image under test. A binary, if given, takes the place of the Dockerfile's compile stage.
func (a Assembler) Provider(binary string) error {
	flags, err := a.prebuilt(binary)
	if err != nil {
		return err
	}
	return a.dockerfile(providerImage, a.Root, "rust", flags...)
}

// Previous builds the image of PreviousCommit.
func (a Assembler) Previous() error {
	return a.dockerfile(previousImage, a.previousSource(), "rust-unoptimized")
}

// Managers builds Cluster API's images, and saves them together with the provider's two.
func (a Assembler) Managers() error {
	images := []string{providerImage, previousImage}
	for _, p := range install.ClusterAPI {
		program, err := p.Tool.Path()
		if err != nil {
			return err
		}
		images = append(images, assembledImage(p))
		if err := a.stage("manager", assembledImage(p), program); err != nil {
			return err
		}
	}
	return save(a.managersArchive(), images...)
}

func assembledImage(p install.Provider) string { return "localhost/" + p.Label + ":e2e" }

// prebuilt returns the flags that put a binary in place of the compile stage, and none without a binary.
func (r Run) prebuilt(binary string) ([]string, error) {
	if binary == "" {
		return nil, nil
	}
	stage := filepath.Join(r.Dir, "prebuilt")
	_, err := tools.Run("install", "-D", binary, filepath.Join(stage, "manager"))
	return []string{"--build-context=build=" + stage}, err
}

// BuildPublished builds the provider's two images on the published ones that their Dockerfiles name.
func (r Run) BuildPublished(engine, binary string) error {
	flags, err := r.prebuilt(binary)
	if err != nil {
		return err
	}
	save := []string{engine, "save", "--output=" + r.managersArchive(), providerImage, previousImage}
	if engine == "podman" {
		save = append(save, "--multi-image-archive")
	}
	return runAll(
		append([]string{engine, "build", "--tag=" + providerImage, r.Root}, flags...),
		[]string{engine, "build", "--tag=" + previousImage, r.previousSource()},
		save,
		[]string{engine, "rmi", previousImage},
	)
}
