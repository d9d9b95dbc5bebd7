package vcenter

// UnregisterAndDestroy_Task, which vcsim lacks.

import (
	"slices"

	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/types"
)

// unregisterAndDestroy removes a folder and those in it. It stops at a VM that runs, and deletes no file.
func (vc *VCenter) unregisterAndDestroy(ctx *simulator.Context, folder *simulator.Folder) {
	for _, child := range slices.Clone(folder.ChildEntity) {
		if inner, ok := ctx.Map.Get(child).(*simulator.Folder); ok {
			vc.unregisterAndDestroy(ctx, inner)
		} else {
			vc.invoke(ctx, &types.UnregisterVM{This: child})
		}
	}
	vc.invoke(ctx, &types.Destroy_Task{This: folder.Self})
}
