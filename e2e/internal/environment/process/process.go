package process

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// Timeout bounds every wait for a process. It is generous because it only matters when something is broken.
const Timeout = 3 * time.Minute

// A Spec says what to run.
type Spec struct {
	Path string
	Args []string
	// Env is added to a minimal environment: a child must not pick up the user's kubeconfig or proxy.
	Env []string
	// Dir is the working directory, by default the group's.
	Dir string
	// Log is the file to which both output streams are appended.
	Log string
}

// A Process is one run of a Spec.
type Process struct {
	Spec
	cmd  *exec.Cmd
	done chan struct{}
}

// Start runs spec in the group.
func (g *Group) Start(spec Spec) (*Process, error) {
	if err := os.MkdirAll(filepath.Dir(spec.Log), 0o755); err != nil {
		return nil, err
	}
	log, err := os.OpenFile(spec.Log, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o644)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	p := &Process{Spec: spec, cmd: exec.Command(spec.Path, spec.Args...), done: make(chan struct{})}
	p.cmd.Dir, p.cmd.Stdout, p.cmd.Stderr = cmp.Or(spec.Dir, g.Dir), log, log
	p.cmd.Env = slices.Concat(g.Environ(), spec.Env)
	if err := g.launch(p.cmd, func(error) { close(p.done) }); err != nil {
		return nil, err
	}
	return p, nil
}

// Environ is the minimal environment of a child.
func (g *Group) Environ() []string {
	return []string{"PATH=" + os.Getenv("PATH"), "HOME=" + g.Dir, "TMPDIR=" + g.Dir}
}

// PID returns the process ID.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Exited returns the exit status and resource usage of a process that has ended, and nil while it runs.
func (p *Process) Exited() *os.ProcessState {
	select {
	case <-p.done:
		return p.cmd.ProcessState
	default:
		return nil
	}
}

// Signal sends a signal. It is no error if the process has ended.
func (p *Process) Signal(signal syscall.Signal) { _ = p.cmd.Process.Signal(signal) }

// Kill ends the process at once and waits until it is gone.
func (p *Process) Kill() {
	p.Signal(syscall.SIGKILL)
	<-p.done
}

// Stop sends SIGTERM and reports anything but a clean exit.
func (p *Process) Stop() error {
	p.Signal(syscall.SIGTERM)
	select {
	case <-p.done:
	case <-time.After(Timeout):
		p.Kill()
		return p.Failure("ignored SIGTERM")
	}
	if !p.cmd.ProcessState.Success() {
		return p.Failure(fmt.Sprintf("answered SIGTERM with %s", p.cmd.ProcessState))
	}
	return nil
}

// Await polls until ready returns nil, and gives up as soon as the process ends.
func (p *Process) Await(ready func() error) error {
	deadline := time.Now().Add(Timeout)
	for pause := 10 * time.Millisecond; ; pause = min(pause*3/2, 200*time.Millisecond) {
		err := ready()
		if err == nil {
			return nil
		}
		if time.Now().After(deadline) {
			return p.Failure(fmt.Sprintf("did not become ready: %v", err))
		}
		select {
		case <-p.done:
			return p.Failure(fmt.Sprintf("ended with %s", p.cmd.ProcessState))
		case <-time.After(pause):
		}
	}
}

// Failure makes an error that shows the end of the log and says where the rest is.
func (p *Process) Failure(what string) error {
	return fmt.Errorf("%s %s; the end of %s:\n%s", filepath.Base(p.Path), what, p.Log, Tail(p.Log, 15))
}

// Tail returns the last lines of a file.
func Tail(path string, count int) string {
	text, err := os.ReadFile(path)
	if err != nil {
		return err.Error()
	}
	lines := strings.Split(strings.TrimSpace(string(text)), "\n")
	return strings.Join(lines[max(0, len(lines)-count):], "\n")
}
