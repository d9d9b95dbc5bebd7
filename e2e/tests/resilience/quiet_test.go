package resilience

// No change is missed, and status is written only to say something new.

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"capv-rs/e2e/internal/fakes/apiproxy"
	"capv-rs/e2e/internal/harness"
	"capv-rs/e2e/internal/object"
)

// A smallEdit touches one annotation or label, and so leaves the generation as it is.
type smallEdit struct {
	resource string
	// apply makes an edit that the provider must answer with a write; a different one each time. It returns the wait
	// for that write's effect.
	apply func() (wait func())
}

func (g *graph) smallEdits() []smallEdit {
	var edits []smallEdit
	for _, r := range g.rows[:3] {
		edits = append(edits, smallEdit{r.resource, func() func() {
			value, status := any(""), "True"
			if _, paused := r.get().GetAnnotations()[object.PausedAnnotation]; paused {
				value, status = nil, "False"
			}
			g.Patch(r.kind, r.name, object.Annotations(object.PausedAnnotation, value))
			return func() { g.WaitCondition(r.kind, r.name, "Paused", status, "") }
		}})
	}
	label := func(resource string, kind object.Kind, key string) smallEdit {
		right := g.Get(kind, g.machine).GetLabels()[key]
		return smallEdit{resource, func() func() {
			g.Patch(kind, g.machine, object.Labels(key, nil))
			return func() {
				g.WaitFor(kind, g.machine, func(o object.Object) error {
					got, present := o.GetLabels()[key]
					return harness.Expect(present && got == right, "the label %s is not back", key)
				})
			}
		}}
	}
	return append(edits,
		label("machines", object.Machine, "node.cluster.x-k8s.io/esxi-host"),
		label("vspherevms", object.VSphereVM, object.ControlPlaneLabel))
}

func (g *graph) eventsDelivered(resource string) (count int) {
	for _, watch := range g.API.History().Matching(apiproxy.Match{Verb: "watch", Resource: resource}) {
		count += len(watch.Objects)
	}
	return count
}

func TestAnEditOfOneAnnotationOrLabelIsNeverMissed(t *testing.T) {
	t.Parallel()
	g := smallGraph(harness.New(t))
	for _, edit := range g.smallEdits() {
		t.Logf("%s: while idle", edit.resource)
		edit.apply()()
		edit.apply()()

		t.Logf("%s: while a pass waits for the answer to its write", edit.resource)
		g.answeredWrites()
		var written atomic.Bool
		answer, reply := context.WithCancel(t.Context())
		remove := g.API.AfterWrite(func(call apiproxy.Call) {
			if call.Resource == edit.resource && call.Status == http.StatusOK && written.CompareAndSwap(false, true) {
				<-answer.Done()
			}
		})
		edit.apply()()
		g.Until("the provider's write", written.Load)
		before := g.eventsDelivered(edit.resource)
		wait := edit.apply()
		g.Until("the event to reach the provider", func() bool { return g.eventsDelivered(edit.resource) > before })
		reply()
		remove()
		wait()

		t.Logf("%s: while the watch is cut, and while it has expired", edit.resource)
		for _, end := range []func(string) int{g.API.BreakWatches, g.API.ExpireWatches} {
			g.Until("a watch", func() bool { return g.API.OpenWatches(edit.resource) > 0 })
			release := g.API.HoldWatches(edit.resource)
			wait := edit.apply()
			harness.Equal(t, "the number of watches ended", end(edit.resource), 1)
			release()
			wait()
		}
	}
}

// A busyEditor is another client that edits an object many times a second, and adds something new each time.
type busyEditor struct {
	edits atomic.Int32
	err   error
}

func (v *busyEditor) run(ctx context.Context, r *row) {
	for tick := time.Tick(80 * time.Millisecond); ctx.Err() == nil; <-tick {
		mark := fmt.Sprintf("%sedit-%d", thirdParty, v.edits.Load())
		o, err := r.in.TryGet(r.kind, r.name)
		// The IPAM stand-in would hardly ever get its own write in.
		if r.kind == object.IPAddressClaim && err == nil && !o.Is("Ready") {
			continue
		}
		if err == nil {
			edited := o.Copy().Annotate(mark, "")
			edited.SetFinalizers(append(o.GetFinalizers(), mark))
			err = r.in.Client.Patch(context.Background(), edited.Unstructured, client.MergeFromWithOptions(o.Unstructured, client.MergeFromWithOptimisticLock{}))
		}
		if err == nil {
			v.edits.Add(1)
		} else if !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) {
			v.err = err
			return
		}
	}
}

// watchStatus records each different status of an object. The function that it returns waits for the present one.
func watchStatus(t *testing.T, r *row) (history func() []object.Object) {
	resource := r.kind.GVK().GroupVersion().WithResource(r.resource)
	stream, err := dynamic.NewForConfigOrDie(r.in.Management.Config).Resource(resource).Namespace(r.in.Namespace).Watch(t.Context(), metav1.ListOptions{})
	harness.Must(t, err)
	var mu sync.Mutex
	var seen []object.Object
	go func() {
		for event := range stream.ResultChan() {
			if o, ok := event.Object.(*unstructured.Unstructured); ok {
				mu.Lock()
				seen = append(seen, object.Object{Unstructured: o})
				mu.Unlock()
			}
		}
	}()
	return func() (history []object.Object) {
		r.in.Until("the watcher to catch up", func() bool {
			latest := r.get().GetResourceVersion()
			mu.Lock()
			defer mu.Unlock()
			history = slices.Clone(seen)
			return len(seen) > 0 && seen[len(seen)-1].GetResourceVersion() == latest
		})
		return history
	}
}

// goesBack finds a part of the status that returns to a value which it had left.
func goesBack(history []object.Object) error {
	parts := map[string]func(object.Object) any{}
	for _, o := range history {
		status, _ := o.Get("status").(Map)
		for field := range status {
			// A task's reference comes and goes by design.
			if field != "taskRef" {
				parts[field] = func(o object.Object) any { return o.Get("status." + field) }
			}
		}
		for _, c := range o.Conditions() {
			parts[c.Type] = func(o object.Object) any { return o.Condition(c.Type).Status }
		}
	}
	var errs []error
	for name, part := range parts {
		var values []string
		for _, o := range history {
			values = append(values, fmt.Sprint(part(o)))
		}
		if values = slices.Compact(values); len(slices.Compact(harness.Sorted(values...))) < len(values) {
			errs = append(errs, fmt.Errorf("%s of %s went through %q", name, history[0], values))
		}
	}
	return errors.Join(errs...)
}

// The end of every test checks that no conflict was logged.
func TestABusyEditorLosesNoEditAndStatusNeverGoesBack(t *testing.T) {
	t.Parallel()
	g, machine := planGraph(harness.New(t))
	ctx, stop := context.WithCancel(t.Context())
	var editing sync.WaitGroup
	defer editing.Wait()
	defer stop()
	editors := map[*row]*busyEditor{}
	var histories []func() []object.Object
	for _, r := range g.rows {
		v := &busyEditor{}
		editors[r] = v
		editing.Go(func() { v.run(ctx, r) })
	}
	for _, r := range g.rows[:3] {
		histories = append(histories, watchStatus(t, r))
	}
	// With a late cache, every pass begins from an outdated object.
	g.API.DelayWatches("", 300*time.Millisecond)
	g.Create(g.cluster)
	g.Run(machine)
	g.WaitCondition(object.VSphereMachine, g.machine, "NodeRegistered", "True", "")

	// Each repair is held back until the other client has edited the object again.
	g.API.Reset()
	gate := make(chan struct{})
	g.API.Inject(apiproxy.Fault{Match: apiproxy.Match{Verb: "patch"}, Hold: gate})
	for _, r := range g.rows {
		drift{dropFinalizer: true}.apply(r)
		g.Until("a repair of the "+r.title, func() bool {
			return len(g.API.Calls().Matching(apiproxy.Match{Verb: "patch", Resource: r.resource})) > 0
		})
		before := editors[r].edits.Load()
		g.Until("the other client", func() bool { return editors[r].edits.Load() > before+1 })
	}
	close(gate)
	for _, r := range g.rows {
		g.Until("the finalizer of the "+r.title, func() bool { return slices.Contains(r.get().GetFinalizers(), r.finalizer) })
	}
	stop()
	editing.Wait()
	g.Settle()

	for r, v := range editors {
		harness.Must(t, v.err)
		o := r.get()
		for i := range v.edits.Load() {
			mark := fmt.Sprintf("%sedit-%d", thirdParty, i)
			if _, annotated := o.GetAnnotations()[mark]; !annotated || !slices.Contains(o.GetFinalizers(), mark) {
				t.Errorf("the %s lost %s", r.title, mark)
			}
		}
		if len(g.API.Calls().Matching(apiproxy.Match{Resource: r.resource, Status: http.StatusConflict})) == 0 {
			t.Errorf("no write to the %s was refused as outdated", r.title)
		}
	}
	for _, history := range histories {
		if err := goesBack(history()); err != nil {
			t.Error(err)
		}
	}
}

func TestSettledObjectsAreNeverWritten(t *testing.T) {
	g := fullGraph(harness.New(t))
	expectQuiet := func(after string) {
		t.Helper()
		if writes := g.API.Calls().Writes(); len(writes) > 0 {
			t.Fatalf("writes after %s:%s", after, writes)
		}
	}
	g.API.ExpireWatches("")
	g.Until("new lists", func() bool {
		return len(g.API.Calls().Matching(apiproxy.Match{Verb: "list", Resource: "vspherevms"})) > 0
	})
	g.Settle()
	expectQuiet("every watch expired")

	// Five rounds outlast the 3 s for which a status may be held back.
	g.RestartProvider("--sync-period=1s")
	g.WaitSynced()
	for range 5 {
		passes := map[string]float64{}
		count := func(controller string) float64 {
			return g.Metric("controller_runtime_reconcile_total", fmt.Sprintf("controller=%q", controller))
		}
		started := time.Now()
		for _, controller := range []string{"vspherecluster", "vspheremachine", "vspherevm", "vsphereclusteridentity", "vspheredeploymentzone", "secret-ownership"} {
			passes[controller] = count(controller)
		}
		for controller, before := range passes {
			g.Until("a resync of "+controller, func() bool { return count(controller) > before && time.Since(started) > time.Second })
		}
	}
	expectQuiet("a restart and five resyncs")
}

func TestAnUndecodableObjectBlocksNothingAndIsNotTakenForDeleted(t *testing.T) {
	t.Parallel()
	g := smallGraph(harness.New(t))
	setRetryAfter := func(value any) {
		vm := g.Get(object.VSphereVM, g.machine)
		harness.Must(t, g.Client.Status().Patch(t.Context(), vm.Copy().Set("status.retryAfter", value).Unstructured, client.MergeFrom(vm.Unstructured)))
	}
	// The API server takes any character before the fraction of a second.
	const unreadable = "2020-01-01T00:00:00x5Z"
	setRetryAfter(unreadable)
	reported := func(times int) {
		g.Until("the report", func() bool { return countLines(g.Provider.Log(), "status.retryAfter", g.machine) >= times })
	}
	reported(1)
	g.Run(g.cluster.Worker("watched"))

	// What was put off meanwhile is done when the object comes back, even if it comes back as it was.
	harness.Must(t, g.VCenter.PowerOff(g.VM(g.machine).ID))
	g.Settle()
	setRetryAfter(nil)
	g.Until("the VM to be powered on", func() bool { return g.VM(g.machine).Power == "poweredOn" })
	g.WaitReady(object.VSphereVM, g.machine)
	g.settle()

	g.StopProvider()
	setRetryAfter(unreadable)
	g.API.Reset()
	g.StartProvider()
	reported(2)
	g.Run(g.cluster.Worker("listed"))
	g.Settle()
	harness.Equal(t, "the number of reports, one for each run", countLines(g.Provider.Log(), "status.retryAfter", g.machine), 2)
	harness.Equal(t, "the number of VMs", len(g.VMNames()), 3)
	harness.Equal(t, "the number of clones", len(g.VCenter.Tasks("CloneVM_Task")), 3)
	harness.Equal(t, "the machine's Ready", g.Get(object.VSphereMachine, g.machine).Condition("Ready").Status, "True")
	if writes := g.API.Calls().Writes().Matching(apiproxy.Match{Resource: "vspherevms", Name: g.machine}); len(writes) > 0 {
		t.Errorf("the unreadable object was written:%s", writes)
	}

	// Once it can be read again, the deletion that was asked for meanwhile is carried out.
	g.Delete(object.Machine, g.machine)
	g.Settle()
	harness.Equal(t, "the number of VMs", len(g.VMNames()), 3)
	setRetryAfter(nil)
	g.WaitGone(object.Machine, g.machine)
	g.WaitNone(object.IPAddressClaim)
	harness.Equal(t, "the number of VMs", len(g.VMNames()), 2)
}
