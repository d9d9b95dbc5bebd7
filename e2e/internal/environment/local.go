package environment

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"capv-rs/e2e/internal/environment/pki"
	"capv-rs/e2e/internal/environment/process"
	"capv-rs/e2e/internal/environment/tools"
	"capv-rs/e2e/internal/fakes/vcenter"
)

// Options choose the provider that a Local runs.
type Options struct {
	// Binary defaults to $CAPV_RS_BINARY, and then to the debug build of the checkout.
	Binary string
	// Manifests default to `kustomize build config/default`.
	Manifests []byte
}

// Local is an Environment of processes on loopback. All of them end with Close, or with this process.
type Local struct {
	// Group runs further processes with the same lifetime, and its Dir is for temporary files.
	Group *process.Group
	// LogDir holds a log for each process.
	LogDir string
	// CA signs the certificates of API servers, webhooks and administrators.
	CA *pki.CA
	// Binary is the provider's executable.
	Binary string

	ctx       context.Context
	cancel    context.CancelFunc
	manifests func() ([]byte, error)
	etcdURL   func() (string, error)
	// certDir holds one certificate for the loopback address, which serves every local server.
	certDir string

	managements once[*Management]
	workloads   once[*APIServer]

	mu    sync.Mutex
	ports []*process.Port
}

var _ Environment = (*Local)(nil)

// quietClients stops the client libraries from narrating the outages that tests cause on purpose.
var quietClients = sync.OnceFunc(func() {
	ctrllog.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())
})

// NewLocal prepares an environment. Nothing runs until a cluster is asked for.
func NewLocal(options Options) (*Local, error) {
	quietClients()
	root, err := tools.Root()
	if err != nil {
		return nil, err
	}
	target := TargetDir(root)
	l := &Local{}
	l.Binary, err = filepath.Abs(cmp.Or(options.Binary, os.Getenv("CAPV_RS_BINARY"), filepath.Join(target, "debug", "capv-rs")))
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(l.Binary); err != nil {
		return nil, fmt.Errorf("the provider is not built: %w; run `make build`, or set CAPV_RS_BINARY", err)
	}
	run := fmt.Sprintf("%s-%d", time.Now().Format("20060102-150405.000"), os.Getpid())
	if l.LogDir, err = filepath.Abs(filepath.Join(cmp.Or(os.Getenv("CAPV_RS_LOG_DIR"), filepath.Join(target, "e2e-logs")), run)); err != nil {
		return nil, err
	}
	l.manifests = sync.OnceValues(func() ([]byte, error) {
		if options.Manifests != nil {
			return options.Manifests, nil
		}
		return tools.Render(filepath.Join(root, "config", "default"))
	})
	l.etcdURL = sync.OnceValues(l.startEtcd)
	if l.CA, err = pki.NewCA("local-ca"); err != nil {
		return nil, err
	}
	serving, err := l.CA.Server("localhost")
	if err != nil {
		return nil, err
	}
	if l.Group, err = process.NewGroup(); err != nil {
		return nil, err
	}
	l.ctx, l.cancel = context.WithCancel(context.Background())
	l.certDir = filepath.Join(l.Group.Dir, "certs")
	if err := errors.Join(serving.Write(l.certDir), os.WriteFile(filepath.Join(l.certDir, "ca.crt"), l.CA.Cert, 0o600)); err != nil {
		l.Close()
		return nil, err
	}
	return l, nil
}

// TargetDir returns the folder of a checkout's build products.
func TargetDir(root string) string {
	target := cmp.Or(os.Getenv("CARGO_TARGET_DIR"), "target")
	if filepath.IsAbs(target) {
		return target
	}
	return filepath.Join(root, target)
}

// Install makes sure that the tools of a management cluster are there, which the first time takes minutes.
func Install() error {
	for _, tool := range []tools.Tool{tools.APIServer, tools.ControllerManager, tools.Kustomize, tools.Etcd, tools.Core} {
		if _, err := tool.Path(); err != nil {
			return err
		}
	}
	_, err := tools.Core.Manifests()
	return err
}

// Close ends every process and removes the temporary files. The logs stay.
func (l *Local) Close() {
	l.cancel()
	l.Group.Close()
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, port := range l.ports {
		port.Release()
	}
	l.ports = nil
}

// DiscardLogs removes the logs, for a run in which nothing went wrong.
func (l *Local) DiscardLogs() { _ = os.RemoveAll(l.LogDir) }

// VCenter implements Environment.
func (l *Local) VCenter(options vcenter.Options) (*vcenter.VCenter, error) {
	return vcenter.Start(options)
}

// Ports sets ports aside for as long as the environment lives.
func (l *Local) Ports(count int) ([]*process.Port, error) {
	ports, err := process.ReservePorts(count)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.ports = append(l.ports, ports...)
	return ports, err
}

// StartTool runs a tool with its output in the log of the given name.
func (l *Local) StartTool(tool tools.Tool, log string, args ...string) (*process.Process, error) {
	path, err := tool.Path()
	if err != nil {
		return nil, err
	}
	// Memory is plentiful and CPU is not, so Go's garbage collector may run less often.
	return l.Group.Start(process.Spec{Path: path, Args: args, Env: []string{"GOGC=300"}, Log: l.logFile(log)})
}

func (l *Local) logFile(name string) string { return filepath.Join(l.LogDir, name+".log") }

// EtcdURL leads to the etcd of all API servers. Each keeps its objects under its own name.
func (l *Local) EtcdURL() (string, error) { return l.etcdURL() }

// startEtcd starts the one etcd, which the API servers share under a prefix each.
func (l *Local) startEtcd() (string, error) {
	ports, err := l.Ports(2)
	if err != nil {
		return "", err
	}
	url, peer := "http://"+ports[0].Addr(), "http://"+ports[1].Addr()
	etcd, err := l.StartTool(tools.Etcd, "etcd",
		"--data-dir="+filepath.Join(l.Group.Dir, "etcd"), "--unsafe-no-fsync", "--log-level=warn",
		"--listen-client-urls="+url, "--advertise-client-urls="+url,
		"--listen-peer-urls="+peer, "--initial-advertise-peer-urls="+peer, "--initial-cluster=default="+peer,
	)
	if err != nil {
		return "", err
	}
	return url, etcd.Await(answers(plainHTTP, url+"/health"))
}

var plainHTTP = &http.Client{Timeout: 30 * time.Second, Transport: &http.Transport{DisableKeepAlives: true}}

func fetch(client *http.Client, url string) ([]byte, error) {
	reply, err := client.Get(url)
	if err != nil {
		return nil, err
	}
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	if err == nil && reply.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s: %s", url, reply.Status, body)
	}
	return body, err
}

func answers(client *http.Client, url string) func() error {
	return func() error {
		_, err := fetch(client, url)
		return err
	}
}

// once makes one value for each name, however many ask at the same time.
type once[T any] struct{ byName sync.Map }

func (o *once[T]) get(name string, create func() (T, error)) (T, error) {
	getter, _ := o.byName.LoadOrStore(name, sync.OnceValues(create))
	return getter.(func() (T, error))()
}

// together runs the steps at the same time and waits for all of them.
func together(steps ...func() error) error {
	errs := make([]error, len(steps))
	var running sync.WaitGroup
	for i, step := range steps {
		running.Go(func() { errs[i] = step() })
	}
	running.Wait()
	return errors.Join(errs...)
}
