package commands

import (
	"slices"
	"strings"
	"testing"

	"capv-rs/e2e/internal/environment"
	"capv-rs/e2e/internal/fakes/vcenter"
	"capv-rs/e2e/internal/fixture"
	"capv-rs/e2e/internal/harness"
	"capv-rs/e2e/internal/object"
)

// awkward has texts that one version of YAML or another reads as something else.
var awkward = Map{
	"y": "n", "on": "off", "0644": "0o7", "1_000": "1:30", "1e3": ".inf", "null": "~", "2026-01-01": "=", "0x1F": "<<",
	"0b11": "", "lines": " a\r\n\tb \n\n", "marks": `'"\# &x *y: ---`, "unicode": "é\u0085\u2028\u007f\x1b\U0001F600",
	"long": strings.Repeat("word  ", 40),
}

// It is not parallel, because identities and zones are seen by every provider.
func TestABackupBringsWhatIsOutsideTheNamespaceAndNoOtherCluster(t *testing.T) {
	source := harness.New(t, harness.Stopped())
	name := source.Namespace
	login := fixture.Secret(name, map[string]string{"username": vcenter.Username, "password": vcenter.Password})
	login.SetNamespace(environment.ManagerNamespace)
	cluster := source.NewCluster()
	cluster.Infra.Set("spec.identityRef", Map{"kind": object.VSphereClusterIdentity.Name, "name": name})
	source.Patch(object.Namespace, name, object.Labels("team", "red"))
	source.Create(cluster, source.NewCluster(), login, fixture.CABundle("ca", source.VCenter.CA()),
		object.New(object.ConfigMap, "awkward", Map{"data": awkward}).Label(object.ClusterNameLabel, cluster.Name),
		fixture.Identity(name, name),
		object.New(object.VSphereDeploymentZone, name, Map{"spec": Map{"server": source.VCenter.Server(), "failureDomain": name}}),
		object.New(object.VSphereFailureDomain, name, Map{"spec": Map{
			"region":   Map{"name": "europe", "tagCategory": "region", "type": "Datacenter"},
			"zone":     Map{"name": "east", "tagCategory": "zone", "type": "Datacenter"},
			"topology": Map{"datacenter": vcenter.Datacenter},
		}}))

	backup, _ := source.Backup(cluster.Name)
	saved, err := object.Parse([]byte(backup))
	harness.Must(t, err)
	want := []string{name, cluster.Name, "awkward", "ca", name, cluster.Name + "-bootstrap", cluster.Name + "-kubeconfig", name, cluster.Name, name, name}
	harness.Equal(t, "the names in the backup", slices.Sorted(slices.Values(object.Objects(saved).Names())), slices.Sorted(slices.Values(want)))
	for _, o := range saved {
		harness.Equal(t, "the server's fields of "+o.String(),
			[]any{o.Get("status"), o.Get("metadata.uid"), o.Get("metadata.resourceVersion"), o.Get("metadata.ownerReferences")}, make([]any, 4))
		if o.GetName() == "awkward" {
			harness.Equal(t, "the texts as kubectl's library reads them", o.Get("data"), any(awkward))
		}
	}

	target := source.On("other", harness.Stopped())
	harness.Mentions(t, "the dry run", target.Restore(backup, "--dry-run"), "create  Cluster "+name+"/"+cluster.Name, "10 to create, 2 to keep", "nothing was changed")
	harness.Equal(t, "the objects after a dry run", len(target.List(object.ClusterKinds...)), 0)
	target.Delete(object.Namespace, name)
	target.WaitGone(object.Namespace, name)
	harness.Mentions(t, "the restore", target.Restore(backup), "Creating 11 objects", "Restored.")
	harness.Equal(t, "the texts", target.Get(object.ConfigMap, "awkward").Get("data"), any(awkward))
	harness.Equal(t, "the namespace's label", target.Get(object.Namespace, name).GetLabels()["team"], "red")
	restored := target.Get(object.Cluster, cluster.Name)
	harness.EqualIgnoringEmpty(t, "the pause and its mark", []any{restored.Get("spec.paused"), restored.GetAnnotations()[object.Ours+"restoring"]}, []any{nil, ""})
	harness.Mentions(t, "a second restore", target.Restore(backup), "12 to keep", "Nothing to do")
	for _, o := range saved {
		if o.GetNamespace() != name && o.GetKind() != object.Namespace.Name {
			harness.Must(t, target.Client.Delete(t.Context(), o.Unstructured))
		}
	}
}

func TestRestoreNamesWhatIsWrongWithAFileAndQuotesNoSecret(t *testing.T) {
	t.Parallel()
	w := harness.New(t, harness.Stopped())
	const password = "correct-horse"
	w.KeepSecret(password)
	secret := "{apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {password: " + password + "}}\n---\n"
	for text, problem := range map[string]string{
		"": "there are no objects",
		secret + "{apiVersion: v1, kind: Secret}":                                                                     "<stdin>:3: metadata.name is missing",
		secret + "{apiVersion: v1, kind: Secret, metadata: {name: ../b}}":                                             "<stdin>:3: metadata.name and namespace may have only",
		secret + "{apiVersion: example.com/v1, kind: Gadget, metadata: {name: a}}":                                    "does not serve Gadget at example.com/v1",
		secret + "{apiVersion: v1, kind: Secret, metadata: {name: a}}":                                                "also given earlier, with other contents",
		secret + "{apiVersion: " + object.ClusterAPI + ", kind: Cluster, metadata: {name: a, namespace: production}}": "does not move it",
		"{apiVersion: v1, kind: Secret, metadata: {name: a, labels: {" + password + "!: x}}}":                         "field metadata.labels",
	} {
		out, err := w.TryRestore(text, "-n", w.Namespace)
		harness.Equal(t, "whether it failed", err != nil, true)
		harness.Mentions(t, "the error", out, problem)
		harness.Equal(t, "whether a Secret was created", w.Exists(object.Secret, "a"), false)
	}
	harness.Mentions(t, "the error", runCommand(t, w, 2, nil, withWorldFlags(w, "backup", "typo")...), "there is no Cluster typo")
}
