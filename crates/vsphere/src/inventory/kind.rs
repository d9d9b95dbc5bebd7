//! The shape of the inventory: what can be sought, where it lives and what holds what.

use crate::MoRef;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    Datacenter,
    /// A VM or a template.
    VirtualMachine,
    Folder,
    ResourcePool,
    /// Where none has the name, a datastore cluster that has it is found instead.
    Datastore,
    DatastoreCluster,
    Network,
    ComputeCluster,
}

/// Longer prefixes come first.
const ID_PREFIXES: &[(&str, &str)] = &[
    ("datacenter-", "Datacenter"),
    ("datastore-", "Datastore"),
    ("domain-c", "ClusterComputeResource"),
    ("dvportgroup-", "DistributedVirtualPortgroup"),
    ("group-p", "StoragePod"),
    ("group-", "Folder"),
    ("network-o", "OpaqueNetwork"),
    ("network-", "Network"),
    ("resgroup-v", "VirtualApp"),
    ("resgroup-", "ResourcePool"),
    ("vm-", "VirtualMachine"),
];

/// Everything that a path can lead through. Asking for a type includes its subtypes.
pub(super) const CONTAINERS: &[&str] =
    &["Folder", "Datacenter", "ComputeResource", "ResourcePool", "HostSystem", "DistributedVirtualSwitch"];

impl Kind {
    /// The exact types that are accepted. The first is the supertype of the rest.
    pub(super) fn types(self) -> &'static [&'static str] {
        match self {
            Self::Datacenter => &["Datacenter"],
            Self::VirtualMachine => &["VirtualMachine"],
            Self::Folder => &["Folder"],
            Self::ResourcePool => &["ResourcePool"],
            Self::Datastore => &["Datastore"],
            Self::DatastoreCluster => &["StoragePod"],
            Self::Network => &["Network", "DistributedVirtualPortgroup", "OpaqueNetwork"],
            Self::ComputeCluster => &["ClusterComputeResource"],
        }
    }

    pub(super) fn accepts(self, moref: &MoRef) -> bool {
        self.types().contains(&moref.kind.as_str())
    }

    /// The datacenter's folder where names and relative paths start.
    pub(super) fn tree(self) -> Option<&'static str> {
        match self {
            Self::Datacenter | Self::Folder => None,
            Self::VirtualMachine => Some("vm"),
            Self::ResourcePool | Self::ComputeCluster => Some("host"),
            Self::Datastore | Self::DatastoreCluster => Some("datastore"),
            Self::Network => Some("network"),
        }
    }

    /// The exact types that a search by name descends through.
    pub(super) fn nests_in(self) -> &'static [&'static str] {
        match self {
            Self::Datacenter => &["Folder"],
            Self::VirtualMachine => &["Folder", "Datacenter", "VirtualApp"],
            Self::ResourcePool => {
                &["Folder", "Datacenter", "ComputeResource", "ClusterComputeResource", "ResourcePool", "VirtualApp"]
            }
            Self::Datastore => &["Folder", "Datacenter", "StoragePod"],
            Self::Folder | Self::DatastoreCluster | Self::Network | Self::ComputeCluster => &["Folder", "Datacenter"],
        }
    }

    /// What an empty field stands for.
    pub(super) fn default_text(self) -> Option<&'static str> {
        match self {
            Self::Datacenter | Self::Datastore => Some("*"),
            Self::Folder => Some("./vm"),
            Self::ResourcePool => Some("*/Resources"),
            Self::VirtualMachine | Self::DatastoreCluster | Self::Network | Self::ComputeCluster => None,
        }
    }

    pub(super) fn noun(self) -> &'static str {
        match self {
            Self::Datacenter => "datacenter",
            Self::VirtualMachine => "VM or template",
            Self::Folder => "folder",
            Self::ResourcePool => "resource pool",
            Self::Datastore => "datastore",
            Self::DatastoreCluster => "datastore cluster",
            Self::Network => "network",
            Self::ComputeCluster => "compute cluster",
        }
    }

    /// The reference of this kind that `text` may be, written in full or as a bare ID.
    pub(crate) fn reference(self, text: &str) -> Option<MoRef> {
        let bare =
            || ID_PREFIXES.iter().find(|(prefix, _)| text.starts_with(prefix)).map(|(_, of)| MoRef::new(*of, text));
        text.parse().ok().or_else(bare).filter(|moref| self.accepts(moref))
    }
}

/// The properties that hold an object's children.
pub(super) fn child_properties(kind: &str) -> &'static [&'static str] {
    match kind {
        "Folder" | "StoragePod" => &["childEntity"],
        "Datacenter" => &["vmFolder", "hostFolder", "datastoreFolder", "networkFolder"],
        "ComputeResource" | "ClusterComputeResource" => &["host", "network", "resourcePool"],
        "ResourcePool" => &["resourcePool"],
        "VirtualApp" => &["resourcePool", "vm"],
        "HostSystem" => &["datastore", "network", "vm"],
        "DistributedVirtualSwitch" | "VmwareDistributedVirtualSwitch" => &["portgroup"],
        _ => &[],
    }
}
