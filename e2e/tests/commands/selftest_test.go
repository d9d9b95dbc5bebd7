package commands

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"sigs.k8s.io/yaml"

	"capv-rs/e2e/internal/fakes/vcenter"
	"capv-rs/e2e/internal/harness"
)

// A selftest is a running `capv-rs selftest`, which has no kubeconfig.
type selftest struct {
	*exec.Cmd
	t      *testing.T
	w      *harness.World
	output bytes.Buffer
}

func startSelftest(t *testing.T, w *harness.World, answer string, flags ...string) *selftest {
	t.Helper()
	cluster := w.NewClusterWithoutNodes()
	var manifests []byte
	for _, o := range append(cluster.Objects(), cluster.Template("template")) {
		text, err := yaml.Marshal(o.Object)
		harness.Must(t, err)
		manifests = append(append(manifests, text...), "---\n"...)
	}
	file := filepath.Join(t.TempDir(), "cluster.yaml")
	harness.Must(t, os.WriteFile(file, manifests, 0o600))
	s := &selftest{Cmd: exec.Command(harness.Local(t).Binary, append([]string{"selftest", "-f", file}, flags...)...), t: t, w: w}
	s.Env, s.Stdin, s.Stdout, s.Stderr = []string{"HOME=" + t.TempDir()}, strings.NewReader(answer), &s.output, &s.output
	harness.Must(t, s.Start())
	t.Cleanup(func() { _ = s.Process.Kill() })
	return s
}

// ends requires the exit status and the texts, and that neither a VM nor a session is left.
func (s *selftest) ends(status int, texts ...string) {
	s.t.Helper()
	_ = s.Wait()
	output := s.output.String()
	s.t.Log("\n" + output)
	harness.Equal(s.t, "the exit status", s.ProcessState.ExitCode(), status)
	harness.Mentions(s.t, "the output", output, texts...)
	harness.Equal(s.t, "whether it shows the password", strings.Contains(output, vcenter.Password), false)
	harness.Equal(s.t, "the VMs left", s.w.VMNames(), nil)
	harness.Equal(s.t, "the sessions left", s.w.VCenter.Sessions(""), 0)
}

func TestSelftestTakesOneVMThroughItsLife(t *testing.T) {
	t.Parallel()
	w := harness.New(t, harness.Stopped())
	startSelftest(t, w, "yes\n").ends(0, "capv-rs-selftest-", "on vCenter 8.0.3", "A lapsed session", "0 steps failed")
	harness.Equal(t, "the number of clones", len(w.VCenter.Tasks("CloneVM_Task")), 1)
}

func TestSelftestCreatesNothingUnasked(t *testing.T) {
	t.Parallel()
	w := harness.New(t, harness.Stopped())
	startSelftest(t, w, "").ends(2, "Go on?", "--yes")
	harness.Equal(t, "the tasks", w.VCenter.Tasks(), []vcenter.Task{})
}

func TestSelftestNamesAFailedStepAndGoesOn(t *testing.T) {
	t.Parallel()
	w := harness.New(t, harness.Stopped())
	w.VCenter.Inject(vcenter.Fault{Kind: vcenter.Refuse, Method: "FindAllByIp", Message: "no such index"})
	startSelftest(t, w, "", "--yes", "--address=192.0.2.10/24").ends(1, "FAILED: SystemError: no such index", "A lapsed session", "1 step failed")
}

func TestSelftestCleansUpAfterAnInterrupt(t *testing.T) {
	t.Parallel()
	for _, method := range []string{"CloneVM_Task", "PowerOnVM_Task"} {
		t.Run(method, func(t *testing.T) {
			t.Parallel()
			w := harness.New(t, harness.Stopped())
			w.VCenter.Inject(vcenter.Fault{Kind: vcenter.BlockTask, Method: method})
			// The test cannot end by itself, however late the signal is taken.
			w.VCenter.SetGuest("", vcenter.GuestBehaviour{NeverBoots: true})
			s := startSelftest(t, w, "y\n")
			w.Until("the task to start", func() bool { return len(w.VCenter.Tasks(method)) > 0 })
			harness.Must(t, s.Process.Signal(syscall.SIGINT))
			w.VCenter.ClearFaults()
			s.ends(1, "interrupted")
		})
	}
}
