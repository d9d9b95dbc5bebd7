package bench

// The processes that one measurement runs on.

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"capv-rs/e2e/internal/environment"
	"capv-rs/e2e/internal/environment/process"
	"capv-rs/e2e/internal/environment/tools"
	"capv-rs/e2e/internal/fakes/ipam"
	"capv-rs/e2e/internal/fakes/vcenter"
)

// A Provider is a manager's executable and the manifests that it runs under.
type Provider struct {
	Name, Binary string
	Manifests    []byte
}

// A Runner takes measurements of one provider.
type Runner struct {
	Provider Provider
	// Progress gets a line for each step, and one every few seconds of a long step.
	Progress io.Writer
	// Idle is how long a fleet is left alone. It spans two resyncs.
	Idle time.Duration
	// Quiet is how long nothing must happen for a phase to be over.
	Quiet time.Duration
}

// A testbed differs from the tests' environment where that would distort a figure: the provider serves its own webhooks
// and reaches the API server directly, and Cluster API has its default settings.
type testbed struct {
	Runner
	ctx     context.Context
	title   string
	local   *environment.Local
	server  *environment.APIServer
	vc      *vcenter.VCenter
	audit   *auditLog
	fleet   *fleet
	install *environment.Component
	metrics *process.Port

	manager *process.Process
	// spentCPU is that of the provider's earlier runs.
	spentCPU float64
}

// onTestbed runs a measurement on a new testbed, whose logs stay only if it fails.
func (r Runner) onTestbed(ctx context.Context, title string, measure func(*testbed) error) error {
	local, err := environment.NewLocal(environment.Options{Binary: r.Provider.Binary})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	b := &testbed{Runner: r, ctx: ctx, title: r.Provider.Name + ", " + title, local: local}
	b.say("starting Kubernetes, Cluster API and vCenter")
	if err = b.setUp(); err == nil {
		err = measure(b)
	}
	cancel()
	local.Close()
	if b.vc != nil {
		b.vc.Close()
	}
	if err != nil {
		return fmt.Errorf("%s: %w\nThe logs are in %s", b.title, err, local.LogDir)
	}
	if os.Getenv("CAPV_RS_KEEP_LOGS") == "" {
		local.DiscardLogs()
	}
	return nil
}

func (b *testbed) setUp() (err error) {
	// The schema check is off, because it would take CPU from what is measured.
	b.vc, err = vcenter.Start(vcenter.Options{Latency: 10 * time.Millisecond, CloneTime: time.Second, BootTime: time.Second, NoShapeCheck: true})
	if err != nil {
		return err
	}
	account, err := serviceAccount(b.Provider.Manifests)
	if err != nil {
		return err
	}
	if b.audit, err = newAuditLog(b.local.Group.Dir, account); err != nil {
		return err
	}
	if b.server, err = b.local.StartAPIServer("management", b.audit.flags()...); err != nil {
		return err
	}
	coreManifests, err := tools.Core.Manifests()
	if err != nil {
		return err
	}
	core, err := b.server.Install(coreManifests, nil)
	if err != nil {
		return err
	}
	if b.install, err = b.server.Install(b.Provider.Manifests, nil); err != nil {
		return err
	}
	if _, err = b.server.Install(ipam.CRD, nil); err != nil {
		return err
	}
	if _, err = b.server.StartControllerManager(); err != nil {
		return err
	}
	if err = b.server.AwaitRoles(); err != nil {
		return err
	}
	coreBinary, err := tools.Core.Path()
	if err != nil {
		return err
	}
	if _, err = core.Run(coreBinary, "cluster-api", "--skip-crd-migration-phases=StorageVersionMigration,CleanupManagedFields"); err != nil {
		return err
	}
	ports, err := b.local.Ports(1)
	if err != nil {
		return err
	}
	b.metrics = ports[0]
	if err = b.start(); err != nil {
		return err
	}
	if b.fleet, err = newFleet(b); err != nil {
		return err
	}
	return b.settle(longestSettling)
}

// start runs the provider, in place of the run before if there is one.
func (b *testbed) start(flags ...string) (err error) {
	if b.manager != nil {
		used, err := usageOf(b.manager.PID())
		if err != nil {
			return err
		}
		b.spentCPU += used.cpu
		b.manager.Kill()
	}
	// Every cluster has a Secret of its own, but a manager may insist on the file.
	credentials := filepath.Join(b.local.Group.Dir, "credentials.yaml")
	account := fmt.Appendf(nil, "username: %q\npassword: %q\nservers: %q\n", vcenter.Username, vcenter.Password, b.vc.Server())
	if err := os.WriteFile(credentials, account, 0o600); err != nil {
		return err
	}
	// One log level for all: CAPV's Deployment asks for more than its default, at a cost in CPU.
	flags = append([]string{"--v=2", "--credentials-file=" + credentials, "--diagnostics-address=" + b.metrics.Addr()}, flags...)
	b.manager, err = b.install.Run(b.local.Binary, "provider", flags...)
	return err
}

func (b *testbed) providerMetrics() (environment.Metrics, error) {
	return scrape(&http.Client{Timeout: time.Minute, Transport: &http.Transport{DisableKeepAlives: true}}, "http://"+b.metrics.Addr())
}

func scrape(client *http.Client, server string) (environment.Metrics, error) {
	reply, err := client.Get(server + "/metrics")
	if err != nil {
		return "", err
	}
	defer reply.Body.Close()
	text, err := io.ReadAll(reply.Body)
	if reply.StatusCode != http.StatusOK {
		err = errors.Join(err, fmt.Errorf("%s/metrics: %s", server, reply.Status))
	}
	return environment.Metrics(text), err
}

func (b *testbed) say(format string, args ...any) {
	fmt.Fprintf(b.Progress, "%s  %s: %s\n", time.Now().Format(time.TimeOnly), b.title, fmt.Sprintf(format, args...))
}
