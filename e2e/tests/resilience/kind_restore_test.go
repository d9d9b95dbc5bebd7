//go:build kind

package resilience

// Moves and restores. Each waits out the Deployment's own --vm-takeover-delay.

import (
	"slices"
	"testing"

	"capv-rs/e2e/internal/harness"
	"capv-rs/e2e/internal/install"
	"capv-rs/e2e/internal/kind"
	"capv-rs/e2e/internal/object"
)

// runningFleet has a control plane machine and a worker.
func runningFleet(t *testing.T, w *kind.World) *fleet {
	f := planFleetIn(t, w.World)
	f.StartCluster(f.cluster)
	f.addControlPlane()
	f.addDeployment(1)
	return f
}

// lose removes the namespace as if the management cluster were gone: no controller gets to act on a deletion.
func (f *fleet) lose() {
	f.t.Helper()
	f.SetPaused(f.cluster.Name, true)
	for _, o := range f.List(object.VSphereCluster, object.MachineDeployment, object.MachineSet, object.Machine, object.VSphereMachine, object.VSphereVM) {
		f.WaitCondition(object.Kind{APIVersion: o.GetAPIVersion(), Name: o.GetKind()}, o.GetName(), "Paused", "True", "")
	}
	f.Delete(object.Namespace, f.Namespace)
	// The Cluster goes last, so that its pause covers the others.
	for _, kind := range slices.Backward(object.ClusterKinds) {
		for _, name := range f.List(kind).Names() {
			f.ForceDelete(kind, name)
		}
	}
	f.WaitGone(object.Namespace, f.Namespace)
}

// The other management cluster is one of processes, with the image's binary as its provider.
func TestKindMovesAClusterThereAndBack(t *testing.T) {
	t.Parallel()
	source := planFleetIn(t, kind.New(t).World)
	// clusterctl moves only to a cluster that has the same providers.
	_, err := install.Init(harness.Local(t), secondManagement)
	source.Must(err)
	moveThereAndBack(t, source, source.prepareMove())
}

func TestKindRestoresItsOwnBackup(t *testing.T) {
	t.Parallel()
	f := runningFleet(t, kind.New(t))
	before := f.snapshot()
	backup, _ := f.Backup(f.cluster.Name)
	f.lose()
	harness.Mentions(t, "the restore", f.Restore(backup), "Restored.")
	f.requireUnchanged(before)
	f.deleteClusterAndCheck()
}

// It follows the manual: pause, back up, restore and unpause.
func TestKindIsRestoredByVelero(t *testing.T) {
	t.Parallel()
	w := kind.New(t)
	velero := w.StartVelero()
	f := runningFleet(t, w)
	before := f.snapshot()
	f.SetPaused(f.cluster.Name, true)
	velero.Complete("Backup", Map{"includedNamespaces": List{f.Namespace}})
	f.lose()
	velero.Complete("Restore", Map{"backupName": f.Namespace})
	harness.Equal(t, "the restore that made the Cluster", f.Get(object.Cluster, f.cluster.Name).GetLabels()["velero.io/restore-name"], f.Namespace)
	f.SetPaused(f.cluster.Name, false)
	f.requireUnchanged(before)
	f.deleteClusterAndCheck()
}
