//! What this process has learnt about one VSphereVM. Losing it costs calls and waiting, never safety.

use std::mem::Discriminant;

use capv_vsphere::{Action, MoRef};
use prometheus_client::metrics::gauge::Gauge;
use tokio::time::Instant;

use crate::status::conditions::Reason;

#[derive(Default)]
pub struct Memory {
    pub uid: Option<String>,
    /// We know how every clone ever sent for this machine has ended.
    pub knows_all_clones: bool,
    /// There is no VM, and no clone on its way.
    pub known_absent: bool,
    /// The clones of the template that were running when ours may have been among them.
    pub awaited_clones: Option<Vec<MoRef>>,
    /// Until then a request that got no answer may still arrive.
    pub unanswered_until: Option<Instant>,
    pub vm: Option<MoRef>,
    pub tasks: Tasks,
    pub tags_attached: bool,
    pub missing_since: Option<Instant>,
    pub destroyed: bool,
    pub held: Option<Counted>,
    /// What an earlier provider kept in conditions has been copied to annotations.
    pub is_migrated: bool,
}

impl Memory {
    /// `is_new` means that no clone was ever requested for the machine.
    pub fn new(uid: Option<String>, is_new: bool) -> Self {
        Self { uid, knows_all_clones: is_new, known_absent: is_new, ..Self::default() }
    }

    /// A clone may be on its way, or done, without our knowing its task.
    pub fn lose_track(&mut self) {
        (self.knows_all_clones, self.known_absent, self.awaited_clones) = (false, false, None);
    }
}

#[derive(Default)]
pub struct Tasks {
    pub running: Option<Started>,
    /// The kind of task that succeeded last, and how often in a row.
    pub succeeded: Option<(Discriminant<Action>, u32)>,
    pub failures: u32,
    /// Why the last one failed, if that was while deleting.
    pub deletion_failure: Option<String>,
}

#[derive(Clone)]
pub struct Started {
    pub task: MoRef,
    pub kind: Discriminant<Action>,
    pub clones: bool,
    pub destroys: bool,
    /// What the object shows while the task runs.
    pub reason: Reason,
    pub doing: &'static str,
}

/// Adds one to a gauge for as long as it exists.
pub struct Counted(Gauge);

impl Counted {
    pub fn new(gauge: &Gauge) -> Self {
        gauge.inc();
        Self(gauge.clone())
    }
}

impl Drop for Counted {
    fn drop(&mut self) {
        self.0.dec();
    }
}
