package placement

import (
	"strings"
	"testing"

	"capv-rs/e2e/internal/harness"
	"capv-rs/e2e/internal/object"
)

func TestAMachineWhosePoolLiesOutsideItsZoneWaits(t *testing.T) {
	w := zonedWorld(t)
	z := newZone(w, "a", west)
	w.Create(z, newZone(w, "b", east))
	cluster := w.StartCluster(zonedCluster(w))
	const outsidePool, insidePool = east + "/Resources/prod", west + "/Resources/prod"
	outside := z.takes(cluster.Worker("outside", Map{"resourcePool": outsidePool}))
	inside := z.takes(cluster.Worker("inside", Map{"resourcePool": insidePool}))
	problem := []string{"resourcePool", outsidePool, "DC0_C1", z.name}

	out, status := w.RunCommand(object.Format(outside.Machine, outside.Infra, inside.Machine, inside.Infra), "check", "-f", "-")
	harness.Equal(t, "the status of check", status, 1)
	harness.Mentions(t, "check", out, append(problem, outside.Name)...)
	harness.Equal(t, "whether check objects to the pool inside", strings.Contains(out, inside.Name), false)

	w.Create(outside)
	w.Provision(inside)
	harness.Equal(t, "the pool", w.VM(inside.Name).Pool, insidePool)
	w.WaitNotProvisioned(outside, problem...)
	harness.Equal(t, "the number of clones", len(w.VCenter.Tasks("CloneVM_Task")), 1)

	// A template must suit every zone, unless its users have chosen one.
	pinned, free := cluster.Template("pinned", Map{"resourcePool": insidePool}), cluster.Template("free", Map{"resourcePool": insidePool})
	w.Create(pinned, free, cluster.Deployment("md", pinned, 0).Set("spec.template.spec.failureDomain", z.name))
	out, _ = w.RunCommand(nil, "check")
	harness.Mentions(t, "check of the live objects", out, outside.Name, free.GetName())
	harness.Equal(t, "whether check objects to the template of one zone", strings.Contains(out, pinned.GetName()), false)
}
