package environment

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	clientapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"capv-rs/e2e/internal/environment/process"
	"capv-rs/e2e/internal/fakes/apiproxy"
)

// podFiles is where a provider's Pod finds its kubeconfig and credentials.
const podFiles = "/run/e2e"

// A podProvider runs Pods that are made from the installed Deployment's template, one at a time.
type podProvider struct {
	kind                         *Kind
	client                       client.Client
	template                     corev1.PodSpec
	files                        *corev1.Secret
	proxy                        *apiproxy.Proxy
	webhook, health, diagnostics *process.Port
	namespace, logFile           string

	mu      sync.Mutex
	current *corev1.Pod
	// earlier is the output of the Pods that have ended.
	earlier []byte
}

func (k *Kind) newPodProvider(namespace string) (Provider, error) {
	var deployment appsv1.Deployment
	if err := k.cluster.Client.Get(k.ctx, client.ObjectKey{Namespace: ManagerNamespace, Name: "capv-controller-manager"}, &deployment); err != nil {
		return nil, fmt.Errorf("the provider is not installed: %w", err)
	}
	p := &podProvider{kind: k, client: k.cluster.Client, template: deployment.Spec.Template.Spec, namespace: namespace}
	token, tokenErr := k.cluster.token(k.ctx, ManagerNamespace, p.template.ServiceAccountName)
	ports, portsErr := k.Ports(3)
	p.logFile = k.logFile("kind/provider-" + namespace)
	err := errors.Join(tokenErr, portsErr, os.MkdirAll(filepath.Dir(p.logFile), 0o755))
	if err != nil {
		return nil, err
	}
	p.webhook, p.health, p.diagnostics = ports[0], ports[1], ports[2]
	if p.proxy, err = apiproxy.Start(k.cluster.Config.Host, k.cluster.Config.CAData); err != nil {
		return nil, err
	}
	kubeconfig, err := writeKubeconfig(p.proxy.URL, p.proxy.CA, clientapi.AuthInfo{Token: token}, os.DevNull)
	if err == nil {
		p.files = &corev1.Secret{ObjectMeta: p.newName(), Data: map[string][]byte{"kubeconfig": kubeconfig}}
		err = p.client.Create(k.ctx, p.files)
	}
	if err != nil {
		p.proxy.Close()
		return nil, err
	}
	return p, nil
}

func (p *podProvider) newName() metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: ManagerNamespace, GenerateName: "provider-" + p.namespace + "-"}
}

// newPod has no labels, so that the webhook Service keeps to the Deployment's own Pod.
func (p *podProvider) newPod(flags []string) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: p.newName(), Spec: *p.template.DeepCopy()}
	// The finalizer keeps the exit status and the log until they have been read.
	pod.Finalizers = []string{"example.com/exit-status"}
	pod.Spec.HostNetwork, pod.Spec.RestartPolicy = true, corev1.RestartPolicyNever
	files := corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: p.files.Name}}
	pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: "e2e", VolumeSource: files})
	manager := &pod.Spec.Containers[0]
	manager.Ports, manager.ReadinessProbe, manager.LivenessProbe = nil, nil, nil
	manager.VolumeMounts = append(manager.VolumeMounts, corev1.VolumeMount{Name: "e2e", MountPath: podFiles})
	manager.Args = override(override(manager.Args, []string{
		"--kubeconfig=" + podFiles + "/kubeconfig", "--credentials-file=" + podFiles + "/credentials.yaml",
		"--namespace=" + p.namespace, "--watch-filter=", "--sync-period=0", "--leader-elect=false", shortTakeover,
		"--webhook-port=" + p.webhook.String(), "--health-addr=" + p.health.Addr(),
		"--diagnostics-address=" + p.diagnostics.Addr(), "--insecure-diagnostics=true",
	}), flags)
	return pod
}

func (p *podProvider) Start(flags ...string) error {
	p.mu.Lock()
	pod, err := p.newPod(flags), errors.New("the provider is running already")
	if p.current == nil {
		if err = p.client.Create(p.kind.ctx, pod); err == nil {
			p.current = pod
		}
	}
	p.mu.Unlock()
	if err != nil {
		return err
	}
	var crash error
	err = poll(func() error {
		if crash = p.Crashed(); crash != nil {
			return nil
		}
		return answers(plainHTTP, "http://"+p.health.Addr()+"/readyz")()
	})
	return errors.Join(err, crash)
}

// exit says how the current Pod's container ended, if it has.
func (p *podProvider) exit() (*corev1.ContainerStateTerminated, error) {
	var pod corev1.Pod
	if err := p.client.Get(p.kind.ctx, client.ObjectKeyFromObject(p.current), &pod); err != nil || len(pod.Status.ContainerStatuses) == 0 {
		return nil, err
	}
	return pod.Status.ContainerStatuses[0].State.Terminated, nil
}

func (p *podProvider) end(graceSeconds int64) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.current == nil {
		return nil
	}
	if err := p.client.Delete(p.kind.ctx, p.current, client.GracePeriodSeconds(graceSeconds)); err != nil {
		return err
	}
	var exit *corev1.ContainerStateTerminated
	err := poll(func() (err error) {
		if exit, err = p.exit(); exit == nil && err == nil {
			return fmt.Errorf("Pod %s has not ended", p.current.Name)
		}
		return err
	})
	pod := p.current
	p.earlier, p.current = p.log(), nil
	if exit != nil && exit.ExitCode != 0 {
		err = fmt.Errorf("Pod %s ended with status %d; see %s", pod.Name, exit.ExitCode, p.logFile)
	}
	release := client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`))
	return errors.Join(err, p.client.Patch(p.kind.ctx, pod, release))
}

func (p *podProvider) Stop() error { return p.end(30) }

// Kill is as abrupt as a kubelet can be, which sends SIGTERM first.
func (p *podProvider) Kill() { _ = p.end(1) }

func (p *podProvider) Crashed() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.current == nil {
		return nil
	}
	// An error from the API server is not a crash of the provider. The test will fail on it elsewhere.
	if exit, _ := p.exit(); exit != nil {
		return fmt.Errorf("Pod %s ended by itself with status %d: %s", p.current.Name, exit.ExitCode, exit.Message)
	}
	return nil
}

// SetCredentials takes effect when the kubelet next syncs the volume.
func (p *podProvider) SetCredentials(content string) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.files.Data["credentials.yaml"] = []byte(content)
	return p.client.Update(p.kind.ctx, p.files)
}

// log also brings the log file up to date.
func (p *podProvider) log() []byte {
	text := p.earlier
	if pod := p.current; pod != nil {
		// The file does not exist before the container does.
		latest, _ := os.ReadFile(PodLog(p.kind.podLogs, pod))
		text = append(text[:len(text):len(text)], latest...)
	}
	_ = os.WriteFile(p.logFile, text, 0o644)
	return text
}

// PodLog is the file under dir in which a kubelet keeps the output of a Pod's first container.
func PodLog(dir string, pod *corev1.Pod) string {
	return filepath.Join(dir, fmt.Sprintf("%s_%s_%s", pod.Namespace, pod.Name, pod.UID), pod.Spec.Containers[0].Name, "0.log")
}

func (p *podProvider) Log() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return string(p.log())
}

func (p *podProvider) LogFile() string { return p.logFile }

func (p *podProvider) API() *apiproxy.Proxy { return p.proxy }

func (p *podProvider) Metrics() (Metrics, error) {
	text, err := fetch(plainHTTP, "http://"+p.diagnostics.Addr()+"/metrics")
	return Metrics(text), err
}

func (p *podProvider) Close() {
	p.Kill()
	p.proxy.Close()
	_ = p.client.Delete(context.Background(), p.files)
}

// poll waits until ready returns nil, and else gives its last error.
func poll(ready func() error) error {
	for deadline := time.Now().Add(process.Timeout); ; time.Sleep(100 * time.Millisecond) {
		if err := ready(); err == nil || time.Now().After(deadline) {
			return err
		}
	}
}
