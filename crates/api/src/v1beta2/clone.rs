//! What VSphereMachine and VSphereVM share: how the VM is cloned, and how it is powered off.

use std::collections::BTreeMap;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};

use super::{NetworkSpec, Quantity};

objects! {
    #[schemars(extend("required" = ["template", "network"]))]
    pub struct CloneSpec {
        /// The VM or template to clone, by name, inventory path, instance UUID or managed object reference.
        #[schemars(length(min = 1, max = 2048))]
        pub template: String,
        /// A linked clone shares the disks of a snapshot of the template, so it is quick but its disks cannot grow.
        /// Unset means linkedClone, unless a disk is to be larger than the template's. A template without a snapshot
        /// always gets a full clone.
        #[serde(deserialize_with = "CloneMode::lenient")]
        pub clone_mode: Option<CloneMode>,
        /// The name of the snapshot that a linked clone starts from. Unset means the template's current one.
        #[schemars(length(min = 1, max = 1024))]
        pub snapshot: Option<String>,
        /// The vCenter, as host or host:port. Unset means that of the VSphereCluster.
        #[schemars(length(min = 1, max = 1024))]
        pub server: Option<String>,
        /// The SHA-1 or SHA-256 fingerprint that the vCenter's certificate must have, as hex pairs with colons.
        /// Unset means that of the VSphereCluster.
        #[schemars(length(min = 1, max = 1024))]
        pub thumbprint: Option<String>,
        /// The datacenter, by name, inventory path or managed object reference. Unset or * means the only one.
        #[schemars(length(min = 1, max = 2048))]
        pub datacenter: Option<String>,
        /// The folder for the VM, by name, inventory path or managed object reference. Unset means the datacenter's
        /// top VM folder.
        #[schemars(length(min = 1, max = 2048))]
        pub folder: Option<String>,
        /// The datastore for the VM, by name, inventory path or managed object reference. Unset means one that fits
        /// storagePolicyName or, without a policy, the only one.
        #[schemars(length(min = 1, max = 2048))]
        pub datastore: Option<String>,
        /// The name of a storage policy that the datastore must satisfy and that is applied to the VM's disks.
        #[schemars(length(min = 1, max = 1024))]
        pub storage_policy_name: Option<String>,
        /// The resource pool for the VM, by name, inventory path or managed object reference. Unset means the only one.
        #[schemars(length(min = 1, max = 2048))]
        pub resource_pool: Option<String>,
        /// The VM's network adapters and routes.
        pub network: NetworkSpec,
        /// The number of virtual CPUs. Unset means 2.
        #[serde(rename = "numCPUs", deserialize_with = "at_least_two")]
        #[schemars(range(min = 2))]
        pub num_cpus: Option<i32>,
        /// How many of the virtual CPUs share a socket. 0 lets vSphere choose at power-on.
        #[schemars(range(min = 0))]
        pub num_cores_per_socket: Option<i32>,
        /// Reservations, limits and shares for CPU and memory.
        pub resources: Resources,
        /// The memory in MiB. Unset means 2048.
        #[serde(rename = "memoryMiB")]
        #[schemars(range(min = 1))]
        pub memory_mib: Option<i64>,
        /// The size of the first disk in GiB, no less than the template's. Unset keeps the template's size, as does
        /// a linked clone.
        #[serde(rename = "diskGiB")]
        #[schemars(range(min = 1))]
        pub disk_gib: Option<i32>,
        /// Sizes in GiB for the template's second and later disks, in order. It adds no disks: dataDisks does.
        #[serde(rename = "additionalDisksGiB")]
        #[schemars(length(max = 128))]
        pub additional_disks_gib: Vec<i32>,
        /// Extra advanced settings (extraConfig) for the VM.
        #[serde(rename = "customVMXKeys")]
        pub custom_vmx_keys: BTreeMap<String, String>,
        /// vSphere tags to attach to the VM, each by its ID (urn:vmomi:InventoryServiceTag:...), not its name.
        #[serde(rename = "tagIDs")]
        #[schemars(length(max = 128), inner(length(min = 1, max = 1024)))]
        pub tag_ids: Vec<String>,
        /// Passthrough devices and vGPUs. Each has either vGPUProfile, or both deviceId and vendorId.
        #[schemars(length(max = 128))]
        pub pci_devices: Vec<PciDevice>,
        /// The guest's operating system, Linux or Windows. Unset means Linux. For Windows, VM names are cut to 15
        /// characters.
        #[schemars(length(min = 1, max = 128))]
        pub os: Option<String>,
        /// The virtual hardware version to upgrade the VM to, such as vmx-19. Unset keeps the template's.
        #[schemars(length(min = 1, max = 128))]
        pub hardware_version: Option<String>,
        /// New, empty disks to add to the VM. They are destroyed with it.
        #[schemars(length(max = 29))]
        #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["name"]))]
        pub data_disks: Vec<DataDisk>,
        /// Whether the guest may run a hypervisor of its own. Unset keeps the template's setting.
        #[serde(rename = "nestedHV")]
        pub nested_hv: Option<bool>,
        /// Whether Fault Tolerance traffic is encrypted. Unset keeps the template's setting.
        pub ft_encryption_mode: Option<FtEncryptionMode>,
        /// Whether vMotion traffic is encrypted. Unset keeps the template's setting.
        pub migrate_encryption: Option<MigrateEncryption>,
        /// The ID of the key to encrypt the VM with.
        #[serde(rename = "cryptoKeyID")]
        #[schemars(length(min = 1, max = 128))]
        pub crypto_key_id: Option<String>,
        /// The name of the storage policy that encrypts the VM.
        #[schemars(length(min = 1, max = 128))]
        pub crypto_profile: Option<String>,
    }

    pub struct PowerSpec {
        /// How the VM is stopped before it is destroyed. hard cuts the power; soft asks the guest to shut down and
        /// waits for as long as that takes; trySoft asks, then cuts the power after a timeout. Unset means hard.
        pub power_off_mode: Option<PowerOffMode>,
        /// How many seconds trySoft waits for the guest. Unset means 300. Allowed only with trySoft.
        #[schemars(range(min = 1))]
        pub guest_soft_power_off_timeout_seconds: Option<i32>,
    }

    #[schemars(extend("minProperties" = 1))]
    pub struct Resources {
        /// What vSphere reserves for the VM.
        pub requests: ResourceAmounts,
        /// The most that the VM may use.
        pub limits: ResourceAmounts,
        /// The VM's weight against others when the host runs short.
        pub shares: ResourceShares,
    }

    #[schemars(extend("minProperties" = 1))]
    pub struct ResourceAmounts {
        /// CPU in hertz, not cores: 2G is 2000 MHz. Rounded up to whole MHz. 0 means unset.
        #[serde(deserialize_with = "unless_zero")]
        pub cpu: Option<Quantity>,
        /// Memory in bytes, such as 4Gi. Rounded up to whole MiB. 0 means unset.
        #[serde(deserialize_with = "unless_zero")]
        pub memory: Option<Quantity>,
    }

    #[schemars(extend("minProperties" = 1))]
    pub struct ResourceShares {
        /// The number of CPU shares.
        #[schemars(range(min = 1))]
        pub cpu: Option<i32>,
        /// The number of memory shares.
        #[schemars(range(min = 1))]
        pub memory: Option<i32>,
    }

    #[schemars(extend("required" = ["name", "sizeGiB"]))]
    pub struct DataDisk {
        /// A name that tells the entries apart. The guest does not see it.
        #[schemars(length(min = 1, max = 1024))]
        pub name: String,
        /// The size in GiB.
        #[serde(rename = "sizeGiB")]
        #[schemars(range(min = 1))]
        pub size_gib: i32,
        /// When space is taken: Thin on first write, Thick at once, EagerlyZeroed at once and wiped. Unset leaves
        /// it to the storage.
        pub provisioning_mode: Option<ProvisioningMode>,
    }

    pub struct PciDevice {
        /// The PCI device ID, in decimal.
        pub device_id: Option<i32>,
        /// The PCI vendor ID, in decimal.
        pub vendor_id: Option<i32>,
        /// The name of a vGPU profile, in place of the two IDs.
        #[serde(rename = "vGPUProfile")]
        #[schemars(length(min = 1, max = 1024))]
        pub vgpu_profile: Option<String>,
        /// The hardware label that the host's device must carry.
        #[schemars(length(min = 1, max = 1024))]
        pub custom_label: Option<String>,
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum CloneMode {
    FullClone,
    #[default]
    LinkedClone,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum PowerOffMode {
    #[default]
    Hard,
    Soft,
    TrySoft,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum ProvisioningMode {
    Thin,
    Thick,
    EagerlyZeroed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum FtEncryptionMode {
    #[serde(rename = "ftEncryptionDisabled")]
    Disabled,
    #[serde(rename = "ftEncryptionOpportunistic")]
    Opportunistic,
    #[serde(rename = "ftEncryptionRequired")]
    Required,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum MigrateEncryption {
    Disabled,
    Opportunistic,
    Required,
}

impl CloneSpec {
    pub fn is_windows(&self) -> bool {
        self.os.as_deref() == Some("Windows")
    }
}

impl PowerSpec {
    /// How long `trySoft` waits for the guest.
    pub fn soft_timeout(&self) -> Duration {
        let seconds = self.guest_soft_power_off_timeout_seconds.filter(|seconds| *seconds != 0).unwrap_or(300);
        Duration::from_secs(u64::try_from(seconds).unwrap_or(0))
    }
}

impl CloneMode {
    /// v1beta1 admits any string, and one that is not `linkedClone` has always given a full clone.
    pub(super) fn lenient<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Self>, D::Error> {
        Ok(match Option::<String>::deserialize(deserializer)?.as_deref() {
            None | Some("") => None,
            Some("linkedClone") => Some(Self::LinkedClone),
            Some(_) => Some(Self::FullClone),
        })
    }
}

impl FtEncryptionMode {
    /// The value as both this API and vSphere's spell it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Disabled => "ftEncryptionDisabled",
            Self::Opportunistic => "ftEncryptionOpportunistic",
            Self::Required => "ftEncryptionRequired",
        }
    }
}

impl MigrateEncryption {
    /// The value as both this API and vSphere's spell it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Disabled => "disabled",
            Self::Opportunistic => "opportunistic",
            Self::Required => "required",
        }
    }
}

/// CAPV writes "0" for the unset half of a pair, which must not make two specs differ.
fn unless_zero<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Quantity>, D::Error> {
    Ok(Option::<Quantity>::deserialize(deserializer)?.filter(|amount| !amount.is_zero()))
}

/// v1beta1 admits fewer than two CPUs, which has always given two. Copied into a new object, it would be refused.
fn at_least_two<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<i32>, D::Error> {
    Ok(Option::<i32>::deserialize(deserializer)?.filter(|count| *count >= 2))
}
