//go:build record

package custody

// Makes the files in testdata again. From the top of the checkout:
//
//	git worktree add ../capv-rs-2.0 cb66521 && cargo build --manifest-path ../capv-rs-2.0/Cargo.toml -p capv-rs
//	CAPV_RS_BINARY=$PWD/../capv-rs-2.0/target/debug/capv-rs go -C e2e test -count=1 -tags record ./tests/custody -run TestRecord

import (
	"os"
	"testing"

	"sigs.k8s.io/yaml"

	"capv-rs/e2e/internal/fakes/vcenter"
	"capv-rs/e2e/internal/object"
)

func TestRecord(t *testing.T) {
	// Each scenario returns the site that is to be recorded.
	for name, scenario := range map[string]func(*site) *site{
		"settled": func(s *site) *site {
			s.Run(s.cluster.ControlPlane("a", fromPool()))
			s.WaitCondition(object.VSphereMachine, "settled-a", "NodeRegistered", "True", "")
			return s
		},
		// Its VM's instance UUID is the UID of a VSphereVM that is no more.
		"restored": func(source *site) *site {
			source.Run(source.cluster.ControlPlane("a", fromPool()))
			s := source.afterItsLoss()
			s.restore(source.backUp())
			s.WaitRunning("restored-a")
			s.WaitCondition(object.VSphereMachine, "restored-a", "NodeRegistered", "True", "")
			return s
		},
		"half-built": func(s *site) *site {
			s.block(powerOnTask)
			s.add("off")
			s.waitRunningTask(powerOnTask)
			release := s.block(cloneTask)
			s.waitReason(s.add("cloned"), "WaitingForClone")
			s.waitRunningTask(cloneTask)
			s.VCenter.Inject(vcenter.Fault{Kind: vcenter.Drop, Method: cloneTask})
			s.WaitExists(object.IPAddress, claimOf(s.add("unsent")))
			s.Provider.Kill()
			release()
			s.Until("the clone to end", func() bool { return len(s.VMNames()) == 2 })
			return s
		},
		"held": func(source *site) *site {
			vm := source.run("a")
			s := source.afterItsLoss()
			s.setPolicy(false)
			s.apply(pausedCopy(source.export()))
			s.waitDeleting(object.VSphereVM, vm.Name)
			s.unpause()
			s.waitReason(vm.Name, "DeletionHeld")
			return s
		},
		// That release held any deletion soon after a restore. No stale owner reference shows this hold.
		"held-by-age": func(source *site) *site {
			vm := source.run("a")
			s := source.afterItsLoss()
			s.restore(source.backUp())
			s.WaitReady(object.VSphereMachine, vm.Name)
			s.Delete(object.Machine, vm.Name)
			s.waitReason(vm.Name, "DeletionHeld")
			return s
		},
		"retained": func(s *site) *site {
			kept, left := s.run("kept"), s.run("left")
			for _, vm := range []vcenter.VM{kept, left} {
				s.Patch(object.VSphereMachine, vm.Name, object.Annotations(onDelete, "retain"))
			}
			s.remove(left.Name)
			s.WaitGone(object.IPAddressClaim, claimOf(left.Name))
			return s
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newRecordedSite(t, name)
			s.setPolicy(false)
			s.start()
			s.createCluster()
			scenario(s).record()
		})
	}
}

func (s *site) record() {
	s.t.Helper()
	if _, err := s.Provider.Metrics(); err == nil {
		s.Settle()
		s.StopProvider()
	}
	recorded := recording{Server: s.VCenter.Server(), Thumbprint: s.VCenter.Thumbprint()}
	for _, o := range s.List(object.ClusterKinds...) {
		o.Merge(Map{"data": nil, "metadata": Map{
			"namespace": nil, "resourceVersion": nil, "generation": nil, "creationTimestamp": nil, "managedFields": nil,
			"deletionGracePeriodSeconds": nil,
		}})
		if o.GetAPIVersion() == object.ClusterAPI {
			o.Set("status", nil)
		}
		recorded.Objects = append(recorded.Objects, o.Object)
	}
	for _, vm := range s.VCenter.VMs() {
		if _, found := vm.ExtraConfig[ownerRecord]; found {
			s.t.Fatal("CAPV_RS_BINARY must be the build of commit cb66521")
		}
		for _, key := range encodedKeys {
			if vm.ExtraConfig[key] != "" {
				vm.ExtraConfig[key] = s.GuestInfo(vm, key)
			}
		}
		recorded.VMs = append(recorded.VMs, recordedVM{
			ID: vm.ID, Name: vm.Name, BIOSUUID: vm.BIOSUUID, InstanceUUID: vm.InstanceUUID, Running: vm.Power == "poweredOn",
			MAC: vm.NICs[0].MAC, DiskUUID: vm.Disks[0].UUID, ExtraConfig: vm.ExtraConfig,
		})
	}
	text, err := yaml.Marshal(recorded)
	s.Must(err)
	const heading = "# Recorded with the build of commit cb66521. record_test.go says how to do that again.\n"
	s.Must(os.WriteFile(recordingFile(s.cluster.Name), append([]byte(heading), text...), 0o644))
}
