//! Names the VMs that carry this cluster's owner record and have neither an object nor a tombstone.
//! They are never destroyed: they may have been retained, or be newer than the backup that was restored.

use std::time::Duration;

use capv_api::VSphereCluster;
use capv_api::names::annotation::INSTANCE_UUID;
use capv_runtime::reconcile::Pass;
use capv_runtime::{Key, Object};
use capv_vsphere::{MoRef, OwnerRecord, Session};
use tokio::time::Instant;

use super::Clusters;
use super::error::VisitError;
use crate::access;
use crate::reconcilers::shared::clones::AwaitedClones;
use crate::reconcilers::shared::site::Site;
use crate::reconcilers::shared::surveys::{GivenAddress, Request};
use crate::reconcilers::shared::tombstone;

/// A restore gives cause for a survey with every machine.
pub const BETWEEN_SURVEYS: Duration = Duration::from_secs(30);
/// How long a clone without an object is looked for, at intervals that double.
const LONGEST_CLONE: Duration = Duration::from_secs(3600);

#[derive(Default)]
pub struct Survey {
    is_wanted: bool,
    last: Option<Instant>,
    /// When such a clone was last known to run.
    clone_ran: Option<Instant>,
    /// Those that ran at the first survey. One may be the last act of an earlier manager.
    clones: AwaitedClones,
    /// What the last one found. They are watched, so that the condition follows without another.
    vms: Vec<MoRef>,
    /// Those of them that had no object at the last look.
    pub described: Vec<String>,
}

/// `remote` is `None` for the cluster's own vCenter.
fn user(infra: &Key, remote: Option<&Site>) -> String {
    let site = remote.map(|site| format!(" on {} as {}", site.server, site.identity.as_deref().unwrap_or_default()));
    access::user::<VSphereCluster>(infra) + &site.unwrap_or_default()
}

impl Survey {
    pub fn note(&mut self, request: Option<Request>) {
        if request == Some(Request::Repeatedly) {
            self.clone_ran = Some(Instant::now());
        }
        self.is_wanted |= request.is_some();
    }

    /// How long until a clone without an object is looked for again.
    fn next_repeat(&self) -> Option<Duration> {
        let (last, ran) = self.last.zip(self.clone_ran)?;
        let interval = last.saturating_duration_since(ran).max(BETWEEN_SURVEYS);
        (interval < LONGEST_CLONE).then(|| interval.saturating_sub(last.elapsed()))
    }
}

impl Clusters {
    /// Describes the unknown VMs of one vCenter, after a survey if there is cause for one.
    pub(super) async fn unknown_vms(
        &self,
        own: &Session,
        remote: Option<&Site>,
        pass: &mut Pass<Self>,
        survey: &mut Survey,
    ) -> Result<(), VisitError> {
        let (infra, user) = (pass.object.clone(), user(&pass.object.key(), remote));
        let Some(cluster) = self.caches.cluster_key_of_infra(&infra) else { return Ok(()) };
        let (session, place) = match remote {
            Some(site) => (self.log_in_at(&user, &infra, site).await?, format!(" on {}", site.server)),
            None => (own.clone(), String::new()),
        };
        let object_of = |record: &OwnerRecord| self.caches.vms.get(&infra.sibling(&record.name));
        let is_unbound = |record: &OwnerRecord| {
            (&record.namespace, &record.cluster) == (&cluster.namespace, &cluster.name)
                && object_of(record).is_none_or(|it| it.annotation(INSTANCE_UUID) != Some(&record.instance_uuid))
                && !self.caches.vms.is_left_out(&infra.sibling(&record.name))
                && !tombstone::read(&infra).iter().any(|tombstone| tombstone.name == record.name)
        };
        // An object that has no VM yet may be about to bind this one. It may also go without, so the VM stays watched.
        let is_awaited =
            |record: &OwnerRecord| object_of(record).is_some_and(|it| it.annotation(INSTANCE_UUID).is_none());
        // A cluster that is new to this process may have been restored, or lost machines while no manager ran.
        survey.is_wanted |= survey.last.is_none() || survey.next_repeat().is_some_and(|left| left.is_zero());
        let clones_ran = survey.clones.ran_at_last_look();
        survey.is_wanted |= !survey.clones.any_of_all_runs(&session, &user).await? && clones_ran;
        match survey.last.and_then(|at| BETWEEN_SURVEYS.checked_sub(at.elapsed())).filter(|left| !left.is_zero()) {
            _ if !survey.is_wanted => {}
            Some(left) => pass.wake_within(left),
            None => {
                let vms = session.recorded_vms(is_unbound).await?;
                survey.vms.iter().for_each(|vm| session.unwatch(&user, vm));
                (survey.is_wanted, survey.last, survey.vms) = (false, Some(Instant::now()), vms);
            }
        }
        survey.next_repeat().filter(|_| !survey.is_wanted).into_iter().for_each(|left| pass.wake_within(left));
        let (mut described, mut addresses) = (Vec::new(), Vec::new());
        for moref in survey.vms.clone() {
            let vm = session.vm(&user, &moref).await?;
            // It may only be hidden for a moment.
            if vm.is_none() {
                (survey.is_wanted, survey.last) = (true, Some(Instant::now()));
                pass.wake_within(BETWEEN_SURVEYS);
            }
            let vm = vm.filter(|vm| !vm.accessible || vm.owner.as_ref().is_some_and(is_unbound));
            let given = |address| GivenAddress { address, server: session.server().to_owned(), vm: moref.clone() };
            addresses.extend(vm.iter().flat_map(|vm| vm.given_addresses()).map(given));
            match vm {
                Some(vm) if vm.owner.as_ref().is_some_and(is_awaited) => {}
                Some(vm) => described.push(format!("{} ({}){place}", vm.name, moref.id)),
                None => {
                    session.unwatch(&user, &moref);
                    survey.vms.retain(|other| *other != moref);
                }
            }
        }
        survey.described = described;
        self.surveys.set_found(&user, addresses);
        Ok(())
    }

    pub(super) fn end_survey(&self, infra: &Key, remote: Option<&Site>) {
        let user = user(infra, remote);
        self.logins.release(&user);
        self.surveys.set_found(&user, Vec::new());
    }
}
