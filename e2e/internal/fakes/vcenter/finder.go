package vcenter

// govmomi's finder, which CAPV resolves names with, as the reference for ours.

import (
	"context"
	"fmt"

	finding "github.com/vmware/govmomi/find"
	"github.com/vmware/govmomi/object"
)

// FindAsGovmomi returns the ID of the one object of a kind that each text means in a datacenter, or "" if there is none.
func (vc *VCenter) FindAsGovmomi(kind, datacenter string, texts []string) (ids []string, err error) {
	ctx, finder := context.Background(), finding.NewFinder(vc.admin.Client, false)
	dc, err := finder.Datacenter(ctx, datacenter)
	if err != nil {
		return nil, err
	}
	finder.SetDatacenter(dc)
	lookUp, known := map[string]func(context.Context, string) string{
		"Datacenter":     idOf(finder.Datacenter),
		"VirtualMachine": idOf(finder.VirtualMachine),
		"Folder":         idOf(finder.Folder),
		"ResourcePool":   idOf(finder.ResourcePool),
		"Datastore":      idOf(finder.Datastore),
		"Network":        idOf(finder.Network),
		"ComputeCluster": idOf(finder.ClusterComputeResource),
	}[kind]
	if !known {
		return nil, fmt.Errorf("%q is not a kind", kind)
	}
	for _, text := range texts {
		ids = append(ids, lookUp(ctx, text))
	}
	return ids, nil
}

func idOf[T object.Reference](lookUp func(context.Context, string) (T, error)) func(context.Context, string) string {
	return func(ctx context.Context, text string) string {
		found, err := lookUp(ctx, text)
		if err != nil {
			return ""
		}
		return found.Reference().Value
	}
}
