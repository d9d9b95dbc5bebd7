package main

import (
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"capv-rs/e2e/bench"
	"capv-rs/e2e/internal/environment"
)

func TestBadOptionsAreNamed(t *testing.T) {
	for args, want := range map[string]string{
		"-sizes 1,many":                 `-sizes: "many"`,
		"-sizes 0":                      `-sizes: "0"`,
		"-scenarios nodes,churm":        `-scenarios: "churm"`,
		"-sizes none -scenarios repair": "needs -sizes",
		"-other-binary manager":         "-other-manifests",
		"-idle 0s":                      "-idle",
		"100":                           `"100" is not a flag`,
		"-binary /absent":               "/absent",
	} {
		if err := run(t.Context(), strings.Fields(args), io.Discard, io.Discard); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", args, err, want)
		}
	}
}

func TestOneMachineGoesThroughEveryPhase(t *testing.T) {
	// The tests' environment knows which binary is under test.
	local, err := environment.NewLocal(environment.Options{})
	if err != nil {
		t.Fatal(err)
	}
	local.Close()
	dir := t.TempDir()
	args := []string{"-binary", local.Binary, "-sizes=1", "-idle=1s", "-quiet=200ms", "-out", dir}
	if err := run(t.Context(), args, t.Output(), t.Output()); err != nil {
		t.Fatal(err)
	}
	text, err := os.ReadFile(filepath.Join(dir, "performance.json"))
	if err != nil {
		t.Fatal(err)
	}
	var report bench.Report
	if err := json.Unmarshal(text, &report); err != nil {
		t.Fatal(err)
	}
	life := report.Lives[0]
	if life.Create.CallsByMethod["CloneVM_Task"] != 1 || life.Create.WritesByResource["create vspherevms"] != 1 ||
		life.Restart.Reads == 0 || life.Delete.CallsByMethod["Destroy_Task"] != 1 || life.Delete.PeakMiB == 0 {
		t.Errorf("the report lacks what a machine's life must show:\n%s", text)
	}
}
