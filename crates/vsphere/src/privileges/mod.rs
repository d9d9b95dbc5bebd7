//! Asks vCenter whether a clone would have the privileges and the room that it needs.

mod table;

use std::iter::once;

pub use table::Feature;
use table::{NOTES, PRIVILEGES, Place};

use crate::{
    Allocation, CloneRequest, Error, MoRef, PreparedClone, Result, Session, Targets,
    wire::{soap::method, xml::leaf},
};

/// The privileges that the account lacks on one object.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Lack {
    /// Such as `the datastore "ds1"`.
    pub object: String,
    pub privileges: Vec<&'static str>,
    pub need: Need,
}

/// What cannot be done without some privileges.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    Machine,
    /// Deleting a VM that has volumes.
    Volumes,
    /// Writing Notes, which a VM does without.
    Notes,
}

/// What a clone needs of its datastore, in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Room {
    /// Its new disks when they are full, and its swap file.
    pub needed: i64,
    pub free: i64,
}

impl Session {
    /// `features` are those that the request does not show. Tags and library items are no inventory objects, and cannot
    /// be asked about.
    pub async fn missing_privileges(
        &self,
        request: &CloneRequest,
        targets: &Targets,
        features: &[Feature],
    ) -> Result<Vec<Lack>> {
        let (mut is_template, mut has_vapp) = (true, false);
        if let Some(template) = &targets.template {
            let template = self.client.properties(template, &["config.template", "config.vAppConfig"]).await?;
            is_template = template.text("config.template") == "true";
            has_vapp = template.get("config.vAppConfig").is_some();
        }
        let applies = |feature: Feature| match feature {
            Feature::Always | Feature::VolumesAttached => true,
            Feature::OrdinaryVm => !is_template,
            Feature::VAppSettings => has_vapp,
            feature => features.contains(&feature) || shows(request, feature),
        };
        let mut places = vec![(Place::Root, self.client.soap_session().await?.root.clone())];
        places.extend(targets.template.clone().map(|template| (Place::Template, template)));
        places.extend([
            (Place::Folder, targets.folder.clone()),
            (Place::Pool, targets.pool.clone()),
            (Place::ComputeCluster, self.pool_owner(&targets.pool).await?),
            (Place::Datastore, targets.datastore.clone()),
        ]);
        places.extend(targets.networks.iter().map(|network| (Place::Network, network.clone())));
        let mut lacks = Vec::new();
        for (place, object) in places {
            let mut needed: Vec<_> = PRIVILEGES.iter().filter(|(with, on, _)| *on == place && applies(*with)).collect();
            // An ordinary VM is cloned and not deployed.
            needed.retain(|(with, on, _)| is_template || (*with, *on) != (Feature::Always, Place::Template));
            let granted = self.granted(&object, needed.iter().map(|(.., name)| *name).collect()).await?;
            needed.retain(|(.., name)| !granted.iter().any(|it| it == name));
            if needed.is_empty() {
                continue;
            }
            let named = self.client.properties(&object, &["name"]).await?;
            for need in [Need::Machine, Need::Volumes, Need::Notes] {
                let privileges: Vec<_> =
                    needed.iter().filter(|(with, ..)| need_of(*with) == need).map(|(.., name)| *name).collect();
                let object = format!("the {} {:?}", place.noun(), named.text("name"));
                lacks.extend((!privileges.is_empty()).then_some(Lack { object, privileges, need }));
            }
        }
        lacks.dedup();
        Ok(lacks)
    }

    /// Roles that were made for CAPV may not, and a clone with Notes would be refused under them.
    pub(crate) async fn may_write_notes(&self, folder: &MoRef) -> Result<bool> {
        let ask = || async {
            match self.granted(folder, vec![NOTES]).await {
                Err(Error::Fault(_)) => Ok(false),
                granted => Ok(!granted?.is_empty()),
            }
        };
        self.caches.notes.get(folder.clone(), ask).await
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
        Ok(Room {
            needed: clone.booking.0.bytes,
            free: datastore.text("summary.freeSpace").parse().unwrap_or(i64::MAX),
        })
    }
}

fn need_of(feature: Feature) -> Need {
    match feature {
        Feature::VolumesAttached => Need::Volumes,
        Feature::Notes => Need::Notes,
        _ => Need::Machine,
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
