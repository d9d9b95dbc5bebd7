//! What a caller may ask of a clone.

use std::{collections::BTreeMap, fmt};

use crate::OwnerRecord;

/// What a clone gets when less is asked for.
pub const LEAST_CPUS: i32 = 2;
/// What a clone gets when no memory is asked for, whatever its template has.
pub const DEFAULT_MEMORY_MIB: i64 = 2048;
/// The `extraConfig` keys of cloud-init's and Ignition's data, then those of their encodings.
pub const BOOTSTRAP_KEYS: [&str; 4] = [
    "guestinfo.userdata",
    "guestinfo.ignition.config.data",
    "guestinfo.userdata.encoding",
    "guestinfo.ignition.config.data.encoding",
];

/// Empty text and zero mean "not set". Inventory fields take the forms of [`Session::lookup`](crate::Session::lookup).
#[derive(Clone, Debug, Default, PartialEq)]
pub struct CloneRequest {
    pub name: String,
    pub instance_uuid: String,
    pub stamp: String,
    /// Written with `instance_uuid` in place of its own. The default writes no record.
    pub owner: OwnerRecord,
    /// The VM's Notes. They are left out if the account may not write any.
    pub notes: String,
    pub template: String,
    pub datacenter: String,
    pub folder: String,
    pub resource_pool: String,
    /// A datastore or a datastore cluster.
    pub datastore: String,
    /// Only settles which pool, datastore or network an ambiguous or empty field means.
    pub compute_cluster: String,
    /// Where the choice of the host is ours, it is one of this group's, and apart from the siblings.
    pub host_group: String,
    pub siblings: Siblings,
    pub storage_policy: String,
    pub mode: CloneMode,
    /// A name, a `parent/child` path or a reference's value. Empty means the template's current snapshot.
    pub snapshot: String,
    /// At least 2 are given.
    pub num_cpus: i32,
    pub cores_per_socket: Option<i32>,
    /// 2048 if not set.
    pub memory_mib: i64,
    /// In MHz.
    pub cpu: Allocation,
    /// In MiB.
    pub memory: Allocation,
    pub disk_gib: i32,
    pub additional_disks_gib: Vec<i32>,
    pub data_disks: Vec<DataDisk>,
    pub nics: Vec<NicRequest>,
    pub nested_hv: Option<bool>,
    pub ft_encryption_mode: String,
    pub migrate_encryption: String,
    /// The name of an encryption storage policy.
    pub crypto_profile: String,
    /// The key provider that generates the VM's key.
    pub crypto_key_id: String,
    /// PCI devices will be added, which needs all memory reserved.
    pub has_pci_devices: bool,
    /// Keys that start with `capv-rs.` are left out.
    pub custom_vmx_keys: BTreeMap<String, String>,
    pub bootstrap: Option<Bootstrap>,
}

impl CloneRequest {
    pub(crate) fn memory_mib(&self) -> i64 {
        if self.memory_mib == 0 { DEFAULT_MEMORY_MIB } else { self.memory_mib }
    }
}

/// The VMs that a new one should not share a host with.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Siblings {
    /// Any name that siblings have in common. It relates the clones that are under way.
    pub group: String,
    /// The name of each one's host, by its own name.
    pub hosts: BTreeMap<String, String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum CloneMode {
    /// As `Linked`, unless a disk is to be larger than the template's, which only a full clone can give it. That clone
    /// is made from the named snapshot, if one is named, and keeps the size of any disk that is asked to be smaller.
    #[default]
    Auto,
    /// Linked if the template has a snapshot, else full. A linked clone has the template's disk sizes.
    Linked,
    Full,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Allocation {
    pub reservation: i64,
    pub limit: i64,
    pub shares: i32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct DataDisk {
    pub size_gib: i32,
    pub provisioning: Option<Provisioning>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Provisioning {
    Thin,
    Thick,
    EagerlyZeroed,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct NicRequest {
    pub network_name: String,
    /// Empty lets vCenter choose.
    pub mac: String,
}

#[derive(Clone, Default, PartialEq, Eq)]
pub struct Bootstrap {
    pub format: BootstrapFormat,
    pub bytes: Vec<u8>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum BootstrapFormat {
    #[default]
    CloudConfig,
    Ignition,
}

/// The data holds a cluster's keys.
impl fmt::Debug for Bootstrap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Bootstrap").field("format", &self.format).finish_non_exhaustive()
    }
}
