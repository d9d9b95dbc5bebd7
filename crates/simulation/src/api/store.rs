//! The objects of one API server, and the rules of every write.

use std::collections::BTreeMap;
use std::sync::Arc;

use capv_api::admission;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::watch::Watches;
use super::{Actor, Change, Id, Kind, Metadata, Object, Refusal, policies};
use crate::chance;
use crate::trace::{self, note};

pub const FOREGROUND_FINALIZER: &str = "foregroundDeletion";
pub const ORPHAN_FINALIZER: &str = "orphan";
/// Keeps a namespace until it is empty.
pub const NAMESPACE_FINALIZER: &str = "kubernetes";

/// What a deletion does to the object's dependants.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Cascade {
    Background,
    Foreground,
    Orphan,
}

pub type Written = Result<Arc<Object>, Refusal>;

/// Sees each write, and the store as that has left it.
type Observer = Box<dyn Fn(&Store, &Change) + Send>;

pub struct Store {
    /// Names the server in the trace.
    pub name: String,
    pub watches: Watches,
    /// The writes so far, apart from those to Leases.
    pub writes: u64,
    /// The provider's gets and pages of lists, apart from those of Leases.
    pub reads: u64,
    pub has_policies: bool,
    objects: BTreeMap<Id, Arc<Object>>,
    version: u64,
    observer: Observer,
}

impl Store {
    pub fn new(name: &str, watches: Watches, observer: impl Fn(&Store, &Change) + Send + 'static) -> Self {
        Self {
            name: name.to_owned(),
            watches,
            writes: 0,
            reads: 0,
            has_policies: false,
            objects: BTreeMap::new(),
            version: 1,
            observer: Box::new(observer),
        }
    }

    pub fn version(&self) -> u64 {
        self.version
    }

    pub fn get(&self, id: &Id) -> Option<Arc<Object>> {
        self.objects.get(id).cloned()
    }

    pub fn has(&self, id: &Id) -> bool {
        self.objects.contains_key(id)
    }

    /// The object, unless it is being deleted.
    pub fn living(&self, id: &Id) -> Option<Arc<Object>> {
        self.get(id).filter(|object| !object.is_terminating())
    }

    pub fn all(&self) -> impl Iterator<Item = &Arc<Object>> {
        self.objects.values()
    }

    /// In the order of namespaces and names.
    pub fn list(&self, kind: Kind) -> Vec<Arc<Object>> {
        self.from(kind, "").take_while(|object| object.kind == kind).cloned().collect()
    }

    pub fn list_in(&self, kind: Kind, namespace: &str) -> Vec<Arc<Object>> {
        self.from(kind, namespace).take_while(|it| it.kind == kind && it.namespace() == namespace).cloned().collect()
    }

    fn from(&self, kind: Kind, namespace: &str) -> impl Iterator<Item = &Arc<Object>> {
        self.objects.range(Id::new(kind, namespace, "")..).map(|(_, object)| object)
    }

    pub fn create(&mut self, by: Actor, mut object: Object) -> Written {
        let id = object.id();
        if id.kind.is_namespaced() {
            let namespace = Id::new(Kind::Namespace, "", &id.namespace);
            if self.get(&namespace).ok_or(Refusal::NotFound(namespace))?.is_terminating() {
                return Err(Refusal::NamespaceTerminating(id.namespace));
            }
        }
        if self.objects.contains_key(&id) {
            return Err(Refusal::AlreadyExists(id));
        }
        admit(&mut object, None)?;
        object.status = Value::Null;
        object.metadata = Metadata {
            uid: chance::uuid().to_string(),
            generation: id.kind.is_custom().then_some(1),
            creation_timestamp: Some(timestamp()),
            deletion_timestamp: None,
            ..object.metadata
        };
        if id.kind == Kind::Namespace {
            object.add_finalizer(NAMESPACE_FINALIZER);
        }
        Ok(self.commit(by, None, object, false))
    }

    /// Replaces the object, status and all. If `new` has a version, it must be the stored one.
    pub fn update(&mut self, by: Actor, mut new: Object) -> Written {
        let id = new.id();
        let old = self.get(&id).ok_or_else(|| Refusal::NotFound(id.clone()))?;
        if differs(&new.metadata.resource_version, &old.metadata.resource_version) {
            return Err(Refusal::Conflict(id));
        }
        if differs(&new.metadata.uid, &old.metadata.uid) {
            return Err(Refusal::Invalid(format!("{id}: metadata.uid is immutable")));
        }
        if old.is_terminating() && new.metadata.finalizers.iter().any(|it| !old.has_finalizer(it)) {
            return Err(Refusal::Invalid(format!(
                "{id}: no new finalizers can be added if the object is being deleted"
            )));
        }
        if new.metadata.owner_references.iter().filter(|owner| owner.controller).count() > 1 {
            return Err(Refusal::Invalid(format!("{id}: only one owner reference can have controller set to true")));
        }
        if new.spec != old.spec {
            admit(&mut new, Some(&old))?;
        }
        let Metadata { labels, annotations, owner_references, finalizers, managed_fields, .. } = new.metadata;
        new.metadata =
            Metadata { labels, annotations, owner_references, finalizers, managed_fields, ..old.metadata.clone() };
        if new.spec != old.spec {
            new.metadata.generation = old.metadata.generation.map(|generation| generation + 1);
        }
        if new == *old {
            return Ok(old);
        }
        if new.is_terminating() && new.metadata.finalizers.is_empty() {
            // Watches never see this last edit, and the answer keeps the old version.
            self.commit(by, Some(old.clone()), Object::clone(&old), true);
            return Ok(Arc::new(new));
        }
        Ok(self.commit(by, Some(old), new, false))
    }

    /// Returns the object if finalizers or a policy keep it.
    pub fn delete(&mut self, by: Actor, id: &Id, cascade: Cascade) -> Option<Arc<Object>> {
        let old = self.get(id)?;
        if policies::refuses_deletion(self, by, &old) {
            return Some(old);
        }
        let mut new = Object::clone(&old);
        for (mode, finalizer) in [(Cascade::Foreground, FOREGROUND_FINALIZER), (Cascade::Orphan, ORPHAN_FINALIZER)] {
            if cascade == mode { new.add_finalizer(finalizer) } else { new.remove_finalizer(finalizer) }
        }
        if new.metadata.finalizers.is_empty() {
            self.commit(by, Some(old), new, true);
            return None;
        }
        if !new.is_terminating() {
            new.metadata.deletion_timestamp = Some(timestamp());
            new.metadata.generation = new.metadata.generation.map(|generation| generation + 1);
        }
        Some(if new == *old { old } else { self.commit(by, Some(old), new, false) })
    }

    /// Changes the stored object, if there is one. For the models and the user, whom a refusal does not stop.
    pub fn edit(&mut self, by: Actor, id: &Id, change: impl FnOnce(&mut Object)) {
        let Some(mut object) = self.get(id).map(Arc::unwrap_or_clone) else { return };
        change(&mut object);
        let result = self.update(by, object);
        self.note_refusal(by, result);
    }

    /// Creates the object, for the models and the user.
    pub fn add(&mut self, by: Actor, object: Object) -> Option<Arc<Object>> {
        let result = self.create(by, object);
        self.note_refusal(by, result)
    }

    fn note_refusal(&self, by: Actor, result: Written) -> Option<Arc<Object>> {
        result.inspect_err(|refusal| note!(self.who(by), "is refused: {}", refusal.message())).ok()
    }

    fn commit(&mut self, by: Actor, before: Option<Arc<Object>>, mut after: Object, removed: bool) -> Arc<Object> {
        self.version += 1;
        after.metadata.resource_version = self.version.to_string();
        let after = Arc::new(after);
        match removed {
            true => self.objects.remove(&after.id()),
            false => self.objects.insert(after.id(), after.clone()),
        };
        let change = Change { version: self.version, by, before, after: after.clone(), removed };
        if after.kind != Kind::Lease {
            self.writes += 1;
            note!(self.who(by), "{change}");
            (self.observer)(self, &change);
            self.watches.publish(change);
        }
        after
    }

    fn who(&self, by: Actor) -> String {
        format!("{}/{by:?}", self.name).to_lowercase()
    }
}

/// Whether a value that a client may leave out was given, and is not the stored one.
pub fn differs(given: &str, stored: &str) -> bool {
    !given.is_empty() && given != stored
}

fn timestamp() -> String {
    format!("{:.0}", trace::now())
}

/// Does what the provider's webhooks would.
fn admit(object: &mut Object, old: Option<&Object>) -> Result<(), Refusal> {
    let kind = object.kind.name();
    if !admission::MUTATED_KINDS.contains(&kind) && !admission::VALIDATED_KINDS.contains(&kind) {
        return Ok(());
    }
    let review = |object: &Object| json!({"metadata": {"name": object.name()}, "spec": object.spec});
    let mut new = review(object);
    admission::default(kind, &mut new, false);
    admission::validate(kind, &new, old.map(review).as_ref(), false)
        .map_err(|refusal| Refusal::Invalid(format!("{} is invalid: {refusal}", object.id())))?;
    object.spec = new["spec"].take();
    Ok(())
}
