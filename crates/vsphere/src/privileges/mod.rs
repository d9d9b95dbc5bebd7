//! Asks vCenter whether a clone would have the privileges and the room that it needs.

mod table;

use std::iter::once;

pub use table::Feature;
use table::{PRIVILEGES, Place};

use crate::{
    Allocation, CloneRequest, MoRef, PreparedClone, Result, Session,
    wire::{soap::method, xml::leaf},
};

/// The privileges that the account lacks on one object.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Lack {
    /// Such as `the datastore "ds1"`.
    pub object: String,
    pub privileges: Vec<&'static str>,
    /// Without them the VM is made and runs, and only some deletions would wait.
    pub is_for_volumes: bool,
}

/// What a clone needs of its datastore, in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Room {
    /// Its new disks when they are full, and its swap file.
    pub needed: i64,
    pub free: i64,
}

impl Session {
    /// `features` are those that the request does not show. Tags are no inventory objects, and cannot be asked about.
    pub async fn missing_privileges(
        &self,
        request: &CloneRequest,
        clone: &PreparedClone,
        features: &[Feature],
    ) -> Result<Vec<Lack>> {
        let (soap, targets) = (self.client.soap_session().await?, &clone.targets);
        let template = self.client.properties(&targets.template, &["config.template", "config.vAppConfig"]).await?;
        let is_template = template.text("config.template") == "true";
        let applies = |feature: Feature| match feature {
            Feature::Always | Feature::VolumesAttached => true,
            Feature::OrdinaryVm => !is_template,
            Feature::VAppSettings => template.get("config.vAppConfig").is_some(),
            feature => features.contains(&feature) || shows(request, feature),
        };
        let places = [
            (Place::Root, soap.root.clone()),
            (Place::Template, targets.template.clone()),
            (Place::Folder, targets.folder.clone()),
            (Place::Pool, targets.pool.clone()),
            (Place::ComputeCluster, self.pool_owner(&targets.pool).await?),
            (Place::Datastore, targets.datastore.clone()),
        ];
        let mut lacks = Vec::new();
        for (place, object) in places.into_iter().chain(targets.networks.iter().map(|it| (Place::Network, it.clone())))
        {
            let mut needed: Vec<_> = PRIVILEGES.iter().filter(|(with, on, _)| *on == place && applies(*with)).collect();
            // An ordinary VM is cloned and not deployed.
            needed.retain(|(with, on, _)| is_template || (*with, *on) != (Feature::Always, Place::Template));
            let granted = self.granted(&object, needed.iter().map(|(.., name)| *name).collect()).await?;
            needed.retain(|(.., name)| !granted.iter().any(|it| it == name));
            if !needed.is_empty() {
                let named = self.client.properties(&object, &["name"]).await?;
                lacks.push(Lack {
                    object: format!("the {} {:?}", place.noun(), named.text("name")),
                    privileges: needed.iter().map(|(.., name)| *name).collect(),
                    is_for_volumes: needed.iter().all(|(with, ..)| *with == Feature::VolumesAttached),
                });
            }
        }
        lacks.dedup();
        Ok(lacks)
    }

    /// Those of `privileges` that the session has on the object.
    async fn granted(&self, object: &MoRef, privileges: Vec<&str>) -> Result<Vec<String>> {
        if privileges.is_empty() {
            return Ok(Vec::new());
        }
        let reply = self.client.call(|soap| {
            let members = once(leaf("sessionId", &soap.key)).chain(privileges.iter().map(|name| leaf("privId", name)));
            method("HasPrivilegeOnEntities", &soap.authorization).refer("entity", object).with_all(members)
        });
        let reply = reply.await?;
        let answers = reply.each("returnval").flat_map(|entity| entity.each("privAvailability"));
        Ok(answers.filter(|it| it.true_at("isGranted")).map(|it| it.text_at("privId").to_owned()).collect())
    }

    pub async fn room_for(&self, clone: &PreparedClone) -> Result<Room> {
        let datastore = self.client.properties(&clone.targets.datastore, &["summary.freeSpace"]).await?;
        Ok(Room { needed: clone.bytes, free: datastore.text("summary.freeSpace").parse().unwrap_or(i64::MAX) })
    }
}

fn shows(request: &CloneRequest, feature: Feature) -> bool {
    let (has_profile, has_key) = (!request.crypto_profile.is_empty(), !request.crypto_key_id.is_empty());
    match feature {
        Feature::DataDisks => !request.data_disks.is_empty(),
        Feature::Resources => request.has_pci_devices || [request.cpu, request.memory] != [Allocation::default(); 2],
        Feature::StoragePolicy => has_profile || !request.storage_policy.is_empty(),
        Feature::Encryption => has_profile || has_key,
        Feature::KeyProvider => has_key,
        _ => false,
    }
}
