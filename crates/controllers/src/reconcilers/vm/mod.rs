//! VSphereVM: finds or clones its VM, brings it to run, and in the end destroys it.
//!
//! A pass follows its task (`tasks`), finds the VM (`locate`, deciding by `identity`), asks `plan` for the next step
//! and takes that one (`clone`, `converge`, `destroy`).

pub mod bootstrap_data;
mod clone;
mod converge;
mod destroy;
mod guest;
mod halt;
pub mod hold;
pub mod identity;
mod locate;
mod memory;
mod migrate;
mod options;
mod plan;
mod reconcile;
pub mod request;
pub mod search;
mod tasks;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use capv_api::VSphereVM;
use capv_runtime::cache::Cache;
use capv_runtime::events::Recorder;
use capv_runtime::reconcile::{Gate, Outcome, Pass, Reconciler};
use capv_runtime::{Error, Key, Object, Result, clock};
use memory::Memory;
use parking_lot::Mutex;
use reconcile::VmReconcile;

use super::shared::anti_affinity::AntiAffinity;
use super::shared::delete_policy::{DeletePolicy, delete_policy};
use crate::Context;
use crate::access::{self, Accounts, Logins};
use crate::cache::{Caches, Secrets, Workloads};
use crate::metrics::Metrics;
use crate::ownership::Ownership;
use crate::status::conditions::{self, Conditions, Summary};
use crate::status::reasons::{claims, provisioned, vcenter as available};

const SUMMARY: Summary = Summary {
    inputs: &[(&available::TYPE, false), (&provisioned::TYPE, true), (&claims::TYPE, false)],
    legacy_inputs: &[&available::TYPE, &claims::TYPE, &provisioned::TYPE],
};

pub struct Vms {
    caches: Arc<Caches>,
    secrets: Secrets,
    workloads: Arc<Workloads>,
    logins: Arc<Logins<Accounts>>,
    ownership: Arc<Ownership>,
    anti_affinity: Arc<AntiAffinity>,
    events: Recorder,
    metrics: Metrics,
    missing_vm_grace: Duration,
    /// A pass takes its entry out, so one that panics forgets, which is always safe.
    memories: Mutex<HashMap<Key, Memory>>,
}

impl Vms {
    pub fn new(context: &Context, anti_affinity: Arc<AntiAffinity>) -> Self {
        Self {
            caches: context.caches.clone(),
            secrets: context.secrets.clone(),
            workloads: context.workloads.clone(),
            logins: context.logins.clone(),
            ownership: context.ownership.clone(),
            anti_affinity,
            events: context.events.clone(),
            metrics: context.metrics.clone(),
            missing_vm_grace: context.settings.missing_vm_grace,
            memories: Mutex::default(),
        }
    }

    /// Whether the object's deletion has been held, and nobody has said since what should become of the VM.
    fn is_held(&self, vm: &VSphereVM) -> bool {
        let cluster = self.caches.cluster_key_of_vm(vm).and_then(|key| self.caches.clusters.get(&key));
        hold::is_recorded(vm)
            && delete_policy(self.caches.vsphere_machine_of(vm).as_deref(), Some(vm)) == DeletePolicy::Unset
            && !cluster.is_some_and(|cluster| cluster.is_terminating())
    }

    async fn pass(&self, pass: &mut Pass<Self>) -> Result<Outcome> {
        let key = pass.object.key();
        let known = self.memories.lock().remove(&key);
        let mut memory = match known {
            Some(memory) if memory.uid == pass.object.metadata.uid => memory,
            _ => {
                // Whatever an earlier object of this name watched is not this one's.
                self.forget(&key);
                let machine = self.caches.vsphere_machine_of(&pass.object);
                let is_new = machine.is_some_and(|machine| self.ownership.stamps.take_new(&machine));
                Memory::new(pass.object.metadata.uid.clone(), is_new)
            }
        };
        let outcome = VmReconcile::new(self, pass, &mut memory).run().await;
        self.memories.lock().insert(key, memory);
        outcome
    }
}

impl Reconciler for Vms {
    type Kind = VSphereVM;

    const FINALIZER: &'static str = capv_api::names::finalizer::VM;

    fn cache(&self) -> &Cache<VSphereVM> {
        &self.caches.vms
    }

    fn gate(&self, vm: &VSphereVM) -> Gate {
        self.caches.vm_gate(vm)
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
        self.caches.is_unpaused_live(self.caches.cluster_key_of_vm(vm)).await
    }

    fn report(&self, pass: &mut Pass<Self>, paused: Option<&str>, failure: Option<&Error>) {
        match failure {
            Some(_) if self.is_held(&pass.object) => {}
            Some(failure) if pass.object.is_terminating() => {
                pass.status.set(provisioned::DELETION_FAILED, failure.to_string())
            }
            Some(failure) if !pass.status.is_true(&provisioned::TYPE) => {
                pass.status.set(provisioned::FAILED, failure.to_string())
            }
            _ => {}
        }
        conditions::finish(&*pass.object, &mut pass.status, &SUMMARY, paused, clock::now());
    }

    fn forget(&self, key: &Key) {
        self.memories.lock().remove(key);
        self.logins.release(&access::user::<VSphereVM>(key));
    }
}
