//! Requests that a VSphereCluster look for VMs of its own that have no object.
//!
//! Such a survey reads a key of every VM in vCenter, so it is made only for a cause: a cluster that is new to this process,
//! a sign of a restore, or a VSphereVM that vanished before its VM did.

use std::collections::HashSet;

use capv_runtime::Key;
use capv_runtime::signals::Signals;
use parking_lot::Mutex;

pub struct Surveys {
    signals: Signals,
    /// The keys of VSphereClusters.
    requested: Mutex<HashSet<Key>>,
}

fn topic(infra: &Key) -> (&'static str, &Key) {
    ("survey", infra)
}

impl Surveys {
    pub fn new(signals: Signals) -> Self {
        Self { signals, requested: Mutex::default() }
    }

    pub fn request(&self, infra: Key) {
        if self.requested.lock().insert(infra.clone()) {
            self.signals.notify(topic(&infra));
        }
    }

    /// Whether one was requested since the last call. The running pass is woken by the next request.
    pub fn take(&self, infra: &Key) -> bool {
        self.signals.depend_on(topic(infra));
        self.requested.lock().remove(infra)
    }
}
