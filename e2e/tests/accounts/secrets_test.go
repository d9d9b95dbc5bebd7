package accounts

// Which Secrets are deleted with a cluster or an identity, and which are let go.

import (
	"slices"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"capv-rs/e2e/internal/fakes/apiproxy"
	"capv-rs/e2e/internal/fixture"
	"capv-rs/e2e/internal/harness"
	"capv-rs/e2e/internal/object"
)

var cascades = []metav1.DeletionPropagation{metav1.DeletePropagationBackground, metav1.DeletePropagationForeground}

// loginSecrets are the ways to name and label the Secret of a cluster or an identity, and whether it then goes with that.
var loginSecrets = []struct {
	suffix  string
	label   any
	deleted bool
}{
	{"", nil, true},
	{"-labelled", "true", true},
	{"-from-git", nil, false},
	{"-declined", "false", false},
}

// marks lists what the provider and the garbage collector have done to a Secret.
func marks(secret object.Object) []string {
	found := slices.Concat(secret.Owners(), secret.GetFinalizers())
	if _, labelled := secret.GetLabels()[credentialsLabel]; labelled {
		found = append(found, credentialsLabel)
	}
	if secret.Deleting() {
		found = append(found, "deletionTimestamp")
	}
	return found
}

func waitOwned(w *harness.World, secret string) {
	w.WaitFor(object.Secret, secret, func(o object.Object) error {
		return harness.Expect(len(o.Owners()) == 1 && len(o.GetFinalizers()) == 1, "it has %v", marks(o))
	})
}

// expectFates requires each Secret to be gone, or else to be there without a mark.
func expectFates(t *testing.T, w *harness.World, deleted map[string]bool) {
	t.Helper()
	w.Settle()
	for name := range deleted {
		if deleted[name] {
			w.WaitGone(object.Secret, name)
		} else if !w.Exists(object.Secret, name) {
			t.Errorf("Secret %s was deleted", name)
		} else {
			harness.EqualIgnoringEmpty(t, "the marks on "+name, marks(w.Get(object.Secret, name)), nil)
		}
	}
}

// stallForeground keeps a foreground deletion of each owner open, so that the garbage collector is sure to reach all of its
// dependants. finish waits for that, and lets the deletions go on.
func stallForeground(w *harness.World, owners []object.Object) (finish func()) {
	var names []string
	for _, owner := range owners {
		blocker, reference := object.New(object.ConfigMap, "blocks-"+owner.GetName(), nil), owner.AsOwner()
		reference.BlockOwnerDeletion = new(true)
		blocker.SetOwnerReferences([]metav1.OwnerReference{reference})
		blocker.SetFinalizers([]string{"example.com/block"})
		w.Create(blocker)
		names = append(names, blocker.GetName())
	}
	return func() {
		for _, name := range names {
			w.WaitFor(object.ConfigMap, name, func(o object.Object) error { return harness.Expect(o.Deleting(), "it is not being deleted") })
		}
		w.Settle()
		for _, name := range names {
			w.Patch(object.ConfigMap, name, Map{"metadata": Map{"finalizers": nil}})
		}
	}
}

func TestASecretThatHoldsNoLoginIsNeverOwned(t *testing.T) {
	t.Parallel()
	w := harness.New(t, harness.Stopped())
	// Even the cluster's name does not make it the cluster's.
	withKey := func(cluster *fixture.Cluster) *fixture.Cluster {
		return cluster.WithSecret(fixture.Secret(cluster.Name, map[string]string{"tls.crt": "a certificate", "tls.key": "its key"}).Set("type", "kubernetes.io/tls"))
	}
	fresh, marked := withKey(w.NewClusterWithoutNodes()), withKey(w.NewClusterWithoutNodes())
	w.Create(fresh, marked)
	// This is how capv-rs 2.0 left such a Secret.
	w.Edit(object.Secret, marked.Name, func(o object.Object) {
		o.Label(credentialsLabel, "true").SetFinalizers([]string{secretFinalizer})
		o.SetOwnerReferences([]metav1.OwnerReference{marked.Infra.AsOwner()})
	})
	w.StartProvider()
	for _, cluster := range []*fixture.Cluster{fresh, marked} {
		w.WaitCondition(object.VSphereCluster, cluster.Name, "VCenterAvailable", "False", "", "spec.identityRef", cluster.Name, "username")
	}
	kept := map[string]bool{fresh.Name: false, marked.Name: false}
	expectFates(t, w, kept)

	for _, cluster := range []*fixture.Cluster{fresh, marked} {
		w.Delete(object.Cluster, cluster.Name)
	}
	w.WaitNone(object.Cluster, object.VSphereCluster)
	expectFates(t, w, kept)
	harness.Equal(t, "the writes to the unmarked Secret", len(w.API.History().Matching(apiproxy.Match{Resource: "secrets", Name: fresh.Name, Writes: true})), 0)
}

func TestALoginGoesWithItsClusterOnlyByNameOrLabel(t *testing.T) {
	t.Parallel()
	for _, cascade := range cascades {
		t.Run(string(cascade), func(t *testing.T) {
			t.Parallel()
			w := harness.New(t)
			var clusters []*fixture.Cluster
			var infras []object.Object
			deleted := map[string]bool{}
			for _, s := range loginSecrets {
				cluster := w.NewClusterWithoutNodes()
				w.Create(cluster.WithSecret(login(w, cluster.Name+s.suffix, s.label)))
				clusters, infras, deleted[cluster.Name+s.suffix] = append(clusters, cluster), append(infras, cluster.Infra), s.deleted
			}
			// Whatever becomes of a Secret, it must last until its cluster's VMs are destroyed.
			w.Provision(clusters[0].Worker("a"), clusters[2].Worker("a"))
			for name := range deleted {
				waitOwned(w, name)
			}

			finish := func() {}
			if cascade == metav1.DeletePropagationForeground {
				finish = stallForeground(w, infras)
			}
			for _, cluster := range clusters {
				w.Must(w.Client.Delete(t.Context(), cluster.Cluster.Unstructured, client.PropagationPolicy(cascade)))
			}
			finish()
			w.WaitNone(object.Cluster, object.VSphereCluster)
			harness.Equal(t, "the VMs", w.VMNames(), nil)
			expectFates(t, w, deleted)
		})
	}
}

func TestALoginGoesWithItsIdentityOnlyByNameOrLabel(t *testing.T) {
	w := harness.New(t)
	identities := map[metav1.DeletionPropagation][]object.Object{}
	deleted := map[string]bool{}
	for _, cascade := range cascades {
		for _, s := range loginSecrets {
			name := harness.ClusterName()
			identity := fixture.Identity(name, name+s.suffix)
			w.CreateInManagerNamespace(login(w, name+s.suffix, s.label))
			w.Create(identity)
			identities[cascade], deleted[name+s.suffix] = append(identities[cascade], identity), s.deleted
		}
	}
	for name := range deleted {
		waitOwned(w.InManagerNamespace(), name)
	}

	finish := stallForeground(w, identities[metav1.DeletePropagationForeground])
	for cascade := range identities {
		for _, identity := range identities[cascade] {
			w.Must(w.Client.Delete(t.Context(), identity.Unstructured, client.PropagationPolicy(cascade)))
		}
	}
	finish()
	w.WaitNone(object.VSphereClusterIdentity)
	expectFates(t, w.InManagerNamespace(), deleted)
}

func TestAManagerOfOneNamespaceKeepsAnIdentityThatAnotherUses(t *testing.T) {
	w := harness.New(t)
	name, home := w.Namespace, w.InManagerNamespace()
	w.CreateInManagerNamespace(login(w, name, nil))
	w.Create(fixture.Identity(name, name))
	waitOwned(home, name)
	before := marks(home.Get(object.Secret, name))
	unmanaged, user := w.Neighbour(), w.NewClusterWithoutNodes().WithIdentity(name)
	unmanaged.Create(user.Infra)

	w.Delete(object.VSphereClusterIdentity, name)
	w.Settle()
	if !home.Exists(object.Secret, name) {
		t.Fatal("the Secret was deleted")
	}
	harness.Equal(t, "the marks on the Secret", marks(home.Get(object.Secret, name)), before)
	w.WaitCondition(object.VSphereClusterIdentity, name, "Available", "False", "Deleting", unmanaged.Namespace+"/"+user.Name)

	unmanaged.Delete(object.VSphereCluster, user.Name)
	w.WaitGone(object.VSphereClusterIdentity, name)
	home.WaitGone(object.Secret, name)
}
