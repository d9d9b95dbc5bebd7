//! Tombstones: what a VSphereCluster remembers of a deleted machine whose VM was not seen destroyed.
//!
//! The VM may only have been hidden, or its clone may still arrive. If it turns up in time, it is destroyed.

use std::sync::Arc;
use std::time::Duration;

use capv_api::names::annotation::{MANAGED_BY, TOMBSTONES};
use capv_api::{Time, VSphereCluster, VSphereVM};
use capv_runtime::client::Part;
use capv_runtime::{Key, Object, Result, clock};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::identity::VmIdentity;
use super::site::Site;
use crate::access::AccountOf;
use crate::cache::Caches;
use crate::status::conditions::whole_seconds;

pub const LIFETIME: Duration = Duration::from_secs(24 * 3600);
/// An object's annotations may take 256 KiB in all.
const MOST: usize = 200;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tombstone {
    /// Of the VSphereVM.
    pub name: String,
    /// Of the object that left it.
    pub uid: String,
    pub server: Option<String>,
    pub thumbprint: Option<String>,
    /// That of a remote zone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub identity: Option<String>,
    pub stamp: Option<String>,
    #[serde(rename = "biosUUID")]
    pub bios_uuid: Option<String>,
    #[serde(rename = "instanceUUID")]
    pub instance_uuid: Option<String>,
    pub until: Time,
}

/// The annotation's value.
#[derive(Serialize, Deserialize)]
struct Stored {
    /// Of the VSphereCluster, so that a restored copy does not act on them.
    uid: Option<String>,
    vms: Vec<Tombstone>,
}

impl Tombstone {
    pub fn new(identity: &VmIdentity, vm: &VSphereVM) -> Self {
        let VmIdentity { key, uid, stamp, bios_uuid, instance_uuid, .. } = identity.clone();
        let until = whole_seconds(clock::now().checked_add(LIFETIME).unwrap_or_default());
        let (server, thumbprint) = (vm.spec.clone.server.clone(), vm.spec.clone.thumbprint.clone());
        let identity = AccountOf::vm(vm, None).identity().map(str::to_owned);
        Self { name: key.name, uid, server, thumbprint, identity, stamp, bios_uuid, instance_uuid, until }
    }

    pub fn site(&self, infra: &VSphereCluster) -> Site {
        let Self { server, identity, thumbprint, .. } = self.clone();
        Site { server: server.unwrap_or_else(|| infra.spec.server.clone()), identity, thumbprint }
    }

    pub fn identity(&self, cluster: &Key) -> VmIdentity {
        let Self { name, uid, stamp, bios_uuid, instance_uuid, .. } = self.clone();
        let (key, cluster) = (Key::new(&cluster.namespace, &name), cluster.name.clone());
        VmIdentity { key, cluster, uid, stamp, bios_uuid, instance_uuid, ..VmIdentity::default() }
    }
}

fn stored(infra: &VSphereCluster) -> Option<Stored> {
    serde_json::from_str(infra.annotation(TOMBSTONES)?).ok()
}

pub fn read(infra: &VSphereCluster) -> Vec<Tombstone> {
    stored(infra).filter(|stored| stored.uid == infra.metadata.uid).map(|stored| stored.vms).unwrap_or_default()
}

/// Those that came with a move or a restore, and count for nothing.
pub fn inherited(infra: &VSphereCluster) -> Vec<Tombstone> {
    stored(infra).filter(|stored| stored.uid != infra.metadata.uid).map(|stored| stored.vms).unwrap_or_default()
}

/// Without a VSphereCluster that we may write to, the log is all that is left.
pub async fn add(caches: &Caches, infra: Option<&Arc<VSphereCluster>>, tombstone: Tombstone) -> Result<()> {
    let Some(infra) = infra.filter(|infra| infra.annotation(MANAGED_BY).is_none()) else {
        log_abandoned(&tombstone, "it has no VSphereCluster to remember it");
        return Ok(());
    };
    let add = |all: &mut Vec<Tombstone>| {
        if all.iter().all(|other| other.uid != tombstone.uid) {
            all.push(tombstone.clone());
        }
        all.drain(..all.len().saturating_sub(MOST)).for_each(|oldest| log_abandoned(&oldest, "there are too many"));
    };
    edit(caches, infra, add).await.map(drop)
}

/// Removes the one that the object with this UID left, if there is one.
pub async fn remove(caches: &Caches, infra: &Arc<VSphereCluster>, uid: &str) -> Result<Arc<VSphereCluster>> {
    edit(caches, infra, |all| all.retain(|tombstone| tombstone.uid != uid)).await
}

pub fn log_abandoned(tombstone: &Tombstone, why: &str) {
    let Tombstone { name, server, bios_uuid, stamp, .. } = tombstone;
    tracing::warn!(
        vm = name,
        server,
        bios_uuid,
        stamp,
        "no longer looking for a VM that was not seen destroyed: {why}"
    );
}

async fn edit(
    caches: &Caches,
    infra: &Arc<VSphereCluster>,
    change: impl Fn(&mut Vec<Tombstone>),
) -> Result<Arc<VSphereCluster>> {
    let patch = |current: &VSphereCluster| {
        let mut vms = read(current);
        change(&mut vms);
        let differs = vms != read(current);
        let text = (!vms.is_empty()).then(|| json!(Stored { uid: current.metadata.uid.clone(), vms }).to_string());
        Ok(differs.then(|| json!({"metadata": {"annotations": {TOMBSTONES: text}}})))
    };
    caches.vsphere_clusters.edit(infra, Part::Main, patch).await
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::object;

    #[test]
    fn the_stored_form_is_read_only_by_the_object_that_it_was_written_for() {
        let text = r#"{"uid":"uid-c","vms":[{"name":"web","uid":"u","biosUUID":"b","until":"2026-01-02T00:00:00Z"}]}"#;
        let on = |name: &str, text: &str| read(&object(name, json!({"metadata": {"annotations": {TOMBSTONES: text}}})));
        assert_eq!(on("c", text)[0].bios_uuid.as_deref(), Some("b"));
        assert_eq!([on("restored", text), on("c", "{")], [[], []]);
    }
}
