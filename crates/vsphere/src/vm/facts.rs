//! The properties that are mirrored of a VM, and their decoding.

use std::{collections::BTreeSet, net::IpAddr, sync::Arc};

use base64::prelude::{BASE64_STANDARD, Engine};

use super::{Disk, Nic, OwnerRecord, PciDevice, Power, Vm, disks::directory};
use crate::{MoRef, wire::xml::Node};

pub(crate) const DEVICES: &str = "config.hardware.device";
const RECORDED_DISKS: &str = r#"config.extraConfig["capv-rs.disks"]"#;
pub(crate) const STAMP: &str = r#"config.extraConfig["capv-rs.stamp"]"#;
pub(crate) const OWNER: &str = r#"config.extraConfig["capv-rs.owner"]"#;
const REQUEST: &str = r#"config.extraConfig["capv-rs.request"]"#;
const REFUSED: &str = r#"config.extraConfig["capv-rs.refused"]"#;
pub(crate) const METADATA: &str = r#"config.extraConfig["guestinfo.metadata"]"#;
// Their encodings show that bootstrap data is there, and the data itself stays off the wire.
const USER_DATA: &str = r#"config.extraConfig["guestinfo.userdata.encoding"]"#;
const IGNITION: &str = r#"config.extraConfig["guestinfo.ignition.config.data.encoding"]"#;

pub(crate) const PATHS: &[&str] = &[
    "name",
    "config.uuid",
    "config.instanceUuid",
    "config.template",
    "config.version",
    "config.changeVersion",
    "config.files.vmPathName",
    DEVICES,
    STAMP,
    OWNER,
    REQUEST,
    REFUSED,
    RECORDED_DISKS,
    METADATA,
    USER_DATA,
    IGNITION,
    "rootSnapshot",
    "runtime.powerState",
    "runtime.connectionState",
    "runtime.host",
    "guest.net",
    "guest.toolsRunningStatus",
    "guest.guestStateChangeSupported",
];

pub(crate) fn is_disk(device: &Node) -> bool {
    device.kind() == "VirtualDisk"
}

/// Card types that we have not heard of still have the members of one.
pub(crate) fn is_nic(device: &Node) -> bool {
    ["VirtualVmxnet", "VirtualE1000", "VirtualPCNet32", "VirtualSriovEthernetCard", "VirtualEthernetCard"]
        .iter()
        .any(|family| device.kind().starts_with(family))
        || device.at("macAddress").is_some()
}

fn is_usable(address: &str) -> bool {
    match address.parse::<IpAddr>().map(|ip| ip.to_canonical()) {
        Err(_) => false,
        Ok(ip) if ip.is_unspecified() || ip.is_loopback() => false,
        Ok(IpAddr::V4(ip)) => !ip.is_link_local() && ip.octets()[..3] != [224, 0, 0],
        Ok(IpAddr::V6(ip)) => !ip.is_unicast_link_local() && ip.segments()[0] & 0xff0f != 0xff02,
    }
}

/// The properties of a VM, which arrive one at a time. `vm` is kept in step with the rest.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct VmFacts {
    pub vm: Arc<Vm>,
    /// Changes with any part of the configuration.
    pub change_version: String,
    guest_nics: Vec<Nic>,
    owner_unreadable: bool,
    user_data: bool,
    ignition: bool,
    connected: bool,
    tools_running: bool,
    state_change_supported: bool,
}

impl VmFacts {
    pub fn new(moref: &MoRef) -> Self {
        let vm = Arc::new(Vm { moref: moref.clone(), ..Vm::default() });
        Self {
            vm,
            change_version: String::new(),
            guest_nics: Vec::new(),
            owner_unreadable: false,
            user_data: false,
            ignition: false,
            connected: false,
            tools_running: false,
            state_change_supported: false,
        }
    }

    pub fn set(&mut self, path: &str, value: Option<&Node>) {
        let vm = Arc::make_mut(&mut self.vm);
        let text = value.map_or("", Node::text);
        let list = value.map_or(&[][..], Node::children);
        let option = value.map(|option| option.text_at("value")).filter(|value| !value.is_empty());
        match path {
            "name" => vm.name = text.into(),
            "config.uuid" => vm.bios_uuid = text.into(),
            "config.instanceUuid" => vm.instance_uuid = text.into(),
            "config.template" => vm.is_template = value.is_some_and(Node::is_true),
            "config.version" => vm.hardware_version = text.trim_start_matches("vmx-").parse().unwrap_or(0),
            "config.changeVersion" => self.change_version = text.into(),
            "config.files.vmPathName" => vm.home = directory(text).into(),
            STAMP => vm.stamp = option.map(Into::into),
            OWNER => {
                vm.owner = option.and_then(OwnerRecord::decode);
                self.owner_unreadable = option.is_some() && vm.owner.is_none();
            }
            REQUEST => vm.request = option.map(Into::into),
            REFUSED => vm.refused = option.iter().flat_map(|uids| uids.split(',')).map(Into::into).collect(),
            RECORDED_DISKS => vm.recorded_disks = option.map(|record| record.split(',').map(Into::into).collect()),
            METADATA => vm.metadata = option.map(decode_metadata),
            USER_DATA => self.user_data = option.is_some(),
            IGNITION => self.ignition = option.is_some(),
            DEVICES => {
                vm.nics = list.iter().filter(|device| is_nic(device)).map(decode_card).collect();
                vm.disks = list.iter().filter(|device| is_disk(device)).map(decode_disk).collect();
                vm.pci_devices = list.iter().filter_map(decode_pci).collect();
                // Collecting leaves room for four, and most VMs have one of each.
                vm.nics.shrink_to_fit();
                vm.disks.shrink_to_fit();
            }
            "rootSnapshot" => vm.has_snapshot = !list.is_empty(),
            "runtime.powerState" => {
                vm.power = match text {
                    "poweredOn" => Power::On,
                    "suspended" => Power::Suspended,
                    _ => Power::Off,
                }
            }
            "runtime.connectionState" => (self.connected, vm.orphaned) = (text == "connected", text == "orphaned"),
            "runtime.host" => vm.host = value.and_then(Node::moref),
            "guest.net" => self.guest_nics = list.iter().map(decode_guest_nic).collect(),
            "guest.toolsRunningStatus" => self.tools_running = text == "guestToolsRunning",
            "guest.guestStateChangeSupported" => self.state_change_supported = value.is_some_and(Node::is_true),
            _ => {}
        }
        if self.owner_unreadable {
            vm.owner = Some(OwnerRecord::unreadable(&vm.instance_uuid));
        }
        // A VM that is being cloned is listed before it has UUIDs or a host, and may count as connected by then.
        let is_built = !vm.bios_uuid.is_empty() && !vm.instance_uuid.is_empty() && vm.host.is_some();
        vm.accessible = self.connected && is_built;
        vm.has_bootstrap_data = self.user_data || self.ignition;
        vm.can_shut_down = self.tools_running && self.state_change_supported;
        if matches!(path, DEVICES | "guest.net") {
            for nic in &mut vm.nics {
                // A bridge or a bond has its card's MAC address too, and may be what has the IP address.
                let is_its = |guest: &&Nic| !nic.mac.is_empty() && guest.mac.eq_ignore_ascii_case(&nic.mac);
                let reported: Vec<&Nic> = self.guest_nics.iter().filter(is_its).collect();
                let mut seen = BTreeSet::new();
                nic.addresses =
                    reported.iter().flat_map(|it| &it.addresses).filter(|it| seen.insert(*it)).cloned().collect();
                nic.network_name =
                    reported.iter().map(|it| &it.network_name).find(|it| !it.is_empty()).cloned().unwrap_or_default();
                nic.connected = reported.iter().any(|it| it.connected);
            }
        }
    }

    /// Part of the configuration could not be read.
    pub fn mark_inaccessible(&mut self) {
        self.connected = false;
        Arc::make_mut(&mut self.vm).accessible = false;
    }
}

fn decode_metadata(value: &str) -> String {
    BASE64_STANDARD.decode(value.trim()).map_or_else(|_| value.into(), |bytes| String::from_utf8_lossy(&bytes).into())
}

fn decode_disk(device: &Node) -> Disk {
    Disk {
        key: device.number_at("key").unwrap_or_default(),
        uuid: device.text_at("backing.uuid").into(),
        file: device.text_at("backing.fileName").into(),
        first_class: !device.text_at("vDiskId.id").is_empty(),
    }
}

fn decode_card(device: &Node) -> Nic {
    let names = ["backing.port.portgroupKey", "backing.opaqueNetworkId", "backing.deviceName"];
    Nic {
        mac: device.text_at("macAddress").into(),
        backing: names.into_iter().find_map(|name| device.at(name)).map_or("", Node::text).into(),
        network: device.moref_at("backing.network"),
        ..Nic::default()
    }
}

fn decode_guest_nic(nic: &Node) -> Nic {
    Nic {
        mac: nic.text_at("macAddress").into(),
        addresses: nic.each("ipAddress").map(Node::text).filter(|ip| is_usable(ip)).map(Into::into).collect(),
        network_name: nic.text_at("network").into(),
        connected: nic.true_at("connected"),
        ..Nic::default()
    }
}

fn decode_pci(device: &Node) -> Option<PciDevice> {
    let backing = device.at("backing")?;
    match backing.kind() {
        "VirtualPCIPassthroughVmiopBackingInfo" => Some(PciDevice::Vgpu { profile: backing.text_at("vgpu").into() }),
        "VirtualPCIPassthroughDynamicBackingInfo" => Some(PciDevice::Passthrough {
            vendor_id: backing.number_at("allowedDevice.vendorId")?,
            device_id: backing.number_at("allowedDevice.deviceId")?,
            custom_label: backing.text_at("customLabel").into(),
        }),
        _ => None,
    }
}
