package vcenter

// The record of what came through the front.

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"fmt"
	"maps"
	"net/http"
	"reflect"
	"regexp"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/vmware/govmomi/simulator"
)

// The most requests of one method, and the most violations, that are kept.
const maxRecorded = 200

// Request is one call that reached the front.
type Request struct {
	Seq int `json:"seq"` // its place among all calls, from 1
	// Method is a SOAP or PBM method, such as "CloneVM_Task". For REST it is the verb and the path, with "{id}" for IDs
	// and any action: "POST /rest/vcenter/cluster/modules/vm/{id}/members?action=add".
	Method string `json:"method"`
	This   string `json:"this"` // the ID of the object that a SOAP method was called on
	URL    string `json:"url"`
	Body   string `json:"body"`
}

// Decode reads a SOAP or PBM request into govmomi's type for it, such as types.CloneVM_Task.
func Decode[T any](r Request) (*T, error) {
	method, err := simulator.UnmarshalBody(func(name string) (reflect.Type, bool) { return schemaType(r.URL == "/pbm", name) }, []byte(r.Body))
	if err != nil {
		return nil, err
	}
	decoded, ok := method.Body.(*T)
	if !ok {
		return nil, fmt.Errorf("the request is a %T, not a %T", method.Body, decoded)
	}
	return decoded, nil
}

var restID = regexp.MustCompile(`id:[^/]+|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)

func describe(r *http.Request, body []byte) (request Request, this ref) {
	request = Request{Method: r.Method + " " + restID.ReplaceAllString(r.URL.Path, "{id}"), URL: r.URL.RequestURI(), Body: string(body)}
	if action := cmp.Or(r.URL.Query().Get("~action"), r.URL.Query().Get("action")); action != "" {
		request.Method += "?action=" + action
	}
	if !isSOAP(r) {
		return request, this
	}
	decoder, previous := xml.NewDecoder(bytes.NewReader(body)), ""
	for token, err := decoder.Token(); err == nil; token, err = decoder.Token() {
		start, ok := token.(xml.StartElement)
		if !ok {
			continue
		}
		if previous == "Body" {
			request.Method = start.Name.Local
		}
		if previous = start.Name.Local; previous == "_this" && decoder.DecodeElement(&this, &start) == nil {
			break
		}
	}
	request.This = this.Value
	return request, this
}

type traffic struct {
	afterCall atomic.Pointer[func(Request)]

	mu         sync.Mutex
	latency    time.Duration
	seq        int
	calls      map[string]int
	requests   map[string][]Request
	violations []string
}

// record returns the latency to add.
func (t *traffic) record(r *Request) time.Duration {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.calls == nil {
		t.calls, t.requests = map[string]int{}, map[string][]Request{}
	}
	t.seq++
	r.Seq = t.seq
	t.calls[r.Method]++
	kept := append(t.requests[r.Method], *r)
	t.requests[r.Method] = kept[max(0, len(kept)-maxRecorded):]
	return t.latency
}

func (t *traffic) violate(err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.violations) < maxRecorded {
		t.violations = append(t.violations, err.Error())
	}
}

// Calls counts the calls that reached the front, refused ones included, by Request.Method.
func (vc *VCenter) Calls() map[string]int {
	vc.traffic.mu.Lock()
	defer vc.traffic.mu.Unlock()
	calls := map[string]int{}
	maps.Copy(calls, vc.traffic.calls)
	return calls
}

// TotalCalls is the sum of Calls.
func (vc *VCenter) TotalCalls() (total int) {
	for _, n := range vc.Calls() {
		total += n
	}
	return total
}

// Requests returns the latest 200 requests of a method, or of each method if it is empty, oldest first.
func (vc *VCenter) Requests(method string) []Request {
	vc.traffic.mu.Lock()
	defer vc.traffic.mu.Unlock()
	requests := []Request{}
	for name, kept := range vc.traffic.requests {
		if method == "" || method == name {
			requests = append(requests, kept...)
		}
	}
	slices.SortFunc(requests, func(a, b Request) int { return a.Seq - b.Seq })
	return requests
}

// ResetCalls forgets Calls and Requests. Violations and Tasks stay.
func (vc *VCenter) ResetCalls() {
	vc.traffic.mu.Lock()
	defer vc.traffic.mu.Unlock()
	vc.traffic.calls, vc.traffic.requests = nil, nil
}

// Violations lists why the shape check refused requests. A test should end by asserting that there are none.
func (vc *VCenter) Violations() []string {
	vc.traffic.mu.Lock()
	defer vc.traffic.mu.Unlock()
	return append([]string{}, vc.traffic.violations...)
}

// SetLatency replaces Options.Latency.
func (vc *VCenter) SetLatency(latency time.Duration) {
	vc.traffic.mu.Lock()
	defer vc.traffic.mu.Unlock()
	vc.traffic.latency = latency
}

// AfterCall sets a hook, or with nil removes it. It runs after the simulator has handled a call and before the reply is
// sent, on that call's goroutine, and may use any method of VCenter but Close.
func (vc *VCenter) AfterCall(hook func(Request)) { vc.traffic.afterCall.Store(&hook) }
