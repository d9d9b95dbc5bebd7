//! What vCenter says of the objects: trust, the login and the zones. `rehearsal` goes on to the clones.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};

use capv_api::capi::Cluster;
use capv_api::names::label;
use capv_api::{CloneSpec, VSphereCluster, VSphereDeploymentZone, VSphereFailureDomain, VSphereMachineSpec, defaults};
use capv_controllers::access::{LoginError, Logins};
use capv_controllers::cache::zones::{Zone, selects};
use capv_controllers::reconcilers::shared::zone_check::{self, Culprit};
use capv_runtime::ownership::{is_to, references};
use capv_runtime::{Key, Object, Result};
use capv_vsphere::{Error, Kind, Session, Verification};
use k8s_openapi::api::core::v1::ConfigMap;
use kube::core::ObjectMeta;
use serde_json::Value;

use super::directory::Accounts;
use super::sources::Sources;
use super::subject::{Finding, Severity, Subject};
use super::swap::{TO_CAPV, TO_CAPV_RS};
use super::zone_choice::ZoneChoices;
use crate::Scope;

pub struct Checker<'a> {
    sources: &'a Sources<'a>,
    logins: Logins<Accounts<'a>>,
    /// Every path of a kind, by server.
    pub(super) paths: HashMap<(String, Kind), Vec<String>>,
    /// Every text in the specs of the ClusterClasses given, among which are the names of their templates.
    class_texts: HashSet<&'a str>,
    /// The clusters given, of which one lends its account to a zone.
    clusters: Vec<VSphereCluster>,
    /// By namespace.
    zone_choices: HashMap<String, ZoneChoices>,
    findings: Vec<Finding>,
}

impl<'a> Checker<'a> {
    pub fn new(subjects: &'a [Subject], sources: &'a Sources<'a>, scope: &'a Scope) -> Self {
        let logins = Accounts::new(sources, scope).into_logins();
        let classes = subjects.iter().filter(|subject| subject.kind == "ClusterClass");
        let class_texts = classes.flat_map(|class| texts(&class.value["spec"])).collect();
        let clusters = subjects.iter().filter_map(Subject::read).collect();
        let (paths, zone_choices) = Default::default();
        Self { sources, logins, class_texts, clusters, paths, zone_choices, findings: Vec::new() }
    }

    pub async fn finish(self) -> Vec<Finding> {
        self.logins.close().await;
        self.findings
    }

    async fn log_in(
        &self,
        server: &str,
        thumbprints: &[Option<&str>],
        infra: Option<&VSphereCluster>,
    ) -> Result<Session, LoginError> {
        // A name for each login keeps them all open until the end.
        let user = format!("{server} {thumbprints:?} {:?}", infra.map(Object::key));
        self.logins.log_in(&user, server, thumbprints, infra).await
    }

    pub(super) fn add(&mut self, subject: &Subject, severity: Severity, field: &str, message: impl Into<String>) {
        let finding = subject.finding(severity, field, message);
        if !self
            .findings
            .iter()
            .rev()
            .take_while(|earlier| earlier.index == finding.index)
            .any(|earlier| *earlier == finding)
        {
            self.findings.push(finding);
        }
    }

    /// Turns a failed login into a finding on the field under `spec` that is at fault.
    fn logged_in(
        &mut self,
        subject: &Subject,
        spec: &str,
        severity: Severity,
        login: Result<Session, LoginError>,
    ) -> Result<Option<Session>> {
        let (field, message) = match login {
            Ok(session) => return Ok(Some(session)),
            Err(LoginError::Kube(error)) => return Err(error),
            Err(LoginError::NoAccount(problem)) => ("identityRef".to_owned(), problem),
            Err(LoginError::ServerNotListed(problem)) => ("server".to_owned(), problem),
            Err(LoginError::VCenter(error, source)) => match &error {
                Error::Untrusted { fingerprint, .. } => {
                    let ways = source.ways_to_trust(fingerprint);
                    (
                        "thumbprint".to_owned(),
                        format!("{error}. {ways}. CAPV may accept it; {TO_CAPV_RS} it is refused"),
                    )
                }
                Error::LoginRejected { .. } => ("identityRef".to_owned(), error.to_string()),
                Error::Invalid { field, .. } => (field.clone(), error.to_string()),
                _ => ("server".to_owned(), error.to_string()),
            },
        };
        match severity {
            Severity::Note => self.add(subject, severity, spec, format!("not checked against vCenter: {message}")),
            _ => self.add(subject, severity, &format!("{spec}.{field}"), message),
        }
        Ok(None)
    }

    pub async fn cluster(&mut self, subject: &Subject, infra: &VSphereCluster) -> Result<()> {
        let login = self.log_in(&infra.spec.server, &[infra.spec.thumbprint.as_deref()], Some(infra)).await;
        let Some(session) = self.logged_in(subject, "spec", Severity::Error, login)? else { return Ok(()) };
        let source = self.logins.source(Some(infra));
        let mut has_bundle = false;
        for namespace in source.bundle_namespaces().into_iter().filter(|_| infra.spec.thumbprint.is_none()) {
            has_bundle |= !self.sources.list::<ConfigMap>(Some(namespace), Some(label::TRUST)).await?.is_empty();
        }
        let message = match session.verification() {
            Verification::Unverified { fingerprint } => {
                format!(
                    "nothing vouches for vCenter; {TO_CAPV_RS} it is refused. {}",
                    source.ways_to_trust(&fingerprint)
                )
            }
            Verification::TrustedCa if has_bundle => format!(
                "{TO_CAPV} CA bundles are not read, and without a thumbprint vCenter is not verified. Nor can capv-rs read \
                 them under CAPV's role, as after an image swap"
            ),
            Verification::TrustedCa | Verification::Pinned => return Ok(()),
        };
        self.add(subject, Severity::Warning, "spec.thumbprint", message);
        Ok(())
    }

    pub async fn zone(&mut self, subject: &Subject, zone: &VSphereDeploymentZone) -> Result<()> {
        let named = &zone.spec.failure_domain;
        let Some(domain) = self.sources.get::<VSphereFailureDomain>(&Key::cluster_scoped(named)).await? else {
            self.add(
                subject,
                Severity::Error,
                "spec.failureDomain",
                format!("VSphereFailureDomain {named} does not exist"),
            );
            return Ok(());
        };
        let infra = self.clusters.iter().find(|infra| selects(infra, zone)).cloned();
        let thumbprint = infra.as_ref().and_then(|infra| infra.spec.thumbprint.as_deref());
        let login = self.log_in(zone.spec.server.as_deref().unwrap_or_default(), &[thumbprint], infra.as_ref()).await;
        let Some(session) = self.logged_in(subject, "spec", Severity::Note, login)? else { return Ok(()) };
        let Err(failure) = zone_check::check(&session, &zone.spec, &domain.spec).await else { return Ok(()) };
        let given = self.sources.given::<VSphereFailureDomain>(&Key::cluster_scoped(named));
        match (failure.culprit, given) {
            (Culprit::Zone, _) => self.refused(&session, subject, "spec", failure.error).await,
            (Culprit::FailureDomain, Some(domain)) => self.refused(&session, domain, "spec", failure.error).await,
            (Culprit::FailureDomain, None) => {
                self.add(subject, Severity::Error, "spec.failureDomain", failure.message())
            }
        }
        Ok(())
    }

    pub async fn machine(
        &mut self,
        subject: &Subject,
        path: &str,
        meta: &ObjectMeta,
        mut spec: VSphereMachineSpec,
    ) -> Result<()> {
        if references(meta).iter().any(|owner| owner.kind == "ClusterClass")
            || self.class_texts.contains(subject.key.name.as_str())
        {
            self.add(subject, Severity::Note, path, "not checked against vCenter: a ClusterClass patches it");
            return Ok(());
        }
        defaults::machine(&mut spec);
        let infra = self.cluster_of(subject, meta, &spec.clone).await?;
        let Some(server) = spec.clone.server.clone().or(infra.as_ref().map(|infra| infra.spec.server.clone())) else {
            self.add(
                subject,
                Severity::Note,
                path,
                "not checked against vCenter: nothing says which VSphereCluster it is for",
            );
            return Ok(());
        };
        let thumbprints =
            [spec.clone.thumbprint.as_deref(), infra.as_ref().and_then(|infra| infra.spec.thumbprint.as_deref())];
        let login = self.log_in(&server, &thumbprints, infra.as_ref()).await;
        // A failure on the cluster's own server is reported once, on the VSphereCluster.
        let is_elsewhere = infra.as_ref().is_some_and(|infra| infra.spec.server != server);
        let severity = match login {
            Err(LoginError::ServerNotListed(_)) if is_elsewhere => Severity::Error,
            _ => Severity::Note,
        };
        let Some(session) = self.logged_in(subject, path, severity, login)? else { return Ok(()) };
        if matches!(thumbprints, [Some(own), Some(clusters)] if own != clusters)
            && self.log_in(&server, &thumbprints[..1], infra.as_ref()).await.is_err()
        {
            let message = format!("it is outdated; {TO_CAPV} the VSphereCluster's no longer stands in for it");
            self.add(subject, Severity::Warning, &format!("{path}.thumbprint"), message);
        }

        let mut zones = Vec::new();
        for zone in self.sources.list::<VSphereDeploymentZone>(None, None).await?.iter() {
            if infra.as_ref().is_some_and(|infra| selects(infra, zone))
                && self.may_go_to(subject, &zone.key().name).await?
                && let Some(domain) =
                    self.sources.get::<VSphereFailureDomain>(&Key::cluster_scoped(&zone.spec.failure_domain)).await?
            {
                zones.push(Some(Zone { zone: zone.clone().into(), domain: domain.into() }));
            }
        }
        if zones.is_empty() {
            zones.push(None);
        }
        for zone in zones {
            self.rehearse(&session, subject, path, spec.clone.clone(), zone.as_ref()).await;
        }
        Ok(())
    }

    async fn may_go_to(&mut self, subject: &Subject, zone: &str) -> Result<bool> {
        let choices = match self.zone_choices.entry(subject.key.namespace.clone()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(unread) => unread.insert(ZoneChoices::read(self.sources, &subject.key.namespace).await?),
        };
        Ok(choices.may_go_to(subject, zone))
    }

    /// The VSphereCluster of the Cluster that the object is labelled with or owned by, else one with its server.
    async fn cluster_of(
        &self,
        subject: &Subject,
        meta: &ObjectMeta,
        spec: &CloneSpec,
    ) -> Result<Option<VSphereCluster>> {
        let all = self.sources.list::<VSphereCluster>(subject.key.scope(), None).await?;
        let mut clusters: Vec<&VSphereCluster> = all.iter().collect();
        let owner = references(meta).iter().find(|owner| is_to::<Cluster>(owner)).map(|owner| &owner.name);
        let name =
            meta.labels.as_ref().and_then(|labels| labels.get(label::CLUSTER_NAME)).or(owner).map(String::as_str);
        let is_given = |infra: &VSphereCluster| self.sources.given::<VSphereCluster>(&infra.key()).is_some();
        let hints: [&dyn Fn(&VSphereCluster) -> bool; 3] = [
            &|infra| {
                name.is_some() && [infra.label(label::CLUSTER_NAME), infra.metadata.name.as_deref()].contains(&name)
            },
            &|infra| spec.server.as_ref() == Some(&infra.spec.server),
            &is_given,
        ];
        for hint in hints {
            if clusters.iter().copied().any(hint) {
                clusters.retain(|infra| hint(infra));
            }
        }
        let one_server = clusters.iter().all(|infra| infra.spec.server == clusters[0].spec.server);
        Ok(clusters.into_iter().next().filter(|_| one_server).cloned())
    }
}

fn texts(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter().flat_map(texts).collect(),
        Value::Object(fields) => fields.values().flat_map(texts).collect(),
        _ => Vec::new(),
    }
}
