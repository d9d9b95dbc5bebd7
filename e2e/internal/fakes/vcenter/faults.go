package vcenter

// Faults to inject at the front.

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/vmware/govmomi/vim25/types"
)

// FaultKind is what happens to a call.
type FaultKind string

const (
	// Delay holds the request for Fault.Delay.
	Delay FaultKind = "delay"
	// Hang holds the request until the fault is cleared, and then forwards it if the client is still there. Without
	// Times and Skip it also holds the replies of calls that are already open.
	Hang FaultKind = "hang"
	// Drop closes the connection without forwarding the request.
	Drop FaultKind = "drop"
	// LoseReply forwards the request, then closes the connection.
	LoseReply FaultKind = "loseReply"
	// Refuse answers with a SOAP fault, or for REST with the like status.
	Refuse FaultKind = "refuse"
	// FailTask lets the task start. It has no effect, and ends in an error.
	FailTask FaultKind = "failTask"
	// BlockTask lets the task start. It runs until the fault is cleared.
	BlockTask FaultKind = "blockTask"
)

// Fault says which calls to disturb, and how. Faults that match the same call apply in the order of injection.
type Fault struct {
	Kind   FaultKind `json:"kind"`
	Method string    `json:"method"` // a Request.Method; empty for all
	This   string    `json:"this"`   // only calls on the object with this ID; empty for all
	Skip   int       `json:"skip"`   // matching calls to let through first
	Times  int       `json:"times"`  // calls to disturb; 0 for all, until cleared

	Delay time.Duration `json:"delay"`

	// For Refuse and FailTask.
	Type      string `json:"type"`      // a vim25 fault; "SystemError", or "NoPermission" if Privilege is set
	Message   string `json:"message"`   // its text
	Privilege string `json:"privilege"` // what NoPermission says is missing on the object called
}

// FaultID names an injected fault.
type FaultID int

// Validate reports a kind or a type that does not exist.
func (f Fault) Validate() error {
	if !slices.Contains([]FaultKind{Delay, Hang, Drop, LoseReply, Refuse, FailTask, BlockTask}, f.Kind) {
		return fmt.Errorf("kind: %q is not a kind of fault", f.Kind)
	}
	if f.Type != "" && newFault(f.Type) == nil {
		return fmt.Errorf("type: %q is not a vim25 fault", f.Type)
	}
	return nil
}

func newFault(name string) types.BaseMethodFault {
	kind, ok := types.TypeFunc()(name)
	if !ok {
		return nil
	}
	fault, _ := reflect.New(kind).Interface().(types.BaseMethodFault)
	return fault
}

func (f Fault) failure(this ref) *failure {
	name := "SystemError"
	if f.Privilege != "" {
		name = "NoPermission"
	}
	name = cmp.Or(f.Type, name)
	fault, message := newFault(name), cmp.Or(f.Message, "An injected "+name+" occurred.")
	switch detail := fault.(type) {
	case *types.SystemError:
		detail.Reason = message
	case *types.ManagedObjectNotFound:
		detail.Obj = this
	case *types.NoPermission:
		message = cmp.Or(f.Message, "Permission to perform this operation was denied.")
		detail.Object, detail.PrivilegeId = &this, f.Privilege
		detail.MissingPrivileges = []types.NoPermissionEntityPrivileges{{Entity: this, PrivilegeIds: []string{f.Privilege}}}
	}
	return &failure{fault, message}
}

type injected struct {
	Fault
	cleared    context.Context
	clear      context.CancelFunc
	seen, hits int
}

func (f *injected) selects(r Request) bool {
	if (f.Kind == FailTask || f.Kind == BlockTask) && !strings.HasSuffix(r.Method, "_Task") && r.Method != DeployOVF && r.Method != DeployTemplate {
		return false
	}
	return f.cleared.Err() == nil && (f.Method == "" || f.Method == r.Method) && (f.This == "" || f.This == r.This)
}

type faults struct {
	mu  sync.Mutex
	all []*injected // a FaultID is an index plus one
}

func (fs *faults) match(r Request) (matched []*injected) {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	for _, f := range fs.all {
		if !f.selects(r) {
			continue
		}
		if f.seen++; f.seen > f.Skip && (f.Times == 0 || f.hits < f.Times) {
			f.hits++
			if matched = append(matched, f); f.Kind == Drop || f.Kind == Refuse {
				break // the call goes no further, so it must not use up a later fault
			}
		}
	}
	return matched
}

func (fs *faults) silence(r Request) *injected {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	for _, f := range fs.all {
		if f.Kind == Hang && f.Times == 0 && f.Skip == 0 && f.selects(r) {
			return f
		}
	}
	return nil
}

// Inject adds a fault. It panics on one that Validate refuses, which is a mistake in the test.
func (vc *VCenter) Inject(f Fault) FaultID {
	if err := f.Validate(); err != nil {
		panic(err)
	}
	fault := &injected{Fault: f}
	fault.cleared, fault.clear = context.WithCancel(context.Background())
	vc.faults.mu.Lock()
	defer vc.faults.mu.Unlock()
	vc.faults.all = append(vc.faults.all, fault)
	return FaultID(len(vc.faults.all))
}

// Silence makes vCenter answer nothing, open waits included, until the fault is cleared.
func (vc *VCenter) Silence() FaultID { return vc.Inject(Fault{Kind: Hang}) }

// ClearFault ends a fault, and releases the calls and tasks that it holds.
func (vc *VCenter) ClearFault(id FaultID) {
	vc.faults.mu.Lock()
	defer vc.faults.mu.Unlock()
	vc.faults.all[id-1].clear()
}

// ClearFaults is ClearFault for all of them.
func (vc *VCenter) ClearFaults() {
	vc.faults.mu.Lock()
	defer vc.faults.mu.Unlock()
	for _, f := range vc.faults.all {
		f.clear()
	}
}

// FaultHits counts the calls that a fault has disturbed.
func (vc *VCenter) FaultHits(id FaultID) int {
	vc.faults.mu.Lock()
	defer vc.faults.mu.Unlock()
	return vc.faults.all[id-1].hits
}
