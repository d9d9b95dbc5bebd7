package install

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"capv-rs/e2e/internal/fakes/vcenter"
	"capv-rs/e2e/internal/fixture"
	"capv-rs/e2e/internal/harness"
	"capv-rs/e2e/internal/install"
	"capv-rs/e2e/internal/object"
)

// Every cluster here has a host:port server and an endpoint port other than 6443.

const sshKey = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIGV4YW1wbGU operator@example.com"

// account adds one to vCenter and returns its variables.
func account(w *install.World, username, password string) install.Variables {
	w.VCenter.SetPassword(username, password)
	return install.Variables{"VSPHERE_USERNAME": username, "VSPHERE_PASSWORD": password}
}

func TestTwoClustersShareANamespace(t *testing.T) {
	t.Parallel()
	w := install.New(t, installed)
	const firstPassword, secondPassword, changedPassword = `f'ir"st $HOME #\n\`, `${second} "#2" \\'`, `'chan\ged' #$$"`
	const csiPassword = `c"s\i only`
	first := w.NewCluster("first", "", account(w, "first@vsphere.local", firstPassword).With(install.Variables{
		"VSPHERE_TEMPLATE": vcenter.SnapshotTemplate, "VSPHERE_STORAGE_POLICY": "", "VSPHERE_SSH_AUTHORIZED_KEY": sshKey,
		"VSPHERE_CSI_USERNAME": `vsphere.local\csi`, "VSPHERE_CSI_PASSWORD": csiPassword,
	}))
	second := w.NewCluster("second", "", account(w, "second@vsphere.local", secondPassword).With(install.Variables{
		"VSPHERE_STORAGE_POLICY": vcenter.StoragePolicy, "VSPHERE_DATASTORE": "", "VSPHERE_FOLDER": "", "VIP_NETWORK_INTERFACE": "eth0",
	}))
	first.Apply()
	second.Apply()
	for _, c := range []*install.Cluster{first, second} {
		c.WaitAvailable()
		checkCluster(t, c)
	}
	harness.Equal(t, "the second cluster's policy", w.VM(second.Workload.Guests()[0].Name).Policy, vcenter.StoragePolicy)

	// A new password and a new certificate reach the provider and the add-ons, and replace no machine.
	before := identities(second)
	harness.Must(t, w.VCenter.RenewCertificate())
	first.Variables["VSPHERE_TLS_THUMBPRINT"] = w.VCenter.Thumbprint()
	second.Variables = second.Variables.With(account(w, "second@vsphere.local", changedPassword))
	second.Variables["VSPHERE_CPI_PASSWORD"] = "a changed one"
	second.Variables["VSPHERE_TLS_THUMBPRINT"] = w.VCenter.Thumbprint()
	w.VCenter.ExpireSessions()
	for _, c := range []*install.Cluster{first, second} {
		c.Apply()
		waitLogins(t, c)
	}
	harness.Equal(t, "what holds the old password", holders(t, w, secondPassword), nil)

	// Deleting one cluster takes its passwords along and leaves the other's.
	harness.Equal(t, "what holds the first password", holders(t, w, firstPassword), []string{"Secret/first"})
	harness.Equal(t, "what holds the CSI password", holders(t, w, csiPassword), []string{"Secret/first-addons"})
	first.Delete()
	waitPasswordsGone(t, first)
	harness.Equal(t, "what holds the second password", holders(t, w, changedPassword), []string{"Secret/second"})
	harness.Equal(t, "what holds the second CPI password", holders(t, w, second.Variables["VSPHERE_CPI_PASSWORD"]), []string{"Secret/second-addons"})
	second.WaitAvailable()
	harness.Equal(t, "the second cluster's machines", identities(second), before)
	harness.Equal(t, "the number of VMs", len(w.VCenter.VMs()), 2)

	// Destroying VMs shows that the provider has the new password.
	second.Delete()
	waitPasswordsGone(t, second)
	harness.Equal(t, "the number of VMs", len(w.VCenter.VMs()), 0)
}

// waitPasswordsGone waits until no Secret or ConfigMap holds a password of a deleted cluster.
func waitPasswordsGone(t *testing.T, c *install.Cluster) {
	t.Helper()
	for _, password := range c.Passwords() {
		c.World.Eventually("the password to go", func() error {
			left := holders(t, c.World, password)
			return harness.Expect(len(left) == 0, "it is in %v", left)
		})
	}
}

func TestThreeControlPlaneMachinesRoll(t *testing.T) {
	t.Parallel()
	w := install.New(t, installed)
	c := w.NewCluster("three", "", install.Variables{"CONTROL_PLANE_MACHINE_COUNT": "3"})
	c.Apply()
	c.WaitAvailable()
	rollControlPlane(t, c)
	checkCluster(t, c)

	var sizes []int
	for _, vm := range w.VCenter.VMs() {
		sizes = append(sizes, vm.CPUs)
	}
	slices.Sort(sizes)
	harness.Equal(t, "the CPUs of the VMs", sizes, []int{2, 4, 4, 4})
	harness.Equal(t, "the number of clones", len(w.VCenter.Tasks("CloneVM_Task")), 7)
}

// rollControlPlane replaces three control plane machines with ones that have 4 CPUs.
func rollControlPlane(t *testing.T, c *install.Cluster) {
	t.Helper()
	w := c.World
	var old []string
	for _, guest := range c.Workload.Guests() {
		if guest.ControlPlane() {
			old = append(old, guest.Name)
		}
	}
	harness.Equal(t, "the number of control plane guests", len(old), 3)

	bigger := object.New(object.VSphereMachineTemplate, "bigger", object.Map{"spec": w.Get(object.VSphereMachineTemplate, c.Name).Get("spec")})
	w.Create(bigger.Set("spec.template.spec.numCPUs", 4))
	w.Edit(install.KubeadmControlPlane, c.Name, func(o object.Object) { o.Set("spec.machineTemplate.spec.infrastructureRef.name", "bigger") })
	for left := len(old) - 1; left >= 0; left-- {
		w.Eventually("an old control plane VM to go", func() error {
			remaining := slices.DeleteFunc(c.List(object.VSphereVM).Names(), func(name string) bool { return !slices.Contains(old, name) })
			return harness.Expect(len(remaining) <= left, "%v remain; %s", remaining, w.Get(install.KubeadmControlPlane, c.Name).Condition("RollingOut"))
		})
	}
	c.WaitAvailable()
	w.WaitCondition(install.KubeadmControlPlane, c.Name, "EtcdClusterHealthy", "True", "")
}

func TestClusterClassRollsOnlyWhatChanged(t *testing.T) {
	t.Parallel()
	w := install.New(t, installed)
	const password = `cl'a"ss $1 #\`
	c := w.NewCluster("classy", "topology", account(w, "class@vsphere.local", password).With(install.Variables{"VSPHERE_SSH_AUTHORIZED_KEY": sshKey}))
	c.Apply()
	c.WaitAvailable()
	checkCluster(t, c)
	before := identities(c)

	// The same input again, a restart and a new thumbprint are no reason to roll. Core compares the templates on
	// every pass, and the thumbprint's arrival shows that a pass has ended.
	c.Apply()
	w.RestartProvider()
	c.Variables["VSPHERE_TLS_THUMBPRINT"] = w.VCenter.ThumbprintSHA1()
	c.Apply()
	w.WaitFor(object.VSphereCluster, c.List(object.VSphereCluster)[0].GetName(), func(o object.Object) error {
		return harness.Expect(o.Str("spec.thumbprint") == w.VCenter.ThumbprintSHA1(), "the thumbprint is the old one")
	})
	w.WaitFor(object.Cluster, c.Name, func(o object.Object) error {
		got := o.Condition("TopologyReconciled")
		return harness.Expect(got.Status == "True" && got.ObservedGeneration == int(o.GetGeneration()), "%s", got)
	})
	waitLogins(t, c)
	w.Settle()
	harness.Equal(t, "the machines and their templates", identities(c), before)
	harness.Equal(t, "the number of clones", len(w.VCenter.Tasks("CloneVM_Task")), 2)

	// An override replaces the worker and leaves the control plane.
	controlPlane, worker := c.Workload.Guests()[0].Name, c.Workload.Guests()[1].Name
	w.Edit(object.Cluster, c.Name, func(o object.Object) {
		examples := blocks(manualPages(t)["examples.md"], "yaml")
		o.Set("spec.topology.workers.machineDeployments.0.variables", parse(t, examples[len(examples)-1])[0].Get("variables"))
	})
	w.WaitGone(object.Machine, worker)
	c.WaitAvailable()
	vms := w.VCenter.VMs()
	if len(vms) != 2 || vms[0].Name != controlPlane || vms[1].CPUs != 4 {
		t.Errorf("the VMs are %v, want %s and a worker with 4 CPUs", w.VMNames(), controlPlane)
	}
	harness.Equal(t, "the worker's memory", w.Get(object.VSphereMachine, vms[1].Name).Int("spec.memoryMiB"), 8192)

	misspelt := w.Get(object.Cluster, c.Name).Set("spec.topology.workers.machineDeployments.0.variables.overrides.0.value.memoryMib", 1)
	harness.Mentions(t, "the refusal", fmt.Sprint(w.Client.Update(background, misspelt.Unstructured)), "memoryMib")

	c.Delete()
	waitPasswordsGone(t, c)
	harness.Equal(t, "the number of VMs", len(w.VCenter.VMs()), 0)
}

func TestOtherFlavors(t *testing.T) {
	onDemand(t)
	t.Parallel()
	for _, flavor := range []string{"node-ipam", "external-loadbalancer", "ignition"} {
		t.Run(flavor, func(t *testing.T) {
			t.Parallel()
			w := install.New(t, installed)
			w.Create(fixture.Pool("pool", "192.0.2.1", "192.0.2.20", "192.0.2.21"))
			c := w.NewCluster("demo", flavor, ipamVariables.With(install.Variables{
				"NODE_IPAM_POOL_API_GROUP": object.Pool.GVK().Group, "NODE_IPAM_POOL_KIND": object.Pool.Name, "VSPHERE_SSH_AUTHORIZED_KEY": sshKey,
			}))
			c.Apply()
			c.WaitAvailable()
			checkCluster(t, c)
			for _, guest := range c.Workload.Guests() {
				pooled := slices.Contains([]string{"192.0.2.20", "192.0.2.21"}, guest.Addresses[0]) && strings.Contains(guest.Metadata, ipamVariables["NAMESERVER"])
				harness.Equal(t, guest.Name+" having a pool address and the name server", pooled, flavor == "node-ipam")
			}
			c.Delete()
			w.WaitNone(object.IPAddressClaim)
			waitPasswordsGone(t, c)
			harness.Equal(t, "the number of VMs", len(w.VCenter.VMs()), 0)
		})
	}
}
