//! Finds the saved machines that a live cluster has moved on from. No I/O.
//!
//! Their VMs are gone or meant to go. Bringing one back would give its owner one too many, and the owner might then
//! delete a healthy one.

use std::collections::{BTreeMap, BTreeSet};

use capv_api::names::annotation;

use super::state::{Live, Saved};
use crate::archive::portable::{self, Restoring};
use crate::archive::{Id, Item, kind};

/// How [`Restoring::omitted`] names an object.
pub fn entry(id: &Id) -> String {
    format!("{}/{}", id.kind, id.name)
}

/// Each Machine or MachineSet that is left out, with everything that it owns.
pub fn omitted<'a>(saved: &'a Saved, live: &Live) -> Vec<(&'a Item, Vec<&'a Item>)> {
    let dependants = saved.items.dependants(portable::owners);
    let counts = replica_counts(live);
    // Half way through a restore the live objects no longer show it, so the first decision is kept on the Cluster.
    let decided = |id| Some((id, BTreeSet::from_iter(Restoring::on(live.staying(id)?)?.omitted)));
    let decided: BTreeMap<_, _> = saved.clusters.iter().filter_map(decided).collect();
    let mut omitted = Vec::new();
    for item in saved.items.of(kind::MACHINE_SET).chain(saved.items.of(kind::MACHINE)) {
        let Some(cluster) = item.cluster().filter(|cluster| live.staying(cluster).is_some()) else { continue };
        let family = || dependants.below([item]);
        let is_omitted = match decided.get(&cluster) {
            Some(entries) => entries.contains(&entry(&item.id)),
            None => {
                live.staying(&item.id).is_none()
                    && has_full_owner(item, live, &counts)
                    && !family().iter().any(|member| shows_accident(&member.id, live))
            }
        };
        if is_omitted {
            omitted.push((item, family()));
        }
    }
    omitted
}

fn replicas(item: &Item) -> Option<i64> {
    item.json["spec"]["replicas"].as_i64()
}

/// How many machines each live controller has, in Machines or in MachineSets.
fn replica_counts(live: &Live) -> BTreeMap<Id, i64> {
    let mut counts = BTreeMap::new();
    for item in live.items.of(kind::MACHINE_SET).chain(live.items.of(kind::MACHINE)).filter(|it| !live.is_going(it)) {
        for owner in item.references().iter().filter(|it| it.is_controller() && !live.is_stale(item, it)) {
            *counts.entry(owner.id(&item.id)).or_default() += replicas(item).unwrap_or(1);
        }
    }
    counts
}

fn has_full_owner(item: &Item, live: &Live, counts: &BTreeMap<Id, i64>) -> bool {
    let owner = portable::owners(item).into_iter().find(|owner| owner.is_controller());
    let owner = owner.and_then(|owner| live.staying(&owner.id(&item.id)));
    owner.is_some_and(|owner| replicas(owner).is_some_and(|wanted| *counts.get(&owner.id).unwrap_or(&0) >= wanted))
}

/// Whether a live part of a machine is held, or has lost its owner.
fn shows_accident(id: &Id, live: &Live) -> bool {
    let parts = [kind::MACHINE_SET, kind::MACHINE, kind::VSPHERE_MACHINE, kind::VSPHERE_VM];
    live.items.get(id).filter(|_| id.is_any(&parts)).is_some_and(|item| {
        let references = item.references();
        item.annotation(annotation::DELETION_HELD) == Some(item.uid())
            || references.is_empty()
            || references.iter().any(|reference| live.is_stale(item, reference))
    })
}
