package resilience

// As much of `make e2e-kind` as can run without a container engine.

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"capv-rs/e2e/internal/environment"
	"capv-rs/e2e/internal/environment/process"
	"capv-rs/e2e/internal/environment/tools"
	"capv-rs/e2e/internal/harness"
	"capv-rs/e2e/internal/object"
)

// A kubelet runs the provider's Pods as processes.
type kubelet struct {
	local   *environment.Local
	cluster client.Client
	dir     string
	running map[types.UID]*process.Process
}

func (k *kubelet) sync(ctx context.Context) error {
	var pods corev1.PodList
	if err := k.cluster.List(ctx, &pods, client.InNamespace(environment.ManagerNamespace)); err != nil {
		return err
	}
	for _, pod := range pods.Items {
		var err error
		switch started := k.running[pod.UID]; {
		case started == nil:
			k.running[pod.UID], err = k.start(ctx, &pod)
		case started.Exited() != nil && len(pod.Status.ContainerStatuses) == 0:
			exit := corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: int32(started.Exited().ExitCode())}}
			pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: pod.Spec.Containers[0].Name, State: exit}}
			err = k.cluster.Status().Update(ctx, &pod)
		case pod.DeletionTimestamp != nil:
			// The exit status is reported in the next round.
			_ = started.Stop()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// start puts the Pod's last volume in a folder, and stands in for cert-manager.
func (k *kubelet) start(ctx context.Context, pod *corev1.Pod) (*process.Process, error) {
	manager, volume := pod.Spec.Containers[0], pod.Spec.Volumes[len(pod.Spec.Volumes)-1]
	var files corev1.Secret
	if err := k.cluster.Get(ctx, client.ObjectKey{Namespace: pod.Namespace, Name: volume.Secret.SecretName}, &files); err != nil {
		return nil, err
	}
	for name, content := range files.Data {
		if err := os.WriteFile(filepath.Join(k.dir, name), content, 0o600); err != nil {
			return nil, err
		}
	}
	args := []string{"--webhook-cert-dir=" + k.dir}
	for _, arg := range manager.Args {
		args = append(args, strings.Replace(arg, manager.VolumeMounts[len(manager.VolumeMounts)-1].MountPath, k.dir, 1))
	}
	return k.local.Group.Start(process.Spec{Path: k.local.Binary, Args: args, Env: []string{"POD_NAMESPACE=" + pod.Namespace}, Log: environment.PodLog(k.dir, pod)})
}

func inCheckout(t *testing.T, path string) string {
	root, err := tools.Root()
	harness.Must(t, err)
	return filepath.Join(root, path)
}

// It edits the provider's Deployment and runs a second IPAM stand-in, so it cannot be parallel.
func TestTheKindEnvironmentWorksWithProcessesInPlaceOfContainers(t *testing.T) {
	local := harness.Local(t)
	cluster, err := local.Management(harness.SharedManagement)
	harness.Must(t, err)
	k := &kubelet{local: local, cluster: cluster.Client, dir: t.TempDir(), running: map[types.UID]*process.Process{}}
	serving, err := local.CA.Server("localhost")
	harness.Must(t, err)
	harness.Must(t, serving.Write(k.dir))
	ctx, stop := context.WithCancel(context.Background())
	var syncing sync.WaitGroup
	syncing.Go(func() {
		for tick := time.Tick(100 * time.Millisecond); ctx.Err() == nil; <-tick {
			if err := k.sync(ctx); err != nil && ctx.Err() == nil {
				t.Log("the kubelet will try again:", err)
			}
		}
	})
	t.Cleanup(func() {
		stop()
		syncing.Wait()
	})
	kind, err := environment.NewKind(local, harness.SharedManagement, cluster.Config, k.dir)
	harness.Must(t, err)
	t.Cleanup(kind.Close)

	w := harness.New(t, harness.In(kind), harness.Stopped())
	w.Kubectl("apply", "--dry-run=server", "--namespace=default", "--filename="+inCheckout(t, "e2e/kind/scenarios.yaml"))
	w.Kubectl("patch", "--dry-run=server", "--namespace=capi-system", "deployment/capi-controller-manager", "--patch-file="+inCheckout(t, "e2e/kind/core.patch.yaml"))
	w.Kubectl("patch", "--namespace="+environment.ManagerNamespace, "deployment/capv-controller-manager", "--type=json", "--patch-file="+inCheckout(t, "e2e/kind/provider.patch.yaml"))

	if err := w.Provider.Start("--no-such-flag"); err == nil || !strings.Contains(err.Error(), "ended by itself") {
		t.Errorf("a Pod that fails at once gave %v", err)
	}
	w.Provider.Kill()
	w.StartProvider()
	g := smallGraph(w)
	w.StopProvider()
	drift{dropOwner: true, dropFinalizer: true}.apply(g.rows...)
	w.StartProvider()
	g.waitRepaired(g.rows...)
	w.DeleteCluster(g.cluster.Name)
	harness.Equal(t, "VMs", w.VMNames(), nil)
	harness.Equal(t, "the number of runs in the log", countLines(w.Provider.Log(), "caches are synced"), 2)
	harness.Equal(t, "the number of Pods", len(w.List(object.Kind{APIVersion: "v1", Name: "Pod", ClusterScoped: true})), 1)
}

func TestTheKindScriptSaysWhichProgramIsMissing(t *testing.T) {
	t.Parallel()
	path := t.TempDir()
	for _, next := range []struct{ message, program string }{
		{"docker is not on the PATH", "docker"}, {"kind is not on the PATH", "kind"}, {"the Docker daemon does not answer", "go"},
	} {
		script := exec.Command("bash", inCheckout(t, "hack/e2e-kind.sh"))
		script.Env = []string{"PATH=" + path}
		if out, err := script.CombinedOutput(); err == nil || !strings.Contains(string(out), next.message) {
			t.Errorf("want a failure that says %q, got %v: %s", next.message, err, out)
		}
		failing, err := exec.LookPath("false")
		harness.Must(t, err)
		harness.Must(t, os.Symlink(failing, filepath.Join(path, next.program)))
	}
}
