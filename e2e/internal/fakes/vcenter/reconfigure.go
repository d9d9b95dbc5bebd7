package vcenter

// Changes to a VM's devices and extraConfig.

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/vmware/govmomi/object"
	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/types"
)

func (vc *VCenter) reconfigure(ctx *simulator.Context, vm *simulator.VirtualMachine, spec types.VirtualMachineConfigSpec) {
	vc.prepareDevices(ctx, vm, spec.DeviceChange)
	policies := vc.policiesAfter(vm, spec)
	extra, nics, before := spec.ExtraConfig, slices.Clone(vm.Guest.Net), slices.Clone(vm.Config.Hardware.Device)
	spec.ExtraConfig = nil
	failed := try(func() { vc.invoke(ctx, &types.ReconfigVM_Task{This: vm.Self, Spec: spec}) })
	// vcsim lists each new card in guest.net, which only a guest may do.
	set(ctx, vm, "guest.net", nics)
	if failed != nil {
		set(ctx, vm, "config.hardware.device", before)
		panic(failed)
	}
	// vcsim moves an edited device to the end.
	set(ctx, vm, "config.hardware.device", slices.SortedStableFunc(slices.Values(vm.Config.Hardware.Device), func(a, b types.BaseVirtualDevice) int {
		return cmp.Compare(a.GetVirtualDevice().Key, b.GetVirtualDevice().Key)
	}))
	setExtraConfig(ctx, vm, extra)
	vc.attached[vm.Self] = policies
}

// setExtraConfig merges values in. Keys ignore letter case, and an empty value removes its key.
func setExtraConfig(ctx *simulator.Context, vm *simulator.VirtualMachine, values []types.BaseOptionValue) {
	merged := slices.Clone(vm.Config.ExtraConfig)
	for _, value := range values {
		option := *value.GetOptionValue()
		merged = slices.DeleteFunc(merged, func(old types.BaseOptionValue) bool {
			return strings.EqualFold(old.GetOptionValue().Key, option.Key)
		})
		if option.Value != nil && option.Value != "" {
			merged = append(merged, &option)
		}
	}
	set(ctx, vm, "config.extraConfig", merged)
	set(ctx, vm, "config.changeVersion", time.Now().Format(time.RFC3339Nano))
}

func extraConfigOf(vm *simulator.VirtualMachine) map[string]string {
	values := map[string]string{}
	for _, value := range vm.Config.ExtraConfig {
		values[value.GetOptionValue().Key] = fmt.Sprint(value.GetOptionValue().Value)
	}
	return values
}

func deviceOf(vm *simulator.VirtualMachine, key int32) types.BaseVirtualDevice {
	return object.VirtualDeviceList(vm.Config.Hardware.Device).FindByKey(key)
}

func throwInvalidDevice(index int, why string) {
	fault := &types.InvalidDeviceSpec{DeviceIndex: int32(index)}
	fault.Property = "virtualDeviceSpec.device"
	throw(fault, "Invalid configuration for device '%d': %s.", index, why)
}

// prepareDevices gives new devices what vCenter would, and refuses the changes on which vcsim would panic.
func (vc *VCenter) prepareDevices(ctx *simulator.Context, vm *simulator.VirtualMachine, changes []types.BaseVirtualDeviceConfigSpec) {
	dc, taken, named := datacenterOf(ctx, vm), map[int32]bool{}, map[string]bool{}
	for _, device := range vm.Config.Hardware.Device {
		taken[device.GetVirtualDevice().Key] = true
	}
	temporary := map[int32]bool{}
	for i, change := range changes {
		c := change.GetVirtualDeviceConfigSpec()
		if c.Device == nil {
			throwInvalidDevice(i, "it is missing")
		}
		d := c.Device.GetVirtualDevice()
		old := deviceOf(vm, d.Key)
		if c.Operation == types.VirtualDeviceConfigSpecOperationAdd {
			if d.Key < 0 && temporary[d.Key] {
				throwInvalidDevice(i, "its key is used twice")
			}
			temporary[d.Key], old = true, nil
			if first := firstKey(c.Device); first > 0 && (d.Key <= 0 || taken[d.Key]) {
				for d.Key = first; taken[d.Key]; {
					d.Key++
				}
			}
			taken[d.Key] = true
		} else if old == nil {
			throwInvalidDevice(i, "no device has its key")
		}
		if c.Operation == types.VirtualDeviceConfigSpecOperationRemove {
			if _, isDisk := old.(*types.VirtualDisk); isDisk && c.FileOperation == "" && vm.Snapshot != nil {
				throwInvalidDevice(i, "a disk that is part of a snapshot cannot be removed")
			}
			c.Device = old
			delete(taken, d.Key)
			continue
		}
		switch device := c.Device.(type) {
		case types.BaseVirtualEthernetCard:
			vc.prepareCard(ctx, dc, i, device.GetVirtualEthernetCard())
		case *types.VirtualDisk:
			prepareDisk(ctx, dc, i, device, old)
			if c.FileOperation == types.VirtualDeviceConfigSpecFileOperationCreate {
				nameDisk(ctx, vm, device.Backing.(*types.VirtualDiskFlatVer2BackingInfo), named)
			}
		}
	}
}

// firstKey is where vCenter starts to look for a free key. It is 0 for the devices that are left to vcsim.
func firstKey(device types.BaseVirtualDevice) int32 {
	switch d := device.(type) {
	case *types.VirtualDisk:
		return 2000 + *cmp.Or(d.UnitNumber, new(int32))
	case types.BaseVirtualEthernetCard:
		return 4000
	case *types.VirtualPCIPassthrough:
		return 13000
	}
	return 0
}

func (vc *VCenter) prepareCard(ctx *simulator.Context, dc *simulator.Datacenter, index int, card *types.VirtualEthernetCard) {
	if networkName(ctx, dc, card) == "" {
		throwInvalidDevice(index, "its network does not exist")
	}
	card.Connectable = cmp.Or(card.Connectable, &types.VirtualDeviceConnectInfo{StartConnected: true, AllowGuestControl: true})
	if card.MacAddress == "" {
		n := vc.next()
		card.MacAddress = fmt.Sprintf("00:50:56:%02x:%02x:%02x", 0xa0+n>>16, byte(n>>8), byte(n)) // always with a letter, so that case matters
		card.AddressType = string(types.VirtualEthernetCardMacTypeAssigned)
	}
}

// networkName is that of the card's network, or empty if there is no such network.
func networkName(ctx *simulator.Context, dc *simulator.Datacenter, card *types.VirtualEthernetCard) string {
	switch backing := card.Backing.(type) {
	case *types.VirtualEthernetCardNetworkBackingInfo:
		if ctx.Map.FindByName(backing.DeviceName, dc.Network) != nil {
			return backing.DeviceName
		}
	case *types.VirtualEthernetCardDistributedVirtualPortBackingInfo:
		r := ref{Type: "DistributedVirtualPortgroup", Value: backing.Port.PortgroupKey}
		if group, ok := ctx.Map.Get(r).(*simulator.DistributedVirtualPortgroup); ok {
			return group.Name
		}
	case *types.VirtualEthernetCardOpaqueNetworkBackingInfo:
		// vcsim swaps this backing for the NSX port group with that ID, or fails the task.
		if backing.OpaqueNetworkType == "nsx.LogicalSwitch" {
			return backing.OpaqueNetworkId
		}
	}
	return ""
}

func prepareDisk(ctx *simulator.Context, dc *simulator.Datacenter, index int, disk *types.VirtualDisk, old types.BaseVirtualDevice) {
	backing, ok := disk.Backing.(*types.VirtualDiskFlatVer2BackingInfo)
	if !ok {
		throwInvalidDevice(index, "a disk needs a VirtualDiskFlatVer2BackingInfo")
	}
	if backing.FileName != "" {
		localPath(ctx, dc, backing.FileName)
	}
	if disk.CapacityInBytes == 0 {
		disk.CapacityInBytes = disk.CapacityInKB * 1024
	}
	if was, ok := old.(*types.VirtualDisk); ok {
		previous := was.Backing.(*types.VirtualDiskFlatVer2BackingInfo)
		if backing.FileName != previous.FileName {
			throwInvalidDevice(index, "an edit must name the disk's file")
		}
		if previous.Parent != nil && (disk.CapacityInKB != was.CapacityInKB || disk.CapacityInBytes != was.CapacityInBytes) {
			throwInvalidDevice(index, "a disk with a parent cannot be resized")
		}
		disk.Backing = previous
	} else if backing.Uuid == "" {
		backing.Uuid = "6000C29" + uuid.NewString()[7:]
	}
}

// nameDisk gives a new disk without a file name the first free one in the VM's directory.
func nameDisk(ctx *simulator.Context, vm *simulator.VirtualMachine, backing *types.VirtualDiskFlatVer2BackingInfo, named map[string]bool) {
	stem := strings.TrimSuffix(vm.Config.Files.VmPathName, ".vmx")
	for n, name := 1, stem+".vmdk"; backing.FileName == ""; n, name = n+1, fmt.Sprintf("%s_%d.vmdk", stem, n) {
		if _, err := os.Stat(localPath(ctx, datacenterOf(ctx, vm), name)); err != nil && !named[name] {
			backing.FileName, named[name] = name, true
		}
	}
}
