package manager

import (
	"encoding/json"
	"fmt"
	"os"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"capv-rs/e2e/internal/fixture"
	"capv-rs/e2e/internal/harness"
	"capv-rs/e2e/internal/object"
)

const conversionData = "cluster.x-k8s.io/conversion-data"

// samples returns the same provisioned objects in one version, as a cluster that runs CAPV serves them.
func samples(t *testing.T, w *harness.World, version string) []object.Object {
	text, err := os.ReadFile("testdata/" + version + ".yaml")
	harness.Must(t, err)
	objects, err := object.Parse(text)
	harness.Must(t, err)
	harness.EqualJSON(t, "the number of samples", len(objects), 3)
	for _, o := range objects {
		o.Set("metadata", Map{"name": o.GetName(), "annotations": o.Get("metadata.annotations")})
		if o.Get("spec.bootstrapRef.namespace") != nil {
			o.Set("spec.bootstrapRef.namespace", w.Namespace)
		}
	}
	return objects
}

func kindOf(o object.Object) object.Kind {
	return object.Kind{APIVersion: o.GetAPIVersion(), Name: o.GetKind()}
}

// createWithStatus takes two writes, because a create drops the status.
func createWithStatus(t *testing.T, c client.Client, o object.Object) {
	t.Helper()
	created := o.Copy()
	harness.Must(t, c.Create(background, created.Unstructured))
	if o.Get("status") != nil {
		created.SetAnnotations(o.GetAnnotations())
		harness.Must(t, c.Status().Update(background, created.Set("status", o.Get("status")).Unstructured))
	}
}

// content is what conversion answers for.
func content(t *testing.T, o object.Object) Map {
	var kept Map
	if text, found := o.GetAnnotations()[conversionData]; found {
		harness.Must(t, json.Unmarshal([]byte(text), &kept))
	}
	// Go writes an unset time as null, and reads an absent one as unset.
	if status, ok := kept["status"].(Map); ok && status["retryAfter"] == nil {
		delete(status, "retryAfter")
	}
	return Map{"spec": o.Get("spec"), "status": o.Get("status"), conversionData: kept}
}

func TestSamplesWrittenInOneVersionAreReadInBoth(t *testing.T) {
	t.Parallel()
	for _, written := range []string{"v1beta1", "v1beta2"} {
		t.Run(written, func(t *testing.T) {
			w := harness.New(t, harness.Stopped())
			for _, o := range samples(t, w, written) {
				o.SetNamespace(w.Namespace)
				createWithStatus(t, w.Client, o)
			}
			for _, read := range []string{"v1beta1", "v1beta2"} {
				for _, want := range samples(t, w, read) {
					harness.EqualJSON(t, want.GetKind()+" in "+read, content(t, w.Get(kindOf(want), want.GetName())), content(t, want))
				}
			}
		})
	}
}

// Not parallel, because some kinds are cluster-scoped.
func TestAnEditThroughV1beta1LosesNothing(t *testing.T) {
	w := harness.New(t, harness.Stopped())
	// v1beta1 cannot tell these from absent fields. It also fills in powerOffMode, so that is given.
	zeroes := fixture.Devices(Map{"networkName": "n", "dhcp4": true, "dhcp6": false, "skipIPAllocation": false})
	zeroes["numCoresPerSocket"], zeroes["powerOffMode"], zeroes["guestSoftPowerOffTimeoutSeconds"] = 0, "trySoft", 90
	specs := map[object.Kind]Map{
		machine: zeroes, machineTemplate: zeroes, vm: zeroes,
		cluster: {"disableClusterModule": false}, clusterTemplate: {"disableClusterModule": false},
		identity: {"allowedNamespaces": Map{}}, zone: {"controlPlane": false},
	}
	for _, kind := range allKinds {
		before := minimal(kind, "edited", specs[kind])
		w.Create(before)
		w.Edit(kind.At("v1beta1"), "edited", func(o object.Object) { o.Label("edited", "yes") })
		after := w.Get(kind, "edited")
		harness.EqualJSON(t, kind.Name, content(t, after), content(t, before))
		harness.EqualJSON(t, kind.Name+"'s label and generation", List{after.GetLabels()["edited"], after.GetGeneration()}, List{"yes", 1})
	}
	harness.EqualJSON(t, "the timeout in v1beta1", w.Get(machine.At("v1beta1"), "edited").Get("spec.guestSoftPowerOffTimeout"), "1m30s")
}

func TestAListIsConvertedAsAWhole(t *testing.T) {
	t.Parallel()
	w := harness.New(t, harness.Stopped())
	// Together they are larger than any admission review may be.
	const count, size = 40, 200 << 10
	for i := range count {
		w.Create(minimal(cluster, fmt.Sprintf("c-%02d", i), nil).Annotate("padding", fmt.Sprintf("%*d", size, i)))
	}
	listed := w.List(cluster.At("v1beta1"))
	harness.EqualJSON(t, "the length", len(listed), count)
	for i, o := range listed {
		if o.GetAnnotations()["padding"] != fmt.Sprintf("%*d", size, i) || o.GetAnnotations()[conversionData] == "" {
			t.Errorf("%s was not converted faithfully", o)
		}
	}
}
