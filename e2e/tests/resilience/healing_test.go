package resilience

// Owner references and finalizers come back by themselves: the resync is off, and nothing else triggers a reconcile.

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"capv-rs/e2e/internal/fakes/apiproxy"
	"capv-rs/e2e/internal/harness"
	"capv-rs/e2e/internal/object"
)

// A drift is one edit that damages an object's metadata and leaves a third party's entries alone.
type drift struct {
	title                    string
	dropOwner, dropFinalizer bool
	ownerVersion             string
}

var drifts = []drift{
	{title: "owner removed", dropOwner: true},
	{title: "finalizer removed", dropFinalizer: true},
	{title: "old served version", ownerVersion: "v1beta1"},
	{title: "unserved version", ownerVersion: "v1alpha1"},
	{title: "owner and finalizer removed", dropOwner: true, dropFinalizer: true},
}

// repairs names what the drift does to a row, in the words of capv_repairs_total.
func (d drift) repairs(r *row) (what []string) {
	if d.dropOwner && r.owner != "" {
		what = append(what, "owner")
	}
	if d.ownerVersion != "" && r.owner != "" {
		what = append(what, "owner_version")
	}
	if d.dropFinalizer && r.finalizer != "" {
		what = append(what, "finalizer")
	}
	return what
}

func (d drift) apply(rows ...*row) {
	for _, r := range rows {
		r.edit(func(o object.Object) {
			var owners []metav1.OwnerReference
			for _, owner := range o.GetOwnerReferences() {
				group, _, ours := strings.Cut(owner.APIVersion, "/")
				if ours && d.ownerVersion != "" {
					owner.APIVersion = group + "/" + d.ownerVersion
				}
				if !ours || !d.dropOwner {
					owners = append(owners, owner)
				}
			}
			o.SetOwnerReferences(owners)
			o.SetFinalizers(slices.DeleteFunc(o.GetFinalizers(), func(name string) bool { return d.dropFinalizer && name == r.finalizer }))
		})
	}
}

// eachDrift tries every drift on each row that it applies to, and then on all rows at once.
func (g *graph) eachDrift(t *testing.T, try func(t *testing.T, g *graph, d drift, rows ...*row)) {
	run := func(title string, d drift, rows ...*row) {
		passed := t.Run(d.title+"/"+title, func(t *testing.T) {
			sub := *g
			sub.World = g.For(t)
			try(t, &sub, d, rows...)
		})
		if !passed {
			t.FailNow()
		}
	}
	for _, d := range drifts {
		for _, r := range g.rows {
			if len(d.repairs(r)) == 1 && !(d.dropOwner && d.dropFinalizer) {
				run(r.title, d, r)
			}
		}
		run("all at once", d, g.rows...)
	}
}

// expectFewWrites allows one write to each damaged object and none to the rest, and starts a new count. A write that
// comes late is counted the next time.
func (g *graph) expectFewWrites(t *testing.T, damaged ...*row) apiproxy.Calls {
	t.Helper()
	writes := g.answeredWrites()
	g.API.Reset()
	for _, r := range g.rows {
		if made := r.metadataWrites(writes); len(made) > 1 || len(made) == 1 && !slices.Contains(damaged, r) {
			t.Errorf("too many writes to the %s:%s", r.title, made)
		}
	}
	return writes
}

// expectUndisturbed ends a test: nothing more is written, and vCenter ran no task after the given number.
func (g *graph) expectUndisturbed(t *testing.T, tasks int) {
	t.Helper()
	g.Settle()
	g.expectFewWrites(t)
	g.waitRepaired(g.rows...)
	harness.Equal(t, "the number of vCenter tasks", len(g.VCenter.Tasks()), tasks)
}

func (g *graph) repairCount(r *row, what string) float64 {
	return g.Metric("capv_repairs_total", fmt.Sprintf("kind=%q", r.kind.Name), fmt.Sprintf("what=%q", what))
}

func TestHealingTakesOneWriteAndIsCounted(t *testing.T) {
	g := fullGraph(harness.New(t))
	harness.Equal(t, "the count of repairs before any damage", g.Metric("capv_repairs_total"), 0)
	tasks := len(g.VCenter.Tasks())
	g.addThirdParty()
	g.eachDrift(t, func(t *testing.T, g *graph, d drift, rows ...*row) {
		want := map[[2]string]float64{}
		for _, r := range rows {
			for _, what := range d.repairs(r) {
				if key := [2]string{r.kind.Name, what}; what == "finalizer" || !r.sharedWithCore {
					want[key] = max(want[key], g.repairCount(r, what)) + 1
				}
			}
		}
		d.apply(rows...)
		g.waitRepaired(g.rows...)
		for key, count := range want {
			g.Eventually(fmt.Sprint("the count of repairs ", key), func() error {
				got := g.repairCount(&row{kind: object.Kind{Name: key[0]}}, key[1])
				return harness.Expect(got == count, "it is %v, want %v", got, count)
			})
		}
		writes := g.expectFewWrites(t, rows...)
		if statuses := writes.Matching(apiproxy.Match{Where: func(c apiproxy.Call) bool { return c.Subresource != "" }}); len(statuses) > 0 {
			t.Errorf("the damage showed in a status:%s", statuses)
		}
	})
	for _, r := range g.rows {
		if message := r.in.WaitEvent(r.kind, r.name, "Repaired").Str("message"); !strings.Contains(message, "owner reference") && !strings.Contains(message, r.finalizer) {
			t.Errorf("the Event of the %s does not say what was repaired: %s", r.title, message)
		}
	}
	g.expectUndisturbed(t, tasks)
}

// healsAcrossAPause expects finalizers back during the pause and owners after it, in one write each.
func (g *graph) healsAcrossAPause(t *testing.T, damage func(), rows ...*row) {
	t.Helper()
	g.pause(true)
	damage()
	for _, r := range rows {
		if !r.pausable {
			g.waitRepaired(r)
		}
		g.Until("the finalizer of the "+r.title, func() bool { return r.finalizer == "" || slices.Contains(r.get().GetFinalizers(), r.finalizer) })
	}
	writes := g.expectFewWrites(t, rows...)
	for _, r := range rows {
		for _, write := range r.metadataWrites(writes) {
			if r.pausable && bytes.Contains(write.Body, []byte("ownerReferences")) {
				t.Errorf("the owners of the %s were written during the pause: %s", r.title, write.Body)
			}
		}
	}
	g.pause(false)
	g.waitRepaired(g.rows...)
	g.expectFewWrites(t, rows...)
}

func TestHealingAcrossAPause(t *testing.T) {
	g := fullGraph(harness.New(t))
	tasks := len(g.VCenter.Tasks())
	// Cluster API's own checks empty the whole list.
	for _, list := range []string{"ownerReferences", "finalizers"} {
		g.healsAcrossAPause(t, func() {
			empty := Map{"metadata": Map{list: nil}}
			g.Patch(object.Machine, g.machine, empty)
			for _, r := range g.rows {
				r.in.Patch(r.kind, r.name, empty)
			}
		}, g.rows...)
	}
	g.addThirdParty()
	g.eachDrift(t, func(t *testing.T, g *graph, d drift, rows ...*row) {
		g.healsAcrossAPause(t, func() { d.apply(rows...) }, rows...)
	})
	g.expectUndisturbed(t, tasks)
}

func TestHealingOfDamageDoneWhileTheProviderWasDown(t *testing.T) {
	g := fullGraph(harness.New(t))
	tasks := len(g.VCenter.Tasks())
	g.addThirdParty()
	for _, d := range drifts {
		g.StopProvider()
		d.apply(g.rows...)
		g.StartProvider()
		g.waitRepaired(g.rows...)
		g.expectFewWrites(t, g.rows...)
	}
	g.expectUndisturbed(t, tasks)
}

// Core is not woken by an object that no longer names it, so it would wait for its resync.
func TestHealingOfALinkThatCoreMissed(t *testing.T) {
	t.Parallel()
	g := smallGraph(harness.New(t))
	for _, r := range g.rows[:2] {
		for _, d := range []drift{drifts[0], drifts[3]} {
			// Core drops the events of an object that is paused by its annotation.
			g.Patch(r.kind, r.name, object.Annotations(object.PausedAnnotation, ""))
			g.WaitCondition(r.kind, r.name, "Paused", "True", "")
			g.Settle()
			d.apply(r)
			g.Patch(r.kind, r.name, object.Annotations(object.PausedAnnotation, nil))
			g.waitRepaired(r)
			g.expectFewWrites(t, r)
		}
		g.Until("the provider to have repaired the "+r.title, func() bool { return g.repairCount(r, "owner")+g.repairCount(r, "owner_version") > 0 })
	}
}
