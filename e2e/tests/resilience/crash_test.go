package resilience

// The provider is killed after one of its steps, and before it learns how that step went.

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"capv-rs/e2e/internal/fakes/apiproxy"
	"capv-rs/e2e/internal/fakes/vcenter"
	"capv-rs/e2e/internal/harness"
	"capv-rs/e2e/internal/object"
)

// slowTasks outlast a restart, so that the next run meets them unfinished.
var slowTasks = vcenter.Options{CloneTime: time.Second, TaskTime: 50 * time.Millisecond}

// A killPoint chooses among the provider's steps, which are its Kubernetes writes and vCenter calls, counted from 1.
type killPoint func(count int, step string) bool

func atCount(wanted int) killPoint { return func(count int, _ string) bool { return count == wanted } }
func atStep(wanted string) killPoint {
	return func(_ int, step string) bool { return step == wanted }
}

// A killSwitch kills the provider once.
type killSwitch struct {
	f      *fleet
	unhook func()

	mu       sync.Mutex
	count    int
	disarmed bool
	// step is the one that it was killed after, and down says that it has not been started since.
	step string
	down bool
}

func (f *fleet) armKillSwitch(point killPoint) *killSwitch {
	ks := &killSwitch{f: f}
	after := func(step string) {
		ks.mu.Lock()
		defer ks.mu.Unlock()
		if ks.count++; !ks.disarmed && point(ks.count, step) {
			f.Provider.Kill()
			ks.step, ks.down, ks.disarmed = step, true, true
		}
	}
	ks.unhook = f.API.AfterWrite(func(call apiproxy.Call) { after(call.Verb + " " + call.Target()) })
	f.VCenter.AfterCall(func(request vcenter.Request) { after(request.Method) })
	return ks
}

// restartIfKilled starts the provider if the switch has killed it.
func (ks *killSwitch) restartIfKilled() {
	ks.mu.Lock()
	down := ks.down
	ks.down = false
	ks.mu.Unlock()
	if down {
		ks.f.StartProvider(ks.f.flags...)
	}
}

// disarm leaves the provider running, and returns the step that it was killed after, if any.
func (ks *killSwitch) disarm() string {
	ks.unhook()
	ks.f.VCenter.AfterCall(nil)
	ks.mu.Lock()
	ks.disarmed = true
	ks.mu.Unlock()
	ks.restartIfKilled()
	return ks.step
}

// runWithKill acts, and waits for done across a kill at the point. It returns the step of the kill, if it came to that.
func (f *fleet) runWithKill(point killPoint, act func(), done func() error) string {
	f.t.Helper()
	ks := f.armKillSwitch(point)
	act()
	f.Eventually("the work to be done despite the kill", func() error {
		ks.restartIfKilled()
		if err := done(); err != nil {
			ks.mu.Lock()
			defer ks.mu.Unlock()
			return fmt.Errorf("killed after %q: %w", ks.step, err)
		}
		return nil
	})
	return ks.disarm()
}

// lifeWithKills creates and deletes a machine with a kill in each half, and returns the steps of the kills.
func (f *fleet) lifeWithKills(suffix string, creating, deleting killPoint) (inCreate, inDelete string) {
	f.t.Helper()
	// A fresh process has every lookup still to do.
	f.RestartProvider(f.flags...)
	name := f.cluster.Name + "-" + suffix
	inCreate = f.runWithKill(creating, func() { f.add(suffix) }, func() error { return f.isUp(name) })
	vm := f.waitUp(name)
	harness.Equal(f.t, "the VMs", f.VMNames(), []string{name})
	volume, err := f.VCenter.AttachForeignDisk(vm.ID)
	f.Must(err)

	inDelete = f.runWithKill(deleting, func() { f.Delete(object.Machine, name) }, func() error { return f.isGone(name) })
	harness.Equal(f.t, "the VMs left", f.VMNames(), nil)
	f.requireDestroyed(vm)
	harness.Equal(f.t, "the number of clones", f.clones(name), 1)
	harness.Equal(f.t, "the foreign disk exists", f.VCenter.FileExists(volume), true)
	harness.Equal(f.t, "the Node is gone", f.Node(harness.SharedWorkload, name) == nil, true)
	if f.t.Failed() {
		f.t.Fatalf("that was with kills after %q and %q", inCreate, inDelete)
	}
	return inCreate, inDelete
}

func TestAKillAfterTheRiskiestStepsLosesNothing(t *testing.T) {
	t.Parallel()
	f := newFleet(t, slowTasks)
	for i, steps := range [][2]string{
		{"patch vspheremachines", "patch vspherevms"},
		{"create vspherevms", "delete vspherevms"},
		{"create ipaddressclaims", powerOffTask},
		{cloneTask, destroyTask},
		{reconfigTask, reconfigTask},
		{powerOnTask, "patch ipaddressclaims"},
	} {
		inCreate, inDelete := f.lifeWithKills(fmt.Sprint("k", i), atStep(steps[0]), atStep(steps[1]))
		harness.Equal(t, "the steps of the kills", [2]string{inCreate, inDelete}, steps)
	}
}

// It kills after the first step of each half, then after the second, and so on until there is none left.
func TestSweepOfKills(t *testing.T) {
	if !exhaustive {
		t.Skip("`make e2e-sweep` runs this; TestAKillAfterTheRiskiestStepsLosesNothing is its sample")
	}
	t.Parallel()
	var next atomic.Int32
	var mu sync.Mutex
	kills := map[string]int{}
	t.Cleanup(func() {
		total := 0
		var lines []string
		for _, step := range slices.Sorted(maps.Keys(kills)) {
			total += kills[step]
			lines = append(lines, fmt.Sprintf("%3d %s", kills[step], step))
		}
		t.Logf("%d kill points:\n%s", total, strings.Join(lines, "\n"))
		for _, step := range []string{"create: " + cloneTask, "create: " + powerOnTask, "delete: " + destroyTask} {
			harness.Equal(t, "the sweep reached "+step, kills[step] > 0, true)
		}
	})
	for lane := range 3 {
		t.Run(fmt.Sprint("lane ", lane), func(t *testing.T) {
			t.Parallel()
			f := newFleet(t, slowTasks)
			for {
				count := int(next.Add(1))
				inCreate, inDelete := f.lifeWithKills(fmt.Sprint("k", count), atCount(count), atCount(count))
				if inCreate == "" && inDelete == "" {
					return
				}
				mu.Lock()
				for half, step := range map[string]string{"create: ": inCreate, "delete: ": inDelete} {
					if step != "" {
						kills[half+step]++
					}
				}
				mu.Unlock()
			}
		})
	}
}
