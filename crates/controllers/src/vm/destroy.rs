//! The delete path: the VM, then its Node, then its claims.

use capv_api::VSphereMachine;
use capv_api::names::{PROVIDER_ID_PREFIX, annotation};
use capv_runtime::client::Part;
use capv_runtime::reconcile::Outcome;
use capv_runtime::{Error, Object};
use capv_vsphere::{Action, Power, Session, Vm};
use serde_json::json;

use super::hold::{self, Counted, Family};
use super::job::Job;
use super::marks::Verdict;
use super::plan::{self, Ending};
use crate::conditions::{self, Conditions};
use crate::halt::Flow;
use crate::ip_claims;
use crate::on_delete::{OnDelete, on_delete, way_out};
use crate::reasons::{provisioned, soft_power_off};

impl Job<'_> {
    pub async fn delete(&mut self) -> Flow<Outcome> {
        let was_held = self.memory.held.is_some() || conditions::says(&*self.pass.object, provisioned::DELETION_HELD);
        let wish = self.wish();
        // The stored reason is the record of a hold, and must outlast an outage.
        let says = |reason| self.pass.status.says(reason);
        let is_held = says(provisioned::DELETION_HELD) && wish == OnDelete::Unset;
        if !is_held && (self.pass.status.task_ref.is_none() || !says(provisioned::DELETING)) {
            self.pass.status.set(provisioned::DELETING, "");
        }
        match &wish {
            OnDelete::Unknown(why) => return Err(self.halt(provisioned::DELETION_FAILED, why, Outcome::Blocked)),
            OnDelete::Retain if !self.memory.destroyed => {
                self.hand_on_retain().await?;
                return self.let_go("as its annotation asks").await;
            }
            _ => {}
        }
        if !self.memory.destroyed {
            let session = self.log_in().await?;
            self.follow_task(&session).await?;
            if self.memory.destroyed {
                let name = self.pass.object.key().name;
                self.hub.events.normal(&*self.pass.object, "Destroyed", &format!("VM {name} was destroyed"));
            } else if let Some(vm) = self.locate(&session).await? {
                if let Some(rival) = self.rivals(&vm).iter().find(|rival| !rival.is_terminating()) {
                    return self.let_go(&format!("to VSphereVM {}", rival.key())).await;
                }
                self.refuse_stand_in(&vm, &wish)?;
                Box::pin(self.bind(&vm)).await?;
                self.hold(&vm, was_held, &wish)?;
                return Box::pin(self.end(&session, &vm, &wish)).await;
            } else if self.infra.is_none() && self.marks().bios_uuid.is_some() {
                let why =
                    "The VSphereCluster is missing, and the manager's account, which may not see the VM, finds none";
                return Ok(self.trouble(why, false, Outcome::Retry));
            } else if !self.memory.witnessed || self.memory.vm.is_some() || self.marks().bios_uuid.is_some() {
                self.await_grace(provisioned::DELETING)?;
            }
        }
        Box::pin(self.delete_node()).await?;
        self.release_claims().await
    }

    fn wish(&self) -> OnDelete {
        on_delete(self.machine.as_deref(), Some(&self.pass.object))
    }

    /// The machine would make another VSphereVM for the same VM, which must not be without the wish.
    async fn hand_on_retain(&mut self) -> Flow<()> {
        let Some(machine) = &self.machine else { return Ok(()) };
        let change = |current: &VSphereMachine| {
            let patch = json!({"metadata": {"annotations": { annotation::ON_DELETE: annotation::ON_DELETE_RETAIN }}});
            Ok((on_delete(Some(current), None) != OnDelete::Retain).then_some(patch))
        };
        self.hub.world.vsphere_machines.edit(machine, Part::Main, change).await?;
        Ok(())
    }

    async fn let_go(&mut self, why: &str) -> Flow<Outcome> {
        let outcome = self.release_claims().await?;
        self.hub.events.normal(&*self.pass.object, "Retained", &format!("The VM, if there is one, is left {why}"));
        Ok(outcome)
    }

    async fn release_claims(&mut self) -> Flow<Outcome> {
        if ip_claims::has_any(self.hub, &self.pass.object) {
            self.confirm().await?;
            ip_claims::release_all(self.hub, &self.pass.object).await?;
        }
        Ok(Outcome::Settled)
    }

    fn hold(&mut self, vm: &Vm, was_held: bool, wish: &OnDelete) -> Flow<()> {
        let world = &self.hub.world;
        let owner = self.machine.as_ref().and_then(|machine| world.machine_of(machine));
        let cluster = self.cluster.as_ref().and_then(|key| world.clusters.get(key));
        let family = Family { machine: self.machine.as_deref(), owner: owner.as_deref(), cluster: cluster.as_deref() };
        // What once showed the accident may since have been deleted in its turn.
        let still_held = was_held && !family.cluster.is_some_and(Object::is_terminating);
        if *wish == OnDelete::Destroy || !(still_held || hold::applies(vm, &self.pass.object, &family)) {
            self.memory.held = None;
            return Ok(());
        }
        self.memory.held.get_or_insert_with(|| Counted::new(&self.hub.meters.held_vms));
        if !was_held {
            self.hub.events.warning(&*self.pass.object, provisioned::DELETION_HELD.name, &hold::message(vm));
        }
        Err(self.halt(provisioned::DELETION_HELD, hold::message(vm), Outcome::Blocked))
    }

    /// It may be our VM registered anew, or a copy in the place of one that we destroyed just before a crash.
    fn refuse_stand_in(&mut self, vm: &Vm, wish: &OnDelete) -> Flow<()> {
        if *wish == OnDelete::Destroy || self.marks().judge(vm) != Verdict::IfInPlace {
            return Ok(());
        }
        let why = format!(
            "VM {} ({}) has this machine's name and folder, but may be a copy of its VM. If it is the machine's own, \
             annotate this object with {}={}. {}",
            vm.name,
            vm.moref.id,
            annotation::ON_DELETE,
            annotation::ON_DELETE_DESTROY,
            way_out()
        );
        Err(self.halt(provisioned::DELETION_FAILED, why, Outcome::Retry))
    }

    /// Checks with the API server that nothing has spoken for the VM since the cache last did.
    async fn confirm_destruction(&mut self, wish: &OnDelete) -> Flow<()> {
        if let Some(machine) = &self.machine {
            let live = self.hub.world.vsphere_machines.live(&machine.key()).await?;
            let moved = live.as_ref().is_some_and(|live| live.annotation(annotation::DELETE_FOR_MOVE).is_some());
            if moved || on_delete(live.as_deref(), Some(&self.pass.object)) != *wish {
                return Err(Error::Stale.into());
            }
        }
        self.confirm().await
    }

    fn ending(&self, vm: &Vm) -> Ending {
        let status = &self.pass.status;
        let asked = status.get(&soft_power_off::ASPECT).filter(|_| status.says(soft_power_off::IN_PROGRESS));
        let asked = asked
            .map(|it| jiff::Timestamp::now().duration_since(it.last_transition_time.0).try_into().unwrap_or_default());
        plan::towards_gone(&self.pass.object.spec.power, asked, vm)
    }

    async fn end(&mut self, session: &Session, vm: &Vm, wish: &OnDelete) -> Flow<Outcome> {
        if vm.power != Power::On && self.pass.status.get(&soft_power_off::ASPECT).is_some() {
            self.pass.status.set(soft_power_off::SUCCEEDED, "");
        }
        let (action, doing) = match self.ending(vm) {
            Ending::AwaitShutdown(limit) => {
                let outcome = limit.map_or(Outcome::Waiting, Outcome::WaitingFor);
                return Err(self.halt(provisioned::DELETING, "Waiting for the guest to shut down", outcome));
            }
            Ending::CannotShutDown => {
                let why =
                    "VMware Tools cannot shut the guest down, and spec.powerOffMode is soft; set it to trySoft or hard";
                self.pass.status.set(soft_power_off::FAILED, why);
                return Err(self.halt(provisioned::DELETION_FAILED, why, Outcome::Blocked));
            }
            // The timeout runs from the condition's last transition, and from one False to another there is none.
            Ending::ShutDown if conditions::says(&*self.pass.object, soft_power_off::FAILED) => {
                self.pass.status.remove(&soft_power_off::ASPECT);
                self.pass.urgent = true;
                return Ok(Outcome::Waiting);
            }
            Ending::ShutDown => return self.shut_down(session, vm, wish).await,
            Ending::PowerOff => (Action::PowerOff(vm.moref.clone()), "Powering off"),
            Ending::Detach(keys) => {
                (Action::DetachDisks { vm: vm.moref.clone(), keys }, "Detaching disks that are not ours")
            }
            Ending::Destroy => (Action::Destroy(vm.moref.clone()), "Destroying the VM"),
        };
        self.reserve(session, provisioned::DELETING)?;
        self.confirm_destruction(wish).await?;
        if matches!(action, Action::Destroy(_)) {
            if let Some(module) = self.pass.status.module_uuid.clone().filter(|module| !module.is_empty()) {
                session.remove_from_module(&module, &vm.moref).await?;
            }
            self.pass.status.module_uuid = None;
            // The mirror may not show a disk that was attached a moment ago.
            let live = session.read_vm(&vm.moref).await?;
            if !live.is_some_and(|live| {
                live.accessible && live.bios_uuid == vm.bios_uuid && self.ending(&live) == Ending::Destroy
            }) {
                return Err(Error::Stale.into());
            }
        }
        self.start(session, action, provisioned::DELETING, doing).await
    }

    async fn shut_down(&mut self, session: &Session, vm: &Vm, wish: &OnDelete) -> Flow<Outcome> {
        self.confirm_destruction(wish).await?;
        match session.shutdown_guest(&vm.moref).await {
            // The timeout of `trySoft` must run for a guest that refuses, too.
            Err(capv_vsphere::Error::Fault(fault))
                if self.pass.object.spec.power.power_off_mode == Some(capv_api::PowerOffMode::TrySoft) =>
            {
                self.pass
                    .status
                    .set(soft_power_off::IN_PROGRESS, format!("The request to shut down was refused: {fault}"));
            }
            asked => {
                asked?;
                self.pass.status.set(soft_power_off::IN_PROGRESS, "");
            }
        }
        self.pass.urgent = true;
        Err(self.halt(provisioned::DELETING, "Waiting for the guest to shut down", Outcome::Waiting))
    }

    async fn delete_node(&mut self) -> Flow<()> {
        let cluster = self.cluster.as_ref().and_then(|key| self.hub.world.clusters.get(key));
        let Some(cluster) = cluster.filter(|cluster| !cluster.is_terminating()).map(|cluster| cluster.key()) else {
            return Ok(());
        };
        // An object that never had a VM has no Node, and one of its name is somebody else's.
        let Some(uuid) = self.marks().bios_uuid else { return Ok(()) };
        if self.hub.workloads.is_connecting(&cluster) {
            return Err(self.halt(
                provisioned::DELETING,
                "Connecting to the workload cluster, to delete the Node",
                Outcome::Waiting,
            ));
        }
        self.hub
            .workloads
            .delete_node(&cluster, &format!("{PROVIDER_ID_PREFIX}{uuid}"), &self.pass.object.key().name)
            .await;
        Ok(())
    }
}
