//! What vCenter says of the objects: trust, the login, the zones and tags. `rehearsal` goes on to the clones.

use capv_api::names::annotation::TAGS;
use capv_api::names::label;
use capv_api::{
    CloneSpec, IdentityKind, VSphereCluster, VSphereClusterIdentity, VSphereDeploymentZone, VSphereFailureDomain,
};
use capv_controllers::access::{LoginError, Logins};
use capv_controllers::cache::indexes::identity_name;
use capv_controllers::cache::zones::selects;
use capv_controllers::reconcilers::shared::zone_check::{self, Culprit};
use capv_controllers::reconcilers::vm::options::parse_tags;
use capv_runtime::{Key, Object, Result};
use capv_vsphere::{Error, Session, Verification};
use k8s_openapi::api::core::v1::ConfigMap;

use super::annotations;
use super::directory::Accounts;
use super::finding::{Code, Finding};
use super::machines::{self, Machine};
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
        infra: Option<&VSphereCluster>,
    ) -> Result<Session, LoginError> {
        // A name for each login keeps them all open until the end.
        let user = format!("{server} {thumbprints:?} {:?}", infra.map(Object::key));
        self.logins.log_in(&user, server, thumbprints, infra).await
    }

    pub(super) fn add(&mut self, subject: &Subject, code: Code, field: &str, message: impl Into<String>) {
        self.findings.push(subject.finding(code, field, message));
    }

    pub async fn cluster(&mut self, subject: &Subject, infra: &VSphereCluster) -> Result<()> {
        let session = match self.log_in(&infra.spec.server, &[infra.spec.thumbprint.as_deref()], Some(infra)).await {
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
        let source = self.logins.source(Some(infra));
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

    /// Logs in for an object that borrows the account of `infra`. A failure that the VSphereCluster has too is only a note.
    async fn log_in_for(
        &mut self,
        subject: &Subject,
        path: &str,
        server: &str,
        thumbprint: Option<&str>,
        infra: Option<&VSphereCluster>,
    ) -> Result<Option<Session>> {
        let thumbprints = [thumbprint, infra.and_then(|infra| infra.spec.thumbprint.as_deref())];
        let error = match self.log_in(server, &thumbprints, infra).await {
            Ok(session) => return Ok(Some(session)),
            Err(error) => error,
        };
        let is_reported = infra
            .is_some_and(|it| it.spec.server == server && self.sources.given::<VSphereCluster>(&it.key()).is_some());
        // Without a VSphereCluster, the account and the trust are only a guess.
        let is_guess = matches!(error, LoginError::NoAccount(_)) || infra.is_none();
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
        let Some(session) = self.log_in_for(subject, "spec", server, None, infra.as_ref()).await? else {
            return Ok(());
        };
        let Err(failure) = zone_check::check(&session, &zone.spec, &domain.spec).await else { return Ok(()) };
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
        let Some(session) = self.log_in_for(subject, path, server, own, infra).await? else { return Ok(()) };
        if own.zip(infra.and_then(|it| it.spec.thumbprint.as_deref())).is_some_and(|(own, clusters)| own != clusters)
            && self.log_in(server, &[own], infra).await.is_err()
        {
            let what = "the VSphereCluster's no longer stands in for this outdated one";
            self.findings.push(Provider::Capv.finding(subject, &format!("{path}.thumbprint"), what));
        }
        for zone in zones {
            self.rehearse(&session, subject, path, spec.clone(), zone.as_ref()).await;
        }
        Ok(())
    }

    /// The tags that an object of any kind asks for by annotation.
    pub async fn named_tags(&mut self, subject: &Subject) -> Result<()> {
        for (field, _, list) in
            annotations::entries(subject, "annotations").into_iter().filter(|(_, name, _)| *name == TAGS)
        {
            let Some(infra) = machines::cluster_of(self.sources, subject, &CloneSpec::default()).await? else {
                self.add(subject, Code::NotChecked, &field, "not checked: nothing says which VSphereCluster it is for");
                continue;
            };
            let Some(session) = self.log_in_for(subject, &field, &infra.spec.server, None, Some(&infra)).await? else {
                continue;
            };
            for (category, name) in parse_tags(text(list)).into_iter().flatten() {
                if let Err(error) = session.tag_id(category, name).await {
                    self.add(subject, code_of(&error), &field, error.to_string());
                }
            }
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
