package bench

// What a very large settled fleet costs, how fast it heals, and how soon a standby takes it over.

import (
	"context"
	"errors"
	"fmt"
	"time"

	"capv-rs/e2e/internal/fixture"
)

const machinesPerLargeCluster = 100

// Large is measured on a fleet that was written straight into etcd and vCenter. Cluster API does not reconcile it,
// and a third process serves the webhooks.
type Large struct {
	Machines int `json:"machines"`
	// Start lasts from the leader's start until it watches every VM.
	Start    *Cost   `json:"start"`
	MedianMs float64 `json:"repairMedianMs"`
	P99Ms    float64 `json:"repairP99Ms"`
	PeakMiB  float64 `json:"peakMiB"`
	// StandbySeconds lasts from the leader's kill until the standby has repaired a finalizer.
	StandbySeconds float64 `json:"standbySeconds"`
}

// Large measures a fleet of this many machines.
func (r Runner) Large(ctx context.Context, machines int) (*Large, error) {
	result := &Large{Machines: machines}
	return result, r.onTestbed(ctx, fmt.Sprintf("settled fleet of %d", machines), func(b *testbed) error {
		seeded, err := b.seed(machines)
		if err != nil {
			return err
		}
		b.Profile.LeaderElects = true
		if result.Start, err = b.measureSettled("start", func() error { return b.startWatching(machines) }); err != nil {
			return err
		}
		if _, err := b.install.Run(b.local.Binary, "standby", b.flags(noWebhooks)...); err != nil {
			return err
		}
		times, err := b.repairInTurn(seeded)
		if err != nil {
			return err
		}
		result.MedianMs, result.P99Ms = percentileMs(times, 50), percentileMs(times, 99)
		used, err := usageOf(b.manager.PID())
		if err != nil {
			return err
		}
		result.PeakMiB = used.peakMiB
		result.StandbySeconds, err = b.failOver(seeded[len(seeded)-1])
		return err
	})
}

func (b *testbed) startWatching(vms int) error {
	if err := b.start(noWebhooks); err != nil {
		return err
	}
	return b.await("VMs watched", vms, func() (int, error) { return b.vc.ViewMembers()["VirtualMachine"], nil })
}

func (b *testbed) failOver(damaged *fixture.Machine) (seconds float64, err error) {
	b.say("killing the leader")
	view, start := b.fleet.vsphereMachines, time.Now()
	repaired := len(view.repaired())
	if err := errors.Join(b.stop(), b.stripFinalizers(damaged)); err != nil {
		return 0, err
	}
	err = b.await("finalizers back", repaired+1, func() (int, error) { return len(view.repaired()), nil })
	return time.Since(start).Seconds(), err
}
