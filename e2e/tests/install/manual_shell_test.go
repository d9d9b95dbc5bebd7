package install

// Types the manual's commands into a shell, as they are printed.

import (
	"context"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"capv-rs/e2e/internal/environment/tools"
	"capv-rs/e2e/internal/harness"
	"capv-rs/e2e/internal/install"
)

var (
	fencedBlock   = regexp.MustCompile("(?s)```(\\w+)\n(.*?)```")
	inlineCommand = regexp.MustCompile("`((?:kubectl|clusterctl) [^`]*(?: --?\\w|\\.spec)[^`]*)`")
)

// manualPages returns the text of each page by its file name.
func manualPages(t *testing.T) map[string]string {
	root, err := tools.Root()
	harness.Must(t, err)
	files, err := filepath.Glob(filepath.Join(root, "docs", "*.md"))
	harness.Must(t, err)
	pages := map[string]string{}
	for _, file := range append(files, filepath.Join(root, "README.md")) {
		text, err := os.ReadFile(file)
		harness.Must(t, err)
		pages[filepath.Base(file)] = string(text)
	}
	return pages
}

func blocks(page, language string) (found []string) {
	for _, block := range fencedBlock.FindAllStringSubmatch(page, -1) {
		if block[1] == language {
			found = append(found, block[2])
		}
	}
	return found
}

// namedBlock returns the YAML block of a page that begins with a comment that names it.
func namedBlock(t *testing.T, page, name string) string {
	all := blocks(manualPages(t)[page], "yaml")
	at := slices.IndexFunc(all, func(block string) bool { return strings.HasPrefix(block, "# "+name) })
	if at < 0 {
		t.Fatalf("%s has no block %s", page, name)
	}
	return all[at]
}

// A command is a line of a shell block, or a command with arguments in running text.
type command struct {
	page, text string
	done       bool
}

type manualShell struct {
	t        *testing.T
	commands []*command
	// dir is the working folder and the home, and exports are what the commands so far have set.
	dir, exports string
	environ      []string
	// examples are pairs of a value in the manual and the one to type in its place.
	examples []string
}

// newManualShell has a folder with the release in dist/, and the programs on its PATH.
func newManualShell(t *testing.T, w *install.World, examples ...string) *manualShell {
	r := &manualShell{t: t, dir: t.TempDir(), examples: examples}
	pages := manualPages(t)
	for _, name := range slices.Sorted(maps.Keys(pages)) {
		page := pages[name]
		for line := range strings.Lines(strings.ReplaceAll(strings.Join(blocks(page, "sh"), ""), "\\\n", "")) {
			if line = strings.TrimSpace(line); line != "" {
				r.commands = append(r.commands, &command{page: name, text: line})
			}
		}
		for _, match := range inlineCommand.FindAllStringSubmatch(fencedBlock.ReplaceAllString(page, ""), -1) {
			r.commands = append(r.commands, &command{page: name, text: match[1]})
		}
	}

	kubectl, err := tools.Kubectl.Path()
	harness.Must(t, err)
	clusterctl, err := tools.Clusterctl.Path()
	harness.Must(t, err)
	for name, target := range map[string]string{
		"bin/kubectl": kubectl, "bin/clusterctl": clusterctl, "bin/capv-rs": harness.Local(t).Binary,
		"dist/infrastructure-vsphere": filepath.Dir(w.Installed.Release),
		// Cluster API comes from local folders too, and the webhooks are routed to loopback.
		"dist/clusterctl.yaml": w.Installed.Config(), ".config/cluster-api/clusterctl.yaml": w.Installed.Config(),
	} {
		harness.Must(t, os.MkdirAll(filepath.Dir(filepath.Join(r.dir, name)), 0o755))
		harness.Must(t, os.Symlink(target, filepath.Join(r.dir, name)))
	}
	kubeconfig, err := os.ReadFile(w.Installed.KubeconfigFile)
	harness.Must(t, err)
	r.write(".kube/config", string(kubeconfig))
	r.environ = []string{"PATH=" + r.dir + "/bin:" + os.Getenv("PATH"), "HOME=" + r.dir, "CLUSTERCTL_DISABLE_VERSIONCHECK=true", "GOPROXY=off"}
	r.shell("kubectl config set-context --current --namespace " + w.Namespace)
	return r
}

func (r *manualShell) write(name, text string) {
	harness.Must(r.t, os.MkdirAll(filepath.Dir(filepath.Join(r.dir, name)), 0o755))
	harness.Must(r.t, os.WriteFile(filepath.Join(r.dir, name), []byte(text), 0o600))
}

// shell returns what the script printed, and fails the test if it fails.
func (r *manualShell) shell(script string) string {
	r.t.Helper()
	if strings.HasPrefix(script, "export ") {
		r.exports += script + "\n"
		return ""
	}
	var stdout, stderr strings.Builder
	ctx, cancel := context.WithTimeout(r.t.Context(), harness.Timeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, "bash", "-euo", "pipefail", "-c", r.exports+script)
	cmd.WaitDelay = time.Second
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = r.dir, r.environ, &stdout, &stderr
	if err := harness.Local(r.t).Group.Run(cmd); err != nil {
		r.t.Fatalf("%s: %v\n%s%s", script, err, &stdout, &stderr)
	}
	r.t.Logf("$ %s\n%.1500s%.1500s", script, &stdout, &stderr)
	return stdout.String()
}

// take marks the page's commands with this beginning as done, and returns them with the examples replaced.
func (r *manualShell) take(page, beginning string) (typed []string) {
	r.t.Helper()
	for _, c := range r.commands {
		if c.page == page && strings.HasPrefix(c.text, beginning) {
			c.done = true
			typed = append(typed, strings.NewReplacer(r.examples...).Replace(c.text))
		}
	}
	if len(typed) == 0 {
		r.t.Fatalf("%s has no command that begins with %q", page, beginning)
	}
	return typed
}

// run runs the page's commands with this beginning, and requires the texts in their output.
func (r *manualShell) run(page, beginning string, texts ...string) (out string) {
	r.t.Helper()
	for _, typed := range r.take(page, beginning) {
		out += r.shell(typed)
	}
	for _, text := range texts {
		if !strings.Contains(out, text) {
			r.t.Errorf("%s: the output of %s lacks %q", page, beginning, text)
		}
	}
	return out
}

// expectAllRun fails for each command that was left out, unless it begins with one of the exceptions.
func (r *manualShell) expectAllRun(exceptions ...string) {
	for _, c := range r.commands {
		if !c.done && !slices.ContainsFunc(exceptions, func(it string) bool { return strings.HasPrefix(c.text, it) }) {
			r.t.Errorf("%s: no test runs `%s`", c.page, c.text)
		}
	}
}
