package bench

// How fast a settled fleet heals, and what a flood of damage does to a new machine.

import (
	"errors"
	"math"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"capv-rs/e2e/internal/fixture"
)

const (
	repairSamples = 200
	// parallelRemovals exceeds the provider's calls in flight, so that a backlog of repairs builds up.
	parallelRemovals = 128
)

// Repair is about the finalizers of VSphereMachines.
type Repair struct {
	Machines int `json:"machines"`
	// These are of removals one at a time, from the watch event that shows the loss to the one that shows the return.
	Samples  int     `json:"samples"`
	MedianMs float64 `json:"medianMs"`
	P99Ms    float64 `json:"p99Ms"`
	// Then all are stripped at once. Two machines are created at the end of that, when Backlog of them still lack theirs,
	// and all times count from there.
	Backlog        int     `json:"backlog"`
	BacklogSeconds float64 `json:"backlogSeconds"`
	// One comes with its owner reference, so it waits for the provider alone.
	NewMachineSeconds float64 `json:"newMachineSeconds"`
	// The other has to get that from Cluster API, whose own queue the flood has filled too.
	CoreLinkSeconds     float64 `json:"coreLinkSeconds"`
	PlainMachineSeconds float64 `json:"plainMachineSeconds"`
}

func (b *testbed) repair(machines []*fixture.Machine, result *Repair) error {
	view := b.fleet.vsphereMachines
	repaired := func() (int, error) { return len(view.repaired()), nil }
	times, err := b.repairInTurn(machines)
	if err != nil {
		return err
	}
	samples := len(times)
	measured := Repair{Machines: len(machines), Samples: samples, MedianMs: percentileMs(times, 50), P99Ms: percentileMs(times, 99)}
	b.say("median %.0f ms, 99th percentile %.0f ms; removing all at once", measured.MedianMs, measured.P99Ms)

	if err := each(machines, parallelRemovals, b.stripFinalizers); err != nil {
		return err
	}
	start := time.Now()
	measured.Backlog = view.count(isStripped)
	healed := make(chan error, 1)
	go func() {
		err := b.await("finalizers back", samples+len(machines), repaired)
		measured.BacklogSeconds = time.Since(start).Seconds()
		healed <- err
	}()
	linked, plain := b.fleet.clusters[0].Worker("linked"), b.fleet.clusters[0].Worker("plain")
	if err := errors.Join(b.fleet.createLinked(linked), b.fleet.create(plain.Objects()...)); err != nil {
		return err
	}
	provisioned := func() (int, error) { return view.count(isProvisioned) - len(machines), nil }
	if err := b.await("new machines provisioned", 2, provisioned); err != nil {
		return err
	}
	measured.NewMachineSeconds = view.of(linked.Name).provisionedAt.Sub(start).Seconds()
	measured.CoreLinkSeconds = view.of(plain.Name).ownedAt.Sub(start).Seconds()
	measured.PlainMachineSeconds = view.of(plain.Name).provisionedAt.Sub(start).Seconds()
	if err := <-healed; err != nil {
		return err
	}
	*result = measured
	b.say("a new machine took %.1f s, and a backlog of %d took %.1f s", result.NewMachineSeconds, result.Backlog, result.BacklogSeconds)
	if err := b.fleet.removeMachines([]*fixture.Machine{linked, plain}); err != nil {
		return err
	}
	return b.settle(longestSettling)
}

func (b *testbed) stripFinalizers(m *fixture.Machine) error {
	return b.server.Client.Patch(b.ctx, m.Infra.Copy().Unstructured, client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`)))
}

// repairInTurn times the first repairs of a fleet.
func (b *testbed) repairInTurn(machines []*fixture.Machine) ([]time.Duration, error) {
	b.say("removing finalizers one at a time")
	view, samples := b.fleet.vsphereMachines, min(repairSamples, len(machines))
	for i := range samples {
		if err := b.stripFinalizers(machines[i*len(machines)/samples]); err != nil {
			return nil, err
		}
		if err := b.await("finalizers back", i+1, func() (int, error) { return len(view.repaired()), nil }); err != nil {
			return nil, err
		}
	}
	return view.repaired(), nil
}

// percentileMs goes by the nearest rank.
func percentileMs(times []time.Duration, percent float64) float64 {
	rank := int(math.Ceil(percent * float64(len(times)) / 100))
	return slices.Sorted(slices.Values(times))[rank-1].Seconds() * 1000
}
