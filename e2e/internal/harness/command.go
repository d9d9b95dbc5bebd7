package harness

import (
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"

	"capv-rs/e2e/internal/environment"
)

// Command runs the body of a program in a local environment, as a test would run, and exits. Ctrl-C ends
// everything at once, with the status onInterrupt.
func Command(options environment.Options, onInterrupt int, body func(T, *environment.Local)) {
	if err := environment.Install(); err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	local, err := newLocal(options)
	if err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
	t, done := &commandT{}, make(chan struct{})
	go func() {
		defer close(done)
		defer t.cleanUp()
		body(t, local)
	}()
	code := 0
	select {
	case <-done:
	case <-signals:
		t.interrupted.Store(true)
		fmt.Println("\nStopping.")
		code = onInterrupt
	}
	local.Close()
	if t.Failed() {
		fmt.Fprintln(os.Stderr, "The logs are in", local.LogDir)
		os.Exit(1)
	}
	if os.Getenv("CAPV_RS_KEEP_LOGS") == "" {
		local.DiscardLogs()
	}
	os.Exit(code)
}

// commandT is T outside `go test`. After an interrupt it is silent, since whatever was under way then fails.
type commandT struct {
	failed, interrupted atomic.Bool

	mu       sync.Mutex
	cleanups []func()
}

func (t *commandT) Helper()      {}
func (t *commandT) Failed() bool { return t.failed.Load() }

func (t *commandT) Logf(format string, args ...any) {
	if !t.interrupted.Load() {
		fmt.Fprintf(os.Stderr, format+"\n", args...)
	}
}

func (t *commandT) Errorf(format string, args ...any) {
	if !t.interrupted.Load() {
		t.failed.Store(true)
		t.Logf("error: "+format, args...)
	}
}

func (t *commandT) Fatalf(format string, args ...any) {
	t.Errorf(format, args...)
	runtime.Goexit()
}

func (t *commandT) Cleanup(cleanup func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.cleanups = append(t.cleanups, cleanup)
}

// cleanUp defers each cleanup, so that the last runs first and a Fatalf in one does not skip the rest.
func (t *commandT) cleanUp() {
	t.mu.Lock()
	cleanups := slices.Clone(t.cleanups)
	t.mu.Unlock()
	for _, cleanup := range cleanups {
		defer cleanup()
	}
}
