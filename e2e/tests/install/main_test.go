// Package install tests the release with the real clusterctl: its manifests, its cluster templates, and the manual's
// commands.
package install

import (
	"context"
	"flag"
	"testing"

	"capv-rs/e2e/internal/harness"
)

// installed is the management cluster that these tests share.
const installed = "installed"

var background = context.Background()

var everyFlavor = flag.Bool("flavors", false, "also run the flavours that CI leaves out")

func TestMain(m *testing.M) { harness.Main(m) }

func onDemand(t *testing.T) {
	t.Helper()
	if !*everyFlavor {
		t.Skip("`make e2e-flavors` runs this")
	}
}
