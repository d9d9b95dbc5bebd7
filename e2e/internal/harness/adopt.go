package harness

import "capv-rs/e2e/internal/object"

// Adopt has an object outside the World's namespace removed at the end of the test, though something else creates it.
func (w *World) Adopt(o object.Object) {
	w.shared.mu.Lock()
	defer w.shared.mu.Unlock()
	w.outside = append(w.outside, o.Copy())
}
