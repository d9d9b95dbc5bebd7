package harness

import (
	"fmt"
	"sync"
	"sync/atomic"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"capv-rs/e2e/internal/environment"
	"capv-rs/e2e/internal/fakes/apiproxy"
	"capv-rs/e2e/internal/fakes/vcenter"
	"capv-rs/e2e/internal/object"
)

// The clusters that tests share unless they ask for another.
const (
	SharedManagement = "main"
	SharedWorkload   = "shared"
)

// serial makes the names of namespaces and clusters unique.
var serial atomic.Int32

// A World is what one test has to itself: a namespace, a vCenter, and a provider that manages that namespace through
// a proxy. Identities, zones and failure domains are cluster-scoped and seen by every provider, so a test that creates
// one, like one that stops a shared process, must not call t.Parallel.
type World struct {
	Env       environment.Environment
	Namespace string
	// Management is the administrator's access, and Client its client.
	Management *environment.Access
	Client     client.Client
	VCenter    *vcenter.VCenter
	Provider   environment.Provider
	// API is the proxy between Provider and the management cluster. In kind there is none.
	API *apiproxy.Proxy

	t      T
	shared *shared
	// outside holds the objects that were created outside Namespace, for the cleanup.
	outside []object.Object
}

// shared is the state of a test across its Worlds.
type shared struct {
	mu        sync.Mutex
	secrets   []string
	forbidden []apiproxy.Match
	vcenters  []*vcenter.VCenter
	nodes     []registeredNode
}

type settings struct {
	environment           environment.Environment
	management, namespace string
	vcenter               vcenter.Options
	flags                 []string
	stopped               bool
}

// An Option changes how a World is set up.
type Option func(*settings)

// Flags starts the provider with flags like "--name=value". "--namespace=" makes it manage every namespace.
func Flags(flags ...string) Option { return func(s *settings) { s.flags = append(s.flags, flags...) } }

// Stopped leaves it to the test to start the provider.
func Stopped() Option { return func(s *settings) { s.stopped = true } }

// VCenter configures the World's vCenter. An OnBoot takes the place of World.Join.
func VCenter(options vcenter.Options) Option { return func(s *settings) { s.vcenter = options } }

// Management chooses a management cluster other than the shared one.
func Management(name string) Option { return func(s *settings) { s.management = name } }

// Namespace names the World's namespace.
func Namespace(name string) Option { return func(s *settings) { s.namespace = name } }

// In uses an environment other than the one that Main manages.
func In(e environment.Environment) Option { return func(s *settings) { s.environment = e } }

func (s settings) with(options []Option) settings {
	for _, option := range options {
		option(&s)
	}
	return s
}

// New makes a World with a running provider. The end of the test checks it and removes it.
func New(t T, options ...Option) *World {
	t.Helper()
	s := settings{management: SharedManagement, namespace: newNamespace()}.with(options)
	if s.environment == nil {
		s.environment = Local(t)
	}
	w := &World{Env: s.environment, t: t, shared: &shared{}}
	w.KeepSecret(vcenter.Password)
	t.Cleanup(w.removeNodes)
	w.VCenter = w.AddVCenter(s.vcenter)
	w.start(s)
	return w
}

// On returns a World in another management cluster, for a restore or a move. It has the same vCenter, an empty
// namespace of the same name, and a provider of its own.
func (w *World) On(management string, options ...Option) *World {
	w.t.Helper()
	other := &World{Env: w.Env, VCenter: w.VCenter, t: w.t, shared: w.shared}
	other.start(settings{management: management, namespace: w.Namespace}.with(options))
	return other
}

// Neighbour returns a World that differs only in having a new namespace. The provider manages that too if it was
// started with Flags("--namespace=").
func (w *World) Neighbour() *World {
	w.t.Helper()
	other := *w
	other.Namespace, other.outside = newNamespace(), nil
	other.createNamespace()
	w.t.Cleanup(func() {
		other.reportState()
		// A running provider would restore the finalizers that the cleanup removes.
		other.Provider.Kill()
	})
	return &other
}

// For returns the same World reporting to a subtest. What it creates lives as long as the World.
func (w *World) For(t T) *World {
	other := *w
	other.t, other.outside = t, nil
	t.Cleanup(func() {
		w.shared.mu.Lock()
		defer w.shared.mu.Unlock()
		w.outside = append(w.outside, other.outside...)
	})
	return &other
}

func newNamespace() string { return fmt.Sprintf("test-%d", serial.Add(1)) }

func (w *World) start(s settings) {
	w.t.Helper()
	var err error
	w.Management, err = w.Env.Management(s.management)
	Must(w.t, err)
	w.Client, w.Namespace = w.Management.Client, s.namespace
	w.createNamespace()
	w.Provider, err = w.Env.Provider(s.management, w.Namespace)
	Must(w.t, err)
	w.API = w.Provider.API()
	w.t.Cleanup(func() {
		defer w.Provider.Close()
		w.checkProvider()
		w.reportState()
	})
	if !s.stopped {
		w.StartProvider(s.flags...)
	}
}

func (w *World) reportState() {
	if w.t.Failed() {
		w.t.Logf("the objects in %s:%s", w.Namespace, w.Describe())
	}
}

// AddVCenter starts a further vCenter that lives as long as the World.
func (w *World) AddVCenter(options vcenter.Options) *vcenter.VCenter {
	w.t.Helper()
	if options.OnBoot == nil {
		options.OnBoot = w.Join
	}
	vc, err := w.Env.VCenter(options)
	Must(w.t, err)
	vc.SetRole(ManualRole(w.t))
	w.shared.mu.Lock()
	defer w.shared.mu.Unlock()
	w.shared.vcenters = append(w.shared.vcenters, vc)
	w.t.Cleanup(func() {
		defer vc.Close()
		for _, violation := range vc.Violations() {
			w.t.Errorf("a request breaks VMware's schema: %s", violation)
		}
		if w.t.Failed() {
			w.t.Logf("vCenter %s saw the calls %v and the tasks %v", vc.Server(), vc.Calls(), vc.Tasks())
		}
	})
	return vc
}

func (w *World) vcenterActivity() (calls int) {
	w.shared.mu.Lock()
	defer w.shared.mu.Unlock()
	for _, vc := range w.shared.vcenters {
		calls += vc.TotalCalls()
	}
	return calls
}

// StartProvider starts the provider with flags like "--name=value". Those of earlier runs are not kept.
func (w *World) StartProvider(flags ...string) {
	w.t.Helper()
	Must(w.t, w.Provider.Start(flags...))
}

// StopProvider shuts the provider down and requires a clean exit.
func (w *World) StopProvider() {
	w.t.Helper()
	Must(w.t, w.Provider.Stop())
}

// RestartProvider is StopProvider and then StartProvider.
func (w *World) RestartProvider(flags ...string) {
	w.t.Helper()
	w.StopProvider()
	w.StartProvider(flags...)
}

// Metric returns the sum of a metric's samples that carry the labels, each written as `name="value"`.
func (w *World) Metric(name string, labels ...string) float64 {
	w.t.Helper()
	metrics, err := w.Provider.Metrics()
	Must(w.t, err)
	return metrics.Sum(name, labels...)
}

// Must fails the test if err is not nil.
func (w *World) Must(err error) {
	w.t.Helper()
	Must(w.t, err)
}
