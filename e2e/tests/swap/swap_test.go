// Package swap tests changing between CAPV and capv-rs under running clusters.
package swap

import (
	"testing"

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

func fromPool() object.Map { return fixture.Devices(fixture.FromPools(vcenter.Network, "pool")) }

func newScene(t *testing.T, w *harness.World, cluster *fixture.Cluster) *scene {
	w.Create(fixture.Pool("pool", "192.0.2.1", "192.0.2.10", "192.0.2.11", "192.0.2.12", "192.0.2.13", "192.0.2.14"))
	w.StartCluster(cluster)
	first := cluster.ControlPlane("first", fromPool())
	w.Run(first)
	return &scene{World: w, t: t, cluster: cluster, settled: []string{first.Name}}
}

// snapshot is what must not change about the settled machines.
func (s *scene) snapshot() (facts []any) {
	for _, name := range s.settled {
		vm := s.VM(name)
		facts = append(facts, s.Get(object.Machine, name).GetUID(), s.Get(object.VSphereMachine, name).Get("status.addresses"),
			vm.ID, vm.Power, vm.ExtraConfig["guestinfo.metadata"])
	}
	return facts
}

// swap leaves one machine half built and one half deleted, and has change replace the provider.
func (s *scene) swap(name string, change func(letTasksEnd func())) {
	deleted, created := s.cluster.Worker(name+"-doomed", fromPool()), s.cluster.Worker(name+"-halfway", fromPool())
	// A task that erased its bootstrap data could run into the count below.
	deleted.Infra.Annotate(object.EraseBootstrapData, "false")
	s.Run(deleted)
	deletedID, before := s.VM(deleted.Name).ID, s.snapshot()
	for _, method := range []string{"CloneVM_Task", "PowerOffVM_Task"} {
		s.VCenter.Inject(vcenter.Fault{Kind: vcenter.BlockTask, Method: method})
	}
	started := len(s.VCenter.Tasks())
	s.Delete(object.Machine, deleted.Name)
	s.Create(created)
	s.Until("a clone and a power-off to run", func() bool { return len(s.VCenter.Tasks()) == started+2 })
	s.WaitFor(object.VSphereVM, created.Name, func(o object.Object) error {
		return harness.Expect(o.Str("status.taskRef") != "", "it has no taskRef")
	})

	change(s.VCenter.ClearFaults)
	s.WaitRunning(created.Name)
	s.WaitGone(object.Machine, deleted.Name)
	s.WaitGone(object.IPAddressClaim, deleted.Name+"-0-0")

	var tasks []string
	for _, task := range s.VCenter.Tasks()[started+2:] {
		tasks = append(tasks, task.Method+" "+task.Entity)
	}
	createdID := s.VM(created.Name).ID
	want := []string{"Destroy_Task " + deletedID, "PowerOnVM_Task " + createdID, "ReconfigVM_Task " + createdID}
	harness.EqualJSON(s.t, "the tasks after the swap", harness.Sorted(tasks...), want)
	harness.EqualJSON(s.t, "the settled machines", s.snapshot(), before)
	s.settled = append(s.settled, created.Name)
	harness.EqualJSON(s.t, "the VMs", s.VMNames(), harness.Sorted(s.settled...))
}

func (s *scene) end() {
	s.DeleteCluster(s.cluster.Name)
	harness.EqualJSON(s.t, "the VMs at the end", len(s.VMNames()), 0)
}

// unmark removes the labels, annotations and extraConfig keys that only capv-rs writes.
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
	w := harness.New(t)
	cluster := w.NewCluster()
	// Until the swap, the provider stands in for CAPV, which erases no bootstrap data.
	cluster.Infra.Annotate(object.EraseBootstrapData, "false")
	s := newScene(t, w, cluster)
	s.swap("in", func(letTasksEnd func()) {
		s.StopProvider()
		letTasksEnd()
		s.Until("the clone to end", func() bool { return len(s.VMNames()) == 3 })
		s.unmark()
		s.Patch(object.VSphereCluster, cluster.Name, object.Annotations(object.EraseBootstrapData, nil))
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
	harness.EqualJSON(s.t, "the volume exists", s.VCenter.FileExists(volume), true)
}
