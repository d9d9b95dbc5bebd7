// Package resilience damages, restores and moves what the provider manages, and checks that nothing is lost.
package resilience

import (
	"reflect"
	"testing"

	"capv-rs/e2e/harness"
	"capv-rs/e2e/object"
)

type (
	Map  = object.Map
	List = object.List
)

func TestMain(m *testing.M) { harness.Main(m) }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s is %#v, want %#v", what, got, want)
	}
}
