package harness

import (
	"context"
	"encoding/json"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"capv-rs/e2e/internal/object"
)

// The methods in this file act as an administrator in the World's namespace, past the proxy. They fail the test on
// an error, except for those named Try.

var background = context.Background()

// Create creates objects in the order given and updates them with the answer. One that is cluster-scoped or names
// another namespace is removed at the end of the test, like those in the World's own.
func (w *World) Create(sources ...object.Source) {
	w.t.Helper()
	for _, source := range sources {
		for _, o := range source.Objects() {
			Must(w.t, w.TryCreate(o))
		}
	}
}

// TryCreate is Create for an object that may be refused.
func (w *World) TryCreate(o object.Object) error {
	namespaced, err := w.Client.IsObjectNamespaced(o.Unstructured)
	if err != nil {
		return err
	}
	if namespaced && o.GetNamespace() == "" {
		o.SetNamespace(w.Namespace)
	}
	w.KeepSecret(o.Str("stringData.password"))
	if err := w.Client.Create(background, o.Unstructured); err != nil {
		return fmt.Errorf("creating %s: %w", o, err)
	}
	if o.GetNamespace() != w.Namespace {
		w.shared.mu.Lock()
		defer w.shared.mu.Unlock()
		w.outside = append(w.outside, o.Copy())
	}
	return nil
}

func (w *World) named(kind object.Kind, name string) object.Object {
	o := object.New(kind, name, nil)
	if !kind.ClusterScoped {
		o.SetNamespace(w.Namespace)
	}
	return o
}

// Get reads an object.
func (w *World) Get(kind object.Kind, name string) object.Object {
	w.t.Helper()
	o, err := w.TryGet(kind, name)
	Must(w.t, err)
	return o
}

// TryGet is Get for an object that may be absent.
func (w *World) TryGet(kind object.Kind, name string) (object.Object, error) {
	o := w.named(kind, name)
	return o, w.Client.Get(background, client.ObjectKeyFromObject(o), o.Unstructured)
}

// Exists says whether an object is there.
func (w *World) Exists(kind object.Kind, name string) bool {
	w.t.Helper()
	_, err := w.TryGet(kind, name)
	Must(w.t, client.IgnoreNotFound(err))
	return err == nil
}

// List reads all objects of the kinds, each kind sorted by name.
func (w *World) List(kinds ...object.Kind) object.Objects {
	w.t.Helper()
	objects, err := w.TryList(kinds...)
	Must(w.t, err)
	return objects
}

// TryList is List for a time when the API server may be down.
func (w *World) TryList(kinds ...object.Kind) (object.Objects, error) {
	var objects object.Objects
	for _, kind := range kinds {
		list := &unstructured.UnstructuredList{}
		list.SetGroupVersionKind(kind.GVK())
		if err := w.Client.List(background, list, client.InNamespace(w.named(kind, "").GetNamespace())); err != nil {
			return nil, fmt.Errorf("listing %s: %w", kind, err)
		}
		for i := range list.Items {
			objects = append(objects, object.Object{Unstructured: &list.Items[i]})
		}
	}
	return objects, nil
}

// Patch applies a JSON merge patch and returns the result.
func (w *World) Patch(kind object.Kind, name string, patch object.Map) object.Object {
	w.t.Helper()
	o, err := w.TryPatch(kind, name, patch)
	Must(w.t, err)
	return o
}

// TryPatch is Patch for a change that may be refused.
func (w *World) TryPatch(kind object.Kind, name string, patch object.Map) (object.Object, error) {
	o := w.named(kind, name)
	w.KeepSecret(object.New(kind, name, patch).Str("stringData.password"))
	body, err := json.Marshal(patch)
	if err == nil {
		err = w.Client.Patch(background, o.Unstructured, client.RawPatch(types.MergePatchType, body))
	}
	if err != nil {
		err = fmt.Errorf("patching %s: %w", o, err)
	}
	return o, err
}

// Edit reads an object, lets change edit it and writes it back, again if somebody else wrote in between.
func (w *World) Edit(kind object.Kind, name string, change func(object.Object)) object.Object {
	w.t.Helper()
	for {
		o := w.Get(kind, name)
		change(o)
		if err := w.Client.Update(background, o.Unstructured); !apierrors.IsConflict(err) {
			Must(w.t, err)
			return o
		}
	}
}

// Delete asks for an object's deletion and does not wait for it.
func (w *World) Delete(kind object.Kind, name string) {
	w.t.Helper()
	Must(w.t, w.Client.Delete(background, w.named(kind, name).Unstructured))
}

// ForceDelete removes an object, if it exists, without waiting for its finalizers.
func (w *World) ForceDelete(kind object.Kind, name string) {
	w.t.Helper()
	Must(w.t, client.IgnoreNotFound(w.remove(w.named(kind, name))))
}

// SetPaused sets spec.paused of a Cluster.
func (w *World) SetPaused(cluster string, paused bool) {
	w.t.Helper()
	w.Patch(object.Cluster, cluster, object.Map{"spec": object.Map{"paused": paused}})
}

// Events returns the Events about an object. Their text is at "reason", "type" and "message".
func (w *World) Events(kind object.Kind, name string) object.Objects {
	w.t.Helper()
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(object.Event.GVK())
	about := client.MatchingFields{"involvedObject.kind": kind.Name, "involvedObject.name": name}
	Must(w.t, w.Client.List(background, list, about, client.InNamespace(w.named(kind, name).GetNamespace())))
	var events object.Objects
	for i := range list.Items {
		events = append(events, object.Object{Unstructured: &list.Items[i]})
	}
	return events
}
