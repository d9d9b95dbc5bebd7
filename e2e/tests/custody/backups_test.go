package custody

// The ways in which users save objects and bring them back.

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"capv-rs/e2e/internal/object"
)

// savedKinds has the pool last, so that the IPAM provider makes no IPAddress that the backup is about to bring, and
// each Machine before its MachineSet, so that Cluster API makes none either.
var savedKinds = []object.Kind{
	object.Cluster, object.VSphereCluster, object.Secret, object.VSphereMachineTemplate, object.Machine, object.MachineSet,
	object.MachineDeployment, object.VSphereMachine, object.VSphereVM, object.IPAddressClaim, object.IPAddress, object.Pool,
}

// export returns the objects as `kubectl get -o yaml` gives them, less what the API server would refuse or ignore.
// Their owner references keep their UIDs.
func (s *site) export() object.Objects {
	s.t.Helper()
	saved := s.List(savedKinds...)
	for _, o := range saved {
		o.Merge(Map{"status": nil, "metadata": Map{
			"namespace": nil, "uid": nil, "resourceVersion": nil, "generation": nil, "creationTimestamp": nil, "managedFields": nil,
		}})
	}
	return saved
}

// backUp returns the objects as Velero would create them: an export without owner references.
func (s *site) backUp() object.Objects {
	s.t.Helper()
	saved := s.export()
	for _, o := range saved {
		o.SetOwnerReferences(nil)
	}
	return saved
}

func without(saved object.Objects, kinds ...object.Kind) object.Objects {
	return slices.DeleteFunc(slices.Clone(saved), func(o object.Object) bool {
		return slices.ContainsFunc(kinds, func(kind object.Kind) bool { return kind.Name == o.GetKind() })
	})
}

func kindOf(o object.Object) object.Kind {
	return object.Kind{APIVersion: o.GetAPIVersion(), Name: o.GetKind()}
}

// pausedCopy returns the objects with their Cluster paused.
func pausedCopy(saved object.Objects) (copied object.Objects) {
	for _, o := range saved {
		if o = o.Copy(); o.GetKind() == object.Cluster.Name {
			o.Set("spec.paused", true)
		}
		copied = append(copied, o)
	}
	return copied
}

// apply creates each object, or patches the one that is there, as `kubectl apply` does. Like kubectl, it carries on past
// an object that a controller has deleted first.
func (s *site) apply(saved object.Objects) {
	s.t.Helper()
	for _, o := range saved {
		err := s.TryCreate(o.Copy())
		if apierrors.IsAlreadyExists(err) {
			patch := o.Copy()
			if live, err := s.TryGet(kindOf(o), o.GetName()); err == nil && live.Deleting() {
				// The API server takes no new finalizer on such an object.
				patch.SetFinalizers(nil)
			}
			_, err = s.TryPatch(kindOf(o), o.GetName(), patch.Object)
		}
		s.Must(client.IgnoreNotFound(err))
	}
}

// restore brings a backup back by the book: paused until it is complete.
func (s *site) restore(saved object.Objects) {
	s.t.Helper()
	s.apply(pausedCopy(saved))
	s.unpause()
}

// unpause waits until Cluster API has let every Machine go on. It looks at them again by itself only once a control
// plane is initialized, which most of these clusters do without.
func (s *site) unpause() {
	s.t.Helper()
	s.SetPaused(s.cluster.Name, false)
	s.Eventually("the Machines to be unpaused", func() (err error) {
		for _, machine := range s.List(object.Machine) {
			if machine.Condition("Paused").Status != "False" {
				_, err = s.TryPatch(object.Machine, machine.GetName(), object.Annotations("example.com/look-again", time.Now().String()))
				err = cmp.Or(err, fmt.Errorf("%s is paused", machine))
			}
		}
		return err
	})
}
