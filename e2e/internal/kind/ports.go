//go:build kind

package kind

// Reaching the ports of the provider's Pods, through `kubectl port-forward`.

import (
	"crypto/tls"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"capv-rs/e2e/internal/environment"
	"capv-rs/e2e/internal/environment/process"
	"capv-rs/e2e/internal/environment/tools"
)

// scraper is the ServiceAccount in the namespace "default" that may read metrics.
const scraper = "default"

// anyCertificate suits a port-forward, which the API server's certificate has vouched for.
var anyCertificate = &tls.Config{InsecureSkipVerify: true}

type portForwards struct {
	local             *environment.Local
	kubeconfig, token string
	client            *http.Client

	mu   sync.Mutex
	open map[string]portForward // by Pod and port
}

type portForward struct {
	address string
	kubectl *process.Process
}

func newPortForwards(local *environment.Local, cluster *environment.Access) (*portForwards, error) {
	token, err := cluster.Token("default", scraper)
	client := &http.Client{Timeout: 30 * time.Second, Transport: &http.Transport{TLSClientConfig: anyCertificate}}
	return &portForwards{local: local, kubeconfig: cluster.KubeconfigFile, token: token, client: client, open: map[string]portForward{}}, err
}

// address returns a local one that leads to a port of a Pod.
func (p *portForwards) address(pod, port string) (string, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	key := pod + ":" + port
	if known, ok := p.open[key]; ok && known.kubectl.Exited() == nil {
		return known.address, nil
	}
	ports, err := p.local.Ports(1)
	if err != nil {
		return "", err
	}
	kubectl, err := p.local.StartTool(tools.Kubectl, "kind/port-forward-"+ports[0].String(), "--kubeconfig="+p.kubeconfig, "--namespace="+namespace,
		"port-forward", "--address=127.0.0.1", pod, ports[0].String()+":"+port)
	if err != nil {
		return "", err
	}
	p.open[key] = portForward{ports[0].Addr(), kubectl}
	return ports[0].Addr(), kubectl.Await(func() error {
		if !strings.Contains(process.Tail(kubectl.Log, 5), "Forwarding from") {
			return fmt.Errorf("kubectl is not listening on %s", ports[0])
		}
		return nil
	})
}

func (p *portForwards) scrape(pod string) (environment.Metrics, error) {
	address, err := p.address(pod, "metrics")
	if err != nil {
		return "", err
	}
	request, err := http.NewRequest(http.MethodGet, "https://"+address+"/metrics", nil)
	if err != nil {
		return "", err
	}
	request.Header.Set("Authorization", "Bearer "+p.token)
	reply, err := p.client.Do(request)
	if err != nil {
		return "", err
	}
	defer reply.Body.Close()
	text, err := io.ReadAll(reply.Body)
	if err == nil && reply.StatusCode != http.StatusOK {
		return "", fmt.Errorf("the metrics of %s: %s: %s", pod, reply.Status, text)
	}
	return environment.Metrics(text), err
}

// WebhookCertificate returns the one that a Pod serves, in PEM.
func (p *portForwards) WebhookCertificate(pod string) ([]byte, error) {
	address, err := p.address(pod, "webhook-server")
	if err != nil {
		return nil, err
	}
	conn, err := tls.Dial("tcp4", address, anyCertificate)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: conn.ConnectionState().PeerCertificates[0].Raw}), nil
}

func (p *portForwards) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, open := range p.open {
		open.kubectl.Kill()
	}
}
