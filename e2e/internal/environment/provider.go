package environment

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"sync"

	"capv-rs/e2e/internal/environment/process"
	"capv-rs/e2e/internal/fakes/apiproxy"
)

// shortTakeover keeps restores and moves quick. A test in which a live owner must refuse in time passes a longer delay.
const shortTakeover = "--vm-takeover-delay=3s"

// helps holds the output of --help for each binary.
var helps once[[]byte]

// hasFlag says whether a binary knows a flag. An earlier release, or CAPV, would not start with one that it does not.
func hasFlag(binary, flag string) bool {
	// The error is ignored: a binary that cannot run fails with a better one when it is started.
	help, _ := helps.get(binary, exec.Command(binary, "--help").CombinedOutput)
	return bytes.Contains(help, []byte(flagName(flag)))
}

// A LocalProvider is the provider's binary as a process, with its Deployment's arguments and ServiceAccount.
type LocalProvider struct {
	// Webhook, Health and Diagnostics are its ports. The cluster's webhook requests go to the standby instead.
	Webhook, Health, Diagnostics *process.Port
	// Env is added to the environment of the next runs.
	Env []string

	local                   *Local
	component               *Component
	proxy                   *apiproxy.Proxy
	namespace, dir, logFile string

	mu      sync.Mutex
	current *process.Process
	// exitExpected says that current was told to end.
	exitExpected bool
}

// Provider implements Environment. An empty namespace means all.
func (l *Local) Provider(management, namespace string) (Provider, error) {
	m, err := l.ManagementCluster(management)
	if err != nil {
		return nil, err
	}
	p := &LocalProvider{local: l, component: m.provider, namespace: namespace}
	if p.dir, err = os.MkdirTemp(l.Group.Dir, "provider-"+namespace+"-"); err != nil {
		return nil, err
	}
	p.logFile = l.logFile(management + "/" + filepath.Base(p.dir))
	if p.proxy, err = apiproxy.Start(m.Config.Host, l.CA.Cert); err != nil {
		return nil, err
	}
	ports, err := process.ReservePorts(3)
	if err != nil {
		p.proxy.Close()
		return nil, err
	}
	p.Webhook, p.Health, p.Diagnostics = ports[0], ports[1], ports[2]
	if err := m.provider.writeKubeconfig(p.proxy.URL, p.proxy.CA, p.KubeconfigFile()); err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

// KubeconfigFile leads through the proxy, with the token of the provider's ServiceAccount.
func (p *LocalProvider) KubeconfigFile() string { return filepath.Join(p.dir, "kubeconfig") }

// CredentialsFile does not exist before SetCredentials.
func (p *LocalProvider) CredentialsFile() string { return filepath.Join(p.dir, "credentials.yaml") }

// Process returns the latest run, or nil.
func (p *LocalProvider) Process() *process.Process {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.current
}

// Start implements Provider. The resync is off, so that it cannot make up for a missed event. So is the migration
// of CRDs, whose writes would be counted against whichever test came first.
func (p *LocalProvider) Start(flags ...string) error {
	usual := []string{"--namespace=" + p.namespace, "--sync-period=0", "--credentials-file=" + p.CredentialsFile(), skipMigration}
	if hasFlag(p.local.Binary, shortTakeover) {
		usual = append(usual, shortTakeover)
	}
	started, err := p.launch(override(usual, flags))
	if err != nil {
		return err
	}
	err = started.Await(answers(plainHTTP, "http://"+p.Health.Addr()+"/healthz"))
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.exitExpected {
		// A hook has killed it before it was seen to be ready.
		return nil
	}
	p.exitExpected = started.Exited() != nil && err != nil
	return err
}

func (p *LocalProvider) launch(flags []string) (*process.Process, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.current != nil && p.current.Exited() == nil {
		return nil, errors.New("the provider is running already")
	}
	spec := p.component.spec(p.local.Binary, p.KubeconfigFile(), p.Webhook, p.Health, p.Diagnostics, flags)
	spec.Log, spec.Env = p.logFile, append(spec.Env, p.Env...)
	started, err := p.local.Group.Start(spec)
	if err == nil {
		p.current, p.exitExpected = started, false
	}
	return started, err
}

// expectExit returns the process if it is running, and notes that its end is expected.
func (p *LocalProvider) expectExit() *process.Process {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.current == nil || p.current.Exited() != nil {
		return nil
	}
	p.exitExpected = true
	return p.current
}

// Stop implements Provider.
func (p *LocalProvider) Stop() error {
	if running := p.expectExit(); running != nil {
		return running.Stop()
	}
	return p.Crashed()
}

// Kill implements Provider.
func (p *LocalProvider) Kill() {
	if running := p.expectExit(); running != nil {
		running.Kill()
	}
}

// Crashed implements Provider.
func (p *LocalProvider) Crashed() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.current == nil || p.exitExpected || p.current.Exited() == nil {
		return nil
	}
	return p.current.Failure("ended by itself with " + p.current.Exited().String())
}

// SetCredentials implements Provider. The file changes by a rename, as a mounted Secret does.
func (p *LocalProvider) SetCredentials(content string) error {
	next := p.CredentialsFile() + ".next"
	if err := os.WriteFile(next, []byte(content), 0o600); err != nil {
		return err
	}
	return os.Rename(next, p.CredentialsFile())
}

// API implements Provider.
func (p *LocalProvider) API() *apiproxy.Proxy { return p.proxy }

// Log implements Provider.
func (p *LocalProvider) Log() string {
	text, _ := os.ReadFile(p.logFile)
	return string(text)
}

// LogFile implements Provider.
func (p *LocalProvider) LogFile() string { return p.logFile }

// Metrics implements Provider.
func (p *LocalProvider) Metrics() (Metrics, error) {
	text, err := fetch(plainHTTP, "http://"+p.Diagnostics.Addr()+"/metrics")
	return Metrics(text), err
}

// Close implements Provider.
func (p *LocalProvider) Close() {
	p.Kill()
	p.proxy.Close()
	for _, port := range []*process.Port{p.Webhook, p.Health, p.Diagnostics} {
		port.Release()
	}
	_ = os.RemoveAll(p.dir)
}
