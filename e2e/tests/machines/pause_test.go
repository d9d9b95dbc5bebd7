package machines

import (
	"testing"

	"capv-rs/e2e/internal/fakes/vcenter"
	"capv-rs/e2e/internal/harness"
	"capv-rs/e2e/internal/object"
)

func TestAPausedClusterIsLeftAlone(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	cluster := w.CreateCluster()
	doomed, halfway := cluster.ControlPlane("doomed"), cluster.ControlPlane("halfway")
	w.Run(doomed)
	w.WaitBootstrapDataErased(doomed.Name)
	cloning := w.VCenter.Inject(vcenter.Fault{Kind: vcenter.BlockTask, Method: "CloneVM_Task"})
	w.Create(halfway)
	w.Until("the second clone to start", func() bool { return len(w.VCenter.Tasks("CloneVM_Task")) == 2 })
	waitPaused := func(status, reason string, machines ...string) {
		t.Helper()
		w.WaitCondition(object.VSphereCluster, cluster.Name, "Paused", status, reason)
		for _, name := range machines {
			w.WaitCondition(object.VSphereMachine, name, "Paused", status, reason)
			w.WaitCondition(object.VSphereVM, name, "Paused", status, reason)
		}
	}

	w.SetPaused(cluster.Name, true)
	waitPaused("True", "Paused", doomed.Name, halfway.Name)
	tasks := len(w.VCenter.Tasks())
	w.VCenter.ClearFault(cloning)
	w.Delete(object.Machine, doomed.Name)
	w.Delete(object.VSphereMachine, doomed.Name)
	w.Delete(object.VSphereVM, doomed.Name)
	w.Settle()
	harness.EqualIgnoringEmpty(t, "tasks during the pause", w.VCenter.Tasks()[tasks:], List{})
	harness.EqualIgnoringEmpty(t, "power", List{w.VM(doomed.Name).Power, w.VM(halfway.Name).Power}, List{"poweredOn", "poweredOff"})
	harness.EqualIgnoringEmpty(t, "VSphereVMs", w.List(object.VSphereVM).Names(), List{doomed.Name, halfway.Name})

	w.SetPaused(cluster.Name, false)
	waitPaused("False", "NotPaused", halfway.Name)
	w.WaitMachines(1)
	harness.EqualIgnoringEmpty(t, "VMs", w.VMNames(), List{halfway.Name})
}

func TestThePausedAnnotationStopsOneObject(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	pause, resume := object.Annotations(object.PausedAnnotation, ""), object.Annotations(object.PausedAnnotation, nil)
	cluster := w.CreateCluster()
	running, waiting := cluster.ControlPlane("running"), cluster.Worker("waiting")
	waiting.Infra.Merge(pause)
	w.Create(waiting)
	w.Run(running)
	w.WaitCondition(object.VSphereMachine, waiting.Name, "Paused", "True", "Paused")
	w.Settle()
	harness.EqualIgnoringEmpty(t, "VSphereVMs", w.List(object.VSphereVM).Names(), List{running.Name})
	w.Patch(object.VSphereMachine, waiting.Name, resume)
	w.WaitRunning(waiting.Name)

	// An operator pauses a VSphereVM in order to work on its VM, which is otherwise powered on again.
	w.Patch(object.VSphereVM, running.Name, pause)
	w.WaitCondition(object.VSphereVM, running.Name, "Paused", "True", "Paused")
	w.Must(w.VCenter.PowerOff(w.VM(running.Name).ID))
	w.Settle()
	harness.EqualIgnoringEmpty(t, "power", w.VM(running.Name).Power, "poweredOff")
	w.Patch(object.VSphereVM, running.Name, resume)
	w.Until("the VM to be powered on", func() bool { return w.VM(running.Name).Power == "poweredOn" })
}

func TestAnExternallyManagedVSphereClusterIsNeverWritten(t *testing.T) {
	t.Parallel()
	w := harness.New(t)
	external := w.NewCluster()
	external.Infra.Annotate("cluster.x-k8s.io/managed-by", "someone")
	w.Create(external)
	w.WaitFor(object.VSphereCluster, external.Name, func(o object.Object) error {
		return harness.Expect(len(o.Owners()) == 1, "core has not taken it yet")
	})
	w.Settle()
	harness.EqualIgnoringEmpty(t, "writes", w.API.Calls().Writes().Counts(), Map{})
	harness.EqualIgnoringEmpty(t, "vCenter calls", w.VCenter.Calls(), Map{})

	w.Patch(object.VSphereCluster, external.Name, object.Annotations("cluster.x-k8s.io/managed-by", nil))
	w.WaitProvisioned(external.Name)
}
