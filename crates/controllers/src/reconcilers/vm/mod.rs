//! VSphereVM: finds or clones its VM, brings it to run, and in the end destroys it.
//!
//! A pass (`reconcile`) follows its task, then asks `plan` what to do, given the `state` and what `observe` has found out.
//! `charge`, `clone`, `converge`, `destroy` and `release` carry the actions out.

mod action_log;
mod address_index;
mod addresses;
pub mod attributes;
pub mod bootstrap_data;
mod charge;
mod clone;
mod configure;
mod converge;
mod destroy;
pub mod guest;
mod halt;
mod login;
mod memory;
mod migrate;
#[cfg(test)]
mod netplan_tests;
mod observe;
pub mod options;
mod plan;
mod power_on;
mod prerequisites;
mod reconcile;
mod release;
pub mod request;
mod shared_failures;
mod state;
mod tasks;
mod unseen_vms;
pub mod wrong_names;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use addresses::KnownVms;
use capv_api::VSphereVM;
use capv_api::names::annotation::{FOUND_ON, NEVER_CLONED};
use capv_runtime::cache::Cache;
use capv_runtime::events::Recorder;
use capv_runtime::reconcile::{Gate, Outcome, Pass, Reconciler};
use capv_runtime::{Error, Key, Object, Result, clock};
use memory::Memory;
use parking_lot::Mutex;
use reconcile::VmReconcile;
use shared_failures::SharedFailures;
use state::VmState;
use tokio::time::Instant;

use super::shared::anti_affinity::AntiAffinity;
use super::shared::identity::VmIdentity;
use super::shared::made_folders::MadeFolders;
use super::shared::phases::Phases;
use super::shared::surveys::{Request, Surveys};
use crate::Context;
use crate::access::{self, Accounts, Logins};
use crate::cache::{Caches, Secrets, Workloads};
use crate::metrics::Metrics;
use crate::ownership::Ownership;
use crate::status::conditions::{self, Conditions, Summary};
use crate::status::failures;
use crate::status::reasons::{claims, provisioned, vcenter as available};

const SUMMARY: Summary = Summary {
    inputs: &[(&available::TYPE, false), (&provisioned::TYPE, true), (&claims::TYPE, false)],
    legacy_inputs: &[&available::TYPE, &claims::TYPE, &provisioned::TYPE],
    ..Summary::EMPTY
};

pub struct Vms {
    caches: Arc<Caches>,
    secrets: Secrets,
    workloads: Arc<Workloads>,
    logins: Arc<Logins<Accounts>>,
    ownership: Arc<Ownership>,
    anti_affinity: Arc<AntiAffinity>,
    surveys: Arc<Surveys>,
    made_folders: Arc<MadeFolders>,
    phases: Arc<Phases>,
    events: Recorder,
    metrics: Metrics,
    missing_vm_grace: Duration,
    takeover_delay: Duration,
    took_office: Instant,
    known_vms: KnownVms,
    shared_failures: SharedFailures,
    memories: Mutex<HashMap<Key, Box<Memory>>>,
}

impl Vms {
    pub fn new(
        context: &Context,
        anti_affinity: Arc<AntiAffinity>,
        surveys: Arc<Surveys>,
        made_folders: Arc<MadeFolders>,
        phases: Arc<Phases>,
    ) -> Self {
        Self {
            caches: context.caches.clone(),
            secrets: context.secrets.clone(),
            workloads: context.workloads.clone(),
            logins: context.logins.clone(),
            ownership: context.ownership.clone(),
            anti_affinity,
            surveys,
            made_folders,
            phases,
            events: context.events.clone(),
            metrics: context.metrics.clone(),
            missing_vm_grace: context.settings.missing_vm_grace,
            takeover_delay: context.settings.takeover_delay,
            took_office: Instant::now(),
            known_vms: KnownVms::new(&context.caches.vms.all()),
            shared_failures: SharedFailures::new(context.signals.clone()),
            memories: Mutex::default(),
        }
    }

    /// A pass takes the object's memory out of the map, so one that panics forgets, which is always safe.
    fn take_memory(&self, object: &Arc<VSphereVM>) -> Box<Memory> {
        let key = object.key();
        if let Some(memory) = self.memories.lock().remove(&key).filter(|memory| memory.uid == object.metadata.uid) {
            return memory;
        }
        // Whatever an earlier object of this name watched is not this one's.
        self.drop_memory(&key);
        self.known_vms.meet(object);
        let machine = self.caches.vsphere_machine_of(object);
        let shows_clone = object.status.as_ref().is_some_and(|it| it.task_ref.is_some() || it.clone_mode.is_some());
        let never_cloned = !shows_clone && machine.as_ref().is_some_and(|machine| machine.is_marked(NEVER_CLONED));
        let state = VmState::initial(&VmIdentity::of(object, machine.as_deref(), None), never_cloned);
        Box::new(Memory {
            inherited_a_wait: object.status.as_ref().is_some_and(|it| it.get(&provisioned::TYPE).is_some()),
            new_server: object.annotation(FOUND_ON).map(str::to_owned),
            ..Memory::new(object.metadata.uid.clone(), state)
        })
    }

    fn drop_memory(&self, key: &Key) {
        let memory = self.memories.lock().remove(key).map(|it| *it);
        // A paused VSphereCluster looks once it is unpaused, which in a move it never is.
        if let Some(Memory { cluster: Some(cluster), state, .. }) = memory
            && let Some(infra) = self.caches.infra_of(&cluster)
        {
            let may_turn_up =
                matches!(state, VmState::MaybeCloning | VmState::Cloning { .. } | VmState::Missing { near: None, .. });
            self.surveys.request(infra.key(), if may_turn_up { Request::Repeatedly } else { Request::Once });
        }
        self.shared_failures.forget(key);
        self.phases.forget(key);
        self.logins.release(&access::user::<VSphereVM>(key));
    }

    async fn pass(&self, pass: &mut Pass<Self>, is_paused: bool) -> Result<Outcome> {
        let (key, mut memory) = (pass.object.key(), self.take_memory(&pass.object));
        let reconcile = VmReconcile::new(self, pass, &mut memory);
        let outcome = if is_paused { reconcile.run_paused().await } else { reconcile.run().await };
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
        self.pass(pass, false).await
    }

    async fn clean_up(&self, pass: &mut Pass<Self>) -> Result<Outcome> {
        self.pass(pass, false).await
    }

    async fn while_paused(&self, pass: &mut Pass<Self>) -> Result<Outcome> {
        self.pass(pass, true).await
    }

    async fn is_open_live(&self, vm: &VSphereVM) -> Result<bool> {
        self.caches.is_unpaused_live(self.caches.cluster_key_of_vm(vm)).await
    }

    fn failure(&self, pass: &Pass<Self>) -> Option<String> {
        failures::describe(&failures::of(&pass.status))
    }

    fn report(&self, pass: &mut Pass<Self>, paused: Option<&str>, failure: Option<&Error>) {
        let is_held = self.memories.lock().get(&pass.object.key()).is_some_and(|memory| memory.held.is_some());
        match failure {
            Some(_) if is_held => {}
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
        self.drop_memory(key);
        self.known_vms.forget(key);
    }
}
