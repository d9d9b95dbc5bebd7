//! Stops and destroys a VM that the object is in charge of, one step in each pass.

use capv_api::PowerOffMode;
use capv_api::names::annotation::SHUTDOWN_REQUESTED;
use capv_runtime::reconcile::Outcome;
use capv_runtime::{Error, Object, clock};
use capv_vsphere::{Power, Session, Vm};
use jiff::Timestamp;
use serde_json::json;

use super::halt::Flow;
use super::reconcile::VmReconcile;
use crate::reconcilers::shared::identity::Verdict;
use crate::reconcilers::shared::teardown::{self, Ending};
use crate::status::conditions::Conditions;
use crate::status::reasons::{provisioned, soft_power_off};

const AWAITING_GUEST: &str = "Waiting for the guest to shut down";

impl VmReconcile<'_> {
    pub async fn tear_down(&mut self, session: &Session, vm: &Vm) -> Flow<Outcome> {
        if vm.accessible {
            self.bind(vm, true).await?;
        }
        if vm.power != Power::On && self.pass.status.get(&soft_power_off::TYPE).is_some() {
            self.pass.status.set(soft_power_off::SUCCEEDED, "");
        }
        let ending = self.ending(vm);
        let Some((action, doing)) = ending.task(vm) else { return self.leave_to_guest(session, vm, &ending).await };
        self.reserve(session, provisioned::DELETING)?;
        self.confirm_destruction().await?;
        if ending == Ending::Destroy
            && let Some(module) = self.pass.status.module_uuid.clone()
        {
            if !module.is_empty() {
                let log = self.logged(session, "leave-module", Some(&vm.moref), &self.why_deleting());
                log.answered(session.remove_from_module(&module, &vm.moref).await)?;
            }
            self.pass.status.module_uuid = None;
        }
        self.confirm_step(session, vm, &ending).await?;
        let outcome = self.start(session, action, provisioned::DELETING, doing).await?;
        if matches!(ending, Ending::Detach(_)) {
            let message = teardown::detached_disks(vm);
            tracing::warn!("{message}");
            self.warn("DiskDetached", &message);
        }
        Ok(outcome)
    }

    /// The mirror may not show a disk that was attached, or a take-over that was made, a moment ago.
    async fn confirm_step(&self, session: &Session, vm: &Vm, ending: &Ending) -> Flow<()> {
        let still_holds = |live: &Vm| {
            (live.accessible || live.orphaned)
                && live.orphaned == vm.orphaned
                && self.identity().judge(live) == Verdict::InCharge
                && self.ending(live) == *ending
        };
        if session.read_vm(&vm.moref).await?.is_some_and(|live| still_holds(&live)) {
            Ok(())
        } else {
            Err(Error::Stale.into())
        }
    }

    fn ending(&self, vm: &Vm) -> Ending {
        let object = &self.pass.object;
        let asked = object.annotation(SHUTDOWN_REQUESTED).and_then(|time| time.parse::<Timestamp>().ok());
        // A request counts neither for a restored copy of the object, nor once the guest has obeyed it.
        let asked =
            asked.filter(|asked| object.metadata.creation_timestamp.as_ref().is_none_or(|created| created.0 <= *asked));
        let asked = asked.filter(|_| !self.pass.status.is_true(&soft_power_off::TYPE));
        let asked = asked.map(|asked| clock::now().duration_since(asked).try_into().unwrap_or_default());
        teardown::towards_gone(&object.spec.power, asked, vm)
    }

    async fn leave_to_guest(&mut self, session: &Session, vm: &Vm, ending: &Ending) -> Flow<Outcome> {
        Err(match ending {
            Ending::AwaitShutdown(limit) => {
                self.halt(provisioned::DELETING, AWAITING_GUEST, limit.map_or(Outcome::Waiting, Outcome::WaitingFor))
            }
            Ending::ShutDown => {
                self.confirm_destruction().await?;
                self.confirm_step(session, vm, ending).await?;
                self.shut_down(session, vm).await?;
                self.halt(provisioned::DELETING, AWAITING_GUEST, Outcome::Waiting)
            }
            _ => {
                let why =
                    "VMware Tools cannot shut the guest down, and spec.powerOffMode is soft; set it to trySoft or hard";
                self.pass.status.set(soft_power_off::FAILED, why);
                self.halt(provisioned::DELETION_FAILED, why, Outcome::Blocked)
            }
        })
    }

    async fn shut_down(&mut self, session: &Session, vm: &Vm) -> Flow<()> {
        let log = self.logged(session, "shut-down-guest", Some(&vm.moref), &self.why_deleting());
        let message = match log.answered(session.shutdown_guest(&vm.moref).await) {
            // The timeout of `trySoft` must run for a guest that refuses, too.
            Err(capv_vsphere::Error::Fault(fault))
                if self.pass.object.spec.power.power_off_mode == Some(PowerOffMode::TrySoft) =>
            {
                format!("The request to shut down was refused: {fault}")
            }
            asked => asked.map(|()| String::new())?,
        };
        self.pass.status.set(soft_power_off::IN_PROGRESS, message);
        self.pass.urgent = true;
        self.annotate(json!({SHUTDOWN_REQUESTED: clock::now().to_string()})).await
    }
}
