//! A virtual machine, as far as we mirror it.

use std::{net::IpAddr, sync::Arc};

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::{MoRef, wire::xml::Node};

/// The `extraConfig` key that ties a VM to its object.
pub const STAMP_KEY: &str = "capv-rs.stamp";
/// The `extraConfig` key that lists the disks we created, by [`Disk::identity`], joined by commas.
pub const DISKS_KEY: &str = "capv-rs.disks";

pub(crate) const DEVICES: &str = "config.hardware.device";
pub(crate) const RECORDED_DISKS: &str = r#"config.extraConfig["capv-rs.disks"]"#;
pub(crate) const STAMP: &str = r#"config.extraConfig["capv-rs.stamp"]"#;
const METADATA: &str = r#"config.extraConfig["guestinfo.metadata"]"#;
// Their encodings show that bootstrap data is there, and the data itself stays off the wire.
const USER_DATA: &str = r#"config.extraConfig["guestinfo.userdata.encoding"]"#;
const IGNITION: &str = r#"config.extraConfig["guestinfo.ignition.config.data.encoding"]"#;

pub(crate) const PATHS: &[&str] = &[
    "name",
    "config.uuid",
    "config.instanceUuid",
    "config.template",
    "config.version",
    "config.files.vmPathName",
    DEVICES,
    STAMP,
    RECORDED_DISKS,
    METADATA,
    USER_DATA,
    IGNITION,
    "runtime.powerState",
    "runtime.connectionState",
    "runtime.host",
    "guest.net",
    "guest.toolsRunningStatus",
    "guest.guestStateChangeSupported",
];

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Vm {
    pub moref: MoRef,
    /// As vCenter gives it, with `%`, `/` and `\` escaped.
    pub name: String,
    pub bios_uuid: String,
    pub instance_uuid: String,
    pub stamp: Option<String>,
    /// `guestinfo.metadata`, decoded.
    pub metadata: Option<String>,
    pub has_bootstrap_data: bool,
    pub recorded_disks: Option<Vec<String>>,
    pub is_template: bool,
    /// False when the VM is orphaned, inaccessible or disconnected. The other fields may then be empty or old.
    pub accessible: bool,
    /// The number in `vmx-19`.
    pub hardware_version: u32,
    pub power: Power,
    pub host: Option<MoRef>,
    /// VMware Tools is running and can shut the guest down.
    pub can_shut_down: bool,
    /// In device order.
    pub nics: Vec<Nic>,
    /// In device order.
    pub disks: Vec<Disk>,
    /// The directory of the VM's own files, such as `[datastore1] web-0`.
    pub home: String,
    pub pci_devices: Vec<PciDevice>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Power {
    #[default]
    Off,
    On,
    Suspended,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Nic {
    /// Empty until vCenter has assigned one.
    pub mac: String,
    /// The usable addresses that the guest reports, in its order.
    pub addresses: Vec<String>,
    pub network_name: String,
    pub connected: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Disk {
    pub key: i32,
    pub uuid: String,
    pub file: String,
    /// Managed apart from any VM, as a persistent volume is.
    pub first_class: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PciDevice {
    Vgpu { profile: String },
    Passthrough { vendor_id: i32, device_id: i32, custom_label: String },
}

impl Disk {
    /// What names the disk in the record: its UUID, which survives snapshots and moves, or failing that its file.
    pub fn identity(&self) -> String {
        if self.uuid.is_empty() { BASE64_STANDARD.encode(&self.file) } else { self.uuid.clone() }
    }
}

impl Vm {
    /// The disks that we did not create, which must be detached before the VM is destroyed.
    ///
    /// Without a record those are the first-class disks, and all but the boot disk outside the VM's own directory.
    pub fn foreign_disks(&self) -> Vec<&Disk> {
        self.disks.iter().filter(|disk| !self.owns(disk)).collect()
    }

    /// The record to write for a new VM: the identities of the disks that are not foreign.
    pub fn disk_record(&self) -> Vec<String> {
        self.disks.iter().filter(|disk| self.owns(disk)).map(Disk::identity).collect()
    }

    fn owns(&self, disk: &Disk) -> bool {
        match &self.recorded_disks {
            Some(record) => record.contains(&disk.identity()),
            None => !disk.first_class && (directory(&disk.file) == self.home || self.boot_disk() == Some(disk)),
        }
    }

    /// A disk that was moved to another datastore lands in a directory of the same name.
    fn boot_disk(&self) -> Option<&Disk> {
        let name = |directory: &str| directory.split_once(']').map(|(_, name)| name.trim().to_owned());
        let candidates = || self.disks.iter().filter(|disk| !disk.first_class);
        candidates().find(|disk| name(directory(&disk.file)) == name(&self.home)).or_else(|| candidates().next())
    }

    /// Those of `wanted` that the VM lacks. Equal entries mean several devices; one without a label takes any.
    pub fn missing_pci(&self, wanted: &[PciDevice]) -> Vec<PciDevice> {
        let mut spare: Vec<&PciDevice> = self.pci_devices.iter().collect();
        let mut missing = wanted.to_vec();
        for matches in [PciDevice::eq, PciDevice::is_met_by] {
            missing.retain(|want| spare.iter().position(|have| matches(want, have)).map(|i| spare.remove(i)).is_none());
        }
        missing
    }
}

impl PciDevice {
    fn is_met_by(&self, other: &Self) -> bool {
        let Self::Passthrough { vendor_id, device_id, .. } = *other else { return false };
        *self == Self::Passthrough { vendor_id, device_id, custom_label: String::new() }
    }

    fn decode(device: &Node) -> Option<Self> {
        let backing = device.at("backing")?;
        match backing.kind() {
            "VirtualPCIPassthroughVmiopBackingInfo" => Some(Self::Vgpu { profile: backing.text_at("vgpu").into() }),
            "VirtualPCIPassthroughDynamicBackingInfo" => Some(Self::Passthrough {
                vendor_id: backing.number_at("allowedDevice.vendorId")?,
                device_id: backing.number_at("allowedDevice.deviceId")?,
                custom_label: backing.text_at("customLabel").into(),
            }),
            _ => None,
        }
    }
}

fn directory(file: &str) -> &str {
    match file.rsplit_once('/') {
        Some((directory, _)) => directory,
        None => file.find(']').map_or("", |end| &file[..=end]),
    }
}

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
    guest_nics: Vec<Nic>,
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
            guest_nics: Vec::new(),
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
            "config.files.vmPathName" => vm.home = directory(text).into(),
            STAMP => vm.stamp = option.map(Into::into),
            RECORDED_DISKS => vm.recorded_disks = option.map(|record| record.split(',').map(Into::into).collect()),
            METADATA => vm.metadata = option.map(decode_metadata),
            USER_DATA => self.user_data = option.is_some(),
            IGNITION => self.ignition = option.is_some(),
            DEVICES => {
                let card = |device: &Node| Nic { mac: device.text_at("macAddress").into(), ..Nic::default() };
                vm.nics = list.iter().filter(|device| is_nic(device)).map(card).collect();
                vm.disks = list.iter().filter(|device| is_disk(device)).map(decode_disk).collect();
                vm.pci_devices = list.iter().filter_map(PciDevice::decode).collect();
            }
            "runtime.powerState" => {
                vm.power = match text {
                    "poweredOn" => Power::On,
                    "suspended" => Power::Suspended,
                    _ => Power::Off,
                }
            }
            "runtime.connectionState" => self.connected = text == "connected",
            "runtime.host" => vm.host = value.and_then(Node::moref),
            "guest.net" => self.guest_nics = list.iter().map(decode_guest_nic).collect(),
            "guest.toolsRunningStatus" => self.tools_running = text == "guestToolsRunning",
            "guest.guestStateChangeSupported" => self.state_change_supported = value.is_some_and(Node::is_true),
            _ => {}
        }
        vm.accessible = self.connected && !vm.bios_uuid.is_empty();
        vm.has_bootstrap_data = self.user_data || self.ignition;
        vm.can_shut_down = self.tools_running && self.state_change_supported;
        if matches!(path, DEVICES | "guest.net") {
            for nic in &mut vm.nics {
                let mac = std::mem::take(&mut nic.mac);
                let reported = self.guest_nics.iter().find(|guest| guest.mac.eq_ignore_ascii_case(&mac));
                *nic = reported.filter(|_| !mac.is_empty()).cloned().unwrap_or_default();
                nic.mac = mac;
            }
        }
    }

    /// Part of the configuration could not be read.
    pub fn mark_inaccessible(&mut self) {
        self.set("runtime.connectionState", None);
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

fn decode_guest_nic(nic: &Node) -> Nic {
    Nic {
        mac: nic.text_at("macAddress").into(),
        addresses: nic.each("ipAddress").map(Node::text).filter(|ip| is_usable(ip)).map(Into::into).collect(),
        network_name: nic.text_at("network").into(),
        connected: nic.true_at("connected"),
    }
}
