//! A virtual machine or template.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use capv_vsphere::{MoRef, OWNER_KEY, OwnerRecord, Power, STAMP_KEY};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Vm {
    pub moref: MoRef,
    pub name: String,
    pub folder: MoRef,
    /// `None` if DRS has placed it.
    pub host: Option<MoRef>,
    pub notes: String,
    /// The value of the one custom attribute.
    pub attribute: String,
    pub bios_uuid: String,
    pub instance_uuid: String,
    pub extra_config: BTreeMap<String, String>,
    pub power: Power,
    /// The guest has booted, and VMware Tools runs.
    pub guest_running: bool,
    /// How often it has been powered on.
    pub boots: u32,
    /// How many Pods have started. The guest reports an interface for the latest.
    pub pods: u32,
    pub hardware_version: u32,
    pub nics: Vec<Nic>,
    pub disks: Vec<Disk>,
    pub is_template: bool,
    /// It came from the content library.
    pub is_imported: bool,
    /// Its clone is still running, so clients see its name and no configuration.
    pub is_unfinished: bool,
    /// It exists, but clients are told that it does not, as when it has been taken out of the inventory.
    pub is_hidden: bool,
    /// Its host has lost it. It can be read and destroyed, and every other task fails.
    pub is_orphaned: bool,
    /// Its host does not answer. It can be read, and every task fails.
    pub is_disconnected: bool,
    /// No disk can be detached until it is removed.
    pub has_snapshot: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Nic {
    pub key: i32,
    pub mac: String,
    /// What the running guest uses, without prefix lengths.
    pub addresses: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Disk {
    pub key: i32,
    pub uuid: String,
    pub file: String,
    /// In a linked clone, the template's file.
    pub parent: Option<String>,
    pub capacity_kib: i64,
    /// Managed apart from any VM, as a persistent volume is.
    pub first_class: bool,
}

impl Vm {
    pub fn stamp(&self) -> Option<&str> {
        self.extra_config.get(STAMP_KEY).map(String::as_str)
    }

    /// `None` also if the record cannot be decoded.
    pub fn owner(&self) -> Option<OwnerRecord> {
        OwnerRecord::decode(self.extra_config.get(OWNER_KEY)?)
    }

    /// `guestinfo.metadata`, decoded.
    pub fn metadata(&self) -> Option<String> {
        String::from_utf8(BASE64_STANDARD.decode(self.extra_config.get("guestinfo.metadata")?).ok()?).ok()
    }

    /// The addresses that the guest uses now.
    pub fn addresses(&self) -> Vec<&str> {
        self.nics.iter().flat_map(|nic| &nic.addresses).map(String::as_str).collect()
    }

    /// The addresses that the metadata gives the guest, whether or not it runs, without prefix lengths.
    pub fn static_addresses(&self) -> Vec<String> {
        let nics = capv_vsphere::metadata::addresses(&self.metadata().unwrap_or_default());
        nics.iter().flat_map(|nic| &nic.addresses).map(|address| without_prefix(address)).collect()
    }

    pub(crate) fn power_off(&mut self) {
        (self.power, self.guest_running) = (Power::Off, false);
        self.nics.iter_mut().for_each(|nic| nic.addresses.clear());
    }
}

pub(crate) fn without_prefix(address: &str) -> String {
    address.split_once('/').map_or(address, |(address, _)| address).to_owned()
}
