package vcenter

// The endpoint that a provider talks to: it records, checks and disturbs each call, then forwards it.

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"reflect"

	"github.com/vmware/govmomi/vim25/types"
	"github.com/vmware/govmomi/vim25/xml"
)

const maxRequestBytes = 16 << 20

func (vc *VCenter) serveFront(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxRequestBytes))
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	request, this := describe(r, body)
	latency := vc.traffic.record(&request)
	if isSOAP(r) && !vc.opts.NoShapeCheck {
		if err := CheckShape(body); err != nil {
			vc.traffic.violate(err)
			refuse(w, r, &failure{new(types.InvalidRequest), err.Error()})
			return
		}
	}
	if denied := vc.role.Load().refusesService(request.Method); denied != nil {
		refuse(w, r, denied)
		return
	}
	client, c, loseReply := r.Context(), &call{viaFront: true}, false
	hangUpUnless(sleep(client, latency))
	for _, f := range vc.faults.match(request) {
		switch f.Kind {
		case Delay:
			hangUpUnless(sleep(client, f.Delay))
		case Hang:
			hangUpUnless(await(client, f.cleared))
		case Drop:
			hangUpUnless(false)
		case Refuse:
			refuse(w, r, f.failure(this))
			return
		case LoseReply:
			loseReply = true
		case FailTask:
			c.failTask = f.failure(this)
		case BlockTask:
			c.gate = f.cleared
		}
	}
	reply := vc.serveLibrary(r, request.Method, body, c)
	if reply == nil {
		reply = vc.currentQuirks().distort(request.Method, vc.forward(r, body, c))
	}
	vc.accounts.trackREST(r, reply)
	if hook := vc.traffic.afterCall.Load(); hook != nil && *hook != nil {
		(*hook)(request)
	}
	// A silent vCenter does not answer the waits that were open when it fell silent either.
	for f := vc.faults.silence(request); f != nil; f = vc.faults.silence(request) {
		hangUpUnless(await(client, f.cleared))
	}
	hangUpUnless(!loseReply)
	send(w, reply)
}

// hangUpUnless closes the connection without a reply.
func hangUpUnless(ok bool) {
	if !ok {
		panic(http.ErrAbortHandler)
	}
}

func refuse(w http.ResponseWriter, r *http.Request, f *failure) {
	if !isSOAP(r) {
		refuseREST(w, f)
		return
	}
	kind := reflect.TypeOf(f.fault).Elem().Name()
	var message, detail bytes.Buffer
	_ = xml.EscapeText(&message, []byte(f.message))
	start := xml.StartElement{
		Name: xml.Name{Space: "urn:vim25", Local: kind + "Fault"},
		Attr: []xml.Attr{{Name: xml.Name{Local: "xsi:type"}, Value: kind}},
	}
	if err := xml.NewEncoder(&detail).EncodeElement(f.fault, start); err != nil {
		panic(err)
	}
	w.Header().Set("Content-Type", "text/xml; charset=utf-8")
	w.WriteHeader(http.StatusInternalServerError)
	fmt.Fprintf(w, `%s<soapenv:Envelope xmlns:soapenv="%s" xmlns:xsi="%s"><soapenv:Body><soapenv:Fault><faultcode>ServerFaultCode</faultcode>`+
		`<faultstring>%s</faultstring><detail>%s</detail></soapenv:Fault></soapenv:Body></soapenv:Envelope>`,
		xml.Header, envelopeNamespace, instanceNamespace, &message, &detail)
}

func refuseREST(w http.ResponseWriter, f *failure) {
	status, kind := http.StatusInternalServerError, "internal_server_error"
	switch f.fault.(type) {
	case *types.NotAuthenticated, *types.InvalidLogin:
		status, kind = http.StatusUnauthorized, "unauthenticated"
	case *types.NoPermission:
		status, kind = http.StatusForbidden, "unauthorized"
	case *types.NotFound, *types.ManagedObjectNotFound:
		status, kind = http.StatusNotFound, "not_found"
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(map[string]any{
		"type":  "com.vmware.vapi.std.errors." + kind,
		"value": map[string]any{"messages": []any{map[string]any{"id": kind, "default_message": f.message, "args": []string{}}}},
	})
}
