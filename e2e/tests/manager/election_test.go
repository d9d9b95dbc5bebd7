package manager

import (
	"context"
	"net/http"
	"syscall"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordination "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"capv-rs/e2e/internal/environment"
	"capv-rs/e2e/internal/fakes/apiproxy"
	"capv-rs/e2e/internal/harness"
)

// Each test's Lease is named after its namespace. The rival is client-go's leader election, which is CAPV's.

const (
	shortLease = 10 * time.Second
	// longLease outlasts every wait, so a handover under it can only have come from a release.
	longLease = time.Hour
	rivalName = "client-go"
)

var leases = apiproxy.Match{Resource: "leases"}

func electing(w *harness.World, lease time.Duration) []string {
	return []string{
		"--leader-elect=true", "--leader-election-id=" + w.Namespace, "--leader-elect-retry-period=250ms",
		"--leader-elect-lease-duration=" + lease.String(), "--leader-elect-renew-deadline=" + (lease * 7 / 10).String(),
	}
}

func patient(w *harness.World) []string { return electing(w, longLease) }

func lease(w *harness.World, name string) *coordinationv1.Lease {
	found := &coordinationv1.Lease{}
	w.Must(client.IgnoreNotFound(w.Client.Get(background, client.ObjectKey{Namespace: environment.ManagerNamespace, Name: name}, found)))
	return found
}

func holder(w *harness.World, name string) string {
	return resourcelock.LeaseSpecToLeaderElectionRecord(&lease(w, name).Spec).HolderIdentity
}

func leading(w *harness.World) bool { return w.Metric("leader_election_master_status") == 1 }

func waitLeading(w *harness.World) {
	w.Until("the provider to lead and work", func() bool { return leading(w) && len(work(w)) > 0 })
}

// work returns the calls that only a leader may make.
func work(w *harness.World) apiproxy.Calls {
	return w.API.History().Matching(apiproxy.Match{Where: func(c apiproxy.Call) bool { return c.Resource != "" && c.Resource != "leases" }})
}

// waitLeaseCalls waits until the provider's calls for the Lease, from now on, span a time.
func waitLeaseCalls(w *harness.World, span time.Duration) {
	w.API.Reset()
	w.Until("calls for the Lease", func() bool {
		calls := w.API.Calls().Matching(leases)
		return len(calls) > 0 && calls[len(calls)-1].Time.Sub(calls[0].Time) > span
	})
}

type rival struct {
	*leaderelection.LeaderElector
	stop func()
}

func compete(t *testing.T, w *harness.World, lease time.Duration, release bool) rival {
	elector, err := leaderelection.NewLeaderElector(leaderelection.LeaderElectionConfig{
		Lock: &resourcelock.LeaseLock{
			LeaseMeta:  metav1.ObjectMeta{Namespace: environment.ManagerNamespace, Name: w.Namespace},
			Client:     coordination.NewForConfigOrDie(w.Management.Config),
			LockConfig: resourcelock.ResourceLockConfig{Identity: rivalName},
		},
		LeaseDuration: lease, RenewDeadline: lease * 7 / 10, RetryPeriod: 200 * time.Millisecond, ReleaseOnCancel: release,
		Callbacks: leaderelection.LeaderCallbacks{OnStartedLeading: func(context.Context) {}, OnStoppedLeading: func() {}},
	})
	harness.Must(t, err)
	ctx, cancel := context.WithCancel(background)
	done := make(chan struct{})
	go func() {
		defer close(done)
		elector.Run(ctx)
	}()
	r := rival{elector, func() { cancel(); <-done }}
	t.Cleanup(r.stop)
	return r
}

func TestAStandbyServesAndWaitsUntilClientGoExpires(t *testing.T) {
	t.Parallel()
	w := harness.New(t, harness.Stopped())
	other := compete(t, w, shortLease, false)
	w.Until("client-go to lead", other.IsLeader)
	// The holder's duration counts, not the candidate's.
	w.StartProvider(patient(w)...)
	waitLeaseCalls(w, shortLease+time.Second)
	harness.EqualJSON(t, "the holder", holder(w, w.Namespace), rivalName)
	harness.EqualJSON(t, "a standby's work", work(w).Counts(), Map{})
	harness.EqualJSON(t, "leading", leading(w), false)
	expectProbes(t, w)
	conversion(t, w).expect(t, http.StatusOK, "Success")

	other.stop()
	last := lease(w, w.Namespace).Spec.RenewTime
	waitLeading(w)
	taken := lease(w, w.Namespace).Spec
	if waited := taken.AcquireTime.Sub(last.Time); waited < shortLease {
		t.Errorf("the Lease was taken %s after its last renewal", waited)
	}
	harness.EqualJSON(t, "the transitions", taken.LeaseTransitions, 1)
}

func TestAShutdownHandsOverInBothDirections(t *testing.T) {
	t.Parallel()
	w := harness.New(t, harness.Stopped())
	w.StartProvider(patient(w)...)
	waitLeading(w)
	other := compete(t, w, longLease, true)
	w.Until("client-go to see us lead", func() bool { return other.GetLeader() == holder(w, w.Namespace) })
	harness.EqualJSON(t, "client-go leading", other.IsLeader(), false)

	w.StopProvider()
	w.Until("client-go to lead", other.IsLeader)
	calls := w.API.History()
	harness.EqualJSON(t, "the last call", calls[len(calls)-1:].Counts(), Map{"update leases": 1})

	// A standby that ends must leave the Lease alone.
	w.StartProvider(patient(w)...)
	waitLeaseCalls(w, time.Second)
	w.StopProvider()
	harness.EqualJSON(t, "a standby's writes", w.API.Calls().Matching(apiproxy.Match{Verb: "update"}).Counts(), Map{})

	w.StartProvider(patient(w)...)
	other.stop()
	waitLeading(w)
}

func TestAShutdownKeepsTheLeaseWhileAPassIsUnderWay(t *testing.T) {
	t.Parallel()
	w := harness.New(t, harness.Stopped())
	stuck := apiproxy.Match{Resource: "vsphereclusters", Writes: true}
	w.API.Inject(apiproxy.Fault{Match: stuck, Hold: make(chan struct{})})
	w.StartProvider(patient(w)...)
	w.Create(w.NewCluster())
	w.Until("a pass to hang", func() bool { return len(w.API.Calls().Matching(stuck)) > 0 })

	stopped := make(chan error, 1)
	go func() { stopped <- w.Provider.Stop() }()
	waitLog(w, "shutting down")
	w.API.Reset()
	conversion(t, w).expect(t, http.StatusOK, "Success")
	harness.Must(t, <-stopped)
	waitLog(w, "abandoning the passes")
	if updates := w.API.Calls().Matching(apiproxy.Match{Verb: "update", Resource: "leases"}); len(updates) < 3 {
		t.Errorf("want renewals and then a release, got:%s", updates)
	}
	harness.EqualJSON(t, "the holder", holder(w, w.Namespace), "")
}

// lose waits for stopped. By then the provider must have exited with a failure, and done nothing since the rival leads.
func lose(t *testing.T, w *harness.World, stopped func() bool) {
	t.Helper()
	for deadline := time.Now().Add(harness.Timeout); !stopped(); time.Sleep(25 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the leadership did not change")
		}
	}
	exit := provider(w).Process().Exited()
	if exit == nil || exit.ExitCode() != 1 {
		t.Fatalf("want exit status 1, got %v", exit)
	}
	taken := lease(w, w.Namespace).Spec
	harness.EqualJSON(t, "the holder", taken.HolderIdentity, rivalName)
	harness.EqualJSON(t, "the work after the handover", work(w).Matching(apiproxy.Match{Where: func(c apiproxy.Call) bool { return c.Time.After(taken.AcquireTime.Time) }}).Counts(), Map{})
	// A new run, as the kubelet would start it.
	w.StartProvider(patient(w)...)
	waitLog(w, "lost leadership")
}

func TestALeaderThatIsCutOffStopsBeforeTheLeaseEnds(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]apiproxy.Fault{
		"silence":      {Match: leases, Hold: make(chan struct{})},
		"overload":     {Match: leases, Status: http.StatusTooManyRequests},
		"lost answers": {Match: leases, DropReply: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := harness.New(t, harness.Stopped())
			w.StartProvider(electing(w, shortLease)...)
			waitLeading(w)
			other := compete(t, w, longLease, false)
			w.API.Inject(fault)
			lose(t, w, other.IsLeader)
		})
	}
}

func TestALeaderThatWasFrozenDoesNotCarryOn(t *testing.T) {
	t.Parallel()
	w := harness.New(t, harness.Stopped())
	// The migration then keeps retrying, so there is work that falls due during the freeze.
	w.API.Inject(apiproxy.Fault{Match: apiproxy.Match{Resource: "customresourcedefinitions"}, Status: http.StatusInternalServerError})
	w.StartProvider(append(electing(w, shortLease), "--skip-crd-migration-phases=")...)
	// Nothing can recall a request that is already on its way, so the freeze comes between two rounds.
	w.Settle()
	w.API.Reset()
	waitRounds(w, 1)
	frozen := provider(w).Process()
	frozen.Signal(syscall.SIGSTOP)
	w.Until("client-go to lead", compete(t, w, longLease, false).IsLeader)
	frozen.Signal(syscall.SIGCONT)
	lose(t, w, func() bool { return frozen.Exited() != nil })
}

func TestALeaderOutlastsAFewFailedRenewals(t *testing.T) {
	t.Parallel()
	w := harness.New(t, harness.Stopped())
	w.StartProvider(electing(w, shortLease)...)
	waitLeading(w)
	other := compete(t, w, longLease, false)
	w.API.Inject(apiproxy.Fault{Match: leases, Status: http.StatusServiceUnavailable, Times: 1})
	w.API.Inject(apiproxy.Fault{Match: leases, DropReply: true, Times: 1})
	waitLeaseCalls(w, shortLease+time.Second)
	harness.EqualJSON(t, "who leads", []bool{leading(w), other.IsLeader()}, []bool{true, false})
}

func TestAClaimThatComesSecondFails(t *testing.T) {
	t.Parallel()
	w := harness.New(t, harness.Stopped())
	harness.Must(t, w.Client.Create(background, &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: environment.ManagerNamespace, Name: w.Namespace}}))
	claims, late := apiproxy.Match{Verb: "update", Resource: "leases"}, make(chan struct{})
	w.API.Inject(apiproxy.Fault{Match: claims, Hold: late})
	w.StartProvider(patient(w)...)
	w.Until("the claim to be sent", func() bool { return len(w.API.History().Matching(claims)) > 0 })
	w.Until("client-go to lead", compete(t, w, longLease, false).IsLeader)
	close(late)
	waitLog(w, "standing by")
	harness.EqualJSON(t, "the answer to the claim", w.API.History().Matching(claims)[0].Status, http.StatusConflict)
	harness.EqualJSON(t, "the work", work(w).Counts(), Map{})
	w.StopProvider()
	harness.EqualJSON(t, "the holder", holder(w, w.Namespace), rivalName)
}
