package bench

// Measures whether the provider's cost grows with unrelated objects, or over time.

import (
	"context"
	"fmt"
	"strings"

	"capv-rs/e2e/internal/fixture"
)

const (
	unrelatedObjects = 2000
	secretBytes      = 100_000
	churnRounds      = 10
)

// Unrelated is the creation of one cluster's machines by a new process, before and after unrelated
// Secrets and VMs are added.
type Unrelated struct {
	Machines int   `json:"machines"`
	Objects  int   `json:"secretsAndVMsEach"`
	Before   *Cost `json:"before"`
	After    *Cost `json:"after"`
	// ArrivalMiB is how far adding them raised the peak of the process that was running then.
	ArrivalMiB float64 `json:"arrivalMiB"`
}

// Unrelated measures what others' Secrets and VMs cost.
func (r Runner) Unrelated(ctx context.Context) (*Unrelated, error) {
	result := &Unrelated{Machines: machinesPerCluster, Objects: unrelatedObjects}
	return result, r.onTestbed(ctx, "unrelated objects", func(b *testbed) (err error) {
		if err := b.fleet.addClusters(1); err != nil {
			return err
		}
		afresh := func() ([]*fixture.Machine, *Cost, error) {
			if _, err := b.measureSettled("restart", func() error { return b.start() }); err != nil {
				return nil, nil, err
			}
			return b.createInTurn(result.Machines)
		}
		var machines []*fixture.Machine
		if machines, result.Before, err = afresh(); err != nil {
			return err
		}
		arrival, err := b.measureSettled("adding Secrets and VMs", b.addUnrelated)
		if err != nil {
			return err
		}
		result.ArrivalMiB = arrival.PeakMiB - result.Before.PeakMiB
		if _, err := b.deleteMachines(machines); err != nil {
			return err
		}
		_, result.After, err = afresh()
		return err
	})
}

// createInTurn makes one machine after the other. Machines made together share a varying number of reads,
// which would hide a difference of one call.
func (b *testbed) createInTurn(count int) (machines []*fixture.Machine, cost *Cost, err error) {
	cost, err = b.measureSettled("create", func() error {
		for range count {
			one, err := b.fleet.addMachines(1)
			if err != nil {
				return err
			}
			machines = append(machines, one...)
		}
		return b.fleet.expectVMs(machines, 1)
	})
	return machines, cost, err
}

func (b *testbed) addUnrelated() error {
	data := map[string]string{"release": strings.Repeat("x", secretBytes)}
	var names []string
	for i := range unrelatedObjects {
		names = append(names, fmt.Sprintf("unrelated-%d", i))
	}
	if err := each(names, clients, func(name string) error { return b.fleet.create(fixture.Secret(name, data)) }); err != nil {
		return err
	}
	return b.vc.AddUnrelatedVMs(unrelatedObjects)
}

// Churn is what one process uses after each round of creating and deleting machines.
type Churn struct {
	Machines int         `json:"machines"`
	Rounds   []Resources `json:"rounds"`
}

// Resources is what a provider uses while it has no machine.
type Resources struct {
	ResidentMiB float64 `json:"residentMiB"`
	// Tasks are asynchronous tasks, or goroutines.
	Tasks   int `json:"tasks"`
	Threads int `json:"threads"`
	Sockets int `json:"sockets"`
	// Members are the VMs and vCenter tasks that its change stream follows.
	Members int `json:"streamMembers"`
}

// Churn fills in churn, whose Machines says how many, round by round.
func (r Runner) Churn(ctx context.Context, churn *Churn) error {
	return r.onTestbed(ctx, "churn", func(b *testbed) error {
		if err := b.fleet.addClusters(clustersFor(churn.Machines)); err != nil {
			return err
		}
		for round := range churnRounds {
			machines, err := b.fleet.addMachines(churn.Machines)
			if err != nil {
				return err
			}
			if _, err := b.deleteMachines(machines); err != nil {
				return err
			}
			resources, err := b.resources()
			if err != nil {
				return err
			}
			churn.Rounds = append(churn.Rounds, resources)
			b.say("round %d of %d: %+v", round+1, churnRounds, resources)
		}
		return nil
	})
}

func (b *testbed) resources() (Resources, error) {
	used, err := usageOf(b.manager.PID())
	if err != nil {
		return Resources{}, err
	}
	resources := Resources{ResidentMiB: used.residentMiB, Threads: used.threads, Sockets: sockets(b.manager.PID())}
	for _, count := range b.vc.ViewMembers() {
		resources.Members += count
	}
	metrics, err := b.providerMetrics()
	if err != nil {
		return Resources{}, err
	}
	if resources.Tasks = int(metrics.Sum("capv_async_tasks") + metrics.Sum("go_goroutines")); resources.Tasks == 0 {
		return Resources{}, fmt.Errorf("%s reports neither capv_async_tasks nor go_goroutines", b.Provider.Name)
	}
	return resources, nil
}
