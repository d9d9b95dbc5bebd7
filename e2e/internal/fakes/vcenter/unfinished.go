package vcenter

// VMs that are listed while they are still being cloned.

import (
	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/types"
)

// ShowUnfinishedClones changes Options.ShowUnfinishedClones for the clones that start from now on.
func (vc *VCenter) ShowUnfinishedClones(show bool) {
	vc.mu.Lock()
	defer vc.unlock()
	vc.opts.ShowUnfinishedClones = show
}

// beginClone makes the VM at once, and shows only its name. The function that it returns ends the clone: the VM gets
// its configuration, or is removed if the task has failed.
func (vc *VCenter) beginClone(ctx *simulator.Context, task ref, req *types.CloneVM_Task) func(*simulator.Context, *failure) (any, *failure) {
	var vm *simulator.VirtualMachine
	if failed := try(func() { vm = vc.clone(ctx, get[*simulator.VirtualMachine](ctx, req.This), req) }); failed != nil {
		return func(*simulator.Context, *failure) (any, *failure) { return nil, failed }
	}
	config, summary := vm.Config, vm.Summary.Config
	vm.Config, vm.Summary.Config = &types.VirtualMachineConfigInfo{Name: vm.Name}, types.VirtualMachineConfigSummary{Name: vm.Name}
	vc.unfinished[vm.Self] = task
	return func(ctx *simulator.Context, failed *failure) (any, *failure) {
		vm.Config, vm.Summary.Config = config, summary
		delete(vc.unfinished, vm.Self)
		vc.observer.mark(vm.Self)
		if failed != nil {
			_ = try(func() { vc.destroy(ctx, vm) }) // a test may have removed it
			return nil, failed
		}
		return vm.Self, nil
	}
}
