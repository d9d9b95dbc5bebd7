// Package harness gives each end-to-end test a World of its own inside one shared environment, and checks at the
// end of each that the provider kept the rules that always hold.
package harness

import (
	"flag"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"testing"

	"capv-rs/e2e/internal/environment"
)

// parallelTests is the default of -parallel. Tests mostly wait, but more at once only queue for the API server.
const parallelTests = "4"

var (
	started     atomic.Pointer[environment.Local]
	sharedLocal = sync.OnceValues(func() (*environment.Local, error) {
		local, err := newLocal(environment.Options{})
		started.Store(local)
		return local, err
	})
)

// newLocal also moves this process's temporary files, such as vCenter's datastores, to where they are swept up.
func newLocal(options environment.Options) (*environment.Local, error) {
	local, err := environment.NewLocal(options)
	if err != nil {
		return nil, err
	}
	return local, os.Setenv("TMPDIR", local.Group.Dir)
}

// Main runs a package's tests and then ends the shared environment. Call it from TestMain.
func Main(m *testing.M) {
	if err := flag.Set("test.parallel", parallelTests); err != nil {
		panic(err)
	}
	code := m.Run()
	if local := started.Load(); local != nil {
		local.Close()
		if code == 0 && os.Getenv("CAPV_RS_KEEP_LOGS") == "" {
			local.DiscardLogs()
		} else {
			fmt.Println("The logs are in", local.LogDir)
		}
	}
	os.Exit(code)
}

// Local returns the shared environment, for a test that works with its processes. Others use World.Env.
func Local(t T) *environment.Local {
	t.Helper()
	local, err := sharedLocal()
	Must(t, err)
	return local
}

// T is the part of testing.T that a World uses, so that a command can have a World too.
type T interface {
	Helper()
	Logf(format string, args ...any)
	Errorf(format string, args ...any)
	Fatalf(format string, args ...any)
	Failed() bool
	Cleanup(func())
}

// Must ends the test on an error.
func Must(t T, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}
