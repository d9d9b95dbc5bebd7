//! Finds the cluster and the zones of each machine or template, and checks what needs no vCenter.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};

use capv_api::names::annotation::{NO_GUEST_TOOLS, is_on};
use capv_api::names::label;
use capv_api::{
    CloneSpec, VSphereCluster, VSphereDeploymentZone, VSphereFailureDomain, VSphereMachine, VSphereMachineTemplate,
    defaults,
};
use capv_controllers::cache::zones::{Zone, selects};
use capv_runtime::{Key, Object, Result};
use serde_json::Value;

use super::finding::{Code, Finding};
use super::sources::Sources;
use super::subject::{Subject, items};
use super::zone_choice::ZoneChoices;
use super::{annotations, references, usable};

/// What a VM would be cloned from.
pub struct Machine {
    /// The subject's field that has the spec.
    pub path: &'static str,
    pub spec: CloneSpec,
    pub infra: Option<VSphereCluster>,
    /// Each place where it may go. `None` is outside any zone.
    pub zones: Vec<Option<Zone>>,
}

pub struct Machines<'a> {
    sources: &'a Sources<'a>,
    /// Every text in the specs of the ClusterClasses given, among which are the names of their templates.
    class_texts: HashSet<&'a str>,
    /// By namespace.
    zone_choices: HashMap<String, ZoneChoices>,
}

impl<'a> Machines<'a> {
    pub fn new(subjects: &'a [Subject], sources: &'a Sources<'a>) -> Self {
        let classes = subjects.iter().filter(|subject| subject.kind == "ClusterClass");
        let class_texts = classes.flat_map(|class| texts(&class.value["spec"])).collect();
        Self { sources, class_texts, zone_choices: HashMap::new() }
    }

    /// `None` unless a VM is yet to be cloned from the subject as it stands.
    pub async fn check(&mut self, subject: &Subject, findings: &mut Vec<Finding>) -> Result<Option<Machine>> {
        let template = subject.read::<VSphereMachineTemplate>().map(|it| ("spec.template.spec", it.spec.template.spec));
        let machine =
            || subject.read::<VSphereMachine>().filter(|it| it.spec.provider_id.is_none()).map(|it| ("spec", it.spec));
        let Some((path, mut spec)) = template.or_else(machine) else { return Ok(None) };
        let is_of_class =
            owner(subject, "ClusterClass").is_some() || self.class_texts.contains(subject.key.name.as_str());
        if is_of_class && subject.origin.is_none() {
            let message = "a ClusterClass patches it, so it is checked only as part of the Clusters of that class";
            findings.push(subject.finding(Code::NotChecked, path, message));
            return Ok(None);
        }
        defaults::machine(&mut spec);
        let (spec, sources) = (spec.clone, self.sources);
        let infra = cluster_of(sources, subject, &spec).await?;
        let mut zones = self.zones(subject, infra.as_ref()).await?;
        // A zone may supply the addresses. The VSphereCluster's own finding says that its zones are unknown.
        let has_unknown_zones =
            zones.is_empty() && infra.as_ref().is_some_and(|it| it.spec.failure_domain_selector.is_some());
        if zones.is_empty() {
            zones.push(None);
        }
        findings.extend(usable::cpus(subject, path, &spec));
        for zone in &zones {
            let mut placed = spec.clone();
            zone.iter().for_each(|zone| zone.place(&mut placed));
            findings.extend(usable::addresses(subject, path, &placed).filter(|_| !has_unknown_zones));
            if is_on(annotations::asked(subject, infra.as_ref(), NO_GUEST_TOOLS)) {
                findings.extend(usable::without_tools(subject, path, &placed));
            }
            findings.extend(references::pools(sources, subject, path, &placed).await?);
        }
        Ok(Some(Machine { path, spec, infra, zones }))
    }

    async fn zones(&mut self, subject: &Subject, infra: Option<&VSphereCluster>) -> Result<Vec<Option<Zone>>> {
        let (sources, mut zones) = (self.sources, Vec::new());
        for zone in sources.list::<VSphereDeploymentZone>(None, None).await?.iter() {
            if infra.is_some_and(|infra| selects(infra, zone))
                && self.may_go_to(subject, &zone.key().name).await?
                && let Some(domain) =
                    sources.get::<VSphereFailureDomain>(&Key::cluster_scoped(&zone.spec.failure_domain)).await?
            {
                zones.push(Some(Zone { zone: zone.clone().into(), domain: domain.into() }));
            }
        }
        Ok(zones)
    }

    async fn may_go_to(&mut self, subject: &Subject, zone: &str) -> Result<bool> {
        let choices = match self.zone_choices.entry(subject.key.namespace.clone()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(unread) => unread.insert(ZoneChoices::read(self.sources, &subject.key.namespace).await?),
        };
        Ok(choices.may_go_to(subject, zone))
    }
}

/// The name of the subject's owner of this kind.
fn owner<'a>(subject: &'a Subject, kind: &str) -> Option<&'a str> {
    items(&subject.value["metadata"]["ownerReferences"]).iter().find(|owner| owner["kind"] == kind)?["name"].as_str()
}

/// The VSphereCluster of the Cluster that the object is, names or is owned by, else one with its server.
pub async fn cluster_of(sources: &Sources<'_>, subject: &Subject, spec: &CloneSpec) -> Result<Option<VSphereCluster>> {
    let all = sources.list::<VSphereCluster>(subject.key.scope(), None).await?;
    let mut clusters: Vec<&VSphereCluster> = all.iter().collect();
    let name = (subject.kind == "Cluster").then_some(subject.key.name.as_str());
    let name = name.or(subject.value["metadata"]["labels"][label::CLUSTER_NAME].as_str());
    let name = name.or(subject.value["spec"]["clusterName"].as_str()).or(owner(subject, "Cluster"));
    let hints: [&dyn Fn(&VSphereCluster) -> bool; 3] = [
        &|infra| name.is_some() && [infra.label(label::CLUSTER_NAME), infra.metadata.name.as_deref()].contains(&name),
        &|infra| spec.server.as_ref() == Some(&infra.spec.server),
        &|infra| sources.given::<VSphereCluster>(&infra.key()).is_some(),
    ];
    for hint in hints {
        if clusters.iter().copied().any(hint) {
            clusters.retain(|infra| hint(infra));
        }
    }
    let one_server = clusters.iter().all(|infra| infra.spec.server == clusters[0].spec.server);
    Ok(clusters.into_iter().next().filter(|_| one_server).cloned())
}

fn texts(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter().flat_map(texts).collect(),
        Value::Object(fields) => fields.values().flat_map(texts).collect(),
        _ => Vec::new(),
    }
}
