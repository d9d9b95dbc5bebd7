//go:build kind

// Package kind sets up a management cluster in kind, installs the provider's image there with clusterctl, and lets
// scenarios run against that Deployment. cmd/kind takes the steps in order, and hands the tests a Cluster.
package kind

import (
	"os"
	"os/exec"
	"strings"

	"capv-rs/e2e/internal/environment/tools"
)

// A Run is the folders of one `make e2e-kind`.
type Run struct {
	// Root is the checkout. Cache outlasts the run, and Dir does not.
	Root, Cache, Dir string
}

// run returns what a program printed. Leading words like NAME=value go into its environment, as in a shell.
func run(words ...string) (string, error) {
	env := os.Environ()
	for strings.Contains(words[0], "=") {
		env, words = append(env, words[0]), words[1:]
	}
	cmd := exec.Command(words[0], words[1:]...)
	cmd.Env = env
	out, err := tools.Output(cmd)
	return strings.TrimSpace(string(out)), err
}

// runAll runs commands until one fails.
func runAll(commands ...[]string) error {
	for _, words := range commands {
		if _, err := run(words...); err != nil {
			return err
		}
	}
	return nil
}
