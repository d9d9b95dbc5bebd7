//! The device changes of a clone.

use super::{CloneRequest, NicRequest, Provisioning};
use crate::{
    Error, Result,
    vm::{is_disk, is_nic},
    wire::xml::{Node, el},
};

const KIB_PER_GIB: i64 = 1 << 20;

pub fn device_change(operation: &str) -> Node {
    el("deviceChange").typed("VirtualDeviceConfigSpec").set("operation", operation)
}

/// A template disk to which the request gives another size.
pub struct Resize<'a> {
    disk: &'a Node,
    /// The field that asks for it.
    field: String,
    gib: i32,
}

impl Resize<'_> {
    pub fn grows(&self) -> bool {
        self.kib() > capacity(self.disk)
    }

    fn kib(&self) -> i64 {
        i64::from(self.gib) * KIB_PER_GIB
    }

    /// Fails for a smaller size, since vCenter cannot shrink a disk.
    pub fn edit(&self) -> Result<Node> {
        if !self.grows() {
            let least = capacity(self.disk).unsigned_abs().div_ceil(1 << 20);
            let problem = format!("is smaller than the template's disk of {least} GiB");
            return Err(Error::invalid(&self.field, self.gib, problem));
        }
        let mut disk = self.disk.renamed("device");
        disk.replace("capacityInKB", self.kib());
        disk.replace("capacityInBytes", self.kib() * 1024);
        Ok(device_change("edit").with(disk))
    }
}

pub fn resizes<'a>(request: &CloneRequest, devices: &'a [Node]) -> Vec<Resize<'a>> {
    let further =
        request.additional_disks_gib.iter().enumerate().map(|(n, &gib)| (format!("additionalDisksGiB[{n}]"), gib));
    let sizes = [("diskGiB".to_owned(), request.disk_gib)].into_iter().chain(further);
    let disks = devices.iter().filter(|device| is_disk(device)).zip(sizes);
    let asked = disks.map(|(disk, (field, gib))| Resize { disk, field, gib });
    asked.filter(|resize| resize.gib != 0 && resize.kib() != capacity(resize.disk)).collect()
}

/// The size of the disks that a clone does not share with its template.
pub fn new_kib(request: &CloneRequest, devices: &[Node], linked: bool) -> i64 {
    let copied = devices.iter().filter(|device| is_disk(device)).map(capacity);
    let growth = resizes(request, devices).into_iter().map(|resize| resize.kib().saturating_sub(capacity(resize.disk)));
    let added = request.data_disks.iter().map(|disk| i64::from(disk.size_gib) * KIB_PER_GIB);
    copied.chain(growth).filter(|_| !linked).chain(added).fold(0, i64::saturating_add)
}

fn capacity(disk: &Node) -> i64 {
    disk.number_at("capacityInKB").unwrap_or_default()
}

/// The free units of a disk controller, each with the controller's key.
fn free_units<'a>(controller: &'a Node, devices: &'a [Node]) -> impl Iterator<Item = (&'a str, i32)> {
    let (key, own_unit) = (controller.text_at("key"), controller.number_at("scsiCtlrUnitNumber"));
    let units = match controller.kind() {
        "VirtualIDEController" => 2,
        "VirtualNVMEController" => 15,
        "VirtualAHCIController" | "ParaVirtualSCSIController" => 30,
        _ => 16,
    };
    let attached = move || devices.iter().filter(move |device| device.text_at("controllerKey") == key);
    let is_free = move |unit| unit != own_unit && attached().all(|device| device.number_at("unitNumber") != unit);
    (0..units).filter(move |unit| is_free(Some(*unit))).map(move |unit| (key, unit))
}

/// New disks go on the controller of `first_disk`, and when that is full on the template's others of its type.
pub fn data_disks(request: &CloneRequest, devices: &[Node], first_disk: &Node) -> Result<Vec<Node>> {
    let first = devices.iter().find(|device| device.text_at("key") == first_disk.text_at("controllerKey"));
    let is_sibling =
        |other: &&Node| first.is_some_and(|first| first.kind() == other.kind() && !std::ptr::eq(first, *other));
    let controllers = first.into_iter().chain(devices.iter().filter(is_sibling));
    let mut free = controllers.flat_map(|controller| free_units(controller, devices));
    let mut changes = Vec::new();
    for (index, disk) in request.data_disks.iter().enumerate() {
        if disk.size_gib < 1 {
            return Err(Error::invalid(&format!("dataDisks[{index}].sizeGiB"), disk.size_gib, "is not positive"));
        }
        let (controller, unit) = free.next().ok_or_else(|| {
            Error::invalid(&format!("dataDisks[{index}]"), "", "finds no free unit on the template's disk controllers")
        })?;
        let kib = i64::from(disk.size_gib) * KIB_PER_GIB;
        let backing = el("backing")
            .typed("VirtualDiskFlatVer2BackingInfo")
            .set("fileName", "")
            .set("diskMode", "persistent")
            .set_some("thinProvisioned", disk.provisioning.map(|mode| mode == Provisioning::Thin))
            .set_some("eagerlyScrub", (disk.provisioning == Some(Provisioning::EagerlyZeroed)).then_some(true));
        let device = el("device")
            .typed("VirtualDisk")
            .set("key", -1000 - index as i64)
            .with(backing)
            .set("controllerKey", controller)
            .set("unitNumber", unit)
            .set("capacityInKB", kib)
            .set("capacityInBytes", kib * 1024);
        changes.push(device_change("add").set("fileOperation", "create").with(device));
    }
    Ok(changes)
}

/// Removes the template's cards and adds one for each of `nics`, on the backing at the same index.
pub fn nics(nics: &[NicRequest], backings: Vec<Node>, devices: &[Node]) -> Result<Vec<Node>> {
    let remove = |card: &Node| device_change("remove").with(card.renamed("device"));
    let mut changes: Vec<Node> = devices.iter().filter(|device| is_nic(device)).map(remove).collect();
    for (index, (nic, backing)) in nics.iter().zip(backings).enumerate() {
        // A card connects at power-on unless told otherwise, and saying so would need a further privilege.
        let mut card = el("device").typed("VirtualVmxnet3").set("key", -100 - index as i64).with(backing);
        if !nic.mac.is_empty() {
            let pair = |pair: &str| pair.len() == 2 && pair.chars().all(|c| c.is_ascii_hexdigit());
            let mac = nic.mac.trim().replace('-', ":");
            if mac.len() != 17 || !mac.split(':').all(pair) {
                let field = format!("network.devices[{index}].macAddr");
                return Err(Error::invalid(&field, &nic.mac, "is not six hex pairs joined by colons"));
            }
            card = card.set("addressType", "manual").set("macAddress", mac);
        }
        changes.push(device_change("add").with(card));
    }
    Ok(changes)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{DataDisk, wire::xml};

    #[test]
    fn an_ide_controller_takes_two_disks() {
        let device = |kind: &str, members: &str| xml::parse(&format!("<d xsi:type=\"{kind}\">{members}</d>")).unwrap();
        let devices = [
            device("VirtualIDEController", "<key>200</key>"),
            device("VirtualIDEController", "<key>201</key>"),
            device("VirtualCdrom", "<controllerKey>201</controllerKey><unitNumber>0</unitNumber>"),
            device("VirtualDisk", "<controllerKey>200</controllerKey><unitNumber>0</unitNumber>"),
        ];
        let places = |count| {
            let data_disks = vec![DataDisk { size_gib: 1, provisioning: None }; count];
            let changes = super::data_disks(&CloneRequest { data_disks, ..Default::default() }, &devices, &devices[3])?;
            let place =
                |it: &Node| format!("{}:{}", it.text_at("device.controllerKey"), it.text_at("device.unitNumber"));
            Ok::<_, Error>(changes.iter().map(place).collect::<Vec<_>>())
        };
        assert_eq!(places(2).unwrap(), ["200:1", "201:1"]);
        assert!(places(3).unwrap_err().to_string().starts_with("dataDisks[2] finds no free unit"));
    }
}
