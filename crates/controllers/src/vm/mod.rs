//! VSphereVM: finds or clones its VM, brings it to run, and in the end destroys it.
//!
//! A pass follows its task (`tasks`), finds the VM (`locate`, deciding by `marks`), asks `plan` for the next step
//! and takes that one (`clone`, `converge`, `destroy`).

mod clone;
mod converge;
mod destroy;
mod guest;
mod hold;
mod job;
mod locate;
mod marks;
mod options;
mod plan;
pub mod request;
mod tasks;

use std::collections::HashMap;
use std::sync::Arc;

use capv_api::VSphereVM;
use capv_runtime::cache::Cache;
use capv_runtime::reconcile::{Gate, Outcome, Pass, Reconciler};
use capv_runtime::{Error, Key, Object, Result};
use job::{Job, Memory};
pub use marks::{Choice, Marks};
use parking_lot::Mutex;

use crate::conditions::{self, Conditions, Summary};
use crate::reasons::{claims, provisioned, vcenter as available};
use crate::{Hub, vcenter};

pub const SUMMARY: Summary = Summary {
    inputs: &[(&available::ASPECT, false), (&provisioned::ASPECT, true), (&claims::ASPECT, false)],
    legacy_inputs: &[&available::ASPECT, &claims::ASPECT, &provisioned::ASPECT],
};

pub struct Vms {
    hub: Arc<Hub>,
    /// A pass takes its entry out, so one that panics forgets, which is always safe.
    memories: Mutex<HashMap<Key, Memory>>,
}

impl Vms {
    pub fn new(hub: Arc<Hub>) -> Self {
        Self { hub, memories: Mutex::default() }
    }

    async fn pass(&self, pass: &mut Pass<Self>) -> Result<Outcome> {
        let key = pass.object.key();
        let known = self.memories.lock().remove(&key);
        let mut memory = match known {
            Some(memory) if memory.uid == pass.object.metadata.uid => memory,
            _ => {
                // Whatever an earlier object of this name watched is not this one's.
                self.forget(&key);
                Memory::new(&self.hub, &pass.object)
            }
        };
        let outcome = Job::new(self, pass, &mut memory).run().await;
        self.memories.lock().insert(key, memory);
        outcome
    }
}

impl Reconciler for Vms {
    type Kind = VSphereVM;

    const FINALIZER: &'static str = capv_api::names::finalizer::VM;

    fn cache(&self) -> &Cache<VSphereVM> {
        &self.hub.world.vms
    }

    fn gate(&self, vm: &VSphereVM) -> Gate {
        self.hub.vm_gate(vm)
    }

    fn lane(&self, vm: &VSphereVM) -> String {
        vm.spec.clone.server.clone().unwrap_or_default()
    }

    async fn apply(&self, pass: &mut Pass<Self>) -> Result<Outcome> {
        self.pass(pass).await
    }

    async fn clean_up(&self, pass: &mut Pass<Self>) -> Result<Outcome> {
        self.pass(pass).await
    }

    async fn is_open_live(&self, vm: &VSphereVM) -> Result<bool> {
        self.hub.is_unpaused_live(self.hub.world.cluster_key_of_vm(vm)).await
    }

    fn report(&self, pass: &mut Pass<Self>, paused: Option<&str>, failure: Option<&Error>) {
        match failure {
            Some(_) if pass.status.says(provisioned::DELETION_HELD) => {}
            Some(failure) if pass.object.is_terminating() => {
                pass.status.set(provisioned::DELETION_FAILED, failure.to_string())
            }
            Some(failure) if !pass.status.is_true(&provisioned::ASPECT) => {
                pass.status.set(provisioned::FAILED, failure.to_string())
            }
            _ => {}
        }
        conditions::finish(&*pass.object, &mut pass.status, &SUMMARY, paused);
    }

    fn forget(&self, key: &Key) {
        self.memories.lock().remove(key);
        self.hub.vcenters.release(&vcenter::user::<VSphereVM>(key));
    }
}
