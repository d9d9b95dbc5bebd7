//! One write to the store, and how it reads in the trace.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use capv_api::names::OUR_PREFIX;

use super::{Object, text};

/// Who made a write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Actor {
    User,
    /// The provider under test.
    Provider,
    /// `clusterctl move`, or a restore.
    Mover,
    Collector,
    ClusterApi,
    /// Cluster API, when it changes the number of a MachineSet's Machines.
    Scaler,
    Ipam,
    Kubelet,
    /// Somebody whose write is of no interest, except that it causes conflicts.
    Bystander,
}

#[derive(Clone)]
pub struct Change {
    pub version: u64,
    pub by: Actor,
    /// `None` for a creation.
    pub before: Option<Arc<Object>>,
    /// For a removal, the object's last state.
    pub after: Arc<Object>,
    pub removed: bool,
}

impl Change {
    /// Whether this write is the one that deleted the object, at once or by a `deletionTimestamp`.
    pub fn begins_deletion(&self) -> bool {
        (self.removed || self.after.is_terminating()) && self.before.as_ref().is_some_and(|it| !it.is_terminating())
    }
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let id = self.after.id();
        let mut after = facts(&self.after);
        let before = match &self.before {
            _ if self.removed => return write!(f, "removes {id}"),
            Some(before) => facts(before),
            None => {
                after.retain(|name, _| name == "owners" || name == "finalizers");
                BTreeMap::new()
            }
        };
        let set = after.iter().filter(|(name, value)| before.get(*name) != Some(value));
        let unset = before.keys().filter(|name| !after.contains_key(*name));
        let differences: Vec<_> =
            set.map(|(name, value)| format!("{name}={value}")).chain(unset.map(|name| format!("no {name}"))).collect();
        let verb = match &self.before {
            None => "creates",
            Some(_) if self.begins_deletion() => "deletes",
            Some(_) => "updates",
        };
        write!(f, "{verb} {id}{}{}", if differences.is_empty() { "" } else { ": " }, differences.join("; "))
    }
}

/// What a reader wants to know of an object, by name.
fn facts(object: &Object) -> BTreeMap<String, String> {
    let metadata = &object.metadata;
    let owners: Vec<_> = metadata.owner_references.iter().map(|owner| format!("{owner} {:.8}", owner.uid)).collect();
    let lists = [("owners", &owners), ("finalizers", &metadata.finalizers)];
    let lists = lists.into_iter().filter(|(_, list)| !list.is_empty());
    let mut facts: BTreeMap<_, _> =
        lists.map(|(name, list)| (name.to_owned(), format!("[{}]", list.join(", ")))).collect();
    for (name, value) in metadata.labels.iter().chain(&metadata.annotations) {
        facts.insert(name.trim_start_matches(OUR_PREFIX).to_owned(), value.clone());
    }
    for (part, fields) in [("spec", &object.spec), ("status", &object.status)] {
        let fields = fields.as_object().into_iter().flatten();
        for (name, value) in fields.filter(|(name, _)| !["conditions", "deprecated"].contains(&name.as_str())) {
            facts.insert(format!("{part}.{name}"), value.to_string());
        }
    }
    facts.extend(object.conditions().map(|it| (text(&it["type"]).to_owned(), describe_condition(it))));
    facts
}

pub fn describe_condition(condition: &serde_json::Value) -> String {
    let state = format!("{}/{}", text(&condition["status"]), text(&condition["reason"]));
    // The message of the summary only repeats those of the other conditions.
    match text(&condition["message"]) {
        message if message.is_empty() || condition["type"] == "Ready" => state,
        message => format!("{state} {message:?}"),
    }
}
