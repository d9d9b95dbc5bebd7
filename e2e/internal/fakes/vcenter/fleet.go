package vcenter

// What a large fleet is like: many VMs, whose guests are never silent.

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/types"
)

// podInterface marks a NIC in guest.net that no virtual device stands behind.
const podInterface = -1

// ChurnPods has each guest replace a Pod once in every period, until Close. That changes guest.net, as on a real node.
func (vc *VCenter) ChurnPods(period time.Duration) {
	const steps = 300
	vc.workers.Go(func() {
		for step := 0; sleep(vc.closed, period/steps); step++ {
			vc.mu.Lock()
			ctx := vc.context()
			for i, vm := range allVMs(ctx) {
				if i%steps == step%steps && isTrue(vm.Guest.GuestStateChangeSupported) {
					nics := slices.DeleteFunc(slices.Clone(vm.Guest.Net), func(nic types.GuestNicInfo) bool { return nic.DeviceConfigId == podInterface })
					pod := types.GuestNicInfo{MacAddress: fmt.Sprintf("ee:ee:ee:ee:ee:%02x", step/steps%256), Connected: true, DeviceConfigId: podInterface}
					set(ctx, vm, "guest.net", append(nics, pod))
				}
			}
			vc.unlock()
		}
	})
}

// AddLookalikes adds a VM for each replacer, which makes its name, UUIDs and extraConfig from those of the VM with this
// ID. They share that one's devices and files, so they are for reading only. It returns their IDs.
func (vc *VCenter) AddLookalikes(id string, replacers []*strings.Replacer) (ids []string, err error) {
	err = vc.do(func(ctx *simulator.Context) {
		source := get[*simulator.VirtualMachine](ctx, vmRef(id))
		folder := get[*simulator.Folder](ctx, *source.Parent)
		for _, r := range replacers {
			config, vm := *source.Config, &simulator.VirtualMachine{VirtualMachine: source.VirtualMachine}
			vm.Self, vm.Name, vm.Config = ref{}, r.Replace(source.Name), &config
			config.Name, config.Uuid, config.InstanceUuid, config.ExtraConfig = vm.Name, r.Replace(config.Uuid), r.Replace(config.InstanceUuid), nil
			extra := extraConfigOf(source)
			for key, value := range extra {
				if value = r.Replace(value); extra[key+".encoding"] == "base64" {
					value = base64.StdEncoding.EncodeToString([]byte(r.Replace(guestInfo(extra, key))))
				}
				config.ExtraConfig = append(config.ExtraConfig, &types.OptionValue{Key: key, Value: value})
			}
			ctx.Map.PutEntity(folder, vm)
			folder.ChildEntity, ids = append(folder.ChildEntity, vm.Self), append(ids, vm.Self.Value)
			vc.guests.running[vm.Self] = &guestRun{due: true, booted: true}
		}
	})
	return ids, err
}
