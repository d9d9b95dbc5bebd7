//! Holds manifests, or live objects, against the schema, the admission rules and vCenter, before anything is created.

pub(crate) mod directory;
mod inventory;
mod rehearsal;
pub(crate) mod rules;
pub(crate) mod sources;
pub(crate) mod subject;
mod suggest;
mod swap;
mod zone_choice;

use capv_api::names::GROUP;
use capv_api::{KINDS, VSphereCluster, VSphereDeploymentZone, VSphereMachine, VSphereMachineTemplate};
use capv_runtime::Result;
use capv_runtime::client::Kube;
use serde_json::Value;
use sources::Sources;
pub use subject::{Finding, Severity};

use crate::{Progress, Scope};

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

/// `namespace` is for objects that name none. Without `vcenter`, nothing but the objects themselves is looked at.
pub async fn run(
    objects: Vec<Value>,
    namespace: &str,
    kube: Option<&Kube>,
    scope: &Scope,
    vcenter: bool,
    progress: Progress<'_>,
) -> Result<Vec<Finding>> {
    let mut findings = Vec::new();
    let subjects: Vec<_> = objects
        .into_iter()
        .enumerate()
        .filter_map(|(index, it)| rules::admit(index, it, namespace, &mut findings))
        .collect();
    let sources = Sources::new(&subjects, kube);
    findings.extend(subjects.iter().filter(|subject| subject.is_ours).flat_map(swap::differences));
    findings.extend(swap::shared_secrets(&subjects, &sources).await?);
    if vcenter {
        let mut checker = inventory::Checker::new(&subjects, &sources, scope);
        for subject in subjects.iter().filter(|subject| subject.is_ours) {
            progress(&format!("Checking {} {}", subject.kind, subject.key));
            if let Some(infra) = subject.read::<VSphereCluster>() {
                checker.cluster(subject, &infra).await?;
            } else if let Some(zone) = subject.read::<VSphereDeploymentZone>() {
                checker.zone(subject, &zone).await?;
            } else if let Some(template) = subject.read::<VSphereMachineTemplate>() {
                checker.machine(subject, "spec.template.spec", &template.metadata, template.spec.template.spec).await?;
            } else if let Some(machine) = subject.read::<VSphereMachine>().filter(|it| it.spec.provider_id.is_none()) {
                checker.machine(subject, "spec", &machine.metadata, machine.spec).await?;
            }
        }
        findings.extend(checker.finish().await);
    }
    findings.sort_by_key(|finding| finding.index);
    Ok(findings)
}
