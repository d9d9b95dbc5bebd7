package bench

// What must not grow: with objects that are somebody else's, or with time.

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

// Unrelated is the creation of one cluster's machines by a new process, before and after the clutter has come.
type Unrelated struct {
	Machines int   `json:"machines"`
	Objects  int   `json:"secretsAndVMsEach"`
	Before   *Cost `json:"before"`
	After    *Cost `json:"after"`
	// ArrivalMiB is how far the clutter's arrival raised the peak of the process that was running then.
	ArrivalMiB float64 `json:"arrivalMiB"`
}

// Unrelated measures what others' Secrets and VMs cost.
func (r Runner) Unrelated(ctx context.Context) (*Unrelated, error) {
	result := &Unrelated{Machines: machinesPerCluster, Objects: unrelatedObjects}
	return result, r.onBed(ctx, "unrelated objects", func(b *bed) (err error) {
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
		arrival, err := b.measureSettled("adding Secrets and VMs", b.addClutter)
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

// createInTurn makes one machine after the other. Machines made together share reads as their timing happens to allow,
// which would hide a difference of a call.
func (b *bed) createInTurn(count int) (machines []*fixture.Machine, cost *Cost, err error) {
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

func (b *bed) addClutter() error {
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

// Churn is what one process holds after each round of creating and deleting machines.
type Churn struct {
	Machines int    `json:"machines"`
	Rounds   []Held `json:"rounds"`
}

// Held is what a provider holds while it has no machine.
type Held struct {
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
	return r.onBed(ctx, "churn", func(b *bed) error {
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
			held, err := b.held()
			if err != nil {
				return err
			}
			churn.Rounds = append(churn.Rounds, held)
			b.say("round %d of %d: %+v", round+1, churnRounds, held)
		}
		return nil
	})
}

func (b *bed) held() (Held, error) {
	used, err := usageOf(b.manager.PID())
	if err != nil {
		return Held{}, err
	}
	held := Held{ResidentMiB: used.residentMiB, Threads: used.threads, Sockets: sockets(b.manager.PID())}
	for _, count := range b.vc.ViewMembers() {
		held.Members += count
	}
	metrics, err := b.providerMetrics()
	if err != nil {
		return Held{}, err
	}
	if held.Tasks = int(metrics.Sum("capv_async_tasks") + metrics.Sum("go_goroutines")); held.Tasks == 0 {
		return Held{}, fmt.Errorf("%s reports neither capv_async_tasks nor go_goroutines", b.Provider.Name)
	}
	return held, nil
}
