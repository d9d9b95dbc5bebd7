package vcenter

// DRS and Storage DRS, as far as they decide where a new VM goes.

import (
	"fmt"
	"os"
	"slices"

	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/methods"
	"github.com/vmware/govmomi/vim25/soap"
	"github.com/vmware/govmomi/vim25/types"
)

// SetDRS makes a compute cluster's DRS "off", "manual" or "fullyAutomated".
func (vc *VCenter) SetDRS(clusterPath, mode string) error {
	return vc.do(func(ctx *simulator.Context) {
		config := &find[*simulator.ClusterComputeResource](ctx, clusterPath).ConfigurationEx.(*types.ClusterConfigInfoEx).DrsConfig
		if config.Enabled = new(mode != "off"); mode != "off" {
			config.DefaultVmBehavior = types.DrsBehavior(mode)
		}
	})
}

// SetHostState makes a host "connected", "disconnected" or "inMaintenance".
func (vc *VCenter) SetHostState(hostPath, state string) error {
	return vc.do(func(ctx *simulator.Context) {
		runtime := &find[*simulator.HostSystem](ctx, hostPath).Runtime
		runtime.ConnectionState, runtime.InMaintenanceMode = types.HostSystemConnectionStateConnected, state == "inMaintenance"
		if state == "disconnected" {
			runtime.ConnectionState = types.HostSystemConnectionStateDisconnected
		}
	})
}

func requireHostWithoutDRS(ctx *simulator.Context, pool ref, host *ref) {
	if owner, ok := ctx.Map.Get(pool).(*simulator.ResourcePool); ok && host == nil {
		config, isCluster := computeOf(ctx, owner).ConfigurationEx.(*types.ClusterConfigInfoEx)
		if isCluster && !isTrue(config.DrsConfig.Enabled) {
			throw(&types.InvalidArgument{InvalidProperty: "spec.location.host"}, "A specified parameter was not correct: spec.location.host")
		}
	}
}

// SetStorageDRS turns a datastore cluster's on or off. It is on at first.
func (vc *VCenter) SetStorageDRS(podPath string, on bool) error {
	return vc.do(func(ctx *simulator.Context) {
		find[*simulator.StoragePod](ctx, podPath).PodStorageDrsEntry.StorageDrsConfig.PodConfig.Enabled = on
	})
}

// recommendDatastores prefers the members that were added last. vcsim checks the request, but recommends nothing
// for one that names only the datastore cluster, as govc's does.
func (vc *VCenter) recommendDatastores(ctx *simulator.Context, req *types.RecommendDatastores) soap.HasFault {
	if pod := req.StorageSpec.PodSelectionSpec.StoragePod; pod != nil {
		req.StorageSpec.PodSelectionSpec.InitialVmConfig = []types.VmPodConfigForPlacement{{StoragePod: *pod}}
	}
	result := vc.invoke(ctx, req).(types.StoragePlacementResult)
	slices.Reverse(result.Recommendations)
	return &methods.RecommendDatastoresBody{Res: &types.RecommendDatastoresResponse{Returnval: result}}
}

// MoveDisks moves a VM's disks to another datastore and renames them, as Storage DRS does. They keep their UUIDs.
func (vc *VCenter) MoveDisks(id, datastorePath string) error {
	return vc.withVM(id, func(ctx *simulator.Context, vm *simulator.VirtualMachine) {
		dc, to := datacenterOf(ctx, vm), find[*simulator.Datastore](ctx, datastorePath)
		devices := copyDevices(vm.Config.Hardware.Device)
		for _, device := range devices {
			if backing, ok := device.GetVirtualDevice().Backing.(*types.VirtualDiskFlatVer2BackingInfo); ok {
				moved := fmt.Sprintf("[%s] moved-%d.vmdk", to.Name, vc.next())
				check(os.Rename(localPath(ctx, dc, backing.FileName), localPath(ctx, dc, moved)))
				backing.FileName, backing.Datastore = moved, &to.Self
			}
		}
		set(ctx, vm, "config.hardware.device", devices)
	})
}
