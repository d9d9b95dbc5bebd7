package install

import (
	"errors"
	"fmt"
	"net"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"capv-rs/e2e/internal/environment"
	"capv-rs/e2e/internal/environment/forward"
	"capv-rs/e2e/internal/environment/process"
	"capv-rs/e2e/internal/fakes/vcenter"
	"capv-rs/e2e/internal/harness"
	"capv-rs/e2e/internal/object"
)

const Loopback = "127.0.0.1"

// Guests does, for each VM that boots, what its user data would have kubeadm, the kubelet and the cloud provider do:
// the first starts a real API server, each control plane VM adds a real etcd member, and each registers a Node.
type Guests struct {
	local *environment.Local

	mu         sync.Mutex
	byEndpoint map[string]*Workload
	failure    error
}

// NewGuests returns guests whose processes end with the test. Pass Boot as a vCenter's OnBoot.
func NewGuests(t harness.T, local *environment.Local) *Guests {
	g := &Guests{local: local, byEndpoint: map[string]*Workload{}}
	t.Cleanup(func() {
		for _, workload := range g.byEndpoint {
			workload.stop()
		}
		if err := g.Err(); err != nil {
			t.Errorf("%v", err)
		}
	})
	return g
}

// Expect sets an endpoint aside for a cluster. The name must be unique in the environment.
func (g *Guests) Expect(name string) (*Workload, error) {
	ports, err := g.local.Ports(1)
	if err != nil {
		return nil, err
	}
	workload := &Workload{Endpoint: ports[0], name: name, local: g.local, dir: filepath.Join(g.local.Group.Dir, "workload-"+name)}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.byEndpoint[workload.Endpoint.Addr()] = workload
	return workload, nil
}

// Boot brings a VM into its cluster.
func (g *Guests) Boot(vm vcenter.Guest) {
	// The VM of `capv-rs selftest` belongs to none.
	if strings.HasPrefix(vm.Name, "capv-rs-selftest-") {
		return
	}
	guest, err := readGuest(vm)
	if err == nil {
		g.mu.Lock()
		workload := g.byEndpoint[guest.endpoint()]
		g.mu.Unlock()
		if workload == nil {
			err = fmt.Errorf("no cluster is expected at %q", guest.endpoint())
		} else {
			err = workload.boot(guest)
		}
	}
	if err != nil {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.failure = errors.Join(g.failure, fmt.Errorf("the guest %s: %w", vm.Name, err))
	}
}

// Err reports the guests that failed.
func (g *Guests) Err() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.failure
}

// A Workload is the inside of one workload cluster.
type Workload struct {
	// Endpoint is the control plane endpoint. A forwarder listens there in place of kube-vip or a load balancer.
	Endpoint *process.Port

	name, dir string
	local     *environment.Local

	mu      sync.Mutex
	guests  []Guest
	server  *environment.APIServer
	members []*etcdMember
	stops   []func()
}

// Server returns the API server, or nil before the first guest has booted.
func (w *Workload) Server() *environment.APIServer {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.server
}

// Guests returns all that have booted, in order.
func (w *Workload) Guests() []Guest {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.guests)
}

func (w *Workload) stop() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, stop := range w.stops {
		stop()
	}
}

func (w *Workload) boot(guest Guest) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if slices.ContainsFunc(w.guests, func(known Guest) bool { return known.BIOSUUID == guest.BIOSUUID }) {
		return nil
	}
	w.guests = append(w.guests, guest)
	if guest.Initializes() != (w.server == nil) {
		return errors.New("exactly the first guest of a cluster must run `kubeadm init`")
	}
	if guest.Initializes() {
		if err := w.initialize(guest); err != nil {
			return err
		}
	}
	node := harness.NewNode(guest.Hostname, "vsphere://"+guest.BIOSUUID)
	node.Status.NodeInfo.KubeletVersion = KubernetesVersion
	if guest.ControlPlane() {
		if err := w.startControlPlane(guest, node); err != nil {
			return err
		}
	}
	return w.server.Client.Create(background, node)
}

func (w *Workload) initialize(guest Guest) error {
	ca := guest.authority("/etc/kubernetes/pki/ca")
	// The environment's own clients trust only its CA, so the certificate has a chain to each.
	if err := ca.writeServing(w.dir, "kube-apiserver", w.local.CA); err != nil {
		return err
	}
	clients := filepath.Join(w.dir, "clients.crt")
	if err := os.WriteFile(clients, slices.Concat(w.local.CA.Cert, ca.Cert), 0o600); err != nil {
		return err
	}
	server, err := w.local.StartAPIServer("workload-"+w.name,
		"--tls-cert-file="+filepath.Join(w.dir, "tls.crt"), "--tls-private-key-file="+filepath.Join(w.dir, "tls.key"),
		"--client-ca-file="+clients, "--kubelet-preferred-address-types=InternalIP")
	if err != nil {
		return err
	}
	w.server, w.stops = server, append(w.stops, server.Process.Kill)
	err = server.Process.Await(func() error {
		return server.Client.Create(background, &corev1.ConfigMap{
			ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: "kubeadm-config"},
			Data:       map[string]string{"ClusterConfiguration": string(object.Format(guest.Kubeadm["ClusterConfiguration"]))},
		})
	})
	if err != nil {
		return err
	}
	endpoint, err := forward.Start(w.Endpoint.Addr(), forward.To(w.serverAddr()))
	if err == nil {
		w.stops = append(w.stops, func() { endpoint.Close() })
	}
	return err
}

func (w *Workload) serverAddr() string { return w.server.Config.Host[len("https://"):] }

// startControlPlane gives node what the control plane controller checks: an etcd member, a kubelet through which
// to reach that and the API server, and Ready mirror Pods.
func (w *Workload) startControlPlane(guest Guest, node *corev1.Node) error {
	member, err := w.addEtcdMember(guest)
	if err != nil {
		return err
	}
	kubelet := httptest.NewTLSServer(portForwarder{"2379": member.secure.Addr(), fmt.Sprint(guest.BindPort()): w.serverAddr()})
	w.stops = append(w.stops, kubelet.Close)

	const role = "node-role.kubernetes.io/control-plane"
	node.Labels = map[string]string{role: ""}
	node.Spec.Taints = []corev1.Taint{{Key: role, Effect: corev1.TaintEffectNoSchedule}}
	node.Status.Addresses = []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: Loopback}}
	node.Status.DaemonEndpoints.KubeletEndpoint.Port = int32(kubelet.Listener.Addr().(*net.TCPAddr).Port)

	for _, component := range []string{"etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler"} {
		pod := &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{
				Namespace: metav1.NamespaceSystem, Name: component + "-" + node.Name,
				Labels:      map[string]string{"component": component, "tier": "control-plane"},
				Annotations: map[string]string{corev1.MirrorPodAnnotationKey: component},
			},
			Spec: corev1.PodSpec{NodeName: node.Name, Containers: []corev1.Container{{Name: component, Image: component}}},
		}
		if err := w.server.Client.Create(background, pod); err != nil {
			return err
		}
		pod.Status.Phase = corev1.PodRunning
		pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
		if err := w.server.Client.Status().Update(background, pod); err != nil {
			return err
		}
	}
	return nil
}
