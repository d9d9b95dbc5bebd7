//go:build kind

package guests

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"capv-rs/e2e/internal/fixture"
	"capv-rs/e2e/internal/harness"
	"capv-rs/e2e/internal/object"
)

// requireTrueAddresses requires that a Machine shows the addresses that its guest has, and returns them in NIC order.
func (s *site) requireTrueAddresses(machine string) []string {
	s.t.Helper()
	has := strings.Fields(s.shell(machine, `for nic in /sys/class/net/eth*; do ip -o address show dev "${nic##*/}" scope global; done | tr -s ' /' '\t' | cut -f4`))
	s.WaitFor(object.Machine, machine, func(o object.Object) error {
		var shown []string
		for _, address := range o.Items("status.addresses") {
			if strings.HasSuffix(address.Str("type"), "IP") {
				shown = append(shown, address.Str("address"))
			}
		}
		return harness.Expect(len(has) > 0 && slices.Equal(harness.Sorted(shown...), harness.Sorted(has...)), "it shows %v, and the guest has %v", shown, has)
	})
	return has
}

// requireQuickNetwork requires that nothing waited for a NIC, which systemd-networkd would do for two minutes.
func (s *site) requireQuickNetwork(machine string) {
	s.t.Helper()
	fields := strings.Fields(s.shell(machine, `systemctl show --value -p UserspaceTimestampMonotonic
		systemctl show --value -p ActiveEnterTimestampMonotonic network-online.target`))
	booted, bootedErr := strconv.Atoi(fields[0])
	online, onlineErr := strconv.Atoi(fields[1])
	s.Must(cmp.Or(bootedErr, onlineErr))
	took := time.Duration(online-booted) * time.Microsecond
	s.t.Logf("%s was online %s after its boot", machine, took.Round(100*time.Millisecond))
	harness.Equal(s.t, "whether it was online within 90 s", took > 0 && took < 90*time.Second, true)
	harness.Equal(s.t, "the state of its NICs", s.shell(machine, `networkctl list --no-legend 'eth*' | tr -s ' ' '\t' | cut -f5,6 | sort -u`), "routable\tconfigured")
}

func (s *site) nodes() (nodes []corev1.Node) {
	var list corev1.NodeList
	s.Eventually("the Nodes", func() error { return s.workload.Client.List(s.t.Context(), &list) })
	return list.Items
}

// reboot cuts a VM's power, which the provider restores, and waits until its kubelet is heard from again.
func (s *site) reboot(machine string) {
	s.t.Helper()
	// A guest's /run is empty at each boot.
	s.shell(machine, "touch /run/earlier-boot")
	s.Must(s.VCenter.PowerOff(s.VM(machine).ID))
	s.Eventually("the guest to boot again", func() error {
		s.Must(s.guests.Err())
		_, err := s.guests.Shell(machine, "test ! -e /run/earlier-boot; systemctl is-active kubelet cloud-init.target")
		return err
	})
	booted := time.Now()
	s.Eventually("its kubelet to renew its Lease", func() error {
		var lease coordinationv1.Lease
		if err := s.workload.Client.Get(s.t.Context(), client.ObjectKey{Namespace: corev1.NamespaceNodeLease, Name: machine}, &lease); err != nil {
			return err
		}
		return harness.Expect(lease.Spec.RenewTime.After(booted), "it last did at %v", lease.Spec.RenewTime)
	})
}

func TestKindGuestsWithPoolAddresses(t *testing.T) {
	s := newSite(t)
	s.Create(
		fixture.Pool("primary", primary.Gateway(), primary.Address(10), primary.Address(11)),
		fixture.Pool("storage", "", storage.Address(10)),
	)
	first, second := fixture.FromPools(primary.Name, "primary"), fixture.FromPools(storage.Name, "storage")
	// Only the first NIC can reach the next hop.
	route := Map{"to": "192.0.2.0/24", "via": primary.Gateway(), "metric": 50}
	s.create(fixture.Devices(first), Map{"network": Map{"devices": List{first, second}, "routes": List{route}}})
	controlPlane, worker := s.waitAvailable()
	harness.Equal(t, "the control plane's addresses", s.requireTrueAddresses(controlPlane), []string{primary.Address(10)})
	workerAddresses := []string{primary.Address(11), storage.Address(10)}
	harness.Equal(t, "the worker's addresses", s.requireTrueAddresses(worker), workerAddresses)
	s.requireQuickNetwork(worker)
	harness.Equal(t, "its route", s.shell(worker, "ip route show 192.0.2.0/24"), "192.0.2.0/24 via "+primary.Gateway()+" dev eth0 proto static metric 50")

	s.WaitBootstrapDataErased(controlPlane, worker)
	nodes := s.nodes()
	s.reboot(worker)
	harness.Equal(t, "the guestinfo that it booted with", s.shell(worker, `grep -oE '^VMX_GUESTINFO_(USER|META)DATA=' /etc/guestinfo`), "VMX_GUESTINFO_METADATA=")
	harness.Equal(t, "its addresses after the reboot", s.requireTrueAddresses(worker), workerAddresses)
	s.requireQuickNetwork(worker)
	s.waitAvailable()
	for i, node := range s.nodes() {
		harness.Equal(t, "the UID of the Node "+node.Name, node.UID, nodes[i].UID)
	}
	s.deleteCluster()
}

func TestKindGuestsWithDHCPRoll(t *testing.T) {
	s := newSite(t)
	s.create(nil, nil)
	controlPlane, old := s.waitAvailable()
	s.requireTrueAddresses(controlPlane)
	s.requireTrueAddresses(old)

	template := s.Get(object.VSphereMachineTemplate, clusterName+"-worker")
	larger := object.New(object.VSphereMachineTemplate, "larger", Map{"spec": template.Get("spec")}).Set("spec.template.spec.memoryMiB", 16384)
	s.Create(larger)
	s.Patch(object.MachineDeployment, clusterName+"-md-0", Map{"spec": Map{"template": Map{"spec": Map{"infrastructureRef": Map{"name": larger.GetName()}}}}})
	s.WaitGone(object.Machine, old)
	_, worker := s.waitAvailable()
	s.requireTrueAddresses(worker)
	harness.Equal(t, "the new worker's memory", s.VM(worker).MemoryMiB, 16384)
	var names []string
	for _, node := range s.nodes() {
		names = append(names, node.Name)
	}
	harness.Equal(t, "the Nodes", names, harness.Sorted(controlPlane, worker))
	harness.Equal(t, "the VMs", s.VMNames(), names)
	s.deleteCluster()
}
