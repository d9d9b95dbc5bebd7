package harness

// The parts of the environment that other tests trust, checked without the provider.

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/clientcmd"

	"capv-rs/e2e/internal/environment"
	"capv-rs/e2e/internal/fakes/apiproxy"
	"capv-rs/e2e/internal/fixture"
	"capv-rs/e2e/internal/harness"
	"capv-rs/e2e/internal/object"
)

// asProvider returns a client with the provider's kubeconfig.
func asProvider(w *harness.World) typedcorev1.CoreV1Interface {
	config, err := clientcmd.BuildConfigFromFlags("", w.Provider.(*environment.LocalProvider).KubeconfigFile())
	w.Must(err)
	config.ContentType, config.QPS = "application/json", -1
	return typedcorev1.NewForConfigOrDie(config)
}

func TestTheProviderIsNoAdministrator(t *testing.T) {
	t.Parallel()
	w := harness.New(t, harness.Stopped())
	w.AllowForbidden(apiproxy.Match{Resource: "pods"})
	if _, err := asProvider(w).Pods(w.Namespace).List(t.Context(), metav1.ListOptions{}); !apierrors.IsForbidden(err) {
		t.Errorf("listing Pods gave %v", err)
	}
	harness.EqualIgnoringEmpty(t, "refusals", w.API.Calls().Matching(apiproxy.Match{Status: http.StatusForbidden}).Counts(), Map{"list pods": 1})
}

func TestTheProxyRecordsAndDisturbsCalls(t *testing.T) {
	t.Parallel()
	w := harness.New(t, harness.Stopped())
	w.Create(fixture.Secret("wanted", nil).Label("pick", "me"), fixture.Secret("other", nil))
	secrets := asProvider(w).Secrets(w.Namespace)
	mark := func(value string) error {
		patch := fmt.Appendf(nil, `{"metadata":{"annotations":{"mark":%q}}}`, value)
		_, err := secrets.Patch(t.Context(), "wanted", types.MergePatchType, patch, metav1.PatchOptions{})
		return err
	}
	stored := func() string { return w.Get(object.Secret, "wanted").GetAnnotations()["mark"] }

	_, err := secrets.List(t.Context(), metav1.ListOptions{LabelSelector: "pick"})
	w.Must(err)
	harness.EqualIgnoringEmpty(t, "objects on the wire", w.API.Calls().Objects(), List{w.Namespace + "/wanted"})
	harness.EqualIgnoringEmpty(t, "selector", w.API.Calls()[0].LabelSelector, "pick")

	hooked := make(chan string, 10)
	w.API.AfterWrite(func(call apiproxy.Call) { hooked <- call.Verb })
	for _, c := range []struct {
		fault  apiproxy.Fault
		stored string
	}{
		{apiproxy.Fault{Status: http.StatusInternalServerError}, ""},
		{apiproxy.Fault{Drop: true}, ""},
		{apiproxy.Fault{DropReply: true}, "disturbed"},
	} {
		c.fault.Match, c.fault.Times = apiproxy.Match{Writes: true}, 1
		w.API.Inject(c.fault)
		if mark("disturbed") == nil {
			t.Errorf("%+v did not fail the call", c.fault)
		}
		harness.EqualIgnoringEmpty(t, fmt.Sprintf("after %+v", c.fault), stored(), c.stored)
	}
	w.Must(mark("undisturbed"))
	harness.EqualIgnoringEmpty(t, "writes", w.API.Calls().Writes().Counts(), Map{"patch secrets": 4})
	harness.EqualIgnoringEmpty(t, "writes that reached the API server", len(hooked), 2)
	w.Until("every call to end, answered or not", func() bool {
		return !slices.ContainsFunc(w.API.Calls(), func(c apiproxy.Call) bool { return !c.Ended })
	})
}

func TestTheProxyHoldsAndEndsWatches(t *testing.T) {
	t.Parallel()
	w := harness.New(t, harness.Stopped())
	ctx, cancel := context.WithTimeout(t.Context(), harness.Timeout)
	defer cancel()
	open := func() <-chan watch.Event {
		stream, err := asProvider(w).Secrets(w.Namespace).Watch(ctx, metav1.ListOptions{})
		w.Must(err)
		return stream.ResultChan()
	}

	release := w.API.HoldWatches("secrets")
	events := open()
	w.Create(fixture.Secret("held", nil))
	harness.EqualIgnoringEmpty(t, "expired watches", w.API.ExpireWatches("secrets"), 1)
	if event := <-events; event.Type != watch.Error || !apierrors.IsResourceExpired(apierrors.FromObject(event.Object)) {
		t.Errorf("got %v, want the expiry and not the held event", event)
	}

	events = open()
	release()
	if secret, ok := (<-events).Object.(*corev1.Secret); !ok || secret.Name != "held" {
		t.Errorf("got %v after the release", secret)
	}
	harness.EqualIgnoringEmpty(t, "broken watches", w.API.BreakWatches(""), 1)
	for range events {
	}
	w.Must(ctx.Err())
}

func TestObjectsAreDefaultedWhileTheProviderIsDown(t *testing.T) {
	t.Parallel()
	w := harness.New(t, harness.Stopped())
	machine := w.NewCluster().Worker("a", Map{"datacenter": nil})
	w.Create(machine.Infra)
	harness.EqualIgnoringEmpty(t, "datacenter", w.Get(object.VSphereMachine.At("v1beta1"), machine.Name).Str("spec.datacenter"), "*")
}
