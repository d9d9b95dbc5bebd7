//go:build long

package features

// The full-length versions of two tests, for `make e2e-long`.

import (
	"testing"
	"time"

	"capv-rs/e2e/harness"
)

func TestLongTwentyVMsJoiningOneGroupLoseNoMember(t *testing.T) { joinAtOnce(t, 20) }

func TestLongAHundredMachinesTryAWrongPasswordAtMostThriceInFiveMinutes(t *testing.T) {
	w := harness.New(t)
	began := time.Now()
	attempts := wrongPassword(w, 100, func() { time.Sleep(time.Until(began.Add(5*time.Minute + 10*time.Second))) })
	t.Logf("the wrong password was tried %d times", attempts)
	// It is tried again at all, since the account may be what gets mended.
	if attempts < 2 || attempts > 3 {
		t.Fail()
	}
}
