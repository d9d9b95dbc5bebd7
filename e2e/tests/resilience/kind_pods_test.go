//go:build kind

package resilience

// What only Pods show: kills, rollouts, mounted Secrets and an upgrade.

import (
	"bytes"
	"cmp"
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"capv-rs/e2e/internal/fakes/vcenter"
	"capv-rs/e2e/internal/fixture"
	"capv-rs/e2e/internal/harness"
	"capv-rs/e2e/internal/install"
	"capv-rs/e2e/internal/kind"
	"capv-rs/e2e/internal/object"
)

var deploymentKind = object.Kind{APIVersion: "apps/v1", Name: "Deployment"}

func leaderOf(w *kind.World) (leader *corev1.Pod) {
	w.Eventually("a leader", func() (err error) { leader, err = w.Deployment.Leader(); return err })
	return leader
}

// callWebhooks has a machine defaulted and validated, and does not store it.
func callWebhooks(ctx context.Context, w *kind.World) error {
	machine := fixture.NewCluster("probe", fixture.Site{}).Worker("a", fixture.Devices(fixture.DHCP(vcenter.Network)), Map{"template": "t"}).Infra
	machine.SetNamespace(w.Namespace)
	return w.Client.Create(ctx, machine.Unstructured, client.DryRunAll)
}

func TestKindClonesOnceThoughTheLeaderIsKilled(t *testing.T) {
	w := kind.New(t)
	f := planFleetIn(t, w.World)
	w.Must(w.Deployment.Scale(2))
	t.Cleanup(func() { w.Must(w.Deployment.Scale(1)) })
	f.StartCluster(f.cluster)
	cloning := f.VCenter.Inject(vcenter.Fault{Kind: vcenter.BlockTask, Method: cloneTask})
	name := f.add("a")
	f.Until("the clone to start", func() bool { return f.clones(name) > 0 })

	killed := leaderOf(w)
	w.Deployment.Kill()
	f.Until("another Pod to lead and look at the VM", func() bool {
		metrics, err := w.Deployment.Metrics()
		return err == nil && metrics.Sum("controller_runtime_reconcile_total", `controller="vspherevm"`) > 0
	})
	harness.Equal(t, "whether the leader is another Pod", leaderOf(w).UID != killed.UID, true)
	harness.Equal(t, "the state of the clone", f.VCenter.Tasks(cloneTask)[0].State, "running")
	f.VCenter.ClearFault(cloning)
	f.waitUp(name)
	f.deleteClusterAndCheck()
}

func TestKindFailsNoWebhookCallDuringRollingRestarts(t *testing.T) {
	w := kind.New(t)
	w.Eventually("the webhooks", func() error { return callWebhooks(t.Context(), w) })
	var calls atomic.Int32
	var caller sync.WaitGroup
	ctx, stop := context.WithCancel(t.Context())
	defer caller.Wait()
	defer stop()
	caller.Go(func() {
		for tick := time.Tick(25 * time.Millisecond); ctx.Err() == nil; <-tick {
			if err := callWebhooks(ctx, w); err != nil && ctx.Err() == nil {
				t.Errorf("call %d: %v", calls.Load(), err)
			}
			calls.Add(1)
		}
	})
	// The Pods that end have our grace period, and then twice CAPV's, which stays if only the image is swapped.
	manager := w.InManagerNamespace()
	ours := manager.Get(deploymentKind, kind.DeploymentName).Int("spec.template.spec.terminationGracePeriodSeconds")
	for _, grace := range []int{10, 10, ours} {
		old, before := leaderOf(w), calls.Load()
		restart := object.Annotations("kubectl.kubernetes.io/restartedAt", time.Now().Format(time.RFC3339Nano))
		restart["spec"] = Map{"terminationGracePeriodSeconds": grace}
		manager.Patch(deploymentKind, kind.DeploymentName, Map{"spec": Map{"template": restart}})
		w.Eventually("the rollout", w.Deployment.RolledOut)
		harness.Equal(t, "whether the leader is another Pod", leaderOf(w).UID != old.UID, true)
		harness.Equal(t, "whether calls were made meanwhile", calls.Load() > before+10, true)
	}
	t.Logf("%d calls", calls.Load())
}

func TestKindServesARenewedCertificate(t *testing.T) {
	w := kind.New(t)
	const name = "capv-webhook-service-cert"
	manager, pod := w.InManagerNamespace(), leaderOf(w)
	old, err := w.Deployment.WebhookCertificate(pod.Name)
	w.Must(err)
	manager.Delete(object.Secret, name)
	var secret corev1.Secret
	w.Must(w.Client.Get(t.Context(), client.ObjectKeyFromObject(manager.WaitExists(object.Secret, name)), &secret))
	renewed := secret.Data["tls.crt"]
	harness.Equal(t, "whether the certificate is new", bytes.Equal(renewed, old), false)

	w.Must(w.Deployment.SyncVolumes())
	w.Eventually("the Pod to serve it", func() error {
		served, err := w.Deployment.WebhookCertificate(pod.Name)
		return cmp.Or(err, harness.Expect(bytes.Equal(served, renewed), "it serves another"))
	})
	w.Eventually("admission", func() error { return callWebhooks(t.Context(), w) })
	cluster := w.CreateCluster()
	w.WaitExists(object.VSphereCluster.At("v1beta1"), cluster.Name)
	harness.Equal(t, "the Pod", leaderOf(w).UID, pod.UID)
}

func TestKindUsesARenewedCredentialsSecret(t *testing.T) {
	w := kind.New(t)
	f, pod := planFleetIn(t, w.World), leaderOf(w)
	const user = "manager@vsphere.local"
	w.SetFileAccount(w.AddAccount(user))
	f.StartCluster(f.cluster.WithManagersAccount())
	f.waitUp(f.add("a"))

	w.VCenter.SetPassword(user, "the-next-password")
	w.VCenter.ExpireSessions()
	name := f.add("b")
	w.WaitCondition(object.VSphereVM, name, "VCenterAvailable", "False", "", "rejected the user name or password")
	w.SetFileCredentials(user, "the-next-password")
	f.waitUp(name)
	harness.Equal(t, "the Pod", leaderOf(w).UID, pod.UID)
	f.deleteClusterAndCheck()
}

func TestKindUpgradesUnderARunningCluster(t *testing.T) {
	w := kind.New(t)
	deploy := func(version string, command ...string) {
		// clusterctl hangs if the namespace of its last probe is still being deleted.
		w.WaitGone(object.Namespace, "cert-manager-test")
		w.Clusterctl(install.InitVariables, append(append(command, "--infrastructure=vsphere:"+version), kind.WaitForProviders...)...)
		w.Eventually("the rollout of "+version, w.Deployment.RolledOut)
		w.Eventually("the webhooks of "+version, func() error { return callWebhooks(t.Context(), w) })
	}
	current := w.Deployment.Image()
	w.StopProvider()
	w.Clusterctl(nil, "delete", "--infrastructure=vsphere")
	deploy(kind.PreviousVersion, "init")
	harness.Equal(t, "whether the image is another", w.Deployment.Image() != current, true)

	// That build asks for privileges that the manual no longer lists.
	w.VCenter.SetRole(nil)
	f := planFleetIn(t, w.World)
	f.StartCluster(f.cluster)
	f.Run(f.cluster.ControlPlane("cp", fromPool()), f.cluster.Worker("old", fromPool()))
	before, vms := f.snapshot(), f.VCenter.VMs()
	for _, vm := range vms {
		// That build erases nothing, so this shows who made the VM.
		harness.Equal(t, "whether "+vm.Name+" has its bootstrap data", f.CheckBootstrapDataErased(vm) != nil, true)
	}

	deploy(w.Cluster.Version, "upgrade", "apply")
	w.VCenter.SetRole(harness.ManualRole(t))
	harness.Equal(t, "the image", w.Deployment.Image(), current)
	for _, vm := range vms {
		f.waitUp(vm.Name)
	}
	f.Settle()
	after := f.snapshot()
	harness.Equal(t, "the inventory", after.Inventory, before.Inventory)
	harness.Equal(t, "the machines", after.Machines, before.Machines)
	harness.Equal(t, "the leases", after.Leases, before.Leases)
	for _, task := range after.Tasks[len(before.Tasks):] {
		harness.Equal(t, "a task on "+task.Name, task.Method, reconfigTask)
	}
	f.waitUp(f.add("new"))
	f.deleteClusterAndCheck()
}
