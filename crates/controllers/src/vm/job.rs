//! One pass over a VSphereVM: what it works with, and how whatever stops it is reported.

use std::sync::Arc;

use capv_api::{VSphereCluster, VSphereMachine, VSphereVM};
use capv_runtime::reconcile::{Outcome, Pass, confirm};
use capv_runtime::{Key, Object, Result};
use capv_vsphere::{Error, MoRef, Session};
use tokio::time::Instant;

use super::Vms;
use super::hold::Counted;
use super::tasks::Tasks;
use crate::conditions::{Conditions, Reason};
use crate::halt::{Flow, Halt, explain, is_connection};
use crate::machine::Zone;
use crate::on_delete::way_out;
use crate::reasons::{provisioned, vcenter as available};
use crate::{Hub, vcenter};

/// What this process has learnt about one VSphereVM. Losing it costs calls and waiting, never safety.
#[derive(Default)]
pub struct Memory {
    pub uid: Option<String>,
    /// We know how every clone ever sent for this machine has ended.
    pub witnessed: bool,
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
}

impl Memory {
    pub fn new(hub: &Hub, vm: &VSphereVM) -> Self {
        let newborn = hub.world.vsphere_machine_of(vm).is_some_and(|machine| hub.newborn.take(&machine));
        Self { uid: vm.metadata.uid.clone(), witnessed: newborn, known_absent: newborn, ..Self::default() }
    }

    /// A clone may be on its way, or done, without our knowing its task.
    pub fn lose_track(&mut self) {
        (self.witnessed, self.known_absent, self.awaited_clones) = (false, false, None);
    }
}

pub struct Job<'a> {
    pub vms: &'a Vms,
    pub hub: &'a Hub,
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
}

impl<'a> Job<'a> {
    pub fn new(vms: &'a Vms, pass: &'a mut Pass<Vms>, memory: &'a mut Memory) -> Self {
        let (hub, object) = (&*vms.hub, &*pass.object);
        let cluster = hub.world.cluster_key_of_vm(object);
        Self {
            user: vcenter::user::<VSphereVM>(&object.key()),
            machine: hub.world.vsphere_machine_of(object),
            infra: cluster.as_ref().and_then(|cluster| hub.world.infra_of(cluster)),
            failure: if object.is_terminating() { provisioned::DELETION_FAILED } else { provisioned::FAILED },
            reserved_at: None,
            cluster,
            vms,
            hub,
            pass,
            memory,
        }
    }

    pub async fn run(mut self) -> Result<Outcome> {
        // Boxed apart, as are their larger steps, so that a pass takes the memory of the one path that it is on.
        let result = if self.is_deleting() { Box::pin(self.delete()).await } else { Box::pin(self.provision()).await };
        // A stale pass is repeated in a moment, and keeps its turn.
        if let Some(session) = self.reserved_at.take()
            && !matches!(result, Err(Halt::Kube(capv_runtime::Error::Stale)))
        {
            session.unreserve(&self.user);
        }
        let (message, outcome, is_login) = match result {
            Ok(outcome) | Err(Halt::With(outcome)) => return Ok(outcome),
            Err(Halt::Kube(error)) => return Err(error),
            Err(Halt::NoAccount(problem)) => (format!("VSphereCluster: {problem}"), Outcome::Blocked, true),
            Err(Halt::VCenter(error)) if is_connection(&error) => {
                let source = self.hub.account_source(self.infra.as_deref());
                (vcenter::login_problem(&error, &source), Outcome::Retry, true)
            }
            Err(Halt::VCenter(error)) => {
                if matches!(error, Error::Invalid { .. }) {
                    self.warn("InvalidConfiguration", &explain(&error));
                }
                (explain(&error), Outcome::Retry, false)
            }
        };
        // An outage may be what hides the VM.
        self.memory.missing_since = None;
        Ok(self.trouble(&message, is_login, outcome))
    }

    /// Reports that vCenter cannot be asked, or will not do. That says nothing against a VM that was running.
    pub fn trouble(&mut self, message: &str, is_login: bool, outcome: Outcome) -> Outcome {
        let runs = self.pass.status.is_true(&provisioned::ASPECT);
        if is_login || runs {
            self.pass.status.set(available::UNREACHABLE, message);
        }
        if self.pass.status.says(provisioned::DELETION_HELD) {
            self.pass.status.set(available::UNREACHABLE, message);
        } else if self.is_deleting() {
            self.pass.status.set(self.failure, format!("{message}. {}", way_out()));
        } else if !runs {
            self.pass.status.set(self.failure, message);
        }
        outcome
    }

    pub fn is_deleting(&self) -> bool {
        self.pass.object.is_terminating()
    }

    /// Ends the pass, saying why in `VirtualMachineProvisioned`, or in its stead while deleting.
    pub fn halt(&mut self, reason: Reason, message: impl AsRef<str>, outcome: Outcome) -> Halt {
        let reason = match outcome {
            _ if !self.is_deleting() || reason == provisioned::DELETION_HELD => reason,
            Outcome::Waiting | Outcome::WaitingFor(_) => provisioned::DELETING,
            _ => provisioned::DELETION_FAILED,
        };
        self.pass.status.set(reason, message);
        Halt::With(outcome)
    }

    /// Records a warning where users look: on the machine, if there is one.
    pub fn warn(&self, reason: &str, message: &str) {
        match &self.machine {
            Some(machine) => self.hub.events.warning(&**machine, reason, message),
            None => self.hub.events.warning(&*self.pass.object, reason, message),
        }
    }

    pub async fn log_in(&mut self) -> Flow<Session> {
        let (spec, infra) = (&self.pass.object.spec.clone, self.infra.as_deref());
        let server = spec.server.as_deref().or(infra.map(|infra| infra.spec.server.as_str())).unwrap_or_default();
        let pins = [spec.thumbprint.as_deref(), infra.and_then(|infra| infra.spec.thumbprint.as_deref())];
        let session = self.hub.log_in(&self.user, server, &pins, infra).await?;
        self.pass.status.set(available::AVAILABLE, "");
        Ok(session)
    }

    /// Checks with the API server that the object is as we see it, and unpaused.
    pub async fn confirm(&self) -> Flow<()> {
        Ok(confirm(self.vms, &self.pass.object).await?)
    }

    /// The zone that the Machine asks for. One that cannot be read is waited for.
    pub fn zone(&mut self) -> Flow<Option<Zone>> {
        let owner = self.machine.as_ref().and_then(|machine| self.hub.world.machine_of(machine));
        let zone = owner.map(|owner| Zone::of(&self.hub.world, &owner)).transpose();
        zone.map(Option::flatten).map_err(|problem| self.halt(provisioned::FAILED, problem, Outcome::Blocked))
    }
}
