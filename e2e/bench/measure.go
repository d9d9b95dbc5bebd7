package bench

// Waits for a phase to end, and measures its cost.

import (
	"errors"
	"fmt"
	"maps"
	"time"
)

const (
	// A wait fails when it has made no progress for this long.
	stalled = 5 * time.Minute
	// longestSettling ends a phase under a provider that never falls quiet.
	longestSettling = time.Minute
	progressEvery   = 10 * time.Second
)

// await polls until count reaches want.
func (b *testbed) await(what string, want int, count func() (int, error)) error {
	last, moved, shown := 0, time.Now(), time.Now()
	for {
		now, err := count()
		if err != nil || now >= want {
			return err
		}
		if now != last {
			last, moved = now, time.Now()
		} else if time.Since(moved) > stalled {
			return fmt.Errorf("stuck at %d of %d %s", now, want, what)
		}
		if time.Since(shown) > progressEvery {
			shown = time.Now()
			b.say("%d of %d %s", now, want, what)
		}
		if err := b.sleep(20 * time.Millisecond); err != nil {
			return err
		}
	}
}

// sleep fails if the run is interrupted or the provider has ended.
func (b *testbed) sleep(duration time.Duration) error {
	select {
	case <-b.ctx.Done():
		return b.ctx.Err()
	case <-time.After(duration):
	}
	if b.manager != nil && b.manager.Exited() != nil {
		return b.manager.Failure("ended with " + b.manager.Exited().String())
	}
	return nil
}

// settle waits until the provider has been quiet for a while, but no longer than limit.
func (b *testbed) settle(limit time.Duration) error {
	_, err := b.lastActivity(limit)
	return err
}

// lastActivity is settle, and says when the quiet began.
func (b *testbed) lastActivity(limit time.Duration) (time.Time, error) {
	last, moved := -1, time.Now()
	for start := moved; time.Since(moved) < b.Quiet && time.Since(start) < limit; {
		if err := b.audit.catchUp(); err != nil {
			return moved, err
		}
		// Guests that are never silent keep the change stream busy.
		if now := b.audit.activity + b.vc.TotalCalls() - b.vc.Calls()["WaitForUpdatesEx"]; now != last {
			last, moved = now, time.Now()
		}
		if err := b.sleep(100 * time.Millisecond); err != nil {
			return moved, err
		}
	}
	return moved, nil
}

// totals is the cost of everything so far.
func (b *testbed) totals() (Cost, error) {
	provider, providerErr := b.providerUsage()
	server, serverErr := usageOf(b.server.Process.PID())
	err := errors.Join(providerErr, serverErr, b.audit.catchUp())
	return Cost{
		CallsByMethod: b.vc.Calls(), WritesByResource: maps.Clone(b.audit.writes), Conflicts: b.audit.conflicts, Reads: b.audit.reads,
		CPU: b.spentCPU + provider.cpu, APIServerCPU: server.cpu, PeakMiB: provider.peakMiB,
	}, err
}

// measure returns the cost of act, which says how long its goal took.
func (b *testbed) measure(name string, act func() (time.Duration, error)) (*Cost, error) {
	b.say("%s", name)
	before, err := b.totals()
	if err != nil {
		return nil, err
	}
	took, err := act()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	after, err := b.totals()
	if err != nil {
		return nil, err
	}
	cost := after.since(before)
	cost.Seconds = took.Seconds()
	b.say("%s: %.1f s, %d calls, %d writes, %.2f s of CPU, %.1f MiB", name, cost.Seconds, cost.Calls, cost.Writes, cost.CPU, cost.PeakMiB)
	return cost, nil
}

// measureSettled times reach, and counts until the provider is quiet.
func (b *testbed) measureSettled(name string, reach func() error) (*Cost, error) {
	return b.measure(name, func() (time.Duration, error) {
		start := time.Now()
		if err := reach(); err != nil {
			return 0, err
		}
		took := time.Since(start)
		return took, b.settle(longestSettling)
	})
}

func (c Cost) since(before Cost) *Cost {
	c.CallsByMethod, c.Calls = growth(c.CallsByMethod, before.CallsByMethod)
	c.WritesByResource, c.Writes = growth(c.WritesByResource, before.WritesByResource)
	c.Conflicts -= before.Conflicts
	c.Reads -= before.Reads
	c.CPU -= before.CPU
	c.APIServerCPU -= before.APIServerCPU
	return &c
}

func growth(after, before map[string]int) (grown map[string]int, total int) {
	grown = map[string]int{}
	for name, count := range after {
		if more := count - before[name]; more > 0 {
			grown[name] = more
			total += more
		}
	}
	return grown, total
}
