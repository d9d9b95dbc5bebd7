package vcenter

// Access to vcsim's objects: the one lock, calls into vcsim, and news of what they changed.

import (
	"bytes"
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/soap"
	"github.com/vmware/govmomi/vim25/types"
	"github.com/vmware/govmomi/vim25/xml"
)

// observer hears of changes. It has a lock of its own because vcsim runs its tasks on goroutines.
type observer struct {
	mu      sync.Mutex
	idle    sync.Cond
	changed map[ref]bool
	running map[ref]bool // vcsim's tasks
	ended   []*simulator.Task
}

func (o *observer) init() {
	o.idle.L, o.changed, o.running = &o.mu, map[ref]bool{}, map[ref]bool{}
}

func (o *observer) Reference() ref                           { return ref{Type: "Observer", Value: "observer"} }
func (o *observer) RemoveObject(_ *simulator.Context, r ref) { o.mark(r) }

func (o *observer) mark(r ref) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.changed[r] = true
}

func (o *observer) PutObject(_ *simulator.Context, obj mo.Reference) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.changed[obj.Reference()] = true
	if task, ok := obj.(*simulator.Task); ok && task.Execute != nil {
		o.running[task.Self] = true
	}
}

func (o *observer) UpdateObject(ctx *simulator.Context, obj mo.Reference, _ []types.PropertyChange) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.changed[obj.Reference()] = true
	if task, ok := obj.(*mo.Task); ok && task.Info.CompleteTime != nil && o.running[task.Self] {
		delete(o.running, task.Self)
		o.ended = append(o.ended, ctx.Map.Get(task.Self).(*simulator.Task))
		o.idle.Broadcast()
	}
}

// settle waits until none of vcsim's tasks is running.
func (o *observer) settle() {
	o.mu.Lock()
	defer o.mu.Unlock()
	for len(o.running) > 0 {
		o.idle.Wait()
	}
}

func (o *observer) take() (changed map[ref]bool, ended []*simulator.Task) {
	o.settle()
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.changed) > 0 {
		changed, ended, o.changed, o.ended = o.changed, o.ended, map[ref]bool{}, nil
	}
	return changed, ended
}

// unlock tells guests and streams what changed, then releases mu.
func (vc *VCenter) unlock() {
	defer vc.mu.Unlock()
	vc.call = nil
	for changed, ended := vc.observer.take(); changed != nil; changed, ended = vc.observer.take() {
		ctx := vc.context()
		// vcsim's tasks are steps within ours, and no client's business.
		for _, task := range ended {
			vc.forgetTask(ctx, task)
		}
		for r := range changed {
			if vc.registry.Get(r) == nil {
				vc.dropFromViews(r)
			}
			if r.Type == "VirtualMachine" {
				vc.watchGuest(ctx, r)
			}
		}
		for _, s := range vc.streams {
			s.notice(changed)
		}
	}
}

// context is a fresh one, since vcsim's object locks belong to a context.
func (vc *VCenter) context() *simulator.Context {
	ctx := *vc.model.Service.Context
	return &ctx
}

// do runs f under mu. It returns what f throws.
func (vc *VCenter) do(f func(*simulator.Context)) error {
	vc.mu.Lock()
	defer vc.unlock()
	if failed := try(func() { f(vc.context()) }); failed != nil {
		return failed
	}
	return nil
}

// later runs f under mu once the delay has passed and the gate, if any, has opened. The caller holds mu.
func (vc *VCenter) later(delay time.Duration, gate context.Context, f func(*simulator.Context)) {
	if vc.closed.Err() != nil {
		return
	}
	vc.workers.Go(func() {
		if !sleep(vc.closed, delay) || gate != nil && !await(vc.closed, gate) {
			return
		}
		vc.mu.Lock()
		defer vc.unlock()
		f(vc.context())
	})
}

func sleep(ctx context.Context, d time.Duration) bool {
	timer, cancel := context.WithTimeout(context.Background(), d)
	defer cancel()
	return await(ctx, timer)
}

// await reports whether event came while ctx was still live.
func await(ctx, event context.Context) bool {
	select {
	case <-ctx.Done():
	case <-event.Done():
	}
	return ctx.Err() == nil
}

// failure is a vCenter fault. Code under mu throws it; try, at the edge of a request, task or method, catches it.
type failure struct {
	fault   types.BaseMethodFault
	message string
}

func (f *failure) Error() string { return f.message }

func throw(fault types.BaseMethodFault, format string, args ...any) {
	panic(&failure{fault, fmt.Sprintf(format, args...)})
}

func throwNotFound(r ref) {
	throw(&types.ManagedObjectNotFound{Obj: r}, "The object '%s' has already been deleted or has not been completely created", r)
}

func check(err error) {
	if err != nil {
		throw(&types.SystemError{Reason: err.Error()}, "%s", err)
	}
}

func try(f func()) (failed *failure) {
	defer func() {
		if thrown := recover(); thrown != nil {
			var ours bool
			if failed, ours = thrown.(*failure); !ours {
				panic(thrown)
			}
		}
	}()
	f()
	return nil
}

// get returns the object, or throws ManagedObjectNotFound.
func get[T any](ctx *simulator.Context, r ref) T {
	obj, ok := ctx.Map.Get(r).(T)
	if !ok {
		throwNotFound(r)
	}
	return obj
}

func stockMethod(obj mo.Reference, name string) reflect.Value {
	return reflect.ValueOf(obj).MethodByName(strings.Replace(name, "_Task", "Task", 1))
}

// invoke calls vcsim's own handler for a request and returns its result; for a task, the task's.
func (vc *VCenter) invoke(ctx *simulator.Context, request any) any {
	req := reflect.ValueOf(request)
	name := req.Elem().Type().Name()
	obj := get[mo.Reference](ctx, req.Elem().FieldByName("This").Interface().(ref))
	method := stockMethod(obj, name)
	args := []reflect.Value{reflect.ValueOf(ctx), req}
	var body reflect.Value
	ctx.WithLock(obj, func() { body = method.Call(args[2-method.Type().NumIn():])[0] })
	vc.observer.settle()
	vc.observer.mark(obj.Reference())
	if fault := body.Interface().(soap.HasFault).Fault(); fault != nil {
		throwStock(name, fault.VimFault().(types.BaseMethodFault))
	}
	result := body.Elem().Elem().FieldByName("Res").Elem().FieldByName("Returnval")
	if !result.IsValid() {
		return nil
	}
	if !strings.HasSuffix(name, "_Task") {
		return result.Interface()
	}
	info := get[*simulator.Task](ctx, result.Interface().(ref)).Info
	if info.Error != nil {
		throwStock(name, info.Error.Fault)
	}
	return info.Result
}

func throwStock(method string, fault types.BaseMethodFault) {
	if power, ok := fault.(*types.InvalidPowerState); ok {
		// vcsim gives the state that was asked for, and vCenter the one that the method has to start from.
		power.RequestedState = types.VirtualMachinePowerStatePoweredOff
		if method == "PowerOffVM_Task" || method == "ShutdownGuest" {
			power.RequestedState = types.VirtualMachinePowerStatePoweredOn
		}
		throw(fault, "The attempted operation cannot be performed in the current state (%s).", power.ExistingState)
	}
	throw(fault, "%s failed: %s.", method, reflect.TypeOf(fault).Elem().Name())
}

// set assigns one property and tells whoever watches it.
func set(ctx *simulator.Context, obj mo.Reference, name string, value any) {
	ctx.Map.AtomicUpdate(ctx, obj, []types.PropertyChange{{Name: name, Val: value}})
}

func without(refs []ref, r ref) []ref {
	return slices.DeleteFunc(slices.Clone(refs), func(other ref) bool { return other == r })
}

func copyDevices(devices []types.BaseVirtualDevice) []types.BaseVirtualDevice {
	text, err := xml.Marshal(types.ArrayOfVirtualDevice{VirtualDevice: devices})
	check(err)
	decoder := xml.NewDecoder(bytes.NewReader(text))
	decoder.TypeFunc = types.TypeFunc()
	var copied types.ArrayOfVirtualDevice
	check(decoder.Decode(&copied))
	return copied.VirtualDevice
}

func (vc *VCenter) next() int {
	vc.serial++
	return vc.serial
}
