//go:build kind

package kind

// The installed Deployment as an environment.Provider.

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"capv-rs/e2e/internal/environment"
	"capv-rs/e2e/internal/fakes/apiproxy"
	"capv-rs/e2e/internal/harness"
)

const (
	// DeploymentName is that of the provider's Deployment.
	DeploymentName = "capv-controller-manager"
	namespace      = environment.ManagerNamespace
)

var background = context.Background()

// A Deployment is one test's view of the provider. Closing it leaves the Pods running.
type Deployment struct {
	*podWatch
	*portForwards
	cluster *Cluster
	api     kubernetes.Interface
}

func followDeployment(cluster *Cluster, local *environment.Local, test string) (*Deployment, error) {
	access, err := environment.Connect(cluster.Kubeconfig())
	if err != nil {
		return nil, err
	}
	d := &Deployment{cluster: cluster}
	if d.api, err = kubernetes.NewForConfig(access.Config); err != nil {
		return nil, err
	}
	if d.portForwards, err = newPortForwards(local, access); err != nil {
		return nil, err
	}
	d.podWatch, err = watchPods(d.api.CoreV1().Pods(namespace), filepath.Join(local.LogDir, "kind", "provider-"+test+".log"))
	return d, err
}

// Pods returns the provider's, those that are ending included.
func (d *Deployment) Pods() ([]corev1.Pod, error) {
	list, err := d.api.CoreV1().Pods(namespace).List(background, metav1.ListOptions{})
	return list.Items, err
}

// Image returns that of the Deployment, or nothing if it cannot be read.
func (d *Deployment) Image() string {
	deployment, err := d.api.AppsV1().Deployments(namespace).Get(background, DeploymentName, metav1.GetOptions{})
	if err != nil {
		return ""
	}
	return deployment.Spec.Template.Spec.Containers[0].Image
}

// Leader returns the Pod that holds the Lease.
func (d *Deployment) Leader() (*corev1.Pod, error) {
	pods, podsErr := d.Pods()
	leases, err := d.api.CoordinationV1().Leases(namespace).List(background, metav1.ListOptions{})
	if err := errors.Join(podsErr, err); err != nil {
		return nil, err
	}
	for _, lease := range leases.Items {
		holds := func(pod corev1.Pod) bool {
			return lease.Spec.HolderIdentity != nil && strings.HasPrefix(*lease.Spec.HolderIdentity, pod.Name)
		}
		if i := slices.IndexFunc(pods, holds); i >= 0 {
			return &pods[i], nil
		}
	}
	return nil, errors.New("no Pod holds the Lease")
}

// RolledOut returns nil when the Deployment has just the Pods that it asks for, all available, and one of them leads.
func (d *Deployment) RolledOut() error {
	deployment, err := d.api.AppsV1().Deployments(namespace).Get(background, DeploymentName, metav1.GetOptions{})
	pods, podsErr := d.Pods()
	if err := errors.Join(err, podsErr); err != nil {
		return err
	}
	want, status := *deployment.Spec.Replicas, deployment.Status
	if status.ObservedGeneration != deployment.Generation || status.UpdatedReplicas != want || status.AvailableReplicas != want || len(pods) != int(want) {
		return fmt.Errorf("of %d Pods, %d are up to date and %d available; want %d", len(pods), status.UpdatedReplicas, status.AvailableReplicas, want)
	}
	if want > 0 {
		_, err = d.Leader()
	}
	return err
}

// Scale sets the number of Pods and waits for them.
func (d *Deployment) Scale(replicas int) error {
	patch := fmt.Appendf(nil, `{"spec":{"replicas":%d}}`, replicas)
	if _, err := d.api.AppsV1().Deployments(namespace).Patch(background, DeploymentName, types.MergePatchType, patch, metav1.PatchOptions{}); err != nil {
		return err
	}
	for deadline := time.Now().Add(harness.Timeout); ; time.Sleep(500 * time.Millisecond) {
		if err := d.RolledOut(); err == nil || time.Now().After(deadline) {
			return err
		}
	}
}

// Start implements environment.Provider.
func (d *Deployment) Start(flags ...string) error {
	if len(flags) > 0 {
		return fmt.Errorf("the Deployment runs as it is installed, and not with %v", flags)
	}
	return d.Scale(1)
}

// Stop implements environment.Provider.
func (d *Deployment) Stop() error { return errors.Join(d.Scale(0), d.Crashed()) }

// Kill implements environment.Provider, for the leader. A failure shows as a crash.
func (d *Deployment) Kill() {
	leader, err := d.Leader()
	if err == nil {
		d.expectDeath(leader.UID)
		// Deleting the Pod would send SIGTERM first, and the leader would hand its Lease over.
		container := strings.TrimPrefix(leader.Status.ContainerStatuses[0].ContainerID, "containerd://")
		_, err = d.cluster.onNode("ctr", "--namespace=k8s.io", "task", "kill", "--signal=SIGKILL", container)
	}
	if err == nil {
		err = d.api.CoreV1().Pods(namespace).Delete(background, leader.Name, *metav1.NewDeleteOptions(0))
	}
	if err != nil {
		d.noteCrash(fmt.Errorf("killing the leader: %w", err))
	}
}

// SetCredentials implements environment.Provider. It takes effect when the kubelet next syncs the volume.
func (d *Deployment) SetCredentials(content string) error {
	secrets := d.api.CoreV1().Secrets(namespace)
	secret, err := secrets.Get(background, "capv-manager-bootstrap-credentials", metav1.GetOptions{})
	if err != nil {
		return err
	}
	secret.Data["credentials.yaml"] = []byte(content)
	_, err = secrets.Update(background, secret, metav1.UpdateOptions{})
	return errors.Join(err, d.SyncVolumes())
}

// SyncVolumes makes the kubelet look at the Pods' Secrets now, which it otherwise does about once a minute.
func (d *Deployment) SyncVolumes() error {
	pods, err := d.Pods()
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{"example.com/sync":"%d"}}}`, time.Now().UnixNano())
	for _, pod := range pods {
		_, patchErr := d.api.CoreV1().Pods(namespace).Patch(background, pod.Name, types.MergePatchType, patch, metav1.PatchOptions{})
		err = errors.Join(err, patchErr)
	}
	return err
}

// API implements environment.Provider.
func (d *Deployment) API() *apiproxy.Proxy { return nil }

// Metrics implements environment.Provider, with the leader's.
func (d *Deployment) Metrics() (environment.Metrics, error) {
	leader, err := d.Leader()
	if err != nil {
		return "", err
	}
	return d.scrape(leader.Name)
}

// Close implements environment.Provider.
func (d *Deployment) Close() {
	d.podWatch.close()
	d.portForwards.close()
}
