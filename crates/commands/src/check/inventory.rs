//! What vCenter says of the objects: trust, the login, the zones, tags and attributes. `rehearsal` goes on to the clones.

use capv_api::names::annotation::{CUSTOM_ATTRIBUTES, TAGS};
use capv_api::names::label;
use capv_api::{
    CloneSpec, IdentityKind, VSphereCluster, VSphereClusterIdentity, VSphereDeploymentZone, VSphereFailureDomain,
};
use capv_controllers::access::{AccountOf, LoginError, Logins};
use capv_controllers::cache::indexes::identity_name;
use capv_controllers::cache::zones::{self, selects};
use capv_controllers::reconcilers::shared::zone_check::{self, Culprit};
use capv_controllers::reconcilers::vm::attributes::parse_attributes;
use capv_controllers::reconcilers::vm::options::parse_tags;
use capv_runtime::{Key, Object, Result};
use capv_vsphere::{Error, Session, Verification};
use k8s_openapi::api::core::v1::ConfigMap;

use super::annotations;
use super::directory::Accounts;
use super::finding::{Code, Finding};
use super::machines::{self, Machine};
use super::rehearsal::{Rehearsal, creates_folders};
use super::sources::Sources;
use super::subject::{Subject, text};
use super::swap::Provider;
use crate::Scope;

pub struct Checker<'a> {
    sources: &'a Sources<'a>,
    provider_namespace: &'a str,
    logins: Logins<Accounts<'a>>,
    /// The clusters given, of which one lends its account to a zone.
    clusters: Vec<VSphereCluster>,
    pub(super) findings: Vec<Finding>,
}

impl<'a> Checker<'a> {
    pub fn new(subjects: &'a [Subject], sources: &'a Sources<'a>, scope: &'a Scope) -> Self {
        let logins = Accounts::new(sources, scope).into_logins();
        let clusters = subjects.iter().filter_map(Subject::read).collect();
        Self { sources, provider_namespace: &scope.provider_namespace, logins, clusters, findings: Vec::new() }
    }

    pub async fn finish(self) -> Vec<Finding> {
        self.logins.close().await;
        self.findings
    }

    async fn log_in(
        &self,
        server: &str,
        thumbprints: &[Option<&str>],
        account: AccountOf<'_>,
    ) -> Result<Session, LoginError> {
        // A name for each login keeps them all open until the end.
        let user = format!("{server} {thumbprints:?} {:?} {:?}", account.thumbprint(), self.logins.source(account));
        self.logins.log_in(&user, server, thumbprints, account).await
    }

    pub(super) fn add(&mut self, subject: &Subject, code: Code, field: &str, message: impl Into<String>) {
        self.findings.push(subject.finding(code, field, message));
    }

    pub async fn cluster(&mut self, subject: &Subject, infra: &VSphereCluster) -> Result<()> {
        let account = AccountOf::Cluster(Some(infra));
        let session = match self.log_in(&infra.spec.server, &[], account).await {
            Ok(session) => session,
            Err(error @ LoginError::NoAccount(_)) if self.account_is_encrypted(infra).await? => {
                self.add(subject, Code::NotChecked, "spec", format!("not checked against vCenter: {error}"));
                return Ok(());
            }
            Err(error) => {
                let (code, field, message) = explain(error)?;
                self.add(subject, code, &format!("spec.{field}"), message);
                return Ok(());
            }
        };
        let source = self.logins.source(account);
        let mut has_bundle = false;
        for namespace in source.bundle_namespaces().into_iter().filter(|_| infra.spec.thumbprint.is_none()) {
            has_bundle |= !self.sources.list::<ConfigMap>(Some(namespace), Some(label::TRUST)).await?.is_empty();
        }
        let mut warn = |to: Provider, what: &str| self.findings.push(to.finding(subject, "spec.thumbprint", what));
        match session.verification() {
            Verification::Unverified { fingerprint } => {
                let ways = source.ways_to_trust(&fingerprint);
                warn(Provider::CapvRs, &format!("vCenter is refused, since nothing vouches for it. {ways}"));
            }
            Verification::TrustedCa if has_bundle => {
                warn(Provider::Capv, "CA bundles are not read, and without a thumbprint vCenter is not verified");
                warn(
                    Provider::CapvRs,
                    "CA bundles cannot be read under CAPV's role, as after a swap of the image alone",
                );
            }
            Verification::TrustedCa | Verification::Pinned => {}
        }
        Ok(())
    }

    async fn account_is_encrypted(&self, infra: &VSphereCluster) -> Result<bool> {
        let mut secret = identity_name(infra, IdentityKind::Secret).map(|name| infra.sibling(name));
        if let Some(name) = identity_name(infra, IdentityKind::VSphereClusterIdentity) {
            let identity = self.sources.get::<VSphereClusterIdentity>(&Key::cluster_scoped(name)).await?;
            secret = identity.map(|identity| Key::new(self.provider_namespace, &identity.spec.secret_name));
        }
        Ok(secret.is_some_and(|key| self.sources.has_encrypted_secret(&key)))
    }

    /// Logs in for an object that has no account of its own. A failure that its VSphereCluster has too is only a note.
    async fn log_in_for(
        &mut self,
        subject: &Subject,
        path: &str,
        server: &str,
        thumbprint: Option<&str>,
        account: AccountOf<'_>,
    ) -> Result<Option<Session>> {
        let infra = account.cluster();
        let error = match self.log_in(server, &[thumbprint], account).await {
            Ok(session) => return Ok(Some(session)),
            Err(error) => error,
        };
        let is_reported = infra
            .is_some_and(|it| it.spec.server == server && self.sources.given::<VSphereCluster>(&it.key()).is_some());
        // Without a VSphereCluster, the account and the trust are only a guess.
        let is_guess = matches!(error, LoginError::NoAccount(_)) || matches!(account, AccountOf::Cluster(None));
        match explain(error)? {
            (code, field, message) if !is_reported && (!is_guess || code == Code::Unreachable) => {
                self.add(subject, code, &format!("{path}.{field}"), message)
            }
            (.., message) => {
                self.add(subject, Code::NotChecked, path, format!("not checked against vCenter: {message}"))
            }
        }
        Ok(None)
    }

    pub async fn zone(&mut self, subject: &Subject, zone: &VSphereDeploymentZone) -> Result<()> {
        let named = Key::cluster_scoped(&zone.spec.failure_domain);
        let Some(domain) = self.sources.get::<VSphereFailureDomain>(&named).await? else { return Ok(()) };
        let infra = self.clusters.iter().find(|infra| selects(infra, zone)).cloned();
        let server = zone.spec.server.as_deref().unwrap_or_default();
        let account = infra.as_ref().map_or(AccountOf::Cluster(None), |infra| AccountOf::zone(zone, infra));
        let thumbprint = account.identity().and(zones::thumbprint(zone));
        let Some(session) = self.log_in_for(subject, "spec", server, thumbprint, account).await? else {
            return Ok(());
        };
        let Err(failure) = zone_check::check(&session, creates_folders(infra.as_ref()), &zone.spec, &domain.spec).await
        else {
            return Ok(());
        };
        match (failure.culprit, self.sources.given::<VSphereFailureDomain>(&named)) {
            (Culprit::Zone, _) => self.refused(&session, subject, "spec", failure.error).await,
            (Culprit::FailureDomain, Some(domain)) => self.refused(&session, domain, "spec", failure.error).await,
            (Culprit::FailureDomain, None) => {
                self.add(subject, code_of(&failure.error), "spec.failureDomain", failure.message())
            }
        }
        Ok(())
    }

    pub async fn machine(&mut self, subject: &Subject, Machine { path, spec, infra, zones }: &Machine) -> Result<()> {
        let Some(server) = spec.server.as_ref().or(infra.as_ref().map(|infra| &infra.spec.server)) else {
            let message = "not checked against vCenter: nothing says which VSphereCluster it is for";
            self.add(subject, Code::NotChecked, path, message);
            return Ok(());
        };
        let (own, infra) = (spec.thumbprint.as_deref(), infra.as_ref());
        let Some(session) = self.log_in_for(subject, path, server, own, AccountOf::Cluster(infra)).await? else {
            return Ok(());
        };
        // CAPV uses the machine's thumbprint alone.
        let mut alone = infra.cloned();
        alone.iter_mut().for_each(|infra| infra.spec.thumbprint = None);
        if own.zip(infra.and_then(|it| it.spec.thumbprint.as_deref())).is_some_and(|(own, clusters)| own != clusters)
            && self.log_in(server, &[own], AccountOf::Cluster(alone.as_ref())).await.is_err()
        {
            let what = "the VSphereCluster's no longer stands in for this outdated one";
            self.findings.push(Provider::Capv.finding(subject, &format!("{path}.thumbprint"), what));
        }
        for zone in zones {
            let remote = zone.as_ref().zip(infra).map(|(it, infra)| (&it.zone, AccountOf::zone(&it.zone, infra)));
            let session = match remote.filter(|(_, account)| account.identity().is_some()) {
                None => Some(session.clone()),
                Some((zone, account)) => {
                    let server = zone.spec.server.as_deref().unwrap_or_default();
                    self.log_in_for(subject, path, server, zones::thumbprint(zone), account).await?
                }
            };
            if let Some(session) = &session {
                self.rehearse(Rehearsal { session, subject, path, infra, zone: zone.as_ref() }, spec.clone()).await;
            }
        }
        Ok(())
    }

    /// The tags and custom attributes that an object of any kind asks for by annotation.
    pub async fn annotations(&mut self, subject: &Subject) -> Result<()> {
        for (field, name, list) in annotations::entries(subject, "annotations") {
            if ![TAGS, CUSTOM_ATTRIBUTES].contains(&name) || text(list).trim().is_empty() {
                continue;
            }
            let Some(infra) = machines::cluster_of(self.sources, subject, &CloneSpec::default()).await? else {
                self.add(subject, Code::NotChecked, &field, "not checked: nothing says which VSphereCluster it is for");
                continue;
            };
            let account = AccountOf::Cluster(Some(&infra));
            let Some(session) = self.log_in_for(subject, &field, &infra.spec.server, None, account).await? else {
                continue;
            };
            let mut errors = Vec::new();
            if name == TAGS {
                for (category, name) in parse_tags(text(list)).into_iter().flatten() {
                    errors.extend(session.tag_id(category, name).await.err());
                }
            } else {
                for (name, _) in parse_attributes(text(list)).into_iter().flatten() {
                    errors.extend(session.attribute_key(&name).await.err());
                }
            }
            errors.iter().for_each(|error| self.add(subject, code_of(error), &field, error.to_string()));
        }
        Ok(())
    }
}

/// For a failure after the login.
pub fn code_of(error: &Error) -> Code {
    match error {
        Error::Unreachable { .. } => Code::Unreachable,
        Error::LoginRejected { .. } => Code::LoginFailed,
        _ if error.is_not_found() => Code::NotInVcenter,
        _ => Code::CannotClone,
    }
}

/// The code, the field under a spec that is at fault, and the message.
fn explain(error: LoginError) -> Result<(Code, String, String)> {
    let (code, field, message) = match error {
        LoginError::Kube(error) => return Err(error),
        LoginError::NoAccount(problem) => (Code::LoginFailed, "identityRef", problem),
        LoginError::ServerNotListed(problem) => (Code::LoginFailed, "server", problem),
        LoginError::VCenter(error, source) => match &error {
            Error::Untrusted { fingerprint, .. } => {
                let ways = source.ways_to_trust(fingerprint);
                (
                    Code::Untrusted,
                    "thumbprint",
                    format!("{error}. {ways}. CAPV may accept it; after a swap to capv-rs, it is refused"),
                )
            }
            Error::LoginRejected { .. } => (Code::LoginFailed, "identityRef", error.to_string()),
            Error::Invalid { field, .. } => return Ok((Code::InvalidValue, field.clone(), error.to_string())),
            Error::Unreachable { .. } => (Code::Unreachable, "server", error.to_string()),
            _ => (Code::LoginFailed, "server", error.to_string()),
        },
    };
    Ok((code, field.to_owned(), message))
}
