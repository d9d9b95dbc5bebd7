// Package process runs child processes that cannot outlive this one, and finds ports for them.
package process

import (
	"fmt"
	"os"
	"os/exec"
	"sync"
	"syscall"
)

// Both scripts wait for their input to close, which the kernel does however its writer ends. The anchor leads the
// process group of all children and kills it, itself included; that closes the input of the sweeper, which stands
// outside the group. The sweeper tries again because a dying child may still be writing.
const (
	anchorScript  = `trap '' INT TERM HUP; read -r _; kill -s KILL 0`
	sweeperScript = `trap '' INT TERM HUP; read -r _; for _ in 1 2 3 4 5; do rm -rf "$1" && break; sleep 1; done`
)

// A Group owns child processes and a temporary folder. They end with Close or with this process, even on SIGKILL.
type Group struct {
	// Dir is the temporary folder.
	Dir string

	anchor, sweeper *exec.Cmd
	lifeline        *os.File

	mu      sync.Mutex
	closed  bool
	running sync.WaitGroup
}

// NewGroup makes the folder and starts its guards.
func NewGroup() (_ *Group, err error) {
	dir, err := os.MkdirTemp("", "capv-rs-")
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			_ = os.RemoveAll(dir)
			err = fmt.Errorf("guarding child processes: %w", err)
		}
	}()
	g := &Group{
		Dir:     dir,
		anchor:  exec.Command("sh", "-c", anchorScript, "anchor", dir),
		sweeper: exec.Command("sh", "-c", sweeperScript, "sweeper", dir),
	}
	anchorIn, lifeline, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer anchorIn.Close()
	sweeperIn, anchorOut, err := os.Pipe()
	if err != nil {
		lifeline.Close()
		return nil, err
	}
	defer sweeperIn.Close()
	defer anchorOut.Close()
	g.lifeline, g.anchor.Stdin, g.anchor.Stdout, g.sweeper.Stdin = lifeline, anchorIn, anchorOut, sweeperIn
	for _, guard := range []*exec.Cmd{g.anchor, g.sweeper} {
		guard.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
		if err := guard.Start(); err != nil {
			lifeline.Close()
			return nil, err
		}
	}
	return g, nil
}

// Close kills every child and removes the folder, and returns when that is done.
func (g *Group) Close() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.closed {
		return
	}
	g.closed = true
	g.lifeline.Close()
	_ = g.anchor.Wait()
	g.running.Wait()
	_ = g.sweeper.Wait()
}

// launch starts cmd in the group and calls ended with the result of waiting for it.
func (g *Group) launch(cmd *exec.Cmd, ended func(error)) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.closed {
		return fmt.Errorf("not starting %s: the environment has been stopped", cmd.Path)
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: g.anchor.Process.Pid}
	if err := cmd.Start(); err != nil {
		return err
	}
	g.running.Go(func() { ended(cmd.Wait()) })
	return nil
}

// Run runs a short-lived command in the group and waits for it.
func (g *Group) Run(cmd *exec.Cmd) error {
	result := make(chan error, 1)
	if err := g.launch(cmd, func(err error) { result <- err }); err != nil {
		return err
	}
	return <-result
}
