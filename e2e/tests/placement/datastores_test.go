package placement

import (
	"strings"
	"testing"

	"capv-rs/e2e/internal/fakes/vcenter"
	"capv-rs/e2e/internal/fixture"
	"capv-rs/e2e/internal/harness"
)

const pod = "/DC0/datastore/pod"

func datastoreOf(w *harness.World, machine *fixture.Machine) string {
	return strings.Trim(strings.Fields(w.VM(machine.Name).Disks[0].File)[0], "[]")
}

func TestStorageDRSChoosesAndMayMoveTheDisks(t *testing.T) {
	w := zonedWorld(t)
	w.Must(w.VCenter.AddDatastoreCluster(pod, "first", "second", "recommended"))
	w.Must(w.VCenter.SetFreeSpace(pod+"/recommended", 100))
	w.VCenter.AddStoragePolicy("bronze", "first", "second")
	z := newZone(w, "a", east)
	z.domain.Set("spec.topology.datastore", "pod")
	w.Create(z)
	cluster := w.StartCluster(zonedCluster(w))
	plain, withPolicy := z.takes(cluster.Worker("plain")), z.takes(cluster.Worker("policy", Map{"storagePolicyName": "bronze"}))
	w.Provision(plain, withPolicy)
	harness.Equal(t, "the datastores", []string{datastoreOf(w, plain), datastoreOf(w, withPolicy)}, []string{"recommended", "second"})

	w.Must(w.VCenter.MoveDisks(w.VM(plain.Name).ID, pod+"/first"))
	moved := w.VM(plain.Name).Disks[0].File
	harness.Equal(t, "whether the moved disk exists", w.VCenter.FileExists(moved), true)
	w.DeleteMachines(plain)
	harness.Equal(t, "whether it outlives its VM", w.VCenter.FileExists(moved), false)
}

func TestWithoutStorageDRSTheRoomiestMemberIsChosen(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.Must(w.VCenter.AddDatastoreCluster(pod, "large", "medium", "small", "closed", "unreached"))
	w.Must(w.VCenter.SetStorageDRS(pod, false))
	// A machine takes 22 GiB, so the second of two finds most room on "medium".
	for name, gib := range map[string]int64{"large": 100, "medium": 90, "small": 30, "closed": 900, "unreached": 900} {
		w.Must(w.VCenter.SetFreeSpace(pod+"/"+name, gib))
	}
	w.Must(w.VCenter.SetMaintenanceMode(pod+"/closed", "inMaintenance"))
	w.Must(w.VCenter.Unmount(east, w.VCenter.IDs()[pod+"/unreached"]))
	cluster := w.StartCluster(w.NewClusterWithoutNodes())
	machines := cluster.Workers(2, Map{"datastore": "pod"})
	w.VCenter.Inject(vcenter.Fault{Kind: vcenter.BlockTask, Method: "CloneVM_Task"})
	w.CreateMachines(machines...)
	w.Until("two clones", func() bool { return len(w.VCenter.Tasks("CloneVM_Task")) == 2 })
	w.VCenter.ClearFaults()
	w.WaitMachinesProvisioned(machines...)
	harness.Equal(t, "the datastores", harness.Sorted(datastoreOf(w, machines[0]), datastoreOf(w, machines[1])), []string{"large", "medium"})

	picky := cluster.Worker("picky", Map{"datastore": "pod", "storagePolicyName": vcenter.StoragePolicy})
	w.Create(picky)
	w.WaitNotProvisioned(picky, "spec.datastore", "has no member", vcenter.StoragePolicy)
}
