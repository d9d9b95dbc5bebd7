//! Puts an object's owner references and finalizer right, in one write.
//!
//! Repairs run on queues of their own, so one never waits behind a pass that is slow for other reasons.

use std::collections::HashSet;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::cache::{Cache, MOVED_AWAY};
use crate::client::{Kube, Part};
use crate::events::Recorder;
use crate::ownership::{Drift, Owner, Wanted, references, repair};
use crate::{Error, Object, Result};

pub struct MetadataRepair {
    kube: Kube,
    events: Recorder,
    /// The kinds whose owner references our role has been refused to change.
    refused: Mutex<HashSet<String>>,
}

impl MetadataRepair {
    pub fn new(kube: Kube, events: Recorder) -> Self {
        Self { kube, events, refused: Mutex::default() }
    }

    /// Makes the object's metadata what `wanted` says for it. `is_repair` tells a repair, which is counted and
    /// recorded, from setting up an object that is new to us.
    pub async fn apply<K: Object>(
        &self,
        cache: &Cache<K>,
        object: &Arc<K>,
        is_repair: bool,
        wanted: impl Fn(&K) -> Wanted,
    ) -> Result<Arc<K>> {
        if object.annotation(MOVED_AWAY).is_some() || cache.is_unreadable(&object.key()) {
            return Ok(object.clone());
        }
        match self.write(cache, object, is_repair, &wanted).await {
            // With OwnerReferencesPermissionEnforcement, a narrower role than ours may not change owners.
            Err(refusal) if refusal.is_denied() => {
                let rest = |object: &K| Wanted { owners: Vec::new(), former_owners: Vec::new(), ..wanted(object) };
                let object = self.write(cache, object, is_repair, &rest).await?;
                if self.refused.lock().insert(K::kind(&()).into_owned()) {
                    let message = format!("Owner references of this kind are not being repaired: {refusal}");
                    tracing::warn!("{message}");
                    self.events.warning(&*object, "RepairRefused", &message);
                }
                Ok(object)
            }
            result => result,
        }
    }

    async fn live_uid(&self, owner: &Owner) -> Result<Option<String>> {
        Ok(self.kube.metadata(&owner.collection, &owner.reference.name).await?.and_then(|live| live.uid))
    }

    async fn write<K: Object>(
        &self,
        cache: &Cache<K>,
        object: &Arc<K>,
        is_repair: bool,
        wanted: &impl Fn(&K) -> Wanted,
    ) -> Result<Arc<K>> {
        let first = wanted(object);
        let Some(planned) = repair(object.meta(), &first) else { return Ok(object.clone()) };
        // It may be our cache that is behind, and the reference that is right.
        for owner in first.stale_note.iter().flat_map(|note| &note.owners) {
            let live = self.live_uid(owner).await?;
            if references(object.meta()).iter().any(|found| Some(&found.uid) == live.as_ref()) {
                return Err(Error::Stale);
            }
        }
        // A UID from a late cache would have the garbage collector delete the object.
        let brings_uid = |drift: &&Drift| matches!(drift, Drift::MissingOwner(_) | Drift::StaleOwner(_));
        for drift in &planned.drift {
            if let Drift::MissingOwner(owner) | Drift::StaleOwner(owner) = drift
                && self.live_uid(owner).await?.as_ref() != Some(&owner.reference.uid)
            {
                return Err(Error::Stale);
            }
        }

        let mut repaired = Vec::new();
        let change = |current: &K| {
            let now = wanted(current);
            if now.stale_note.is_some() && now.stale_note != first.stale_note {
                return Err(Error::Stale);
            }
            // The sighting counts even if somebody else has repaired the reference meanwhile.
            let repair = repair(current.meta(), &Wanted { stale_note: first.stale_note.clone(), ..now });
            repaired = repair.as_ref().map(|repair| repair.drift.clone()).unwrap_or_default();
            if repaired.iter().filter(brings_uid).any(|drift| !planned.drift.contains(drift)) {
                return Err(Error::Stale);
            }
            Ok(repair.map(|repair| repair.patch))
        };
        let object = cache.edit(object, Part::Main, change).await?;

        if is_repair && !repaired.is_empty() {
            repaired.iter().for_each(|drift| self.kube.metrics().repair(&K::kind(&()), drift.name()));
            let message = format!("Repaired: {}", repaired.iter().map(Drift::to_string).collect::<Vec<_>>().join("; "));
            tracing::info!("{message}");
            self.events.normal(&*object, "Repaired", &message);
        }
        Ok(object)
    }
}
