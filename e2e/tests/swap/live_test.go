//go:build capv

package swap

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"capv-rs/e2e/internal/environment"
	"capv-rs/e2e/internal/fakes/apiproxy"
	"capv-rs/e2e/internal/harness"
	"capv-rs/e2e/internal/object"
)

// inAPod returns a program that runs the binary where it finds a Pod's namespace file, the only place from which CAPV
// learns where its Lease is. The mount is private to that process.
func inAPod(t *testing.T, binary string) string {
	const script = `#!/bin/sh
exec unshare --map-root-user --mount sh -ec '
account=/var/run/secrets/kubernetes.io/serviceaccount
mount -t tmpfs none /var/run
mkdir -p $account
printf %s "$POD_NAMESPACE" >$account/namespace
exec "$@"' - "$0.real" "$@"
`
	wrapper := filepath.Join(t.TempDir(), "capv")
	binary, err := filepath.Abs(binary)
	if err = errors.Join(err, os.Symlink(binary, wrapper+".real"), os.WriteFile(wrapper, []byte(script), 0o700)); err != nil {
		t.Fatal(err)
	}
	return wrapper
}

// TestALiveSwapThereAndBack runs both managers under CAPV's CRDs, webhooks, role and arguments.
func TestALiveSwapThereAndBack(t *testing.T) {
	capvBinary, manifests := harness.CAPV(t)
	local, err := environment.NewLocal(environment.Options{Manifests: manifests})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(local.Close)
	ourBinary, capvBinary := local.Binary, inAPod(t, capvBinary)
	local.Binary = capvBinary
	w := harness.New(t, harness.In(local), harness.Stopped())
	// CAPV's role lacks some rights of ours, which must block nothing.
	for _, resource := range []string{"configmaps", "events", "vspheremachinetemplates"} {
		w.AllowForbidden(apiproxy.Match{Resource: resource})
	}
	capv, err := local.Provider(harness.SharedManagement, w.Namespace)
	w.Must(err)
	t.Cleanup(capv.Close)
	// CAPV ends with an error if it has had no such file to watch.
	w.Must(capv.SetCredentials("{}"))
	start := func(provider environment.Provider, binary string) {
		local.Binary = binary
		w.Must(provider.Start("--leader-elect=true", "--sync-period=10m"))
	}
	start(capv, capvBinary)
	s := newScene(t, w, w.NewCluster())

	handOver := func(name string, from, to environment.Provider, binary string) {
		to.API().Reset()
		start(to, binary)
		s.swap(name, func(letTasksEnd func()) {
			w.Until("the standby to ask for the Lease", func() bool {
				return len(to.API().Calls().Matching(apiproxy.Match{Resource: "leases"})) > 0
			})
			if writes := to.API().Calls().Writes(); len(writes) > 0 {
				t.Errorf("the standby wrote:%s", writes)
			}
			w.Must(from.Stop())
			letTasksEnd()
		})
	}

	w.Patch(object.Secret, s.cluster.Bootstrap.GetName(), object.Labels("clusterctl.cluster.x-k8s.io/move", ""))
	for command, want := range map[string][]string{"audit": {"erase-bootstrap-data", " 1 finding"}, "check": {" 0 errors"}} {
		out, err := exec.Command(ourBinary, command, "--kubeconfig", w.Management.KubeconfigFile, "-n", w.Namespace).CombinedOutput()
		harness.Mentions(t, fmt.Sprint(command, " of what CAPV runs, which ended with ", err), string(out), want...)
	}
	handOver("there", capv, w.Provider, ourBinary)
	handOver("back", w.Provider, capv, capvBinary)
	s.end()
	if !t.Failed() {
		local.DiscardLogs()
	}
}
