//! Looks for an object's VM in vCenter, and writes down which one it is.

use std::sync::Arc;
use std::time::Duration;

use capv_api::names::annotation;
use capv_api::{VSphereMachine, VSphereVM, VSphereVMStatus};
use capv_runtime::Object;
use capv_runtime::client::Part;
use capv_runtime::reconcile::Outcome;
use capv_vsphere::{Error, MoRef, Session, TaskState, Vm};
use serde_json::json;
use tokio::time::Instant;

use super::job::Job;
use super::marks::{Choice, Marks, Verdict};
use crate::conditions::Reason;
use crate::halt::{Flow, Halt};
use crate::links;
use crate::reasons::provisioned;
use crate::world::{VMS_BY_BIOS_UUID, World, by_stamp};

/// How often a missing VM is looked for during the grace period.
const LOOK_AGAIN: Duration = Duration::from_secs(5);

/// A name that does not resolve holds nothing.
fn or_nothing<T: Default>(result: capv_vsphere::Result<T>) -> capv_vsphere::Result<T> {
    match result {
        Err(Error::Invalid { .. }) => Ok(T::default()),
        other => other,
    }
}

impl Marks {
    /// What the object, its machine and its status say.
    pub fn of(
        world: &World,
        object: &VSphereVM,
        machine: Option<&VSphereMachine>,
        status: Option<&VSphereVMStatus>,
    ) -> Self {
        let noted =
            |name| object.annotation(name).or(machine.and_then(|machine| machine.annotation(name))).map(str::to_owned);
        let stamp = noted(annotation::STAMP);
        let bios_uuid = object.spec.bios_uuid.as_deref().or(machine.and_then(links::bios_uuid)).map(str::to_owned);
        let is_shared =
            |stamp: &String| world.vms.find(&by_stamp(), &[stamp]).iter().any(|other| other.key() != object.key());
        Self {
            uid: object.metadata.uid.clone().unwrap_or_default(),
            instance_uuid: noted(annotation::INSTANCE_UUID),
            moref: status.and_then(|status| status.vm_ref.as_ref()?.parse().ok()),
            stamp_is_shared: bios_uuid.is_none() && stamp.as_ref().is_some_and(is_shared),
            bios_uuid,
            stamp,
        }
    }
}

impl Job<'_> {
    pub fn marks(&self) -> Marks {
        let marks = Marks::of(&self.hub.world, &self.pass.object, self.machine.as_deref(), Some(&self.pass.status));
        Marks { moref: self.memory.vm.clone().or(marks.moref), ..marks }
    }

    /// The object's VM, watched from now on. `None` means that vCenter has none and no clone of ours is on its way.
    pub async fn locate(&mut self, session: &Session) -> Flow<Option<Arc<Vm>>> {
        let marks = self.marks();
        if let Some(moref) = marks.moref.as_ref().filter(|moref| moref.kind == "VirtualMachine") {
            match self.look_at(session, moref).await? {
                Some(vm) if matches!(marks.judge(&vm), Verdict::Proven | Verdict::Likely) => return Ok(Some(vm)),
                _ => session.unwatch(&self.user, moref),
            }
        }
        if let Some(uuid) = &marks.bios_uuid {
            return self.choose(session, &marks, session.find_by_uuid(uuid, false).await?).await;
        }
        if self.memory.known_absent && !self.is_deleting() {
            return Ok(None);
        }
        // A VM that is still being cloned cannot be found, so the clones come first and the search after them.
        let cloning = !self.memory.witnessed && self.clones_run(session).await?;
        let mut found = self.choose(session, &marks, session.find_by_uuid(&marks.uid, true).await?).await?;
        if found.is_none() && cloning {
            let why =
                "A clone may have been started for this machine; waiting for the running clones of its template to end";
            return Err(self.halt(provisioned::CLONING, why, Outcome::Waiting));
        }
        if let Some(stamp) = marks.stamp.as_ref().filter(|_| found.is_none() && !self.memory.witnessed) {
            found = self.choose(session, &marks, session.find_by_stamp(stamp).await?).await?;
        }
        self.memory.awaited_clones.take().iter().flatten().for_each(|task| session.unwatch(&self.user, task));
        self.memory.known_absent = found.is_none();
        Ok(found)
    }

    /// A storage outage hides VMs, so one that may exist must stay missing for a while.
    pub fn await_grace(&mut self, reason: Reason) -> Flow<()> {
        let grace = self.hub.settings.missing_vm_grace;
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

    /// One that cannot be read can be neither claimed nor ruled out.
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

    /// The VM that has the object's name and folder, whoever's it is.
    pub async fn namesake(&self, session: &Session) -> capv_vsphere::Result<Option<MoRef>> {
        let (spec, name) = (&self.pass.object.spec.clone, self.pass.object.key().name);
        session
            .find_by_name(
                spec.datacenter.as_deref().unwrap_or_default(),
                spec.folder.as_deref().unwrap_or_default(),
                &name,
            )
            .await
    }

    pub async fn choose(&mut self, session: &Session, marks: &Marks, candidates: Vec<MoRef>) -> Flow<Option<Arc<Vm>>> {
        let mut vms = Vec::new();
        for moref in &candidates {
            vms.extend(self.look_at(session, moref).await?);
        }
        let in_place = if marks.needs_place(&vms) { or_nothing(self.namesake(session).await)? } else { None };
        let choice = marks.choose(&vms, in_place.as_ref());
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
    pub fn rivals(&self, vm: &Vm) -> Vec<Arc<VSphereVM>> {
        let object = &*self.pass.object;
        let mut rivals = self.hub.world.vms.find(&VMS_BY_BIOS_UUID, &[&vm.bios_uuid]);
        rivals.retain(|other| {
            // One vCenter can go by several names, so the server only decides where nothing better does.
            let same_server = other.spec.clone.server == object.spec.clone.server;
            let instance = other.annotation(annotation::INSTANCE_UUID);
            other.key() != object.key() && instance.map_or(same_server, |instance| instance == vm.instance_uuid)
        });
        rivals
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
        let bound = self.hub.world.vms.edit(&self.pass.object, Part::Main, change).await?;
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
