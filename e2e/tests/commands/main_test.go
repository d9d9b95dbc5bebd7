// Package commands tests what an operator types: the capv-rs commands, and kubectl on the provider's kinds.
package commands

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
