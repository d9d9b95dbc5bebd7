//! One pass over a VSphereVM: asks the plan, carries out its actions, and reports whatever stops it.

use std::sync::Arc;

use capv_api::names::annotation::NEVER_CLONED;
use capv_api::{VSphereCluster, VSphereMachine};
use capv_runtime::reconcile::{Outcome, Pass, confirm};
use capv_runtime::{Key, Object, Result};
use capv_vsphere::{Error, Hold, Session};
use serde_json::Value;
use tokio::time::Instant;

use super::Vms;
use super::halt::{Flow, Halt};
use super::memory::Memory;
use super::plan::{self, Action, Decision, Next};
use super::state::VmState;
use crate::access::{self, explain};
use crate::cache::Caches;
use crate::cache::zones::Zone;
use crate::reconcilers::shared::custody;
use crate::reconcilers::shared::delete_policy::way_out;
use crate::reconcilers::shared::surveys::Request;
use crate::status::conditions::{self, Conditions, PAUSED, Reason};
use crate::status::reasons::{provisioned, vcenter as available};

pub struct VmReconcile<'a> {
    pub vms: &'a Vms,
    pub caches: &'a Caches,
    pub pass: &'a mut Pass<Vms>,
    pub memory: &'a mut Memory,
    /// Our name towards vCenter's client.
    pub user: String,
    pub machine: Option<Arc<VSphereMachine>>,
    pub cluster: Option<Key>,
    pub infra: Option<Arc<VSphereCluster>>,
    /// What a refusal by vCenter is reported as, from here on.
    pub failure: Reason,
    /// Where a task that this pass saw end has left us a reservation.
    pub reserved_at: Option<Session>,
    /// On the reservation that this pass has taken.
    pub hold: Option<Hold>,
}

impl<'a> VmReconcile<'a> {
    pub fn new(vms: &'a Vms, pass: &'a mut Pass<Vms>, memory: &'a mut Memory) -> Self {
        let (caches, object) = (&*vms.caches, &*pass.object);
        let (machine, cluster) = (caches.vsphere_machine_of(object), caches.cluster_key_of_vm(object));
        let infra = cluster.as_ref().and_then(|cluster| caches.infra_of(cluster));
        memory.cluster.clone_from(&cluster);
        // Whoever else took the mark off may have requested a clone.
        let lost_mark =
            machine.as_ref().is_some_and(|machine| !machine.is_marked(NEVER_CLONED)) && !memory.removed_mark;
        if memory.state == VmState::NeverCloned && lost_mark {
            memory.state = VmState::MaybeCloning;
        }
        Self {
            user: access::user::<capv_api::VSphereVM>(&object.key()),
            failure: if object.is_terminating() { provisioned::DELETION_FAILED } else { provisioned::FAILED },
            reserved_at: None,
            hold: None,
            machine,
            infra,
            cluster,
            vms,
            caches,
            pass,
            memory,
        }
    }

    pub async fn run(mut self) -> Result<Outcome> {
        let result = self.reconcile().await;
        // A stale pass is repeated in a moment, and keeps its reservation.
        if let Some(session) = self.reserved_at.take()
            && !matches!(result, Err(Halt::Kube(capv_runtime::Error::Stale)))
        {
            session.unreserve(&self.user);
        }
        let (message, outcome, is_login) = match result {
            Ok(outcome) | Err(Halt::With(outcome)) => return Ok(outcome),
            Err(Halt::Kube(error)) => return Err(error),
            Err(Halt::NoAccount(problem)) => (problem, Outcome::Blocked, true),
            Err(Halt::VCenter(error)) if error.is_connection() => {
                (self.vms.logins.source(self.account()).explain(&error), Outcome::Retry, true)
            }
            Err(Halt::VCenter(error)) => {
                if matches!(error, Error::Invalid { .. }) {
                    self.warn("InvalidConfiguration", &explain(&error));
                }
                (explain(&error), Outcome::Retry, false)
            }
        };
        self.memory.state = self.memory.state.after_outage(Instant::now());
        Ok(self.trouble(&message, is_login, outcome))
    }

    /// A paused object still notes the evidence for a hold, which may not last, and keeps its VM against newcomers.
    pub async fn run_paused(mut self) -> Result<Outcome> {
        if self.is_deleting()
            && let Err(Halt::Kube(error)) = self.check_intent().await
        {
            return Err(error);
        }
        // The pause is reported first, since vCenter may be slow. That write starts another pass.
        if conditions::is_true(&*self.pass.object, &PAUSED) {
            self.defend().await;
        }
        Ok(Outcome::Blocked)
    }

    async fn reconcile(&mut self) -> Flow<Outcome> {
        let stop = if self.is_deleting() {
            self.check_intent().await?;
            self.report(provisioned::DELETING, "Looking for the VM");
            plan::before_vcenter(&self.observe(), &self.memory.state)
        } else {
            self.missing_precondition()
        };
        match stop {
            Some(Next::Act(Action::Release(release))) => return self.release(release).await,
            Some(Next::Wait(reason, why, outcome)) => {
                self.defend().await;
                // A relative that is missing for the moment is no news about a VM that runs.
                return if self.pass.status.is_true(&provisioned::TYPE) {
                    Ok(outcome)
                } else {
                    Err(self.halt(reason, why, outcome))
                };
            }
            _ => {}
        }
        let result = self.reconcile_in_vcenter().await;
        match (&result, plan::without_vcenter(&self.observe(), &self.memory.state)) {
            (Err(Halt::VCenter(_) | Halt::NoAccount(_)), Some(release)) => self.release(release).await,
            _ => result,
        }
    }

    async fn reconcile_in_vcenter(&mut self) -> Flow<Outcome> {
        let session = self.log_in().await?;
        self.pass.status.set(available::AVAILABLE, "");
        self.refuse_newcomers(&session).await?;
        self.follow_task(&session).await?;
        if matches!(self.memory.state, VmState::Contesting { .. }) {
            self.refresh_owner().await?;
        }
        let mut seen = self.observe();
        seen.may_take_any = self.vms.logins.may_take_any_vm(self.account()).await?;
        loop {
            let Decision { next, state } = plan::plan(&seen, &self.memory.state, Instant::now());
            self.enter(state);
            let action = match next {
                Next::Act(action) => action,
                Next::KeepWaiting(outcome) => return Ok(outcome),
                Next::Unreadable(why, outcome) => return Ok(self.trouble(&why, false, outcome)),
                Next::Wait(reason, why, outcome) => {
                    if !self.is_deleting() {
                        self.pass.status.ready = self.pass.status.ready.map(|_| false);
                    }
                    return Err(self.halt(reason, why, outcome));
                }
            };
            match action {
                Action::CheckClones => seen.clones_run = Some(self.clones_run(&session).await?),
                Action::CheckFolder => seen.can_see_folder = Some(self.can_see_folder(&session).await?),
                Action::Search { everywhere } => {
                    seen.found = Some(self.search(&session, &seen.identity, everywhere).await?);
                    seen.searched_everywhere = everywhere;
                }
                Action::Request(vm) => {
                    self.write_marks(&session, &vm, custody::request(&seen.identity), "it asks to take the VM over")
                        .await?;
                    return Ok(Outcome::WaitingFor(Default::default()));
                }
                Action::TakeOver(vm) => {
                    self.write_marks(&session, &vm, custody::assertion(&seen.identity, &vm), "it takes the VM over")
                        .await?;
                    self.vms.events.normal(&*self.pass.object, "TookOver", &format!("Took charge of VM {}", vm.name));
                    return Ok(Outcome::WaitingFor(Default::default()));
                }
                Action::ReplaceStamp => return self.replace_stamp().await.map(|()| Outcome::Waiting),
                Action::Clone => return self.clone_vm(&session).await,
                Action::AwaitVerdict(vm, left) => {
                    self.pass.wake_within(left);
                    return self.converge(&session, &vm, false).await;
                }
                Action::Run(vm) => return self.converge(&session, &vm, true).await,
                Action::TearDown(vm) => return self.tear_down(&session, &vm).await,
                Action::Release(release) => return self.release(release).await,
            }
        }
    }

    /// A VM that is contested or missing may be the work of a restore, which can leave other VMs without an object.
    fn enter(&mut self, state: VmState) {
        let is_new = std::mem::discriminant(&state) != std::mem::discriminant(&self.memory.state);
        if matches!(state, VmState::Contesting { .. }) {
            self.pass.status.vm_ref = None;
        }
        if is_new && !self.is_deleting() && matches!(state, VmState::Contesting { .. } | VmState::Missing { .. }) {
            self.request_survey();
        }
        let has_vanished = is_new && matches!(state, VmState::Missing { near: None, .. }) && !self.is_deleting();
        if let Some(uuid) = self.pass.object.spec.bios_uuid.as_ref().filter(|_| has_vanished) {
            self.warn("Vanished", &format!("vCenter no longer shows the VM with the BIOS UUID {uuid}"));
        }
        self.memory.state = state;
    }

    pub fn request_survey(&self) {
        self.infra.iter().for_each(|infra| self.vms.surveys.request(infra.key(), Request::Once));
    }

    /// Reports that vCenter cannot be asked, or will not do. That says nothing against a VM that was running.
    fn trouble(&mut self, message: &str, is_login: bool, outcome: Outcome) -> Outcome {
        let runs = self.pass.status.is_true(&provisioned::TYPE);
        if is_login || runs || self.goal().is_held() {
            self.pass.status.set(available::UNREACHABLE, message);
        }
        if self.is_deleting() {
            self.report(self.failure, &format!("{message}. {}", way_out()));
        } else if !runs {
            self.report(self.failure, message);
        }
        outcome
    }

    pub fn is_deleting(&self) -> bool {
        self.pass.object.is_terminating()
    }

    /// Sets `VirtualMachineProvisioned`, unless that shows a hold.
    fn report(&mut self, reason: Reason, message: &str) {
        if !self.goal().is_held() {
            self.pass.status.set(reason, message);
        }
    }

    /// Ends the pass, saying why in `VirtualMachineProvisioned`. During a deletion the reason is `Deleting`.
    pub fn halt(&mut self, reason: Reason, message: impl AsRef<str>, outcome: Outcome) -> Halt {
        let reason = match outcome {
            _ if !self.is_deleting() => reason,
            Outcome::Waiting | Outcome::WaitingFor(_) => provisioned::DELETING,
            _ => provisioned::DELETION_FAILED,
        };
        self.report(reason, message.as_ref());
        Halt::With(outcome)
    }

    /// Records a warning where users look: on the machine, if there is one.
    pub fn warn(&self, reason: &str, message: &str) {
        match &self.machine {
            Some(machine) => self.vms.events.warning(&**machine, reason, message),
            None => self.vms.events.warning(&*self.pass.object, reason, message),
        }
    }

    pub async fn annotate(&mut self, annotations: Value) -> Flow<()> {
        self.pass.object = self.caches.vms.annotate(&self.pass.object, annotations).await?;
        Ok(())
    }

    /// Checks with the API server that the object is as we see it, and unpaused.
    pub async fn confirm(&self) -> Flow<()> {
        Ok(confirm(self.vms, &self.pass.object).await?)
    }

    /// The zone that the Machine asks for. One that cannot be read is waited for.
    pub fn zone(&mut self) -> Flow<Option<Zone>> {
        let owner = self.machine.as_ref().and_then(|machine| self.caches.machine_of(machine));
        let zone = owner.map(|owner| Zone::of(self.caches, &owner)).transpose();
        zone.map(Option::flatten).map_err(|problem| self.halt(provisioned::FAILED, problem, Outcome::Blocked))
    }
}
