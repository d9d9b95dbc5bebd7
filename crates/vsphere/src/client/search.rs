//! The search index, and the tasks that run on an object.

use std::net::IpAddr;

use super::Client;
use crate::{
    MoRef, Result,
    wire::{soap::method, xml::reference},
};

impl Client {
    /// `word` is sought, in lower case, in each task's description ID.
    pub async fn running_tasks_of(&self, entity: &MoRef, word: &str) -> Result<Vec<MoRef>> {
        let tasks = self.related(entity, "recentTask", "Task", &["info.state", "info.descriptionId"]).await?;
        let running = tasks.into_iter().filter(|task| {
            matches!(task.text("info.state"), "queued" | "running")
                && task.text("info.descriptionId").to_ascii_lowercase().contains(word)
        });
        Ok(running.map(|task| task.moref).collect())
    }

    pub async fn find_all_by_uuid(&self, within: Option<&MoRef>, uuid: &str, instance: bool) -> Result<Vec<MoRef>> {
        // VMs that cannot be read have no UUID, and must not match.
        if uuid.is_empty() {
            return Ok(Vec::new());
        }
        let reply = self.call(|soap| {
            method("FindAllByUuid", &soap.search)
                .with_all(within.map(|datacenter| reference("datacenter", datacenter)))
                .set("uuid", uuid)
                .set("vmSearch", true)
                .set("instanceUuid", instance)
        });
        let mut found = reply.await?.morefs();
        found.sort();
        Ok(found)
    }

    pub async fn find_all_by_ip(&self, address: IpAddr) -> Result<Vec<MoRef>> {
        let reply = self.call(|soap| method("FindAllByIp", &soap.search).set("ip", address).set("vmSearch", true));
        let mut found = reply.await?.morefs();
        found.sort();
        found.dedup();
        Ok(found)
    }

    pub async fn find_child(&self, parent: &MoRef, name: &str) -> Result<Option<MoRef>> {
        let reply = self.call(|soap| method("FindChild", &soap.search).refer("entity", parent).set("name", name));
        Ok(reply.await?.moref_at("returnval"))
    }
}
