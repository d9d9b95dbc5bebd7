package bench

// What watching the Nodes of many workload clusters costs.

import (
	"context"
	"crypto/sha256"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"capv-rs/e2e/internal/environment"
	"capv-rs/e2e/internal/fixture"
	"capv-rs/e2e/internal/harness"
)

const (
	workloadClusters = 100
	nodesPerCluster  = 50
	// kubeletImages is the most that a kubelet reports.
	kubeletImages = 50
)

// Nodes is measured with one API server that stands for every workload cluster, with a connection for each.
type Nodes struct {
	Connections int     `json:"connections"`
	Nodes       int     `json:"nodesEach"`
	BeforeMiB   float64 `json:"residentBeforeMiB"`
	PeakMiB     float64 `json:"peakAfterMiB"`
	// Heartbeats counts those that reach the provider, and Reconciles and CPU are what it did meanwhile.
	Heartbeats int     `json:"heartbeats"`
	Reconciles int     `json:"reconciles"`
	CPU        float64 `json:"cpuSeconds"`
}

// Nodes measures workload connections. One cluster has machines, so that some Nodes are of interest to a reconciler.
func (r Runner) Nodes(ctx context.Context) (*Nodes, error) {
	result := &Nodes{Connections: workloadClusters, Nodes: nodesPerCluster, Heartbeats: workloadClusters * nodesPerCluster}
	return result, r.onTestbed(ctx, "workload connections", func(b *testbed) error {
		workload, err := b.local.WorkloadServer("shared")
		if err != nil {
			return err
		}
		if _, err := b.measureSettled("clusters", func() error { return b.fleet.addClusters(workloadClusters) }); err != nil {
			return err
		}
		machines, _, err := b.createMachines(machinesPerCluster)
		if err != nil {
			return err
		}
		nodes, err := b.registerNodes(workload, machines)
		if err != nil {
			return err
		}
		before, err := usageOf(b.manager.PID())
		if err != nil {
			return err
		}
		if _, err := b.measureSettled("connecting", func() error { return b.connect(workload) }); err != nil {
			return err
		}
		passes, err := b.reconciles()
		if err != nil {
			return err
		}
		beating, err := b.measureSettled("heartbeats", func() error {
			return each(nodes, 1, func(node *corev1.Node) error { return b.heartbeat(workload, node) })
		})
		if err != nil {
			return err
		}
		result.Reconciles, err = b.reconciles()
		result.Reconciles -= passes
		result.BeforeMiB, result.PeakMiB, result.CPU = before.residentMiB, beating.PeakMiB, beating.CPU
		return err
	})
}

func (b *testbed) registerNodes(workload *environment.APIServer, machines []*fixture.Machine) (nodes []*corev1.Node, err error) {
	for _, m := range machines {
		vm, err := b.vc.VM(m.Name)
		if err != nil {
			return nil, err
		}
		nodes = append(nodes, realisticNode(m.Name, vm.BIOSUUID))
	}
	for i := len(nodes); i < nodesPerCluster; i++ {
		nodes = append(nodes, realisticNode(fmt.Sprintf("worker-%d", i), fmt.Sprintf("42000000-0000-0000-0000-%012d", i)))
	}
	return nodes, each(nodes, clients, func(node *corev1.Node) error { return workload.Client.Create(b.ctx, node) })
}

// connect gives every cluster its kubeconfig. Core watches no Nodes before a control plane is up, so every watch is
// the provider's.
func (b *testbed) connect(workload *environment.APIServer) error {
	err := each(b.fleet.clusters, clients, func(c *fixture.Cluster) error {
		return b.fleet.create(fixture.ClusterSecret(c.Name, c.Kubeconfig.GetName(), map[string]string{"value": string(workload.Kubeconfig)}))
	})
	if err != nil {
		return err
	}
	client, err := rest.HTTPClientFor(workload.Config)
	if err != nil {
		return err
	}
	return b.await("Node watches", len(b.fleet.clusters), func() (int, error) {
		if err := b.sleep(time.Second); err != nil {
			return 0, err
		}
		metrics, err := scrape(client, workload.Config.Host)
		return int(metrics.Sum("apiserver_longrunning_requests", `resource="nodes"`, `verb="WATCH"`)), err
	})
}

func (b *testbed) heartbeat(workload *environment.APIServer, node *corev1.Node) error {
	for i := range node.Status.Conditions {
		beat := &node.Status.Conditions[i].LastHeartbeatTime
		*beat = metav1.NewTime(beat.Add(time.Minute))
	}
	if err := workload.Client.Status().Update(b.ctx, node); err != nil {
		return err
	}
	return b.sleep(100 * time.Millisecond)
}

func (b *testbed) reconciles() (int, error) {
	metrics, err := b.providerMetrics()
	return int(metrics.Sum("controller_runtime_reconcile_total")), err
}

// realisticNode has what a kubelet reports, most of which is images.
func realisticNode(name, uuid string) *corev1.Node {
	node := harness.NewNode(name, "vsphere://"+uuid, "192.0.2.1")
	node.Labels = map[string]string{
		"kubernetes.io/arch": "amd64", "kubernetes.io/os": "linux", "kubernetes.io/hostname": name,
		"node.kubernetes.io/instance-type": "vsphere-vm.cpu-8.mem-32gb.os-ubuntu", "topology.kubernetes.io/zone": "zone-a",
	}
	node.Annotations = map[string]string{
		"cluster.x-k8s.io/machine": name, "node.alpha.kubernetes.io/ttl": "0",
		"csi.volume.kubernetes.io/nodeid": `{"csi.vsphere.vmware.com":"` + uuid + `"}`,
	}
	node.Status.Capacity = corev1.ResourceList{"cpu": resource.MustParse("8"), "memory": resource.MustParse("32Gi"), "pods": resource.MustParse("110")}
	node.Status.Allocatable = node.Status.Capacity
	node.Status.NodeInfo = corev1.NodeSystemInfo{
		MachineID: uuid, SystemUUID: uuid, BootID: uuid, KernelVersion: "6.8.0-51-generic", OSImage: "Ubuntu 24.04.1 LTS",
		ContainerRuntimeVersion: "containerd://2.1.4", KubeletVersion: "v1.34.3", OperatingSystem: "linux", Architecture: "amd64",
	}
	for i := range kubeletImages {
		image := fmt.Sprintf("registry.example.com/platform/service-%d", i)
		names := []string{fmt.Sprintf("%s@sha256:%x", image, sha256.Sum256([]byte(image))), image + ":v1.2.3"}
		node.Status.Images = append(node.Status.Images, corev1.ContainerImage{Names: names, SizeBytes: 100 << 20})
	}
	return node
}
