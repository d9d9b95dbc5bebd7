package bench

// Following objects by a watch, since polling a large fleet would load the API server.

import (
	"context"
	"slices"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"k8s.io/client-go/tools/cache"

	"capv-rs/e2e/internal/object"
)

// A view is what a watch has shown of each object of a kind. No name is used in two namespaces.
type view struct {
	mu     sync.Mutex
	states map[string]state
	// repairs holds the time from each loss of an object's finalizers to their return.
	repairs []time.Duration
}

type state struct {
	protected                          bool
	ownedAt, provisionedAt, strippedAt time.Time
}

func exists(state) bool          { return true }
func isProvisioned(s state) bool { return !s.provisionedAt.IsZero() }
func isStripped(s state) bool    { return !s.strippedAt.IsZero() }

func watch(ctx context.Context, client dynamic.Interface, kind object.Kind, plural string) (*view, error) {
	v := &view{states: map[string]state{}}
	informer := dynamicinformer.NewFilteredDynamicInformer(client, kind.GVK().GroupVersion().WithResource(plural), metav1.NamespaceAll, 0, nil, nil).Informer()
	see := func(o any) { v.see(object.Object{Unstructured: o.(*unstructured.Unstructured)}, time.Now()) }
	_, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    see,
		UpdateFunc: func(_, o any) { see(o) },
		DeleteFunc: func(o any) {
			name, _ := cache.DeletionHandlingObjectToName(o)
			v.mu.Lock()
			defer v.mu.Unlock()
			delete(v.states, name.Name)
		},
	})
	go informer.RunWithContext(ctx)
	return v, err
}

func (v *view) see(o object.Object, now time.Time) {
	v.mu.Lock()
	defer v.mu.Unlock()
	s, protected := v.states[o.GetName()], len(o.GetFinalizers()) > 0
	if s.protected && !protected {
		s.strippedAt = now
	} else if protected && isStripped(s) {
		v.repairs = append(v.repairs, now.Sub(s.strippedAt))
		s.strippedAt = time.Time{}
	}
	if s.ownedAt.IsZero() && len(o.GetOwnerReferences()) > 0 {
		s.ownedAt = now
	}
	if !isProvisioned(s) && o.Bool("status.initialization.provisioned") {
		s.provisionedAt = now
	}
	s.protected = protected
	v.states[o.GetName()] = s
}

func (v *view) of(name string) state {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.states[name]
}

func (v *view) count(holds func(state) bool) (n int) {
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, s := range v.states {
		if holds(s) {
			n++
		}
	}
	return n
}

func (v *view) repaired() []time.Duration {
	v.mu.Lock()
	defer v.mu.Unlock()
	return slices.Clone(v.repairs)
}
