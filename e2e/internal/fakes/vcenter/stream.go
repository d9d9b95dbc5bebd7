package vcenter

// WaitForUpdatesEx. vcsim's polls, re-reads every member for any change anywhere, drops leaves and can deadlock.

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/methods"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/soap"
	"github.com/vmware/govmomi/vim25/types"
)

// vCenter sends no more than this in one reply, whatever the client allows.
const maxObjectUpdates = 100

type collectorKey struct {
	session   string
	collector ref
}

// stream is the state of one property collector.
type stream struct {
	filters []*filter
	version int
	waiter  *waiter
}

// waiter is an open WaitForUpdatesEx.
type waiter struct {
	wake  chan struct{}
	ended *failure
}

var (
	canceled = &failure{new(types.RequestCanceled), "The request was canceled."}
	expired  = &failure{new(types.NotAuthenticated), "The session is not authenticated."}
)

// Streams counts the live property collectors that have been given a filter or waited on, and the open waits among
// them. Both are 0 with Options.StockStream.
func (vc *VCenter) Streams() (counts StreamCounts) {
	vc.mu.Lock()
	defer vc.unlock()
	for _, s := range vc.streams {
		counts.Collectors++
		if s.waiter != nil {
			counts.Waiting++
		}
	}
	return counts
}

// StreamCounts is the result of Streams.
type StreamCounts struct {
	Collectors int `json:"collectors"`
	Waiting    int `json:"waiting"`
}

func (s *stream) notice(changed map[ref]bool) {
	for _, f := range s.filters {
		if f.notice(changed) {
			s.wake()
		}
	}
}

func (s *stream) wake() {
	if s.waiter != nil {
		select {
		case s.waiter.wake <- struct{}{}:
		default:
		}
	}
}

func (s *stream) interrupt(why *failure) {
	if s != nil && s.waiter != nil {
		s.waiter.ended = why
		s.wake()
		s.waiter = nil
	}
}

func (vc *VCenter) stream(key collectorKey) *stream {
	if vc.streams[key] == nil {
		vc.streams[key] = new(stream)
	}
	return vc.streams[key]
}

// endSession frees what belongs to a session.
func (vc *VCenter) endSession(session string) {
	for key, s := range vc.streams {
		if key.session == session {
			s.interrupt(expired)
			delete(vc.streams, key)
		}
	}
	for r, view := range vc.views {
		if view.session == session {
			delete(vc.views, r)
		}
	}
}

func (vc *VCenter) handleStream(ctx *simulator.Context, obj mo.Reference, m *simulator.Method) soap.HasFault {
	if vc.opts.StockStream {
		if req, ok := m.Body.(*types.WaitForUpdatesEx); ok {
			return vc.waitStock(ctx, obj.(*simulator.PropertyCollector), req)
		}
		return nil
	}
	key := collectorKey{ctx.Session.Key, m.This}
	switch req := m.Body.(type) {
	case *types.CreateFilter:
		f := newFilter(ctx, ref{Type: "PropertyFilter", Value: fmt.Sprintf("session[%s]%d", key.session, vc.next())}, req.Spec)
		s := vc.stream(key)
		s.filters = append(s.filters, f)
		s.wake()
		return &methods.CreateFilterBody{Res: &types.CreateFilterResponse{Returnval: f.self}}
	case *types.WaitForUpdatesEx:
		return &methods.WaitForUpdatesExBody{Res: &types.WaitForUpdatesExResponse{Returnval: vc.wait(ctx, vc.stream(key), req)}}
	case *types.WaitForUpdates:
		throw(new(types.NotSupported), "WaitForUpdates is deprecated: use WaitForUpdatesEx.")
	case *types.CancelWaitForUpdates:
		vc.streams[key].interrupt(canceled)
	case *types.DestroyPropertyCollector:
		vc.streams[key].interrupt(canceled)
		delete(vc.streams, key)
	}
	return nil
}

func (vc *VCenter) destroyFilter(ctx *simulator.Context, req *types.DestroyPropertyFilter) soap.HasFault {
	for key, s := range vc.streams {
		if i := slices.IndexFunc(s.filters, func(f *filter) bool { return f.self == req.This }); i >= 0 && key.session == ctx.Session.Key {
			s.filters = slices.Delete(s.filters, i, i+1)
			return &methods.DestroyPropertyFilterBody{Res: new(types.DestroyPropertyFilterResponse)}
		}
	}
	throwNotFound(req.This)
	return nil
}

func (vc *VCenter) waitStock(ctx *simulator.Context, collector *simulator.PropertyCollector, req *types.WaitForUpdatesEx) soap.HasFault {
	defer context.AfterFunc(vc.call.client, func() { collector.CancelWaitForUpdates(nil) })()
	vc.unlock()
	defer vc.mu.Lock()
	return collector.WaitForUpdatesEx(ctx, req)
}

// wait releases mu while it sleeps. It returns nil when the time is up.
func (vc *VCenter) wait(ctx *simulator.Context, s *stream, req *types.WaitForUpdatesEx) *types.UpdateSet {
	if req.Version != "" && req.Version != strconv.Itoa(s.version) {
		throw(new(types.InvalidCollectorVersion), "The version '%s' is not the collector's latest.", req.Version)
	}
	if req.Version == "" {
		for _, f := range s.filters {
			f.restart()
		}
	}
	limit, deadline := maxObjectUpdates, vc.call.client
	if o := req.Options; o != nil {
		if o.MaxObjectUpdates > 0 {
			limit = min(limit, int(o.MaxObjectUpdates))
		}
		if o.MaxWaitSeconds != nil {
			var cancel context.CancelFunc
			deadline, cancel = context.WithTimeout(deadline, time.Duration(*o.MaxWaitSeconds)*time.Second)
			defer cancel()
		}
	}
	s.interrupt(canceled) // a collector has one wait at a time
	w, client := &waiter{wake: make(chan struct{}, 1)}, vc.call.client
	s.waiter = w
	defer func() {
		if s.waiter == w {
			s.waiter = nil
		}
	}()
	for client.Err() == nil {
		if w.ended != nil {
			panic(w.ended)
		}
		if set := s.updates(ctx, limit, vc.currentQuirks()); len(set.FilterSet) > 0 || req.Version == "" {
			s.version++
			set.Version = strconv.Itoa(s.version)
			return set
		}
		if deadline.Err() != nil {
			break
		}
		vc.unlock()
		select {
		case <-w.wake:
		case <-deadline.Done():
		}
		vc.mu.Lock()
	}
	return nil
}

func (s *stream) updates(ctx *simulator.Context, limit int, quirks Quirks) *types.UpdateSet {
	set := new(types.UpdateSet)
	for _, f := range s.filters {
		updates := f.updates(ctx, limit, quirks)
		if limit -= len(updates); len(updates) > 0 {
			set.FilterSet = append(set.FilterSet, types.PropertyFilterUpdate{Filter: f.self, ObjectSet: updates})
		}
		if len(f.dirty) > 0 {
			set.Truncated = types.NewBool(true)
		}
	}
	return set
}
