package tools

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// install writes the tool to file: from conda-forge where that is possible, since it takes seconds, else from source.
func (t Tool) install(version, scratch, file string) error {
	if client := condaClient(); client != "" && t.conda != "" {
		err := reporting(fmt.Sprintf("fetching %s %s from conda-forge", t.Name, version), func() error {
			return t.fetch(client, version, scratch, file)
		})
		if err == nil {
			return nil
		}
		progress("that failed, so it will be built instead: %v", err)
	}
	return reporting(fmt.Sprintf("building %s %s (once; this can take several minutes)", t.Name, version), func() error {
		return t.build(version, file)
	})
}

func condaClient() string {
	if os.Getenv("CAPV_RS_TOOLS_FROM_SOURCE") != "" {
		return ""
	}
	for _, name := range []string{"micromamba", "mamba", "conda"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	return ""
}

func (t Tool) fetch(client, version, scratch, file string) error {
	prefix := filepath.Join(scratch, "prefix")
	wanted := t.conda + "==" + strings.TrimPrefix(version, "v")
	create := exec.Command(client, "create", "--yes", "--quiet", "--prefix", prefix, "--override-channels", "--channel", "conda-forge", wanted)
	if _, err := Output(create); err != nil {
		return err
	}
	program, err := os.ReadFile(filepath.Join(prefix, "bin", t.Name))
	if err != nil {
		return err
	}
	if err := os.WriteFile(file, program, 0o755); err != nil {
		return err
	}
	// Only the program is kept, so it has to run without the libraries that came with it.
	if err := os.RemoveAll(prefix); err != nil {
		return err
	}
	_, err = Output(exec.Command(file, "--help"))
	return err
}

func (t Tool) build(version, file string) error {
	dir, err := t.pin.dir()
	if err != nil {
		return err
	}
	// These programs learn their version from the linker, and some refuse to work without one.
	stamped := map[pin][]string{
		kubernetes: {"k8s.io/component-base/version", "k8s.io/client-go/pkg/version"},
		clusterAPI: {"sigs.k8s.io/cluster-api/version"},
	}
	numbers := strings.Split(strings.TrimPrefix(version, "v"), ".")
	flags := "-s -w"
	for _, pkg := range stamped[t.pin] {
		flags += fmt.Sprintf(" -X %[1]s.gitVersion=%s -X %[1]s.gitMajor=%[3]s -X %[1]s.gitMinor=%[4]s", pkg, version, numbers[0], numbers[1])
	}
	_, err = Output(goCommand(dir, "build", "-buildvcs=false", "-ldflags="+flags, "-o", file, t.pkg))
	return err
}

func goCommand(dir string, args ...string) *exec.Cmd {
	cmd := exec.Command("go", args...)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "GOWORK=off")
	return cmd
}

// Run returns what a program printed. Leading words like NAME=value go into its environment, as in a shell.
func Run(words ...string) (string, error) {
	env := os.Environ()
	for strings.Contains(words[0], "=") {
		env, words = append(env, words[0]), words[1:]
	}
	cmd := exec.Command(words[0], words[1:]...)
	cmd.Env = env
	out, err := Output(cmd)
	return strings.TrimSpace(string(out)), err
}

// Output runs a command, and puts the end of what it complained about into the error.
func Output(cmd *exec.Cmd) ([]byte, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		text := bytes.TrimSpace(stderr.Bytes())
		return nil, fmt.Errorf("%s: %w\n%s", cmd, err, text[max(0, len(text)-4000):])
	}
	return out, nil
}

// reporting runs a long step and shows that it is still alive.
func reporting(what string, step func() error) error {
	progress("%s", what)
	start, done := time.Now(), make(chan error, 1)
	go func() { done <- step() }()
	tick := time.NewTicker(30 * time.Second)
	defer tick.Stop()
	for {
		select {
		case err := <-done:
			return err
		case <-tick.C:
			progress("  still at it, after %s", time.Since(start).Round(time.Second))
		}
	}
}

func progress(format string, args ...any) {
	fmt.Fprintf(os.Stderr, "tools: "+format+"\n", args...)
}
