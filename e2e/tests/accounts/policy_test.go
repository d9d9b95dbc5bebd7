package accounts

// The release's admission policy, which keeps the garbage collector from a login Secret that is to be let go.

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"capv-rs/e2e/internal/environment"
	"capv-rs/e2e/internal/fakes/vcenter"
	"capv-rs/e2e/internal/fixture"
	"capv-rs/e2e/internal/harness"
	"capv-rs/e2e/internal/object"
)

const (
	credentialsLabel  = object.Ours + "credentials"
	deleteWithCluster = object.Ours + "delete-with-cluster"
)

// login builds a Secret with a working account. label is the value of delete-with-cluster, or nil.
func login(w *harness.World, name string, label any) object.Object {
	return fixture.Secret(name, w.Account(vcenter.Username, vcenter.Password)).Label(deleteWithCluster, label)
}

func TestThePolicyRefusesOnlyTheCollectorAndOnlyALoginThatIsKept(t *testing.T) {
	t.Parallel()
	const collector, allControllers = "system:serviceaccount:kube-system:generic-garbage-collector", "system:kube-controller-manager"
	w := harness.New(t, harness.Stopped())
	owner := w.NewClusterWithoutNodes().Infra
	w.Create(owner)
	held := func(name string) object.Object {
		secret := login(w, name, nil).Label(credentialsLabel, "true")
		secret.SetFinalizers([]string{secretFinalizer})
		secret.SetOwnerReferences([]metav1.OwnerReference{owner.AsOwner()})
		return secret
	}
	mayDelete := func(user string, secret object.Object) bool {
		config := *w.Management.Config
		config.Impersonate.UserName, config.Impersonate.Groups = user, []string{"system:masters"}
		as, err := client.New(&config, client.Options{Scheme: environment.Scheme, Mapper: w.Client.RESTMapper()})
		w.Must(err)
		err = as.Delete(t.Context(), secret.Unstructured, client.DryRunAll)
		if err != nil {
			harness.Mentions(t, "the refusal", err.Error(), "outlives the cluster or identity")
		}
		return err == nil
	}
	kept := held("kept")
	w.Create(kept)
	harness.Equal(t, "whether the collector, all controllers as one user, and a person may delete it",
		[]bool{mayDelete(collector, kept), mayDelete(allControllers, kept), mayDelete("alice", kept)}, []bool{false, false, true})
	for _, secret := range []object.Object{
		held(owner.GetName()),
		held("labelled").Label(deleteWithCluster, "true"),
		held("not-ours").Label(credentialsLabel, nil),
		held("let-go").Set("metadata.finalizers", nil),
		held("unowned").Set("metadata.ownerReferences", nil),
	} {
		w.Create(secret)
		harness.Equal(t, "whether the collector may delete "+secret.GetName(), mayDelete(collector, secret), true)
	}

	w.Delete(object.Namespace, w.Namespace)
	w.Until("the controllers to be free to empty the namespace", func() bool { return mayDelete(allControllers, kept) })
}
