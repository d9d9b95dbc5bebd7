//! Removes a cached template that is ours and that no VM depends on.

use std::{collections::BTreeSet, iter::successors};

use super::{CachedTemplate, Deployment};
use crate::{
    MoRef, Removal, Result, Session,
    properties::Object,
    vm::{DEVICES, is_disk},
    wire::soap::method,
};

const STATE: &str = "runtime.connectionState";

impl Session {
    /// Reads the disks of every VM that the account can see.
    pub async fn remove_cached_template(&self, cached: &CachedTemplate) -> Result<Removal> {
        let is_deploying = matches!(self.caches.deployments.lock().get(cached), Some(Deployment::Running));
        let template = match self.namesake(cached).await? {
            _ if is_deploying => return Ok(Removal::Busy),
            None => return Ok(Removal::Gone),
            Some(it) if it.is_busy => return Ok(Removal::Busy),
            Some(it) if !it.is_ours || !it.is_off => return Ok(Removal::Kept("it is not as it was imported".into())),
            Some(it) => it.moref,
        };
        let before = self.client.properties(&template, &[DEVICES, "datastore", "recentTask"]).await?;
        if let Some(why) = self.dependant_of(&before).await? {
            return Ok(Removal::Kept(why));
        }
        // The search misses a clone that began or ended during it.
        let tasks = self.client.related(&template, "recentTask", "Task", &["info.state"]).await?;
        let is_over = |task: &Object| {
            matches!(task.text("info.state"), "success" | "error") && before.morefs("recentTask").contains(&task.moref)
        };
        if !tasks.iter().all(is_over) || self.server.bookings.has_clone_of(&template) {
            return Ok(Removal::Busy);
        }
        self.caches.imports.forget(cached);
        self.caches.deployments.lock().remove(cached);
        let log = self.logged("remove-template", "no machine and no VM uses this cached template");
        let removed =
            self.run_task(&log.on_vm(&cached.name, Some(&template)), &method("Destroy_Task", &template)).await;
        self.forget_lookups();
        removed.map(|()| Removal::Gone)
    }

    /// Names a VM that reads one of the template's disks, or that may do so.
    async fn dependant_of(&self, template: &Object) -> Result<Option<String>> {
        let (files, datastores): (_, Vec<MoRef>) = (disk_files(template), template.morefs("datastore"));
        let depends = |vm: Object| {
            let its = vm.morefs("datastore");
            let is_near = its.is_empty() || its.iter().any(|datastore| datastores.contains(datastore));
            let why = if !files.is_disjoint(&disk_files(&vm)) {
                "is a linked clone of it"
            } else if vm.get(DEVICES).is_none() && vm.text(STATE) != "connected" && is_near {
                "cannot be read, and may be a linked clone of it"
            } else {
                return None;
            };
            (vm.moref != template.moref).then(|| format!("VM {} {why}", vm.text("name")))
        };
        Ok(self.scan(&["name", "datastore", STATE, DEVICES], depends).await?.first().cloned())
    }
}

/// The files of a VM's disks, and those that they are deltas of.
fn disk_files(vm: &Object) -> BTreeSet<&str> {
    let backings = vm.list(DEVICES).iter().filter(|device| is_disk(device)).map(|disk| disk.at("backing"));
    let chains = backings.flat_map(|backing| successors(backing, |backing| backing.at("parent")));
    chains.map(|backing| backing.text_at("fileName")).collect()
}
