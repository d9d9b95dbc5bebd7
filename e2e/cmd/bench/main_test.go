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
		"-sizes 1,many":                       `-sizes: "many"`,
		"-sizes 0":                            `-sizes: "0"`,
		"-scenarios nodes,churm":              `-scenarios: "churm"`,
		"-sizes none -scenarios repair":       "needs -sizes",
		"-other-binary manager":               "-other-manifests",
		"-profile fast":                       `-profile: "fast"`,
		"-profile realistic -scenarios nodes": "plain profile",
		"-idle 0s":                            "-idle",
		"100":                                 `"100" is not a flag`,
		"-binary /absent":                     "/absent",
	} {
		if err := run(t.Context(), strings.Fields(args), io.Discard, io.Discard); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", args, err, want)
		}
	}
}

func measure(t *testing.T, args ...string) (report bench.Report, text []byte) {
	// The tests' environment knows which binary is under test.
	local, err := environment.NewLocal(environment.Options{})
	if err != nil {
		t.Fatal(err)
	}
	local.Close()
	dir := t.TempDir()
	if err := run(t.Context(), append(args, "-binary", local.Binary, "-idle=1s", "-quiet=200ms", "-out", dir), t.Output(), t.Output()); err != nil {
		t.Fatal(err)
	}
	if text, err = os.ReadFile(filepath.Join(dir, "performance.json")); err == nil {
		err = json.Unmarshal(text, &report)
	}
	if err != nil {
		t.Fatal(err)
	}
	return report, text
}

func TestOneMachineGoesThroughEveryPhase(t *testing.T) {
	report, text := measure(t, "-sizes=1")
	life := report.Lives[0]
	if life.Create.CallsByMethod["CloneVM_Task"] != 1 || life.Create.WritesByResource["create vspherevms"] != 1 ||
		life.Restart.Reads == 0 || life.Delete.CallsByMethod["Destroy_Task"] != 1 || life.Delete.PeakMiB == 0 {
		t.Errorf("the report lacks what a machine's life must show:\n%s", text)
	}
}

// The scenario itself checks that each machine is cloned once, heals, and is destroyed only with its cluster.
func TestEachManagerOfTheOverlayTakesItsShare(t *testing.T) {
	t.Parallel()
	report, text := measure(t, "-sizes=none", "-scenarios=split", "-split-machines=21")
	if len(report.Splits) != 2 || len(report.Splits[1].PeakMiB) != 3 || report.Splits[1].Delete.CallsByMethod["Destroy_Task"] != 10 {
		t.Errorf("the report lacks a split or a manager:\n%s", text)
	}
}

func TestASeededFleetIsSettled(t *testing.T) {
	t.Parallel()
	report, text := measure(t, "-sizes=none", "-scenarios=large", "-large-machines=101")
	if large := report.Large; large.Start.Writes != 0 || large.Start.CallsByMethod["ReconfigVM_Task"] != 0 || large.StandbySeconds == 0 {
		t.Errorf("the provider found something to do, or the standby nothing:\n%s", text)
	}
}
