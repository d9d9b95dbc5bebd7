//! Makes stamps, and remembers the machines that this process has known since they were new.
//!
//! Such a machine can have no VM that we do not know of, so it needs no search before its first clone.

use std::collections::HashMap;

use capv_api::VSphereMachine;
use capv_api::names::annotation;
use capv_runtime::{Key, Object};
use parking_lot::Mutex;
use uuid::Uuid;

pub struct Stamps {
    new_stamp: fn() -> Uuid,
    issued: Mutex<HashMap<Key, Issued>>,
}

struct Issued {
    uid: Option<String>,
    stamp: String,
    /// The machine had no VSphereVM, providerID or status when it got the stamp.
    was_new: bool,
}

impl Stamps {
    pub fn new(new_stamp: fn() -> Uuid) -> Self {
        Self { new_stamp, issued: Mutex::default() }
    }

    /// A stamp for a machine that has none; the same one when asked again.
    pub fn issue(&self, machine: &VSphereMachine, is_new: bool) -> String {
        let mut issued = self.issued.lock();
        if let Some(earlier) = issued.get(&machine.key()).filter(|earlier| earlier.uid == machine.metadata.uid) {
            return earlier.stamp.clone();
        }
        let stamp = (self.new_stamp)().to_string();
        issued
            .insert(machine.key(), Issued { uid: machine.metadata.uid.clone(), stamp: stamp.clone(), was_new: is_new });
        stamp
    }

    /// Whether it is certain that no clone was ever requested for the machine.
    pub fn is_new(&self, machine: &VSphereMachine) -> bool {
        let stamp = machine.annotation(annotation::STAMP);
        self.issued.lock().get(&machine.key()).is_some_and(|issued| {
            issued.was_new && issued.uid == machine.metadata.uid && stamp.is_none_or(|stamp| stamp == issued.stamp)
        })
    }

    /// As [`is_new`](Self::is_new), but true only once: for the VSphereVM that is about to request the clone.
    pub fn take_new(&self, machine: &VSphereMachine) -> bool {
        let is_new = self.is_new(machine);
        if machine.annotation(annotation::STAMP).is_some() {
            self.forget(&machine.key());
        }
        is_new
    }

    pub fn forget(&self, machine: &Key) {
        self.issued.lock().remove(machine);
    }
}
