// Package manager tests the process around the reconcilers: its flags, servers, Lease, webhooks and CRD migration.
// It has an environment of its own because it changes CRDs.
package manager

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"io"
	"net/http"
	"strings"
	"testing"

	"capv-rs/e2e/internal/environment"
	"capv-rs/e2e/internal/harness"
	"capv-rs/e2e/internal/object"
)

type (
	Map  = object.Map
	List = object.List
)

var background = context.Background()

func TestMain(m *testing.M) { harness.Main(m) }

func provider(w *harness.World) *environment.LocalProvider {
	return w.Provider.(*environment.LocalProvider)
}

func waitLog(w *harness.World, text string) {
	w.Until("the log line "+text, func() bool { return strings.Contains(w.Provider.Log(), text) })
}

// trusting accepts the certificates of the environment's CA.
func trusting(t *testing.T) *tls.Config {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(harness.Local(t).CA.Cert)
	return &tls.Config{RootCAs: roots}
}

// A request goes to one of the provider's own ports, on a new connection.
type request struct {
	method, url, token, body string
	tls                      *tls.Config
}

type answer struct {
	status      int
	media, body string
}

func (r request) send(t *testing.T) answer {
	t.Helper()
	outgoing, err := http.NewRequest(r.method, r.url, strings.NewReader(r.body))
	harness.Must(t, err)
	outgoing.Header.Set("Content-Type", "application/json")
	if r.token != "" {
		outgoing.Header.Set("Authorization", "Bearer "+r.token)
	}
	client := http.Client{Timeout: harness.Timeout, Transport: &http.Transport{TLSClientConfig: r.tls, DisableKeepAlives: true}}
	reply, err := client.Do(outgoing)
	harness.Must(t, err)
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	harness.Must(t, err)
	return answer{reply.StatusCode, reply.Header.Get("Content-Type"), string(body)}
}

func (r request) expect(t *testing.T, status int, text string) {
	t.Helper()
	if got := r.send(t); got.status != status || !strings.Contains(got.body, text) {
		t.Errorf("%s: want %d and %q, got %d %s", r.url, status, text, got.status, got.body)
	}
}

// conversion is a review for the provider's own webhook port.
func conversion(t *testing.T, w *harness.World) request {
	return request{method: http.MethodPost, url: "https://" + provider(w).Webhook.Addr() + "/convert", tls: trusting(t), body: `{
		"apiVersion": "apiextensions.k8s.io/v1", "kind": "ConversionReview",
		"request": {"uid": "1", "desiredAPIVersion": "infrastructure.cluster.x-k8s.io/v1beta1", "objects": [
			{"apiVersion": "infrastructure.cluster.x-k8s.io/v1beta2", "kind": "VSphereCluster", "metadata": {"name": "c"}, "spec": {"server": "s"}}
		]}}`}
}

func expectProbes(t *testing.T, w *harness.World) {
	t.Helper()
	for _, path := range []string{"/readyz", "/healthz"} {
		request{url: "http://" + provider(w).Health.Addr() + path}.expect(t, http.StatusOK, "ok")
	}
}
