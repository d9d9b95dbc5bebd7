package harness

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"capv-rs/e2e/internal/environment"
	"capv-rs/e2e/internal/object"
)

// Timeout bounds each wait. It only matters when a test fails, so it allows for a heavily loaded machine;
// $CAPV_RS_TIMEOUT shortens it for debugging.
var Timeout = func() time.Duration {
	timeout, err := time.ParseDuration(cmp.Or(os.Getenv("CAPV_RS_TIMEOUT"), "3m"))
	if err != nil {
		fmt.Fprintln(os.Stderr, "CAPV_RS_TIMEOUT:", err)
		os.Exit(2)
	}
	return timeout
}()

// Eventually waits until check returns nil. A timeout or a crash of the provider fails the test, which then prints
// the state of every object.
func (w *World) Eventually(what string, check func() error) {
	w.t.Helper()
	deadline := time.Now().Add(Timeout)
	for pause := 25 * time.Millisecond; ; pause = min(pause*3/2, 300*time.Millisecond) {
		err := check()
		if err == nil {
			return
		}
		if crash := w.Provider.Crashed(); crash != nil {
			w.t.Fatalf("waiting for %s: %v", what, crash)
		}
		if time.Now().After(deadline) {
			w.t.Fatalf("waited %s for %s: %v", Timeout, what, err)
		}
		time.Sleep(pause)
	}
}

// Until is Eventually for a check that has nothing to explain.
func (w *World) Until(what string, holds func() bool) {
	w.t.Helper()
	w.Eventually(what, func() error { return Expect(holds(), "it did not happen") })
}

// Expect returns nil if ok, and otherwise an error with the message. It suits the end of a check.
func Expect(ok bool, format string, args ...any) error {
	if ok {
		return nil
	}
	return fmt.Errorf(format, args...)
}

// WaitFor waits until an object exists and check returns nil for it, and returns it.
func (w *World) WaitFor(kind object.Kind, name string, check func(object.Object) error) (o object.Object) {
	w.t.Helper()
	w.Eventually(kind.Name+"/"+name, func() (err error) {
		if o, err = w.TryGet(kind, name); err != nil {
			return err
		}
		return check(o)
	})
	return o
}

// WaitExists waits for an object to be created.
func (w *World) WaitExists(kind object.Kind, name string) object.Object {
	w.t.Helper()
	return w.WaitFor(kind, name, func(object.Object) error { return nil })
}

// WaitCondition waits for a condition with the given status and reason, whose message holds each of the texts. An
// empty reason stands for any.
func (w *World) WaitCondition(kind object.Kind, name, condition, status, reason string, texts ...string) object.Object {
	w.t.Helper()
	return w.WaitFor(kind, name, func(o object.Object) error {
		got := o.Condition(condition)
		lacking := slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(got.Message, text) })
		return Expect(got.Status == status && (reason == "" || got.Reason == reason) && !lacking,
			"want %s=%s %s %q, got %s", condition, status, reason, texts, got)
	})
}

// WaitReady waits for the Ready condition to be True.
func (w *World) WaitReady(kind object.Kind, name string) object.Object {
	w.t.Helper()
	return w.WaitCondition(kind, name, "Ready", "True", "")
}

// WaitRunning waits until each Machine is Running, which takes a VM and its Node.
func (w *World) WaitRunning(machines ...string) {
	w.t.Helper()
	for _, name := range machines {
		w.WaitFor(object.Machine, name, func(o object.Object) error {
			return Expect(w.Running(o), "the phase is %q", o.Str("status.phase"))
		})
	}
}

// WaitMachines waits until the namespace has exactly count Machines, all Running, and returns them.
func (w *World) WaitMachines(count int) (machines object.Objects) {
	w.t.Helper()
	w.Eventually(fmt.Sprintf("%d Running Machines", count), func() (err error) {
		if machines, err = w.TryList(object.Machine); err != nil {
			return err
		}
		waiting := slices.DeleteFunc(slices.Clone(machines), w.Running)
		return Expect(len(machines) == count && len(waiting) == 0, "there are %d, and these are not Running: %v", len(machines), waiting.Names())
	})
	return machines
}

// WaitGone waits until an object no longer exists.
func (w *World) WaitGone(kind object.Kind, name string) {
	w.t.Helper()
	w.Eventually(kind.Name+"/"+name+" to go", func() error {
		o, err := w.TryGet(kind, name)
		if apierrors.IsNotFound(err) {
			return nil
		}
		return cmp.Or(err, fmt.Errorf("it is there, with finalizers %v", o.GetFinalizers()))
	})
}

// WaitNone waits until the namespace has no object of the kinds.
func (w *World) WaitNone(kinds ...object.Kind) {
	w.t.Helper()
	for _, kind := range kinds {
		w.Eventually("every "+kind.Name+" to go", func() error {
			left, err := w.TryList(kind)
			return cmp.Or(err, Expect(len(left) == 0, "these are left: %v", left.Names()))
		})
	}
}

// WaitEvent waits for an Event about an object and returns it.
func (w *World) WaitEvent(kind object.Kind, name, reason string) (found object.Object) {
	w.t.Helper()
	w.Eventually(fmt.Sprintf("the Event %s about %s/%s", reason, kind, name), func() error {
		var others []string
		for _, found = range w.Events(kind, name) {
			if found.Str("reason") == reason {
				return nil
			}
			others = append(others, found.Str("reason"))
		}
		return fmt.Errorf("there are only %v", others)
	})
	return found
}

// WaitSynced waits until the provider has filled its caches.
func (w *World) WaitSynced() {
	w.t.Helper()
	w.Eventually("the provider's caches", func() error {
		metrics, err := w.Provider.Metrics()
		synced := metrics.Values("capv_cache_synced")
		return cmp.Or(err, Expect(len(synced) > 0 && !slices.Contains(synced, 0), "capv_cache_synced is %v", synced))
	})
}

// Settle waits until the provider has nothing queued or running and neither it nor core has changed anything for a
// second. Call it before counting, and before asserting that something did not happen.
func (w *World) Settle() {
	w.t.Helper()
	w.WaitSynced()
	var last string
	var since time.Time
	w.Eventually("the provider to settle", func() error {
		metrics, err := w.Provider.Metrics()
		objects, listErr := w.TryList(object.Cluster, object.Machine, object.IPAddressClaim)
		if err := errors.Join(err, listErr); err != nil {
			return err
		}
		state := fmt.Sprint(w.providerWrites(metrics), w.vcenterActivity())
		for _, o := range objects {
			state += " " + o.GetResourceVersion()
		}
		if busy := metrics.Sum("workqueue_depth")+metrics.Sum("controller_runtime_active_workers") > 0; busy || state != last {
			last, since = state, time.Now()
		}
		return Expect(time.Since(since) >= time.Second, "it is still at work")
	})
}

// providerWrites counts those to the API server, by the provider's own word if there is no proxy.
func (w *World) providerWrites(metrics environment.Metrics) int {
	if w.API == nil {
		return int(metrics.Sum("rest_client_requests_total") - metrics.Sum("rest_client_requests_total", `method="GET"`))
	}
	return len(w.API.History().Writes())
}
