package install

import (
	"strings"
	"testing"

	"capv-rs/e2e/internal/harness"
	"capv-rs/e2e/internal/install"
	"capv-rs/e2e/internal/object"
)

func TestCheckSeesThroughTheClusterClass(t *testing.T) {
	t.Parallel()
	w := install.New(t, installed, harness.Stopped())
	c := w.NewCluster("classy", "topology", nil)
	generate := func(variables install.Variables) string {
		return w.Clusterctl(c.Variables.With(variables), "generate", "cluster", c.Name, "--flavor=topology", "--target-namespace="+w.Namespace)
	}
	check := func(what, text string, want int, parts ...string) {
		t.Helper()
		out, status := w.RunCommand([]byte(text), "check", "-f", "-")
		harness.Equal(t, "the status for "+what, status, want)
		harness.Mentions(t, what, out, parts...)
	}
	good := generate(nil)
	check("a good cluster", good, 0, "0 errors, 0 warnings")
	check("a wrong password", generate(install.Variables{"VSPHERE_PASSWORD": "a wrong one"}), 1, "variables[0].value.identityRef", "rejected")
	check("wrong names", generate(install.Variables{"VSPHERE_TEMPLATE": "ubunut", "VSPHERE_DATASTORE": "nowhere"}), 1,
		"variables[1].value.template", `did you mean "/DC0/vm/ubuntu"?`, "variables[1].value.datastore", "2 errors")
	check("a misspelt field", strings.Replace(good, "memoryMiB: 8192", "memoryMib: 8192", 1), 1, `did you mean "memoryMiB"?`, "1 error,")

	objects := parse(t, good)
	cluster := only(t, objects, "Cluster")
	cluster.Set("spec.topology.workers.machineDeployments.0.variables.overrides", object.List{
		object.Map{"name": "vsphereMachineOverrides", "value": object.Map{"folder": "nowhere"}},
	})
	check("an override", string(object.Format(objects...)), 1, "machineDeployments[0]", `folder: "nowhere"`, "1 error,")
	check("a cluster without its class", string(object.Format(cluster)), 1, `ClusterClass "vsphere" does not exist`)
	out, status := w.RunCommand(object.Format(cluster), "check", "--offline", "-f", "-")
	harness.Equal(t, "the status offline", status, 0)
	harness.Mentions(t, "offline", out, `not checked: ClusterClass "vsphere"`)
}
