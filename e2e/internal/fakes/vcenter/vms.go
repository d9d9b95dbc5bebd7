package vcenter

// Looking at VMs and their files.

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"
)

// VM is the state of one at some moment. For more, read it through Admin.
type VM struct {
	ID           string            `json:"id"`
	Name         string            `json:"name"`
	Folder       string            `json:"folder"` // an inventory path
	Pool         string            `json:"pool"`   // an inventory path; empty for a template
	Host         string            `json:"host"`
	BIOSUUID     string            `json:"biosUuid"`
	InstanceUUID string            `json:"instanceUuid"`
	Power        string            `json:"power"` // "poweredOn", "poweredOff" or "suspended"
	ToolsRunning bool              `json:"toolsRunning"`
	Version      string            `json:"version"`
	CPUs         int               `json:"cpus"`
	MemoryMiB    int               `json:"memoryMib"`
	Policy       string            `json:"policy"` // the name of its storage policy
	ExtraConfig  map[string]string `json:"extraConfig"`
	NICs         []NIC             `json:"nics"`
	Disks        []Disk            `json:"disks"`
	PCIDevices   int               `json:"pciDevices"`
	HasSnapshot  bool              `json:"hasSnapshot"`
	Notes        string            `json:"notes"`
	Attributes   map[string]string `json:"attributes"` // the custom ones
}

// NIC is an Ethernet card.
type NIC struct {
	MAC       string   `json:"mac"`
	Network   string   `json:"network"`
	Addresses []string `json:"addresses"` // as the guest reports them, link-local ones included
}

// Disk is an attached disk.
type Disk struct {
	Key         int32  `json:"key"`
	Unit        int32  `json:"unit"`
	UUID        string `json:"uuid"`
	File        string `json:"file"`   // a datastore path
	Parent      string `json:"parent"` // in a linked clone, the template's file
	CapacityKiB int64  `json:"capacityKib"`
	Policy      string `json:"policy"`
}

// Ref is the VM's reference, for use with Admin.
func (vm VM) Ref() types.ManagedObjectReference { return vmRef(vm.ID) }

func (vm VM) summary() string {
	return fmt.Sprint(vm.BIOSUUID, " ", vm.InstanceUUID, " ", vm.Power, " ", vm.Disks)
}

func vmRef(id string) ref { return ref{Type: "VirtualMachine", Value: id} }

// VMs lists them, oldest first. It leaves out templates, hidden VMs, those in a vApp and those of AddUnrelatedVMs, so
// it starts empty.
func (vc *VCenter) VMs() []VM {
	vc.mu.Lock()
	defer vc.unlock()
	ctx, vms := vc.context(), []VM{}
	for _, vm := range allVMs(ctx) {
		if !vm.Config.Template && vm.ParentVApp == nil && vm.Config.Files.VmPathName != "" {
			vms = append(vms, vc.describeVM(ctx, vm))
		}
	}
	return vms
}

// VM returns the VM or template with this ID, or else the oldest with this name.
func (vc *VCenter) VM(idOrName string) (found VM, err error) {
	err = vc.do(func(ctx *simulator.Context) {
		vm, ok := ctx.Map.Get(vmRef(idOrName)).(*simulator.VirtualMachine)
		if !ok {
			vms := allVMs(ctx)
			i := slices.IndexFunc(vms, func(vm *simulator.VirtualMachine) bool { return vm.Name == idOrName })
			if i < 0 {
				throw(new(types.NotFound), "no VM has the ID or name %q", idOrName)
			}
			vm = vms[i]
		}
		found = vc.describeVM(ctx, vm)
	})
	return found, err
}

func cardsOf(vm *simulator.VirtualMachine) (cards []*types.VirtualEthernetCard) {
	for _, device := range vm.Config.Hardware.Device {
		if card, ok := device.(types.BaseVirtualEthernetCard); ok {
			cards = append(cards, card.GetVirtualEthernetCard())
		}
	}
	return cards
}

func (vc *VCenter) describeVM(ctx *simulator.Context, vm *simulator.VirtualMachine) VM {
	out := VM{
		ID: vm.Self.Value, Name: vm.Name, Folder: pathOf(ctx, parentOf(ctx, vm)), Host: nameOf(get[mo.Entity](ctx, *vm.Runtime.Host)),
		BIOSUUID: vm.Config.Uuid, InstanceUUID: vm.Config.InstanceUuid, Power: string(vm.Runtime.PowerState),
		ToolsRunning: isTrue(vm.Guest.GuestStateChangeSupported), Version: vm.Config.Version,
		CPUs: int(vm.Config.Hardware.NumCPU), MemoryMiB: int(vm.Config.Hardware.MemoryMB),
		Policy: vc.policyName(vm.Self, vmHome), ExtraConfig: extraConfigOf(vm), NICs: []NIC{}, Disks: []Disk{},
		HasSnapshot: vm.Snapshot != nil, Notes: vm.Config.Annotation, Attributes: map[string]string{},
	}
	for _, field := range get[*simulator.CustomFieldsManager](ctx, *vc.model.ServiceContent.CustomFieldsManager).Field {
		for _, value := range vm.CustomValue {
			if text := value.(*types.CustomFieldStringValue); text.Key == field.Key {
				out.Attributes[field.Name] = text.Value
			}
		}
	}
	if vm.ResourcePool != nil {
		out.Pool = pathOf(ctx, get[mo.Entity](ctx, *vm.ResourcePool))
	}
	for _, card := range cardsOf(vm) {
		nic := NIC{MAC: card.MacAddress, Network: networkName(ctx, datacenterOf(ctx, vm), card), Addresses: []string{}}
		for _, reported := range vm.Guest.Net {
			if reported.DeviceConfigId == card.Key {
				nic.Addresses = append(nic.Addresses, reported.IpAddress...)
			}
		}
		out.NICs = append(out.NICs, nic)
	}
	for _, device := range vm.Config.Hardware.Device {
		switch d := device.(type) {
		case *types.VirtualPCIPassthrough:
			out.PCIDevices++
		case *types.VirtualDisk:
			backing := d.Backing.(*types.VirtualDiskFlatVer2BackingInfo)
			disk := Disk{Key: d.Key, UUID: backing.Uuid, File: backing.FileName, CapacityKiB: d.CapacityInKB, Policy: vc.policyName(vm.Self, d.Key)}
			if d.UnitNumber != nil {
				disk.Unit = *d.UnitNumber
			}
			if backing.Parent != nil {
				disk.Parent = backing.Parent.FileName
			}
			out.Disks = append(out.Disks, disk)
		}
	}
	return out
}

// FileExists reports whether a datastore path, such as a Disk's File, exists in any datacenter.
func (vc *VCenter) FileExists(file string) (exists bool) {
	vc.mu.Lock()
	defer vc.unlock()
	ctx := vc.context()
	for _, dc := range all[*simulator.Datacenter](ctx, "Datacenter") {
		exists = exists || try(func() {
			_, err := os.Stat(localPath(ctx, dc, file))
			check(err)
		}) == nil
	}
	return exists
}

// diskFiles lists every disk on every datastore, attached or not.
func (vc *VCenter) diskFiles() (lines []string) {
	_ = fs.WalkDir(os.DirFS(vc.dir), ".", func(p string, _ fs.DirEntry, _ error) error {
		if filepath.Ext(p) == ".vmdk" && !strings.HasSuffix(p, "-flat.vmdk") {
			lines = append(lines, "disk "+p)
		}
		return nil
	})
	return lines
}
