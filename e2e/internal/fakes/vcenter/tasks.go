package vcenter

// Tasks: they run for a while, may be blocked or failed, and take effect when they end.

import (
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/soap"
	"github.com/vmware/govmomi/vim25/types"
	"github.com/vmware/govmomi/vim25/xml"
)

// Task is one that was started through the front. ShutdownGuest, which has no task, is listed too, without an ID.
type Task struct {
	ID     string `json:"id"`
	Method string `json:"method"` // such as "CloneVM_Task"
	Entity string `json:"entity"` // the ID of the object called; for a clone, the template
	Name   string `json:"name"`   // that object's name; for a clone, the new VM's
	State  string `json:"state"`  // "running", "success" or "error"
	Error  string `json:"error"`
	// OnlyCustody is set for a reconfiguration of nothing but the keys in which providers settle whose VM it is.
	OnlyCustody bool `json:"onlyCustody,omitempty"`
}

func changesOnlyCustody(request any) bool {
	reconfigure, ok := request.(*types.ReconfigVM_Task)
	if !ok || !reflect.DeepEqual(reconfigure.Spec, types.VirtualMachineConfigSpec{ExtraConfig: reconfigure.Spec.ExtraConfig}) {
		return false
	}
	return !slices.ContainsFunc(reconfigure.Spec.ExtraConfig, func(option types.BaseOptionValue) bool {
		return !slices.Contains([]string{"capv-rs.owner", "capv-rs.request", "capv-rs.refused"}, option.GetOptionValue().Key)
	})
}

type taskLog struct {
	entries       []Task
	running, peak int
}

// Tasks lists the tasks started through the front, oldest first. With methods, it lists only those.
func (vc *VCenter) Tasks(methods ...string) []Task {
	vc.mu.Lock()
	defer vc.unlock()
	return slices.DeleteFunc(append([]Task{}, vc.tasks.entries...), func(t Task) bool {
		return len(methods) > 0 && !slices.Contains(methods, t.Method)
	})
}

// PeakRunningTasks is the most of those tasks that ever ran at once.
func (vc *VCenter) PeakRunningTasks() int {
	vc.mu.Lock()
	defer vc.unlock()
	return vc.tasks.peak
}

// ForgetTasks removes the finished tasks from vCenter, as time does. They stay in Tasks.
func (vc *VCenter) ForgetTasks() {
	vc.mu.Lock()
	defer vc.unlock()
	ctx := vc.context()
	for _, obj := range ctx.Map.AllReference("Task") {
		if task := obj.(*simulator.Task); task.Info.CompleteTime != nil {
			vc.forgetTask(ctx, task)
		}
	}
}

func (vc *VCenter) forgetTask(ctx *simulator.Context, task *simulator.Task) {
	if entity, ok := ctx.Map.Get(*task.Info.Entity).(mo.Entity); ok {
		set(ctx, entity, "recentTask", without(entity.Entity().RecentTask, task.Self))
	}
	manager := get[*simulator.TaskManager](ctx, *vc.model.ServiceContent.TaskManager)
	set(ctx, manager, "recentTask", without(manager.RecentTask, task.Self))
	ctx.Map.Remove(ctx, task.Self)
}

var descriptions = map[string]string{
	"CloneVM_Task":                    "clone",
	"PowerOnVM_Task":                  "powerOn",
	"PowerOffVM_Task":                 "powerOff",
	"ReconfigVM_Task":                 "reconfigure",
	"UpgradeVM_Task":                  "upgradeVirtualHardware",
	"ReconfigureComputeResource_Task": "reconfigureEx",
}

// taskBody is the reply of any method that starts a task.
type taskBody struct{ Res *taskResponse }

func (*taskBody) Fault() *soap.Fault { return nil }

type taskResponse struct {
	method string
	task   ref
}

func (r *taskResponse) MarshalXML(e *xml.Encoder, start xml.StartElement) error {
	start.Name.Local = r.method + "Response"
	return e.EncodeElement(struct {
		Task ref `xml:"returnval"`
	}{r.task}, start)
}

func (vc *VCenter) startTask(ctx *simulator.Context, m *simulator.Method) soap.HasFault {
	c, request, this, now := vc.call, m.Body, m.This, time.Now()
	id := "task-" + strconv.Itoa(1_000_000+vc.next()) // clear of vcsim's own
	description, known := descriptions[m.Name]
	if !known {
		description = strings.ToLower(m.Name[:1]) + strings.TrimSuffix(m.Name[1:], "_Task")
	}
	task := new(simulator.Task)
	task.Self = ref{Type: "Task", Value: id}
	task.Info = types.TaskInfo{
		Key: id, Task: task.Self, Name: m.Name, DescriptionId: this.Type + "." + description, Entity: &this,
		State: types.TaskInfoStateRunning, QueueTime: now, StartTime: &now,
		Reason: &types.TaskReasonUser{UserName: ctx.Session.UserName},
	}
	if entity, ok := ctx.Map.Get(this).(mo.Entity); ok {
		task.Info.EntityName = entity.Entity().Name
	}
	entry, delay := Task{ID: id, Method: m.Name, Entity: this.Value, Name: task.Info.EntityName, State: "running"}, vc.opts.TaskTime
	entry.OnlyCustody = changesOnlyCustody(request)
	finish := func(ctx *simulator.Context, failed *failure) (result any, _ *failure) {
		if failed == nil {
			failed = try(func() { result = vc.execute(ctx, this, request) })
		}
		return result, failed
	}
	if clone, ok := request.(*types.CloneVM_Task); ok {
		checkCloneTargets(ctx, clone)
		entry.Name, delay = clone.Name, vc.opts.CloneTime
		if vc.opts.ShowUnfinishedClones {
			finish = vc.beginClone(ctx, task.Self, clone)
		}
	}
	ctx.Map.Put(task)

	log, index := &vc.tasks, len(vc.tasks.entries)
	if c.viaFront {
		log.entries = append(log.entries, entry)
		log.running++
		log.peak = max(log.peak, log.running)
	} else {
		delay = 0
	}
	vc.later(delay, c.gate, func(ctx *simulator.Context) {
		info, failed := task.Info, c.failTask
		info.Result, failed = finish(ctx, failed)
		info.State, info.CompleteTime = types.TaskInfoStateSuccess, types.NewTime(time.Now())
		if failed != nil {
			info.State, entry.Error = types.TaskInfoStateError, failed.message
			info.Error = &types.LocalizedMethodFault{Fault: failed.fault, LocalizedMessage: failed.message}
		}
		changes := []types.PropertyChange{
			{Name: "info.completeTime", Val: *info.CompleteTime}, {Name: "info.state", Val: info.State}, {Name: "info.result", Val: info.Result},
		}
		if info.Error != nil {
			changes = append(changes, types.PropertyChange{Name: "info.error", Val: *info.Error})
		}
		ctx.Map.AtomicUpdate(ctx, task, changes)
		if c.viaFront {
			entry.State = string(info.State)
			log.entries[index] = entry
			log.running--
		}
	})
	return &taskBody{&taskResponse{m.Name, task.Self}}
}

// execute does the work of a task.
func (vc *VCenter) execute(ctx *simulator.Context, this ref, request any) any {
	if vm, ok := ctx.Map.Get(this).(*simulator.VirtualMachine); ok {
		vc.checkState(vm, request)
		switch req := request.(type) {
		case *types.CloneVM_Task:
			return vc.clone(ctx, vm, req).Self
		case *types.ReconfigVM_Task:
			vc.reconfigure(ctx, vm, req.Spec)
			return nil
		case *types.Destroy_Task:
			vc.destroy(ctx, vm)
			return nil
		}
	}
	if _, ok := request.(*types.UnregisterAndDestroy_Task); ok {
		vc.unregisterAndDestroy(ctx, get[*simulator.Folder](ctx, this))
		return nil
	}
	return vc.invoke(ctx, request)
}
