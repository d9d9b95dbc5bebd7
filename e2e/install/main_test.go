package install

import (
	"flag"
	"testing"

	"capv-rs/e2e/harness"
)

// installed is the management cluster that these tests share.
const installed = "installed"

var everyFlavor = flag.Bool("flavors", false, "also run the flavours that CI leaves out")

func TestMain(m *testing.M) { harness.Main(m) }

func onDemand(t *testing.T) {
	t.Helper()
	if !*everyFlavor {
		t.Skip("`make e2e-flavors` runs this")
	}
}

var must = harness.Must
