package vcenter

// One property filter: which objects it selects, and how they differ from what its client was last told.

import (
	"cmp"
	"maps"
	"reflect"
	"slices"

	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/methods"
	"github.com/vmware/govmomi/vim25/types"
)

type filter struct {
	self     ref
	spec     types.PropertyFilterSpec
	roots    map[ref]bool
	deep     bool // its traversal goes further than a ListView's members, so any change may alter the selection
	reselect bool
	selected map[ref]bool
	dirty    map[ref]bool
	sent     map[ref]map[string]any
}

func newFilter(ctx *simulator.Context, self ref, spec types.PropertyFilterSpec) *filter {
	f := &filter{self: self, spec: spec, roots: map[ref]bool{}}
	for _, root := range spec.ObjectSet {
		if ctx.Session.Get(root.Obj) == nil && !isTrue(spec.ReportMissingObjectsInResults) {
			throwNotFound(root.Obj)
		}
		f.roots[root.Obj] = true
		for _, selection := range root.SelectSet {
			step, ok := selection.(*types.TraversalSpec)
			f.deep = f.deep || !ok || root.Obj.Type != "ListView" || step.Type != "ListView" || step.Path != "view" || len(step.SelectSet) > 0 || isTrue(step.Skip)
		}
	}
	f.restart()
	return f
}

func isTrue(b *bool) bool { return b != nil && *b }

func (f *filter) restart() {
	f.reselect, f.selected, f.dirty, f.sent = true, nil, map[ref]bool{}, map[ref]map[string]any{}
}

// notice reports whether there may be something to send.
func (f *filter) notice(changed map[ref]bool) bool {
	for r := range changed {
		f.reselect = f.reselect || f.deep || f.roots[r]
		if f.selected[r] {
			f.dirty[r] = true
		}
	}
	return f.reselect || len(f.dirty) > 0
}

func (f *filter) selection(ctx *simulator.Context) map[ref]bool {
	selected := map[ref]bool{}
	if f.deep {
		var kinds []types.PropertySpec
		for _, p := range f.spec.PropSet {
			kinds = append(kinds, types.PropertySpec{Type: p.Type})
		}
		for _, content := range retrieve(ctx, kinds, f.spec.ObjectSet) {
			selected[content.Obj] = true
		}
		return selected
	}
	for _, root := range f.spec.ObjectSet {
		if !isTrue(root.Skip) {
			selected[root.Obj] = true
		}
		if view, ok := ctx.Session.Get(root.Obj).(*simulator.ListView); ok && len(root.SelectSet) > 0 {
			for _, member := range view.View {
				selected[member] = true
			}
		}
	}
	return selected
}

func retrieve(ctx *simulator.Context, properties []types.PropertySpec, objects []types.ObjectSpec) []types.ObjectContent {
	spec := types.PropertyFilterSpec{PropSet: properties, ObjectSet: objects, ReportMissingObjectsInResults: types.NewBool(true)}
	body := new(simulator.PropertyCollector).RetrievePropertiesEx(ctx, &types.RetrievePropertiesEx{SpecSet: []types.PropertyFilterSpec{spec}})
	if fault := body.Fault(); fault != nil {
		throwStock("WaitForUpdatesEx", fault.VimFault().(types.BaseMethodFault))
	}
	return body.(*methods.RetrievePropertiesExBody).Res.Returnval.Objects
}

// updates returns at most limit of them; the rest stay dirty.
func (f *filter) updates(ctx *simulator.Context, limit int, quirks Quirks) (updates []types.ObjectUpdate) {
	if f.reselect {
		now := f.selection(ctx)
		for r := range now {
			if !f.selected[r] {
				f.dirty[r] = true
			}
		}
		for r := range f.selected {
			if !now[r] {
				f.dirty[r] = true
			}
		}
		f.selected, f.reselect = now, false
	}
	for _, r := range slices.SortedFunc(maps.Keys(f.dirty), compareRefs) {
		if len(updates) == limit {
			break
		}
		delete(f.dirty, r)
		if update := f.update(ctx, r); update != nil {
			quirks.reportKeys(ctx, update)
			updates = append(updates, *update)
		}
	}
	return updates
}

// compareRefs orders by type, then by age.
func compareRefs(a, b ref) int {
	return cmp.Or(cmp.Compare(a.Type, b.Type), cmp.Compare(len(a.Value), len(b.Value)), cmp.Compare(a.Value, b.Value))
}

func (f *filter) update(ctx *simulator.Context, r ref) *types.ObjectUpdate {
	old, known := f.sent[r]
	var contents []types.ObjectContent
	if f.selected[r] {
		contents = retrieve(ctx, f.spec.PropSet, []types.ObjectSpec{{Obj: r}})
	}
	if len(contents) == 0 {
		delete(f.sent, r)
		if known {
			return &types.ObjectUpdate{Kind: types.ObjectUpdateKindLeave, Obj: r}
		}
		return nil
	}
	// A property that is unset is reported as an assignment without a value.
	now := map[string]any{}
	for name := range old {
		now[name] = nil
	}
	for _, p := range f.spec.PropSet {
		if p.Type == r.Type {
			for _, name := range p.PathSet {
				now[name] = nil
			}
		}
	}
	for _, missing := range contents[0].MissingSet {
		throw(&types.InvalidProperty{Name: missing.Path}, "%s has no property '%s'.", r.Type, missing.Path)
	}
	for _, p := range contents[0].PropSet {
		now[p.Name] = p.Val
	}
	f.sent[r] = now
	update := &types.ObjectUpdate{Kind: types.ObjectUpdateKindEnter, Obj: r}
	for _, name := range slices.Sorted(maps.Keys(now)) {
		if !known || !reflect.DeepEqual(old[name], now[name]) {
			update.ChangeSet = append(update.ChangeSet, types.PropertyChange{Name: name, Op: types.PropertyChangeOpAssign, Val: now[name]})
		}
	}
	if known {
		if len(update.ChangeSet) == 0 {
			return nil
		}
		update.Kind = types.ObjectUpdateKindModify
	}
	return update
}
