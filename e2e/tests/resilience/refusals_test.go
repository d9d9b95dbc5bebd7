package resilience

// An API server that is starting denies every call until it has loaded the roles. That must not pass for a narrow role.

import (
	"net/http"
	"testing"

	"capv-rs/e2e/internal/fakes/apiproxy"
	"capv-rs/e2e/internal/harness"
	"capv-rs/e2e/internal/object"
)

// denyBriefly denies the next calls about a resource, reads and writes alike. Watches are left alone.
func denyBriefly(w *harness.World, resource string, times int) {
	single := func(call apiproxy.Call) bool { return call.Name != "" }
	w.API.Inject(apiproxy.Fault{Match: apiproxy.Match{Resource: resource, Where: single}, Times: times, Status: http.StatusForbidden})
}

func TestABriefDenialPostponesNoRepair(t *testing.T) {
	t.Parallel()
	g := smallGraph(harness.New(t))
	claim := g.row("claim")
	for _, times := range []int{1, 2, 3} {
		denyBriefly(g.World, claim.resource, times)
		drift{dropOwner: true}.apply(claim)
		g.waitRepaired(claim)
	}
	harness.Equal(t, "denials", len(g.API.Calls().Matching(apiproxy.Match{Status: http.StatusForbidden})), 6)
	harness.Equal(t, "reports of a narrow role", countLines(g.Provider.Log(), "not being repaired"), 0)
}

func TestABriefDenialDoesNotEndScalingFromZero(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	for times, name := range []string{"a", "b", "c"} {
		denyBriefly(w, "vspheremachinetemplates", times+1)
		template := w.NewCluster().Template(name)
		w.Create(template)
		w.WaitFor(object.VSphereMachineTemplate, template.GetName(), func(o object.Object) error {
			return harness.Expect(o.Get("status.capacity") != nil, "it has no capacity")
		})
	}
	harness.Equal(t, "denials", len(w.API.Calls().Matching(apiproxy.Match{Status: http.StatusForbidden})), 6)
}
