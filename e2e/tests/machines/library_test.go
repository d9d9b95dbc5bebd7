package machines

import (
	"fmt"
	"path"
	"strings"
	"testing"

	"capv-rs/e2e/internal/fakes/vcenter"
	"capv-rs/e2e/internal/harness"
	"capv-rs/e2e/internal/object"
)

var fromLibrary = object.Map{"template": "library:images/node"}

// cachedTemplates returns their IDs by name.
func cachedTemplates(w *harness.World) map[string]string {
	found := map[string]string{}
	for at, id := range w.VCenter.IDs() {
		if strings.HasPrefix(path.Base(at), "capv-rs-library-") {
			found[path.Base(at)] = id
		}
	}
	return found
}

func TestFiftyMachinesCauseOneImportAcrossACrash(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.VCenter.PublishItem("images", "node", "ovf")
	cluster := w.StartCluster(w.NewClusterWithoutNodes())
	machines := cluster.Workers(50, fromLibrary)
	w.VCenter.Inject(vcenter.Fault{Kind: vcenter.BlockTask, Method: vcenter.DeployOVF})
	w.CreateMachines(machines...)
	for _, machine := range machines {
		w.WaitCondition(object.VSphereMachine, machine.Name, object.VMProvisioned, "False", "ImportingTemplate", fmt.Sprint(vcenter.DeployedPercent, "%"))
	}
	w.Provider.Kill()
	asked := w.VCenter.Calls()["FindChild"]
	w.StartProvider()
	w.Until("the new process to look", func() bool { return w.VCenter.Calls()["FindChild"] > asked })
	w.VCenter.ClearFaults()
	w.WaitMachinesProvisioned(machines...)
	harness.Equal(t, "the imports and snapshots", []int{w.VCenter.Calls()[vcenter.DeployOVF], len(w.VCenter.Tasks("CreateSnapshot_Task"))}, []int{1, 1})
	harness.Mentions(t, "the parent of a linked clone's disk", w.VM(machines[0].Name).Disks[0].Parent, "capv-rs-library-node-v1-")
}

func TestANewVersionServesNewMachinesAndTheOldOneGoesWhenUnused(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.VCenter.PublishItem("images", "node", "vm-template")
	cluster := w.StartCluster(w.NewClusterWithoutNodes())
	old, fresh := cluster.Worker("old", fromLibrary), cluster.Worker("fresh", fromLibrary)
	out, status := w.RunCommand(object.Format(old.Objects()...), "check", "-f", "-")
	harness.Equal(t, "the status of check, which printed "+out, status, 0)
	harness.Equal(t, "what check imported", len(cachedTemplates(w)), 0)
	w.Provision(old)
	before := w.VM(old.Name)

	w.VCenter.PublishItem("images", "node", "vm-template")
	w.RestartProvider()
	w.Provision(fresh)
	w.Settle()
	harness.Equal(t, "the old VM", w.VM(old.Name), before)
	harness.Equal(t, "the versions", []string{before.ExtraConfig[vcenter.VersionKey], w.VM(fresh.Name).ExtraConfig[vcenter.VersionKey]}, []string{"1", "2"})
	harness.Equal(t, "the cached templates", len(cachedTemplates(w)), 2)

	w.DeleteMachines(old)
	w.Until("the old version to go", func() bool { return len(cachedTemplates(w)) == 1 })
	harness.Equal(t, "whether the new one's disk exists", w.VCenter.FileExists(w.VM(fresh.Name).Disks[0].Parent), true)
	w.DeleteCluster(cluster.Name)
	harness.Equal(t, "the cached templates left", len(cachedTemplates(w)), 0)
}

func TestACachedTemplateStaysWhileAVMDependsOnIt(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.VCenter.PublishItem("images", "node", "ovf")
	cluster := w.StartCluster(w.NewClusterWithoutNodes())
	retained := cluster.Worker("retained", fromLibrary)
	retained.Infra.Annotate(object.Ours+"on-delete", "retain")
	w.Provision(retained)
	w.DeleteCluster(cluster.Name)
	harness.Equal(t, "whether the parent disk exists", w.VCenter.FileExists(w.VM(retained.Name).Disks[0].Parent), true)
	harness.Mentions(t, "the Event", w.WaitEvent(object.VSphereCluster, cluster.Name, "LeftInVCenter").Str("message"), retained.Name, "linked clone")
}

func TestAnothersVMWithACachedTemplatesNameIsNeitherUsedNorRemoved(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.VCenter.PublishItem("images", "node", "ovf")
	cluster := w.StartCluster(w.NewClusterWithoutNodes())
	first, second := cluster.Worker("first", fromLibrary), cluster.Worker("second", fromLibrary)
	w.Provision(first)
	w.DeleteMachines(first)
	var taken string
	for name, id := range cachedTemplates(w) {
		w.Must(w.VCenter.Rename(id, "set-aside"))
		_, err := w.VCenter.CloneForeign(vcenter.Foreign{Name: name})
		w.Must(err)
		taken = name
	}
	w.RestartProvider()
	w.Create(second)
	w.WaitNotProvisioned(second, taken, "rename or remove it")
	w.DeleteCluster(cluster.Name)
	harness.Equal(t, "the VMs", w.VMNames(), []string{taken})
}

func TestWhatIsWrongWithALibraryItemIsNamed(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	w.VCenter.PublishItem("images", "node", "ovf")
	w.VCenter.PublishItem("images", "installer", "iso")
	w.VCenter.Inject(vcenter.Fault{Kind: vcenter.FailTask, Method: vcenter.DeployOVF, Message: "The datastore is full."})
	cluster := w.StartCluster(w.NewClusterWithoutNodes())
	for template, why := range map[string]string{
		"images": "library:<library>/<item>", "other/node": `no content library "other"`, "images/other": "among the library's items",
		"images/installer": `of type "iso"`, "images/node": "The datastore is full.",
	} {
		machine := cluster.Worker(strings.ReplaceAll(template, "/", "-"), object.Map{"template": "library:" + template})
		w.Create(machine)
		w.WaitNotProvisioned(machine, why)
	}
}
