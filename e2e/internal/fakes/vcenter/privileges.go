package vcenter

// The privileges that VMware's API reference gives for each call and each element of a spec, enforced at the front.

import (
	"cmp"
	"slices"
	"strings"

	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/methods"
	"github.com/vmware/govmomi/vim25/soap"
	"github.com/vmware/govmomi/vim25/types"
)

// A Role is what the accounts may do. They may read everything that is not Invisible.
type Role struct {
	// Privileges has those on each type of object. A port group counts as a "Network", a standalone host as a
	// "ClusterComputeResource", and the services that belong to no object as "Root".
	Privileges map[string][]string `json:"privileges"`
	// Invisible has the IDs of the objects on which the accounts have the role No Access.
	Invisible []string `json:"invisible"`
}

// SetRole limits every account. Without a role they are administrators.
func (vc *VCenter) SetRole(role *Role) { vc.role.Store(role) }

func (r *Role) grants(on ref, privilege string) bool {
	kind := cmp.Or(map[string]string{
		"DistributedVirtualPortgroup": "Network", "OpaqueNetwork": "Network", "ComputeResource": "ClusterComputeResource",
		"CryptoManagerKmip": "Root",
	}[on.Type], on.Type)
	if on.Value == "group-d1" {
		kind = "Root"
	}
	return !slices.Contains(r.Invisible, on.Value) && slices.Contains(r.Privileges[kind], privilege)
}

func (r *Role) require(on ref, privileges ...string) {
	for _, privilege := range privileges {
		if !r.grants(on, privilege) {
			panic(Fault{Privilege: privilege}.failure(on))
		}
	}
}

func (r *Role) requireIfSet(on ref, privileges ...string) {
	if r != nil {
		r.require(on, privileges...)
	}
}

// refusesService returns the failure of a PBM or REST call that the role does not allow.
func (r *Role) refusesService(method string) *failure {
	switch {
	case r == nil:
		return nil
	case strings.HasPrefix(method, "Pbm") && method != "PbmRetrieveServiceContent":
		return try(func() { r.require(ref{Type: "Root"}, "StorageProfile.View") })
	case strings.Contains(method, "tag-association") && strings.Contains(method, "action=attach"):
		return try(func() {
			r.require(ref{Type: "Tag"}, "InventoryService.Tagging.AttachTag")
			r.require(ref{Type: "VirtualMachine"}, "InventoryService.Tagging.ObjectAttachable")
		})
	case strings.Contains(method, "/cluster/modules") && !strings.HasPrefix(method, "GET"):
		return try(func() { r.require(ref{Type: "ClusterComputeResource"}, "Host.Inventory.EditCluster") })
	}
	return nil
}

var methodPrivileges = map[string]string{
	"PowerOnVM_Task":                  "VirtualMachine.Interact.PowerOn",
	"PowerOffVM_Task":                 "VirtualMachine.Interact.PowerOff",
	"ShutdownGuest":                   "VirtualMachine.Interact.PowerOff",
	"Destroy_Task":                    "VirtualMachine.Inventory.Delete",
	"UpgradeVM_Task":                  "VirtualMachine.Config.UpgradeVirtualHardware",
	"RemoveAllSnapshots_Task":         "VirtualMachine.State.RemoveSnapshot",
	"ReconfigureComputeResource_Task": "Host.Inventory.EditCluster",
	"CreateFolder":                    "Folder.Create",
	"UnregisterAndDestroy_Task":       "Folder.Delete",
	"CreateSnapshot_Task":             "VirtualMachine.State.CreateSnapshot",
	"MarkAsTemplate":                  "VirtualMachine.Provisioning.MarkAsTemplate",
	"GenerateKey":                     "Cryptographer.ManageKeys",
}

// authorize throws if the role does not allow a call, and answers those whose result depends on it.
func (r *Role) authorize(ctx *simulator.Context, m *simulator.Method) soap.HasFault {
	if privilege, known := methodPrivileges[m.Name]; known {
		r.require(m.This, privilege)
	}
	switch req := m.Body.(type) {
	case *types.CloneVM_Task:
		r.authorizeClone(ctx, req)
	case *types.ReconfigVM_Task:
		r.authorizeConfig(req.This, get[*simulator.VirtualMachine](ctx, req.This), req.Spec)
	case *types.SetField:
		r.require(req.Entity, "Global.SetCustomField")
	case *types.HasPrivilegeOnEntities:
		answer := new(types.HasPrivilegeOnEntitiesResponse)
		for _, entity := range req.Entity {
			result := types.EntityPrivilege{Entity: entity}
			for _, privilege := range req.PrivId {
				result.PrivAvailability = append(result.PrivAvailability, types.PrivilegeAvailability{PrivId: privilege, IsGranted: r.grants(entity, privilege)})
			}
			answer.Returnval = append(answer.Returnval, result)
		}
		return &methods.HasPrivilegeOnEntitiesBody{Res: answer}
	case *types.RetrievePropertiesEx:
		if len(r.Invisible) > 0 {
			return r.withoutInvisible(ctx.Session.Get(req.This).(*simulator.PropertyCollector).RetrievePropertiesEx(ctx, req))
		}
	}
	return nil
}

func (r *Role) authorizeClone(ctx *simulator.Context, req *types.CloneVM_Task) {
	source := get[*simulator.VirtualMachine](ctx, req.This)
	if source.Config.Template {
		r.require(req.This, "VirtualMachine.Provisioning.DeployTemplate")
	} else {
		r.require(req.This, "VirtualMachine.Provisioning.Clone")
	}
	r.require(req.Folder, "VirtualMachine.Inventory.CreateFromExisting")
	r.require(*cmp.Or(req.Spec.Location.Pool, &ref{Type: "ResourcePool"}), "Resource.AssignVMToPool")
	r.require(*cmp.Or(req.Spec.Location.Datastore, &ref{Type: "Datastore"}), "Datastore.AllocateSpace")
	if config := req.Spec.Config; config != nil {
		r.authorizeConfig(req.Folder, source, *config)
		if config.Crypto != nil {
			r.require(req.This, "Cryptographer.Clone")
			r.require(req.Folder, "Cryptographer.Encrypt", "Cryptographer.EncryptNew")
			r.require(ref{Type: "ClusterComputeResource"}, "Cryptographer.RegisterHost")
		}
	}
}

// authorizeConfig checks a change to vm, or to a clone of it, whose privileges are those on the folder.
func (r *Role) authorizeConfig(on ref, vm *simulator.VirtualMachine, spec types.VirtualMachineConfigSpec) {
	for _, need := range []struct {
		applies   bool
		privilege string
	}{
		{spec.InstanceUuid != "" || spec.Flags != nil || spec.NestedHVEnabled != nil, "VirtualMachine.Config.Settings"},
		{spec.NumCPUs != 0, "VirtualMachine.Config.CPUCount"},
		{spec.MemoryMB != 0, "VirtualMachine.Config.Memory"},
		{spec.Annotation != "", "VirtualMachine.Config.Annotation"},
		{len(spec.ExtraConfig) > 0, "VirtualMachine.Config.AdvancedConfig"},
		{spec.CpuAllocation != nil || spec.MemoryAllocation != nil || spec.MemoryReservationLockedToMax != nil, "VirtualMachine.Config.Resource"},
		// CAPV sends this with every clone, under published roles that lack the privilege.
		{isTrue(spec.VAppConfigRemoved) && vm.Config.VAppConfig != nil, "VApp.ApplicationConfig"},
	} {
		if need.applies {
			r.require(on, need.privilege)
		}
	}
	for _, change := range spec.DeviceChange {
		if c := change.GetVirtualDeviceConfigSpec(); c.Device != nil {
			r.authorizeDevice(on, c, deviceOf(vm, c.Device.GetVirtualDevice().Key))
		}
	}
}

func (r *Role) authorizeDevice(on ref, c *types.VirtualDeviceConfigSpec, old types.BaseVirtualDevice) {
	disk, isDisk := c.Device.(*types.VirtualDisk)
	adds, removes := c.Operation == types.VirtualDeviceConfigSpecOperationAdd, c.Operation == types.VirtualDeviceConfigSpecOperationRemove
	switch {
	case !adds && !removes:
		r.require(on, "VirtualMachine.Config.EditDevice")
		if was, ok := old.(*types.VirtualDisk); ok && isDisk && disk.CapacityInKB > was.CapacityInKB {
			r.require(on, "VirtualMachine.Config.DiskExtend")
		}
	case !isDisk:
		r.require(on, "VirtualMachine.Config.AddRemoveDevice")
	case removes:
		r.require(on, "VirtualMachine.Config.RemoveDisk")
	case c.FileOperation == types.VirtualDeviceConfigSpecFileOperationCreate:
		r.require(on, "VirtualMachine.Config.AddNewDisk")
	default:
		r.require(on, "VirtualMachine.Config.AddExistingDisk")
	}
	if _, isCard := c.Device.(types.BaseVirtualEthernetCard); isCard && adds {
		r.require(ref{Type: "Network"}, "Network.Assign")
	}
	if adds && c.Device.GetVirtualDevice().Connectable != nil {
		r.require(on, "VirtualMachine.Interact.DeviceConnection")
	}
}

// withoutInvisible takes the invisible objects out of a reply, and each property that is a reference to one.
func (r *Role) withoutInvisible(body soap.HasFault) soap.HasFault {
	if reply := body.(*methods.RetrievePropertiesExBody).Res; reply != nil && reply.Returnval != nil {
		page := reply.Returnval
		page.Objects = slices.DeleteFunc(page.Objects, func(o types.ObjectContent) bool { return slices.Contains(r.Invisible, o.Obj.Value) })
		for i := range page.Objects {
			page.Objects[i].PropSet = slices.DeleteFunc(page.Objects[i].PropSet, func(p types.DynamicProperty) bool {
				target, _ := p.Val.(ref)
				if pointer, ok := p.Val.(*ref); ok {
					target = *pointer
				}
				return slices.Contains(r.Invisible, target.Value)
			})
		}
	}
	return body
}
