package harness

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"

	"k8s.io/client-go/rest"
)

// Backup returns what `capv-rs backup` writes for the World's namespace, and what it says about it.
func (w *World) Backup(args ...string) (backup, messages string) {
	w.t.Helper()
	backup, messages, err := w.runBinary(w.Management.KubeconfigFile, "", append([]string{"backup", "-n", w.Namespace}, args...)...)
	w.Must(err)
	return backup, messages
}

// Restore pipes a text into `capv-rs restore`, and returns all that it printed.
func (w *World) Restore(text string, args ...string) string {
	w.t.Helper()
	out, err := w.TryRestore(text, args...)
	w.Must(err)
	return out
}

// TryRestore is Restore for one that may fail.
func (w *World) TryRestore(text string, args ...string) (string, error) {
	return w.restoreIn(w.Management.KubeconfigFile, text, args...)
}

// RestoreWithInterruptions cuts each run off from the API server after this many writes, and runs it again until
// one finishes. It requires that the first did not.
func (w *World) RestoreWithInterruptions(text string, writes int32) {
	w.t.Helper()
	upstream, err := url.Parse(w.Management.Config.Host)
	w.Must(err)
	proxy := httputil.NewSingleHostReverseProxy(upstream)
	proxy.Transport, err = rest.TransportFor(w.Management.Config)
	w.Must(err)
	proxy.ErrorHandler = func(answer http.ResponseWriter, _ *http.Request, _ error) { answer.WriteHeader(http.StatusBadGateway) }
	var left atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(answer http.ResponseWriter, request *http.Request) {
		if request.Method != http.MethodGet && left.Add(-1) < 0 {
			panic(http.ErrAbortHandler)
		}
		proxy.ServeHTTP(answer, request)
	}))
	defer server.Close()
	kubeconfig := filepath.Join(Local(w.t).Group.Dir, fmt.Sprintf("interrupted-%d.kubeconfig", serial.Add(1)))
	w.Must(os.WriteFile(kubeconfig, fmt.Appendf(nil, `{"current-context": "c", "clusters": [{"name": "c", "cluster": {"server": %q}}],
		"contexts": [{"name": "c", "context": {"cluster": "c"}}]}`, server.URL), 0o600))

	const mostRuns = 100
	for run := range mostRuns {
		left.Store(writes)
		out, err := w.restoreIn(kubeconfig, text)
		if err == nil {
			Equal(w.t, "whether the restore was interrupted", run > 0, true)
			w.t.Logf("the restore took %d runs", run+1)
			return
		}
		if left.Load() >= 0 || !strings.Contains(out, "run it again") {
			w.t.Fatalf("%v", err)
		}
	}
	w.t.Fatalf("%d runs of %d writes each did not finish the restore", mostRuns, writes)
}

func (w *World) restoreIn(kubeconfig, text string, args ...string) (string, error) {
	plan, messages, err := w.runBinary(kubeconfig, text, append([]string{"restore", "-f", "-"}, args...)...)
	w.checkSecrets("the plan of a restore", plan)
	return plan + messages, err
}

func (w *World) runBinary(kubeconfig, input string, args ...string) (stdout, stderr string, err error) {
	local := Local(w.t)
	var out, messages strings.Builder
	cmd := exec.Command(local.Binary, append(args, "--kubeconfig="+kubeconfig)...)
	cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = []string{}, strings.NewReader(input), &out, &messages
	if err = local.Group.Run(cmd); err != nil {
		err = fmt.Errorf("capv-rs %s: %w\n%s", strings.Join(args, " "), err, &messages)
	}
	w.checkSecrets("the messages of "+args[0], messages.String())
	return out.String(), messages.String(), err
}
