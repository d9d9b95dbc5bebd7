//! The `CloneVM_Task` request, from a resolved [`CloneRequest`]. No I/O.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::{
    Allocation, BOOTSTRAP_KEYS, Bootstrap, BootstrapFormat, CloneMode, CloneRequest, LEAST_CPUS, PreparedClone,
    Targets,
    devices::{self, Resize},
};
use crate::{
    Booking, DISKS_KEY, Error, Marks, MoRef, OwnerRecord, Result, STAMP_KEY,
    inventory::escape_name,
    template::Template,
    vm::is_disk,
    wire::{
        soap::method,
        xml::{Node, check_text, el, leaf, reference},
    },
};

pub struct Resolved {
    pub targets: Targets,
    pub booking: Booking,
    pub uses_datastore_cluster: bool,
    /// One for each NIC.
    pub backings: Vec<Node>,
    /// A storage policy's ID.
    pub crypto_profile: Option<String>,
    /// The request has Notes, and the account may write them.
    pub has_notes: bool,
}

/// The request in pieces, since the key goes into the middle and is only generated when the clone starts.
#[derive(Clone)]
pub struct Spec {
    pub key_provider: String,
    /// The snapshot to clone, in place of the template's current state.
    source: Option<MoRef>,
    call: Node,
    location: Node,
    config: Node,
    after_crypto: Vec<Node>,
}

impl Spec {
    pub fn into_call(self, key: Option<Node>) -> Node {
        let crypto = key.map(|key| el("crypto").typed("CryptoSpecEncrypt").with(key));
        let spec = el("spec")
            .with(self.location)
            .set("template", false)
            .with(self.config.with_all(crypto).with_all(self.after_crypto))
            .set("powerOn", false)
            .with_all(self.source.map(|snapshot| reference("snapshot", &snapshot)));
        self.call.with(spec)
    }
}

pub fn prepare(request: &CloneRequest, template: &Template, disks: Disks, resolved: Resolved) -> Result<PreparedClone> {
    let Some(first_disk) = template.devices.iter().find(|device| is_disk(device)) else {
        return Err(Error::invalid("template", &request.template, "has no disk, or is inaccessible"));
    };
    let Disks { source, linked, edits, ignored_sizes, .. } = disks;
    let location = location(template, &resolved.targets, linked);
    let config = el("config")
        .set_some("instanceUuid", given(&request.instance_uuid))
        .set_some("annotation", resolved.has_notes.then_some(&request.notes))
        .with(el("flags").set("diskUuidEnabled", true))
        .set("numCPUs", request.num_cpus.max(LEAST_CPUS))
        .set_some("numCoresPerSocket", request.cores_per_socket)
        .set("memoryMB", request.memory_mib())
        .with_all(edits)
        .with_all(devices::data_disks(request, &template.devices, first_disk)?)
        .with_all(devices::nics(&request.nics, resolved.backings, &template.devices)?)
        .with_all(allocation("cpuAllocation", request.cpu))
        .with_all(allocation("memoryAllocation", request.memory))
        .with_all(extra_config(request)?)
        // Or cloud-init would pick its OVF datasource.
        .set("vAppConfigRemoved", true)
        .set_some("memoryReservationLockedToMax", request.has_pci_devices.then_some(true))
        .set_some("nestedHVEnabled", request.nested_hv)
        .with_all(resolved.crypto_profile.map(|id| profile("vmProfile", &id)));
    let modes = [("migrateEncryption", &request.migrate_encryption), ("ftEncryptionMode", &request.ft_encryption_mode)];
    let spec = Spec {
        key_provider: request.crypto_key_id.clone(),
        source: source.clone(),
        call: method("CloneVM_Task", &template.moref)
            .refer("folder", &resolved.targets.folder)
            .set("name", escape_name(&request.name)),
        location,
        config,
        after_crypto: modes.into_iter().filter_map(|(name, mode)| Some(leaf(name, given(mode)?))).collect(),
    };
    Ok(PreparedClone {
        snapshot: source.filter(|_| linked),
        ignored_disk_sizes: ignored_sizes,
        hardware_version: template.hardware_version,
        targets: Box::new(resolved.targets),
        booking: resolved.booking,
        uses_datastore_cluster: resolved.uses_datastore_cluster,
        spec: Box::new(spec),
    })
}

/// How the clone gets the template's disks.
pub struct Disks {
    source: Option<MoRef>,
    pub linked: bool,
    /// What the new disks and the swap file can come to.
    pub bytes: i64,
    edits: Vec<Node>,
    ignored_sizes: bool,
}

pub fn plan_disks(request: &CloneRequest, template: &Template) -> Result<Disks> {
    let bytes = |linked| {
        let swap = request.memory_mib().saturating_mul(1024);
        devices::new_kib(request, &template.devices, linked).saturating_add(swap).saturating_mul(1024)
    };
    let mut resizes = devices::resizes(request, &template.devices);
    let source = match request.mode {
        CloneMode::Full => None,
        CloneMode::Auto | CloneMode::Linked => template.snapshot(&request.snapshot)?,
    };
    if source.is_some() {
        if request.mode == CloneMode::Auto {
            // A linked clone would give the template's size in place of a smaller one, so the full clone does too.
            resizes.retain(Resize::grows);
        }
        if request.mode == CloneMode::Linked || resizes.is_empty() {
            let ignored_sizes = !resizes.is_empty();
            return Ok(Disks { source, linked: true, bytes: bytes(true), edits: Vec::new(), ignored_sizes });
        }
    }
    let edits = resizes.iter().map(Resize::edit).collect::<Result<_>>()?;
    // A named snapshot says which image is wanted, however the disks are copied.
    let source = source.filter(|_| !request.snapshot.is_empty());
    Ok(Disks { source, linked: false, bytes: bytes(false), edits, ignored_sizes: false })
}

fn given(text: &str) -> Option<&str> {
    Some(text).filter(|text| !text.is_empty())
}

fn location(template: &Template, targets: &Targets, linked: bool) -> Node {
    let (whole, each) = match linked {
        true => ("createNewChildDiskBacking", "createNewChildDiskBacking"),
        false => ("moveAllDiskBackingsAndConsolidate", "moveAllDiskBackingsAndDisallowSharing"),
    };
    let locator = |disk: &Node| {
        let backing = disk.at("backing").filter(|backing| backing.kind() == "VirtualDiskFlatVer2BackingInfo");
        el("disk")
            .set("diskId", disk.text_at("key"))
            .refer("datastore", &targets.datastore)
            .set("diskMoveType", each)
            .with_all(backing.map(|backing| backing.renamed("diskBackingInfo")))
    };
    el("location")
        .refer("folder", &targets.folder)
        .refer("datastore", &targets.datastore)
        .set("diskMoveType", whole)
        .refer("pool", &targets.pool)
        .with_all(targets.host.iter().map(|(host, _)| reference("host", host)))
        .with_all(template.devices.iter().filter(|device| is_disk(device)).map(locator))
}

fn allocation(name: &'static str, allocation: Allocation) -> Option<Node> {
    let Allocation { reservation, limit, shares } = allocation;
    (allocation != Allocation::default()).then(|| {
        el(name)
            .set_some("reservation", (reservation != 0).then_some(reservation))
            .set_some("limit", (limit != 0).then_some(limit))
            .with_all((shares != 0).then(|| el("shares").set("shares", shares).set("level", "custom")))
    })
}

/// One `extraConfig` entry. An empty value removes the key.
pub fn option(key: &str, value: &str) -> Node {
    el("extraConfig").typed("OptionValue").set("key", key).with(leaf("value", value).typed("xsd:string"))
}

pub fn profile(name: &'static str, policy_id: &str) -> Node {
    el(name).typed("VirtualMachineDefinedProfileSpec").set("profileId", policy_id)
}

fn extra_config(request: &CloneRequest) -> Result<Vec<Node>> {
    let mut pairs = Vec::new();
    if let Some(Bootstrap { format, bytes }) = &request.bootstrap {
        let key = match format {
            BootstrapFormat::CloudConfig => BOOTSTRAP_KEYS[0],
            BootstrapFormat::Ignition => BOOTSTRAP_KEYS[1],
        };
        pairs.extend([(key.to_owned(), encode_once(bytes)), (format!("{key}.encoding"), "base64".into())]);
    }
    for (key, value) in &request.custom_vmx_keys {
        check_text("customVMXKeys", key)?;
        check_text(&format!("customVMXKeys[{key}]"), value)?;
        // VMX keys are blind to letter case.
        if !key.trim().to_ascii_lowercase().starts_with("capv-rs.") {
            pairs.retain(|(earlier, _)| !earlier.eq_ignore_ascii_case(key));
            pairs.push((key.clone(), value.clone()));
        }
    }
    pairs.push((STAMP_KEY.into(), request.stamp.clone()));
    let mut owner = request.owner.clone();
    if owner != OwnerRecord::default() {
        owner.instance_uuid.clone_from(&request.instance_uuid);
    }
    // The template, or the snapshot that is cloned, may once have been a VM of ours. Its marks must not be inherited.
    pairs.extend(
        Marks { owner: Some(owner), request: Some(String::new()), refused: Some(Vec::new()), ..Marks::default() }
            .pairs(),
    );
    pairs.push((DISKS_KEY.into(), String::new()));
    Ok(pairs.iter().map(|(key, value)| option(key, value)).collect())
}

/// Data that is base64 already, in any number of layers, ends up encoded once.
fn encode_once(bytes: &[u8]) -> String {
    let mut bytes = bytes.to_vec();
    loop {
        let joined: Vec<u8> = bytes.iter().copied().filter(|byte| !matches!(byte, b'\r' | b'\n')).collect();
        match BASE64_STANDARD.decode(joined) {
            Ok(decoded) if !decoded.is_empty() => bytes = decoded,
            _ => return BASE64_STANDARD.encode(bytes),
        }
    }
}
