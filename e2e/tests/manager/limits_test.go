package manager

import (
	"fmt"
	"strings"
	"testing"

	"capv-rs/e2e/internal/harness"
	"capv-rs/e2e/internal/object"
)

func manyKeys(count int) Map {
	keys := Map{}
	for i := range count {
		keys[fmt.Sprint("k", i)] = "v"
	}
	return Map{"customVMXKeys": keys}
}

func expectError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("want an error with %q, got: %.500v", text, err)
	}
}

func TestAnObjectPastTheAdmissionLimitIsRefused(t *testing.T) {
	t.Parallel()
	w := harness.New(t, harness.Stopped())
	huge := minimal(machineTemplate, "huge", manyKeys(20_000))
	huge.SetNamespace(w.Namespace)
	expectError(t, w.Client.Create(background, huge.Unstructured), "the limit is 20000")
}

func TestAStoredObjectWhoseUpdatesArePastTheAdmissionLimitCanBeEditedAndConverted(t *testing.T) {
	t.Parallel()
	w := harness.New(t, harness.Stopped())
	// The review of an update holds the object twice, and the managed fields list each key once more.
	const keys = 9000
	w.Create(minimal(machineTemplate, "large", manyKeys(keys)))
	w.Edit(machineTemplate, "large", func(o object.Object) { o.Label("edited", "yes") })
	old := w.Get(machineTemplate.At("v1beta1"), "large")
	harness.EqualJSON(t, "the label and the number of keys",
		List{old.GetLabels()["edited"], len(old.Get("spec.template.spec.customVMXKeys").(Map))}, List{"yes", keys})
	changed := change(w.Get(machineTemplate, "large"), Map{"numCPUs": 4})
	expectError(t, w.Client.Update(background, changed.Unstructured), "the limit is 20000")
}

func TestAFailedConversionTellsTheClientWhy(t *testing.T) {
	t.Parallel()
	w := harness.New(t, harness.Stopped())
	odd := minimal(vm.At("v1beta1"), "odd", Map{"powerOffMode": "trySoft", "guestSoftPowerOffTimeout": "5 minutes"})
	odd.SetNamespace(w.Namespace)
	expectError(t, w.Client.Create(background, odd.Unstructured), `"5 minutes" is not a duration`)
}
