package install

import (
	"flag"
	"reflect"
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

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s is %#v, want %#v", what, got, want)
	}
}
