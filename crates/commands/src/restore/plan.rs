//! Decides what becomes of each saved object. No I/O.

use std::collections::{BTreeMap, BTreeSet};

use super::state::{Live, Saved};
use super::{addresses, omit};
use crate::archive::portable::{self, DELETION_MARKS, Restoring, SavedMetadata};
use crate::archive::{Id, Item, kind};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    Create,
    /// It is being deleted, which cannot be undone. It is let go without its controller acting, and created anew.
    Replace,
    /// An IPAddress that has another address than its VM. It cannot be edited, so it is replaced too.
    Readdress,
    /// It stays as it is, except for its owner references and our marks.
    Repair,
    Keep,
    /// It belongs to a machine that the live cluster has replaced or scaled away.
    Omit,
}

impl Verdict {
    pub(super) fn creates(self) -> bool {
        matches!(self, Self::Create | Self::Replace | Self::Readdress)
    }
}

#[derive(Debug, Default)]
pub struct Plan {
    pub verdicts: BTreeMap<Id, Verdict>,
    /// The Clusters whose pause is the user's.
    pub left_paused: Vec<Id>,
    pub warnings: Vec<String>,
    /// Why the restore cannot go on.
    pub obstacles: Vec<String>,
    /// What each Cluster's [`Restoring::omitted`] is to say.
    pub(super) omitted: BTreeMap<Id, Vec<String>>,
}

impl Plan {
    pub(super) fn changes_objects(&self) -> bool {
        self.verdicts.values().any(|verdict| !matches!(verdict, Verdict::Keep | Verdict::Omit))
    }
}

pub fn plan(saved: &Saved, live: &Live) -> Plan {
    let mut plan = Plan::default();
    for (root, family) in omit::omitted(saved, live) {
        plan.verdicts.extend(family.iter().map(|item| (item.id.clone(), Verdict::Omit)));
        if let Some(cluster) = root.cluster() {
            plan.omitted.entry(cluster).or_default().push(omit::entry(&root.id));
        }
    }
    for item in saved.items.iter() {
        plan.verdicts.entry(item.id.clone()).or_insert_with(|| verdict(item, saved, live));
    }
    plan.obstacles = addresses::conflicts(saved, live, |id| plan.verdicts.get(id).is_some_and(|it| it.creates()));
    check_owners(&mut plan, saved, live);
    check_clusters(&mut plan, saved, live);
    plan
}

fn verdict(wanted: &Item, saved: &Saved, live: &Live) -> Verdict {
    let Some(present) = live.items.get(&wanted.id) else {
        return if live.unknown.contains(&wanted.id) { Verdict::Keep } else { Verdict::Create };
    };
    if live.is_going(present) {
        return Verdict::Replace;
    }
    if addresses::is_reallocated(wanted, present, saved, live) {
        return Verdict::Readdress;
    }
    let references = present.references();
    let can_own = |id: Id| saved.items.find(&id).or(live.staying(&id)).is_some();
    let needs_repair = references.iter().any(|reference| live.is_broken(present, reference))
        || references.is_empty() && portable::owners(wanted).iter().any(|owner| can_own(owner.id(&wanted.id)))
        || SavedMetadata::on(present).is_some()
        || DELETION_MARKS.iter().any(|mark| present.annotation(mark).is_some());
    if needs_repair { Verdict::Repair } else { Verdict::Keep }
}

/// Looks at the owners that are not in the files.
fn check_owners(plan: &mut Plan, saved: &Saved, live: &Live) {
    let (mut absent, mut going) = (BTreeSet::new(), BTreeSet::new());
    for item in saved.items.iter() {
        let verdict = plan.verdicts.get(&item.id).copied();
        for owner in portable::owners(item).iter().filter(|_| !matches!(verdict, Some(Verdict::Keep | Verdict::Omit))) {
            let id = owner.id(&item.id);
            if saved.items.find(&id).is_some() || live.staying(&id).is_some() {
                continue;
            }
            // A controller that is being deleted adopts its dependants again, and deletes them.
            let is_dangerous = owner.is_controller() && live.items.find(&id).is_some();
            let list = if is_dangerous { &mut going } else { &mut absent };
            list.insert(id);
        }
    }
    let is_going = |id: &&Id| saved.items.get(id).is_none() && live.items.get(id).is_some_and(|it| live.is_going(it));
    going.extend(saved.clusters.iter().filter(is_going).cloned());
    let refusal = |id| format!("{id} is being deleted and is not in the file, so it would delete what is restored");
    plan.obstacles.extend(going.iter().map(refusal));
    let warning = |id| format!("{id} is not in the file and cannot be found, so references to that owner are dropped");
    plan.warnings.extend(absent.difference(&going).map(warning));
}

fn check_clusters(plan: &mut Plan, saved: &Saved, live: &Live) {
    for id in &saved.clusters {
        if live.staying(id).or(saved.items.get(id)).is_some_and(portable::is_paused_by_user) {
            plan.left_paused.push(id.clone());
        }
    }
    let is_restored = |cluster: Id| {
        let is_unfinished = live.items.get(&cluster).and_then(Restoring::on).is_some();
        plan.verdicts.get(&cluster).is_some_and(|verdict| verdict.creates() || is_unfinished)
    };
    for machine in live.items.of(kind::MACHINE) {
        if saved.items.get(&machine.id).is_none() && machine.cluster().is_some_and(is_restored) {
            plan.warnings.push(format!("{} is not in the file, and is left as it is", machine.id));
        }
    }
}
