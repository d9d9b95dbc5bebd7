//! The form of an object that is safe to create in any management cluster, and the annotations that carry the rest.

use std::collections::BTreeSet;

use capv_api::names::annotation;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Id, Item, Owner, kind};

const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// Marks that say that an object's deletion is held or under way, or would be held.
pub const DELETION_MARKS: [&str; 3] = [annotation::DELETION_HELD, annotation::VM_DELETED, annotation::STALE_OWNER];

/// Marks about one object with one UID, and orders that were given to it alone.
const NOT_CARRIED_OVER: [&str; 8] = [
    annotation::DELETION_HELD,
    annotation::VM_DELETED,
    annotation::SHUTDOWN_REQUESTED,
    annotation::DELETE_FOR_MOVE,
    annotation::STALE_OWNER,
    annotation::NEVER_CLONED,
    annotation::TOMBSTONES,
    annotation::TAKE_OVER,
];

/// The value of [`annotation::SAVED_METADATA`]: what can be put back only after the object and its owners exist.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SavedMetadata {
    /// The object's own. Cluster API copies a MachineDeployment's annotations to its MachineSets.
    kind: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub owners: Vec<Owner>,
    /// Those of server-side apply. Without them, a field that is taken out of a ClusterClass stays in its clusters.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub managed_fields: Vec<Value>,
}

impl SavedMetadata {
    /// What the annotation says, if the object has it.
    pub fn on(item: &Item) -> Option<Self> {
        read::<Self>(item, annotation::SAVED_METADATA).filter(|saved| saved.kind == item.id.kind)
    }

    /// What the object has, together with what its annotation says that it has yet to get.
    pub fn of(item: &Item) -> Self {
        let earlier = Self::on(item).unwrap_or_default();
        let applied = applied_fields(item);
        Self {
            kind: item.id.kind.clone(),
            owners: owners(item),
            managed_fields: if earlier.managed_fields.is_empty() { applied } else { earlier.managed_fields },
        }
    }

    pub fn encode(&self) -> String {
        json!(self).to_string()
    }
}

/// An object's owners by name, whether it has the references or has yet to get them.
pub fn owners(item: &Item) -> Vec<Owner> {
    let present = item.references().into_iter().map(|owner| Owner { uid: String::new(), ..owner });
    merge_owners(&item.id, present.collect(), SavedMetadata::on(item).unwrap_or_default().owners)
}

/// Adds those of `more` that fit: an object has each owner once, and at most one controller.
pub fn merge_owners(id: &Id, mut owners: Vec<Owner>, more: impl IntoIterator<Item = Owner>) -> Vec<Owner> {
    let mut named: BTreeSet<Id> = owners.iter().map(|owner| owner.id(id)).collect();
    let mut has_controller = owners.iter().any(Owner::is_controller);
    for owner in more {
        if !(has_controller && owner.is_controller()) && named.insert(owner.id(id)) {
            has_controller |= owner.is_controller();
            owners.push(owner);
        }
    }
    owners
}

/// The entries of `managedFields` that come from server-side apply, less the status and the owners' UIDs.
pub fn applied_fields(item: &Item) -> Vec<Value> {
    let entries = item.json["metadata"]["managedFields"].as_array().into_iter().flatten();
    let applied = entries.filter(|entry| entry["operation"] == "Apply" && entry["subresource"].is_null());
    let without_uids = |mut entry: Value| {
        remove(&mut entry, "/fieldsV1/f:metadata", "f:ownerReferences");
        remove(&mut entry, "", "time");
        entry
    };
    applied.cloned().map(without_uids).collect()
}

/// The value of [`annotation::RESTORING`] on a Cluster whose restore is not finished.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Restoring {
    /// The mark counts only at this `metadata.generation`, so a pause that somebody sets later is not taken for ours.
    pub generation: i64,
    /// False if the pause is the user's.
    pub unpause: bool,
    /// The Machines and MachineSets, as `Kind/name`, that the cluster has moved on from.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub omitted: Vec<String>,
}

impl Restoring {
    pub fn on(cluster: &Item) -> Option<Self> {
        let mark = read::<Self>(cluster, annotation::RESTORING);
        mark.filter(|mark| is_paused(cluster) && mark.generation == generation(cluster))
    }

    pub fn encode(&self) -> String {
        json!(self).to_string()
    }
}

pub fn is_paused(cluster: &Item) -> bool {
    cluster.json["spec"]["paused"] == true
}

pub fn is_paused_by_user(cluster: &Item) -> bool {
    Restoring::on(cluster).map_or(is_paused(cluster), |mark| !mark.unpause)
}

/// An object that is yet to be created will have generation 1.
pub fn generation(item: &Item) -> i64 {
    item.json["metadata"]["generation"].as_i64().unwrap_or(1)
}

/// Makes a saved Cluster arrive paused.
pub fn pause(cluster: &mut Item, unpause: bool) {
    cluster.json["spec"]["paused"] = true.into();
    cluster.annotate(annotation::RESTORING, Restoring { generation: 1, unpause, omitted: Vec::new() }.encode());
}

/// The object without anything that ties it to the management cluster that it came from.
pub fn portable(source: &Item) -> Item {
    let mut item = source.clone();
    remove(&mut item.json, "", "status");
    if let Some(Value::Object(metadata)) = item.json.get_mut("metadata") {
        metadata.retain(|field, _| ["name", "namespace", "labels", "annotations", "finalizers"].contains(&&**field));
    }
    if let Some(Value::Array(finalizers)) = item.json.pointer_mut("/metadata/finalizers") {
        finalizers.retain(|name| name != "foregroundDeletion" && name != "orphan");
    }
    for name in NOT_CARRIED_OVER.into_iter().chain([annotation::SAVED_METADATA]) {
        item.remove_annotation(name);
    }
    if read::<Value>(source, LAST_APPLIED).is_some_and(|applied| was_exported(&applied["metadata"])) {
        item.remove_annotation(LAST_APPLIED);
    }
    // These references may carry a UID.
    for reference in ["/spec/bootstrapRef", "/spec/bootstrap/configRef", "/spec/infrastructureRef"] {
        remove(&mut item.json, reference, "uid");
        remove(&mut item.json, reference, "resourceVersion");
    }
    let saved = SavedMetadata::of(source);
    if !saved.owners.is_empty() || !saved.managed_fields.is_empty() {
        item.annotate(annotation::SAVED_METADATA, saved.encode());
    }
    if item.id.is(kind::CLUSTER) {
        pause(&mut item, !is_paused_by_user(source));
    }
    item
}

/// Whether what kubectl applied was an export or a backup, and not the user's own manifest.
fn was_exported(metadata: &Value) -> bool {
    ["uid", "resourceVersion", "ownerReferences"].iter().any(|field| !metadata[field].is_null())
        || [annotation::SAVED_METADATA, annotation::RESTORING].iter().any(|it| !metadata["annotations"][it].is_null())
}

fn read<T: DeserializeOwned>(item: &Item, annotation: &str) -> Option<T> {
    serde_json::from_str(item.annotation(annotation)?).ok()
}

fn remove(json: &mut Value, pointer: &str, field: &str) {
    if let Some(Value::Object(fields)) = json.pointer_mut(pointer) {
        fields.remove(field);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::archive::testing::object;

    #[test]
    fn no_uid_survives_and_everything_of_the_users_does() {
        let fields = json!({"f:metadata": {"f:ownerReferences": {r#"k:{"uid":"uid-Machine/a"}"#: {}}}, "f:spec": {}});
        let source = object("VSphereMachine/a").controlled_by("Machine/a").terminating().with(json!({
            "metadata": {
                "finalizers": ["ours", "foregroundDeletion"],
                "annotations": {
                    "note": "mine", annotation::ON_DELETE: "retain", annotation::STAMP: "s",
                    annotation::DELETION_HELD: "uid-VSphereMachine/a", LAST_APPLIED: r#"{"metadata":{"uid":"uid-0"}}"#,
                },
                "managedFields": [
                    {"manager": "capi", "operation": "Apply", "time": "t", "fieldsV1": fields},
                    {"manager": "capi", "operation": "Apply", "subresource": "status"},
                    {"manager": "kubectl", "operation": "Update"},
                ],
            },
            "spec": {"providerID": "vsphere://1"},
            "status": {"ready": true},
        }));
        let saved = json!({
            "kind": "VSphereMachine",
            "owners": [{"apiVersion": "cluster.x-k8s.io/v1", "kind": "Machine", "name": "a", "controller": true}],
            "managedFields": [{"manager": "capi", "operation": "Apply", "fieldsV1": {"f:metadata": {}, "f:spec": {}}}],
        });
        let wanted = json!({
            "apiVersion": source.api_version(), "kind": "VSphereMachine", "spec": {"providerID": "vsphere://1"},
            "metadata": {"name": "a", "namespace": "ns", "finalizers": ["ours"], "annotations": {
                "note": "mine", annotation::ON_DELETE: "retain", annotation::STAMP: "s",
                annotation::SAVED_METADATA: saved.to_string(),
            }},
        });
        assert_eq!(portable(&source).json, wanted);
        assert_eq!(portable(&portable(&source)).json, wanted);
    }

    #[test]
    fn kubectls_record_of_the_users_own_manifest_is_kept() {
        let source = object("Secret/a").annotated(LAST_APPLIED, r#"{"metadata":{"name":"a"}}"#);
        assert_eq!(portable(&source).annotation(LAST_APPLIED), source.annotation(LAST_APPLIED));
    }

    #[test]
    fn a_cluster_arrives_paused_and_remembers_whose_pause_that_is() {
        let ours = |generation| Restoring { generation, unpause: true, omitted: Vec::new() }.encode();
        for (paused, mark, unpause) in [
            (false, String::new(), true),
            (true, String::new(), false),
            (true, ours(3), true),
            // Unpaused by hand after a plain apply, and paused again since.
            (true, ours(1), false),
            (false, ours(1), true),
        ] {
            let source = object("Cluster/a").with(json!({"metadata": {"generation": 3}, "spec": {"paused": paused}}));
            let saved = portable(&portable(&source.annotated(annotation::RESTORING, &mark)));
            assert_eq!(Restoring::on(&saved).map(|it| it.unpause), Some(unpause), "{paused} {mark}");
        }
    }

    #[test]
    fn a_live_controller_wins_over_a_saved_one() {
        let live = object("Machine/a").controlled_by("MachineSet/new").owned_by("Cluster/c");
        let saved = object("Machine/a").controlled_by("MachineSet/old").owned_by("Cluster/c").owned_by("Rancher/r");
        let merged = merge_owners(&live.id, live.references(), saved.references());
        assert_eq!(merged.iter().map(|owner| &owner.name).collect::<Vec<_>>(), ["new", "c", "r"]);
    }

    #[test]
    fn a_copy_of_the_annotation_on_another_kind_says_nothing() {
        let deployment = portable(&object("MachineDeployment/a").owned_by("Cluster/a"));
        let value = deployment.annotation(annotation::SAVED_METADATA).unwrap();
        assert_eq!(owners(&object("MachineSet/a").annotated(annotation::SAVED_METADATA, value)), []);
    }
}
