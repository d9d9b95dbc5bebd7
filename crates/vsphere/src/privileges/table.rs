//! The privileges that our calls need, after VMware's API reference. docs/privileges.md is tested against this table.

use Feature::*;
use Place::*;

/// What makes a privilege necessary.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Feature {
    Always,
    OrdinaryVm,
    VolumesAttached,
    VAppSettings,
    DataDisks,
    Resources,
    HardwareVersion,
    StoragePolicy,
    Encryption,
    KeyProvider,
    Tagging,
    HostRules,
    Notes,
    Attributes,
    Folders,
    Library,
}

/// Where a privilege is checked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Root,
    Template,
    Folder,
    Pool,
    Datastore,
    Network,
    ComputeCluster,
    Tags,
    LibraryItem,
}

impl Place {
    pub fn noun(self) -> &'static str {
        match self {
            Root => "vCenter root",
            Template => "template",
            Folder => "VM folder",
            Pool => "resource pool",
            Datastore => "datastore",
            Network => "network",
            ComputeCluster => "compute cluster",
            Tags => "tags",
            LibraryItem => "library item",
        }
    }
}

pub const NOTES: &str = "VirtualMachine.Config.Annotation";

pub const PRIVILEGES: &[(Feature, Place, &str)] = &[
    (Always, Template, "VirtualMachine.Provisioning.DeployTemplate"),
    (OrdinaryVm, Template, "VirtualMachine.Provisioning.Clone"),
    (Always, Pool, "Resource.AssignVMToPool"),
    (Always, Datastore, "Datastore.AllocateSpace"),
    (Always, Network, "Network.Assign"),
    (Always, Folder, "VirtualMachine.Inventory.CreateFromExisting"),
    (Always, Folder, "VirtualMachine.Config.Settings"),
    (Always, Folder, "VirtualMachine.Config.CPUCount"),
    (Always, Folder, "VirtualMachine.Config.Memory"),
    (Always, Folder, "VirtualMachine.Config.AdvancedConfig"),
    (Always, Folder, "VirtualMachine.Config.AddRemoveDevice"),
    (Always, Folder, "VirtualMachine.Config.EditDevice"),
    (Always, Folder, "VirtualMachine.Config.DiskExtend"),
    (Always, Folder, "VirtualMachine.Interact.PowerOn"),
    (Always, Folder, "VirtualMachine.Interact.PowerOff"),
    (Always, Folder, "VirtualMachine.Inventory.Delete"),
    (VolumesAttached, Folder, "VirtualMachine.Config.RemoveDisk"),
    (VolumesAttached, Folder, "VirtualMachine.State.RemoveSnapshot"),
    (VAppSettings, Folder, "VApp.ApplicationConfig"),
    (DataDisks, Folder, "VirtualMachine.Config.AddNewDisk"),
    (Resources, Folder, "VirtualMachine.Config.Resource"),
    (HardwareVersion, Folder, "VirtualMachine.Config.UpgradeVirtualHardware"),
    (StoragePolicy, Root, "StorageProfile.View"),
    (Encryption, Template, "Cryptographer.Clone"),
    (Encryption, Folder, "Cryptographer.Access"),
    (Encryption, Folder, "Cryptographer.Encrypt"),
    (Encryption, Folder, "Cryptographer.EncryptNew"),
    (Encryption, Folder, "Cryptographer.AddDisk"),
    (Encryption, ComputeCluster, "Cryptographer.RegisterHost"),
    (KeyProvider, Root, "Cryptographer.ManageKeys"),
    (Tagging, Tags, "InventoryService.Tagging.AttachTag"),
    (Tagging, Folder, "InventoryService.Tagging.ObjectAttachable"),
    (HostRules, ComputeCluster, "Host.Inventory.EditCluster"),
    (Notes, Folder, NOTES),
    (Attributes, Folder, "Global.SetCustomField"),
    (Folders, Folder, "Folder.Create"),
    (Folders, Folder, "Folder.Delete"),
    (Library, LibraryItem, "VirtualMachine.Provisioning.DeployTemplate"),
    (Library, Pool, "VApp.Import"),
    (Library, Folder, "VApp.Import"),
    (Library, Folder, "VirtualMachine.Config.AddNewDisk"),
    (Library, Folder, "VirtualMachine.State.CreateSnapshot"),
    (Library, Folder, "VirtualMachine.Provisioning.MarkAsTemplate"),
    (Library, Folder, "VirtualMachine.Provisioning.DeployTemplate"),
];

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_manual_lists_exactly_these() {
        let rows = include_str!("../../../../docs/privileges.md").lines().filter(|line| line.starts_with("| `"));
        let listed: Vec<_> = rows.map(|row| row.split(" | ").take(2).collect::<Vec<_>>().join(" | ")).collect();
        let row = |(_, place, privilege): &(_, Place, _)| format!("| `{privilege}` | The {}", place.noun());
        assert_eq!(listed, PRIVILEGES.iter().map(row).collect::<Vec<_>>());
    }
}
