package placement

import (
	"fmt"
	"testing"

	"capv-rs/e2e/internal/fakes/vcenter"
	"capv-rs/e2e/internal/fixture"
	"capv-rs/e2e/internal/harness"
	"capv-rs/e2e/internal/object"
)

const createFolders = object.Ours + "create-folders"

func hasFolder(w *harness.World, path string) bool { return w.VCenter.IDs()[path] != "" }

func clusterThatCreatesFolders(w *harness.World) *fixture.Cluster {
	cluster := w.NewClusterWithoutNodes()
	cluster.Infra.Annotate(createFolders, "true")
	return w.StartCluster(cluster)
}

func TestFoldersAreMadeOnlyWhenAskedAndRemovedIfOursAndEmpty(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.Must(w.VCenter.AddFolder("/DC0/vm/theirs"))
	cluster := w.StartCluster(w.NewClusterWithoutNodes())
	machines := append(cluster.Workers(3, Map{"folder": "/DC0/vm/theirs/team/nodes"}), cluster.Worker("shared", Map{"folder": "shared/nodes"}))
	w.CreateMachines(machines...)
	w.WaitNotProvisioned(machines[0], "spec.folder", "not found")
	harness.Equal(t, "the folders made unasked", w.VCenter.Calls()["CreateFolder"], 0)

	w.Patch(object.VSphereCluster, cluster.Name, object.Annotations(createFolders, "true"))
	w.WaitMachinesProvisioned(machines...)
	harness.Equal(t, "the folder", w.VM(machines[2].Name).Folder, "/DC0/vm/theirs/team/nodes")
	out, status := w.RunCommand(object.Format(cluster.Worker("new", Map{"folder": "not/yet"}).Objects()...), "check", "-f", "-")
	harness.Equal(t, "the status of check, which printed "+out, status, 0)
	harness.Equal(t, "whether check made the folder", hasFolder(w, "/DC0/vm/not"), false)

	_, err := w.VCenter.CloneForeign(vcenter.Foreign{Name: "guest", Folder: "/DC0/vm/shared"})
	w.Must(err)
	w.RestartProvider()
	w.DeleteCluster(cluster.Name)
	for path, stays := range map[string]bool{"theirs": true, "theirs/team": false, "shared": true, "shared/nodes": false} {
		harness.Equal(t, "whether "+path+" stays", hasFolder(w, "/DC0/vm/"+path), stays)
	}
	harness.Equal(t, "the VMs", w.VMNames(), []string{"guest"})
}

func TestABorrowedAccountRemovesOnlyFoldersThatWereMadeForTheCluster(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.SetFileCredentials(vcenter.Username, vcenter.Password)
	w.Must(w.VCenter.AddFolder("/DC0/vm/theirs"))
	forged := fmt.Sprintf(`[{"kind":"folder","server":%q,"folder":%q,"name":"theirs"}]`, w.VCenter.Server(), w.VCenter.IDs()["/DC0/vm/theirs"])
	cluster := w.NewClusterWithoutNodes().WithManagersAccount()
	cluster.Infra.Annotate(createFolders, "true").Annotate(object.Ours+"created", forged)
	w.StartCluster(cluster)
	w.Provision(cluster.Worker("a", Map{"folder": "ours/nodes"}))
	w.WaitCondition(object.VSphereCluster, cluster.Name, "FoldersCreated", "True", "Created", w.VCenter.IDs()["/DC0/vm/ours/nodes"])
	w.RestartProvider()
	w.DeleteCluster(cluster.Name)
	harness.Equal(t, "whether theirs and ours stay", []bool{hasFolder(w, "/DC0/vm/theirs"), hasFolder(w, "/DC0/vm/ours")}, []bool{true, false})
}

func TestAZonesMissingFolderSuitsOnlyClustersThatCreateFolders(t *testing.T) {
	w := zonedWorld(t)
	lacking, whole := newZone(w, "a", east), newZone(w, "b", west)
	lacking.zone.Set("spec.placementConstraint", Map{"folder": "zoned"})
	w.Create(lacking, whole)
	creating, plain := zonedCluster(w), zonedCluster(w)
	creating.Infra.Annotate(createFolders, "true")
	waitOffered(w, w.StartCluster(creating), lacking.name, whole.name)
	waitOffered(w, w.StartCluster(plain), whole.name)
	machine := lacking.takes(creating.Worker("a"))
	w.Provision(machine)
	harness.Equal(t, "the folder", w.VM(machine.Name).Folder, "/DC0/vm/zoned")
}

func TestAFolderThatStaysDoesNotWaitForOthersClones(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	cluster, other := clusterThatCreatesFolders(w), w.StartCluster(w.NewClusterWithoutNodes())
	w.Provision(cluster.Worker("a", Map{"folder": "new"}))
	_, err := w.VCenter.CloneForeign(vcenter.Foreign{Name: "guest", Folder: "/DC0/vm/new"})
	w.Must(err)
	w.VCenter.Inject(vcenter.Fault{Kind: vcenter.BlockTask, Method: "CloneVM_Task"})
	w.CreateMachines(other.Worker("a"))
	w.Until("the other cluster's clone", func() bool { return len(w.VCenter.Tasks("CloneVM_Task")) == 2 })

	w.Delete(object.Cluster, cluster.Name)
	w.WaitGone(object.Cluster, cluster.Name)
	harness.Equal(t, "the state of the clone", w.VCenter.Tasks("CloneVM_Task")[1].State, "running")
	harness.Equal(t, "whether the folder stays", hasFolder(w, "/DC0/vm/new"), true)
	w.VCenter.ClearFaults()
}

func TestAVSphereVMThatArrivesWhileTheFolderIsRemovedIsDeletedBeforeItsAccountGoes(t *testing.T) {
	t.Parallel()
	w := harness.New(t, harness.Flags("--missing-vm-grace-period=1s"))
	cluster := clusterThatCreatesFolders(w)
	machine := cluster.Worker("a", Map{"folder": "new"})
	w.Provision(machine)
	late := object.New(object.VSphereVM, "late", Map{"spec": w.Get(object.VSphereVM, machine.Name).Get("spec")})
	late.Merge(Map{"spec": Map{"biosUUID": nil, "bootstrapRef": nil, "folder": nil}}).Label("cluster.x-k8s.io/cluster-name", cluster.Name)
	w.VCenter.Inject(vcenter.Fault{Kind: vcenter.BlockTask, Method: "UnregisterAndDestroy_Task"})
	w.Delete(object.Cluster, cluster.Name)
	w.Until("the folder's removal", func() bool { return len(w.VCenter.Tasks("UnregisterAndDestroy_Task")) > 0 })

	w.Create(late)
	w.WaitCondition(object.VSphereVM, "late", "Paused", "False", "")
	w.VCenter.ClearFaults()
	w.WaitNone(object.VSphereVM, object.VSphereCluster, object.Cluster)
	harness.Equal(t, "the VMs left", len(w.VCenter.VMs()), 0)
}

func TestAVMThatArrivesWhileItsFolderIsRemovedKeepsItsFiles(t *testing.T) {
	for name, runs := range map[string]bool{"running": true, "off": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := harness.New(t)
			cluster := clusterThatCreatesFolders(w)
			w.Provision(cluster.Worker("a", Map{"folder": "new"}))
			w.VCenter.Inject(vcenter.Fault{Kind: vcenter.BlockTask, Method: "UnregisterAndDestroy_Task"})
			w.Delete(object.Cluster, cluster.Name)
			w.Until("the folder's removal", func() bool { return len(w.VCenter.Tasks("UnregisterAndDestroy_Task")) > 0 })
			late, err := w.VCenter.CloneForeign(vcenter.Foreign{Name: "late", Folder: "/DC0/vm/new", PowerOn: runs})
			w.Must(err)
			w.VCenter.ClearFaults()
			w.WaitClusterGone(cluster.Name)
			harness.Equal(t, "whether its disk exists", w.VCenter.FileExists(late.Disks[0].File), true)
			if runs {
				harness.Equal(t, "its power", w.VM("late").Power, "poweredOn")
			}
		})
	}
}
