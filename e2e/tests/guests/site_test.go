//go:build kind

package guests

// A vCenter with a hypervisor, and one workload cluster on it.

import (
	"cmp"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"capv-rs/e2e/internal/environment"
	"capv-rs/e2e/internal/environment/forward"
	"capv-rs/e2e/internal/environment/tools"
	"capv-rs/e2e/internal/fakes/hypervisor"
	"capv-rs/e2e/internal/fakes/vcenter"
	"capv-rs/e2e/internal/harness"
	"capv-rs/e2e/internal/install"
	"capv-rs/e2e/internal/kind"
	"capv-rs/e2e/internal/object"
)

const clusterName = "real"

var (
	primary = hypervisor.Network{Name: vcenter.Network, Number: 0}
	storage = hypervisor.Network{Name: "storage", Number: 1}
)

// A site has the networks to itself, so no test is parallel.
type site struct {
	*kind.World
	t      *testing.T
	guests *hypervisor.Hypervisor
	// workload is set once the cluster has a kubeconfig.
	workload *environment.Access
}

func newSite(t *testing.T) *site {
	s := &site{World: kind.New(t, harness.VCenter(vcenter.Options{RealGuests: true})), t: t}
	s.Must(s.VCenter.AddPortGroup("/"+vcenter.Datacenter, storage.Name))
	var err error
	s.guests, err = hypervisor.Start(s.VCenter, hypervisor.Config{
		Image: kind.GuestImage, Archives: s.Cluster.KubernetesArchives(), Dir: t.TempDir(), Networks: []hypervisor.Network{primary, storage},
	})
	s.Must(err)
	t.Cleanup(func() {
		s.reportGuests()
		s.Must(cmp.Or(s.guests.Close(), s.guests.Err()))
	})
	// Only a control plane machine accepts the connection.
	balancer, err := forward.Start(net.JoinHostPort(primary.Gateway(), "6443"), func() (targets []string) {
		for _, vm := range s.VCenter.VMs() {
			for _, address := range routable(vm.NICs[0].Addresses) {
				targets = append(targets, net.JoinHostPort(address, "6443"))
			}
		}
		return targets
	})
	s.Must(err)
	t.Cleanup(func() { balancer.Close() })
	return s
}

func routable(addresses []string) []string {
	return slices.DeleteFunc(slices.Clone(addresses), func(text string) bool { return netip.MustParseAddr(text).IsLinkLocalUnicast() })
}

func (s *site) reportGuests() {
	if !s.t.Failed() {
		return
	}
	for _, name := range s.VMNames() {
		out, err := s.guests.Shell(name, "ip -brief address; ip route; systemctl --failed; tail -n 30 /var/log/cloud-init-output.log; journalctl -n 20 -u kubelet")
		s.t.Logf("in %s: %v\n%s", name, err, out)
	}
}

// shell runs a script in a guest.
func (s *site) shell(vm, script string) string {
	s.t.Helper()
	out, err := s.guests.Shell(vm, script)
	s.Must(err)
	return out
}

// create applies the flavour external-loadbalancer. The changes are merged into the specs of its two machine templates.
func (s *site) create(controlPlane, worker Map) {
	version, err := tools.APIServer.Version()
	s.Must(err)
	variables := install.ClusterVariables(s.VCenter, clusterName).With(install.Variables{"CONTROL_PLANE_ENDPOINT_IP": primary.Gateway(), "KUBERNETES_VERSION": version})
	objects, err := object.Parse([]byte(s.Clusterctl(variables, "generate", "cluster", clusterName, "--flavor=external-loadbalancer", "--target-namespace="+s.Namespace)))
	s.Must(err)
	for _, o := range objects {
		switch o.GetKind() {
		case install.ClusterResourceSet.Name:
			// The add-ons have no images here.
			continue
		case install.KubeadmControlPlane.Name:
			// Nor has CoreDNS. On busy cores the controllers would lose their Leases.
			o.Annotate("controlplane.cluster.x-k8s.io/skip-coredns", "").Set("spec.kubeadmConfigSpec.initConfiguration.skipPhases", List{"addon/coredns"})
			for _, component := range []string{"controllerManager", "scheduler"} {
				path := "spec.kubeadmConfigSpec.clusterConfiguration." + component + ".extraArgs"
				args, _ := o.Get(path).(List)
				o.Set(path, append(args, Map{"name": "leader-elect", "value": "false"}))
			}
		case object.VSphereMachineTemplate.Name:
			if change := map[string]Map{clusterName: controlPlane, clusterName + "-worker": worker}[o.GetName()]; change != nil {
				o.Merge(Map{"spec": Map{"template": Map{"spec": change}}})
			}
		}
		s.Create(o)
	}
	s.connect()
	s.runCloudProvider()
}

func (s *site) connect() {
	kubeconfig := filepath.Join(s.t.TempDir(), "kubeconfig")
	s.WaitExists(object.Secret, clusterName+"-kubeconfig")
	s.Must(os.WriteFile(kubeconfig, []byte(s.Clusterctl(nil, "get", "kubeconfig", clusterName, "--namespace="+s.Namespace)), 0o600))
	var err error
	s.workload, err = environment.Connect(kubeconfig)
	s.Must(err)
}

// waitAvailable waits until the Cluster is Available with one machine of each sort, up to date, and returns their names.
func (s *site) waitAvailable() (controlPlane, worker string) {
	s.t.Helper()
	for _, pool := range []string{"status.controlPlane", "status.workers"} {
		s.WaitFor(object.Cluster, clusterName, func(o object.Object) error {
			s.Must(s.guests.Err())
			settled := o.Int(pool+".replicas") == 1 && o.Int(pool+".availableReplicas") == 1 && o.Int(pool+".upToDateReplicas") == 1
			return harness.Expect(settled, "%s is %v; %s", pool, o.Get(pool), o.Condition("Available"))
		})
	}
	s.WaitCondition(object.Cluster, clusterName, "Available", "True", "")
	for _, machine := range s.WaitMachines(2) {
		if _, is := machine.GetLabels()[object.ControlPlaneLabel]; is {
			controlPlane = machine.GetName()
		} else {
			worker = machine.GetName()
		}
		harness.Equal(s.t, "the name of the Node", machine.Str("status.nodeRef.name"), machine.GetName())
		s.WaitCondition(object.VSphereMachine, machine.GetName(), "NodeRegistered", "True", "Registered")
	}
	return controlPlane, worker
}

// deleteCluster requires that no VM is left.
func (s *site) deleteCluster() {
	s.t.Helper()
	s.DeleteCluster(clusterName)
	harness.Equal(s.t, "the VMs left", s.VMNames(), nil)
}
