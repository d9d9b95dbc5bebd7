package commands

// What an operator sees with kubectl.

import (
	"strings"
	"testing"

	"capv-rs/e2e/internal/fakes/vcenter"
	"capv-rs/e2e/internal/harness"
	"capv-rs/e2e/internal/object"
)

func TestKubectlExplainsEveryKind(t *testing.T) {
	t.Parallel()
	w := harness.New(t, harness.Stopped())
	for path, want := range map[string]string{
		"vspherecluster.spec":                       "thumbprint",
		"vsphereclustertemplate.spec.template.spec": "identityRef",
		"vspheremachine.spec":                       "linkedClone",
		"vspheremachine.spec.network.devices":       "addressesFromPools",
		"vspheremachinetemplate.spec.template.spec": "memoryMiB",
		"vspherevm.status":                          "taskRef",
		"vsphereclusteridentity.spec":               "allowedNamespaces",
		"vspheredeploymentzone.spec":                "placementConstraint",
		"vspherefailuredomain.spec.topology":        "computeCluster",
	} {
		text := w.Kubectl("explain", path)
		harness.Mentions(t, path, text, "v1beta2", want)
		if strings.Contains(text, "<no description>") || strings.Contains(text, "<empty>") {
			t.Errorf("%s has a field without a description:\n%s", path, text)
		}
	}
}

func TestKubectlGetShowsWhatMatters(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	cluster := w.NewCluster()
	machine := cluster.ControlPlane("a")
	_, err := w.TryKubectl(string(object.Format(append(cluster.Objects(), machine.Objects()...)...)), "create", "--filename=-")
	w.Must(err)
	w.WaitRunning(machine.Name)
	w.Create(cluster.Template("template"))

	vm := w.VM(machine.Name)
	for kind, want := range map[string][]string{
		"vsphereclusters":         {cluster.Name, w.VCenter.Server(), "PROVISIONED", "true"},
		"vspheremachines":         {machine.Name, "vsphere://" + vm.BIOSUUID, vcenter.Template, "PROVISIONED", "true"},
		"vspherevms":              {machine.Name, vm.NICs[0].Addresses[0], vm.Host},
		"vspheremachinetemplates": {cluster.Name + "-template", "CLUSTERCLASS"},
		"vspheremachines.v1beta1.infrastructure.cluster.x-k8s.io": {machine.Name, "READY", "true"},
	} {
		harness.Mentions(t, kind, w.Kubectl("get", kind, "--output=wide"), want...)
	}
	harness.Mentions(t, "the category", w.Kubectl("get", "cluster-api", "--output=name"), "vspherecluster.", "vspheremachine.", "vspherevm.")
}
