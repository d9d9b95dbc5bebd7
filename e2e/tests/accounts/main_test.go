// Package accounts tests logins to vCenter: credentials, identities, their Secrets, and certificates.
package accounts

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
