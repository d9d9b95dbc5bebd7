//! Gathers what the plan decides on: from the objects, and from vCenter when the plan asks.

use capv_api::VSphereMachine;
use capv_runtime::Object;
use capv_vsphere::{Error, Kind, Session};

use super::halt::Flow;
use super::memory::LastClone;
use super::plan::{Goal, Observed};
use super::reconcile::VmReconcile;
use crate::reconcilers::shared::delete_policy::delete_policy;
use crate::reconcilers::shared::hold::Family;
use crate::reconcilers::shared::identity::{Verdict, VmIdentity};
use crate::reconcilers::shared::search::{Found, Search};

impl VmReconcile<'_> {
    pub fn identity(&self) -> VmIdentity {
        let vm_ref = self.pass.status.vm_ref.as_ref().and_then(|text| text.parse().ok());
        VmIdentity { vm_ref, ..VmIdentity::of(&self.pass.object, self.machine.as_deref(), self.cluster.as_ref()) }
    }

    pub fn family(&self) -> Family<'_> {
        Family { vm: Some(&self.pass.object), machine: self.machine.as_deref(), cluster: self.cluster.as_ref() }
    }

    pub fn goal(&self) -> Goal {
        if !self.is_deleting() {
            return Goal::Run;
        }
        let policy = delete_policy(self.machine.as_deref(), Some(&self.pass.object));
        Goal::Delete { policy, has_evidence: self.family().is_latched() }
    }

    /// All that is known without a call.
    pub fn observe(&self) -> Observed {
        Observed {
            identity: self.identity(),
            goal: self.goal(),
            lost_owner: self.memory.lost_owner.clone(),
            lost_machine_unseen: self.machine.as_deref().is_some_and(|machine| self.was_lost_unseen(machine)),
            folder: self.pass.object.spec.clone.folder.clone().unwrap_or_default(),
            clone_was_accepted: self.pass.status.clone_mode.is_some(),
            clone_was_answered: self.memory.last_clone != LastClone::Unknown,
            shows_a_wait: self.memory.inherited_a_wait,
            unanswered_clone: self.memory.unanswered_clone,
            took_office: Some(self.vms.took_office),
            grace: self.vms.missing_vm_grace,
            takeover_delay: self.vms.takeover_delay,
            ..Observed::default()
        }
    }

    /// A late cache would make the deletion of a whole Machine look like the loss of its VSphereMachine.
    pub async fn refresh_owner(&self) -> Flow<()> {
        let lost = self.machine.as_deref().filter(|machine| self.was_lost_unseen(machine));
        if let Some(owner) = lost.and_then(|machine| self.caches.machine_of(machine)) {
            self.caches.machines.live(&owner.key()).await?;
        }
        Ok(())
    }

    fn was_lost_unseen(&self, machine: &VSphereMachine) -> bool {
        machine.is_terminating()
            && machine.status.as_ref().is_none_or(|status| status.initialization.provisioned != Some(true))
            && self.caches.machine_of(machine).is_some_and(|owner| !owner.is_terminating())
    }

    /// The VM that is found is watched from now on.
    pub async fn search(&mut self, session: &Session, identity: &VmIdentity, everywhere: bool) -> Flow<Found> {
        let found = Search { session, identity, user: Some(&self.user) }
            .find(self.memory.state.likely_vm(), everywhere)
            .await?;
        self.memory.awaited_clones = Default::default();
        if let Found::One(vm) = &found
            && identity.judge(vm) <= Verdict::Copy
        {
            self.vms.known_vms.record(self.pass.object.key(), session, vm);
        }
        Ok(found)
    }

    /// Whether any clone of the template still runs that was running when we first looked.
    pub async fn clones_run(&mut self, session: &Session) -> Flow<bool> {
        let spec = &self.pass.object.spec.clone;
        let [datacenter, folder] = [&spec.datacenter, &spec.folder].map(|it| it.as_deref().unwrap_or_default());
        let running = async {
            match session.running_clones(datacenter, folder, &spec.template).await {
                // A template that does not exist has no clones.
                Err(Error::Invalid { .. }) => Ok(Vec::new()),
                running => running,
            }
        };
        Ok(self.memory.awaited_clones.any_runs(session, &self.user, running).await?)
    }

    /// Without the VSphereCluster the login is the manager's, which may not be the one that made the VM.
    pub async fn can_see_folder(&self, session: &Session) -> Flow<bool> {
        let spec = &self.pass.object.spec.clone;
        let (datacenter, folder) =
            (spec.datacenter.as_deref().unwrap_or_default(), spec.folder.as_deref().unwrap_or_default());
        match session.lookup(Kind::Folder, datacenter, folder, "folder").await {
            Err(Error::Invalid { .. }) => Ok(false),
            found => Ok(found.map(|_| self.infra.is_some())?),
        }
    }
}
