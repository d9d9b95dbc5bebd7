package commands

import (
	"encoding/json"
	"testing"

	"capv-rs/e2e/internal/harness"
)

type auditEntry struct {
	Kind, Name, Reason, Power string
	CPUs                      int
	PhaseSeconds              map[string]any
	Findings                  []struct{ Code string }
	Children                  []auditEntry
}

// flatten returns the entry and all below it, by kind and name.
func (e auditEntry) flatten(into map[string]auditEntry) map[string]auditEntry {
	into[e.Kind+" "+e.Name] = e
	for _, child := range e.Children {
		child.flatten(into)
	}
	return into
}

func TestAuditOfOneClusterMarksWhatIsStuckOrOff(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	cluster, other := w.CreateCluster(), w.CreateCluster()
	off, typo := cluster.ControlPlane("off", Map{"numCPUs": 4}), cluster.ControlPlane("typo", Map{"datastore": "nowhere"})
	w.Run(off)
	w.Create(typo)
	w.WaitNotProvisioned(typo, "nowhere")
	w.WaitBootstrapDataErased(off.Name)
	w.StopProvider()
	w.Must(w.VCenter.PowerOff(w.VM(off.Name).ID))

	var report struct{ Clusters []struct{ Graph auditEntry } }
	w.Must(json.Unmarshal([]byte(runCommand(t, w, 1, nil, withWorldFlags(w, "audit", cluster.Name, "-o", "json")...)), &report))
	harness.Equal(t, "the number of clusters beside "+other.Name, len(report.Clusters), 1)
	entries := report.Clusters[0].Graph.flatten(map[string]auditEntry{})
	vm := entries["VM "+off.Name]
	harness.EqualJSON(t, "the VM", List{vm.Power, vm.CPUs, vm.Findings}, List{"off", 4, List{Map{"Code": "vm-not-running"}}})
	harness.Equal(t, "the number of phases", len(entries["VSphereMachine "+off.Name].PhaseSeconds), 5)
	harness.Equal(t, "the reason", entries["VSphereMachine "+typo.Name].Reason, "NotProvisioned")
	harness.EqualJSON(t, "the stuck machine", entries["VSphereVM "+typo.Name].Findings, List{Map{"Code": "failing"}})

	harness.Mentions(t, "a wrong cluster", runCommand(t, w, 2, nil, withWorldFlags(w, "audit", "nope")...), "Cluster nope")
	for _, command := range []string{"audit", "check"} {
		out := runCommand(t, w, 2, nil, append(withWorldFlags(w, command), "-n", "nope")...)
		harness.Mentions(t, "a wrong namespace", out, "namespace nope", "does not exist")
	}
}
