//! Which VMs somebody meant to lose.

use std::collections::BTreeSet;

use capv_api::names::annotation::{ON_DELETE, ON_DELETE_RETAIN};

use crate::api::{Actor, Change, FOREGROUND_FINALIZER, Kind, Store};
use crate::fixture::{self, CLUSTER, SET};
use crate::trace;
use crate::violation::Circumstance;

#[derive(Default)]
pub struct Intent {
    /// Names of machines, of the MachineSet and of namespaces.
    deleted: BTreeSet<String>,
    /// These count once the pause has ended.
    deleted_while_paused: BTreeSet<String>,
    retained: BTreeSet<String>,
    /// The UIDs of the Machines that the MachineSet has made. It may lose them again, even if it goes by accident.
    made_by_set: BTreeSet<String>,
}

impl Intent {
    pub fn observe(&mut self, store: &Store, change: &Change) {
        let object = &*change.after;
        if change.by == Actor::Scaler && change.before.is_none() {
            self.made_by_set.insert(object.metadata.uid.clone());
        }
        let follows_its_set = object.kind == Kind::Machine && self.made_by_set.contains(&object.metadata.uid);
        // A user can force on a deletion that the garbage collector began.
        let is_forced = change.by == Actor::User
            && object.has_finalizer(FOREGROUND_FINALIZER)
            && change.before.as_ref().is_some_and(|before| !before.has_finalizer(FOREGROUND_FINALIZER));
        let is_meant = matches!(change.by, Actor::User | Actor::Scaler) || follows_its_set;
        if change.begins_deletion() && is_meant || is_forced {
            use Kind::*;
            let subject = match object.kind {
                Namespace | MachineSet | Machine | VSphereMachine | VSphereVM => object.name(),
                Cluster => object.namespace(),
                _ => return,
            };
            let is_paused = store.get(&fixture::id(Cluster, CLUSTER)).is_some_and(|cluster| cluster.is_paused());
            if is_paused { &mut self.deleted_while_paused } else { &mut self.deleted }.insert(subject.to_owned());
        }
        if object.id() == fixture::id(Kind::Cluster, CLUSTER) && (change.removed || !object.is_paused()) {
            self.deleted.append(&mut self.deleted_while_paused);
        }
        if object.kind == Kind::VSphereMachine && object.annotation(ON_DELETE) == Some(ON_DELETE_RETAIN) {
            trace::remark(object.name(), Circumstance::Retained);
            // After a deletion the annotation races with the provider, and either may win.
            if !self.is_deleted(object.name()) {
                self.retained.insert(object.name().to_owned());
            }
        }
    }

    /// The annotations are lost with their management cluster, unless a backup brings them back.
    pub fn forget_retained(&mut self) {
        self.retained.clear();
    }

    /// The annotation is lost with an object that is forced out.
    pub fn forget_retained_of(&mut self, machine: &str) {
        self.retained.remove(machine);
    }

    pub fn may_destroy(&self, machine: &str) -> bool {
        self.is_deleted(machine) && !self.retained.contains(machine)
    }

    fn is_deleted(&self, machine: &str) -> bool {
        let set = if machine.starts_with(SET) { SET } else { machine };
        [machine, set, fixture::namespace_of(machine)].iter().any(|it| self.deleted.contains(*it))
    }
}
