//! VSphereCluster: its zones, its login, its cluster modules, and the VMs that it has no object for.

mod created;
mod delete;
mod error;
mod failure_domains;
mod module_plan;
mod modules;
mod plan;
mod sites;
mod tombstone_plan;
mod tombstones;
mod unknown_vms;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use capv_api::names::annotation::VERIFIED_THUMBPRINT;
use capv_api::{IdentityKind, VSphereCluster};
use capv_runtime::cache::Cache;
use capv_runtime::events::Recorder;
use capv_runtime::failure_log::FailureLog;
use capv_runtime::reconcile::{Gate, Outcome, Pass, Reconciler};
use capv_runtime::{Error, Key, Object, Result, clock};
use capv_vsphere::{Session, Verification};
use error::VisitError;
use parking_lot::Mutex;
use plan::{Observed, VCenter};
use serde_json::json;

use super::shared::anti_affinity::AntiAffinity;
use super::shared::made_folders::MadeFolders;
use super::shared::site::Site;
use super::shared::surveys::Surveys;
use super::shared::zone_verdicts::ZoneVerdicts;
use crate::Context;
use crate::access::{self, AccountOf, Accounts, LoginError, Logins};
use crate::cache::indexes::identity_name;
use crate::cache::relatives::is_provisioned;
use crate::cache::secret_users::is_linked;
use crate::cache::{Caches, Secrets};
use crate::metrics::{Counted, Metrics};
use crate::ownership::Ownership;
use crate::status::conditions::{self, Conditions, Summary};
use crate::status::failures;
use crate::status::reasons::{self, vcenter};

pub const SUMMARY: Summary = Summary {
    inputs: &[(&vcenter::TYPE, true), (&reasons::failure_domains::TYPE, false), (&reasons::modules::TYPE, false)],
    legacy_inputs: &[&vcenter::TYPE],
    harmless: &[reasons::modules::NOT_ENFORCED],
};

pub struct Clusters {
    caches: Arc<Caches>,
    secrets: Secrets,
    logins: Arc<Logins<Accounts>>,
    ownership: Arc<Ownership>,
    events: Recorder,
    metrics: Metrics,
    anti_affinity: Arc<AntiAffinity>,
    zone_verdicts: Arc<ZoneVerdicts>,
    surveys: Arc<Surveys>,
    made_folders: Arc<MadeFolders>,
    takeover_delay: Duration,
    memories: Mutex<HashMap<Key, Memory>>,
}

/// What this process has learnt about one VSphereCluster's VMs that have no object.
#[derive(Default)]
struct Memory {
    tombstones: tombstones::Progress,
    clones: created::Clones,
    /// Of its own vCenter under `None`, and of those of its remote zones.
    surveys: BTreeMap<Option<Site>, unknown_vms::Survey>,
    survey_errors: FailureLog,
    unknown_vms: Vec<Counted>,
}

impl Reconciler for Clusters {
    type Kind = VSphereCluster;

    const FINALIZER: &'static str = capv_api::names::finalizer::CLUSTER;

    fn cache(&self) -> &Cache<VSphereCluster> {
        &self.caches.vsphere_clusters
    }

    fn gate(&self, infra: &VSphereCluster) -> Gate {
        self.caches.cluster_gate(infra)
    }

    fn lane(&self, infra: &VSphereCluster) -> String {
        infra.spec.server.clone()
    }

    /// We add no finalizer before Cluster API has linked the object, which it never does without a Cluster.
    fn runs_without_finalizer(&self, infra: &VSphereCluster) -> bool {
        !infra.is_terminating() && self.caches.cluster_of_infra(infra).is_none()
    }

    async fn apply(&self, pass: &mut Pass<Self>) -> Result<Outcome> {
        let infra = pass.object.clone();
        if self.caches.cluster_of_infra(&infra).is_none() {
            if !is_provisioned(&infra) {
                let why = "No Cluster, or more than one, has this object as its spec.infrastructureRef";
                pass.status.set(vcenter::WAITING_FOR_CLUSTER, why);
            }
            return Ok(Outcome::Waiting);
        }
        let vcenter = match self.visit_vcenter(pass).await {
            Err(LoginError::Kube(error)) => return Err(error),
            result => result,
        };
        if let Err(error) = &vcenter {
            self.events.warning(&*infra, vcenter::UNREACHABLE.name, &error.to_string());
        }
        let secret_is_protected = self.secret_is_protected(&infra).await?;
        let seen = Observed { infra: &infra, zones: self.zones(&infra), vcenter, secret_is_protected };
        Ok(plan::provision(&seen, &mut pass.status))
    }

    async fn clean_up(&self, pass: &mut Pass<Self>) -> Result<Outcome> {
        let mut memory = self.take_memory(&pass.object);
        let outcome = self.delete(pass, &mut memory).await;
        self.memories.lock().insert(pass.object.key(), memory);
        outcome
    }

    async fn is_open_live(&self, infra: &VSphereCluster) -> Result<bool> {
        self.caches.is_unpaused_live(self.caches.cluster_key_of_infra(infra)).await
    }

    fn failure(&self, pass: &Pass<Self>) -> Option<String> {
        failures::describe(&failures::of(&pass.status))
    }

    fn report(&self, pass: &mut Pass<Self>, paused: Option<&str>, failure: Option<&Error>) {
        match failure {
            Some(failure) if pass.object.is_terminating() => pass.status.set(vcenter::DELETING, failure.to_string()),
            Some(failure) if !is_provisioned(&pass.object) => {
                pass.status.set(vcenter::UNREACHABLE, failure.to_string())
            }
            _ => {}
        }
        self.made_folders.report(&pass.object, &mut pass.status);
        conditions::finish(&*pass.object, &mut pass.status, &SUMMARY, paused, clock::now());
    }

    fn forget(&self, key: &Key) {
        self.logins.release(&access::user::<VSphereCluster>(key));
        self.anti_affinity.forget(key);
        self.surveys.take(key);
        let memory = self.memories.lock().remove(key).unwrap_or_default();
        memory.tombstones.keys().for_each(|uid| self.logins.release(&tombstones::user(key, uid)));
        memory.surveys.keys().for_each(|site| self.end_survey(key, site.as_ref()));
        self.logins.release(&created::user(key));
    }
}

impl Clusters {
    pub fn new(
        context: &Context,
        anti_affinity: Arc<AntiAffinity>,
        zone_verdicts: Arc<ZoneVerdicts>,
        surveys: Arc<Surveys>,
        made_folders: Arc<MadeFolders>,
    ) -> Self {
        Self {
            caches: context.caches.clone(),
            secrets: context.secrets.clone(),
            logins: context.logins.clone(),
            ownership: context.ownership.clone(),
            events: context.events.clone(),
            metrics: context.metrics.clone(),
            anti_affinity,
            zone_verdicts,
            surveys,
            made_folders,
            takeover_delay: context.settings.takeover_delay,
            memories: Mutex::default(),
        }
    }

    async fn log_in(&self, infra: &VSphereCluster) -> Result<Session, LoginError> {
        let user = access::user::<VSphereCluster>(&infra.key());
        self.logins.log_in(&user, &infra.spec.server, &[], AccountOf::Cluster(Some(infra))).await
    }

    fn take_memory(&self, infra: &VSphereCluster) -> Memory {
        self.memories.lock().remove(&infra.key()).unwrap_or_default()
    }

    /// Logs in, and sees to the cluster modules and the VMs without an object.
    async fn visit_vcenter(&self, pass: &mut Pass<Self>) -> Result<VCenter, LoginError> {
        let session = self.log_in(&pass.object).await?;
        let (account, mut memory) =
            (self.logins.source(AccountOf::Cluster(Some(&pass.object))), self.take_memory(&pass.object));
        let work = async {
            self.remember_certificate(&session, pass).await?;
            let modules_are_ready = self.reconcile_modules(&session, pass).await?;
            self.remove_created(pass, &mut memory.clones).await?;
            self.account_for_vms(&session, pass, &mut memory).await.map(|()| modules_are_ready)
        };
        let result = work.await;
        self.memories.lock().insert(pass.object.key(), memory);
        let modules_are_ready = result.map_err(|error| match error {
            VisitError::Kube(error) => LoginError::Kube(error),
            VisitError::Login(error) => error,
            VisitError::VCenter(error) => LoginError::VCenter(error, Box::new(account.clone())),
        })?;
        Ok(VCenter {
            version: session.about().version,
            verification: session.verification(),
            account,
            modules_are_ready,
        })
    }

    /// A CA bundle goes with its namespace, before the VMs do. The certificate that it vouched for then stands in.
    async fn remember_certificate(&self, session: &Session, pass: &mut Pass<Self>) -> Result<()> {
        let infra = pass.object.clone();
        let is_needed =
            session.verification() == Verification::TrustedCa && self.logins.has_own_ca_bundle(&infra).await?;
        let thumbprint = session.fingerprint().filter(|_| is_needed);
        if infra.annotation(VERIFIED_THUMBPRINT) != thumbprint.as_deref() {
            pass.object = self.cache().annotate(&infra, json!({VERIFIED_THUMBPRINT: thumbprint})).await?;
        }
        Ok(())
    }

    async fn account_for_vms(
        &self,
        session: &Session,
        pass: &mut Pass<Self>,
        memory: &mut Memory,
    ) -> Result<(), VisitError> {
        let tombstones = self.pursue_tombstones(pass, &mut memory.tombstones, false).await?;
        let mut sites: BTreeSet<_> = self.remote_sites(&pass.object).into_iter().map(Some).collect();
        sites.insert(None);
        for (site, _) in memory.surveys.extract_if(.., |site, _| !sites.contains(site)) {
            self.end_survey(&pass.object.key(), site.as_ref());
        }
        let (request, mut unknown, mut problem) = (self.surveys.take(&pass.object.key()), Vec::new(), None);
        sites.into_iter().for_each(|site| memory.surveys.entry(site).or_default().note(request));
        for (site, survey) in &mut memory.surveys {
            match self.unknown_vms(session, site.as_ref(), pass, survey).await {
                Ok(()) => {}
                Err(error @ VisitError::Kube(_)) => return Err(error),
                Err(VisitError::VCenter(error)) if site.is_none() && error.is_connection() => return Err(error.into()),
                // Neither a survey nor another vCenter is a reason to hold up the cluster.
                Err(error) => {
                    if !error.is_final() {
                        pass.wake_within(unknown_vms::BETWEEN_SURVEYS);
                    }
                    problem = Some(error);
                }
            }
            unknown.extend(survey.described.iter().cloned());
        }
        match &problem {
            None => memory.survey_errors.recovered(),
            Some(error) => _ = memory.survey_errors.failing(format!("cannot look for VMs without an object: {error}")),
        }
        // A survey that failed does not show that all is well.
        if problem.is_none() || !unknown.is_empty() || !tombstones.is_empty() {
            memory.unknown_vms.resize_with(unknown.len(), || Counted::new(&self.metrics.unknown_vms));
            plan::report_leftovers(&unknown, &tombstones, &mut pass.status);
        }
        Ok(())
    }

    async fn secret_is_protected(&self, infra: &VSphereCluster) -> Result<bool> {
        let Some(name) = identity_name(infra, IdentityKind::Secret) else { return Ok(true) };
        Ok(self.secrets.meta(&infra.sibling(name)).await?.is_some_and(|secret| is_linked(&secret, infra)))
    }
}
