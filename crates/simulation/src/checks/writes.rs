//! The checks on each write to an API server, and the circumstances that writes show.

use capv_api::names::annotation::STAMP;
use serde_json::{Value, json};

use super::ledger::Ledger;
use crate::api::{Actor, Change, Kind, Object, Store, text};
use crate::fixture::{CLUSTER, NAMESPACE, NEIGHBOUR, our_finalizer, our_owner, subjects};
use crate::trace;
use crate::violation::{Circumstance, Invariant};

impl Ledger {
    pub fn management_write(&mut self, store: &Store, change: &Change) {
        self.intent.observe(store, change);
        self.remark_on_finalizer(change);
        remark_on_lost_address(store, change);
        // It was created while its VSphereCluster went, or its request was on the way until after its machine's end.
        let object = &change.after;
        let infra = || store.get(&object.sibling(Kind::VSphereCluster, CLUSTER));
        let has_machine = || store.has(&object.sibling(Kind::VSphereMachine, object.name()));
        if (change.by, object.kind) == (Actor::Provider, Kind::VSphereVM)
            && change.before.is_none()
            && infra().is_none_or(|infra| infra.is_terminating() && !has_machine())
        {
            trace::remark(object.name(), Circumstance::AccountLost);
        }
        let is_restored = object.annotation(STAMP).is_some_and(|stamp| stamp != object.metadata.uid);
        let is_unseen = is_restored && object.status["initialization"]["provisioned"] != true;
        if (change.by, object.kind) == (Actor::User, Kind::VSphereMachine) && change.begins_deletion() && is_unseen {
            trace::remark(object.name(), Circumstance::DeletedUnseen);
        }
        if let (Actor::Provider, Some(before)) = (change.by, &change.before) {
            keeps_foreign_metadata(before, &change.after);
            keeps_settled_values(before, &change.after, self.has_copy);
            self.reports_own_node(&change.after);
        }
    }

    pub fn workload_write(&mut self, namespace: &str, change: &Change) {
        let (node, provider_id) = (change.after.name(), text(&change.after.spec["providerID"]));
        self.nodes.insert((namespace.to_owned(), provider_id.to_owned()));
        let Some(vm) = self.vms.values().find(|vm| vm.provider_id() == provider_id) else { return };
        let counts_as_gone = vm.is_destroyed
            || self.intent.may_destroy(&vm.machine) && trace::has_happened(&vm.subjects(), Circumstance::HiddenForLong);
        if change.by == Actor::Provider && !(counts_as_gone && vm.subjects().contains(&namespace)) {
            let account =
                format!("the provider deletes Node {node} of {namespace}, which is not that of a destroyed VM");
            trace::violate(Invariant::NodesMapRight, &vm.subjects(), account);
        }
    }

    fn remark_on_finalizer(&mut self, change: &Change) {
        let (object, uid) = (&*change.after, &change.after.metadata.uid);
        let Some(finalizer) = our_finalizer(object) else { return };
        let had = change.before.as_ref().map(|before| before.has_finalizer(finalizer));
        // A removal shows the object's last stored state, and not the edit that set it free.
        let has = object.has_finalizer(finalizer) && !change.removed;
        match (change.by, had) {
            _ if has => drop(self.unprotected.remove(uid)),
            (Actor::User, Some(true)) | (Actor::Mover, None) => drop(self.unprotected.insert(uid.clone())),
            _ => {}
        }
        if (change.removed || object.is_terminating()) && self.unprotected.contains(uid) {
            trace::remark(subjects(object)[0], Circumstance::ForcedOut);
            if object.kind == Kind::VSphereMachine {
                self.intent.forget_retained_of(object.name());
            }
        }
        let arrives = change.by == Actor::Mover && had.is_none();
        let had_owner = change.before.as_ref().is_some_and(|before| !before.metadata.owner_references.is_empty());
        let is_orphaned = change.by != Actor::Provider && had_owner && object.metadata.owner_references.is_empty();
        let is_let_go = change.by == Actor::User && had == Some(true) && object.metadata.owner_references.is_empty();
        if object.kind == Kind::IPAddressClaim && !has && (arrives || is_orphaned || is_let_go) {
            trace::remark(subjects(object)[0], Circumstance::ReleasedClaimOrphaned);
        }
        let is_account = matches!(object.kind, Kind::VSphereCluster | Kind::Secret);
        if has {
            self.once_protected.insert(uid.clone());
        }
        let was_defenceless = self.unprotected.contains(uid) || !self.once_protected.contains(uid);
        if is_account && change.removed && (change.by == Actor::User || was_defenceless) {
            [NAMESPACE, NEIGHBOUR].iter().for_each(|namespace| trace::remark(namespace, Circumstance::AccountLost));
        }
    }

    fn reports_own_node(&self, machine: &Object) {
        let node = || (machine.namespace().to_owned(), text(&machine.spec["providerID"]).to_owned());
        if machine.is_true("NodeRegistered") && !self.nodes.contains(&node()) {
            let account = format!("{} reports a Node that its cluster has never had", machine.id());
            trace::violate(Invariant::NodesMapRight, &subjects(machine), account);
        }
    }
}

fn remark_on_lost_address(store: &Store, change: &Change) {
    let address = &change.after;
    if address.kind != Kind::IPAddress || !change.removed {
        return;
    }
    let subjects @ [machine, _] = subjects(address);
    let object = store.get(&address.sibling(Kind::VSphereVM, machine));
    let is_unseen = object.is_some_and(|it| it.status["vmRef"].is_null() && it.status["addresses"].is_null());
    if is_unseen && trace::has_happened(&subjects, Circumstance::StaleExportApplied) {
        trace::remark(machine, Circumstance::RestoreLostAddress);
    }
}

/// The provider neither drops an owner or a finalizer of somebody else, nor brings one back.
fn keeps_foreign_metadata(before: &Object, after: &Object) {
    let (finalizer, owner) = (our_finalizer(after), our_owner(after).map(|owner| owner.kind));
    let foreign = |object: &Object| -> Vec<String> {
        let finalizers = object.metadata.finalizers.iter().filter(|it| Some(it.as_str()) != finalizer).cloned();
        let owners = object.metadata.owner_references.iter().filter(|it| Some(it.kind) != owner);
        finalizers.chain(owners.map(ToString::to_string)).collect()
    };
    let (was, is) = (foreign(before), foreign(after));
    if was != is {
        let account = format!("the provider turns {was:?} into {is:?} on {}", after.id());
        trace::violate(Invariant::ForeignMetadataKept, &subjects(after), account);
    }
}

/// Of a machine and its copy, the one that is cloned second gets a new stamp.
fn keeps_settled_values(before: &Object, after: &Object, has_copy: bool) {
    let has_vm = !before.spec["providerID"].is_null() || !before.spec["biosUUID"].is_null();
    let values = |object: &Object| -> [(&str, Value); 4] {
        [
            ("providerID", object.spec["providerID"].clone()),
            ("biosUUID", object.spec["biosUUID"].clone()),
            ("provisioned", object.status["initialization"]["provisioned"].clone()),
            ("the stamp", json!(object.annotation(STAMP).filter(|_| has_vm || !has_copy))),
        ]
    };
    for ((name, was), (_, is)) in values(before).into_iter().zip(values(after)) {
        if !was.is_null() && was != false && was != is {
            let account = format!("the provider changes {name} of {} from {was} to {is}", after.id());
            trace::violate(Invariant::NoValueFlipsBack, &subjects(after), account);
        }
    }
}
