//! Stamps, and which machines this process has known from their first moment.
//!
//! Such a machine can have no VM that we did not hear of, which spares the search that any other needs before a clone.

use std::collections::HashMap;

use capv_api::VSphereMachine;
use capv_api::names::annotation;
use capv_runtime::{Key, Object};
use parking_lot::Mutex;

#[derive(Default)]
pub struct Newborn(Mutex<HashMap<Key, Birth>>);

struct Birth {
    uid: Option<String>,
    stamp: String,
    /// No VSphereVM has been at work for it.
    untouched: bool,
}

impl Newborn {
    /// A stamp for a machine that has none; the same one when asked again.
    pub fn mint(&self, machine: &VSphereMachine, is_new: bool) -> String {
        let mut births = self.0.lock();
        if let Some(birth) = births.get(&machine.key()).filter(|birth| birth.uid == machine.metadata.uid) {
            return birth.stamp.clone();
        }
        let stamp = uuid::Uuid::new_v4().to_string();
        births.insert(
            machine.key(),
            Birth { uid: machine.metadata.uid.clone(), stamp: stamp.clone(), untouched: is_new },
        );
        stamp
    }

    pub fn contains(&self, machine: &VSphereMachine) -> bool {
        let stamp = machine.annotation(annotation::STAMP);
        self.0.lock().get(&machine.key()).is_some_and(|birth| {
            birth.untouched && birth.uid == machine.metadata.uid && stamp.is_none_or(|stamp| stamp == birth.stamp)
        })
    }

    /// Like [`contains`](Self::contains), but true only once: for the VSphereVM that takes over from here.
    pub fn take(&self, machine: &VSphereMachine) -> bool {
        let untouched = self.contains(machine);
        if machine.annotation(annotation::STAMP).is_some() {
            self.forget(&machine.key());
        }
        untouched
    }

    pub fn forget(&self, machine: &Key) {
        self.0.lock().remove(machine);
    }
}
