package harness

import (
	"reflect"
	"slices"
	"strings"

	"github.com/google/go-cmp/cmp"

	"capv-rs/e2e/internal/object"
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

// EqualIgnoringEmpty is EqualJSON, but takes an empty list or map for a missing one.
func EqualIgnoringEmpty(t T, what string, got, want any) {
	t.Helper()
	EqualJSON(t, what, withoutEmpties(object.Plain(got)), withoutEmpties(object.Plain(want)))
}

// withoutEmpties turns empty lists and maps into nil, which is how Go writes the ones that were never filled.
func withoutEmpties(value any) any {
	switch value := value.(type) {
	case object.List:
		for i := range value {
			value[i] = withoutEmpties(value[i])
		}
		if len(value) == 0 {
			return nil
		}
	case object.Map:
		for key := range value {
			value[key] = withoutEmpties(value[key])
		}
		if len(value) == 0 {
			return nil
		}
	}
	return value
}

// Mentions requires each of the parts in text.
func Mentions(t T, what, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%s lacks %q:\n%s", what, part, text)
		}
	}
}

// Sorted returns the texts in order, for comparing lists whose order does not matter.
func Sorted(texts ...string) []string { return slices.Sorted(slices.Values(texts)) }
