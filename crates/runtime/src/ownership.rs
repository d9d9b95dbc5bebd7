//! Compares an object's owner references, finalizer, labels and annotations with what they should be. No I/O.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kube::api::ObjectMeta;
use serde_json::{Value, json};

use crate::Object;

/// An object that should own another.
#[derive(Clone, Debug, PartialEq)]
pub struct Owner {
    /// The reference as it is written when it is missing.
    pub reference: OwnerReference,
    /// The URL path under which the owner can be read.
    pub(crate) collection: String,
}

impl Owner {
    /// An owner that is neither the controller nor blocks deletion.
    pub fn plain<K: Object>(owner: &K) -> Self {
        let key = owner.key();
        let collection = K::url_path(&(), key.scope());
        let reference = OwnerReference {
            api_version: K::api_version(&()).into_owned(),
            kind: K::kind(&()).into_owned(),
            name: key.name,
            uid: owner.meta().uid.clone().unwrap_or_default(),
            controller: None,
            block_owner_deletion: None,
        };
        Self { reference, collection }
    }

    pub fn controller<K: Object>(owner: &K) -> Self {
        let mut owner = Self::plain(owner);
        owner.reference.controller = Some(true);
        owner.reference.block_owner_deletion = Some(true);
        owner
    }

    /// Whether `reference` means this owner, whatever version and UID it gives.
    pub fn is_named_by(&self, reference: &OwnerReference) -> bool {
        let ours = &self.reference;
        (group(reference), &reference.kind, &reference.name) == (group(ours), &ours.kind, &ours.name)
    }

    /// Whether the object names this owner with another UID, for which the garbage collector deletes it.
    pub fn is_stale_in(&self, dependant: &ObjectMeta) -> bool {
        references(dependant).iter().any(|found| self.is_named_by(found) && found.uid != self.reference.uid)
    }

    /// Whether the garbage collector would find this owner from the object's references.
    pub fn owns(&self, dependant: &ObjectMeta) -> bool {
        references(dependant).iter().any(|found| self.is_named_by(found) && found.uid == self.reference.uid)
    }
}

pub fn references(meta: &ObjectMeta) -> &[OwnerReference] {
    meta.owner_references.as_deref().unwrap_or_default()
}

/// Whether `reference` is to some object of kind `K`, in any version.
pub fn is_to<K: Object>(reference: &OwnerReference) -> bool {
    group(reference) == K::group(&()) && reference.kind == K::kind(&())
}

fn group(reference: &OwnerReference) -> &str {
    reference.api_version.rsplit_once('/').map_or("", |(group, _)| group)
}

/// What an object's metadata should hold. Whatever else it holds is kept.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Wanted {
    pub owners: Vec<Owner>,
    pub stale_note: Option<StaleNote>,
    /// References to take off.
    pub former_owners: Vec<OwnerReference>,
    pub finalizer: Option<&'static str>,
    pub former_finalizer: Option<&'static str>,
    pub labels: Vec<(&'static str, String)>,
    pub former_label: Option<&'static str>,
    pub annotations: Vec<(&'static str, String)>,
    pub former_annotation: Option<&'static str>,
}

/// An annotation which says that the object was seen to name these owners with a stale UID.
#[derive(Clone, Debug, PartialEq)]
pub struct StaleNote {
    pub owners: Vec<Owner>,
    pub annotation: (&'static str, String),
}

/// One way in which an object differs from what is wanted.
#[derive(Clone, Debug, PartialEq)]
pub enum Drift {
    MissingOwner(Owner),
    /// The reference has the UID of an earlier object of that name.
    StaleOwner(Owner),
    OutdatedOwner(Owner),
    MissingFinalizer(&'static str),
    MissingLabel(&'static str),
}

impl Drift {
    /// A stable word for metrics and reports.
    pub fn name(&self) -> &'static str {
        match self {
            Self::MissingOwner(_) => "owner",
            Self::StaleOwner(_) => "owner_uid",
            Self::OutdatedOwner(_) => "owner_version",
            Self::MissingFinalizer(_) => "finalizer",
            Self::MissingLabel(_) => "label",
        }
    }
}

impl std::fmt::Display for Drift {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let named = |owner: &Owner| format!("{} {}", owner.reference.kind, owner.reference.name);
        match self {
            Self::MissingOwner(owner) => write!(f, "missing owner reference to {}", named(owner)),
            Self::StaleOwner(owner) => write!(f, "stale UID in the owner reference to {}", named(owner)),
            Self::OutdatedOwner(owner) => write!(f, "outdated apiVersion in the owner reference to {}", named(owner)),
            Self::MissingFinalizer(name) => write!(f, "missing finalizer {name}"),
            Self::MissingLabel(name) => write!(f, "missing label {name}"),
        }
    }
}

/// A merge patch for an object's metadata, and what it puts right.
#[derive(Clone, Debug, PartialEq)]
pub struct Repair {
    pub patch: Value,
    pub drift: Vec<Drift>,
}

/// The one write that makes `meta` as wanted; `None` if it already is.
pub fn repair(meta: &ObjectMeta, wanted: &Wanted) -> Option<Repair> {
    let mut drift = Vec::new();
    let mut patch = serde_json::Map::new();

    let mut owners: Vec<_> = references(meta).iter().filter(|it| !wanted.former_owners.contains(it)).cloned().collect();
    for owner in &wanted.owners {
        drift.extend(link(&mut owners, owner));
    }
    if owners != references(meta) {
        patch.insert("ownerReferences".to_owned(), json!(owners));
    }

    let present = meta.finalizers.as_deref().unwrap_or_default();
    let mut finalizers: Vec<&str> = present.iter().map(String::as_str).collect();
    finalizers.retain(|name| Some(*name) != wanted.former_finalizer);
    // The API server refuses a new finalizer on a terminating object.
    if let Some(name) = wanted.finalizer.filter(|name| !finalizers.contains(name) && meta.deletion_timestamp.is_none())
    {
        finalizers.push(name);
        drift.push(Drift::MissingFinalizer(name));
    }
    if finalizers != present {
        patch.insert("finalizers".to_owned(), json!(finalizers));
    }

    let mut labels = lacking(meta.labels.as_ref(), &wanted.labels);
    drift.extend(labels.keys().copied().map(Drift::MissingLabel));
    labels.extend(removal(meta.labels.as_ref(), wanted.former_label));
    let mut annotations = lacking(meta.annotations.as_ref(), &wanted.annotations);
    let note = wanted.stale_note.as_ref().map(|note| &note.annotation);
    annotations.extend(lacking(meta.annotations.as_ref(), note.map_or(&[], std::slice::from_ref)));
    annotations.extend(removal(meta.annotations.as_ref(), wanted.former_annotation));
    for (field, entries) in [("labels", labels), ("annotations", annotations)] {
        if !entries.is_empty() {
            patch.insert(field.to_owned(), json!(entries));
        }
    }
    (!patch.is_empty()).then(|| Repair { patch: json!({ "metadata": patch }), drift })
}

/// The patch that takes one finalizer off; `None` if it is not there.
pub fn without_finalizer(meta: &ObjectMeta, name: &'static str) -> Option<Value> {
    repair(meta, &Wanted { former_finalizer: Some(name), ..Wanted::default() }).map(|repair| repair.patch)
}

fn link(references: &mut Vec<OwnerReference>, owner: &Owner) -> Option<Drift> {
    let wanted = &owner.reference;
    let Some(first) = references.iter().position(|found| owner.is_named_by(found)) else {
        let is_controller = |reference: &OwnerReference| reference.controller == Some(true);
        if is_controller(wanted) && references.iter().any(is_controller) {
            return None;
        }
        references.push(wanted.clone());
        return Some(Drift::MissingOwner(owner.clone()));
    };
    let mut rest = references.split_off(first + 1);
    rest.retain(|found| !owner.is_named_by(found));
    references.append(&mut rest);

    let found = &mut references[first];
    let drift = if found.uid != wanted.uid {
        Some(Drift::StaleOwner(owner.clone()))
    } else {
        (found.api_version != wanted.api_version).then(|| Drift::OutdatedOwner(owner.clone()))
    };
    found.uid.clone_from(&wanted.uid);
    found.api_version.clone_from(&wanted.api_version);
    drift
}

fn removal<'a>(
    present: Option<&BTreeMap<String, String>>,
    name: Option<&'static str>,
) -> Option<(&'static str, Option<&'a str>)> {
    name.filter(|name| present.is_some_and(|present| present.contains_key(*name))).map(|name| (name, None))
}

fn lacking<'a>(
    present: Option<&BTreeMap<String, String>>,
    wanted: &'a [(&'static str, String)],
) -> BTreeMap<&'static str, Option<&'a str>> {
    let differs = |(name, value): &&(&str, String)| present.and_then(|present| present.get(*name)) != Some(value);
    wanted.iter().filter(differs).map(|(name, value)| (*name, Some(value.as_str()))).collect()
}

#[cfg(test)]
mod tests {
    use k8s_openapi::api::apps::v1::Deployment;

    use super::*;

    fn web() -> Deployment {
        serde_json::from_value(json!({"metadata": {"namespace": "ns", "name": "web", "uid": "new"}})).unwrap()
    }

    fn reference(api_version: &str, name: &str, uid: &str) -> Value {
        json!({"apiVersion": api_version, "kind": "Deployment", "name": name, "uid": uid})
    }

    fn flagged(mut reference: Value) -> Value {
        reference["controller"] = json!(true);
        reference["blockOwnerDeletion"] = json!(true);
        reference
    }

    fn repaired(meta: Value, wanted: &Wanted) -> Option<(Value, Vec<&'static str>)> {
        let repair = repair(&serde_json::from_value(meta).unwrap(), wanted)?;
        Some((repair.patch["metadata"].clone(), repair.drift.iter().map(Drift::name).collect()))
    }

    #[test]
    fn owner_references_are_put_right_and_foreign_ones_kept() {
        let right = reference("apps/v1", "web", "new");
        let foreign = reference("example.org/v1", "web", "theirs");
        let wanted = Wanted { owners: vec![Owner::plain(&web())], ..Wanted::default() };
        for (before, after, drift) in [
            (json!([foreign]), json!([foreign, right]), vec!["owner"]),
            (json!([reference("apps/v1", "web", "old"), foreign]), json!([right, foreign]), vec!["owner_uid"]),
            (
                json!([flagged(reference("apps/v0", "web", "new"))]),
                json!([flagged(right.clone())]),
                vec!["owner_version"],
            ),
            (json!([right, foreign, reference("apps/v0", "web", "old")]), json!([right, foreign]), vec![]),
        ] {
            let result = repaired(json!({"ownerReferences": before}), &wanted);
            assert_eq!(result, Some((json!({"ownerReferences": after}), drift)), "{before}");
            assert_eq!(repaired(json!({"ownerReferences": after}), &wanted), None, "{after}");
        }
    }

    #[test]
    fn there_is_never_a_second_controller_and_flags_are_never_changed() {
        let wanted = Wanted { owners: vec![Owner::controller(&web())], ..Wanted::default() };
        let ours = reference("apps/v1", "web", "new");
        assert_eq!(repaired(json!({"ownerReferences": [flagged(reference("apps/v1", "other", "x"))]}), &wanted), None);
        assert_eq!(repaired(json!({"ownerReferences": [ours]}), &wanted), None);
        assert_eq!(repaired(json!({}), &wanted), Some((json!({"ownerReferences": [flagged(ours)]}), vec!["owner"])));
    }

    #[test]
    fn everything_is_one_patch() {
        let wanted = Wanted {
            owners: vec![Owner::plain(&web())],
            finalizer: Some("ours"),
            labels: vec![("label", "yes".into())],
            annotations: vec![("kept", "1".into()), ("added", "2".into())],
            ..Wanted::default()
        };
        let patch = json!({
            "ownerReferences": [reference("apps/v1", "web", "new")], "finalizers": ["theirs", "ours"],
            "labels": {"label": "yes"}, "annotations": {"added": "2"},
        });
        let meta = json!({"finalizers": ["theirs"], "annotations": {"kept": "1"}});
        assert_eq!(repaired(meta, &wanted), Some((patch, vec!["owner", "finalizer", "label"])));
    }

    #[test]
    fn a_terminating_object_gets_no_finalizer() {
        let wanted = Wanted { finalizer: Some("ours"), ..Wanted::default() };
        assert_eq!(repaired(json!({"deletionTimestamp": "2026-01-01T00:00:00Z"}), &wanted), None);
    }
}
