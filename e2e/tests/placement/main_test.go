// Package placement tests where VMs go: failure domains, VM groups and cluster modules.
package placement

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
