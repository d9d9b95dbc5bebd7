//! Holds manifests, or live objects, against the schema, the admission rules and vCenter, before anything is created.

mod inventory;
mod logins;
mod rules;
mod swap;

use capv_api::names::GROUP;
use capv_api::{KINDS, VSphereCluster, VSphereDeploymentZone, VSphereMachine, VSphereMachineTemplate};
use capv_runtime::client::Kube;
use capv_runtime::metrics::Metrics;
use capv_runtime::{Error, Key, Object, Result};
use serde::Serialize;
use serde_json::Value;

use super::{Progress, Scope};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// It would be refused, or no VM would come of it.
    Error,
    /// It works, but not as it seems to, or differently after a swap.
    Warning,
    /// Something could not be checked.
    Note,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Finding {
    /// The object's place among those given.
    #[serde(skip)]
    pub index: usize,
    pub severity: Severity,
    /// Such as `VSphereCluster team/demo`.
    pub object: String,
    pub field: String,
    pub message: String,
}

/// One of the objects given, in v1beta2 and with defaults if it is ours and passes the schema.
struct Subject {
    index: usize,
    key: Key,
    kind: String,
    is_ours: bool,
    value: Value,
}

impl Subject {
    fn finding(&self, severity: Severity, field: &str, message: impl Into<String>) -> Finding {
        Finding {
            index: self.index,
            severity,
            object: format!("{} {}", self.kind, self.key),
            field: field.to_owned(),
            message: message.into(),
        }
    }

    fn read<K: Object>(&self) -> Option<K> {
        let group = self.value["apiVersion"].as_str()?.rsplit_once('/').map_or("", |(group, _)| group);
        (self.kind == K::kind(&()) && group == K::group(&()))
            .then(|| serde_json::from_value(self.value.clone()).ok())?
    }
}

/// The objects given, and behind them the management cluster, if there is one.
struct Sources<'a> {
    subjects: &'a [Subject],
    kube: Option<&'a Kube>,
}

impl Sources<'_> {
    fn given<K: Object>(&self) -> impl Iterator<Item = (&Subject, K)> {
        self.subjects.iter().filter_map(|subject| Some((subject, subject.read::<K>()?)))
    }

    async fn get<K: Object>(&self, key: &Key) -> Result<Option<K>> {
        match (self.given::<K>().filter(|(subject, _)| subject.key == *key).last(), self.kube) {
            (Some((_, object)), _) => Ok(Some(object)),
            (None, Some(kube)) => kube.get(key).await,
            (None, None) => Ok(None),
        }
    }

    /// Those given first. `label` is one that they must carry.
    async fn list<K: Object>(&self, namespace: Option<&str>, label: Option<&str>) -> Result<Vec<K>> {
        let selected = |object: &K| {
            object.meta().namespace.as_deref() == namespace && label.is_none_or(|it| object.label(it).is_some())
        };
        let mut objects: Vec<K> = self.given::<K>().map(|(_, object)| object).filter(selected).collect();
        if let Some(kube) = self.kube {
            let live = kube.list_path(&K::url_path(&(), namespace), label).await?;
            let live: Vec<K> = live
                .iter()
                .filter_map(|it| K::deserialize(it).ok())
                .filter(|it| objects.iter().all(|given| given.key() != it.key()))
                .collect();
            objects.extend(live);
        }
        Ok(objects)
    }
}

/// A client for [`live_objects`] and [`run`].
pub fn connect(config: kube::Config) -> Result<Kube> {
    Kube::new(config, (100.0, 200), Metrics::default())
        .map_err(|error| Error::Failed { action: "connect".to_owned(), cause: error.to_string() })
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
    let sources = Sources { subjects: &subjects, kube };
    for subject in subjects.iter().filter(|subject| subject.is_ours) {
        findings.extend(swap::differences(subject, &sources).await?);
    }
    if vcenter {
        let mut checker = inventory::Checker::new(&sources, scope);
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
