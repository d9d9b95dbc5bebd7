package harness

import (
	"github.com/google/go-cmp/cmp"

	"capv-rs/e2e/object"
)

// EqualJSON compares two values as JSON, so that a literal of any Go type matches what an object holds.
func EqualJSON(t T, what string, got, want any) {
	t.Helper()
	if diff := cmp.Diff(object.Plain(want), object.Plain(got)); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}
