package process

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func TestCloseEndsChildrenAndRemovesTheFolder(t *testing.T) {
	group, err := NewGroup()
	if err != nil {
		t.Fatal(err)
	}
	defer group.Close()
	child, err := group.Start(Spec{Path: "sleep", Args: []string{"600"}, Log: filepath.Join(t.TempDir(), "log")})
	if err != nil {
		t.Fatal(err)
	}
	group.Close()
	if state := child.Exited(); state == nil || state.Sys().(syscall.WaitStatus).Signal() != syscall.SIGKILL {
		t.Errorf("the child's state is %v", state)
	}
	if _, err := os.Stat(group.Dir); !os.IsNotExist(err) {
		t.Errorf("%s is still there: %v", group.Dir, err)
	}
	if _, err := group.Start(child.Spec); err == nil {
		t.Error("a closed group started a child")
	}
}

func TestAnEarlyExitShowsTheLog(t *testing.T) {
	group, err := NewGroup()
	if err != nil {
		t.Fatal(err)
	}
	defer group.Close()
	child, err := group.Start(Spec{Path: "sh", Args: []string{"-c", "echo no such flag >&2; exit 3"}, Log: filepath.Join(t.TempDir(), "log")})
	if err != nil {
		t.Fatal(err)
	}
	err = child.Await(func() error { return os.ErrNotExist })
	for _, want := range []string{"exit status 3", "no such flag", child.Log} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want it to mention %q", err, want)
		}
	}
}

func TestReservedPortsDifferAndCanBeOpened(t *testing.T) {
	// Among this many random ports some would collide if they were not reserved.
	ports, err := ReservePorts(500)
	if err != nil {
		t.Fatal(err)
	}
	for _, port := range ports {
		defer port.Release()
		listener, err := net.Listen("tcp4", port.Addr())
		if err != nil {
			t.Fatal(err)
		}
		defer listener.Close()
	}
}
