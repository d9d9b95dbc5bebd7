// Package swap tests changing between CAPV and capv-rs under running clusters.
package swap

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"capv-rs/e2e/internal/fakes/vcenter"
	"capv-rs/e2e/internal/fixture"
	"capv-rs/e2e/internal/harness"
	"capv-rs/e2e/internal/object"
)

func TestMain(m *testing.M) { harness.Main(m) }

// A scene is a cluster that is at work when its provider changes.
type scene struct {
	*harness.World
	t       *testing.T
	cluster *fixture.Cluster
	// settled are the machines that a swap must leave alone.
	settled []string
}

func pooled() object.Map { return fixture.Devices(fixture.FromPools(vcenter.Network, "pool")) }

func newScene(t *testing.T, w *harness.World) *scene {
	w.Create(fixture.Pool("pool", "192.0.2.1", "192.0.2.10", "192.0.2.11", "192.0.2.12", "192.0.2.13", "192.0.2.14"))
	cluster := w.CreateCluster()
	first := cluster.ControlPlane("first", pooled())
	w.Run(first)
	return &scene{World: w, t: t, cluster: cluster, settled: []string{first.Name}}
}

// facts is what must not change about the settled machines.
func (s *scene) facts() (facts []any) {
	for _, name := range s.settled {
		vm := s.VM(name)
		facts = append(facts, s.Get(object.Machine, name).GetUID(), s.Get(object.VSphereMachine, name).Get("status.addresses"),
			vm.ID, vm.Power, vm.ExtraConfig["guestinfo.metadata"])
	}
	return facts
}

// swap leaves one machine half built and one half deleted, and has change replace the provider.
func (s *scene) swap(name string, change func(letTasksEnd func())) {
	doomed, halfway := s.cluster.Worker(name+"-doomed", pooled()), s.cluster.Worker(name+"-halfway", pooled())
	s.Run(doomed)
	doomedID, before := s.VM(doomed.Name).ID, s.facts()
	for _, method := range []string{"CloneVM_Task", "PowerOffVM_Task"} {
		s.VCenter.Inject(vcenter.Fault{Kind: vcenter.BlockTask, Method: method})
	}
	started := len(s.VCenter.Tasks())
	s.Delete(object.Machine, doomed.Name)
	s.Create(halfway)
	s.Until("a clone and a power-off to run", func() bool { return len(s.VCenter.Tasks()) == started+2 })
	s.WaitFor(object.VSphereVM, halfway.Name, func(o object.Object) error {
		return harness.Expect(o.Str("status.taskRef") != "", "it has no taskRef")
	})

	change(s.VCenter.ClearFaults)
	s.WaitRunning(halfway.Name)
	s.WaitGone(object.Machine, doomed.Name)
	s.WaitGone(object.IPAddressClaim, doomed.Name+"-0-0")

	var tasks []string
	for _, task := range s.VCenter.Tasks()[started+2:] {
		tasks = append(tasks, task.Method+" "+task.Entity)
	}
	halfwayID := s.VM(halfway.Name).ID
	want := []string{"Destroy_Task " + doomedID, "PowerOnVM_Task " + halfwayID, "ReconfigVM_Task " + halfwayID}
	s.equal("the tasks after the swap", slices.Sorted(slices.Values(tasks)), want)
	s.equal("the settled machines", s.facts(), before)
	s.settled = append(s.settled, halfway.Name)
	s.equal("the VMs", s.VMNames(), slices.Sorted(slices.Values(s.settled)))
}

func (s *scene) end() {
	s.DeleteCluster(s.cluster.Name)
	s.equal("the VMs at the end", len(s.VMNames()), 0)
}

func (s *scene) equal(what string, got, want any) {
	s.t.Helper()
	if diff := cmp.Diff(object.Plain(want), object.Plain(got)); diff != "" {
		s.t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// unmark takes off everything that CAPV would not have written.
func (s *scene) unmark() {
	for _, vm := range s.VCenter.VMs() {
		s.Must(s.VCenter.SetExtraConfig(vm.ID, map[string]string{"capv-rs.stamp": "", "capv-rs.disks": ""}))
	}
	s.Patch(object.Secret, s.cluster.Credentials.GetName(), object.Labels(object.Ours+"credentials", nil))
	for _, kind := range []object.Kind{object.VSphereMachine, object.VSphereVM} {
		for _, name := range s.List(kind).Names() {
			for _, mark := range []string{"stamp", "instance-uuid"} {
				s.Patch(kind, name, object.Annotations(object.Ours+mark, nil))
			}
		}
	}
}

func TestWhatCAPVLeavesIsTakenOverWithoutATask(t *testing.T) {
	s := newScene(t, harness.New(t))
	s.swap("in", func(letTasksEnd func()) {
		s.StopProvider()
		letTasksEnd()
		s.Until("the clone to end", func() bool { return len(s.VMNames()) == 3 })
		s.unmark()
		s.API.Reset()
		s.StartProvider()
	})
	s.Settle()
	for _, call := range s.API.Calls().Writes() {
		if call.Name == s.settled[0] {
			t.Errorf("a settled machine was written: %s", call)
		}
	}

	// Without a record of which disks are its own, a volume must still outlive the VM.
	volume, err := s.VCenter.AttachForeignDisk(s.VM(s.settled[0]).ID)
	s.Must(err)
	s.end()
	s.equal("the volume exists", s.VCenter.FileExists(volume), true)
}
