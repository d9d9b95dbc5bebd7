package harness

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"capv-rs/e2e/internal/environment/tools"
)

// Kubectl runs the real kubectl in the World's namespace and returns what it printed.
func (w *World) Kubectl(args ...string) string {
	w.t.Helper()
	out, err := w.TryKubectl("", args...)
	Must(w.t, err)
	return out
}

// TryKubectl is Kubectl with standard input, for a command that may fail.
func (w *World) TryKubectl(input string, args ...string) (string, error) {
	path, err := tools.Kubectl.Path()
	if err != nil {
		return "", err
	}
	cmd := exec.Command(path, append([]string{"--kubeconfig=" + w.Management.KubeconfigFile, "--namespace=" + w.Namespace}, args...)...)
	var stderr bytes.Buffer
	// The user's settings and cache stay out of it.
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + filepath.Dir(w.Management.KubeconfigFile)}
	cmd.Stdin, cmd.Stderr = strings.NewReader(input), &stderr
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("kubectl %s: %w: %s", strings.Join(args, " "), err, &stderr)
	}
	return string(out), err
}
