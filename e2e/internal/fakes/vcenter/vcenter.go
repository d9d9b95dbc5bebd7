package vcenter

// Starting and stopping an instance.

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/url"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"
	"github.com/vmware/govmomi"
	pbmsim "github.com/vmware/govmomi/pbm/simulator"
	"github.com/vmware/govmomi/simulator"
	_ "github.com/vmware/govmomi/vapi/cluster/simulator" // cluster modules
	"github.com/vmware/govmomi/vapi/library"
	"github.com/vmware/govmomi/vapi/rest"
	_ "github.com/vmware/govmomi/vapi/simulator" // REST sessions and tags
	"github.com/vmware/govmomi/vim25/types"
)

type ref = types.ManagedObjectReference

const loopback = "127.0.0.1"

// Options configure an instance. The zero value is a small vCenter 8 in which nothing takes time.
type Options struct {
	Version      string // such as "7.0.3"; "8.0.3" by default
	Rich         bool   // add the inventory that addRichInventory lists
	UnrelatedVMs int    // see AddUnrelatedVMs
	Host         string // where the front listens; 127.0.0.1 by default

	Latency   time.Duration // added to each call through the front
	CloneTime time.Duration // how long a clone that came through the front runs
	TaskTime  time.Duration // the same for other tasks
	BootTime  time.Duration // from power-on until the guest reports

	NoShapeCheck bool // let requests through that break the schema
	StockStream  bool // use vcsim's own WaitForUpdatesEx and ListView, which suit a few VMs only

	// ShowUnfinishedClones lists a VM from the start of its clone, as a real vCenter does. Until the task ends it has a
	// name and an empty configuration, refuses every task, and is left out of VMs.
	ShowUnfinishedClones bool

	// RealGuests leaves the VMs without the stand-in guest. They report only what ReportGuest is told.
	RealGuests bool

	Guest GuestBehaviour // for every VM without a SetGuest of its own
	// OnBoot is called, on a goroutine of its own, each time a guest that was given metadata has booted.
	// Close waits for it to return.
	OnBoot func(Guest)
}

// VCenter is a running instance. Its methods are safe for concurrent use.
type VCenter struct {
	opts      Options
	model     *simulator.Model
	registry  *simulator.Registry
	dir       string // holds the datastores
	server    string
	servers   []*http.Server
	admin     *govmomi.Client
	adminREST *rest.Client
	closed    context.Context
	stop      context.CancelFunc
	workers   sync.WaitGroup

	connections sync.Map // to the front

	trust    authority
	accounts accounts
	traffic  traffic
	faults   faults
	observer observer
	quirks   atomic.Value
	role     atomic.Pointer[Role]

	// mu guards the simulator's objects and the fields below. Release it with unlock.
	mu         sync.Mutex
	call       *call // the request that holds mu, if any
	streams    map[collectorKey]*stream
	views      map[ref]*listView
	tasks      taskLog
	guests     guests
	hidden     map[ref]*simulator.VirtualMachine
	unfinished map[ref]ref // VMs that are listed while being cloned, to their tasks
	policies   []policy
	attached   map[ref]map[int32]string // VM, then disk key or vmHome, to policy ID
	items      []library.Item           // each LibraryID is the library's name
	serial     int                      // the source of unique numbers
}

// starting serialises start-up, during which govmomi writes to package variables.
var starting sync.Mutex

// Start runs a new instance. Close it when done.
func Start(opts Options) (*VCenter, error) {
	if opts.Version == "" {
		opts.Version = "8.0.3"
	}
	opts.Host = cmp.Or(opts.Host, loopback)
	vc := &VCenter{
		opts:       opts,
		streams:    map[collectorKey]*stream{},
		views:      map[ref]*listView{},
		hidden:     map[ref]*simulator.VirtualMachine{},
		unfinished: map[ref]ref{},
		attached:   map[ref]map[int32]string{},
		guests:     newGuests(opts.Guest),
	}
	vc.closed, vc.stop = context.WithCancel(context.Background())
	vc.observer.init()
	vc.traffic.latency = opts.Latency
	vc.SetPassword(Username, Password)
	if err := vc.start(); err != nil {
		vc.Close()
		return nil, fmt.Errorf("starting the vCenter simulator: %w", err)
	}
	return vc, nil
}

func (vc *VCenter) start() (err error) {
	starting.Lock()
	defer starting.Unlock()
	if vc.dir, err = os.MkdirTemp("", "vcenter-"); err != nil {
		return err
	}
	if err := vc.createModel(); err != nil {
		return err
	}
	if err := vc.do(vc.addInventory); err != nil {
		return err
	}
	if err := vc.connectAdmin(); err != nil {
		return err
	}
	if err := vc.trust.init(); err != nil {
		return err
	}
	// A resumed TLS session would hide a renewed certificate.
	vc.server, err = vc.listen(vc.opts.Host, vc.serveFront, &tls.Config{GetCertificate: vc.trust.certificate, SessionTicketsDisabled: true})
	return err
}

func (vc *VCenter) createModel() error {
	model := simulator.VPX()
	model.Datacenter = 0
	about := &model.ServiceContent.About
	about.Version, about.ApiVersion, about.InstanceUuid = vc.opts.Version, vc.opts.Version+".0", uuid.NewString()
	about.FullName = "VMware vCenter Server " + vc.opts.Version
	if err := model.Create(); err != nil {
		return err
	}
	vc.model, vc.registry = model, model.Map()
	vc.registry.Handler = intercept(vc.handleSOAP)
	vc.registry.AddHandler(&vc.observer)
	vc.registry.SessionManager().ValidLogin = vc.accounts.valid

	pbm := pbmsim.New()
	pbm.Handler = intercept(vc.handlePBM)
	service := model.Service
	service.RegisterSDK(pbm)
	service.RegisterEndpoints = true
	password := uuid.NewString()
	vc.SetPassword(adminUser, password)
	service.Listen = &url.URL{Host: "127.0.0.1:0", User: url.UserPassword(adminUser, password)}
	// NewServer is the only way to register the endpoints, but its listener would bypass mu.
	service.NewServer().Close()
	return nil
}

func (vc *VCenter) connectAdmin() (err error) {
	// The cluster module simulator calls back through this URL too.
	address := vc.model.Service.Listen
	address.Host, err = vc.listen(loopback, func(w http.ResponseWriter, r *http.Request) {
		if body, err := io.ReadAll(r.Body); err == nil {
			send(w, vc.forward(r, body, &call{}))
		}
	}, nil)
	if err != nil {
		return err
	}
	if vc.admin, err = govmomi.NewClient(vc.closed, address, true); err != nil {
		return err
	}
	vc.adminREST = rest.NewClient(vc.admin.Client)
	return vc.adminREST.Login(vc.closed, address.User)
}

func (vc *VCenter) listen(host string, handler http.HandlerFunc, config *tls.Config) (string, error) {
	listener, err := net.Listen("tcp", net.JoinHostPort(host, "0"))
	if err != nil {
		return "", err
	}
	server := &http.Server{Handler: handler, ErrorLog: log.New(quietHandshakes{}, "vcenter: ", 0)}
	vc.servers = append(vc.servers, server)
	if config != nil {
		listener = tls.NewListener(listener, config)
		server.ConnState = func(conn net.Conn, state http.ConnState) {
			switch state {
			case http.StateNew:
				vc.connections.Store(conn, nil)
			case http.StateClosed:
				vc.connections.Delete(conn)
			}
		}
	}
	go func() { _ = server.Serve(listener) }()
	return listener.Addr().String(), nil
}

// Close ends every connection, task and guest, and removes the datastores. It may be called twice.
func (vc *VCenter) Close() {
	vc.mu.Lock()
	vc.stop()
	vc.mu.Unlock()
	for _, server := range vc.servers {
		_ = server.Close()
	}
	vc.workers.Wait()
	if vc.admin != nil {
		vc.admin.CloseIdleConnections()
	}
	vc.mu.Lock()
	defer vc.mu.Unlock()
	if vc.model != nil {
		vc.model.Remove()
	}
	_ = os.RemoveAll(vc.dir)
}

// Server is the front's address, as host:port.
func (vc *VCenter) Server() string { return vc.server }

// Admin is a logged-in client that bypasses the front. Its session is not counted and never expires.
func (vc *VCenter) Admin() *govmomi.Client { return vc.admin }

// AdminREST is Admin for tags and cluster modules.
func (vc *VCenter) AdminREST() *rest.Client { return vc.adminREST }
