//! Looks for the VMs that the cluster has tombstones for, and destroys those that turn up.

use std::collections::BTreeMap;
use std::time::Duration;

use capv_api::VSphereCluster;
use capv_api::names::annotation::{INSTANCE_UUID, STAMP};
use capv_runtime::backoff::Backoff;
use capv_runtime::reconcile::{Pass, confirm};
use capv_runtime::{Error, Key, Object, Result, clock};
use capv_vsphere::{LoggedAction, MoRef, Session, TaskState, Vm};
use tokio::time::Instant;

use super::Clusters;
use super::error::VisitError;
use super::tombstone_plan::{self, Observed, Step};
use crate::access;
use crate::cache::indexes::by_cluster;
use crate::cache::relatives;
use crate::reconcilers::shared::clones::AwaitedClones;
use crate::reconcilers::shared::custody::{self, Sighting};
use crate::reconcilers::shared::identity::VmIdentity;
use crate::reconcilers::shared::search::{Found, Search};
use crate::reconcilers::shared::surveys::Request;
use crate::reconcilers::shared::teardown::{self, Ending};
use crate::reconcilers::shared::tombstone::{self, Tombstone};

const SEARCHES: Backoff = Backoff { first: Duration::from_secs(2), longest: Duration::from_secs(300) };
/// A VSphereCluster that is being deleted waits for its last search.
const RETRY_LAST: Duration = Duration::from_secs(5);
const WHY: &str = "the VM turned up after its machine was deleted";

/// How far each tombstone of a cluster has got, by its UID.
pub type Progress = BTreeMap<String, Pursuit>;

#[derive(Default)]
pub struct Pursuit {
    searches: u32,
    not_before: Option<Instant>,
    /// Those that ran when the last search was due.
    clones: AwaitedClones,
    vm: Option<MoRef>,
    request: Option<Sighting>,
    task: Option<Started>,
    /// Why the last attempt failed.
    problem: Option<String>,
}

struct Started {
    task: MoRef,
    destroys: bool,
    log: LoggedAction,
}

enum Visit {
    Done,
    /// vCenter's news wakes the cluster, at the latest after this long.
    Busy(Option<Duration>),
    Later,
}

pub fn user(infra: &Key, uid: &str) -> String {
    format!("{} tombstone {uid}", access::user::<VSphereCluster>(infra))
}

impl Clusters {
    /// Takes each tombstone that is due one step further, and describes those that remain. `is_last_chance` means that
    /// the VSphereCluster waits for nothing else to go.
    pub(super) async fn pursue_tombstones(
        &self,
        pass: &mut Pass<Self>,
        progress: &mut Progress,
        is_last_chance: bool,
    ) -> Result<Vec<String>> {
        let (key, tombstones) = (pass.object.key(), tombstone::read(&pass.object));
        let Some(cluster) = self.caches.cluster_key_of_infra(&pass.object) else { return Ok(Vec::new()) };
        let mut remaining = Vec::new();
        for tombstone in &tombstones {
            let pursuit = progress.entry(tombstone.uid.clone()).or_default();
            if self.pursue(pass, &cluster, tombstone, is_last_chance, pursuit).await? {
                // Its VM may have stayed. The request comes first, since the reply to the removal can be lost.
                self.surveys.request(key.clone(), Request::Once);
                pass.object = tombstone::remove(&self.caches, &pass.object, &tombstone.uid).await?;
            } else {
                remaining.push(
                    pursuit.problem.as_ref().map_or(tombstone.name.clone(), |it| format!("{} ({it})", tombstone.name)),
                );
            }
        }
        let left = tombstone::read(&pass.object);
        for (uid, _) in progress.extract_if(.., |uid, _| left.iter().all(|tombstone| tombstone.uid != *uid)) {
            self.logins.release(&user(&key, &uid));
        }
        Ok(remaining)
    }

    /// Returns whether the tombstone is done with.
    async fn pursue(
        &self,
        pass: &mut Pass<Self>,
        cluster: &Key,
        tombstone: &Tombstone,
        is_last_chance: bool,
        pursuit: &mut Pursuit,
    ) -> Result<bool> {
        let (infra, identity) = (pass.object.clone(), tombstone.identity(cluster));
        // Until its author is gone, that one decides.
        if self.caches.vms.get(&identity.key).is_some_and(|vm| vm.metadata.uid.as_ref() == Some(&identity.uid)) {
            return Ok(false);
        }
        // Only an object of the same name can take charge of the VM unasked. One of another name may be a mere copy.
        let claimants = self.claimants(cluster, &identity);
        if self.caches.vms.is_left_out(&identity.key) || claimants.contains(&identity.key.name) {
            return Ok(true);
        }
        let must_look_now = is_last_chance && pursuit.problem.is_none();
        if let Some(left) = pursuit
            .not_before
            .and_then(|at| at.checked_duration_since(Instant::now()))
            .filter(|left| !left.is_zero() && !must_look_now)
        {
            pass.wake_within(left);
            return Ok(false);
        }
        let is_expired = tombstone.until.0 <= clock::now();
        let seen = Observed {
            identity: &identity,
            is_named_by_another: !claimants.is_empty(),
            is_last_search: is_expired || is_last_chance,
            takeover_delay: self.takeover_delay,
        };
        let visit = match self.visit(&infra, tombstone, &seen, pursuit).await {
            Err(VisitError::Kube(error)) => return Err(error),
            Err(error) if is_expired => {
                tombstone::log_abandoned(tombstone, &error.to_string());
                Visit::Done
            }
            Err(error) => {
                (pursuit.problem, pursuit.request) = (Some(error.to_string()), None);
                Visit::Later
            }
            Ok(visit) => {
                pursuit.problem = None;
                visit
            }
        };
        match visit {
            Visit::Done => return Ok(true),
            Visit::Busy(deadline) => deadline.into_iter().for_each(|deadline| pass.wake_within(deadline)),
            Visit::Later => {
                pursuit.searches += 1;
                let delay = if is_last_chance { RETRY_LAST } else { SEARCHES.after(pursuit.searches) };
                pursuit.not_before = Some(Instant::now() + delay);
                pass.wake_within(delay);
            }
        }
        Ok(false)
    }

    /// The names of the VSphereVMs, present or to come, of the live objects that name the VM.
    fn claimants(&self, cluster: &Key, identity: &VmIdentity) -> Vec<String> {
        let within = [cluster.namespace.as_str(), &cluster.name];
        let names_it = |stamp: Option<&str>, instance: Option<&str>, bios: Option<&str>| {
            let pairs = [(stamp, &identity.stamp), (instance, &identity.instance_uuid), (bios, &identity.bios_uuid)];
            // The first mark that both have decides, since a BIOS UUID can come again with a name.
            pairs
                .into_iter()
                .find_map(|(its, ours)| Some(its?.eq_ignore_ascii_case(ours.as_ref()?)))
                .unwrap_or_default()
        };
        let mut vms = self.caches.vms.find(&by_cluster(), &within);
        vms.retain(|vm| names_it(vm.annotation(STAMP), vm.annotation(INSTANCE_UUID), vm.spec.bios_uuid.as_deref()));
        let mut machines = self.caches.vsphere_machines.find(&by_cluster(), &within);
        machines.retain(|it| {
            !it.is_terminating()
                && names_it(it.annotation(STAMP), it.annotation(INSTANCE_UUID), relatives::bios_uuid(it))
        });
        let of_machines =
            machines.iter().map(|it| self.caches.vm_name_of(it).and_then(|name| name.ok()).unwrap_or(it.key().name));
        vms.iter().map(|vm| vm.key().name).chain(of_machines).collect()
    }

    async fn visit(
        &self,
        infra: &VSphereCluster,
        tombstone: &Tombstone,
        seen: &Observed<'_>,
        pursuit: &mut Pursuit,
    ) -> Result<Visit, VisitError> {
        let (user, identity) = (user(&infra.key(), &tombstone.uid), seen.identity);
        let session = self.log_in_at(&user, infra, &tombstone.site(infra)).await?;
        if let Some(Started { task, destroys, log }) = &pursuit.task {
            let (state, destroys) = (session.task(&user, task).await?.map(|task| task.state), *destroys);
            if state == Some(TaskState::Running) {
                return Ok(Visit::Busy(None));
            }
            log.ended(task, state.as_ref());
            session.unwatch(&user, task);
            pursuit.task = None;
            match state {
                Some(TaskState::Failed(fault)) => return Err(capv_vsphere::Error::Fault(fault).into()),
                Some(TaskState::Succeeded { .. }) if destroys => {
                    let message =
                        format!("VM {} turned up after its machine was deleted, and was destroyed", tombstone.name);
                    self.events.normal(infra, "Destroyed", &message);
                    return Ok(Visit::Done);
                }
                _ => {}
            }
        }

        // The machine never knew its VM, so that may still be in the making.
        if seen.is_last_search
            && identity.bios_uuid.is_none()
            && pursuit.clones.any_of_all_runs(&session, &user).await?
        {
            return Ok(Visit::Busy(None));
        }

        let search = Search { session: &session, identity, user: Some(&user) };
        let mut found = search.find(pursuit.vm.as_ref(), seen.is_last_search).await?;
        // The mirror can be behind, and what follows cannot be undone.
        if let Found::One(vm) = &found {
            pursuit.vm = Some(vm.moref.clone());
            found = Search { user: None, ..search }.examine(vm.moref.clone()).await?;
        }
        let (vm, marks) = match tombstone_plan::plan(seen, found, &mut pursuit.request, Instant::now()) {
            Step::SearchLater => return Ok(Visit::Later),
            Step::Cancel => return Ok(Visit::Done),
            Step::Abandon(why) => {
                tombstone::log_abandoned(tombstone, &why);
                return Ok(Visit::Done);
            }
            Step::Wait(left) => return Ok(Visit::Busy(Some(left))),
            Step::TearDown(vm, ending) => {
                pursuit.task = self.start_step(infra, &session, &user, &vm, &ending).await?;
                return Ok(Visit::Busy(None));
            }
            Step::Request(vm) => (vm, custody::request(identity)),
            Step::TakeOver(vm) => (vm.clone(), custody::assertion(identity, &vm)),
        };
        confirm(self, infra).await?;
        let log = session.logged("write-marks", WHY).on_vm(&vm.name, Some(&vm.moref));
        log.answered(session.write_marks(&user, &vm.moref, marks).await)?;
        Ok(Visit::Busy(Some(Duration::ZERO)))
    }

    /// `None` if it has to wait for a slot.
    async fn start_step(
        &self,
        infra: &VSphereCluster,
        session: &Session,
        user: &str,
        vm: &Vm,
        ending: &Ending,
    ) -> Result<Option<Started>, VisitError> {
        let (action, _) = ending.task(vm).ok_or(Error::Stale)?;
        confirm(self, infra).await?;
        let log = session.logged(action.name(), WHY).on_vm(&vm.name, Some(&vm.moref));
        let task = match log.started(session.start(user, action).await) {
            Err(capv_vsphere::Error::Busy) => return Ok(None),
            started => started?,
        };
        if matches!(ending, Ending::Detach(_)) {
            self.events.warning(infra, "DiskDetached", &teardown::detached_disks(vm));
        }
        Ok(Some(Started { task, destroys: *ending == Ending::Destroy, log }))
    }
}
