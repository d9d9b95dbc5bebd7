package harness

// `make demo` and `make dev`, and that no way of ending them leaves a process or a file behind. Each starts an
// environment of its own, so they take turns.

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"capv-rs/e2e/internal/environment"
	"capv-rs/e2e/internal/environment/process"
	"capv-rs/e2e/internal/environment/tools"
	"capv-rs/e2e/internal/harness"
)

// A command is a run of one of the programs in cmd, with folders of its own for temporary files and logs.
type command struct {
	*process.Process
	t          *testing.T
	temp, logs string
}

func startCommand(t *testing.T, name string, variables ...string) *command {
	t.Helper()
	local := harness.Local(t)
	root, rootErr := tools.Root()
	cache, cacheErr := tools.CacheDir()
	if rootErr != nil || cacheErr != nil {
		t.Fatal(rootErr, cacheErr)
	}
	// The command runs without this process's Go settings, so it must not have to install anything.
	if err := environment.Install(); err != nil {
		t.Fatal(err)
	}
	binary := filepath.Join(local.Group.Dir, name)
	if out, err := exec.Command("go", "build", "-ldflags=-s -w", "-o", binary, "../../cmd/"+name).CombinedOutput(); err != nil {
		t.Fatalf("building %s: %v\n%s", name, err, out)
	}
	c := &command{t: t, temp: t.TempDir(), logs: filepath.Join(local.LogDir, t.Name())}
	var err error
	c.Process, err = local.Group.Start(process.Spec{
		Path: binary, Dir: root, Log: c.logs + ".log",
		Env: append([]string{"TMPDIR=" + c.temp, "CAPV_RS_LOG_DIR=" + c.logs, "CAPV_RS_TOOLS_DIR=" + cache, "CAPV_RS_BINARY=" + local.Binary}, variables...),
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Kill)
	return c
}

func (c *command) output() string { return process.Tail(c.Log, 1000) }

func (c *command) await(check func() error) {
	c.t.Helper()
	for deadline := time.Now().Add(3 * harness.Timeout); ; time.Sleep(200 * time.Millisecond) {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			c.t.Fatalf("%v\n%s", err, c.output())
		}
	}
}

func (c *command) awaitExit(want int) {
	c.t.Helper()
	c.await(func() error { return harness.Expect(c.Exited() != nil, "it is still running") })
	if got := c.Exited().ExitCode(); got != want {
		c.t.Fatalf("it exited with %d, want %d:\n%s", got, want, c.output())
	}
}

// children returns the command lines that mention the temporary folder, as that of every child does.
func (c *command) children() (lines []string) {
	c.t.Helper()
	out, err := exec.Command("ps", "-A", "-ww", "-o", "args=").Output()
	if err != nil {
		c.t.Fatal(err)
	}
	for line := range strings.Lines(string(out)) {
		if strings.Contains(line, c.temp) {
			lines = append(lines, line)
		}
	}
	return lines
}

func (c *command) leftovers() error {
	files, err := os.ReadDir(c.temp)
	if children := c.children(); err != nil || len(files)+len(children) > 0 {
		return fmt.Errorf("left behind: files %v (%v), processes %q", files, err, children)
	}
	return nil
}

func (c *command) requireNoLeftovers() {
	c.t.Helper()
	if err := c.leftovers(); err != nil {
		c.t.Error(err)
	}
}

func TestTheDemo(t *testing.T) {
	demo := startCommand(t, "demo")
	demo.awaitExit(0)
	harness.Mentions(t, "the output", demo.output(), "4 Machines are Running", "owners 0, finalizers 0", "All are back", "vCenter is as it was")
	demo.requireNoLeftovers()
	logs, _ := os.ReadDir(demo.logs)
	harness.EqualIgnoringEmpty(t, "runs whose logs were kept", len(logs), 0)
}

func TestDevRunsItsExampleUntilCtrlC(t *testing.T) {
	kubectlPath, err := tools.Kubectl.Path()
	if err != nil {
		t.Fatal(err)
	}
	dev := startCommand(t, "dev")
	var printed []string
	if err := dev.Await(func() error {
		printed = regexp.MustCompile(`(?s)export KUBECONFIG=(\S+).*kubectl apply -f (\S+).*Ctrl-C`).FindStringSubmatch(dev.output())
		return harness.Expect(printed != nil, "no kubeconfig was printed")
	}); err != nil {
		t.Fatal(err)
	}
	cacheDir := t.TempDir()
	kubectl := func(args ...string) string {
		out, err := exec.Command(kubectlPath, append(args, "--kubeconfig="+printed[1], "--cache-dir="+cacheDir)...).CombinedOutput()
		if err != nil {
			t.Fatalf("kubectl %v: %v\n%s", args, err, out)
		}
		return string(out)
	}
	kubectl("apply", "-f", printed[2])
	kubectl("wait", "machinedeployment/example-worker", "--for=jsonpath={.status.readyReplicas}=2", "--timeout="+harness.Timeout.String())
	dev.await(func() error {
		out, err := exec.Command(harness.Local(t).Binary, "audit", "--kubeconfig="+printed[1], "--all-namespaces").CombinedOutput()
		return harness.Expect(err == nil, "the audit: %v\n%s", err, out)
	})

	dev.Signal(syscall.SIGINT)
	dev.awaitExit(0)
	dev.requireNoLeftovers()
}

func TestAKilledRunLeavesNothingBehind(t *testing.T) {
	demo := startCommand(t, "demo")
	if err := demo.Await(func() error {
		return harness.Expect(strings.Contains(strings.Join(demo.children(), ""), "kube-apiserver"), "no API server has started")
	}); err != nil {
		t.Fatal(err)
	}
	demo.Kill()
	demo.await(demo.leftovers)
}

func TestAFailedRunKeepsOnlyItsLogs(t *testing.T) {
	broken := filepath.Join(t.TempDir(), "broken-provider")
	if err := os.WriteFile(broken, []byte("#!/bin/sh\necho out of order\nexit 3\n"), 0o755); err != nil {
		t.Fatal(err)
	}
	demo := startCommand(t, "demo", "CAPV_RS_BINARY="+broken)
	demo.awaitExit(1)
	harness.Mentions(t, "the output", demo.output(), "broken-provider ended with exit status 3", "out of order", "The logs are in "+demo.logs)
	demo.requireNoLeftovers()
	logs, _ := filepath.Glob(filepath.Join(demo.logs, "*", harness.SharedManagement, "kube-apiserver.log"))
	harness.EqualIgnoringEmpty(t, "API server logs", len(logs), 1)
}
