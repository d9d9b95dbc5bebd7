package harness

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"capv-rs/e2e/internal/fixture"
	"capv-rs/e2e/internal/harness"
	"capv-rs/e2e/internal/object"
)

// errorRecorder collects the errors of a World without failing the test.
type errorRecorder struct {
	*testing.T
	text *strings.Builder
}

func (c errorRecorder) Errorf(format string, args ...any) { fmt.Fprintf(c.text, format+"\n", args...) }

func TestTheEndOfATestCatchesWhatMustNeverHappen(t *testing.T) {
	t.Parallel()
	var caught strings.Builder
	var ended *harness.World
	t.Run("misbehaving", func(t *testing.T) {
		w := harness.New(errorRecorder{t, &caught}, harness.Stopped())
		ended = w
		w.Create(fixture.Secret("login", map[string]string{"password": "hunter-two"}).Set("metadata.finalizers", List{"example.com/stuck"}))
		w.Must(os.WriteFile(w.Provider.LogFile(), []byte("thread panicked\n409 Conflict\nlogging in with hunter-two\n"), 0o644))
		_, _ = asProvider(w).Pods(w.Namespace).List(t.Context(), metav1.ListOptions{})

		roots := x509.NewCertPool()
		roots.AppendCertsFromPEM([]byte(w.VCenter.CA()))
		client := http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}
		const outOfOrder = `<Envelope xmlns="http://schemas.xmlsoap.org/soap/envelope/"><Body><Login xmlns="urn:vim25">` +
			`<_this type="SessionManager">SessionManager</_this><password>p</password><userName>u</userName></Login></Body></Envelope>`
		reply, err := client.Post("https://"+w.VCenter.Server()+"/sdk", "text/xml", strings.NewReader(outOfOrder))
		w.Must(err)
		reply.Body.Close()
	})
	harness.Mentions(t, "the errors", caught.String(), "thread panicked", "409 Conflict", `the password "hunter-two"`, "list pods", "VMware's schema")
	harness.EqualIgnoringEmpty(t, "Secrets left", ended.For(t).List(object.Secret).Names(), List{})
}
