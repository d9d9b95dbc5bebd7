//! The delete path: the VM, then its Node, then its claims.

use capv_api::VSphereMachine;
use capv_api::names::{PROVIDER_ID_PREFIX, annotation};
use capv_runtime::client::Part;
use capv_runtime::reconcile::Outcome;
use capv_runtime::{Error, Object, clock};
use capv_vsphere::{Action, Power, Session, Vm};
use jiff::Timestamp;
use serde_json::json;

use super::halt::{Flow, Halt};
use super::hold::{self, Family};
use super::identity::Verdict;
use super::memory::Counted;
use super::migrate;
use super::plan::{self, Ending};
use super::reconcile::VmReconcile;
use crate::reconcilers::ip_claims;
use crate::reconcilers::shared::delete_policy::{DeletePolicy, delete_policy, way_out};
use crate::status::conditions::Conditions;
use crate::status::reasons::{provisioned, soft_power_off};

impl VmReconcile<'_> {
    pub async fn delete(&mut self) -> Flow<Outcome> {
        if !self.memory.is_migrated {
            let annotations = migrate::annotations(&self.pass.object);
            if !annotations.is_empty() {
                self.annotate(json!(annotations)).await?;
            }
            self.memory.is_migrated = true;
        }
        let policy = self.policy();
        // A hold stays on show through an outage.
        if !self.vms.is_held(&self.pass.object) {
            self.pass.status.set(provisioned::DELETING, "");
        }
        match &policy {
            DeletePolicy::Unknown(why) => return Err(self.halt(provisioned::DELETION_FAILED, why, Outcome::Blocked)),
            DeletePolicy::Retain if !self.memory.destroyed => {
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
                self.vms.events.normal(&*self.pass.object, "Destroyed", &format!("VM {name} was destroyed"));
            } else if let Some(vm) = self.locate(&session).await? {
                if let Some(claimant) = self.other_claimants(&vm).iter().find(|claimant| !claimant.is_terminating()) {
                    return self.let_go(&format!("to VSphereVM {}", claimant.key())).await;
                }
                self.refuse_stand_in(&vm, &policy)?;
                self.bind(&vm).await?;
                self.hold(&vm, &policy).await?;
                return self.end(&session, &vm, &policy).await;
            } else if self.infra.is_none() && self.identity().bios_uuid.is_some() {
                let why =
                    "The VSphereCluster is missing, and the manager's account, which may not see the VM, finds none";
                return Ok(self.trouble(why, false, Outcome::Retry));
            } else if !self.memory.knows_all_clones || self.memory.vm.is_some() || self.identity().bios_uuid.is_some() {
                self.await_grace(provisioned::DELETING)?;
            }
        }
        self.delete_node().await?;
        self.release_claims().await
    }

    fn policy(&self) -> DeletePolicy {
        delete_policy(self.machine.as_deref(), Some(&self.pass.object))
    }

    /// The machine would make another VSphereVM for the same VM, which must not be without the policy.
    async fn hand_on_retain(&mut self) -> Flow<()> {
        let Some(machine) = &self.machine else { return Ok(()) };
        let change = |current: &VSphereMachine| {
            let patch = json!({"metadata": {"annotations": { annotation::ON_DELETE: annotation::ON_DELETE_RETAIN }}});
            Ok((delete_policy(Some(current), None) != DeletePolicy::Retain).then_some(patch))
        };
        self.caches.vsphere_machines.edit(machine, Part::Main, change).await?;
        Ok(())
    }

    async fn let_go(&mut self, why: &str) -> Flow<Outcome> {
        let outcome = self.release_claims().await?;
        self.vms.events.normal(&*self.pass.object, "Retained", &format!("The VM, if there is one, is left {why}"));
        Ok(outcome)
    }

    async fn release_claims(&mut self) -> Flow<Outcome> {
        if ip_claims::has_any(self.caches, &self.pass.object) {
            self.confirm().await?;
            ip_claims::release_all(&self.vms.ownership, &self.pass.object).await?;
        }
        Ok(Outcome::Settled)
    }

    async fn hold(&mut self, vm: &Vm, policy: &DeletePolicy) -> Flow<()> {
        let (caches, object) = (self.caches, self.pass.object.clone());
        let owner = self.machine.as_ref().and_then(|machine| caches.machine_of(machine));
        let cluster = self.cluster.as_ref().and_then(|key| caches.clusters.get(key));
        let family = Family { machine: self.machine.as_deref(), owner: owner.as_deref(), cluster: cluster.as_deref() };
        // Stay held even after the object that showed the accident is gone.
        if *policy == DeletePolicy::Destroy || !(self.vms.is_held(&object) || hold::applies(vm, &object, &family)) {
            self.memory.held = None;
            return Ok(());
        }
        if !hold::is_recorded(&object) {
            self.annotate(json!({annotation::DELETION_HELD: object.metadata.uid})).await?;
            self.vms.events.warning(&*object, provisioned::DELETION_HELD.name, &hold::message(vm));
        }
        self.memory.held.get_or_insert_with(|| Counted::new(&self.vms.metrics.held_vms));
        self.pass.status.set(provisioned::DELETION_HELD, hold::message(vm));
        Err(Halt::With(Outcome::Blocked))
    }

    /// It may be our VM registered anew, or a copy in the place of one that we destroyed just before a crash.
    fn refuse_stand_in(&mut self, vm: &Vm, policy: &DeletePolicy) -> Flow<()> {
        if *policy == DeletePolicy::Destroy || self.identity().judge(vm) != Verdict::IfInPlace {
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

    /// Checks with the API server that nobody has asked to keep the VM since the cache was last updated.
    async fn confirm_destruction(&mut self, policy: &DeletePolicy) -> Flow<()> {
        if let Some(machine) = &self.machine {
            let live = self.caches.vsphere_machines.live(&machine.key()).await?;
            let moved = live.as_ref().is_some_and(|live| live.annotation(annotation::DELETE_FOR_MOVE).is_some());
            if moved || delete_policy(live.as_deref(), Some(&self.pass.object)) != *policy {
                return Err(Error::Stale.into());
            }
        }
        self.confirm().await
    }

    fn ending(&self, vm: &Vm) -> Ending {
        let object = &self.pass.object;
        let asked = object.annotation(annotation::SHUTDOWN_REQUESTED).and_then(|time| time.parse::<Timestamp>().ok());
        // A request counts neither for a restored copy of the object, nor once the guest has obeyed it.
        let asked =
            asked.filter(|asked| object.metadata.creation_timestamp.as_ref().is_none_or(|created| created.0 <= *asked));
        let asked = asked.filter(|_| !self.pass.status.is_true(&soft_power_off::TYPE));
        let asked = asked.map(|asked| clock::now().duration_since(asked).try_into().unwrap_or_default());
        plan::towards_gone(&self.pass.object.spec.power, asked, vm)
    }

    async fn end(&mut self, session: &Session, vm: &Vm, policy: &DeletePolicy) -> Flow<Outcome> {
        if vm.power != Power::On && self.pass.status.get(&soft_power_off::TYPE).is_some() {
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
            Ending::ShutDown => return self.shut_down(session, vm, policy).await,
            Ending::PowerOff => (Action::PowerOff(vm.moref.clone()), "Powering off"),
            Ending::Detach(keys) => {
                (Action::DetachDisks { vm: vm.moref.clone(), keys }, "Detaching disks that are not ours")
            }
            Ending::Destroy => (Action::Destroy(vm.moref.clone()), "Destroying the VM"),
        };
        self.reserve(session, provisioned::DELETING)?;
        self.confirm_destruction(policy).await?;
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

    async fn shut_down(&mut self, session: &Session, vm: &Vm, policy: &DeletePolicy) -> Flow<Outcome> {
        self.confirm_destruction(policy).await?;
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
        self.annotate(json!({annotation::SHUTDOWN_REQUESTED: clock::now().to_string()})).await?;
        Err(self.halt(provisioned::DELETING, "Waiting for the guest to shut down", Outcome::Waiting))
    }

    async fn delete_node(&mut self) -> Flow<()> {
        let cluster = self.cluster.as_ref().and_then(|key| self.caches.clusters.get(key));
        let Some(cluster) = cluster.filter(|cluster| !cluster.is_terminating()).map(|cluster| cluster.key()) else {
            return Ok(());
        };
        // An object that never had a VM has no Node, and one of its name is somebody else's.
        let Some(uuid) = self.identity().bios_uuid else { return Ok(()) };
        if self.vms.workloads.is_connecting(&cluster) {
            return Err(self.halt(
                provisioned::DELETING,
                "Connecting to the workload cluster, to delete the Node",
                Outcome::Waiting,
            ));
        }
        self.vms
            .workloads
            .delete_node(&cluster, &format!("{PROVIDER_ID_PREFIX}{uuid}"), &self.pass.object.key().name)
            .await;
        Ok(())
    }
}
