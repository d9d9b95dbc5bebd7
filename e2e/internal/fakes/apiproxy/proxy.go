// Package apiproxy stands between a provider and a Kubernetes API server. It records every call and can delay,
// drop or fail calls and watches. It passes the caller's own token on and adds no rights.
package apiproxy

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"log"
	"maps"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/endpoints/request"

	"capv-rs/e2e/internal/environment/pki"
)

var parser = request.RequestInfoFactory{APIPrefixes: sets.NewString("api", "apis"), GrouplessAPIPrefixes: sets.NewString("api")}

// A Proxy is a running proxy.
type Proxy struct {
	// URL is where clients connect, and CA the PEM certificate that vouches for it.
	URL string
	CA  []byte

	upstream  *url.URL
	transport *http.Transport
	server    *http.Server

	mu    sync.Mutex
	calls []*Call
	// counted is the index in calls at which Calls begins.
	counted     int
	skipObjects bool
	faults      []*Fault
	hooks       []*func(Call)
	watches     map[*watch]bool
	holds       map[string]chan struct{}
	delays      map[string]time.Duration
}

// Start listens on a loopback port and forwards to the API server at upstream, whose certificate upstreamCA signed.
func Start(upstream string, upstreamCA []byte) (*Proxy, error) {
	target, err := url.Parse(upstream)
	if err != nil {
		return nil, err
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(upstreamCA)
	ca, err := pki.NewCA("api-proxy-ca")
	if err != nil {
		return nil, err
	}
	pair, err := ca.Server("api-proxy")
	if err != nil {
		return nil, err
	}
	cert, err := pair.TLS()
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp4", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	p := &Proxy{
		URL:       "https://" + listener.Addr().String(),
		CA:        ca.Cert,
		upstream:  target,
		transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, ForceAttemptHTTP2: true, DisableCompression: true},
		watches:   map[*watch]bool{},
		holds:     map[string]chan struct{}{},
		delays:    map[string]time.Duration{},
	}
	p.server = &http.Server{
		Handler:   http.HandlerFunc(p.serve),
		TLSConfig: &tls.Config{Certificates: []tls.Certificate{cert}},
		// Tests kill clients on purpose, so broken connections are not logged.
		ErrorLog: log.New(io.Discard, "", 0),
	}
	go p.server.ServeTLS(listener, "", "")
	return p, nil
}

// Close ends the proxy and every call in flight.
func (p *Proxy) Close() {
	p.server.Close()
	p.transport.CloseIdleConnections()
}

// Calls returns the calls since the last Reset.
func (p *Proxy) Calls() Calls {
	p.mu.Lock()
	defer p.mu.Unlock()
	return snapshot(p.calls[p.counted:])
}

// History returns every call since the start.
func (p *Proxy) History() Calls {
	p.mu.Lock()
	defer p.mu.Unlock()
	return snapshot(p.calls)
}

// Reset starts a new count. Watches that are already open stay in History only.
func (p *Proxy) Reset() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.counted = len(p.calls)
}

// SkipObjects stops filling in Call.Objects and Call.Body, which spares a benchmark the parsing and the memory.
func (p *Proxy) SkipObjects() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.skipObjects = true
}

func snapshot(calls []*Call) Calls {
	copied := make(Calls, len(calls))
	for i, c := range calls {
		copied[i] = *c
		copied[i].Objects = slices.Clip(c.Objects)
	}
	return copied
}

// update changes a recorded call and returns its new state.
func (p *Proxy) update(call *Call, change func(*Call)) Call {
	p.mu.Lock()
	defer p.mu.Unlock()
	change(call)
	return *call
}

func (p *Proxy) noteObjects(call *Call, body []byte) {
	p.mu.Lock()
	skip := p.skipObjects
	p.mu.Unlock()
	if !skip {
		names := objectsIn(body)
		p.update(call, func(c *Call) { c.Objects = append(c.Objects, names...) })
	}
}

func (p *Proxy) record(r *http.Request, body []byte) (*Call, Call) {
	// A request that cannot be parsed still yields what is known of it, and the API server will refuse it.
	info, _ := parser.NewRequestInfo(r)
	call := Call{
		Time: time.Now(), Verb: info.Verb, Path: r.URL.Path, UserAgent: r.UserAgent(),
		Group: info.APIGroup, Resource: info.Resource, Subresource: info.Subresource,
		Namespace: info.Namespace, Name: info.Name,
		LabelSelector: r.URL.Query().Get("labelSelector"), FieldSelector: r.URL.Query().Get("fieldSelector"),
		MetadataOnly: strings.Contains(r.Header.Get("Accept"), "as=PartialObjectMetadata"),
		Body:         body,
	}
	if call.Verb == "create" && call.Name == "" {
		if names := objectsIn(body); len(names) == 1 {
			call.Name = names[0][strings.LastIndex(names[0], "/")+1:]
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	kept := call
	if p.skipObjects {
		kept.Body = nil
	}
	p.calls = append(p.calls, &kept)
	return &kept, call
}

func (p *Proxy) serve(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		panic(http.ErrAbortHandler)
	}
	call, arrived := p.record(r, body)
	defer p.update(call, func(c *Call) { c.Ended = true })
	fault := p.faultFor(arrived)
	fault.wait(r.Context())
	if fault.Drop || fault.Status != 0 {
		p.update(call, func(c *Call) { c.Injected, c.Status = true, fault.Status })
		if fault.Drop {
			panic(http.ErrAbortHandler)
		}
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(fault.Status)
		fmt.Fprint(w, statusJSON(fault.Status))
		return
	}

	out := r.Clone(r.Context())
	out.URL.Scheme, out.URL.Host, out.Host, out.RequestURI = p.upstream.Scheme, p.upstream.Host, "", ""
	out.Body, out.ContentLength, out.TransferEncoding = nil, int64(len(body)), nil
	if len(body) > 0 {
		out.Body = io.NopCloser(bytes.NewReader(body))
	}
	out.Header.Del("Accept-Encoding")
	out.Header.Del("Connection")
	reply, err := p.transport.RoundTrip(out)
	if err != nil {
		// To the client, an API server that is down is a broken connection and not a gateway's error page.
		panic(http.ErrAbortHandler)
	}
	defer reply.Body.Close()
	maps.Copy(w.Header(), reply.Header)
	if arrived.Verb == "watch" && reply.StatusCode == http.StatusOK && !fault.DropReply {
		p.stream(r.Context(), w, reply, call)
		return
	}
	answered := p.update(call, func(c *Call) { c.Status = reply.StatusCode })
	if answered.IsWrite() {
		p.runHooks(answered)
	}
	if fault.DropReply {
		panic(http.ErrAbortHandler)
	}
	answer, err := io.ReadAll(reply.Body)
	if err != nil {
		panic(http.ErrAbortHandler)
	}
	p.noteObjects(call, answer)
	w.WriteHeader(reply.StatusCode)
	_, _ = w.Write(answer)
}
