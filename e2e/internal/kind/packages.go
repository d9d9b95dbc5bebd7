//go:build kind

package kind

// What has to be fetched before the sandbox is entered, since that has no network.

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"capv-rs/e2e/internal/environment"
	"capv-rs/e2e/internal/environment/tools"
)

// PreviousCommit is the build that the upgrade starts from.
const PreviousCommit = "cb66521e72f62872990fcca2280a3de02fa80b8a"

// rustVersion is that of the Dockerfile's compile stage.
const rustVersion = "1.95"

// ObjectStore returns the path of rclone, which serves S3 to Velero.
func ObjectStore() (string, error) {
	prefix, err := tools.Conda("rclone", "rclone==1.73.3")
	return filepath.Join(prefix, "bin", "rclone"), err
}

// FetchTools installs the programs that every run needs, and unpacks the source of PreviousCommit.
func (r Run) FetchTools() error {
	if err := environment.Install(); err != nil {
		return err
	}
	for _, tool := range append([]tools.Tool{tools.Kind, tools.Velero, tools.VeleroS3}, tools.All...) {
		if _, err := tool.Path(); err != nil {
			return err
		}
	}
	// Cluster API's manifests are in its module.
	if _, err := tools.Core.Source(); err != nil {
		return err
	}
	if _, err := ObjectStore(); err != nil {
		return err
	}
	archive := filepath.Join(r.Dir, "previous.tar")
	return runAll(
		[]string{"go", "-C", filepath.Join(r.Root, "e2e"), "list", "-deps", "-test", "-tags=kind", "./..."},
		[]string{"git", "-C", r.Root, "archive", "--prefix=previous/", "--output=" + archive, PreviousCommit},
		[]string{"tar", "--extract", "--file=" + archive, "--directory=" + r.Dir},
	)
}

func (r Run) previousSource() string { return filepath.Join(r.Dir, "previous") }

// Packages are the folders from which images are assembled, by their names in the Containerfile.
type Packages map[string]string

// FetchPackages returns them from the cache of tools, which it fills at the first call.
func FetchPackages() (Packages, error) {
	version, err := tools.APIServer.Version()
	if err != nil {
		return nil, err
	}
	version = "==" + strings.TrimPrefix(version, "v")
	packages := Packages{}
	for name, args := range map[string][]string{
		"podman":       {"podman==5.8.2", "buildah==1.43.0", "runc==1.4.1"},
		"kubernetes":   {"--no-deps", "kubernetes-server" + version, "kubernetes-node" + version, "kubernetes-client" + version},
		"rust-package": {"--no-deps", "rust==" + rustVersion + ".0", "rust-std-x86_64-unknown-linux-gnu==" + rustVersion + ".0"},
	} {
		if packages[name], err = tools.Conda(name, args...); err != nil {
			return nil, err
		}
	}
	for _, root := range []struct{ name, release, variant, packages string }{
		{"debian-cc", "bookworm", "extract", "libc6 libgcc-s1 libstdc++6"},
		{"debian-proxy", "bookworm", "extract", "busybox conntrack iptables nftables"},
		{"debian-gcc", "bookworm", "minbase", "gcc libc6-dev"},
		{"debian-node", "trixie", "minbase", "ca-certificates catatonit cloud-init conntrack containerd containernetworking-plugins curl dbus " +
			"dnsmasq-base iproute2 iptables netplan.io nftables openssh-server procps runc sudo systemd systemd-sysv udev"},
	} {
		if packages[root.name], err = tools.Debian(root.name, root.release, root.variant, strings.Fields(root.packages)...); err != nil {
			return nil, err
		}
	}
	return packages, nil
}

// VendorCrates copies the crates of this checkout and of PreviousCommit to where the compile stage is given them.
func (r Run) VendorCrates() error {
	_, err := tools.Run("cargo", "vendor", "--quiet", "--locked", "--versioned-dirs", "--manifest-path="+filepath.Join(r.Root, "Cargo.toml"),
		"--sync="+filepath.Join(r.previousSource(), "Cargo.toml"), filepath.Join(r.Cache, "vendor"))
	return err
}

// CheckSandbox says why this machine cannot have a sandbox, if so.
func CheckSandbox() error {
	if os.Geteuid() != 0 {
		return errors.New("it needs root")
	}
	if _, err := os.Stat("/sys/fs/cgroup/memory"); err != nil || runtime.GOARCH != "amd64" {
		return errors.New("it needs Linux on amd64, with cgroup v1")
	}
	var errs []error
	for _, program := range []string{"apt-get", "cargo", "ip", "nsenter", "perl", "python3", "setpriv", "unshare"} {
		_, err := exec.LookPath(program)
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

// Sandbox returns a command that runs in the sandbox, and removes the run's folder at its end.
func (r Run) Sandbox(packages Packages, command ...string) *exec.Cmd {
	cmd := exec.Command("setpriv", append([]string{"--pdeathsig=TERM", filepath.Join(r.Root, "e2e", "kind", "sandbox.sh")}, command...)...)
	cmd.Env = append(os.Environ(), "GOPROXY=off", "SANDBOX_STATE="+r.Dir, "SANDBOX_IMAGES="+filepath.Join(r.Cache, "images"),
		"SANDBOX_PODMAN="+packages["podman"], "SANDBOX_DEBIAN="+packages["debian-node"])
	return cmd
}
