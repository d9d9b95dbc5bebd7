package vcenter

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/vmware/govmomi/property"
	"github.com/vmware/govmomi/view"
	"github.com/vmware/govmomi/vim25/methods"
	"github.com/vmware/govmomi/vim25/types"
)

const stampPath = `config.extraConfig["capv-rs.stamp"]`

type watcher struct {
	*bed
	view      *view.ListView
	collector *property.Collector
	version   string
}

func (b *bed) watch(vms ...VM) *watcher {
	var members []ref
	for _, vm := range vms {
		members = append(members, vm.Ref())
	}
	w := &watcher{bed: b, view: must(view.NewManager(b.client.Client).CreateListView(b.ctx, members))}
	w.collector = must(b.client.PropertyCollector().Create(b.ctx))
	must(w.collector.CreateFilter(b.ctx, types.CreateFilter{Spec: types.PropertyFilterSpec{
		PropSet: []types.PropertySpec{{Type: "VirtualMachine", PathSet: []string{"name", stampPath}}},
		ObjectSet: []types.ObjectSpec{{
			Obj: w.view.Reference(), Skip: new(true), SelectSet: []types.BaseSelectionSpec{&types.TraversalSpec{Type: "ListView", Path: "view"}},
		}},
	}}))
	return w
}

func (w *watcher) wait(options *types.WaitOptions) (*types.UpdateSet, error) {
	res, err := methods.WaitForUpdatesEx(w.ctx, w.client, &types.WaitForUpdatesEx{This: w.collector.Reference(), Version: w.version, Options: options})
	if err != nil || res.Returnval == nil {
		return nil, err
	}
	w.version = res.Returnval.Version
	return res.Returnval, nil
}

// next renders the next updates as their kinds and values, such as "enter <nil> web".
func (w *watcher) next() string {
	var words []string
	for _, filter := range must(w.wait(nil)).FilterSet {
		for _, update := range filter.ObjectSet {
			words = append(words, string(update.Kind))
			for _, c := range update.ChangeSet {
				if option, ok := c.Val.(types.OptionValue); ok {
					c.Val = option.Value
				}
				words = append(words, fmt.Sprint(c.Val))
			}
		}
	}
	return strings.Join(words, " ")
}

func (w *watcher) openWait() <-chan error {
	done := background(func() error { _, err := w.wait(nil); return err })
	w.eventually("the wait is open", func() bool { return w.vc.Streams().Waiting == 1 })
	return done
}

func TestStreamSendsDifferences(t *testing.T) {
	b := newBed(t, Options{})
	web, db, stranger := b.foreign("web"), b.foreign("db"), b.foreign("stranger")
	w := b.watch(web)
	b.equal(w.next(), "enter <nil> web")
	unresolved := must(w.view.Add(b.ctx, []ref{web.Ref(), db.Ref(), vmRef("vm-999")}))
	b.equal([]any{unresolved, b.vc.ViewMembers()}, []any{[]ref{vmRef("vm-999")}, map[string]int{"VirtualMachine": 2}})
	b.equal(w.next(), "enter <nil> db")

	b.ok(b.vc.SetExtraConfig(web.ID, map[string]string{"capv-rs.stamp": "s1", "other": "x"}))
	b.equal(w.next(), "modify s1")
	var contents []types.ObjectContent
	b.ok(b.client.RetrieveOne(b.ctx, web.Ref(), []string{stampPath}, &contents))
	b.equal(contents[0].PropSet, []types.DynamicProperty{{Name: stampPath, Val: types.OptionValue{Key: "capv-rs.stamp", Value: "s1"}}})
	b.ok(b.vc.SetExtraConfig(web.ID, map[string]string{"capv-rs.stamp": ""}))
	b.equal(w.next(), "modify <nil>")

	b.ok(b.vc.Rename(stranger.ID, "renamed"))
	b.ok(b.vc.PowerOn(web.ID))
	b.equal(must(w.wait(&types.WaitOptions{MaxWaitSeconds: new(int32(0))})), (*types.UpdateSet)(nil))

	must(w.view.Remove(b.ctx, []ref{db.Ref()}))
	b.equal(w.next(), "leave")
	b.ok(b.vc.Hide(web.ID))
	b.equal([]any{w.next(), b.vc.ViewMembers()}, []any{"leave", map[string]int{}})
}

func TestStreamPagesAndChecksVersions(t *testing.T) {
	b := newBed(t, Options{})
	w := b.watch(b.foreign("a"), b.foreign("b"), b.foreign("c"))
	page := must(w.wait(&types.WaitOptions{MaxObjectUpdates: 2}))
	b.equal([]any{len(page.FilterSet[0].ObjectSet), page.Truncated}, []any{2, new(true)})
	b.equal(w.next(), "enter <nil> c")
	w.version = page.Version
	_, err := w.wait(nil)
	b.faults(err, &types.InvalidCollectorVersion{})
	w.version = ""
	b.equal(w.next(), "enter <nil> a enter <nil> b enter <nil> c")
}

func TestOpenWaitsEnd(t *testing.T) {
	b := newBed(t, Options{})
	w := b.watch(b.foreign("web"))
	w.next()
	done := w.openWait()
	b.ok(w.collector.CancelWaitForUpdates(b.ctx))
	b.faults(<-done, &types.RequestCanceled{})

	done = w.openWait()
	b.vc.CutConnections()
	<-done
	b.eventually("the wait ends with its client", func() bool { return b.vc.Streams() == StreamCounts{Collectors: 1} && b.vc.Connections() == 0 })
	b.eventually("the client has reconnected", func() bool { return b.ping(b.ctx) == nil })

	done = w.openWait()
	must(methods.DestroyPropertyCollector(b.ctx, b.client, &types.DestroyPropertyCollector{This: w.collector.Reference()}))
	b.faults(<-done, &types.RequestCanceled{})
	b.equal(b.vc.Streams(), StreamCounts{})

	w = b.watch(b.vm("web"))
	w.next()
	done = w.openWait()
	b.vc.ExpireSessions()
	b.faults(<-done, &types.NotAuthenticated{})
	b.equal([]any{b.vc.Streams(), b.vc.ViewMembers()}, []any{StreamCounts{}, map[string]int{}})
}

func TestStreamFollowsAContainerView(t *testing.T) {
	b := newBed(t, Options{})
	container := must(view.NewManager(b.client.Client).CreateContainerView(b.ctx, b.client.ServiceContent.RootFolder, []string{"VirtualMachine"}, true))
	filter := new(property.WaitFilter).Add(container.Reference(), "VirtualMachine", []string{"name"}, container.TraversalSpec())
	var sizes []int
	b.ok(property.WaitForUpdates(b.ctx, b.client.PropertyCollector(), filter, func(updates []types.ObjectUpdate) bool {
		if sizes = append(sizes, len(updates)); len(sizes) == 1 {
			b.foreign("web")
		}
		return len(sizes) == 2
	}))
	b.equal(sizes, []int{2, 1})
}

func TestCloseEndsOpenWaits(t *testing.T) {
	b := newBed(t, Options{})
	w := b.watch()
	w.next()
	done := w.openWait()
	b.vc.Close()
	err := <-done
	b.equal(err == nil || context.Cause(b.ctx) != nil, false)
}

func TestStockStream(t *testing.T) {
	b := newBed(t, Options{StockStream: true})
	vm := b.clone("web", types.VirtualMachineConfigSpec{})
	w := b.watch(vm)
	b.equal([]string{w.next(), w.version}, []string{"enter web <nil>", "-"})
	b.ok(b.vc.SetExtraConfig(vm.ID, map[string]string{"other": "x"}))
	b.ok(b.vc.Destroy(vm.ID))
	b.equal(w.next(), "leave")
}
