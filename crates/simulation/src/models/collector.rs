//! Kubernetes' garbage collector and namespace controller.

use std::sync::Arc;

use crate::api::Actor::Collector;
use crate::api::{
    Cascade, FOREGROUND_FINALIZER, Kind, NAMESPACE_FINALIZER, ORPHAN_FINALIZER, Object, Owner, Store, policies,
};

#[derive(PartialEq)]
enum OwnerState {
    Present,
    /// It is being deleted in the foreground.
    AwaitsDependants,
    /// An object of its name but with another UID does not count.
    Gone,
}

pub fn reconcile(store: &mut Store, object: &Object) {
    if !object.is_terminating() {
        collect(store, object);
    } else if object.kind == Kind::Namespace {
        empty_namespace(store, object);
    } else if object.has_finalizer(ORPHAN_FINALIZER) {
        orphan_dependants(store, object);
    } else if object.has_finalizer(FOREGROUND_FINALIZER) {
        await_dependants(store, object);
    }
}

/// Deletes an object that has owners, but none that is present.
fn collect(store: &mut Store, object: &Object) {
    let owners = &object.metadata.owner_references;
    let is = |state: OwnerState, owner: &Owner| state_of(store, object, owner) == state;
    if owners.iter().all(|owner| is(OwnerState::Present, owner)) {
        return;
    }
    let present: Vec<Owner> = owners.iter().filter(|owner| is(OwnerState::Present, owner)).cloned().collect();
    if !present.is_empty() {
        return store.edit(Collector, &object.id(), |object| object.metadata.owner_references = present);
    }
    let is_awaited = owners.iter().any(|owner| is(OwnerState::AwaitsDependants, owner));
    let cascade =
        if is_awaited && !dependants(store, object).is_empty() { Cascade::Foreground } else { Cascade::Background };
    store.delete(Collector, &object.id(), cascade);
}

fn state_of(store: &Store, object: &Object, owner: &Owner) -> OwnerState {
    match store.get(&object.sibling(owner.kind, &owner.name)).filter(|found| found.metadata.uid == owner.uid) {
        Some(found) if found.is_terminating() && found.has_finalizer(FOREGROUND_FINALIZER) => {
            OwnerState::AwaitsDependants
        }
        Some(_) => OwnerState::Present,
        None => OwnerState::Gone,
    }
}

fn reference<'a>(dependant: &'a Object, owner: &Object) -> Option<&'a Owner> {
    dependant.metadata.owner_references.iter().find(|it| it.uid == owner.metadata.uid)
}

fn dependants(store: &Store, owner: &Object) -> Vec<Arc<Object>> {
    store.all().filter(|object| reference(object, owner).is_some()).cloned().collect()
}

fn orphan_dependants(store: &mut Store, owner: &Object) {
    for dependant in dependants(store, owner) {
        store.edit(Collector, &dependant.id(), |dependant| {
            dependant.metadata.owner_references.retain(|it| it.uid != owner.metadata.uid);
        });
    }
    store.edit(Collector, &owner.id(), |owner| owner.remove_finalizer(ORPHAN_FINALIZER));
}

/// Only a reference with `blockOwnerDeletion` is waited for. The others are collected if the collector gets to them
/// first, and otherwise when the owner is gone.
fn await_dependants(store: &mut Store, owner: &Object) {
    if !store.all().any(|object| reference(object, owner).is_some_and(|it| it.block_owner_deletion)) {
        store.edit(Collector, &owner.id(), |owner| owner.remove_finalizer(FOREGROUND_FINALIZER));
    }
}

fn empty_namespace(store: &mut Store, namespace: &Object) {
    let content: Vec<_> = store.all().filter(|object| object.metadata.namespace == namespace.name()).cloned().collect();
    let may_go =
        |object: &&Arc<Object>| !object.is_terminating() && !policies::refuses_deletion(store, Collector, object);
    if content.is_empty() {
        store.edit(Collector, &namespace.id(), |namespace| namespace.remove_finalizer(NAMESPACE_FINALIZER));
    } else if let Some(object) = fastrand::choice(content.iter().filter(may_go).collect::<Vec<_>>()) {
        store.delete(Collector, &object.id(), Cascade::Background);
    }
}
