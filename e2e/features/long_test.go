//go:build long

package features

// The full-length versions of two tests, for `make e2e-long`.

import "testing"

func TestLongTwentyVMsJoiningOneGroupLoseNoMember(t *testing.T) { joinAtOnce(t, 20) }
