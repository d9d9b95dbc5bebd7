//go:build long

package placement

// The full-length version of a test, for `make e2e-long`.

import (
	"testing"
)

func TestLongTwentyVMsJoiningOneGroupLoseNoMember(t *testing.T) { joinAtOnce(t, 20) }
