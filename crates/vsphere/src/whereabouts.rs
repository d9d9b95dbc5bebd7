//! Where a VM lies and how large it is, for people. No decision rests on it, so it is not mirrored.

use crate::vm::{DEVICES, is_disk};
use crate::{Error, MoRef, Result, Session};

const CPUS: &str = "config.hardware.numCPU";
const MEMORY: &str = "config.hardware.memoryMB";
/// More levels than any inventory has.
const DEEPEST: usize = 64;

/// Places are inventory paths, as far as the account can see them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Whereabouts {
    pub folder: Option<String>,
    pub resource_pool: Option<String>,
    pub datastores: Vec<String>,
    pub cpus: Option<u32>,
    pub memory_mib: Option<u64>,
    /// In device order, rounded up.
    pub disks_gib: Vec<u64>,
}

impl Session {
    pub async fn whereabouts(&self, vm: &MoRef) -> Result<Whereabouts> {
        let paths = ["parent", "resourcePool", "datastore", CPUS, MEMORY, DEVICES];
        let vm = self.client.some_properties(vm, &paths).await?;
        let disks = vm.list(DEVICES).iter().filter(|device| is_disk(device));
        let mut found = Whereabouts {
            cpus: vm.text(CPUS).parse().ok(),
            memory_mib: vm.text(MEMORY).parse().ok(),
            disks_gib: disks
                .filter_map(|disk| disk.number_at::<u64>("capacityInKB"))
                .map(|kib| kib.div_ceil(1 << 20))
                .collect(),
            folder: self.path_of(vm.moref_at("parent")).await?,
            resource_pool: self.path_of(vm.moref_at("resourcePool")).await?,
            datastores: Vec::new(),
        };
        for datastore in vm.morefs("datastore") {
            found.datastores.extend(self.path_of(Some(datastore)).await?);
        }
        Ok(found)
    }

    /// A path that does not begin with a slash lies below something that the account may not see.
    async fn path_of(&self, mut next: Option<MoRef>) -> Result<Option<String>> {
        let mut names = Vec::new();
        while let Some(object) = next.take().filter(|_| names.len() < DEEPEST) {
            let read = || async {
                let found = self.client.properties(&object, &["name", "parent"]).await?;
                Ok((found.text("name").to_owned(), found.moref_at("parent")))
            };
            match self.caches.places.get(object.clone(), read).await {
                // The root folder has no part in a path.
                Ok((_, None)) if !names.is_empty() => names.push(String::new()),
                Ok((name, parent)) => {
                    names.push(name);
                    next = parent;
                }
                Err(Error::Fault(_)) => {}
                Err(error) => return Err(error),
            }
        }
        names.reverse();
        Ok((!names.is_empty()).then(|| names.join("/")))
    }
}
