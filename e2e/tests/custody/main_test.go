// Package custody checks that no VM or address is lost to a restore, a copy or a deletion: a VM is changed or destroyed
// only by the object in charge of it and only when somebody meant it, and nothing is left behind in silence.
package custody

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
