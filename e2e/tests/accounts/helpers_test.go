package accounts

import (
	"capv-rs/e2e/internal/harness"
)

// waitSessions waits until each user has that many sessions in vCenter.
func waitSessions(w *harness.World, want map[string]int) {
	w.Eventually("the logins", func() error {
		for user, count := range want {
			if got := w.VCenter.Sessions(user); got != count {
				return harness.Expect(false, "%s has %d, not %d", user, got, count)
			}
		}
		return nil
	})
}
