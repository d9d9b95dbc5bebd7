//! The fixed part of the inventory. The constants are what a spec would say.

use capv_vsphere::MoRef;

use crate::vm::{Disk, Nic, Vm};

pub const DATACENTER: &str = "dc1";
/// A folder of VMs, in the datacenter's `vm` folder.
pub const FOLDER: &str = "machines";
pub const COMPUTE_CLUSTER: &str = "cluster1";
pub const RESOURCE_POOL: &str = "/dc1/host/cluster1/Resources";
pub const HOST: &str = "esx1";
pub const DATASTORE: &str = "datastore1";
pub const NETWORK: &str = "network1";
/// It has one snapshot, one NIC and one disk of [`TEMPLATE_DISK_GIB`].
pub const TEMPLATE: &str = "ubuntu";
pub const TEMPLATE_DISK_GIB: i32 = 20;

pub(crate) const ROOT_ID: &str = "group-d1";
pub(crate) const VM_FOLDER_ID: &str = "group-v3";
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
    entity("Datastore", "datastore-10", DATASTORE, "group-s5"),
    entity("Network", "network-11", NETWORK, "group-n6"),
    entity("Folder", "group-v12", FOLDER, VM_FOLDER_ID),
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
        first_class: false,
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
