package machines

import (
	"testing"

	"capv-rs/e2e/internal/fakes/vcenter"
	"capv-rs/e2e/internal/harness"
	"capv-rs/e2e/internal/object"
)

func TestWithoutACloneModeALargerDiskMeansAFullClone(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	cluster := w.StartCluster(w.NewClusterWithoutNodes())
	const small, large = vcenter.TemplateDiskGiB, 500
	cases := map[string]struct {
		spec Map
		want List
	}{
		"larger": {Map{"diskGiB": large}, List{"fullClone", false, large}},
		"equal":  {Map{"diskGiB": small}, List{"linkedClone", true, small}},
		"unset":  {nil, List{"linkedClone", true, small}},
		"asked":  {Map{"diskGiB": large, "cloneMode": "linkedClone"}, List{"linkedClone", true, small}},
	}
	for name, c := range cases {
		w.Create(cluster.Worker(name, Map{"template": vcenter.SnapshotTemplate}, c.spec))
	}
	for name, c := range cases {
		machine := cluster.Worker(name)
		w.WaitMachinesProvisioned(machine)
		disk := w.VM(machine.Name).Disks[0]
		harness.EqualJSON(t, "status.cloneMode, whether the disk has a parent, and its GiB, for "+name,
			List{w.Get(object.VSphereVM, machine.Name).Str("status.cloneMode"), disk.Parent != "", disk.CapacityKiB >> 20}, c.want)
	}
}
