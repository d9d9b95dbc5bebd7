// Package suite holds the end-to-end tests. They share one environment, and each has a harness.World in it.
package suite

import (
	"testing"

	"capv-rs/e2e/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
