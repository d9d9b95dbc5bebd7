//! Turns a plan into the writes that come next. No I/O.
//!
//! Each stage is worked out from the live objects alone, so a restore that stops anywhere can be run again.

use capv_api::names::annotation;
use serde_json::{Value, json};

use super::plan::{Plan, Verdict};
use super::state::{Live, Saved};
use crate::archive::order::rank;
use crate::archive::portable::{self, DELETION_MARKS, Restoring, SavedMetadata, merge_owners};
use crate::archive::{Item, Owner, kind};

/// In the order in which they run. One begins only when those before it have nothing left to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    Pause,
    /// Takes off the owner references for which the garbage collector would delete an object that stays.
    Detach,
    Remove,
    Create,
    /// Gives each object its owners, by the UIDs that they have now.
    Link,
    Unpause,
}

pub enum Write<'a> {
    Create(&'a Item),
    Patch(&'a Item, Value),
    Delete(&'a Item),
    /// For an object that goes by itself.
    Await(&'a Item),
}

impl<'a> Write<'a> {
    pub fn item(&self) -> &'a Item {
        let (Self::Create(item) | Self::Patch(item, _) | Self::Delete(item) | Self::Await(item)) = self;
        item
    }

    /// Whether the object is gone after this write of [`Stage::Remove`].
    pub fn ends_removal(&self) -> bool {
        matches!(self, Self::Patch(item, _) if item.is_terminating())
    }
}

/// `None` when the restore is complete. Writes of one rank may run together.
pub fn next<'a>(plan: &Plan, saved: &'a Saved, live: &'a Live) -> Option<(Stage, Vec<Write<'a>>)> {
    let with = |wanted: &'a [Verdict]| {
        let chosen =
            saved.items.iter().filter(|item| plan.verdicts.get(&item.id).is_some_and(|it| wanted.contains(it)));
        chosen.collect::<Vec<_>>().into_iter()
    };
    let present = |wanted| with(wanted).filter_map(|item| Some((item, live.items.get(&item.id)?)));
    let clusters = || saved.clusters.iter().filter_map(|id| live.items.get(id));
    let writes = |stage| -> Vec<Write<'a>> {
        match stage {
            Stage::Pause => clusters().filter(|_| plan.changes_objects()).filter_map(|it| pause(it, plan)).collect(),
            Stage::Detach => present(&[Verdict::Repair]).filter_map(|(_, item)| detach(item, live)).collect(),
            Stage::Remove => present(&[Verdict::Replace, Verdict::Readdress]).map(|(_, item)| remove(item)).collect(),
            Stage::Create => with(&[Verdict::Create]).map(Write::Create).collect(),
            Stage::Link => present(&[Verdict::Repair]).filter_map(|(saved, item)| link(saved, item, live)).collect(),
            Stage::Unpause => clusters().filter_map(unpause).collect(),
        }
    };
    let stages = [Stage::Pause, Stage::Detach, Stage::Remove, Stage::Create, Stage::Link, Stage::Unpause];
    let (stage, mut writes) = stages.into_iter().map(|it| (it, writes(it))).find(|(_, writes)| !writes.is_empty())?;
    writes.sort_by_key(|write| rank(&write.item().id));
    if stage == Stage::Remove {
        // A VSphereMachine that outlived its VSphereVM would make another, and the paused Cluster must outlive both.
        writes.reverse();
    }
    Some((stage, writes))
}

fn pause<'a>(cluster: &'a Item, plan: &Plan) -> Option<Write<'a>> {
    let is_paused = portable::is_paused(cluster);
    let mark = Restoring {
        generation: portable::generation(cluster) + i64::from(!is_paused),
        unpause: !is_paused,
        omitted: plan.omitted.get(&cluster.id).cloned().unwrap_or_default(),
    };
    let patch = json!({"metadata": {"annotations": {annotation::RESTORING: mark.encode()}}, "spec": {"paused": true}});
    let is_done = Restoring::on(cluster).is_some() || is_paused && cluster.is_terminating();
    (!is_done).then_some(Write::Patch(cluster, patch))
}

fn unpause(cluster: &Item) -> Option<Write<'_>> {
    let mut patch = json!({"metadata": {"annotations": {annotation::RESTORING: null}}});
    if Restoring::on(cluster)?.unpause {
        patch["spec"] = json!({"paused": null});
    }
    Some(Write::Patch(cluster, patch))
}

/// The owners' names go into the annotation in the same write, so that an interruption cannot lose them.
fn detach<'a>(item: &'a Item, live: &Live) -> Option<Write<'a>> {
    let (broken, sound): (Vec<_>, Vec<_>) = item.references().into_iter().partition(|it| live.is_broken(item, it));
    let annotations = json!({annotation::SAVED_METADATA: SavedMetadata::of(item).encode()});
    let patch = json!({"metadata": {"ownerReferences": sound, "annotations": annotations}});
    (!broken.is_empty()).then_some(Write::Patch(item, patch))
}

/// Without its finalizers an object goes before any controller acts on its deletion, so a VM is not touched.
fn remove(item: &Item) -> Write<'_> {
    let has_finalizers = item.json["metadata"]["finalizers"].as_array().is_some_and(|list| !list.is_empty());
    match (item.id.is(kind::NAMESPACE), item.is_terminating()) {
        // Its finalizers see to objects that are none of ours.
        (true, _) => Write::Await(item),
        (_, true) if has_finalizers => Write::Patch(item, json!({"metadata": {"finalizers": null}})),
        (_, true) => Write::Await(item),
        // The admission policy that protects claims admits the deletion of one that has this annotation.
        (_, false) if item.id.is(kind::CLAIM) && item.annotation(annotation::DELETE_FOR_MOVE).is_none() => {
            Write::Patch(item, json!({"metadata": {"annotations": {annotation::DELETE_FOR_MOVE: ""}}}))
        }
        (_, false) if item.id.is_any(&[kind::CLAIM, kind::ADDRESS]) => Write::Delete(item),
        // It goes with its namespace.
        (_, false) => Write::Await(item),
    }
}

fn link<'a>(saved: &Item, item: &'a Item, live: &Live) -> Option<Write<'a>> {
    let pending = SavedMetadata::on(item);
    let with_uid = |owner: Owner| {
        let found = live.staying(&owner.id(&item.id))?;
        Some(Owner { api_version: found.api_version().to_owned(), uid: found.uid().to_owned(), ..owner })
    };
    // What the live object says comes first, since it is the newer.
    let named = portable::owners(item).into_iter().chain(portable::owners(saved));
    let references = merge_owners(&item.id, item.references(), named.filter_map(with_uid));

    let mut patch = json!({"metadata": {"ownerReferences": references}});
    let marks = DELETION_MARKS.into_iter().chain([annotation::SAVED_METADATA]);
    let marks: Vec<_> = marks.filter(|mark| item.annotation(mark).is_some()).collect();
    for mark in &marks {
        patch["metadata"]["annotations"][mark] = Value::Null;
    }
    // A controller that has applied the object since has its own, newer entry.
    let applied = portable::applied_fields(item);
    let fields = pending.unwrap_or_default().managed_fields;
    if !fields.is_empty() && !fields.iter().any(|entry| applied.iter().any(|it| it["manager"] == entry["manager"])) {
        patch["metadata"]["managedFields"] = fields.into();
    }
    (!marks.is_empty() || references != item.references()).then_some(Write::Patch(item, patch))
}
