//! A `VirtualMachineConfigSpec`, as far as it is modelled, and what it does to a VM.

use crate::{
    fault::{Fault, Result},
    inventory::DATASTORE,
    state::State,
    vm::{Disk, Nic, Vm},
    xml::Element,
};

#[derive(Default)]
pub(crate) struct Spec {
    instance_uuid: Option<String>,
    /// An empty value removes its key.
    extra_config: Vec<(String, String)>,
    devices: Vec<DeviceChange>,
    notes: Option<String>,
    /// Whether the VM has a snapshot afterwards, if that changes.
    pub has_snapshot: Option<bool>,
}

enum DeviceChange {
    AddNic { mac: Option<String> },
    AddDisk { capacity_kib: i64 },
    ResizeDisk { key: i32, capacity_kib: i64 },
    Remove { key: i32 },
}

impl State {
    pub fn read_spec(&mut self, who: &str, spec: Option<Element>) -> Result<Spec> {
        let Some(spec) = spec else { return Ok(Spec::default()) };
        let option = |option: Element| (option.text_at("key").to_owned(), option.text_at("value").to_owned());
        Ok(Spec {
            instance_uuid: spec.at("instanceUuid").map(|uuid| uuid.text().into()),
            extra_config: spec.each("extraConfig").map(option).collect(),
            devices: spec.each("deviceChange").map(|it| self.read_device_change(who, it)).collect::<Result<_>>()?,
            notes: spec.at("annotation").map(|notes| notes.text().into()),
            has_snapshot: None,
        })
    }

    fn read_device_change(&mut self, who: &str, change: Element) -> Result<DeviceChange> {
        let key = change.text_at("device.key").parse().unwrap_or_default();
        let capacity_kib = change.text_at("device.capacityInKB").parse().unwrap_or_default();
        let mac = change.at("device.macAddress").map(|mac| mac.text().into());
        Ok(match (change.text_at("operation"), change.at("device").map_or("", Element::kind)) {
            ("add", "VirtualVmxnet3") => DeviceChange::AddNic { mac },
            ("add", "VirtualDisk") => DeviceChange::AddDisk { capacity_kib },
            ("edit", "VirtualDisk") => DeviceChange::ResizeDisk { key, capacity_kib },
            ("remove", _) if change.at("fileOperation").is_none() => DeviceChange::Remove { key },
            (operation, kind) => return Err(self.unsupported(who, &format!("The change '{operation} {kind}'"))),
        })
    }

    pub fn apply_spec(&mut self, spec: Spec, vm: &mut Vm) -> Result<()> {
        if let Some(uuid) = spec.instance_uuid {
            vm.instance_uuid = uuid;
        }
        vm.has_snapshot = spec.has_snapshot.unwrap_or(vm.has_snapshot);
        vm.notes = spec.notes.unwrap_or(std::mem::take(&mut vm.notes));
        vm.extra_config.extend(spec.extra_config);
        vm.extra_config.retain(|_, value| !value.is_empty());
        let no_device = |key| Fault::new("InvalidDeviceSpec", format!("There is no device {key}."));
        for change in spec.devices {
            match change {
                DeviceChange::AddNic { mac } => {
                    let key = vm.nics.last().map_or(4000, |nic| nic.key + 1);
                    vm.nics.push(Nic { key, mac: mac.unwrap_or_else(|| self.new_mac()), addresses: Vec::new() });
                }
                DeviceChange::AddDisk { capacity_kib } => self.add_disk(vm, capacity_kib),
                DeviceChange::ResizeDisk { key, capacity_kib } => {
                    let disk = vm.disks.iter_mut().find(|disk| disk.key == key);
                    disk.ok_or_else(|| no_device(key))?.capacity_kib = capacity_kib;
                }
                DeviceChange::Remove { key } if vm.has_snapshot && vm.disks.iter().any(|disk| disk.key == key) => {
                    return Err(Fault::new("InvalidDeviceSpec", format!("The disk {key} is part of a snapshot.")));
                }
                DeviceChange::Remove { key } => {
                    let before = vm.nics.len() + vm.disks.len();
                    vm.nics.retain(|nic| nic.key != key);
                    vm.disks.retain(|disk| disk.key != key);
                    if vm.nics.len() + vm.disks.len() == before {
                        return Err(no_device(key));
                    }
                }
            }
        }
        Ok(())
    }

    pub fn add_disk(&mut self, vm: &mut Vm, capacity_kib: i64) {
        let key = vm.disks.last().map_or(2000, |disk| disk.key + 1);
        let file = format!("[{DATASTORE}] {0}/{0}_{key}.vmdk", vm.name);
        vm.disks.push(Disk { key, uuid: self.uuid(), file, capacity_kib, ..Disk::default() });
    }

    pub fn new_mac(&mut self) -> String {
        let [_, a, b, c] = self.number().to_be_bytes();
        format!("00:50:56:{a:02x}:{b:02x}:{c:02x}")
    }
}
