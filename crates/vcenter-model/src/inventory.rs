//! The fixed part of the inventory. The constants are what a spec would say.

use capv_vsphere::MoRef;

use crate::vm::{Disk, Nic, Vm};

pub const DATACENTER: &str = "dc1";
/// A folder of VMs, in the datacenter's `vm` folder.
pub const FOLDER: &str = "machines";
/// Beside it, once a client has made it.
pub const NEW_FOLDER: &str = "new";
pub const COMPUTE_CLUSTER: &str = "cluster1";
pub const RESOURCE_POOL: &str = "/dc1/host/cluster1/Resources";
/// The first of three, which DRS always chooses.
pub const HOST: &str = "esx1";
pub const DATASTORE: &str = "datastore1";
/// It has two members, and no Storage DRS.
pub const DATASTORE_CLUSTER: &str = "pod1";
pub const NETWORK: &str = "network1";
/// It has one snapshot, one NIC and one disk of [`TEMPLATE_DISK_GIB`].
pub const TEMPLATE: &str = "ubuntu";
pub const TEMPLATE_DISK_GIB: i32 = 20;
/// The same image in a content library.
pub const LIBRARY_ITEM: &str = "library:images/ubuntu";
pub const TAG_CATEGORY: &str = "urn:category";
pub const TAG: &str = "tag1";
pub const ATTRIBUTE: &str = "Owner";

pub(crate) const ROOT_ID: &str = "group-d1";
pub(crate) const VM_FOLDER_ID: &str = "group-v3";
pub(crate) const NEW_FOLDER_ID: &str = "group-v19";
pub(crate) const DATASTORE_ID: &str = "datastore-10";
pub(crate) const CLUSTER_ID: &str = "domain-c7";
pub(crate) const POOL_ID: &str = "resgroup-8";
pub(crate) const HOST_ID: &str = "host-9";
const DATACENTER_ID: &str = "datacenter-2";

pub(crate) struct Entity {
    pub kind: &'static str,
    pub id: &'static str,
    pub name: &'static str,
    pub parent: &'static str,
}

const fn entity(kind: &'static str, id: &'static str, name: &'static str, parent: &'static str) -> Entity {
    Entity { kind, id, name, parent }
}

pub(crate) const ENTITIES: &[Entity] = &[
    entity("Folder", ROOT_ID, "Datacenters", ""),
    entity("Datacenter", DATACENTER_ID, DATACENTER, ROOT_ID),
    entity("Folder", VM_FOLDER_ID, "vm", DATACENTER_ID),
    entity("Folder", "group-h4", "host", DATACENTER_ID),
    entity("Folder", "group-s5", "datastore", DATACENTER_ID),
    entity("Folder", "group-n6", "network", DATACENTER_ID),
    entity("ClusterComputeResource", CLUSTER_ID, COMPUTE_CLUSTER, "group-h4"),
    entity("ResourcePool", POOL_ID, "Resources", CLUSTER_ID),
    entity("HostSystem", HOST_ID, HOST, CLUSTER_ID),
    entity("Datastore", DATASTORE_ID, DATASTORE, "group-s5"),
    entity("Network", "network-11", NETWORK, "group-n6"),
    entity("Folder", "group-v12", FOLDER, VM_FOLDER_ID),
    entity("HostSystem", "host-14", "esx2", CLUSTER_ID),
    entity("HostSystem", "host-15", "esx3", CLUSTER_ID),
    entity("StoragePod", "group-p16", DATASTORE_CLUSTER, "group-s5"),
    entity("Datastore", "datastore-17", "member1", "group-p16"),
    entity("Datastore", "datastore-18", "member2", "group-p16"),
    entity("Folder", NEW_FOLDER_ID, NEW_FOLDER, VM_FOLDER_ID),
];

impl Entity {
    pub fn with_id(id: &str) -> Option<&'static Self> {
        ENTITIES.iter().find(|entity| entity.id == id)
    }

    pub fn moref(&self) -> MoRef {
        MoRef::new(self.kind, self.id)
    }
}

pub(crate) fn template() -> Vm {
    let disk = Disk {
        key: 2000,
        uuid: "6000c290-0000-4000-8000-000000000013".into(),
        file: format!("[{DATASTORE}] {TEMPLATE}/{TEMPLATE}.vmdk"),
        capacity_kib: i64::from(TEMPLATE_DISK_GIB) << 20,
        ..Disk::default()
    };
    Vm {
        moref: MoRef::vm("vm-13"),
        name: TEMPLATE.into(),
        folder: MoRef::new("Folder", VM_FOLDER_ID),
        bios_uuid: "42000000-0000-4000-8000-000000000013".into(),
        instance_uuid: "50000000-0000-4000-8000-000000000013".into(),
        hardware_version: 15,
        nics: vec![Nic { key: 4000, mac: "00:50:56:00:00:0d".into(), addresses: Vec::new() }],
        disks: vec![disk],
        is_template: true,
        has_snapshot: true,
        ..Vm::default()
    }
}
