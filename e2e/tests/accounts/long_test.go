//go:build long

package accounts

// The full-length version of a test, for `make e2e-long`.

import (
	"testing"
	"time"

	"capv-rs/e2e/internal/harness"
)

func TestLongAHundredMachinesTryAWrongPasswordAtMostThriceInFiveMinutes(t *testing.T) {
	w := harness.New(t)
	began := time.Now()
	attempts := wrongPassword(w, 100, func() { time.Sleep(time.Until(began.Add(5*time.Minute + 10*time.Second))) })
	t.Logf("the wrong password was tried %d times", attempts)
	// It must be retried, since the fix may be made in vCenter and not in the Secret.
	if attempts < 2 || attempts > 3 {
		t.Fail()
	}
}
