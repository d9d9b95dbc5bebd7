package vcenter

// A provider's view of an instance: govmomi through the front.

import (
	"context"
	"encoding/base64"
	"net/url"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/vmware/govmomi"
	"github.com/vmware/govmomi/fault"
	finder "github.com/vmware/govmomi/find"
	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/session"
	"github.com/vmware/govmomi/vapi/rest"
	"github.com/vmware/govmomi/vim25"
	"github.com/vmware/govmomi/vim25/soap"
	"github.com/vmware/govmomi/vim25/types"
)

type bed struct {
	*testing.T
	ctx    context.Context
	vc     *VCenter
	client *govmomi.Client
	finder *finder.Finder
}

// newBed also proves, for every test, that the shape check accepts govmomi's requests.
func newBed(t *testing.T, opts Options) *bed {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	b := &bed{T: t, ctx: ctx}
	var err error
	b.vc, err = Start(opts)
	b.ok(err)
	t.Cleanup(func() {
		cancel()
		b.vc.Close()
		b.equal(b.vc.Violations(), []string{})
	})
	b.client, err = b.login(Username, Password)
	b.ok(err)
	b.finder = finder.NewFinder(b.client.Client)
	b.finder.SetDatacenter(must(b.finder.Datacenter(ctx, Datacenter)))
	return b
}

func (b *bed) login(user, password string) (*govmomi.Client, error) {
	transport := soap.NewClient(must(soap.ParseURL(b.vc.Server())), false)
	transport.SetThumbprint(b.vc.Server(), b.vc.Thumbprint())
	c, err := vim25.NewClient(b.ctx, transport)
	if err != nil {
		return nil, err
	}
	client := &govmomi.Client{Client: c, SessionManager: session.NewManager(c)}
	return client, client.Login(b.ctx, url.UserPassword(user, password))
}

func (b *bed) rest() *rest.Client {
	c := rest.NewClient(b.client.Client)
	b.ok(c.Login(b.ctx, url.UserPassword(Username, Password)))
	return c
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (b *bed) ok(err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func (b *bed) equal(got, want any) {
	b.Helper()
	if !reflect.DeepEqual(got, want) {
		b.Fatalf("got %#v, want %#v", got, want)
	}
}

func (b *bed) faults(err error, want types.BaseMethodFault) {
	b.Helper()
	if !fault.Is(err, want) {
		b.Fatalf("got %v, want %T", err, want)
	}
}

func (b *bed) failsWith(err error, text string) {
	b.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		b.Fatalf("got %v, want an error with %q", err, text)
	}
}

func (b *bed) eventually(what string, holds func() bool) {
	b.Helper()
	for !holds() {
		if !sleep(b.ctx, 2*time.Millisecond) {
			b.Fatalf("never true: %s", what)
		}
	}
}

// background runs a call that is expected to block.
func background(call func() error) <-chan error {
	done := make(chan error, 1)
	go func() { done <- call() }()
	return done
}

func (b *bed) wait(task *object.Task, err error) error {
	if err != nil {
		return err
	}
	return task.Wait(b.ctx)
}

func (b *bed) object(vm VM) *object.VirtualMachine {
	return object.NewVirtualMachine(b.client.Client, vm.Ref())
}

func (b *bed) vm(idOrName string) VM { return must(b.vc.VM(idOrName)) }

func (b *bed) foreign(name string) VM { return must(b.vc.CloneForeign(Foreign{Name: name})) }

func (b *bed) startClone(template, name string, spec types.VirtualMachineCloneSpec) (*object.Task, error) {
	ids := b.vc.IDs()
	spec.Location.Pool = &ref{Type: "ResourcePool", Value: ids[ResourcePool]}
	folder := object.NewFolder(b.client.Client, ref{Type: "Folder", Value: ids[Folder]})
	return b.object(b.vm(template)).Clone(b.ctx, folder, name, spec)
}

func (b *bed) clone(name string, config types.VirtualMachineConfigSpec) VM {
	b.Helper()
	b.ok(b.wait(b.startClone(Template, name, types.VirtualMachineCloneSpec{Config: &config})))
	return b.vm(name)
}

func (b *bed) devices(vm VM, kind types.BaseVirtualDevice) object.VirtualDeviceList {
	return must(b.object(vm).Device(b.ctx)).SelectByType(kind)
}

func (b *bed) newNIC(network string, key int32) types.BaseVirtualDeviceConfigSpec {
	nic := new(types.VirtualVmxnet3)
	nic.Key, nic.Backing = key, must(must(b.finder.Network(b.ctx, network)).EthernetCardBackingInfo(b.ctx))
	return change("add", nic)
}

func change(operation types.VirtualDeviceConfigSpecOperation, device types.BaseVirtualDevice) *types.VirtualDeviceConfigSpec {
	return &types.VirtualDeviceConfigSpec{Operation: operation, Device: device}
}

func changes(list ...types.BaseVirtualDeviceConfigSpec) types.VirtualMachineConfigSpec {
	return types.VirtualMachineConfigSpec{DeviceChange: list}
}

func encoded(key, text string) map[string]string {
	return map[string]string{key: base64.StdEncoding.EncodeToString([]byte(text)), key + ".encoding": "base64"}
}
