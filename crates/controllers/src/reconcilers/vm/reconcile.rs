//! One pass over a VSphereVM: what it works with, and how whatever stops it is reported.

use std::sync::Arc;

use capv_api::{VSphereCluster, VSphereMachine, VSphereVM};
use capv_runtime::client::Part;
use capv_runtime::reconcile::{Outcome, Pass, confirm};
use capv_runtime::{Key, Object, Result};
use capv_vsphere::{Error, Session};
use serde_json::{Value, json};

use super::Vms;
use super::halt::{Flow, Halt};
use super::memory::Memory;
use crate::access::{self, explain};
use crate::cache::Caches;
use crate::cache::zones::Zone;
use crate::reconcilers::shared::delete_policy::way_out;
use crate::status::conditions::{Conditions, Reason};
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
}

impl<'a> VmReconcile<'a> {
    pub fn new(vms: &'a Vms, pass: &'a mut Pass<Vms>, memory: &'a mut Memory) -> Self {
        let (caches, object) = (&*vms.caches, &*pass.object);
        let cluster = caches.cluster_key_of_vm(object);
        Self {
            user: access::user::<VSphereVM>(&object.key()),
            machine: caches.vsphere_machine_of(object),
            infra: cluster.as_ref().and_then(|cluster| caches.infra_of(cluster)),
            failure: if object.is_terminating() { provisioned::DELETION_FAILED } else { provisioned::FAILED },
            reserved_at: None,
            cluster,
            vms,
            caches,
            pass,
            memory,
        }
    }

    pub async fn run(mut self) -> Result<Outcome> {
        let result = if self.is_deleting() { self.delete().await } else { self.provision().await };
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
                let source = self.vms.logins.source(self.infra.as_deref());
                (source.explain(&error), Outcome::Retry, true)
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
        let runs = self.pass.status.is_true(&provisioned::TYPE);
        if is_login || runs {
            self.pass.status.set(available::UNREACHABLE, message);
        }
        if self.vms.is_held(&self.pass.object) {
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

    /// Ends the pass, saying why in `VirtualMachineProvisioned`. During a deletion the reason is `Deleting`.
    pub fn halt(&mut self, reason: Reason, message: impl AsRef<str>, outcome: Outcome) -> Halt {
        let reason = match outcome {
            _ if !self.is_deleting() => reason,
            Outcome::Waiting | Outcome::WaitingFor(_) => provisioned::DELETING,
            _ => provisioned::DELETION_FAILED,
        };
        self.pass.status.set(reason, message);
        Halt::With(outcome)
    }

    /// Records a warning where users look: on the machine, if there is one.
    pub fn warn(&self, reason: &str, message: &str) {
        match &self.machine {
            Some(machine) => self.vms.events.warning(&**machine, reason, message),
            None => self.vms.events.warning(&*self.pass.object, reason, message),
        }
    }

    pub async fn log_in(&mut self) -> Flow<Session> {
        let (spec, infra) = (&self.pass.object.spec.clone, self.infra.as_deref());
        let server = spec.server.as_deref().or(infra.map(|infra| infra.spec.server.as_str())).unwrap_or_default();
        let thumbprints = [spec.thumbprint.as_deref(), infra.and_then(|infra| infra.spec.thumbprint.as_deref())];
        let session = self.vms.logins.log_in(&self.user, server, &thumbprints, infra).await?;
        self.pass.status.set(available::AVAILABLE, "");
        Ok(session)
    }

    /// Sets annotations on the object, unless they have changed since the pass began.
    pub async fn annotate(&mut self, annotations: Value) -> Flow<()> {
        let seen = self.pass.object.clone();
        let change = |current: &VSphereVM| match current.metadata.annotations == seen.metadata.annotations {
            true => Ok(Some(json!({"metadata": {"annotations": annotations}}))),
            false => Err(capv_runtime::Error::Stale),
        };
        self.pass.object = self.caches.vms.edit(&seen, Part::Main, change).await?;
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
