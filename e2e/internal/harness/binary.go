package harness

import (
	"bytes"
	"errors"
	"os/exec"
)

// RunCommand runs a command such as "audit" in the World's namespace, and returns its output and its exit status.
func (w *World) RunCommand(input []byte, args ...string) (output string, status int) {
	w.t.Helper()
	local := Local(w.t)
	cmd := exec.Command(local.Binary, append(args, "--kubeconfig="+w.Management.KubeconfigFile, "--namespace="+w.Namespace)...)
	cmd.Env, cmd.Stdin = local.Group.Environ(), bytes.NewReader(input)
	out, err := cmd.CombinedOutput()
	if exit := new(exec.ExitError); !errors.As(err, &exit) {
		w.Must(err)
	}
	w.checkSecrets("the output of "+args[0], string(out))
	return string(out), cmd.ProcessState.ExitCode()
}
