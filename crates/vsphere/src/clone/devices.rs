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

fn capacity(disk: &Node) -> i64 {
    disk.number_at("capacityInKB").unwrap_or_default()
}

/// New disks go on the controller of `first_disk`.
pub fn data_disks(request: &CloneRequest, devices: &[Node], first_disk: &Node) -> Result<Vec<Node>> {
    let controller = first_disk.text_at("controllerKey");
    let occupied = devices.iter().filter_map(|device| match device {
        _ if device.text_at("key") == controller => device.number_at("scsiCtlrUnitNumber"),
        _ if device.text_at("controllerKey") == controller => device.number_at("unitNumber"),
        _ => None,
    });
    let occupied: Vec<i32> = occupied.collect();
    let mut free = (0..30).filter(|unit| !occupied.contains(unit));
    let mut changes = Vec::new();
    for (index, disk) in request.data_disks.iter().enumerate() {
        if disk.size_gib < 1 {
            return Err(Error::invalid(&format!("dataDisks[{index}].sizeGiB"), disk.size_gib, "is not positive"));
        }
        let unit = free.next().ok_or_else(|| {
            Error::invalid(&format!("dataDisks[{index}]"), "", "finds no free unit on the template's disk controller")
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
        let connectable =
            el("connectable").set("startConnected", true).set("allowGuestControl", true).set("connected", false);
        let mut card =
            el("device").typed("VirtualVmxnet3").set("key", -100 - index as i64).with(backing).with(connectable);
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
