package harness

// The IPAM stand-in keeps to the behaviour of Cluster API's in-cluster provider.

import (
	"testing"

	"capv-rs/e2e/internal/fakes/ipam"
	"capv-rs/e2e/internal/fixture"
	"capv-rs/e2e/internal/harness"
	"capv-rs/e2e/internal/object"
)

// An ipamWorld has a Cluster and no running provider.
type ipamWorld struct {
	*harness.World
	cluster string
}

func newIPAMWorld(t *testing.T) ipamWorld {
	w := harness.New(t, harness.Stopped())
	cluster := w.NewCluster()
	w.Create(cluster)
	return ipamWorld{w, cluster.Name}
}

func claimFrom(pool, name string) object.Object {
	return object.New(object.IPAddressClaim, name, Map{"spec": Map{"poolRef": object.Pool.Ref(pool)}})
}

func (w ipamWorld) claim(name string) object.Object {
	return claimFrom("pool", name).Label(object.ClusterNameLabel, w.cluster)
}

// allocate creates a claim and returns the address that it gets.
func (w ipamWorld) allocate(claim object.Object) string {
	w.Create(claim)
	return w.addressOf(claim.GetName())
}

func (w ipamWorld) addressOf(claim string) string {
	return w.Get(object.IPAddress, w.WaitReady(object.IPAddressClaim, claim).Str("status.addressRef.name")).Str("spec.address")
}

func TestIPAMWaitsForAPoolAndForAFreeAddress(t *testing.T) {
	t.Parallel()
	w := newIPAMWorld(t)
	w.Create(w.claim("first"))
	w.WaitCondition(object.IPAddressClaim, "first", "Ready", "False", "PoolNotReady")
	w.Create(fixture.Pool("pool", "", "192.0.2.10"))
	w.WaitReady(object.IPAddressClaim, "first")
	w.Create(w.claim("second"))
	w.WaitCondition(object.IPAddressClaim, "second", "Ready", "False", "PoolExhausted")

	w.Delete(object.IPAddressClaim, "first")
	harness.Equal(t, "the address", w.addressOf("second"), "192.0.2.10")
	harness.Equal(t, "the IPAddresses", w.List(object.IPAddress).Names(), []string{"second"})

	// A move drops the status, and the claim must come back to the same address.
	w.Must(w.Client.Status().Update(t.Context(), w.Get(object.IPAddressClaim, "second").Set("status", nil).Unstructured))
	harness.Equal(t, "the address after a move", w.addressOf("second"), "192.0.2.10")
}

func TestIPAMGivesTheLowestAddressEvenIfItsOldClaimIsStillThere(t *testing.T) {
	t.Parallel()
	w := newIPAMWorld(t)
	w.Create(fixture.Pool("pool", "192.0.2.1", "192.0.2.100", "192.0.2.1", "192.0.2.20", "192.0.2.9"))
	protected := w.claim("protected").Set("metadata.finalizers", List{"example.com/protection"})
	harness.Equal(t, "the first address", w.allocate(protected), "192.0.2.9")
	harness.Equal(t, "the second address", w.allocate(w.claim("second")), "192.0.2.20")

	w.Delete(object.IPAddressClaim, "protected")
	w.WaitGone(object.IPAddress, "protected")
	harness.Equal(t, "the third address", w.allocate(w.claim("third")), "192.0.2.9")
	harness.Equal(t, "the deleted claim's finalizers", w.Get(object.IPAddressClaim, "protected").GetFinalizers(), []string{"example.com/protection"})
}

func TestIPAMProtectsAnAddressAndReplacesALostOne(t *testing.T) {
	t.Parallel()
	w := newIPAMWorld(t)
	w.Create(fixture.Pool("pool", "", "192.0.2.10", "192.0.2.11"))
	w.allocate(w.claim("first"))
	harness.Equal(t, "the address", w.allocate(w.claim("second")), "192.0.2.11")
	w.Delete(object.IPAddressClaim, "first")
	w.WaitGone(object.IPAddress, "first")

	w.Delete(object.IPAddress, "second")
	harness.Equal(t, "the finalizers", w.Get(object.IPAddress, "second").GetFinalizers(), []string{ipam.AddressFinalizer})
	w.Patch(object.IPAddress, "second", Map{"metadata": Map{"finalizers": nil}})
	harness.Equal(t, "the new address", w.WaitExists(object.IPAddress, "second").Str("spec.address"), "192.0.2.10")
}

func TestIPAMLeavesWhatIsPausedAlone(t *testing.T) {
	t.Parallel()
	annotate := func(w ipamWorld, kind object.Kind, name string, paused bool) {
		var value any
		if paused {
			value = ""
		}
		w.Patch(kind, name, object.Annotations(object.PausedAnnotation, value))
	}
	for name, setPaused := range map[string]func(ipamWorld, bool){
		"spec.paused":              func(w ipamWorld, paused bool) { w.SetPaused(w.cluster, paused) },
		"the Cluster's annotation": func(w ipamWorld, paused bool) { annotate(w, object.Cluster, w.cluster, paused) },
		"the Pool's annotation":    func(w ipamWorld, paused bool) { annotate(w, object.Pool, "pool", paused) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newIPAMWorld(t)
			w.Create(fixture.Pool("pool", "", "192.0.2.10", "192.0.2.11"), fixture.Pool("other", "", "198.51.100.10"))
			w.allocate(w.claim("old"))
			setPaused(w, true)
			w.Delete(object.IPAddressClaim, "old")
			w.Create(w.claim("new"), claimFrom("other", "paused").Annotate(object.PausedAnnotation, ""))
			// Claims are handled in order, so by the time this one has its address the others have been looked at.
			w.allocate(claimFrom("other", "unaffected"))
			harness.Equal(t, "the IPAddresses during the pause", w.List(object.IPAddress).Names(), []string{"old", "unaffected"})

			setPaused(w, false)
			w.WaitGone(object.IPAddress, "old")
			w.WaitReady(object.IPAddressClaim, "new")
		})
	}
}
