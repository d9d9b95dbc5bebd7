package main

// What govmomi finds in a reply, in the words of crates/vsphere/src/tests/captures.rs.

import (
	"fmt"
	"net"
	"reflect"
	"strings"

	_ "github.com/vmware/govmomi/pbm/types" // its faults
	"github.com/vmware/govmomi/vim25/soap"
	"github.com/vmware/govmomi/vim25/types"
	"github.com/vmware/govmomi/vim25/xml"
)

type facts []string

func (f *facts) add(format string, args ...any) { *f = append(*f, fmt.Sprintf(format, args...)) }

func decode(body string) (method string, found facts, err error) {
	decoder := xml.NewDecoder(strings.NewReader(body))
	decoder.TypeFunc = types.TypeFunc()
	var start xml.StartElement
	for inBody := false; ; {
		token, err := decoder.Token()
		if err != nil {
			return "", nil, err
		}
		if element, ok := token.(xml.StartElement); ok {
			if start = element; inBody {
				break
			}
			inBody = element.Name.Local == "Body"
		}
	}
	found, method = facts{}, strings.TrimSuffix(start.Name.Local, "Response")
	into := func(target any) { err = decoder.DecodeElement(target, &start) }
	switch method {
	case "Fault":
		var fault soap.Fault
		into(&fault)
		found.add("fault %s: %s", reflect.TypeOf(fault.VimFault()).Name(), fault.String)
	case "RetrieveServiceContent":
		var reply types.RetrieveServiceContentResponse
		into(&reply)
		content := reply.Returnval
		found.add("%s %s at %s", content.About.ApiType, content.About.Version, content.RootFolder)
	case "Login":
		var reply types.LoginResponse
		into(&reply)
		found.add("session %s", reply.Returnval.Key)
	case "RetrieveProperties":
		var reply types.RetrievePropertiesResponse
		into(&reply)
		for _, object := range reply.Returnval {
			for _, property := range object.PropSet {
				found.property(object.Obj, property.Name, property.Val)
			}
		}
	case "WaitForUpdates", "WaitForUpdatesEx":
		var reply types.WaitForUpdatesExResponse
		into(&reply)
		for _, filter := range reply.Returnval.FilterSet {
			for _, object := range filter.ObjectSet {
				for _, change := range object.ChangeSet {
					found.property(object.Obj, change.Name, change.Val)
				}
			}
		}
	}
	return method, found, err
}

func (f *facts) property(of types.ManagedObjectReference, path string, value any) {
	if of.Type != "VirtualMachine" && of.Type != "Task" {
		return
	}
	switch v := value.(type) {
	case types.VirtualMachineConfigInfo:
		f.property(of, "config.uuid", v.Uuid)
		f.property(of, "config.version", v.Version)
		f.property(of, "config.hardware", v.Hardware)
	case types.VirtualHardware:
		f.property(of, "", types.ArrayOfVirtualDevice{VirtualDevice: v.Device})
	case types.GuestInfo:
		f.property(of, "", types.ArrayOfGuestNicInfo{GuestNicInfo: v.Net})
	case types.VirtualMachineRuntimeInfo:
		f.property(of, "runtime.powerState", v.PowerState)
	case types.ArrayOfVirtualDevice:
		for _, device := range v.VirtualDevice {
			f.device(of, device)
		}
	case types.ArrayOfGuestNicInfo:
		for _, nic := range v.GuestNicInfo {
			for _, address := range nic.IpAddress {
				if net.ParseIP(address).IsGlobalUnicast() {
					f.add("%s guest %s %s", of, nic.MacAddress, address)
				}
			}
		}
	case string, types.VirtualMachinePowerState, types.TaskInfoState:
		switch path {
		case "name", "config.uuid", "config.version", "runtime.powerState", "info.state":
			f.add("%s %s %s", of, path, v)
		}
	}
}

func (f *facts) device(of types.ManagedObjectReference, device types.BaseVirtualDevice) {
	switch d := device.(type) {
	case types.BaseVirtualEthernetCard:
		f.add("%s nic %s", of, d.GetVirtualEthernetCard().MacAddress)
	case *types.VirtualDisk:
		backing := reflect.ValueOf(d.Backing).Elem()
		f.add("%s disk %d %s %s", of, d.Key, backing.FieldByName("Uuid"), backing.FieldByName("FileName"))
	}
}
