package apiproxy

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"
)

// In the functions below, resource is a plural name such as "clusters", or "" for every resource.

var errExpired = errors.New("watch expired")

type watch struct {
	resource string
	end      context.CancelCauseFunc
}

type event struct {
	data    []byte
	arrived time.Time
}

// DelayWatches delivers each event that long after it happened, in order. A delay of 0 ends it for later events.
func (p *Proxy) DelayWatches(resource string, delay time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.delays[resource] = delay
}

// HoldWatches keeps events back, on open watches and on new ones, until release is called.
func (p *Proxy) HoldWatches(resource string) (release func()) {
	gate := make(chan struct{})
	p.mu.Lock()
	defer p.mu.Unlock()
	p.holds[resource] = gate
	return sync.OnceFunc(func() { close(gate) })
}

// BreakWatches cuts the open watches and loses the events held back. It returns how many there were.
func (p *Proxy) BreakWatches(resource string) int { return p.endWatches(resource, nil) }

// ExpireWatches ends the open watches with 410 Gone, which forces a new list. It returns how many there were.
func (p *Proxy) ExpireWatches(resource string) int { return p.endWatches(resource, errExpired) }

// OpenWatches counts the watches that are running.
func (p *Proxy) OpenWatches(resource string) int {
	return p.eachWatch(resource, func(*watch) {})
}

func (p *Proxy) endWatches(resource string, cause error) int {
	return p.eachWatch(resource, func(w *watch) {
		w.end(cause)
		delete(p.watches, w)
	})
}

func (p *Proxy) eachWatch(resource string, visit func(*watch)) (count int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for w := range p.watches {
		if resource == "" || resource == w.resource {
			visit(w)
			count++
		}
	}
	return count
}

// stream passes a watch on, one event at a time.
func (p *Proxy) stream(ctx context.Context, w http.ResponseWriter, reply *http.Response, call *Call) {
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	open := &watch{end: end}
	p.update(call, func(c *Call) {
		c.Status, c.Streaming = reply.StatusCode, true
		open.resource, p.watches[open] = c.Resource, true
	})
	defer p.update(call, func(c *Call) {
		c.Streaming = false
		delete(p.watches, open)
	})

	isJSON := strings.HasPrefix(reply.Header.Get("Content-Type"), "application/json")
	// Reading runs ahead of delivery, so that delays overlap as they do on a slow link and do not add up.
	events := make(chan event, 4096)
	go read(ctx, end, reply.Body, isJSON, events)
	flush := http.NewResponseController(w).Flush
	for flush() == nil && ctx.Err() == nil {
		select {
		case next, more := <-events:
			if !more {
				return
			}
			if p.due(ctx, open.resource, next) {
				p.noteObjects(call, next.data)
				_, _ = w.Write(next.data)
			}
		case <-ctx.Done():
		}
	}
	if isJSON && errors.Is(context.Cause(ctx), errExpired) {
		fmt.Fprintf(w, `{"type":"ERROR","object":%s}`+"\n", statusJSON(http.StatusGone))
		return
	}
	panic(http.ErrAbortHandler)
}

// due waits until an event may be delivered, and says whether the watch is still running by then.
func (p *Proxy) due(ctx context.Context, resource string, next event) bool {
	for _, key := range []string{resource, ""} {
		p.mu.Lock()
		gate, delay := p.holds[key], p.delays[key]
		p.mu.Unlock()
		if gate != nil {
			select {
			case <-gate:
			case <-ctx.Done():
			}
		}
		if delay > 0 {
			select {
			case <-time.After(time.Until(next.arrived.Add(delay))):
			case <-ctx.Done():
			}
		}
	}
	return ctx.Err() == nil
}

// read splits a JSON stream into its lines, which are its events, and any other into the chunks that arrive.
func read(ctx context.Context, end context.CancelCauseFunc, body io.Reader, isJSON bool, events chan<- event) {
	scanner := bufio.NewScanner(body)
	scanner.Buffer(nil, 64<<20)
	if !isJSON {
		scanner.Split(func(data []byte, _ bool) (int, []byte, error) {
			if len(data) == 0 {
				return 0, nil, nil
			}
			return len(data), data, nil
		})
	}
	for scanner.Scan() {
		data := append([]byte(nil), scanner.Bytes()...)
		if isJSON {
			data = append(data, '\n')
		}
		select {
		case events <- event{data, time.Now()}:
		case <-ctx.Done():
			return
		}
	}
	if err := scanner.Err(); err != nil {
		end(err)
		return
	}
	close(events)
}
