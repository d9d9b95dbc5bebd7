//! VSphereDeploymentZone: checks the zone and its failure domain against vCenter, and changes nothing there.

mod plan;

use std::collections::HashMap;
use std::sync::Arc;

use capv_api::names::annotation;
use capv_api::{VSphereCluster, VSphereDeploymentZone, VSphereFailureDomain};
use capv_runtime::cache::Cache;
use capv_runtime::ownership::{Owner, Wanted, references};
use capv_runtime::reconcile::{Gate, Outcome, Pass, Reconciler, confirm};
use capv_runtime::{Error, Key, Object, Result, clock};
use parking_lot::Mutex;
use plan::Attempt;

use super::shared::zone_check;
use super::shared::zone_verdicts::{Check, ZoneVerdicts};
use crate::Context;
use crate::access::{self, AccountOf, Accounts, LoginError, Logins};
use crate::cache::Caches;
use crate::cache::indexes::{CLUSTERS_BY_SERVER, CLUSTERS_WITH_REMOTE_ZONES, ZONES_BY_FAILURE_DOMAIN};
use crate::cache::zones::{self, selects};
use crate::ownership::Ownership;
use crate::status::conditions::{self, Conditions, Summary};
use crate::status::failures;
use crate::status::reasons::{placement, validated, vcenter};

const SUMMARY: Summary = Summary {
    inputs: &[(&placement::TYPE, true), (&vcenter::TYPE, true), (&validated::TYPE, true)],
    legacy_inputs: &[&vcenter::TYPE, &validated::TYPE, &placement::TYPE],
    ..Summary::EMPTY
};

pub struct Zones {
    caches: Arc<Caches>,
    logins: Arc<Logins<Accounts>>,
    ownership: Arc<Ownership>,
    verdicts: Arc<ZoneVerdicts>,
    /// What was last reported of each zone, and for which UID and generation.
    reported: Mutex<HashMap<Key, Reported>>,
}

type Reported = (Option<String>, Option<i64>, Attempt);

impl Reconciler for Zones {
    type Kind = VSphereDeploymentZone;

    const FINALIZER: &'static str = capv_api::names::finalizer::ZONE;

    fn cache(&self) -> &Cache<VSphereDeploymentZone> {
        &self.caches.zones
    }

    /// Of managers that split the namespaces, only those whose clusters select a zone check it.
    fn gate(&self, zone: &VSphereDeploymentZone) -> Gate {
        let someone_elses =
            self.caches.only_namespace.is_some() && !zone.is_terminating() && self.selecting(zone).is_empty();
        if someone_elses { Gate::Ignored } else { self.caches.own_gate(zone) }
    }

    fn lane(&self, zone: &VSphereDeploymentZone) -> String {
        zone.spec.server.clone().unwrap_or_default()
    }

    async fn apply(&self, pass: &mut Pass<Self>) -> Result<Outcome> {
        let zone = pass.object.clone();
        let domain = self.caches.failure_domains.get(&Key::cluster_scoped(&zone.spec.failure_domain));
        let domain = match plan::checkable(&zone, domain.as_deref()) {
            Ok(domain) => domain,
            Err((why, outcome)) => {
                self.reported.lock().remove(&zone.key());
                pass.status.set(validated::FAILED, why);
                return Ok(outcome);
            }
        };
        let (best, check) = self.check(&zone, domain).await?;
        self.verdicts.record(&zone, check);
        if self.is_to_be_reported(&zone, &best) {
            best.report(&mut pass.status);
        }
        Ok(best.outcome())
    }

    async fn clean_up(&self, pass: &mut Pass<Self>) -> Result<Outcome> {
        let (caches, zone) = (&self.caches, pass.object.clone());
        let user = plan::user(&zone, &caches.everywhere(&caches.machines).await?);
        let message = user.as_ref().map(|user| format!("It is still used by Machine {user}"));
        pass.status.set(placement::DELETING, message.unwrap_or_default());
        pass.status.set(vcenter::DELETING, "");
        pass.status.set(validated::DELETING, "");
        if user.is_some() {
            return Ok(caches.blocked_from_anywhere());
        }
        confirm(self, &zone).await?;
        let Some(domain) = caches.failure_domains.live(&Key::cluster_scoped(&zone.spec.failure_domain)).await? else {
            return Ok(Outcome::Settled);
        };
        let is_ours = |reference: &&_| Owner::plain(&*zone).is_named_by(reference);
        let wanted = |domain: &VSphereFailureDomain| Wanted {
            former_owners: references(&domain.metadata).iter().filter(is_ours).cloned().collect(),
            ..Wanted::default()
        };
        let domain = self.ownership.repair.apply(&caches.failure_domains, &domain, false, wanted).await?;
        if plan::is_unused(&domain, &caches.zones.find(&ZONES_BY_FAILURE_DOMAIN, &[&zone.spec.failure_domain])) {
            caches.failure_domains.delete(&domain).await?;
        }
        Ok(Outcome::Settled)
    }

    async fn is_open_live(&self, _: &VSphereDeploymentZone) -> Result<bool> {
        Ok(true)
    }

    fn failure(&self, pass: &Pass<Self>) -> Option<String> {
        failures::describe(&failures::of(&pass.status))
    }

    fn report(&self, pass: &mut Pass<Self>, paused: Option<&str>, failure: Option<&Error>) {
        match failure {
            Some(failure) if pass.object.is_terminating() => pass.status.set(validated::DELETING, failure.to_string()),
            Some(failure) if pass.status.ready != Some(true) => pass.status.set(validated::FAILED, failure.to_string()),
            _ => {}
        }
        conditions::finish(&*pass.object, &mut pass.status, &SUMMARY, paused, clock::now());
    }

    fn forget(&self, key: &Key) {
        self.logins.release(&access::user::<VSphereDeploymentZone>(key));
        self.verdicts.forget(key);
        self.reported.lock().remove(key);
    }
}

fn thumbprint<'a>(zone: &'a VSphereDeploymentZone, account: AccountOf<'a>) -> Option<&'a str> {
    account.identity().map_or(account.thumbprint(), |_| zones::thumbprint(zone))
}

impl Zones {
    pub fn new(context: &Context, verdicts: Arc<ZoneVerdicts>) -> Self {
        Self {
            caches: context.caches.clone(),
            logins: context.logins.clone(),
            ownership: context.ownership.clone(),
            verdicts,
            reported: Mutex::default(),
        }
    }

    fn selecting(&self, zone: &VSphereDeploymentZone) -> Vec<Arc<VSphereCluster>> {
        let server = zone.spec.server.as_deref().unwrap_or_default();
        let mut clusters = self.caches.vsphere_clusters.find(&CLUSTERS_BY_SERVER, &[server]);
        if zone.annotation(annotation::IDENTITY).is_some() {
            let remote = self.caches.vsphere_clusters.find(&CLUSTERS_WITH_REMOTE_ZONES, &[""]);
            clusters.extend(remote.into_iter().filter(|infra| infra.spec.server != server));
        }
        clusters.retain(|infra| selects(infra, zone));
        clusters
    }

    /// Tries the account of each cluster that selects the zone until one passes, or the manager's if none has one.
    async fn check(&self, zone: &VSphereDeploymentZone, domain: &VSphereFailureDomain) -> Result<(Attempt, Check)> {
        let mut clusters = self.selecting(zone);
        clusters.sort_by_key(|infra| !conditions::is_true(&**infra, &vcenter::TYPE));
        let (mut logins, mut attempts, mut check) = (Vec::new(), Vec::new(), Check::default());
        for infra in &clusters {
            let account = AccountOf::zone(zone, infra);
            let creates_folders = annotation::is_on(infra.annotation(annotation::CREATE_FOLDERS));
            let login = (self.logins.source(account), thumbprint(zone, account), creates_folders);
            let at = logins.iter().position(|tried| *tried == login).unwrap_or(logins.len());
            if at == logins.len() {
                attempts.push(self.attempt(zone, domain, &[login.1], account, creates_folders).await?);
                logins.push(login);
            }
            match attempts[at] {
                Attempt::Passed if creates_folders => drop(check.passed_for.insert(infra.key())),
                Attempt::Passed => return Ok((Attempt::Passed, Check { passed: true, ..check })),
                Attempt::Misconfigured(_) => drop(check.misconfigured_for.insert(infra.key())),
                Attempt::Unanswered(_) | Attempt::NoAccount(_) => {}
            }
        }
        let best = match plan::best(&attempts) {
            // A remote zone has named its account, and what is wrong with that is the news.
            Some(best) if clusters.iter().all(|infra| zones::remote_identity(infra, zone).is_some()) => best.clone(),
            Some(Attempt::NoAccount(_)) | None => {
                let thumbprints: Vec<_> =
                    clusters.iter().map(|infra| thumbprint(zone, AccountOf::zone(zone, infra))).collect();
                self.attempt(zone, domain, &thumbprints, AccountOf::Cluster(None), false).await?
            }
            Some(best) => best.clone(),
        };
        check.passed = best == Attempt::Passed && check.passed_for.is_empty();
        Ok((best, check))
    }

    async fn attempt(
        &self,
        zone: &VSphereDeploymentZone,
        domain: &VSphereFailureDomain,
        thumbprints: &[Option<&str>],
        account: AccountOf<'_>,
        creates_folders: bool,
    ) -> Result<Attempt> {
        let (user, server) = (access::user::<VSphereDeploymentZone>(&zone.key()), zone.spec.server.as_deref());
        Ok(match self.logins.log_in(&user, server.unwrap_or_default(), thumbprints, account).await {
            Err(LoginError::Kube(error)) => return Err(error),
            Err(error) if error.needs_a_change() => Attempt::NoAccount(error.to_string()),
            Err(error) => Attempt::Unanswered(error.to_string()),
            Ok(session) => match zone_check::check(&session, creates_folders, &zone.spec, &domain.spec).await {
                Ok(()) => Attempt::Passed,
                Err(failure) if failure.is_misconfiguration() => Attempt::Misconfigured(failure),
                Err(failure) => Attempt::Unanswered(self.logins.source(account).explain(&failure.error)),
            },
        })
    }

    /// Under `--namespace` another manager may see more than this one. A failure is then reported only when it is new,
    /// so that the two do not overwrite each other for ever.
    fn is_to_be_reported(&self, zone: &VSphereDeploymentZone, attempt: &Attempt) -> bool {
        let report = (zone.metadata.uid.clone(), zone.metadata.generation, attempt.clone());
        let is_new = self.reported.lock().insert(zone.key(), report.clone()) != Some(report);
        let has_verdict = zone.status.as_ref().is_some_and(|status| status.ready.is_some());
        is_new || !has_verdict || *attempt == Attempt::Passed || self.caches.only_namespace.is_none()
    }
}
