package vcenter

// Storage policies. vcsim's are compatible with every datastore and attached to nothing.

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/vmware/govmomi/pbm/methods"
	pbm "github.com/vmware/govmomi/pbm/types"
	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/soap"
	"github.com/vmware/govmomi/vim25/types"
)

// vmHome stands for a VM's own files where a disk's key is expected.
const vmHome = -1

type policy struct {
	id, name   string
	datastores []string // names; empty for all
}

// AddStoragePolicy adds a policy that only the named datastores satisfy, or all if none is named. It returns its ID.
func (vc *VCenter) AddStoragePolicy(name string, datastores ...string) string {
	vc.mu.Lock()
	defer vc.unlock()
	return vc.addPolicy(name, datastores...)
}

func (vc *VCenter) addPolicy(name string, datastores ...string) string {
	id := uuid.NewString()
	vc.policies = append(vc.policies, policy{id, name, datastores})
	return id
}

func (vc *VCenter) policy(id string) policy {
	i := slices.IndexFunc(vc.policies, func(p policy) bool { return p.id == id })
	if i < 0 {
		throw(&types.InvalidArgument{InvalidProperty: "profileId"}, "No storage policy has the ID '%s'.", id)
	}
	return vc.policies[i]
}

// policyName is that of the policy attached to a disk or to vmHome, or empty.
func (vc *VCenter) policyName(vm ref, key int32) string {
	if id := vc.attached[vm][key]; id != "" {
		return vc.policy(id).name
	}
	return ""
}

// policiesAfter is what a VM's associations become if spec is applied.
func (vc *VCenter) policiesAfter(vm *simulator.VirtualMachine, spec types.VirtualMachineConfigSpec) map[int32]string {
	attached := map[int32]string{}
	maps.Copy(attached, vc.attached[vm.Self])
	attach := func(key int32, profiles []types.BaseVirtualMachineProfileSpec) {
		for _, profile := range profiles {
			if defined, ok := profile.(*types.VirtualMachineDefinedProfileSpec); ok {
				attached[key] = vc.policy(defined.ProfileId).id
			} else {
				delete(attached, key)
			}
		}
	}
	attach(vmHome, spec.VmProfile)
	for _, change := range spec.DeviceChange {
		c := change.GetVirtualDeviceConfigSpec()
		if c.Operation == types.VirtualDeviceConfigSpecOperationRemove {
			delete(attached, c.Device.GetVirtualDevice().Key)
		}
		attach(c.Device.GetVirtualDevice().Key, c.Profile)
	}
	return attached
}

func (vc *VCenter) handlePBM(_ *simulator.Context, m *simulator.Method) soap.HasFault {
	const storage, requirement = string(pbm.PbmProfileResourceTypeEnumSTORAGE), string(pbm.PbmProfileCategoryEnumREQUIREMENT)
	switch req := m.Body.(type) {
	case *pbm.PbmQueryProfile:
		res := new(pbm.PbmQueryProfileResponse)
		for _, p := range vc.policies {
			if req.ResourceType.ResourceType == storage && (req.ProfileCategory == "" || req.ProfileCategory == requirement) {
				res.Returnval = append(res.Returnval, pbm.PbmProfileId{UniqueId: p.id})
			}
		}
		return &methods.PbmQueryProfileBody{Res: res}
	case *pbm.PbmRetrieveContent:
		res := new(pbm.PbmRetrieveContentResponse)
		for _, id := range req.ProfileIds {
			res.Returnval = append(res.Returnval, &pbm.PbmCapabilityProfile{
				PbmProfile:      pbm.PbmProfile{ProfileId: id, Name: vc.policy(id.UniqueId).name, CreationTime: time.Now(), LastUpdatedTime: time.Now()},
				ProfileCategory: requirement,
				ResourceType:    pbm.PbmProfileResourceType{ResourceType: storage},
				Constraints:     new(pbm.PbmCapabilityConstraints),
			})
		}
		return &methods.PbmRetrieveContentBody{Res: res}
	case *pbm.PbmQueryAssociatedProfile:
		return &methods.PbmQueryAssociatedProfileBody{Res: &pbm.PbmQueryAssociatedProfileResponse{Returnval: vc.associated(req.Entity)}}
	case *pbm.PbmQueryAssociatedProfiles:
		res := new(pbm.PbmQueryAssociatedProfilesResponse)
		for _, entity := range req.Entities {
			res.Returnval = append(res.Returnval, pbm.PbmQueryProfileResult{Object: entity, ProfileId: vc.associated(entity)})
		}
		return &methods.PbmQueryAssociatedProfilesBody{Res: res}
	case *pbm.PbmCheckRequirements:
		return &methods.PbmCheckRequirementsBody{Res: &pbm.PbmCheckRequirementsResponse{Returnval: vc.checkRequirements(req)}}
	}
	return nil
}

func (vc *VCenter) associated(entity pbm.PbmServerObjectRef) []pbm.PbmProfileId {
	vm, disk, _ := strings.Cut(entity.Key, ":")
	key, err := strconv.ParseInt(disk, 10, 32)
	if entity.ObjectType == string(pbm.PbmObjectTypeVirtualMachine) {
		key = vmHome
	} else if entity.ObjectType != string(pbm.PbmObjectTypeVirtualDiskId) || err != nil {
		throw(&types.InvalidArgument{InvalidProperty: "entity"}, "'%s' is not a VM or a disk of one.", entity.Key)
	}
	if id := vc.attached[vmRef(vm)][int32(key)]; id != "" {
		return []pbm.PbmProfileId{{UniqueId: id}}
	}
	return nil
}

func (vc *VCenter) checkRequirements(req *pbm.PbmCheckRequirements) (results []pbm.PbmPlacementCompatibilityResult) {
	ctx, hubs := vc.context(), req.HubsToSearch
	if len(hubs) == 0 {
		for _, datastore := range ctx.Map.All("Datastore") {
			hubs = append(hubs, pbm.PbmPlacementHub{HubType: "Datastore", HubId: datastore.Reference().Value})
		}
	}
	for _, hub := range hubs {
		name := get[*simulator.Datastore](ctx, ref{Type: hub.HubType, Value: hub.HubId}).Name
		result := pbm.PbmPlacementCompatibilityResult{Hub: hub}
		for _, requirement := range req.PlacementSubjectRequirement {
			profile, ok := requirement.(*pbm.PbmPlacementCapabilityProfileRequirement)
			if !ok {
				continue
			}
			if p := vc.policy(profile.ProfileId.UniqueId); len(p.datastores) > 0 && !slices.Contains(p.datastores, name) {
				result.Error = append(result.Error, types.LocalizedMethodFault{
					Fault: &pbm.PbmCompatibilityCheckFault{Hub: hub}, LocalizedMessage: "Datastore does not match current VM policy.",
				})
			}
		}
		results = append(results, result)
	}
	return results
}
