package harness

import (
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"capv-rs/e2e/internal/object"
)

// createNamespace makes the World's namespace and has it emptied at the end of the test.
func (w *World) createNamespace() {
	w.t.Helper()
	Must(w.t, w.Client.Create(background, object.New(object.Namespace, w.Namespace, nil).Unstructured))
	w.t.Cleanup(func() {
		if err := w.emptyNamespace(); err != nil {
			w.t.Errorf("cleaning up %s: %v", w.Namespace, err)
		}
	})
}

// emptyNamespace removes what the test left, by force: the provider is gone, and its vCenter is about to be.
func (w *World) emptyNamespace() error {
	// Deleting the namespace first stops controllers from creating anything more in it.
	if err := client.IgnoreNotFound(w.Client.Delete(background, object.New(object.Namespace, w.Namespace, nil).Unstructured)); err != nil {
		return err
	}
	for deadline := time.Now().Add(Timeout); ; {
		left, err := w.TryList(object.ClusterKinds...)
		if err != nil || len(left)+len(w.outside) == 0 {
			return err
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("these will not go: %v", left)
		}
		for _, o := range slices.Concat(left, w.outside) {
			if err := client.IgnoreNotFound(w.remove(o)); err != nil {
				return err
			}
		}
		w.outside = nil
	}
}

// remove deletes before it strips the finalizers, because none can be added after that.
func (w *World) remove(o object.Object) error {
	if o.GetKind() == object.IPAddressClaim.Name {
		// The release's admission policy refuses to delete a claim in use, except in a move.
		moving := []byte(`{"metadata":{"annotations":{"clusterctl.cluster.x-k8s.io/delete-for-move":""}}}`)
		if err := w.Client.Patch(background, o.Unstructured, client.RawPatch(types.MergePatchType, moving)); err != nil {
			return err
		}
	}
	if err := w.Client.Delete(background, o.Unstructured); err != nil {
		return err
	}
	return w.Client.Patch(background, o.Unstructured, client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`)))
}
