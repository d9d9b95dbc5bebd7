package custody

// A disk that is not the VM's own outlives it, and is reported.

import (
	"testing"

	"capv-rs/e2e/internal/fakes/vcenter"
	"capv-rs/e2e/internal/harness"
	"capv-rs/e2e/internal/object"
)

func TestADiskThatIsNotTheVMsOwnSurvivesAndIsNamed(t *testing.T) {
	t.Parallel()
	linked := Map{"template": vcenter.SnapshotTemplate, "cloneMode": "linkedClone"}
	for _, c := range []struct {
		name string
		spec Map
		// attach gives the VM the disk that must survive, and returns its file.
		attach func(s *site, vm vcenter.VM) (string, error)
	}{
		{"a volume", nil, func(s *site, vm vcenter.VM) (string, error) { return s.VCenter.AttachForeignDisk(vm.ID) }},
		{"a volume, under a snapshot", nil, func(s *site, vm vcenter.VM) (string, error) {
			file, err := s.VCenter.AttachForeignDisk(vm.ID)
			s.Must(err)
			return file, s.VCenter.TakeSnapshot(vm.ID)
		}},
		{"a linked sibling's, which has the same UUID", linked, func(s *site, vm vcenter.VM) (string, error) {
			sibling := s.run("b", linked)
			harness.Equal(s.t, "the UUID of the sibling's disk", sibling.Disks[0].UUID, vm.Disks[0].UUID)
			return s.VCenter.AttachDiskOf(vm.ID, sibling.ID)
		}},
		{"a data disk that has become first-class", Map{"dataDisks": List{Map{"name": "data", "sizeGiB": 1}}}, func(s *site, vm vcenter.VM) (string, error) {
			return vm.Disks[1].File, s.VCenter.MakeFirstClass(vm.ID, vm.Disks[1].Key)
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t)
			vm := s.run("a", c.spec)
			file, err := c.attach(s, vm)
			s.Must(err)
			s.remove(vm.Name)
			vm.Disks = vm.Disks[:1]
			s.waitDestroyed(vm)
			harness.Equal(t, "whether "+file+" exists", s.VCenter.FileExists(file), true)
			harness.Mentions(t, "the Event", s.WaitEvent(object.VSphereMachine, vm.Name, "DiskDetached").Str("message"), file)
		})
	}
}

func TestAVolumeIsNotDestroyedWhenASnapshotCannotBeRemoved(t *testing.T) {
	t.Parallel()
	const privilege = "VirtualMachine.State.RemoveSnapshot"
	s := newSite(t)
	vm := s.run("a")
	file, err := s.VCenter.AttachForeignDisk(vm.ID)
	s.Must(err)
	s.Must(s.VCenter.TakeSnapshot(vm.ID))
	for _, method := range []string{"RemoveAllSnapshots_Task", "RemoveSnapshot_Task"} {
		s.VCenter.Inject(vcenter.Fault{Kind: vcenter.Refuse, Method: method, Privilege: privilege})
	}
	s.Delete(object.Machine, vm.Name)
	s.WaitCondition(object.VSphereMachine, vm.Name, object.VMProvisioned, "False", "", "napshot")
	harness.Equal(t, "the destroys", s.VCenter.Tasks(destroyTask), []vcenter.Task{})

	s.VCenter.ClearFaults()
	s.waitDestroyed(vm)
	harness.Equal(t, "whether "+file+" exists", s.VCenter.FileExists(file), true)
}
