package machines

// The fields that Cluster API reads, and the provider does not.

import (
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"capv-rs/e2e/internal/harness"
	"capv-rs/e2e/internal/object"
)

// A ClusterClass needs a control plane kind. This one has no controller.
func controlPlaneCRDs() (definitions object.Objects) {
	for kind, plural := range map[string]string{"IdlePlane": "idleplanes", "IdlePlaneTemplate": "idleplanetemplates"} {
		definitions = append(definitions, object.New(object.CRD, plural+".controlplane.cluster.x-k8s.io", Map{"spec": Map{
			"group": "controlplane.cluster.x-k8s.io", "scope": "Namespaced", "names": Map{"kind": kind, "plural": plural},
			"versions": List{Map{
				"name": "v1beta2", "served": true, "storage": true,
				"schema": Map{"openAPIV3Schema": Map{"type": "object", "x-kubernetes-preserve-unknown-fields": true}},
			}},
		}}).Label(object.ClusterAPI, "v1beta2"))
	}
	return definitions
}

func TestTemplatesHandOnTheirMetadataAndTheClusterItsEndpoint(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	// The CRDs are never removed, because Cluster API keeps watching their kinds.
	for _, definition := range controlPlaneCRDs() {
		w.Must(client.IgnoreAlreadyExists(w.Client.Create(t.Context(), definition.Unstructured)))
	}
	planeTemplate := object.Kind{APIVersion: "controlplane.cluster.x-k8s.io/v1beta2", Name: "IdlePlaneTemplate"}
	w.Eventually("the control plane's template", func() error {
		return w.TryCreate(object.New(planeTemplate, "plane", nil).Set("spec.template.spec", Map{"idle": true}))
	})
	metadata := Map{"labels": Map{"example.com/team": "red"}, "annotations": Map{"example.com/note": "kept"}}
	endpoint := Map{"host": "127.0.0.1", "port": 7443}
	classy := w.NewClusterWithoutNodes()
	classy.Infra.Set("spec.controlPlaneEndpoint", endpoint)
	reference := func(kind object.Kind, name string) Map {
		return Map{"templateRef": Map{"apiVersion": kind.APIVersion, "kind": kind.Name, "name": name}}
	}
	w.Create(
		classy.Credentials,
		object.New(object.VSphereClusterTemplate, "infra", nil).Set("spec.template", Map{"metadata": metadata, "spec": classy.Infra.Get("spec")}),
		object.New(object.Kind{APIVersion: object.ClusterAPI, Name: "ClusterClass"}, "class", Map{"spec": Map{
			"infrastructure": reference(object.VSphereClusterTemplate, "infra"), "controlPlane": reference(planeTemplate, "plane"),
		}}),
		classy.Cluster.Set("spec", Map{"topology": Map{"classRef": Map{"name": "class"}, "version": "v1.34.0"}}),
	)
	w.WaitProvisioned(classy.Name)
	harness.EqualJSON(t, "the Cluster's endpoint", w.Get(object.Cluster, classy.Name).Get("spec.controlPlaneEndpoint"), endpoint)

	plain := w.StartCluster(w.NewClusterWithoutNodes())
	template := plain.Template("t").Set("spec.template.metadata", metadata)
	w.Create(template, plain.Deployment("md", template, 1))
	w.Until("a machine", func() bool { return len(w.List(object.VSphereMachine)) == 1 })
	infra := w.Get(object.VSphereCluster, w.Get(object.Cluster, classy.Name).Str("spec.infrastructureRef.name"))
	for _, made := range append(w.List(object.VSphereMachine), infra) {
		harness.EqualJSON(t, "metadata of "+made.String(), List{made.GetLabels()["example.com/team"], made.GetAnnotations()["example.com/note"]}, List{"red", "kept"})
	}
}
