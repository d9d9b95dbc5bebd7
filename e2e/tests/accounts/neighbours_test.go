package accounts

// One cluster's trouble with its login stops no other cluster.

import (
	"testing"

	"capv-rs/e2e/internal/fakes/apiproxy"
	"capv-rs/e2e/internal/harness"
	"capv-rs/e2e/internal/object"
)

func TestAServerWhosePathRedirectsStopsNobodyElse(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	bystander, pasted := w.StartCluster(w.NewClusterWithoutNodes()), w.NewClusterWithoutNodes()
	// This is the address of the datastore browser, which the simulator redirects to /folder/.
	pasted.Infra.Set("spec.server", "https://"+w.VCenter.Server()+"/folder")
	w.Create(pasted)
	w.WaitCondition(object.VSphereCluster, pasted.Name, "VCenterAvailable", "False", "", "spec.server", "HTTP 30")

	machine := bystander.Worker("a")
	w.Provision(machine)
	w.DeleteMachines(machine)
	harness.Equal(t, "whether vCenter is available to the bystander", w.Get(object.VSphereCluster, bystander.Name).Is("VCenterAvailable"), true)
}

func TestASlowReadOfOneSecretStopsNoOtherAccount(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	slow, other := w.NewClusterWithoutNodes(), w.NewClusterWithoutNodes()
	reads := apiproxy.Match{Verb: "get", Resource: "secrets", Name: slow.Credentials.GetName(), Where: func(call apiproxy.Call) bool { return !call.MetadataOnly }}
	answer := make(chan struct{})
	w.API.Inject(apiproxy.Fault{Match: reads, Hold: answer})
	w.Create(slow)
	w.Until("the Secret to be read", func() bool { return len(w.API.Calls().Matching(reads)) > 0 })

	w.Create(other)
	w.WaitCondition(object.VSphereCluster, other.Name, "VCenterAvailable", "True", "")
	// The answer reaches the first read only if the other account did not have to wait for that read's deadline.
	close(answer)
	w.WaitProvisioned(slow.Name)
	harness.Equal(t, "the status of the first read", w.API.Calls().Matching(reads)[0].Status, 200)
}
