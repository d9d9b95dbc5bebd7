//! Looks for an object's VM in vCenter, and writes down which one it is.

use std::sync::Arc;
use std::time::Duration;

use capv_api::VSphereVM;
use capv_api::names::annotation;
use capv_runtime::Object;
use capv_runtime::client::Part;
use capv_runtime::reconcile::Outcome;
use capv_vsphere::{MoRef, Session, TaskState, Vm};
use serde_json::json;
use tokio::time::Instant;

use super::halt::{Flow, Halt};
use super::identity::{Choice, Verdict, VmIdentity};
use super::reconcile::VmReconcile;
use super::search::{self, or_nothing};
use crate::cache::indexes::VMS_BY_BIOS_UUID;
use crate::status::conditions::Reason;
use crate::status::reasons::provisioned;

/// How often a missing VM is looked for during the grace period.
const LOOK_AGAIN: Duration = Duration::from_secs(5);

impl VmReconcile<'_> {
    pub fn identity(&self) -> VmIdentity {
        let identity =
            search::identity(self.caches, &self.pass.object, self.machine.as_deref(), Some(&self.pass.status));
        VmIdentity { moref: self.memory.vm.clone().or(identity.moref), ..identity }
    }

    /// The object's VM, watched from now on. `None` means that vCenter has none and no clone of ours is on its way.
    pub async fn locate(&mut self, session: &Session) -> Flow<Option<Arc<Vm>>> {
        let identity = self.identity();
        if let Some(moref) = identity.moref.as_ref().filter(|moref| moref.kind == "VirtualMachine") {
            match self.look_at(session, moref).await? {
                Some(vm) if matches!(identity.judge(&vm), Verdict::Proven | Verdict::Likely) => return Ok(Some(vm)),
                _ => session.unwatch(&self.user, moref),
            }
        }
        if identity.bios_uuid.is_some() {
            return self.choose(session, &identity, search::by_uuid(session, &identity).await?).await;
        }
        if self.memory.known_absent && !self.is_deleting() {
            return Ok(None);
        }
        // A VM that is still being cloned cannot be found, so the clones come first and the search after them.
        let cloning = !self.memory.knows_all_clones && self.clones_run(session).await?;
        let mut found = self.choose(session, &identity, search::by_uuid(session, &identity).await?).await?;
        if found.is_none() && cloning {
            let why =
                "A clone may have been started for this machine; waiting for the running clones of its template to end";
            return Err(self.halt(provisioned::CLONING, why, Outcome::Waiting));
        }
        if let Some(stamp) = identity.stamp.as_ref().filter(|_| found.is_none() && !self.memory.knows_all_clones) {
            found = self.choose(session, &identity, session.find_by_stamp(stamp).await?).await?;
        }
        self.memory.awaited_clones.take().iter().flatten().for_each(|task| session.unwatch(&self.user, task));
        self.memory.known_absent = found.is_none();
        Ok(found)
    }

    /// A storage outage hides VMs, so one that may exist must stay missing for a while.
    pub fn await_grace(&mut self, reason: Reason) -> Flow<()> {
        let grace = self.vms.missing_vm_grace;
        let missing_for = self.memory.missing_since.get_or_insert_with(Instant::now).elapsed();
        let Some(left) = grace.checked_sub(missing_for).filter(|left| !left.is_zero()) else { return Ok(()) };
        self.memory.known_absent = false;
        let why = format!("vCenter shows no VM; it counts as gone once it has been missing for {} s", grace.as_secs());
        Err(self.halt(reason, why, Outcome::WaitingFor(left.min(LOOK_AGAIN))))
    }

    /// Whether any clone still runs that was running when we first looked.
    async fn clones_run(&mut self, session: &Session) -> Flow<bool> {
        if let Some(left) = self.memory.unanswered_until.and_then(|until| until.checked_duration_since(Instant::now()))
        {
            return Err(Halt::With(Outcome::WaitingFor(left)));
        }
        if self.memory.awaited_clones.is_none() {
            let spec = &self.pass.object.spec.clone;
            let running = session.running_clones(spec.datacenter.as_deref().unwrap_or_default(), &spec.template).await;
            self.memory.awaited_clones = Some(or_nothing(running)?);
        }
        for task in self.memory.awaited_clones.iter().flatten() {
            if session.task(&self.user, task).await?.is_some_and(|task| task.state == TaskState::Running) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Ends the pass at a VM that cannot be read, since it may or may not be the object's.
    async fn look_at(&mut self, session: &Session, moref: &MoRef) -> Flow<Option<Arc<Vm>>> {
        match session.vm(&self.user, moref).await? {
            Some(vm) if !vm.accessible => {
                self.memory.missing_since = None;
                let why = format!("VM {} ({}) is orphaned, inaccessible or on a disconnected host", vm.name, moref.id);
                Err(Halt::With(self.trouble(&why, false, Outcome::Blocked)))
            }
            found => Ok(found),
        }
    }

    pub async fn choose(
        &mut self,
        session: &Session,
        identity: &VmIdentity,
        candidates: Vec<MoRef>,
    ) -> Flow<Option<Arc<Vm>>> {
        let mut vms = Vec::new();
        for moref in &candidates {
            vms.extend(self.look_at(session, moref).await?);
        }
        let choice = search::choose(session, &self.pass.object, identity, &vms).await?;
        let is_chosen = |moref: &MoRef| matches!(&choice, Choice::One(vm) if vm.moref == *moref);
        candidates.iter().filter(|moref| !is_chosen(moref)).for_each(|moref| session.unwatch(&self.user, moref));
        match choice {
            Choice::One(vm) => Ok(Some(vm)),
            Choice::Nothing => Ok(None),
            Choice::Several(vms) => {
                let named = |vm: &Arc<Vm>| format!("{} ({}, instance UUID {})", vm.name, vm.moref.id, vm.instance_uuid);
                let why = format!(
                    "Nothing tells which of these VMs is this machine's: {}. Remove the others, or give the right one this \
                     object's name and folder",
                    vms.iter().map(named).collect::<Vec<_>>().join(", ")
                );
                Err(self.halt(provisioned::AMBIGUOUS, why, Outcome::Retry))
            }
        }
    }

    /// The other VSphereVMs that say this VM is theirs.
    pub fn other_claimants(&self, vm: &Vm) -> Vec<Arc<VSphereVM>> {
        let object = &*self.pass.object;
        let mut other_claimants = self.caches.vms.find(&VMS_BY_BIOS_UUID, &[&vm.bios_uuid]);
        other_claimants.retain(|other| {
            // One vCenter can go by several names, so the server only decides where nothing better does.
            let same_server = other.spec.clone.server == object.spec.clone.server;
            let instance = other.annotation(annotation::INSTANCE_UUID);
            other.key() != object.key() && instance.map_or(same_server, |instance| instance == vm.instance_uuid)
        });
        other_claimants
    }

    /// Records the VM's identity where it survives a crash, a move and a restore, before anything is done to the VM.
    pub async fn bind(&mut self, vm: &Vm) -> Flow<()> {
        let reference = vm.moref.to_string();
        // CAPV's objects have no annotation, and taking them over should write nothing.
        let known = self.pass.object.status.as_ref().is_some_and(|status| status.vm_ref.as_ref() == Some(&reference));
        let change = |current: &VSphereVM| {
            let noted = current.annotation(annotation::INSTANCE_UUID).map_or(known, |noted| noted == vm.instance_uuid);
            let mut patch = json!({"metadata": {"annotations": { annotation::INSTANCE_UUID: vm.instance_uuid }}});
            if current.spec.bios_uuid.is_none() {
                patch["spec"] = json!({"biosUUID": vm.bios_uuid});
            }
            Ok((!noted || current.spec.bios_uuid.is_none()).then_some(patch))
        };
        let bound = self.caches.vms.edit(&self.pass.object, Part::Main, change).await?;
        // The write may have landed on a version that someone has paused or deleted since.
        let same_course =
            bound.is_terminating() == self.is_deleting() && bound.annotation(annotation::PAUSED).is_none();
        self.pass.object = bound;
        self.pass.status.vm_ref = Some(reference);
        self.memory.vm = Some(vm.moref.clone());
        (self.memory.known_absent, self.memory.missing_since) = (false, None);
        if same_course { Ok(()) } else { Err(capv_runtime::Error::Stale.into()) }
    }
}
