package resilience

// A seeded mix of work, crashes, faults and other people's VMs, with the invariants checked after every step.

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"capv-rs/e2e/internal/fakes/vcenter"
	"capv-rs/e2e/internal/harness"
	"capv-rs/e2e/internal/object"
)

// A modelMachine is what the test knows of one machine of the run.
type modelMachine struct {
	name string
	// vm is set once the machine has been seen up.
	vm                                  vcenter.VM
	deleted, removed, copied, hasVolume bool
}

type randomRun struct {
	*fleet
	random     *rand.Rand
	machines   []*modelMachine
	foreign    []vcenter.VM
	volumes    []string
	killSwitch *killSwitch
	// namesakes are the machines whose name a foreign VM had first.
	namesakes []string
}

// pick returns a machine that is not deleted and, if up is set, one whose VM the model knows; or nil.
func (r *randomRun) pick(up bool) *modelMachine {
	fit := slices.DeleteFunc(slices.Clone(r.machines), func(s *modelMachine) bool { return s.deleted || up && (s.vm.ID == "" || s.removed) })
	if len(fit) == 0 {
		return nil
	}
	return fit[r.random.IntN(len(fit))]
}

func (r *randomRun) create(nameTaken bool) {
	if len(slices.DeleteFunc(slices.Clone(r.machines), func(s *modelMachine) bool { return s.deleted })) >= 4 {
		r.delete(r.pick(false))
	}
	suffix := fmt.Sprint("r", len(r.machines))
	if name := r.cluster.Name + "-" + suffix; nameTaken {
		r.foreign, r.namesakes = append(r.foreign, r.cloneForeign(vcenter.Foreign{Name: name, PowerOn: true})), append(r.namesakes, name)
	}
	r.machines = append(r.machines, &modelMachine{name: r.add(suffix)})
}

func (r *randomRun) delete(s *modelMachine) {
	if s != nil {
		s.deleted = true
		// Wait for Cluster API to own the VSphereMachine. Otherwise it may delete the Machine alone and leave that behind.
		r.WaitFor(object.VSphereMachine, s.name, func(o object.Object) error {
			return harness.Expect(len(o.GetOwnerReferences()) > 0, "core has not taken it")
		})
		r.Delete(object.Machine, s.name)
	}
}

func (r *randomRun) disarm() {
	if r.killSwitch != nil {
		r.killSwitch.disarm()
		r.killSwitch = nil
	}
}

// pass lets the provider work for a random time. It varies the interleaving, and no check relies on it.
func (r *randomRun) pass(longest time.Duration) {
	time.Sleep(time.Duration(r.random.Int64N(int64(longest))))
	if r.killSwitch != nil {
		r.killSwitch.restartIfKilled()
	}
}

type randomStep struct {
	name   string
	weight int
	take   func()
}

func (r *randomRun) steps() []randomStep {
	fault := func(kind vcenter.FaultKind) func() {
		return func() {
			methods := []string{cloneTask, cloneTask, reconfigTask, powerOnTask, powerOffTask, destroyTask}
			r.VCenter.Inject(vcenter.Fault{Kind: kind, Method: methods[r.random.IntN(len(methods))], Times: 1})
		}
	}
	onVM := func(act func(*modelMachine)) func() {
		return func() {
			if s := r.pick(true); s != nil {
				act(s)
			}
		}
	}
	steps := []randomStep{
		{"create", 16, func() { r.create(false) }},
		{"delete", 8, func() { r.delete(r.pick(false)) }},
		{"kill now", 4, func() { r.disarm(); r.Provider.Kill(); r.StartProvider(r.flags...) }},
		{"kill soon", 8, func() { r.disarm(); r.killSwitch = r.armKillSwitch(atCount(1 + r.random.IntN(25))) }},
		{"lose a reply", 6, fault(vcenter.LoseReply)},
		{"drop a request", 2, fault(vcenter.Drop)},
		{"fail a task", 3, fault(vcenter.FailTask)},
		{"expire the session", 4, r.VCenter.ExpireSessions},
		{"forget the tasks", 2, r.VCenter.ForgetTasks},
		{"silence", 2, func() { id := r.VCenter.Silence(); r.pass(6 * time.Second); r.VCenter.ClearFault(id) }},
		{"delay a watch", 4, func() {
			r.API.DelayWatches(watchedResources[r.random.IntN(len(watchedResources))], time.Duration(r.random.Int64N(int64(10*time.Second))))
		}},
		{"expire the watches", 2, func() { r.API.ExpireWatches("") }},
		{"create under a taken name", 2, func() { r.create(true) }},
		{"hide and delete", 3, onVM(func(s *modelMachine) {
			r.Must(r.VCenter.Hide(s.vm.ID))
			r.delete(s)
			r.pass(3 * time.Second)
			r.Must(r.VCenter.Unhide(s.vm.ID))
		})},
		{"copy", 3, onVM(func(s *modelMachine) {
			if !s.copied {
				s.copied, r.foreign = true, append(r.foreign, r.copyOf(s.vm))
			}
		})},
		{"attach a disk", 3, onVM(func(s *modelMachine) {
			volume, err := r.VCenter.AttachForeignDisk(s.vm.ID)
			r.Must(err)
			s.hasVolume, r.volumes = true, append(r.volumes, volume)
		})},
		{"move", 2, onVM(func(s *modelMachine) {
			r.Must(r.VCenter.Move(s.vm.ID, fmt.Sprint(vcenter.Folder, "/f", r.random.Uint32())))
		})},
		{"destroy in vCenter", 2, onVM(func(s *modelMachine) {
			// The volume would go with it, through no fault of the provider's.
			if !s.hasVolume {
				s.removed = true
				r.Must(r.VCenter.Destroy(s.vm.ID))
			}
		})},
	}
	if exhaustive {
		steps = append(steps, randomStep{"restart the API server", 1, func() { r.disarm(); r.restartAPIServer(func() {}) }})
	}
	return steps
}

var watchedResources = []string{"", "clusters", "machines", "vspheremachines", "vspherevms", "ipaddressclaims"}

// checkAlways asserts what holds at every moment.
func (r *randomRun) checkAlways() {
	r.t.Helper()
	// Read first: a VM that exists after its objects were seen gone has outlived them.
	objects := r.List(object.VSphereVM, object.IPAddress).Names()
	vms := slices.DeleteFunc(r.VCenter.VMs(), func(vm vcenter.VM) bool {
		return slices.ContainsFunc(r.foreign, func(foreign vcenter.VM) bool { return foreign.ID == vm.ID })
	})
	for _, s := range r.machines {
		if clones := r.clones(s.name); clones > 1 || clones > 0 && slices.Contains(r.namesakes, s.name) {
			r.t.Errorf("%s was cloned %d times", s.name, clones)
		}
		exists := slices.ContainsFunc(vms, func(vm vcenter.VM) bool { return vm.Name == s.name })
		if s.vm.ID != "" && exists && !(slices.Contains(objects, s.name) && slices.Contains(objects, s.name+"-0-0")) {
			r.t.Errorf("the VM %s has outlived its VSphereVM or its address", s.name)
		}
	}
	for _, task := range r.VCenter.Tasks(powerOffTask, destroyTask) {
		if !slices.ContainsFunc(r.machines, func(s *modelMachine) bool { return s.name == task.Name && s.deleted }) {
			r.t.Errorf("%s on %s, whose Machine was not deleted", task.Method, task.Name)
		}
	}
	for _, vm := range r.foreign {
		r.requireUntouched(vm)
	}
	for _, volume := range r.volumes {
		harness.Equal(r.t, volume+" exists", r.VCenter.FileExists(volume), true)
	}
}

// converge ends the faults, and requires that the provider then reaches the model's state by itself.
func (r *randomRun) converge() {
	r.t.Helper()
	r.disarm()
	r.VCenter.ClearFaults()
	for _, resource := range watchedResources {
		r.API.DelayWatches(resource, 0)
	}
	var wanted []string
	for _, s := range r.machines {
		switch {
		case s.deleted:
			r.waitGone(s.name)
		case s.removed:
			r.WaitCondition(object.VSphereMachine, s.name, "Ready", "False", "", s.vm.BIOSUUID)
		case slices.Contains(r.namesakes, s.name):
			r.WaitCondition(object.VSphereMachine, s.name, vmProvisioned, "False", "NameTaken")
		default:
			if s.vm.ID == "" {
				s.vm = r.waitUp(s.name)
			}
			r.Eventually(s.name+" to be up", func() error { return r.isUp(s.name) })
			wanted = append(wanted, s.vm.ID)
		}
	}
	for _, vm := range r.foreign {
		wanted = append(wanted, vm.ID)
	}
	var present []string
	for _, vm := range r.VCenter.VMs() {
		present = append(present, vm.ID)
	}
	harness.Equal(r.t, "the VMs", harness.Sorted(present...), harness.Sorted(wanted...))
	r.checkAlways()
}

func TestARandomRunKeepsTheInvariants(t *testing.T) {
	const roundLength = 15
	rounds := 10
	if !exhaustive {
		// The short run leaves the API server alone.
		t.Parallel()
		rounds = 2
	}
	vc := vcenter.Options{CloneTime: 500 * time.Millisecond, TaskTime: 100 * time.Millisecond}
	r := &randomRun{fleet: newFleet(t, vc, "--missing-vm-grace-period=10s", "--vcenter-timeout=3s"), random: seeded(t, 100)}
	var weighted []randomStep
	for _, step := range r.steps() {
		weighted = append(weighted, slices.Repeat([]randomStep{step}, step.weight)...)
	}
	var taken []string
	t.Cleanup(func() { t.Logf("%d steps on %d machines: %s", len(taken), len(r.machines), strings.Join(taken, ", ")) })
	r.create(false)
	r.create(false)
	for range rounds {
		r.converge()
		for range roundLength {
			step := weighted[r.random.IntN(len(weighted))]
			taken = append(taken, step.name)
			step.take()
			r.pass(500 * time.Millisecond)
			if r.checkAlways(); t.Failed() {
				return
			}
		}
	}
	r.converge()
	r.DeleteCluster(r.cluster.Name)
	for _, s := range r.machines {
		s.deleted = true
	}
	r.converge()
	for _, s := range r.machines {
		if s.vm.ID != "" {
			r.requireDestroyed(s.vm)
		}
	}
}
