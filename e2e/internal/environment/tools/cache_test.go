package tools

import (
	"errors"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
)

func TestConcurrentRunsInstallOnce(t *testing.T) {
	t.Setenv("CAPV_RS_TOOLS_DIR", t.TempDir())
	var installs atomic.Int32
	var runs sync.WaitGroup
	for range 8 {
		runs.Go(func() {
			path, err := cached("key", "tool", func(_, file string) error {
				installs.Add(1)
				return os.WriteFile(file, []byte("whole"), 0o644)
			})
			if text, _ := os.ReadFile(path); err != nil || string(text) != "whole" {
				t.Errorf("got %q, %v", text, err)
			}
		})
	}
	runs.Wait()
	if installs.Load() != 1 {
		t.Errorf("installed %d times", installs.Load())
	}
}

func TestAFailedInstallLeavesNothing(t *testing.T) {
	cache := t.TempDir()
	t.Setenv("CAPV_RS_TOOLS_DIR", cache)
	if err := os.MkdirAll(filepath.Join(cache, "key", ".tool.scratch-killed"), 0o755); err != nil {
		t.Fatal(err)
	}
	broken := errors.New("broken")
	_, err := cached("key", "tool", func(_, file string) error {
		return errors.Join(os.WriteFile(file, []byte("half"), 0o644), broken)
	})
	if !errors.Is(err, broken) {
		t.Errorf("got %v", err)
	}
	if left, _ := os.ReadDir(filepath.Join(cache, "key")); len(left) != 1 || left[0].Name() != ".tool.lock" {
		t.Errorf("the cache holds %v, want only the lock", left)
	}
}

func TestEveryToolIsPinned(t *testing.T) {
	for _, tool := range All {
		if _, err := tool.Version(); err != nil {
			t.Error(err)
		}
	}
}
