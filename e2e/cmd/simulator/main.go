// Command simulator runs package vcenter as a process, for tests that are not written in Go.
//
// It prints one line of JSON (see greeting) and runs until its standard input closes.
//
// # Control port
//
// POST <control>/<Method> calls that method of vcenter.VCenter. The body is a JSON array of its arguments; missing ones
// are zero, a variadic one is an array, and a duration is in nanoseconds. The reply is its result as JSON, or null; an
// error is status 400 with {"error": "..."}. GET is a call without arguments. For example:
//
//	GET  /Calls                                                 {"Login": 1, "CloneVM_Task": 2}
//	POST /Requests      ["CloneVM_Task"]                        [{"seq": 7, "method": ..., "this": ..., "body": "<?xml ..."}]
//	GET  /Violations                                            []
//	POST /Inject        [{"kind": "loseReply", "method": "CloneVM_Task", "times": 1}]     1
//	POST /ClearFault    [1]
//	POST /ExpireSessions
//	POST /RenewCertificate, then GET /Thumbprint
//	GET  /VMs                                                   [{"id": "vm-42", "name": ..., "power": ...}]
//	POST /CloneForeign  [{"name": "web-0", "powerOn": true}]    {"id": "vm-43", ...}
//	POST /Hide          ["vm-42"]
//	POST /AddTag        ["zone", "a", ["/DC0/host/DC0_C0"]]     "urn:vmomi:InventoryServiceTag:..."
package main

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"net/http/httptest"
	"os"
	"os/signal"
	"syscall"

	"capv-rs/e2e/internal/fakes/vcenter"
)

type greeting struct {
	Server         string            `json:"server"` // host:port
	Thumbprint     string            `json:"thumbprint"`
	ThumbprintSHA1 string            `json:"thumbprintSha1"`
	CA             string            `json:"ca"` // PEM
	Username       string            `json:"username"`
	Password       string            `json:"password"`
	Control        string            `json:"control"` // a URL
	Inventory      map[string]string `json:"inventory"`
}

func main() {
	var opts vcenter.Options
	flag.BoolVar(&opts.Rich, "rich", false, "add more datacenters, clusters, datastores, folders, pools and networks")
	flag.IntVar(&opts.UnrelatedVMs, "unrelated-vms", 0, "how many unrelated VMs to add")
	flag.StringVar(&opts.Version, "version", "", "vCenter's version (default 8.0.3)")
	flag.DurationVar(&opts.Latency, "latency", 0, "time added to each call")
	flag.DurationVar(&opts.CloneTime, "clone-time", 0, "how long a clone runs")
	flag.DurationVar(&opts.TaskTime, "task-time", 0, "how long any other task runs")
	flag.DurationVar(&opts.BootTime, "boot-time", 0, "time from power-on until the guest reports")
	flag.BoolVar(&opts.NoShapeCheck, "no-shape-check", false, "let requests through that break the schema")
	flag.BoolVar(&opts.StockStream, "stock-stream", false, "use vcsim's own change stream")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if err := run(ctx, opts, os.Stdin, os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "simulator:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, opts vcenter.Options, stdin io.Reader, stdout io.Writer) error {
	vc, err := vcenter.Start(opts)
	if err != nil {
		return err
	}
	defer vc.Close()
	port := httptest.NewServer(control(vc))
	defer port.Close()
	err = json.NewEncoder(stdout).Encode(greeting{
		Server: vc.Server(), Thumbprint: vc.Thumbprint(), ThumbprintSHA1: vc.ThumbprintSHA1(), CA: vc.CA(),
		Username: vcenter.Username, Password: vcenter.Password, Control: port.URL,
		Inventory: map[string]string{
			"datacenter": vcenter.Datacenter, "cluster": vcenter.Cluster, "resourcePool": vcenter.ResourcePool, "folder": vcenter.Folder,
			"datastore": vcenter.Datastore, "network": vcenter.Network, "portGroup": vcenter.PortGroup,
			"template": vcenter.Template, "snapshotTemplate": vcenter.SnapshotTemplate, "snapshot": vcenter.SnapshotName,
			"storagePolicy": vcenter.StoragePolicy, "encryptionPolicy": vcenter.EncryptionPolicy, "keyProvider": vcenter.KeyProvider,
		},
	})
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	go func() {
		_, _ = io.Copy(io.Discard, stdin)
		stop()
	}()
	<-ctx.Done()
	return nil
}
