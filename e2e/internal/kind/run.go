//go:build kind

// Package kind sets up a management cluster in kind, installs the provider's image there with clusterctl, and lets
// scenarios run against that Deployment. cmd/kind takes the steps in order, and hands the tests a Cluster.
package kind

import "capv-rs/e2e/internal/environment/tools"

// A Run is the folders of one `make e2e-kind`.
type Run struct {
	// Root is the checkout. Cache outlasts the run, and Dir does not.
	Root, Cache, Dir string
}

// runAll runs commands until one fails.
func runAll(commands ...[]string) error {
	for _, words := range commands {
		if _, err := tools.Run(words...); err != nil {
			return err
		}
	}
	return nil
}
