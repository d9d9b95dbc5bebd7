//go:build operator

package install

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"capv-rs/e2e/internal/environment/tools"
	"capv-rs/e2e/internal/harness"
	"capv-rs/e2e/internal/install"
	"capv-rs/e2e/internal/object"
)

// coreProvider is the least that the operator takes for Cluster API, which it installs before any other provider.
const coreProvider = `
apiVersion: v1
kind: ConfigMap
metadata: {name: v1.14.0, labels: {provider-components: core}}
data:
  metadata: |
    apiVersion: clusterctl.cluster.x-k8s.io/v1alpha3
    kind: Metadata
    releaseSeries: [{major: 1, minor: 14, contract: v1beta2}]
  components: |
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: core, namespace: default}
    spec:
      selector: {matchLabels: {app: core}}
      template:
        metadata: {labels: {app: core}}
        spec: {containers: [{name: manager, image: localhost/core:none}]}
---
apiVersion: operator.cluster.x-k8s.io/v1alpha2
kind: CoreProvider
metadata: {name: cluster-api}
spec: {version: v1.14.0, fetchConfig: {selector: {matchLabels: {provider-components: core}}}}
`

// startOperator returns the kubeconfig of a new API server in which the operator runs.
func startOperator(t *testing.T) string {
	local := harness.Local(t)
	binary, err := tools.Operator.Path()
	harness.Must(t, err)
	source, err := tools.Operator.Source()
	harness.Must(t, err)
	manifests, err := tools.Render(filepath.Join(source, "..", "config", "default"))
	harness.Must(t, err)
	server, err := local.StartAPIServer("operator")
	harness.Must(t, err)
	for _, kind := range []string{"Issuer", "Certificate"} {
		_, err := server.Install(install.BareCRD("cert-manager.io", kind), nil)
		harness.Must(t, err)
	}
	component, err := server.Install(manifests, nil)
	harness.Must(t, err)
	_, err = component.Run(binary, "operator", "--sync-period=5s", "--profiler-address=")
	harness.Must(t, err)
	return server.KubeconfigFile
}

func TestTheOperatorInstallsUsAndUndoesAnImageSetByHand(t *testing.T) {
	// This World only lends its waits.
	w, kubeconfig := harness.New(t, harness.Stopped()), startOperator(t)
	kubectlPath, err := tools.Kubectl.Path()
	harness.Must(t, err)
	run := func(program, input string, args ...string) (string, error) {
		cmd := exec.Command(program, append(args, "--kubeconfig="+kubeconfig)...)
		cmd.Env, cmd.Stdin = harness.Local(t).Group.Environ(), strings.NewReader(input)
		out, err := cmd.CombinedOutput()
		return string(out), err
	}
	kubectl := func(input, want string, args ...string) {
		t.Helper()
		w.Eventually(fmt.Sprint("kubectl ", args), func() error {
			out, err := run(kubectlPath, input, args...)
			return harness.Expect(err == nil && strings.Contains(out, want), "want %q, got %v: %s", want, err, out)
		})
	}
	awaitImage := func(want string) {
		t.Helper()
		kubectl("", want, "-n", "capv-system", "get", "deployment/capv-controller-manager", "-o", "jsonpath={..image}")
	}
	kubectl(coreProvider, "", "apply", "-f", "-")
	kubectl("", "", "patch", "deployment/core", "--subresource=status", "--type=merge", "--patch", `{"status":{"conditions":[{"type":"Available","status":"True"}]}}`)

	repository, err := os.ReadFile(filepath.Join(newRelease(t).folder, "operator-repository.yaml"))
	harness.Must(t, err)
	kubectl(namedBlock(t, "gitops.md", "provider.yaml")+"---\n"+string(repository), "", "apply", "--server-side", "-f", "-")
	awaitImage("localhost/capv-rs:v2")
	kubectl("", "capv-keep-login-secrets", "get", "validatingadmissionpolicies")
	out, err := run(harness.Local(t).Binary, "", "check", "--all-namespaces", "--swap-to=capv")
	harness.Mentions(t, fmt.Sprint("check, which ended with ", err), out, "warning: Deployment", "the Cluster API Operator", "InfrastructureProvider vsphere")

	kubectl("", "updated", "-n", "capv-system", "set", "image", "deployment/capv-controller-manager", "manager=localhost/by-hand:1")
	awaitImage("localhost/capv-rs:v2")
	patch := object.Format(parse(t, namedBlock(t, "migration.md", "image.yaml"))...)
	kubectl("", "patched", "-n", "capv-system", "patch", "infrastructureprovider/vsphere", "--type=merge", "--patch", string(patch))
	awaitImage("registry.example.com/capv-rs")
}
