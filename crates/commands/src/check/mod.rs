//! Holds manifests, or live objects, against the schema, the admission rules and vCenter, before anything is created.

mod annotations;
pub(crate) mod directory;
mod edits;
mod finding;
mod installer;
mod inventory;
mod machines;
mod references;
mod rehearsal;
pub(crate) mod rules;
pub(crate) mod sources;
pub(crate) mod subject;
mod swap;
mod topology;
mod usable;
mod zone_choice;

use std::collections::HashSet;

use capv_api::names::GROUP;
use capv_api::{KINDS, VSphereCluster, VSphereDeploymentZone};
use capv_runtime::client::Kube;
use capv_runtime::{Key, Result};
pub use finding::{Code, Finding, Severity};
use inventory::Checker;
use machines::Machines;
use serde_json::Value;
use sources::Sources;
use subject::Subject;
pub use subject::is_encrypted;
pub use swap::Provider;

use crate::{Progress, Scope};

pub struct Options<'a> {
    /// For objects that name none.
    pub namespace: &'a str,
    pub kube: Option<&'a Kube>,
    pub scope: &'a Scope,
    /// The objects are the management cluster's own, and not manifests.
    pub are_live: bool,
    pub asks_vcenter: bool,
    /// Also report what would behave differently under this provider.
    pub swap_to: Option<Provider>,
    pub progress: Progress<'a>,
}

/// Our objects in the scope, and the cluster-scoped ones.
pub async fn live_objects(kube: &Kube, scope: &Scope) -> Result<Vec<Value>> {
    let mut objects = Vec::new();
    for kind in &KINDS {
        let within =
            scope.namespace.as_ref().filter(|_| kind.is_namespaced()).map(|name| format!("/namespaces/{name}"));
        objects.extend(
            kube.list_path(&format!("/apis/{GROUP}/v1beta2{}/{}", within.unwrap_or_default(), kind.plural), None)
                .await?,
        );
    }
    Ok(objects)
}

/// The findings are in the order of their objects.
pub async fn run(objects: Vec<Value>, options: &Options<'_>) -> Result<Vec<Finding>> {
    let mut findings = Vec::new();
    let subjects = admitted(objects, options, &mut findings).await?;
    let sources = Sources::new(&subjects, options.kube);
    let mut machines = Machines::new(&subjects, &sources);
    let mut vcenter = options.asks_vcenter.then(|| Checker::new(&subjects, &sources, options.scope));
    for subject in subjects.iter().filter(|subject| !is_encrypted(&subject.value)) {
        (options.progress)(&format!("Checking {} {}", subject.kind, subject.key));
        findings.extend(annotations::check(subject));
        findings.extend(swap::differences(subject));
        findings.extend(references::of_core(&sources, subject).await?);
        if !options.are_live {
            findings.extend(edits::check(&sources, subject).await?);
        }
        let (infra, zone) = (subject.read::<VSphereCluster>(), subject.read::<VSphereDeploymentZone>());
        if let Some(infra) = &infra {
            findings.extend(references::of_cluster(&sources, subject, infra).await?);
        }
        if let Some(zone) = &zone {
            let (field, key) = ("spec.failureDomain", Key::cluster_scoped(&zone.spec.failure_domain));
            findings.extend(references::exists(&sources, subject, field, GROUP, "VSphereFailureDomain", &key).await?);
            findings.extend(references::identity(&sources, subject, zone).await?);
        }
        let machine = machines.check(subject, &mut findings).await?;

        let Some(vcenter) = &mut vcenter else { continue };
        vcenter.annotations(subject).await?;
        match (infra, zone, machine) {
            (Some(infra), ..) => vcenter.cluster(subject, &infra).await?,
            (_, Some(zone), _) => vcenter.zone(subject, &zone).await?,
            (.., Some(machine)) => vcenter.machine(subject, &machine).await?,
            _ => {}
        }
    }
    if let Some(vcenter) = vcenter {
        findings.extend(vcenter.finish().await);
    }
    findings.extend(swap::shared_secrets(&subjects, &sources).await?);
    findings.extend(about_the_whole(options).await?);

    let unasked = [Provider::Capv, Provider::CapvRs].map(|it| (Some(it) != options.swap_to).then(|| it.code()));
    // Each zone, and each pool of a topology, may find the same again.
    let mut seen = HashSet::new();
    findings.retain(|finding| !unasked.contains(&Some(finding.code)) && seen.insert(finding.clone()));
    findings.sort_by_key(|finding| finding.index);
    Ok(findings)
}

/// The objects that are worth a closer look, and what their ClusterClasses would make of them.
async fn admitted(objects: Vec<Value>, options: &Options<'_>, findings: &mut Vec<Finding>) -> Result<Vec<Subject>> {
    let given = objects.into_iter().enumerate().map(|(index, object)| Subject::new(index, object, options.namespace));
    let mut subjects: Vec<_> = given.filter_map(|subject| rules::admit(subject, findings)).collect();
    let made = topology::expand_all(&Sources::new(&subjects, options.kube), &subjects, findings).await?;
    subjects.extend(made.into_iter().filter_map(|subject| rules::admit(subject, findings)));
    Ok(subjects)
}

async fn about_the_whole(options: &Options<'_>) -> Result<Option<Finding>> {
    let unchecked = match options.kube {
        Some(kube) if options.are_live || options.swap_to.is_some() => {
            return installer::check(kube, &options.scope.provider_namespace, options.swap_to.is_some()).await;
        }
        Some(_) => return Ok(None),
        None if options.asks_vcenter => "edits of immutable objects, since there is no management cluster",
        None => "anything in vCenter, or edits of immutable objects, because of --offline",
    };
    Ok(Some(Finding::general(Code::NotChecked, format!("not checked: {unchecked}"))))
}
