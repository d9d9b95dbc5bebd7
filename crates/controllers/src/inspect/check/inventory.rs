//! What vCenter says of the objects: trust, the login, each name, and the sizes of disks.

use std::collections::HashMap;

use capv_api::capi::Cluster;
use capv_api::names::label;
use capv_api::{
    CloneSpec, VSphereCluster, VSphereDeploymentZone, VSphereDeploymentZoneStatus, VSphereFailureDomain,
    VSphereMachineSpec, defaults, near_miss,
};
use capv_runtime::ownership::{is_to, references};
use capv_runtime::{Key, Object, Result};
use capv_vsphere::{CloneRequest, Error, Kind, Session, Verification};
use kube::core::ObjectMeta;

use super::logins::Logins;
use super::swap::{TO_CAPV, TO_CAPV_RS};
use super::{Finding, Severity, Sources, Subject};
use crate::halt::{Flow, Halt};
use crate::inspect::Scope;
use crate::machine::Zone;
use crate::vm::request;
use crate::{cluster, vcenter, zone};

pub struct Checker<'a> {
    sources: &'a Sources<'a>,
    logins: Logins<'a>,
    /// Every path of a kind, by server.
    paths: HashMap<(String, Kind), Vec<String>>,
    findings: Vec<Finding>,
}

impl<'a> Checker<'a> {
    pub fn new(sources: &'a Sources<'a>, scope: &'a Scope) -> Self {
        Self { sources, logins: Logins::new(sources, scope), paths: HashMap::new(), findings: Vec::new() }
    }

    pub async fn finish(self) -> Vec<Finding> {
        self.logins.close().await;
        self.findings
    }

    fn add(&mut self, subject: &Subject, severity: Severity, field: &str, message: impl Into<String>) {
        let finding = subject.finding(severity, field, message);
        if !self.findings.contains(&finding) {
            self.findings.push(finding);
        }
    }

    /// Turns a failed login into a finding on the field under `spec` that is at fault.
    fn logged_in<T>(&mut self, subject: &Subject, spec: &str, severity: Severity, login: Flow<T>) -> Result<Option<T>> {
        let (field, message) = match login {
            Ok(session) => return Ok(Some(session)),
            Err(Halt::Kube(error)) => return Err(error),
            Err(Halt::With(_)) => return Ok(None),
            Err(Halt::NoAccount(problem)) => ("identityRef".to_owned(), problem),
            Err(Halt::VCenter(error)) => match &error {
                Error::Untrusted { fingerprint, .. } => {
                    let ways = vcenter::ways_to_trust(fingerprint, &self.logins.source(subject.read().as_ref()));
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
        let login = self.logins.log_in(&infra.spec.server, &[infra.spec.thumbprint.as_deref()], Some(infra)).await;
        let Some((session, bundled)) = self.logged_in(subject, "spec", Severity::Error, login)? else { return Ok(()) };
        let message = match session.verification() {
            Verification::Unverified { fingerprint } => {
                format!(
                    "nothing vouches for vCenter; {TO_CAPV_RS} its manifests refuse that. {}",
                    vcenter::ways_to_trust(&fingerprint, &self.logins.source(Some(infra)))
                )
            }
            Verification::TrustedCa if bundled => {
                format!("{TO_CAPV} CA bundles are not read, and without a thumbprint vCenter is not verified")
            }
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
        let infra =
            self.sources.given::<VSphereCluster>().map(|(_, infra)| infra).find(|infra| cluster::selects(infra, zone));
        let pin = infra.as_ref().and_then(|infra| infra.spec.thumbprint.as_deref());
        let login = self.logins.log_in(zone.spec.server.as_deref().unwrap_or_default(), &[pin], infra.as_ref()).await;
        let Some((session, _)) = self.logged_in(subject, "spec", Severity::Note, login)? else { return Ok(()) };
        let Err((_, whose, error)) =
            zone::check(&session, &zone.spec, &domain.spec, &mut VSphereDeploymentZoneStatus::default()).await
        else {
            return Ok(());
        };
        let given =
            self.sources.given::<VSphereFailureDomain>().find(|(it, _)| it.key.name == *named && whose != "spec.");
        match given {
            None if whose != "spec." => {
                self.add(subject, Severity::Error, "spec.failureDomain", format!("{whose}{error}"))
            }
            _ => self.refused(&session, given.map_or(subject, |(domain, _)| domain), "spec", error).await,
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
        let in_class = |class: &Subject| {
            class.kind == "ClusterClass"
                && class.value["spec"].to_string().contains(&format!("\"{}\"", subject.key.name))
        };
        if references(meta).iter().any(|owner| owner.kind == "ClusterClass")
            || self.sources.subjects.iter().any(in_class)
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
        let pins =
            [spec.clone.thumbprint.as_deref(), infra.as_ref().and_then(|infra| infra.spec.thumbprint.as_deref())];
        let login = self.logins.log_in(&server, &pins, infra.as_ref()).await;
        let Some((session, _)) = self.logged_in(subject, path, Severity::Note, login)? else { return Ok(()) };
        if matches!(pins, [Some(own), Some(clusters)] if own != clusters)
            && self.logins.log_in(&server, &pins[..1], infra.as_ref()).await.is_err()
        {
            let message = format!("it is outdated; {TO_CAPV} the VSphereCluster's no longer stands in for it");
            self.add(subject, Severity::Warning, &format!("{path}.thumbprint"), message);
        }

        let mut places = Vec::new();
        for zone in self.sources.list::<VSphereDeploymentZone>(None, None).await? {
            if infra.as_ref().is_some_and(|infra| cluster::selects(infra, &zone))
                && let Some(domain) =
                    self.sources.get::<VSphereFailureDomain>(&Key::cluster_scoped(&zone.spec.failure_domain)).await?
            {
                let (mut placed, narrow) = (spec.clone.clone(), domain.spec.topology.compute_cluster.clone());
                Zone { zone: zone.into(), domain: domain.into() }.place(&mut placed);
                places.push((placed, narrow.unwrap_or_default()));
            }
        }
        if places.is_empty() {
            places.push((spec.clone, String::new()));
        }
        for (placed, compute_cluster) in places {
            match request::clone(&placed) {
                Ok(request) => {
                    self.rehearse(
                        &session,
                        subject,
                        path,
                        CloneRequest { name: subject.key.name.clone(), compute_cluster, ..request },
                    )
                    .await
                }
                Err(error) => self.refused(&session, subject, path, error).await,
            }
        }
        Ok(())
    }

    /// The VSphereCluster of the Cluster that the object is labelled with or owned by, else one with its server.
    async fn cluster_of(
        &self,
        subject: &Subject,
        meta: &ObjectMeta,
        spec: &CloneSpec,
    ) -> Result<Option<VSphereCluster>> {
        let mut clusters = self.sources.list::<VSphereCluster>(subject.key.scope(), None).await?;
        let owner = references(meta).iter().find(|owner| is_to::<Cluster>(owner)).map(|owner| &owner.name);
        let name =
            meta.labels.as_ref().and_then(|labels| labels.get(label::CLUSTER_NAME)).or(owner).map(String::as_str);
        let is_given =
            |infra: &VSphereCluster| self.sources.given::<VSphereCluster>().any(|(it, _)| it.key == infra.key());
        let hints: [&dyn Fn(&VSphereCluster) -> bool; 3] = [
            &|infra| {
                name.is_some() && [infra.label(label::CLUSTER_NAME), infra.metadata.name.as_deref()].contains(&name)
            },
            &|infra| spec.server.as_ref() == Some(&infra.spec.server),
            &is_given,
        ];
        for hint in hints {
            if clusters.iter().any(hint) {
                clusters.retain(hint);
            }
        }
        let one_server = clusters.iter().all(|infra| infra.spec.server == clusters[0].spec.server);
        Ok(clusters.into_iter().next().filter(|_| one_server))
    }

    /// Each name on its own, so that one run shows every slip; then the clone as a whole.
    async fn rehearse(&mut self, session: &Session, subject: &Subject, path: &str, request: CloneRequest) {
        let networks = request
            .nics
            .iter()
            .enumerate()
            .map(|(at, nic)| (format!("network.devices[{at}].networkName"), &nic.network_name));
        let fields = [
            ("template", &request.template),
            ("folder", &request.folder),
            ("resourcePool", &request.resource_pool),
            ("datastore", &request.datastore),
        ];
        let mut resolved = true;
        for (field, text) in fields
            .map(|(field, text)| (field.to_owned(), text))
            .into_iter()
            .chain(networks)
            .filter(|(_, text)| !text.is_empty())
        {
            let Some(kind) = kind_of(&field) else { continue };
            if let Err(error) =
                session.lookup_in(kind, &request.datacenter, text, &field, &request.compute_cluster).await
            {
                self.refused(session, subject, path, error).await;
                resolved = false;
            }
        }
        if resolved {
            match session.prepare_clone(&request).await {
                Err(error) => self.refused(session, subject, path, error).await,
                Ok(prepared) if prepared.ignored_disk_sizes => {
                    let message = "a linked clone keeps the template's disk sizes; set cloneMode to fullClone";
                    self.add(subject, Severity::Warning, &format!("{path}.diskGiB"), message);
                }
                Ok(_) => {}
            }
        }
    }

    async fn refused(&mut self, session: &Session, subject: &Subject, path: &str, error: Error) {
        let Error::Invalid { field, value, .. } = &error else {
            return self.add(subject, Severity::Error, path, error.to_string());
        };
        let mut message = error.to_string().strip_prefix(field).unwrap_or_default().trim_start().to_owned();
        if let Some(kind) = kind_of(field).filter(|_| error.is_not_found()) {
            let key = (session.server().to_owned(), kind);
            if !self.paths.contains_key(&key) {
                self.paths.insert(key.clone(), session.paths(kind).await.unwrap_or_default());
            }
            message.extend(meant(value, &self.paths[&key]).map(|meant| format!("; did you mean {meant:?}?")));
        } else if field == "snapshot" {
            message.push_str(". CAPV makes a full clone instead");
        }
        self.add(subject, Severity::Error, &format!("{path}.{field}"), message);
    }
}

fn kind_of(field: &str) -> Option<Kind> {
    Some(match field.rsplit('.').next()?.split('[').next()? {
        "datacenter" => Kind::Datacenter,
        "template" => Kind::VirtualMachine,
        "folder" => Kind::Folder,
        "resourcePool" => Kind::ResourcePool,
        "datastore" => Kind::Datastore,
        "networkName" | "networks" => Kind::Network,
        "computeCluster" => Kind::ComputeCluster,
        _ => return None,
    })
}

/// The path of the object whose name is nearest to the last part of `text`, and among equals the nearest path.
fn meant<'a>(text: &str, paths: &'a [String]) -> Option<&'a str> {
    let last = |path: &'a str| path.rsplit('/').next().unwrap_or(path);
    let name = near_miss(text.trim_end_matches('/').rsplit('/').next()?, paths.iter().map(|path| last(path)))?;
    let named = || paths.iter().map(String::as_str).filter(|path| last(path) == name);
    near_miss(text, named()).or_else(|| named().min())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slip_of_case_letter_or_folder_is_recognised() {
        let paths = ["/dc1/vm/images/ubuntu-2404", "/dc2/vm/images/ubuntu-2404", "/dc1/vm/flatcar"].map(String::from);
        assert_eq!(meant("Flatcar", &paths), Some("/dc1/vm/flatcar"));
        assert_eq!(meant("/dc2/vm/image/ubunut-2404", &paths), Some("/dc2/vm/images/ubuntu-2404"));
        assert_eq!(meant("windows", &paths), None);
    }
}
