package bench

// The processes that one measurement runs on.

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"time"

	"github.com/go-logr/logr"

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
	Profile  Profile
	// Progress gets a line for each step, and one every few seconds of a long step.
	Progress io.Writer
	// Idle is how long a fleet is left alone. It spans two resyncs.
	Idle time.Duration
	// Quiet is how long nothing must happen for a phase to be over.
	Quiet time.Duration
}

// A testbed differs from the tests' environment where that would distort a figure: the provider serves its own webhooks
// and reaches the API server without a proxy, and Cluster API has its default settings.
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

	core                   *environment.Component
	coreManager, collector *process.Process
	// workload is the API server that every Node joins, if the profile has Nodes.
	workload *environment.APIServer

	// manager is nil while the provider is stopped.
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
	options := vcenter.Options{Latency: b.Profile.VCenterCall, CloneTime: b.Profile.Clone, BootTime: b.Profile.Boot, NoShapeCheck: true}
	if b.Profile.Nodes {
		if b.workload, err = b.local.WorkloadServer("shared"); err != nil {
			return err
		}
		options.OnBoot = b.join
	}
	if b.vc, err = vcenter.Start(options); err != nil {
		return err
	}
	if b.Profile.PodChurn > 0 {
		b.vc.ChurnPods(b.Profile.PodChurn)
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
	if b.core, err = b.server.Install(coreManifests, nil); err != nil {
		return err
	}
	if b.install, err = b.server.Install(b.Provider.Manifests, nil); err != nil {
		return err
	}
	if _, err = b.server.Install(ipam.CRD, nil); err != nil {
		return err
	}
	if err = b.startControllers(); err != nil {
		return err
	}
	if err = b.writeFiles(); err != nil {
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

func (b *testbed) startControllers() (err error) {
	if b.collector, err = b.server.StartControllerManager(); err != nil {
		return err
	}
	if err := b.server.AwaitRoles(); err != nil {
		return err
	}
	if b.Profile.Pools {
		go func() {
			if err := ipam.Run(b.ctx, b.server.Config, environment.Scheme, logr.Discard()); b.ctx.Err() == nil {
				b.say("the IPAM provider has stopped: %v", err)
			}
		}()
	}
	return b.startCore()
}

func (b *testbed) startCore(flags ...string) error {
	binary, err := tools.Core.Path()
	if err != nil {
		return err
	}
	b.coreManager, err = b.core.Run(binary, "cluster-api", append(flags, "--skip-crd-migration-phases=StorageVersionMigration,CleanupManagedFields")...)
	return err
}

func (b *testbed) join(guest vcenter.Guest) {
	if err := b.workload.Client.Create(b.ctx, realisticNode(guest.Hostname, guest.BIOSUUID)); err != nil && b.ctx.Err() == nil {
		b.say("%s could not join: %v", guest.Hostname, err)
	}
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
