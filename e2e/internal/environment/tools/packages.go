//go:build kind

package tools

// Whole trees of packages, from which `make e2e-kind` assembles its images.

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
)

// Conda returns a prefix that holds packages of conda-forge. The arguments are micromamba's, such as "runc==1.4.1".
func Conda(name string, args ...string) (string, error) {
	return cached(treeKey(args), name, func(scratch, prefix string) error {
		return reporting("fetching "+name+" from conda-forge", func() error {
			// Some programs have the prefix compiled in, and only micromamba can be told that it will move.
			create := []string{"create", "--yes", "--quiet", "--override-channels", "--channel=conda-forge",
				"--prefix=" + prefix, "--relocate-prefix=" + filepath.Join(filepath.Dir(scratch), name)}
			_, err := Output(exec.Command("micromamba", append(create, args...)...))
			return err
		})
	})
}

// bootstrap does not install mmdebstrap, and keeps the mounts that it makes to itself.
const bootstrap = localApt + `
apt download mmdebstrap
dpkg-deb --extract mmdebstrap*.deb mmdebstrap
PATH=$PWD/mmdebstrap/usr/bin:$PATH unshare --mount mmdebstrap --mode=root --dpkgopt=force-unsafe-io \
  --dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-exclude=/usr/share/man/*' --dpkgopt='path-exclude=/usr/share/locale/*' "$@"
`

// Debian returns a root file system of a release, which fixes the versions. The variant is mmdebstrap's. It needs root.
func Debian(name, release, variant string, packages ...string) (string, error) {
	args := []string{"--variant=" + variant, "--include=" + strings.Join(packages, ","), release}
	return cached(treeKey(args), name, func(scratch, root string) error {
		return reporting(fmt.Sprintf("fetching %s from Debian %s", name, release), func() error {
			cmd := exec.Command("sh", append([]string{"-ec", bootstrap, "bootstrap"}, append(args, root)...)...)
			cmd.Dir = scratch
			if _, err := Output(cmd); err != nil {
				return err
			}
			// Both are copies of this machine's.
			return errors.Join(os.RemoveAll(filepath.Join(root, "etc", "resolv.conf")), os.RemoveAll(filepath.Join(root, "etc", "hostname")))
		})
	})
}

func treeKey(args []string) string {
	digest := sha256.Sum256([]byte(strings.Join(args, " ")))
	return fmt.Sprintf("packages-%s-%x", runtime.GOARCH, digest[:4])
}
