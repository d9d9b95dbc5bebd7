// Package resilience damages, restores and moves what the provider manages, and checks that nothing is lost.
package resilience

import (
	"testing"

	"capv-rs/e2e/internal/harness"
	"capv-rs/e2e/internal/object"
)

type (
	Map  = object.Map
	List = object.List
)

func TestMain(m *testing.M) { harness.Main(m) }
