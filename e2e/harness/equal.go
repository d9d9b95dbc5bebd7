package harness

import (
	"reflect"

	"github.com/google/go-cmp/cmp"

	"capv-rs/e2e/object"
)

// Equal compares two values of one type.
func Equal[V any](t T, what string, got, want V) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s is %#v, want %#v", what, got, want)
	}
}

// EqualJSON compares two values as JSON, so that a literal of any Go type matches what an object holds.
func EqualJSON(t T, what string, got, want any) {
	t.Helper()
	if diff := cmp.Diff(object.Plain(want), object.Plain(got)); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}
