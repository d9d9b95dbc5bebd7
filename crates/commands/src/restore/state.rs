//! What a restore decides from: the saved objects, and the live ones.

use std::collections::BTreeSet;

use capv_api::names::annotation::{ON_DELETE, ON_DELETE_DESTROY};
use serde_json::json;

use crate::archive::portable::{self, SavedMetadata, portable};
use crate::archive::{Id, Item, Items, Owner, kind};

/// The objects that should exist, each in its portable form.
#[derive(Clone)]
pub struct Saved {
    pub items: Items,
    /// The Clusters that the files hold or name.
    pub clusters: BTreeSet<Id>,
}

#[derive(Clone, Default)]
pub struct Live {
    pub items: Items,
    /// Owners and namespaces that we may not read, or whose kind is not served. They are taken to exist.
    pub unknown: BTreeSet<Id>,
}

impl Live {
    /// Whether the object is being deleted, by itself or with its namespace.
    pub fn is_going(&self, item: &Item) -> bool {
        let namespace = self.items.get(&Id::new(kind::NAMESPACE, "", &item.id.namespace));
        item.is_terminating() || namespace.is_some_and(Item::is_terminating)
    }

    /// The object that a reference names, unless it is going.
    pub fn staying(&self, id: &Id) -> Option<&Item> {
        self.items.find(id).filter(|item| !self.is_going(item))
    }

    /// Whether the garbage collector would take the owner for gone.
    pub fn is_stale(&self, item: &Item, reference: &Owner) -> bool {
        let id = reference.id(&item.id);
        self.items.find(&id).map_or(!self.unknown.contains(&id), |owner| owner.uid() != reference.uid)
    }

    /// Whether the reference is stale, or is about to be.
    pub fn is_broken(&self, item: &Item, reference: &Owner) -> bool {
        self.is_stale(item, reference) || self.items.find(&reference.id(&item.id)).is_some_and(|it| self.is_going(it))
    }
}

impl Saved {
    /// Adds the namespaces, which an export usually lacks.
    pub fn new(mut items: Items) -> Self {
        let names: BTreeSet<_> = items.iter().map(|item| item.id.namespace.clone()).collect();
        for name in names.iter().filter(|name| !name.is_empty()) {
            let id = Id::new(kind::NAMESPACE, "", name);
            if items.get(&id).is_none() {
                items.insert(Item {
                    id,
                    json: json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}),
                });
            }
        }
        Self { clusters: items.iter().filter_map(Item::cluster).collect(), items }
    }

    /// Takes in what the files lack and would otherwise be lost with the objects that are replaced.
    pub fn extend_from(&mut self, live: &Live) {
        for saved in self.items.iter_mut() {
            if let Some(going) = live.items.get(&saved.id).filter(|item| live.is_going(item)) {
                keep_safeguards(saved, going);
            }
        }
        loop {
            let more: Vec<_> = live.items.iter().filter(|item| self.must_take_in(live, item)).map(portable).collect();
            if more.is_empty() {
                return;
            }
            more.into_iter().for_each(|item| self.items.insert(item));
        }
    }

    /// Whether a live object is not in the files, and its link to an owner that is in them needs repair.
    fn must_take_in(&self, live: &Live, item: &Item) -> bool {
        if self.items.get(&item.id).is_some() {
            return false;
        }
        // Bringing one of these back would add machines, and a MachineSet would then delete any of its own.
        let adds_machines = [kind::CLUSTER, kind::MACHINE_DEPLOYMENT, kind::MACHINE_SET, kind::MACHINE];
        let is_foreign = item.cluster().is_some_and(|cluster| !self.clusters.contains(&cluster));
        if live.is_going(item) && (item.id.is_any(&adds_machines) || is_foreign) {
            return false;
        }
        let is_saved = |owner: &Owner| self.items.find(&owner.id(&item.id)).is_some();
        let may_be_held = item.id.is(kind::VSPHERE_VM) && item.is_terminating();
        item.references().iter().any(|owner| is_saved(owner) && (may_be_held || live.is_broken(item, owner)))
            || SavedMetadata::on(item).is_some_and(|pending| pending.owners.iter().any(is_saved))
    }
}

/// Carries over the user's pause, `retain` and namespace labels. A `destroy` was meant for the deletion that is undone.
fn keep_safeguards(saved: &mut Item, going: &Item) {
    if let Some(value) = going.annotation(ON_DELETE).filter(|it| !it.trim().eq_ignore_ascii_case(ON_DELETE_DESTROY)) {
        saved.annotate(ON_DELETE, value.to_owned());
    }
    if saved.id.is(kind::CLUSTER) && portable::is_paused_by_user(going) && !was_paused_by_restore(going) {
        portable::pause(saved, false);
    }
    if saved.id.is(kind::NAMESPACE) && saved.json["metadata"]["labels"].is_null() {
        *saved = portable(going);
    }
}

/// A deletion adds one to the generation, which outdates the mark of a Cluster that a restore had paused.
fn was_paused_by_restore(going: &Item) -> bool {
    let mut before = going.clone();
    before.json["metadata"]["generation"] = (portable::generation(going) - 1).into();
    !portable::is_paused_by_user(&before)
}
