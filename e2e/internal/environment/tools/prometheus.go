package tools

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// localApt starts a script with an `apt` that needs no root, since it keeps its lists in the working folder.
const localApt = `
mkdir -p lists/partial cache
apt() { apt-get -qq -o Dir::State::Lists="$PWD/lists" -o Dir::Cache="$PWD/cache" -o APT::Sandbox::User="$(id -un)" "$@"; }
apt update
`

// Later releases of Debian have promtool in a package of its own.
const unpackPrometheus = localApt + `
apt download prometheus promtool || apt download prometheus
for package in *.deb; do dpkg-deb --extract "$package" root; done
`

// Prometheus returns the executable "prometheus" or "promtool", from the PATH or else from the system's own release of
// Debian or Ubuntu, which fixes the version. conda-forge lacks promtool, and a build takes longer than all the tests.
func Prometheus(name string) (string, error) {
	path, err := exec.LookPath(name)
	if err == nil {
		return path, nil
	}
	if _, noApt := exec.LookPath("apt-get"); noApt != nil {
		return "", fmt.Errorf("%w; install Prometheus", err)
	}
	folder, err := cached("prometheus", "bin", func(scratch, file string) error {
		return reporting("fetching Prometheus with apt", func() error {
			unpack := exec.Command("sh", "-ec", unpackPrometheus)
			unpack.Dir = scratch
			if _, err := Output(unpack); err != nil {
				return err
			}
			return os.Rename(filepath.Join(scratch, "root", "usr", "bin"), file)
		})
	})
	return filepath.Join(folder, name), err
}
