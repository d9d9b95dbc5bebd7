package vcenter

// ListViews. vcsim's keep duplicates, unresolved references and destroyed objects.

import (
	"slices"

	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/methods"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/soap"
	"github.com/vmware/govmomi/vim25/types"
)

type listView struct {
	session string
	object  *simulator.ListView
	members map[ref]bool
}

// ViewMembers counts the members of all live ListViews, by type: "VirtualMachine", "Task" and so on.
func (vc *VCenter) ViewMembers() map[string]int {
	vc.mu.Lock()
	defer vc.unlock()
	counts := map[string]int{}
	for _, view := range vc.views {
		for _, member := range view.object.View {
			counts[member.Type]++
		}
	}
	return counts
}

func (vc *VCenter) handleView(ctx *simulator.Context, obj mo.Reference, m *simulator.Method) soap.HasFault {
	view := vc.views[m.This]
	switch req := m.Body.(type) {
	case *types.CreateListView:
		body := obj.(*simulator.ViewManager).CreateListView(ctx, req).(*methods.CreateListViewBody)
		if body.Res != nil {
			view = &listView{session: ctx.Session.Key, object: ctx.Session.Get(body.Res.Returnval).(*simulator.ListView)}
			vc.views[body.Res.Returnval] = view
			vc.resetView(ctx, view, req.Obj)
		}
		return body
	case *types.DestroyView:
		delete(vc.views, m.This)
		vc.observer.mark(m.This)
	case *types.ModifyListView:
		if !vc.opts.StockStream {
			return &methods.ModifyListViewBody{Res: &types.ModifyListViewResponse{Returnval: vc.modifyView(ctx, view, req.Add, req.Remove)}}
		}
	case *types.ResetListView:
		if !vc.opts.StockStream {
			return &methods.ResetListViewBody{Res: &types.ResetListViewResponse{Returnval: vc.resetView(ctx, view, req.Obj)}}
		}
	}
	return nil
}

func (vc *VCenter) resetView(ctx *simulator.Context, view *listView, members []ref) (unresolved []ref) {
	view.members, view.object.View = map[ref]bool{}, nil
	return vc.modifyView(ctx, view, members, nil)
}

func (vc *VCenter) modifyView(ctx *simulator.Context, view *listView, add, remove []ref) (unresolved []ref) {
	for _, r := range add {
		if ctx.Session.Get(r) == nil {
			unresolved = append(unresolved, r)
		} else if !view.members[r] {
			view.members[r] = true
			view.object.View = append(view.object.View, r)
		}
	}
	for _, r := range remove {
		delete(view.members, r)
	}
	view.object.View = slices.DeleteFunc(view.object.View, func(r ref) bool { return !view.members[r] })
	vc.observer.mark(view.object.Self)
	return unresolved
}

func (vc *VCenter) dropFromViews(r ref) {
	for _, view := range vc.views {
		if view.members[r] && !vc.opts.StockStream {
			vc.modifyView(nil, view, nil, []ref{r})
		}
	}
}
