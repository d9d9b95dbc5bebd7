//! A virtual machine, as far as we mirror it.

mod disks;
mod facts;
mod marks;

use std::net::IpAddr;

pub use disks::DISKS_KEY;
pub(crate) use facts::{DEVICES, METADATA, OWNER, PATHS, STAMP, VmFacts, is_disk, is_nic};
pub use marks::{Marks, OWNER_KEY, OwnerRecord, REFUSED_KEY, REQUEST_KEY};

use crate::{MoRef, metadata};

/// The `extraConfig` key that ties a VM to its object.
pub const STAMP_KEY: &str = "capv-rs.stamp";

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Vm {
    pub moref: MoRef,
    /// As vCenter gives it, with `%`, `/` and `\` escaped.
    pub name: String,
    pub bios_uuid: String,
    pub instance_uuid: String,
    pub stamp: Option<String>,
    /// A value that cannot be decoded gives a record that has nothing but the VM's own instance UUID.
    pub owner: Option<OwnerRecord>,
    /// The UID of an object that asks to take the VM over.
    pub request: Option<String>,
    /// The UIDs whose requests were refused.
    pub refused: Vec<String>,
    /// `guestinfo.metadata`, decoded.
    pub metadata: Option<String>,
    pub has_bootstrap_data: bool,
    pub recorded_disks: Option<Vec<String>>,
    pub is_template: bool,
    /// False when the VM is orphaned, inaccessible, disconnected or still being cloned. The other fields may then be
    /// empty or old.
    pub accessible: bool,
    /// vCenter lists the VM, but its host no longer has it.
    pub orphaned: bool,
    pub has_snapshot: bool,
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
    /// What the card is plugged into: a standard network's name, a port group's key or an opaque network's ID.
    pub backing: String,
    /// The standard network, if vCenter knows one of that name.
    pub network: Option<MoRef>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Disk {
    pub key: i32,
    pub uuid: String,
    /// The backing's file, such as `[datastore1] web-0/web-0.vmdk`.
    pub file: String,
    /// Managed apart from any VM, as a persistent volume is.
    pub first_class: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PciDevice {
    Vgpu { profile: String },
    Passthrough { vendor_id: i32, device_id: i32, custom_label: String },
}

impl Nic {
    /// Standard networks of one name are different objects in different datacenters.
    fn is_on_network_of(&self, other: &Self) -> bool {
        match (&self.network, &other.network) {
            (Some(ours), Some(theirs)) => ours == theirs,
            _ => !self.backing.is_empty() && self.backing == other.backing,
        }
    }
}

impl Vm {
    /// The name of the machine that the guest metadata was written for, by us or by CAPV.
    pub fn metadata_hostname(&self) -> Option<String> {
        metadata::hostname(self.metadata.as_deref()?)
    }

    /// The static and pool addresses in the guest metadata.
    pub fn given_addresses(&self) -> Vec<IpAddr> {
        let nics = metadata::addresses(self.metadata.as_deref().unwrap_or_default());
        nics.iter().flat_map(|nic| &nic.addresses).filter_map(|text| text.split('/').next()?.parse().ok()).collect()
    }

    /// Whether a NIC of each VM is plugged into the same network.
    pub fn shares_network_with(&self, other: &Vm) -> bool {
        self.nics.iter().any(|ours| other.nics.iter().any(|theirs| ours.is_on_network_of(theirs)))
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
}
