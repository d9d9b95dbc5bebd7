package machines

import (
	"testing"

	"capv-rs/e2e/internal/fakes/vcenter"
	"capv-rs/e2e/internal/harness"
)

// It takes a minute, after which a task counts as slow.
func TestTasksThatNeverEndStopNoDeletionAndNoOtherAccount(t *testing.T) {
	t.Parallel()
	w := harness.New(t, harness.Flags("--vcenter-task-limit=2"))
	cluster, other := w.StartCluster(w.NewClusterWithoutNodes()), w.NewClusterWithoutNodes()
	other.Credentials.Set("stringData", w.AddAccount("other"))
	doomed := cluster.Worker("doomed")
	w.Provision(doomed)

	w.VCenter.Inject(vcenter.Fault{Kind: vcenter.BlockTask, Method: "CloneVM_Task", Times: 2})
	w.CreateMachines(cluster.Workers(3)...)
	w.Until("the stuck clones to fill the limit", func() bool { return len(w.VCenter.Tasks("CloneVM_Task")) == 3 })
	newcomer := w.StartCluster(other).Worker("a")
	w.Create(newcomer)
	w.DeleteMachines(doomed)
	w.WaitMachinesProvisioned(newcomer)
	harness.Equal(t, "the VMs", w.VMNames(), []string{newcomer.Name})
}
