//! Finding VMs, and the tasks that are at work on them. These ask vCenter every time.

use std::net::IpAddr;

use crate::{Error, Kind, MoRef, Result, Session, inventory::escape_name, is_library_item};

/// More levels than any inventory has.
const DEEPEST: usize = 64;

impl Session {
    /// Every VM in the inventory with this BIOS UUID or, if `instance`, instance UUID.
    pub async fn find_by_uuid(&self, uuid: &str, instance: bool) -> Result<Vec<MoRef>> {
        let found = self.client.find_all_by_uuid(None, uuid, instance).await?;
        self.mirror.note_found(&found);
        Ok(found)
    }

    /// Every VM whose guest reports this address to vCenter, which promises to match only a guest's primary address.
    /// A guest that runs without VMware Tools reports none, and one that was powered off may still be listed.
    pub async fn vms_with_address(&self, address: IpAddr) -> Result<Vec<MoRef>> {
        let found = self.client.find_all_by_ip(address.to_canonical()).await?;
        self.mirror.note_found(&found);
        Ok(found)
    }

    /// The VM called exactly `name` directly in `folder`. A missing folder is an error; see
    /// [`Error::is_not_found`](Error::is_not_found).
    pub async fn find_by_name(&self, datacenter: &str, folder: &str, name: &str) -> Result<Option<MoRef>> {
        let find = || async {
            let folder = self.lookup(Kind::Folder, datacenter, folder, "folder").await?;
            self.client.find_child(&folder, &escape_name(name)).await
        };
        let found = self.redoing_lookups(find).await?.filter(|child| child.kind == "VirtualMachine");
        self.mirror.note_found(found.as_slice());
        Ok(found)
    }

    /// The clones of `template` that are queued or running, whoever started them. For a library item, which may have had
    /// another version when a clone began, it is those of every cached template in `folder`.
    pub async fn running_clones(&self, datacenter: &str, folder: &str, template: &str) -> Result<Vec<MoRef>> {
        self.redoing_lookups(|| async {
            let templates = match is_library_item(template) {
                true => {
                    self.cached_templates_in(&self.lookup(Kind::Folder, datacenter, folder, "folder").await?).await?
                }
                false => vec![self.lookup(Kind::VirtualMachine, datacenter, template, "template").await?],
            };
            let mut running = Vec::new();
            for template in &templates {
                running.extend(self.client.running_tasks_of(template, "clone").await?);
            }
            Ok(running)
        })
        .await
    }

    /// The clones that are queued or running, of any template that the account can see. Callers who wait together share
    /// a reading.
    pub async fn all_running_clones(&self) -> Result<Vec<MoRef>> {
        let read = || async { self.client.running_tasks_of(&self.client.soap_session().await?.tasks, "clone").await };
        self.caches.running_clones.get_since_now((), read).await
    }

    /// The tasks on a VM that are queued or running. A VM that does not exist has none.
    pub async fn running_tasks(&self, vm: &MoRef) -> Result<Vec<MoRef>> {
        self.running_tasks_on(vm, "").await
    }

    /// Whether a power-on of the VM is queued or running, whoever started it.
    pub async fn is_being_powered_on(&self, vm: &MoRef) -> Result<bool> {
        Ok(!self.running_tasks_on(vm, "poweron").await?.is_empty())
    }

    async fn running_tasks_on(&self, vm: &MoRef, word: &str) -> Result<Vec<MoRef>> {
        match self.client.running_tasks_of(vm, word).await {
            Err(error) if error.is_missing_object() => Ok(Vec::new()),
            result => result,
        }
    }

    /// The datacenter that an object lies in. It is remembered as long as names are.
    pub async fn datacenter_of(&self, object: &MoRef) -> Result<MoRef> {
        let climb = || async {
            let mut at = object.clone();
            for _ in 0..DEEPEST {
                let Some(parent) = self.client.properties(&at, &["parent"]).await?.moref_at("parent") else { break };
                if parent.kind == "Datacenter" {
                    return Ok(parent);
                }
                at = parent;
            }
            Err(Error::protocol(format!("{object} is in no datacenter")))
        };
        self.caches.datacenters.get(object.clone(), climb).await
    }

    /// The name of a host or a compute cluster. It is remembered for an hour.
    pub async fn name_of(&self, object: &MoRef) -> Result<String> {
        let read = || async { Ok(self.client.properties(object, &["name"]).await?.text("name").to_owned()) };
        self.caches.names.get(object.clone(), read).await
    }
}
