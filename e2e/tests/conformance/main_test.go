// Package conformance plays the files in scenarios/ on the real parts. crates/simulation plays the same files on its
// models, so a model that strays from the real thing fails one of the two tests.
package conformance

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"capv-rs/e2e/internal/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

type scenario struct {
	Stages []struct {
		Steps []step
		// State is all that there is once the steps have had their effect, in any order.
		State []string
	}
}

func TestTheRealPartsEndEachScenarioAsTheModelsDo(t *testing.T) {
	files, err := filepath.Glob("scenarios/*.yaml")
	harness.Must(t, err)
	harness.Equal(t, "whether there are scenarios", len(files) > 0, true)
	for _, file := range files {
		t.Run(strings.TrimSuffix(filepath.Base(file), ".yaml"), func(t *testing.T) {
			t.Parallel()
			text, err := os.ReadFile(file)
			harness.Must(t, err)
			var s scenario
			harness.Must(t, yaml.UnmarshalStrict(text, &s))
			p := newPlayer(t)
			for i, stage := range s.Stages {
				for _, step := range stage.Steps {
					p.take(step)
				}
				p.requireState(i+1, slices.Sorted(slices.Values(stage.State)))
			}
		})
	}
}
