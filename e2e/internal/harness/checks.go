package harness

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"capv-rs/e2e/internal/environment/process"
	"capv-rs/e2e/internal/fakes/apiproxy"
	"capv-rs/e2e/internal/object"
)

// neverLogged is what must not appear in the provider's log: a panic, or a write conflict that it should have retried quietly.
var neverLogged = regexp.MustCompile(`(?im)^.*(panic|conflict|the object has been modified).*$`)

// KeepSecret adds to the texts that must not show in the provider's log, metrics, Events or conditions. vCenter's
// password is among them, as is any that goes into a Secret's stringData through Create or Patch.
func (w *World) KeepSecret(text string) {
	w.shared.mu.Lock()
	defer w.shared.mu.Unlock()
	// A very short password would match ordinary words.
	if text = strings.TrimSpace(text); len(text) >= 6 && !slices.Contains(w.shared.secrets, text) {
		w.shared.secrets = append(w.shared.secrets, text)
	}
}

// AllowForbidden lets the API server refuse the provider's matching calls, which otherwise fails the test.
func (w *World) AllowForbidden(match apiproxy.Match) {
	w.shared.mu.Lock()
	defer w.shared.mu.Unlock()
	w.shared.forbidden = append(w.shared.forbidden, match)
}

// checkProvider asserts what holds for every run of the provider.
func (w *World) checkProvider() {
	if err := w.Provider.Crashed(); err != nil {
		w.t.Errorf("%v", err)
	}
	log := w.Provider.Log()
	if lines := neverLogged.FindAllString(log, 5); lines != nil {
		w.t.Errorf("the provider logged a panic or a conflict:\n%s", strings.Join(lines, "\n"))
	}
	// A provider that is not running has no metrics, and its log has been checked.
	metrics, _ := w.Provider.Metrics()
	if panics := metrics.Sum("controller_runtime_reconcile_panics_total"); panics > 0 {
		w.t.Errorf("%v reconciles panicked", panics)
	}
	w.checkSecrets("the provider's log", log)
	w.checkSecrets("the provider's metrics", string(metrics))
	if w.API != nil {
		w.checkCalls()
	}
	if w.t.Failed() {
		w.t.Logf("the end of %s:\n%s", w.Provider.LogFile(), process.Tail(w.Provider.LogFile(), 25))
	}
}

func (w *World) checkCalls() {
	w.shared.mu.Lock()
	allowed := slices.Clone(w.shared.forbidden)
	w.shared.mu.Unlock()
	var refused apiproxy.Calls
	for _, call := range w.API.History() {
		if call.Resource != "secrets" {
			w.checkSecrets(call.String(), string(call.Body))
		}
		expected := func(m apiproxy.Match) bool { return len(apiproxy.Calls{call}.Matching(m)) > 0 }
		if call.Status == http.StatusForbidden && !call.Injected && !slices.ContainsFunc(allowed, expected) {
			refused = append(refused, call)
		}
	}
	if len(refused) > 0 {
		w.t.Errorf("the shipped role does not allow:%s", refused[:min(len(refused), 10)])
	}
}

func (w *World) checkSecrets(where, text string) {
	w.shared.mu.Lock()
	defer w.shared.mu.Unlock()
	for _, secret := range w.shared.secrets {
		if strings.Contains(text, secret) {
			w.t.Errorf("%s shows the password %q", where, secret)
		}
	}
}

// Describe returns the state of the namespace's objects: all conditions of the provider's, and of the others those
// that show a problem.
func (w *World) Describe() string {
	objects, err := w.TryList(
		object.Cluster, object.VSphereCluster, object.MachineDeployment, object.Machine,
		object.VSphereMachine, object.VSphereVM, object.IPAddressClaim,
	)
	if err != nil {
		return err.Error()
	}
	var text strings.Builder
	for _, o := range objects {
		fmt.Fprintf(&text, "\n%s %s finalizers=%v owners=%v", o, o.Str("status.phase"), o.GetFinalizers(), o.Owners())
		if o.Deleting() {
			text.WriteString(" DELETING")
		}
		for _, c := range o.Conditions() {
			telling := slices.Contains([]string{"InfrastructureReady", "NodeReady", "RemoteConnectionProbe", "MachinesReady"}, c.Type)
			showsProblem := telling && c.Status != "True" || (c.Type == "Deleting" || c.Type == "Paused") && c.Status == "True"
			if showsProblem || o.GetAPIVersion() != object.ClusterAPI {
				fmt.Fprintf(&text, "\n    %s", c)
			}
		}
	}
	return text.String()
}
