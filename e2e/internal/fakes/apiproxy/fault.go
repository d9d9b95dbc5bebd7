package apiproxy

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"
)

// A Fault is what happens to the calls that it matches. Hold and Delay come first, and combine with one of the rest.
type Fault struct {
	Match Match
	// Times is the number of calls to affect; 0 means all.
	Times int

	// Hold keeps the call from the API server until the channel is closed.
	Hold  <-chan struct{}
	Delay time.Duration

	// Status answers with this HTTP status in place of the API server.
	Status int
	// Drop breaks the connection before the API server sees the call.
	Drop bool
	// DropReply breaks the connection after the API server has carried the call out.
	DropReply bool
}

// Inject applies a fault until remove is called. Where several match, the oldest wins.
func (p *Proxy) Inject(fault Fault) (remove func()) {
	return enlist(p, &p.faults, &fault)
}

// AfterWrite calls hook after the API server has answered a write and before the client learns of it, which is the
// worst moment for a crash.
func (p *Proxy) AfterWrite(hook func(Call)) (remove func()) {
	return enlist(p, &p.hooks, &hook)
}

func enlist[T any](p *Proxy, list *[]*T, item *T) (remove func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	*list = append(*list, item)
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		*list = slices.DeleteFunc(*list, func(other *T) bool { return other == item })
	}
}

func (p *Proxy) runHooks(call Call) {
	p.mu.Lock()
	hooks := slices.Clone(p.hooks)
	p.mu.Unlock()
	for _, hook := range hooks {
		(*hook)(call)
	}
}

// faultFor returns the first fault that matches, and counts the call against its Times. The zero Fault does nothing.
func (p *Proxy) faultFor(call Call) Fault {
	p.mu.Lock()
	defer p.mu.Unlock()
	for i, fault := range p.faults {
		if fault.Match.matches(call) {
			if fault.Times--; fault.Times == 0 {
				p.faults = slices.Delete(p.faults, i, i+1)
			}
			return *fault
		}
	}
	return Fault{}
}

func (f Fault) wait(ctx context.Context) {
	if f.Hold != nil {
		await(ctx, f.Hold)
	}
	if f.Delay > 0 {
		await(ctx, time.After(f.Delay))
	}
}

// await abandons the call if ctx ends before the event.
func await[T any](ctx context.Context, event <-chan T) {
	select {
	case <-event:
	case <-ctx.Done():
		panic(http.ErrAbortHandler)
	}
}

func statusJSON(code int) string {
	reason := strings.ReplaceAll(http.StatusText(code), " ", "")
	switch code {
	case http.StatusGone:
		reason = "Expired"
	case http.StatusInternalServerError:
		reason = "InternalError"
	}
	return fmt.Sprintf(`{"kind":"Status","apiVersion":"v1","metadata":{},"status":"Failure","message":"injected by the test","reason":%q,"code":%d}`, reason, code)
}
