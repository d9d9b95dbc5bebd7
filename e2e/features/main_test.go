// Package features tests what the provider does with vSphere beyond a plain machine's life: accounts, certificates,
// zones, anti-affinity, hardware, storage, power and load. fields_test.go ties every spec field to a test.
package features

import (
	"testing"

	"capv-rs/e2e/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
