//! What this process has learnt about one VSphereVM. Losing it costs calls and waiting, never safety.

use std::collections::{BTreeMap, BTreeSet};
use std::mem::Discriminant;

use capv_runtime::Key;
use capv_vsphere::{Action, Booking, LoggedAction, MoRef};
use tokio::time::Instant;

use super::state::VmState;
use crate::metrics::Counted;
use crate::reconcilers::shared::clones::AwaitedClones;
use crate::status::conditions::Reason;

pub struct Memory {
    pub uid: Option<String>,
    pub state: VmState,
    /// An earlier process has said why the object has no VM, and this one has not requested a clone since.
    pub inherited_a_wait: bool,
    pub last_clone: LastClone,
    /// It was this process that took the `never-cloned` mark off the machine.
    pub removed_mark: bool,
    /// The clones of the template that were running when ours may have been among them.
    pub awaited_clones: AwaitedClones,
    /// When a clone request last got no answer. It may still arrive, whatever became of later ones.
    pub unanswered_clone: Option<Instant>,
    /// The VM came of a clone that this process requested, and has not run yet.
    pub is_fresh_clone: bool,
    /// The address that vCenter has now, where the object's own no longer works.
    pub new_server: Option<String>,
    pub tasks: Tasks,
    pub tags_attached: bool,
    /// The IDs of the tags that are attached already, while another in the annotation is wrong.
    pub named_tags: BTreeSet<String>,
    /// The same for custom attributes, with their values.
    pub attributes: BTreeMap<String, String>,
    /// When the chain of owners was last read.
    pub owners_checked: Option<Instant>,
    /// An owner in that chain that should be there and was not.
    pub lost_owner: Option<String>,
    pub held: Option<Counted>,
    /// What an earlier provider kept in conditions has been copied to annotations.
    pub is_migrated: bool,
    /// The Cluster whose VSphereCluster is told if the object vanishes and its VM may stay. A late cache may lack both
    /// during the last pass.
    pub cluster: Option<Key>,
}

impl Memory {
    pub fn new(uid: Option<String>, state: VmState) -> Self {
        Self {
            uid,
            state,
            inherited_a_wait: false,
            last_clone: LastClone::Unknown,
            removed_mark: false,
            awaited_clones: AwaitedClones::default(),
            unanswered_clone: None,
            is_fresh_clone: false,
            new_server: None,
            tasks: Tasks::default(),
            tags_attached: false,
            named_tags: BTreeSet::new(),
            attributes: BTreeMap::new(),
            owners_checked: None,
            lost_owner: None,
            held: None,
            is_migrated: false,
            cluster: None,
        }
    }
}

/// What vCenter has said of the latest request for a clone.
#[derive(Clone, Copy, PartialEq)]
pub enum LastClone {
    /// This process has sent none, or got no answer.
    Unknown,
    Accepted,
    Failed,
}

#[derive(Default)]
pub struct Tasks {
    pub running: Option<Box<Started>>,
    /// The place of our clone, until its VM runs.
    pub booking: Option<Booking>,
    /// Since when the next one has waited for a slot.
    pub queued: Option<Instant>,
    /// The kind of task that succeeded last, and how often in a row.
    pub succeeded: Option<(Discriminant<Action>, u32)>,
    /// A task has given the VM its storage policy, which the policy service may be slow to show.
    pub applied_policy: bool,
    pub failures: u32,
    /// Why the last one failed, if that was while deleting.
    pub deletion_failure: Option<String>,
}

#[derive(Clone)]
pub struct Started {
    pub task: MoRef,
    pub began: Instant,
    pub log: LoggedAction,
    pub kind: Discriminant<Action>,
    pub clones: bool,
    pub destroys: bool,
    pub applies_policy: bool,
    /// What the object shows while the task runs.
    pub reason: Reason,
    pub doing: &'static str,
}
