//go:build capv

package install

import (
	"os"
	"strconv"
	"testing"

	"capv-rs/e2e/internal/environment"
	"capv-rs/e2e/internal/fakes/vcenter"
	"capv-rs/e2e/internal/harness"
	"capv-rs/e2e/internal/install"
	"capv-rs/e2e/internal/object"
)

// TestALiveChangeOfProviderWithClusterctl goes to CAPV's own release and back, under a cluster from our template.
func TestALiveChangeOfProviderWithClusterctl(t *testing.T) {
	binary, manifests := harness.CAPV(t)
	w := install.New(t, "changing")
	c := w.NewCluster("steady", "", nil)
	c.Apply()
	c.WaitAvailable()
	w.WaitBootstrapDataErased(w.VMNames()...)
	// Adding a machine shows that the current provider works. Only that machine's tasks may have run since the last one.
	tasks := len(w.VCenter.Tasks())
	grow := func(count int, want ...string) {
		c.Variables["WORKER_MACHINE_COUNT"] = strconv.Itoa(count)
		w.Patch(object.MachineDeployment, c.List(object.MachineDeployment)[0].GetName(), object.Map{"spec": object.Map{"replicas": count}})
		c.WaitAvailable()
		w.Until("the machine's last task", func() bool { return len(w.VCenter.Tasks()) >= tasks+len(want) })
		var started []string
		for _, task := range w.VCenter.Tasks()[tasks:] {
			started = append(started, task.Method)
		}
		harness.Equal(t, "the tasks", started, want)
		tasks += len(started)
	}
	// CAPV's manifest pastes these between quotes.
	account := install.Variables{"VSPHERE_USERNAME": vcenter.Username, "VSPHERE_PASSWORD": vcenter.Password}

	w.StopProvider()
	w.Installed.Standby.Kill()
	w.Clusterctl(nil, "delete", "--infrastructure=vsphere")
	harness.Must(t, w.Installed.Publish("v1.17.0", manifests))
	awaitProbeGone(w)
	w.Clusterctl(account, "init", "--infrastructure=vsphere:v1.17.0")
	deployed, err := w.Installed.Deployed(environment.ManagerNamespace, w.Installed.WebhookPort())
	harness.Must(t, err)
	w.Until("CAPV's role", func() bool { return allowed(t, w, "capv-system:"+deployed.ServiceAccount, "list", "", "secrets") })
	credentials := t.TempDir() + "/credentials.yaml"
	harness.Must(t, os.WriteFile(credentials, []byte("{}"), 0o600))
	capv, err := deployed.Run(binary, "capv", "--credentials-file="+credentials)
	harness.Must(t, err)
	t.Cleanup(capv.Kill)
	grow(2, "CloneVM_Task", "ReconfigVM_Task", "PowerOnVM_Task")

	capv.Kill()
	w.Clusterctl(account, "upgrade", "apply", "--infrastructure=vsphere:"+w.Installed.Version)
	followInstall(w)
	w.Until("our role", func() bool { return allowed(t, w, "capv-system:capv-manager", "list", "", "configmaps") })
	w.StartProvider()
	// The fourth task erases the bootstrap data. The VM that CAPV made keeps its own.
	grow(3, "CloneVM_Task", "ReconfigVM_Task", "PowerOnVM_Task", "ReconfigVM_Task")
	c.Delete()
	harness.Equal(t, "the number of VMs", len(w.VCenter.VMs()), 0)
}
