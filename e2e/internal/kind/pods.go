//go:build kind

package kind

// Following the provider's Pods: their output, and any end that nobody asked for.

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
)

type podWatch struct {
	pods    corev1client.PodInterface
	since   metav1.Time
	log     *os.File
	stop    context.CancelFunc
	running sync.WaitGroup

	mu sync.Mutex
	// followed has the IDs of the containers whose output goes to the log.
	followed map[string]bool
	doomed   map[types.UID]bool
	crash    error
}

func watchPods(pods corev1client.PodInterface, logFile string) (*podWatch, error) {
	if err := os.MkdirAll(filepath.Dir(logFile), 0o755); err != nil {
		return nil, err
	}
	log, err := os.Create(logFile)
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(background)
	w := &podWatch{pods: pods, since: metav1.Now(), log: log, stop: stop, followed: map[string]bool{}, doomed: map[types.UID]bool{}}
	w.running.Go(func() {
		// A watch starts with every Pod, so one that ends or fails is simply made again.
		for tick := time.Tick(time.Second); ctx.Err() == nil; <-tick {
			if events, err := pods.Watch(ctx, metav1.ListOptions{}); err == nil {
				for event := range events.ResultChan() {
					if pod, ok := event.Object.(*corev1.Pod); ok {
						w.see(ctx, pod)
					}
				}
			}
		}
	})
	return w, nil
}

func (w *podWatch) see(ctx context.Context, pod *corev1.Pod) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, c := range pod.Status.ContainerStatuses {
		end := cmp.Or(c.State.Terminated, c.LastTerminationState.Terminated)
		asked := w.doomed[pod.UID] || end != nil && pod.DeletionTimestamp != nil && end.ExitCode == 0
		if end != nil && !asked && end.FinishedAt.After(w.since.Time) && w.crash == nil {
			w.crash = fmt.Errorf("Pod %s ended with status %d (%s): %s", pod.Name, end.ExitCode, end.Reason, end.Message)
		}
		if c.State.Running != nil && !w.followed[c.ContainerID] {
			w.followed[c.ContainerID] = true
			w.running.Go(func() { w.follow(ctx, pod.Name) })
		}
	}
}

func (w *podWatch) follow(ctx context.Context, pod string) {
	stream, err := w.pods.GetLogs(pod, &corev1.PodLogOptions{Follow: true, SinceTime: &w.since}).Stream(ctx)
	if err != nil {
		fmt.Fprintf(w.log, "%s: its output cannot be read: %v\n", pod, err)
		return
	}
	defer stream.Close()
	for lines := bufio.NewScanner(stream); lines.Scan(); {
		fmt.Fprintf(w.log, "%s: %s\n", pod, lines.Text())
	}
}

func (w *podWatch) expectDeath(pod types.UID) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.doomed[pod] = true
}

func (w *podWatch) noteCrash(err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.crash = cmp.Or(w.crash, err)
}

// Crashed implements environment.Provider.
func (w *podWatch) Crashed() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.crash
}

// Log implements environment.Provider. It has what was written since the test began, each line after its Pod's name.
func (w *podWatch) Log() string {
	text, _ := os.ReadFile(w.LogFile())
	return string(text)
}

// LogFile implements environment.Provider.
func (w *podWatch) LogFile() string { return w.log.Name() }

func (w *podWatch) close() {
	w.stop()
	w.running.Wait()
	w.log.Close()
}
