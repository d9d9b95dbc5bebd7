package vcenter

// The way into vcsim for a request, and the choice of the calls that this package answers itself.

import (
	"bytes"
	"context"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"

	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/methods"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/soap"
	"github.com/vmware/govmomi/vim25/types"
)

// call is what the handlers know of a request beyond its body.
type call struct {
	client   context.Context // ends when the client hangs up
	viaFront bool
	gate     context.Context // a task does not end before this does
	failTask *failure
}

func isSOAP(r *http.Request) bool {
	return r.Method == http.MethodPost && (r.URL.Path == "/sdk" || r.URL.Path == "/pbm" || r.URL.Path == "/sdk/vimService")
}

func (vc *VCenter) forward(r *http.Request, body []byte, c *call) *httptest.ResponseRecorder {
	reply := httptest.NewRecorder()
	r.Body = io.NopCloser(bytes.NewReader(body))
	// The REST simulator has its own lock, and calls back over SOAP.
	if isSOAP(r) {
		reply.Header().Set("Content-Type", "text/xml; charset=utf-8")
		c.client = r.Context()
		vc.mu.Lock()
		defer vc.unlock()
		vc.call = c
	}
	vc.model.Service.ServeMux.ServeHTTP(reply, r)
	return reply
}

func send(w http.ResponseWriter, reply *httptest.ResponseRecorder) {
	maps.Copy(w.Header(), reply.Header())
	w.WriteHeader(reply.Code)
	_, _ = w.Write(reply.Body.Bytes())
}

// answer is a managed object whose one method returns a prepared reply.
type answer struct{ body soap.HasFault }

func (*answer) Reference() ref             { return ref{Type: "Answer", Value: "answer"} }
func (*answer) Lock()                      {}
func (*answer) Unlock()                    {}
func (a *answer) Answer(any) soap.HasFault { return a.body }

type faultBody struct{ fault *soap.Fault }

func (b faultBody) Fault() *soap.Fault { return b.fault }

// intercept turns handle into a vcsim hook. When handle returns nil, or there is no session, vcsim answers.
func intercept(handle func(*simulator.Context, *simulator.Method) soap.HasFault) func(*simulator.Context, *simulator.Method) (mo.Reference, types.BaseMethodFault) {
	return func(ctx *simulator.Context, m *simulator.Method) (mo.Reference, types.BaseMethodFault) {
		if ctx.Session == nil {
			return nil, nil
		}
		a := new(answer)
		if failed := try(func() { a.body = handle(ctx, m) }); failed != nil {
			a.body = faultBody{simulator.Fault(failed.message, failed.fault)}
		}
		if a.body == nil {
			return nil, nil
		}
		m.Name, m.This = "Answer", a.Reference()
		return a, nil
	}
}

func (vc *VCenter) handleSOAP(ctx *simulator.Context, m *simulator.Method) soap.HasFault {
	if req, ok := m.Body.(*types.DestroyPropertyFilter); ok && !vc.opts.StockStream {
		return vc.destroyFilter(ctx, req)
	}
	obj := ctx.Session.Get(m.This)
	if obj == nil {
		throwNotFound(m.This)
	}
	if !stockMethod(obj, m.Name).IsValid() && m.Name != "UnregisterAndDestroy_Task" {
		return nil
	}
	if role := vc.role.Load(); role != nil && vc.call != nil && vc.call.viaFront {
		if body := role.authorize(ctx, m); body != nil {
			return body
		}
	}
	switch req := m.Body.(type) {
	case *types.Logout:
		vc.endSession(ctx.Session.Key)
		return nil
	case *types.TerminateSession:
		for _, key := range req.SessionId {
			vc.endSession(key)
		}
		return nil
	case *types.FindByUuid:
		if req.VmSearch {
			res := new(types.FindByUuidResponse)
			if found := findByUUID(ctx, (*types.FindAllByUuid)(req)); len(found) > 0 {
				res.Returnval = &found[0]
			}
			return &methods.FindByUuidBody{Res: res}
		}
	case *types.FindAllByUuid:
		if req.VmSearch {
			return &methods.FindAllByUuidBody{Res: &types.FindAllByUuidResponse{Returnval: findByUUID(ctx, req)}}
		}
	case *types.RecommendDatastores:
		return vc.recommendDatastores(ctx, req)
	case *types.ShutdownGuest:
		return vc.shutdownGuest(ctx, req)
	}
	if strings.HasSuffix(m.Name, "_Task") {
		return vc.startTask(ctx, m)
	}
	if body := vc.handleView(ctx, obj, m); body != nil {
		return body
	}
	return vc.handleStream(ctx, obj, m)
}

// findByUUID, unlike vcsim's, keeps to the datacenter, ignores letter case and has a stable order.
func findByUUID(ctx *simulator.Context, req *types.FindAllByUuid) (found []ref) {
	if req.Datacenter != nil {
		get[*simulator.Datacenter](ctx, *req.Datacenter)
	}
	for _, entity := range ctx.Map.All("VirtualMachine") {
		vm := entity.(*simulator.VirtualMachine)
		id := vm.Config.Uuid
		if req.InstanceUuid != nil && *req.InstanceUuid {
			id = vm.Config.InstanceUuid
		}
		if strings.EqualFold(id, req.Uuid) && (req.Datacenter == nil || datacenterOf(ctx, vm).Self == *req.Datacenter) {
			found = append(found, vm.Self)
		}
	}
	slices.SortFunc(found, compareRefs)
	return found
}
