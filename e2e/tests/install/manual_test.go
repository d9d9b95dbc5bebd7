package install

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"capv-rs/e2e/internal/fakes/vcenter"
	"capv-rs/e2e/internal/harness"
	"capv-rs/e2e/internal/install"
	"capv-rs/e2e/internal/object"
)

func TestTheManualsManifestsAreAccepted(t *testing.T) {
	t.Parallel()
	w := install.New(t, installed, harness.Stopped())
	var manifests []string
	for _, page := range manualPages(t) {
		for _, block := range blocks(page, "yaml") {
			if strings.HasPrefix(block, "apiVersion:") {
				manifests = append(manifests, block)
			}
		}
	}
	out, err := w.TryKubectl(strings.Join(manifests, "---\n"), "create", "--dry-run=server", "--validate=strict", "-f", "-")
	harness.Must(t, err)
	harness.Equal(t, "the number of objects", strings.Count(out, " created"), 8)
}

// It is not parallel, and has a management cluster of its own, because it uninstalls the provider.
func TestTheManualsCommandsWorkAsPrinted(t *testing.T) {
	w := install.New(t, "manual", harness.Stopped(), harness.Namespace("team-red"))
	c := w.NewCluster("demo", "", install.Variables{"WORKER_MACHINE_COUNT": "2"})
	r := newManualShell(t, w,
		"vcenter.example.com:443", w.VCenter.Server(), "vcenter.example.com", w.VCenter.Server(), "5A:3C:...", w.VCenter.Thumbprint(),
		"capv@vsphere.local", vcenter.Username, "'...'", "'"+vcenter.Password+"'",
		"dc1", vcenter.Datacenter, "ds1", vcenter.Datastore, "ubuntu-2404-kube-v1.34.1", vcenter.Template,
		"192.0.2.10", install.Loopback, "cluster NAME", "cluster demo",
	)
	r.shell("export CONTROL_PLANE_ENDPOINT_PORT=" + c.Workload.Endpoint.String() + " VSPHERE_RESOURCE_POOL=" + vcenter.ResourcePool)
	r.shell("export CLUSTER_TOPOLOGY=true CLUSTER_CLASS_NAME=other NAMESPACE=" + w.Namespace)
	// No Pod runs, so after each install the processes take their places.
	standIn := func() {
		followInstall(w)
		w.StartProvider()
	}

	r.run("install.md", "export")
	r.run("install.md", "clusterctl delete")
	awaitProbeGone(w)
	r.run("install.md", "clusterctl init")
	standIn()
	for _, kind := range []string{"PodMonitor", "PrometheusRule"} {
		_, err := w.Installed.Install(install.BareCRD("monitoring.coreos.com", kind), nil)
		harness.Must(t, err)
	}
	r.run("install.md", "kubectl apply", "podmonitor", "prometheusrule")
	r.run("api.md", "kubectl explain", "numCPUs")

	r.run("first-cluster.md", "export")
	r.run("first-cluster.md", "openssl", w.VCenter.Thumbprint())
	r.run("first-cluster.md", "clusterctl generate yaml", "kind: ClusterClass", "name: other")
	generate, _, _ := strings.Cut(r.take("first-cluster.md", "clusterctl generate cluster")[0], "|")
	r.shell(generate + ">cluster.yaml")
	r.run("commands.md", "capv-rs check", " 0 ")
	r.shell("mkdir -p clusters/demo && cp cluster.yaml clusters/demo")
	r.run("gitops.md", "capv-rs check", "0 errors")
	r.run("commands.md", "source")
	harness.Mentions(t, "the self-test", r.shell("echo y | "+r.take("commands.md", "capv-rs selftest")[0]), "0 steps failed")
	r.run("first-cluster.md", "clusterctl generate cluster", "cluster.cluster.x-k8s.io/demo created")
	c.WaitAvailable()
	r.run("first-cluster.md", "clusterctl describe", "team-red/demo")
	r.shell("VSPHERE_CSI_PASSWORD=changed " + generate + ">cluster.yaml")
	harness.Equal(t, "what a change of the add-ons' accounts applies", r.run("first-cluster.md", "kubectl apply"), "secret/demo-addons configured\n")
	r.run("first-cluster.md", "clusterctl get kubeconfig")
	harness.Equal(t, "the number of Nodes", len(strings.Fields(r.shell("kubectl --kubeconfig demo.kubeconfig get nodes -o name"))), 3)

	r.examples = append(r.examples, "vspheremachine NAME", "vspheremachine "+c.List(object.VSphereMachine)[0].GetName())
	r.run("conditions.md", "clusterctl describe", "VirtualMachineProvisioned")
	r.run("conditions.md", "kubectl describe", "NodeRegistered")
	r.write("ca.pem", w.VCenter.CA())
	r.run("vcenter.md", "kubectl -n team-red", "created", "labeled")
	r.run("commands.md", "capv-rs audit", "demo")
	r.run("troubleshooting.md", "capv-rs audit", "took: ")
	r.write("credentials.yaml", "username: second\npassword: another\n")
	r.run("vcenter.md", "kubectl -n capv-system create secret")
	harness.Mentions(t, "the manager's Secret", r.shell(`kubectl -n capv-system get secret capv-manager-bootstrap-credentials -o go-template='{{index .data "credentials.yaml" | base64decode}}'`), "username: second")

	// The stand-in for CAPV is our own release under an earlier version. `make e2e-swap` does this with the real one.
	machines, inventory := identities(c), w.VCenter.Snapshot()
	r.run("migration.md", "capv-rs")
	r.run("migration.md", "kubectl -n capv-system set image", "image updated")
	w.StopProvider()
	harness.Must(t, w.Installed.Publish("v1.17.0", capvLikeRelease(t, w)))
	r.run("migration.md", "clusterctl delete")
	awaitProbeGone(w)
	r.shell(r.take("migration.md", "clusterctl init")[0] + ":v1.17.0")
	r.run("install.md", "clusterctl upgrade apply")
	standIn()
	w.Settle()
	c.WaitAvailable()
	harness.Equal(t, "the machines", identities(c), machines)

	r.run("backup.md", "capv-rs backup")
	r.run("backup.md", "capv-rs restore", "nothing was changed", "Nothing to do")
	// Over the live objects an apply only pauses the Cluster.
	r.run("backup.md", "kubectl apply", "cluster.cluster.x-k8s.io/demo configured")
	r.run("backup.md", "kubectl patch", "patched")
	c.WaitAvailable()
	harness.Equal(t, "the machines", identities(c), machines)

	target := w.On("manual-target")
	kubeconfig, err := os.ReadFile(target.Installed.KubeconfigFile)
	harness.Must(t, err)
	r.write("target.kubeconfig", string(kubeconfig))
	r.run("backup.md", "clusterctl move")
	c.On(target).WaitAvailable()
	harness.Equal(t, "the inventory", w.VCenter.Snapshot(), inventory)

	w.StopProvider()
	r.shell(r.take("install.md", "clusterctl delete")[0] + " --include-crd --include-namespace")
	r.shell("kubectl wait --for=delete --timeout=1h namespace/capv-system crd/vspheremachines.infrastructure.cluster.x-k8s.io")
	r.shell("kubectl get clusterrole/capv-manager-role clusterrole/capv-aggregated-manager-role clusterrolebinding/capv-manager-rolebinding")
	r.run("gitops.md", "VSPHERE_USERNAME")
	r.write("kustomization.yaml", namedBlock(t, "gitops.md", "kustomization.yaml"))
	r.run("gitops.md", "kubectl apply", "deployment.apps/capv-controller-manager")
	harness.Mentions(t, "a CRD", r.shell("kubectl get crd/vspherevms.infrastructure.cluster.x-k8s.io -o jsonpath={.metadata}"), "Prune=false")
	standIn()
	w.WaitSynced()

	r.shell("kubectl --kubeconfig target.kubeconfig config set-context --current --namespace " + w.Namespace)
	r.shell("export KUBECONFIG=" + filepath.Join(r.dir, "target.kubeconfig"))
	r.run("first-cluster.md", "kubectl delete")
	harness.Equal(t, "the number of VMs", len(w.VCenter.VMs()), 0)

	r.expectAllRun(
		// These build the product, or run these tests.
		"make ", "cargo install", "cargo test", "docker buildx",
		// It would listen on the default port of the probes, which may be in use.
		"capv-rs --kubeconfig",
		// TestTheWorkedExamples runs it.
		"kubectl patch machinedeployment",
		// The manual mentions it only as a way not to back up.
		"kubectl get -o yaml",
	)
}
