package vcenter

// Content libraries. vcsim's own drop a deployment's Notes, never change an item's version and deploy in no time.
// Requests and replies are govmomi's types.

import (
	"bytes"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vapi/library"
	vapi "github.com/vmware/govmomi/vapi/vcenter"
	"github.com/vmware/govmomi/vim25/types"
)

// The Request.Method of each kind of deployment. A BlockTask fault holds one at DeployedPercent.
const (
	DeployOVF       = "POST /rest/com/vmware/vcenter/ovf/library-item/{id}?action=deploy"
	DeployTemplate  = "POST /rest/vcenter/vm-template/library-items/{id}?action=deploy"
	DeployedPercent = 40
)

// PublishItem adds an item of the type "ovf", "vm-template" or another, and its library, or gives it a new version.
// What it deploys is like Template, with the version under VersionKey in its extraConfig.
func (vc *VCenter) PublishItem(libraryName, name, kind string) {
	vc.mu.Lock()
	defer vc.unlock()
	at := slices.IndexFunc(vc.items, func(item library.Item) bool { return item.LibraryID == libraryName && item.Name == name })
	if at < 0 {
		at, vc.items = len(vc.items), append(vc.items, library.Item{ID: uuid.NewString(), LibraryID: libraryName, Name: name, Type: kind})
	}
	version, _ := strconv.Atoi(vc.items[at].ContentVersion)
	vc.items[at].ContentVersion = strconv.Itoa(version + 1)
}

// VersionKey shows which version of an item a VM descends from.
const VersionKey = "example.version"

// serveLibrary returns nil for a call that is not about libraries, and for one without a session, which vcsim refuses.
func (vc *VCenter) serveLibrary(r *http.Request, method string, body []byte, c *call) *httptest.ResponseRecorder {
	if _, loggedIn := vc.accounts.restLogins.Load(r.Header.Get(restToken)); !loggedIn || !strings.Contains(method, "library") {
		return nil
	}
	var value any
	var deployed chan *failure
	reply := httptest.NewRecorder()
	failed, _ := vc.do(func(ctx *simulator.Context) {
		id := strings.TrimPrefix(path.Base(r.URL.Path), "id:")
		switch method {
		case "POST /rest/com/vmware/content/library?action=find":
			name := decodeStrictly[struct{ Spec library.Find }](body).Spec.Name
			value = vc.findItems(func(item library.Item) (string, bool) { return item.LibraryID, item.LibraryID == name })
		case "POST /rest/com/vmware/content/library/item?action=find":
			spec := decodeStrictly[struct{ Spec library.FindItem }](body).Spec
			value = vc.findItems(func(item library.Item) (string, bool) {
				return item.ID, item.LibraryID == spec.LibraryID && item.Name == spec.Name
			})
		case "GET /rest/com/vmware/content/library/item/{id}":
			value = vc.item(id, "")
		case "POST /rest/com/vmware/vcenter/ovf/library-item/{id}?action=filter":
			decodeStrictly[vapi.FilterRequest](body)
			value = vapi.FilterResponse{Name: vc.item(id, library.ItemTypeOVF).Name, Networks: []string{"nic0"}}
		case DeployOVF:
			d := decodeStrictly[vapi.Deploy](body)
			vc.role.Load().requireIfSet(ref{Type: "ResourcePool"}, "VApp.Import")
			vc.role.Load().requireIfSet(ref{Type: "Folder"}, "VirtualMachine.Config.AddNewDisk")
			to := library.Placement{Folder: d.Target.FolderID, ResourcePool: d.Target.ResourcePoolID, Host: d.Target.HostID}
			deployed = vc.deploy(ctx, c, vc.item(id, library.ItemTypeOVF), d.Name, d.Annotation, to, d.DefaultDatastoreID)
			value = vapi.Deployment{Succeeded: true}
		case DeployTemplate:
			d := decodeStrictly[struct{ Spec vapi.DeployTemplate }](body).Spec
			deployed = vc.deploy(ctx, c, vc.item(id, library.ItemTypeVMTX), d.Name, d.Description, *d.Placement, d.DiskStorage.Datastore)
		default:
			throw(new(types.NotFound), "%s is not modelled", method)
		}
	}).(*failure)
	if deployed != nil {
		select {
		case failed = <-deployed:
		case <-r.Context().Done(): // the deployment goes on
		}
	}
	if failed != nil {
		refuseREST(reply, failed)
	} else {
		_ = json.NewEncoder(reply).Encode(map[string]any{"value": value})
	}
	return reply
}

func decodeStrictly[T any](body []byte) (value T) {
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	check(decoder.Decode(&value))
	return value
}

func (vc *VCenter) findItems(match func(library.Item) (id string, ok bool)) []string {
	ids := []string{}
	for _, item := range vc.items {
		if id, ok := match(item); ok && !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	return ids
}

// item throws unless the item exists and, if a kind is given, is of that kind.
func (vc *VCenter) item(id, kind string) library.Item {
	at := slices.IndexFunc(vc.items, func(item library.Item) bool { return item.ID == id && (kind == "" || item.Type == kind) })
	if at < 0 {
		throw(new(types.NotFound), "There is no such library item: %s", id)
	}
	return vc.items[at]
}

// deploy lists the VM at once, with a running task and without its Notes. The channel gets the outcome.
func (vc *VCenter) deploy(ctx *simulator.Context, c *call, item library.Item, name, notes string, to library.Placement, datastore string) chan *failure {
	spec := machineSpec(name, TemplateDiskGiB)
	spec.ExtraConfig = []types.BaseOptionValue{&types.OptionValue{Key: VersionKey, Value: item.ContentVersion}}
	var host *ref
	if to.Host != "" {
		host = &ref{Type: "HostSystem", Value: to.Host}
	}
	folder, pool := get[*simulator.Folder](ctx, ref{Type: "Folder", Value: to.Folder}), ref{Type: "ResourcePool", Value: to.ResourcePool}
	requireHostWithoutDRS(ctx, pool, host)
	vm := vc.createVM(ctx, folder, pool, host, get[*simulator.Datastore](ctx, ref{Type: "Datastore", Value: datastore}), spec)

	task := new(simulator.Task)
	task.Self = ref{Type: "Task", Value: "task-" + strconv.Itoa(1_000_000+vc.next())}
	task.Info = types.TaskInfo{
		Key: task.Self.Value, Task: task.Self, DescriptionId: "ResourcePool.ImportVAppLRO", Entity: &vm.Self,
		State: types.TaskInfoStateRunning, Progress: DeployedPercent, QueueTime: time.Now(), Reason: new(types.TaskReasonSystem),
	}
	ctx.Map.Put(task)
	vc.unfinished[vm.Self] = task.Self
	outcome := make(chan *failure, 1)
	vc.later(vc.opts.CloneTime, c.gate, func(ctx *simulator.Context) {
		delete(vc.unfinished, vm.Self)
		vc.forgetTask(ctx, task)
		if c.failTask != nil {
			vc.destroy(ctx, vm)
		} else {
			set(ctx, vm, "config.annotation", notes)
		}
		outcome <- c.failTask
	})
	return outcome
}
