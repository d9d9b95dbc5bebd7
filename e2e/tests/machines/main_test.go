// Package machines tests the life of clusters and machines: cloning, hardware, networks, power, pausing, errors and load.
// fields_test.go ties every spec field to a test.
package machines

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
