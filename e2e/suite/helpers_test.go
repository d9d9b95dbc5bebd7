package suite

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"capv-rs/e2e/object"
)

type (
	Map  = object.Map
	List = object.List
)

// equal compares two values as JSON, so that a literal of any Go type matches what an object holds.
func equal(t *testing.T, what string, got, want any) {
	t.Helper()
	if diff := cmp.Diff(object.Plain(want), object.Plain(got), cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}
