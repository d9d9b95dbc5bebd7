// Package harness tests what the other tests rest on: the environment, its fakes, the checks at the end of each test,
// and `make demo` and `make dev`.
package harness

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
