package bench

// The workload: create, restart, idle through resyncs, delete.

import (
	"context"
	"fmt"
	"time"

	"capv-rs/e2e/internal/fixture"
)

// Life fills in life, whose Machines says how many, phase by phase. If repair is not nil, it is measured on the
// same fleet before the deletion.
func (r Runner) Life(ctx context.Context, life *Life, repair *Repair) error {
	life.Provider = r.Provider.Name
	return r.onTestbed(ctx, fmt.Sprintf("fleet of %d", life.Machines), func(b *testbed) (err error) {
		life.Clusters, err = b.measureSettled("clusters", func() error { return b.fleet.addClusters(clustersFor(life.Machines)) })
		if err != nil {
			return err
		}
		var machines []*fixture.Machine
		if machines, life.Create, err = b.createMachines(life.Machines); err != nil {
			return err
		}
		if life.Restart, err = b.measure("restart", b.restart); err != nil {
			return err
		}
		if life.Idle, err = b.measure("idle", func() (time.Duration, error) { return b.Idle, b.sleep(b.Idle) }); err != nil {
			return err
		}
		if repair != nil {
			if err := b.repair(machines, repair); err != nil {
				return err
			}
		}
		life.Delete, err = b.deleteMachines(machines)
		return err
	})
}

func (b *testbed) createMachines(count int) (machines []*fixture.Machine, cost *Cost, err error) {
	cost, err = b.measureSettled("create", func() (err error) {
		machines, err = b.fleet.addMachines(count)
		return err
	})
	if err == nil {
		err = b.fleet.expectVMs(machines, 1)
	}
	return machines, cost, err
}

func (b *testbed) deleteMachines(machines []*fixture.Machine) (*Cost, error) {
	cost, err := b.measureSettled("delete", func() error { return b.fleet.removeMachines(machines) })
	if err == nil {
		err = b.fleet.expectVMs(machines, 0)
	}
	return cost, err
}

// restart kills the provider and starts it with a short resync. It ends when that is quiet, or at the first resync.
func (b *testbed) restart() (time.Duration, error) {
	start, calls, resync := time.Now(), b.vc.TotalCalls(), b.Idle/2
	if err := b.start("--sync-period=" + resync.String()); err != nil {
		return 0, err
	}
	if err := b.await("first vCenter calls", 1, func() (int, error) { return b.vc.TotalCalls() - calls, nil }); err != nil {
		return 0, err
	}
	end, err := b.lastActivity(max(resync-time.Since(start), b.Quiet))
	return end.Sub(start), err
}
