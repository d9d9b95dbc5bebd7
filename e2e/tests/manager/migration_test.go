package manager

import (
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"capv-rs/e2e/internal/environment"
	"capv-rs/e2e/internal/environment/tools"
	"capv-rs/e2e/internal/fakes/apiproxy"
	"capv-rs/e2e/internal/fixture"
	"capv-rs/e2e/internal/harness"
	"capv-rs/e2e/internal/object"
)

const migrationMark = "crd-migration.cluster.x-k8s.io/observed-generation"

func merge(patch string) client.Patch { return client.RawPatch(types.MergePatchType, []byte(patch)) }

// migrated says what is left to do for a CRD.
func migrated(c client.Client, name string) error {
	crd := object.New(object.CRD, name, nil)
	if err := c.Get(background, client.ObjectKey{Name: name}, crd.Unstructured); err != nil {
		return err
	}
	stored, mark := crd.Strings("status.storedVersions"), crd.GetAnnotations()[migrationMark]
	return harness.Expect(slices.Equal(stored, []string{"v1beta2"}) && mark == fmt.Sprint(crd.GetGeneration()), "%s stores %v and is marked %q", name, stored, mark)
}

// An oldRelease is an API server whose CRDs store v1beta1, also serve v1alpha4, and have no webhooks.
type oldRelease struct {
	*environment.APIServer
	provider *environment.Component
	// current holds today's CRDs and webhook configurations.
	current []object.Object
}

func installOldRelease(t *testing.T) *oldRelease {
	root, err := tools.Root()
	harness.Must(t, err)
	manifests, err := tools.Render(filepath.Join(root, "config", "default"))
	harness.Must(t, err)
	objects, err := object.Parse(manifests)
	harness.Must(t, err)
	r := &oldRelease{}
	var old []object.Object
	for _, o := range objects {
		switch {
		case strings.HasSuffix(o.GetKind(), "WebhookConfiguration"):
			r.current = append(r.current, o)
		case o.GetKind() == object.CRD.Name:
			r.current = append(r.current, o.Copy())
			versions := o.Items("spec.versions")
			v1beta1 := versions[slices.IndexFunc(versions, func(v object.Object) bool { return v.Str("name") == "v1beta1" })]
			v1alpha4 := v1beta1.Copy().Set("name", "v1alpha4")
			old = append(old, o.Set("spec.versions", List{v1alpha4.Object, v1beta1.Set("storage", true).Object}).Set("spec.conversion", nil))
		case o.Str("roleRef.name") == "capv-aggregated-manager-role":
			// No controller manager runs here to aggregate it.
			old = append(old, o.Set("roleRef.name", "capv-manager-role"))
		default:
			old = append(old, o)
		}
	}
	r.APIServer, err = harness.Local(t).StartAPIServer("old-release")
	harness.Must(t, err)
	t.Cleanup(func() { r.Process.Kill() })
	r.provider, err = r.Install(object.Format(old...), nil)
	harness.Must(t, err)
	return r
}

// upgrade installs today's CRDs and webhooks, and returns the CRDs' names.
func (r *oldRelease) upgrade(t *testing.T) (crds []string) {
	for _, o := range r.current {
		harness.Local(t).RouteWebhooks(o, r.provider.WebhookPort)
		if o.GetKind() != object.CRD.Name {
			harness.Must(t, r.Client.Create(background, o.Unstructured))
			continue
		}
		crds = append(crds, o.GetName())
		harness.Must(t, r.Client.Patch(background, o.Unstructured, client.Merge))
	}
	return crds
}

// oldObjects are valid in v1beta1. All but the fillers break v1beta2's schema, or have fields that it lacks.
func oldObjects() []object.Object {
	clone := fixture.Devices(Map{"networkName": "n", "gateway4": "", "addressesFromPools": List{Map{"kind": "Pool", "name": "p"}}})
	clone["numCPUs"], clone["cloneMode"], clone["folder"], clone["tagIDs"] = 1, "full", "", List{""}
	status := Map{"ready": true, "network": List{Map{"macAddr": ""}}}
	build := func(kind object.Kind, spec Map) object.Object { return minimal(kind.At("v1beta1"), "old", spec) }
	objects := []object.Object{
		build(machine, clone).Set("spec.failureDomain", "a").Set("status", status),
		build(vm, clone).Set("status", status),
		build(machineTemplate, clone),
		build(cluster, Map{"server": nil, "controlPlaneEndpoint": Map{"host": "", "port": 0}}),
		build(clusterTemplate, Map{"server": "", "thumbprint": "AA"}),
		build(identity, Map{"secretName": nil}),
		build(zone, Map{"failureDomain": nil, "controlPlane": true, "placementConstraint": Map{"folder": nil}}),
		build(domain, Map{"region": Map{"autoConfigure": true}, "topology": Map{"networks": List{"", "n"}}}),
		minimal(cluster.At("v1beta1"), "no-spec", nil).Set("spec", nil).Label("a", "b"),
		// These two have only managedFields of a version that is about to go.
		minimal(machine.At("v1alpha4"), "ancient", clone),
		minimal(machineTemplate.At("v1alpha4"), "ancient", clone),
	}
	// More than one page.
	for i := range 55 {
		objects = append(objects, minimal(cluster.At("v1beta1"), fmt.Sprint("filler-", i), nil))
	}
	for _, o := range objects {
		if !slices.Contains([]string{identity.Name, zone.Name, domain.Name}, o.GetKind()) {
			o.SetNamespace("default")
		}
	}
	return objects
}

func TestObjectsOfAnOlderReleaseAreMigratedAndStayWritable(t *testing.T) {
	t.Parallel()
	r, objects := installOldRelease(t), oldObjects()
	for _, o := range objects {
		createWithStatus(t, r.Client, o)
	}
	crds := r.upgrade(t)
	at := func(o object.Object, version string) object.Object {
		return object.New(kindOf(o).At(version), o.GetName(), Map{"metadata": Map{"namespace": o.GetNamespace()}})
	}
	read := func(o object.Object) error {
		return r.Client.Get(background, client.ObjectKeyFromObject(o), o.Unstructured)
	}
	harness.Must(t, r.Process.Await(func() error {
		err := read(at(objects[0], "v1beta2"))
		return harness.Expect(err != nil && strings.Contains(err.Error(), "conversion webhook"), "an old object should need conversion: %v", err)
	}))

	// Cluster API is not installed here, so the reconcilers never start, which must not hold the migration up.
	manager, err := r.provider.Run(harness.Local(t).Binary, "provider", "--namespace=kube-public", "--credentials-file=/dev/null")
	harness.Must(t, err)
	t.Cleanup(manager.Kill)
	for _, name := range crds {
		harness.Must(t, manager.Await(func() error { return migrated(r.Client, name) }))
	}

	// What can be read while there is no webhook is stored as v1beta2.
	harness.Must(t, manager.Stop())
	for _, o := range objects {
		stored := at(o, "v1beta2")
		harness.Must(t, read(stored))
		entries := stored.Items("metadata.managedFields")
		if len(entries) == 0 || slices.ContainsFunc(entries, func(e object.Object) bool { return strings.HasSuffix(e.Str("apiVersion"), "v1alpha4") }) {
			t.Errorf("%s has the managedFields %v", o, stored.GetManagedFields())
		}
	}
	first := at(objects[0], "v1beta2")
	harness.Must(t, read(first))
	harness.EqualJSON(t, "the machine", List{first.Get("spec.template"), first.Get("spec.cloneMode"), first.Get("status.initialization.provisioned")}, List{"t", "fullClone", true})

	manager, err = harness.Local(t).Group.Start(manager.Spec)
	harness.Must(t, err)
	t.Cleanup(manager.Kill)
	harness.Must(t, manager.Await(func() error { return read(at(objects[0], "v1beta1")) }))
	for _, o := range objects {
		if strings.HasPrefix(o.GetName(), "filler-") {
			continue
		}
		t.Run(o.GetKind()+"-"+o.GetName(), func(t *testing.T) {
			harness.Must(t, r.Client.Patch(background, at(o, "v1beta2").Unstructured, merge(`{"metadata":{"finalizers":["example.com/hold"]}}`)))
			harness.Must(t, r.Client.Patch(background, at(o, "v1beta1").Unstructured, merge(`{"metadata":{"labels":{"patched":"yes"}}}`)))
			harness.Must(t, r.Client.Apply(background, client.ApplyConfigurationFromUnstructured(at(o, "v1beta2").Label("applied", "yes").Unstructured), client.FieldOwner("applier")))
			if o.Get("status") != nil {
				harness.Must(t, r.Client.Status().Patch(background, at(o, "v1beta2").Unstructured, merge(`{"status":{"network":[{"macAddr":"00:50:56:00:00:01"}]}}`)))
			}
			harness.Must(t, r.Client.Delete(background, at(o, "v1beta2").Unstructured))
			harness.Must(t, r.Client.Patch(background, at(o, "v1beta2").Unstructured, merge(`{"metadata":{"finalizers":null}}`)))
			if err := read(at(o, "v1beta2")); err == nil || client.IgnoreNotFound(err) != nil {
				t.Errorf("it is not gone: %v", err)
			}
		})
	}
}

// The tests below change the shared CRDs, and so do not run in parallel.

const templatesCRD = "vspheremachinetemplates.infrastructure.cluster.x-k8s.io"

var crdCalls = apiproxy.Match{Resource: "customresourcedefinitions"}

// needingMigration returns a World with the templates a and b, whose CRD says that it may hold v1beta1 objects.
func needingMigration(t *testing.T) *harness.World {
	w := harness.New(t, harness.Stopped())
	for _, name := range []string{"a", "b"} {
		// The pause keeps the reconciler from writing a status, so that every write is the migration's.
		w.Create(minimal(machineTemplate, name, nil).Annotate(object.PausedAnnotation, ""))
	}
	crd := w.Patch(object.CRD, templatesCRD, object.Annotations(migrationMark, nil))
	harness.Must(t, w.Client.Status().Patch(background, crd.Unstructured, merge(`{"status":{"storedVersions":["v1beta1","v1beta2"]}}`)))
	return w
}

func waitRounds(w *harness.World, rounds int) {
	// The last CRD of a round.
	last := apiproxy.Match{Verb: "get", Name: "vspherevms.infrastructure.cluster.x-k8s.io"}
	w.Until("rounds of the migration", func() bool { return len(w.API.Calls().Matching(last)) >= rounds })
}

func TestAnOldVersionIsForgottenOnlyAfterEveryObjectIsStoredAgain(t *testing.T) {
	w := needingMigration(t)
	heal := w.API.Inject(apiproxy.Fault{Match: apiproxy.Match{Verb: "patch", Name: "a"}, Status: http.StatusInternalServerError})
	w.StartProvider("--skip-crd-migration-phases=")
	waitRounds(w, 2)
	harness.EqualJSON(t, "storedVersions", w.Get(object.CRD, templatesCRD).Get("status.storedVersions"), List{"v1beta1", "v1beta2"})
	if len(w.API.Calls().Matching(apiproxy.Match{Verb: "patch", Name: "b", Status: http.StatusOK})) == 0 {
		t.Error("one failing object kept another from its turn")
	}
	heal()
	w.Eventually("the migration", func() error { return migrated(w.Client, templatesCRD) })

	w.StopProvider()
	w.API.Reset()
	w.StartProvider("--skip-crd-migration-phases=")
	waitRounds(w, 1)
	harness.EqualJSON(t, "the writes after a restart", w.API.Calls().Writes().Counts(), Map{})
}

func TestRefusedRightsAreReportedOnce(t *testing.T) {
	w := needingMigration(t)
	w.API.Inject(apiproxy.Fault{Match: crdCalls, Status: http.StatusForbidden})
	w.StartProvider("--skip-crd-migration-phases=")
	waitRounds(w, 3)
	harness.EqualJSON(t, "the reports", strings.Count(w.Provider.Log(), "not allowed to migrate"), 1)
	expectProbes(t, w)
}

func TestASkippedPhaseDoesNotRun(t *testing.T) {
	w := needingMigration(t)
	w.StartProvider("--skip-crd-migration-phases=StorageVersionMigration")
	waitRounds(w, 1)
	harness.EqualJSON(t, "storedVersions", w.Get(object.CRD, templatesCRD).Get("status.storedVersions"), List{"v1beta1", "v1beta2"})
	harness.EqualJSON(t, "the writes to templates", w.API.Calls().Matching(apiproxy.Match{Resource: "vspheremachinetemplates", Writes: true}).Counts(), Map{})
}
