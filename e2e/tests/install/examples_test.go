package install

import (
	"strings"
	"testing"

	"capv-rs/e2e/internal/fakes/vcenter"
	"capv-rs/e2e/internal/fixture"
	"capv-rs/e2e/internal/harness"
	"capv-rs/e2e/internal/install"
	"capv-rs/e2e/internal/object"
)

func TestTheWorkedExamples(t *testing.T) {
	t.Parallel()
	w := install.New(t, installed)
	w.Must(w.VCenter.AddPortGroup("/"+vcenter.Datacenter, "storage"))
	w.Create(fixture.Pool("nodes", "192.0.2.1", "192.0.2.20"))
	c := w.NewCluster("demo", "", nil)
	c.Apply()
	c.WaitAvailable()
	worker := c.Workload.Guests()[1].Name

	site := strings.NewReplacer("dc1", vcenter.Datacenter, "ds1", vcenter.Datastore, "pool1", vcenter.ResourcePool,
		"ubuntu-2404-kube-v1.34.1", vcenter.Template, "ipam.cluster.x-k8s.io", object.Pool.GVK().Group, "InClusterIPPool", object.Pool.Name)
	for _, block := range blocks(manualPages(t)["examples.md"], "yaml") {
		if strings.HasPrefix(block, "apiVersion:") {
			out, status := w.RunCommand([]byte(site.Replace(block)), "check", "-f", "-")
			harness.Equal(t, "the status of check, which printed "+out, status, 0)
			w.Create(parse(t, site.Replace(block))[0])
		}
	}
	deploy := func(template string) {
		pool := object.New(object.MachineDeployment, template, object.Map{"spec": w.Get(object.MachineDeployment, "demo-md-0").Get("spec")})
		pool.Merge(object.Map{"spec": object.Map{"selector": object.Map{"matchLabels": nil}, "template": object.Map{"metadata": nil}}})
		w.Create(pool.Set("spec.template.spec.infrastructureRef.name", template))
	}
	for _, template := range []string{"two-nics", "pooled", "gpu"} {
		deploy(template)
	}
	newManualShell(t, w).run("examples.md", "kubectl patch", "patched")
	w.WaitGone(object.Machine, worker)
	w.WaitMachines(5)
	vms := map[string]vcenter.VM{}
	for _, machine := range w.List(object.VSphereMachine) {
		vms[machine.GetAnnotations()["cluster.x-k8s.io/cloned-from-name"]] = w.VM(machine.GetName())
	}

	harness.Equal(t, "the number of NICs", len(vms["two-nics"].NICs), 2)
	harness.Mentions(t, "the metadata of two NICs", w.GuestInfo(vms["two-nics"], "guestinfo.metadata"), "9000", "use-routes")
	harness.Mentions(t, "the pooled metadata", w.GuestInfo(vms["pooled"], "guestinfo.metadata"), "192.0.2.20/24", "192.0.2.53")
	harness.Equal(t, "the number of GPUs", vms["gpu"].PCIDevices, 1)
	var sizes []int64
	for _, disk := range vms["data-disks"].Disks {
		sizes = append(sizes, disk.CapacityKiB>>20)
	}
	harness.Equal(t, "the disks after the roll", sizes, []int64{40, 100, 20})
}
