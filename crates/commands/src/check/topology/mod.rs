//! Works out the VSphereCluster and the machine templates that a ClusterClass would make of a Cluster, so that they can
//! be checked like any others.

mod budget;
mod patches;
mod variables;

use budget::{Budget, SPENT};
use capv_api::names::{GROUP, label};
use capv_api::{Kind, conversion};
use capv_runtime::{Key, Result};
use patches::Role;
use serde_json::{Value, json};
use variables::{Definitions, Variables};

use super::finding::{Code, Finding};
use super::references;
use super::sources::Sources;
use super::subject::{Origin, Subject, at, items, text};

const CORE: &str = "cluster.x-k8s.io";

/// A part of the Cluster for which one of our templates is patched.
struct Part<'a> {
    role: Role<'a>,
    /// Its field in the Cluster, and what is there.
    place: String,
    asked: &'a Value,
    /// The class's reference to the template.
    template: &'a Value,
}

/// The value at the first of the paths that has one. Most differ between v1beta2 and v1beta1.
fn either<'a>(value: &'a Value, paths: [&str; 2]) -> &'a Value {
    paths.iter().map(|path| at(value, path)).find(|found| !found.is_null()).unwrap_or(&Value::Null)
}

/// What the Clusters among the subjects would be given.
pub async fn expand_all(
    sources: &Sources<'_>,
    subjects: &[Subject],
    findings: &mut Vec<Finding>,
) -> Result<Vec<Subject>> {
    let (budget, mut made) = (Budget::default(), Vec::new());
    for subject in subjects {
        made.extend(expand(sources, subject, &budget, findings).await?);
        if budget.is_spent() {
            findings.push(subject.finding(Code::InvalidValue, "spec.topology", SPENT));
            break;
        }
    }
    Ok(made)
}

async fn expand(
    sources: &Sources<'_>,
    cluster: &Subject,
    budget: &Budget,
    findings: &mut Vec<Finding>,
) -> Result<Vec<Subject>> {
    let topology = &cluster.value["spec"]["topology"];
    if cluster.kind != "Cluster" || cluster.group() != CORE || topology.is_null() {
        return Ok(Vec::new());
    }
    let namespace =
        either(topology, ["classRef.namespace", "classNamespace"]).as_str().unwrap_or(&cluster.key.namespace);
    let key = Key::new(namespace, text(either(topology, ["classRef.name", "class"])));
    let Some(class) = sources.value(CORE, "ClusterClass", &key).await? else {
        findings.extend(references::exists(sources, cluster, "spec.topology", CORE, "ClusterClass", &key).await?);
        return Ok(Vec::new());
    };
    budget.read(&class);
    let infrastructure = either(&class["spec"]["infrastructure"], ["templateRef", "ref"]);
    if infrastructure["kind"] != "VSphereClusterTemplate" {
        return Ok(Vec::new());
    }
    if items(&class["spec"]["patches"]).iter().any(|patch| !patch["external"].is_null()) {
        findings.push(cluster.finding(
            Code::NotChecked,
            "spec.topology",
            "not checked: an extension patches its class",
        ));
        return Ok(Vec::new());
    }
    let definitions = Definitions::of(&class, budget);
    let shared = definitions.read(cluster, findings);
    let mut made = Vec::new();
    for part in parts(cluster, &class, infrastructure, findings) {
        if !(budget.read(&class["spec"]["patches"]) && shared.values.values().all(|value| budget.read(value))) {
            break;
        }
        let (overrides, zone) = (format!("{}.variables.overrides", part.place), text(&part.asked["failureDomain"]));
        let mut variables = definitions.overridden(
            shared.clone(),
            cluster,
            &overrides,
            at(part.asked, "variables.overrides"),
            findings,
        );
        variables.values.insert("builtin".to_owned(), builtins(cluster, &key, &part));
        findings.extend(references::zone(sources, cluster, &format!("{}.failureDomain", part.place), zone).await?);

        let (kind, template) = (text(&part.template["kind"]), Key::new(namespace, text(&part.template["name"])));
        let Some(template) = sources.value(GROUP, kind, &template).await? else {
            findings.extend(references::exists(sources, cluster, &part.place, GROUP, kind, &template).await?);
            continue;
        };
        match make(cluster, &class, &part, &variables, template, budget) {
            Ok(subject) => made.push(subject),
            Err(why) => findings.push(cluster.finding(Code::NotChecked, &part.place, format!("not checked: {why}"))),
        }
    }
    Ok(made)
}

fn parts<'a>(
    cluster: &'a Subject,
    class: &'a Value,
    infrastructure: &'a Value,
    findings: &mut Vec<Finding>,
) -> Vec<Part<'a>> {
    let topology = &cluster.value["spec"]["topology"];
    let control_plane = either(at(class, "spec.controlPlane.machineInfrastructure"), ["templateRef", "ref"]);
    let mut parts = vec![
        Part { role: Role::Cluster, place: "spec.topology".to_owned(), asked: &Value::Null, template: infrastructure },
        Part {
            role: Role::ControlPlane,
            place: "spec.topology.controlPlane".to_owned(),
            asked: &topology["controlPlane"],
            template: control_plane,
        },
    ];
    for (index, pool) in items(at(topology, "workers.machineDeployments")).iter().enumerate() {
        let (place, name) = (format!("spec.topology.workers.machineDeployments[{index}]"), text(&pool["class"]));
        match items(at(class, "spec.workers.machineDeployments")).iter().find(|it| it["class"] == name) {
            Some(worker) => {
                let template = either(worker, ["infrastructure.templateRef", "template.infrastructure.ref"]);
                parts.push(Part { role: Role::Worker(name), place, asked: pool, template });
            }
            None => {
                let message = format!("the ClusterClass has no worker class {name:?}");
                findings.push(cluster.finding(Code::InvalidValue, &format!("{place}.class"), message));
            }
        }
    }
    parts.retain(|part| Kind::named(text(&part.template["kind"])).is_some_and(Kind::is_template));
    parts
}

/// Those of Cluster API's own variables that are known before anything is created.
fn builtins(cluster: &Subject, class: &Key, part: &Part<'_>) -> Value {
    let (Key { namespace, name }, version) = (&cluster.key, at(&cluster.value, "spec.topology.version"));
    let topology = json!({"version": version, "class": class.name, "classRef": {"name": class.name, "namespace": class.namespace}});
    let mut all = json!({"cluster": {"name": name, "namespace": namespace, "topology": topology}});
    let mut own = json!({"version": version, "replicas": part.asked["replicas"]});
    match part.role {
        Role::Cluster => {}
        Role::ControlPlane => all["controlPlane"] = own,
        Role::Worker(class) => {
            (own["class"], own["topologyName"]) = (class.into(), part.asked["name"].clone());
            all["machineDeployment"] = own;
        }
    }
    all
}

fn make(
    cluster: &Subject,
    class: &Value,
    part: &Part<'_>,
    variables: &Variables,
    template: Value,
    budget: &Budget,
) -> Result<Subject, String> {
    budget.keep(&template);
    let api_version = text(&part.template["apiVersion"]);
    let mut template = conversion::convert(template, api_version).map_err(|error| error.to_string())?;
    let mut copied = patches::apply(class, part.role, variables, &mut template, budget)?;
    let (kind, spec) = match part.role {
        Role::Cluster => {
            copied.iter_mut().for_each(|(field, _)| *field = field.replacen("spec.template.", "", 1));
            ("VSphereCluster", at(&template, "spec.template.spec"))
        }
        _ => ("VSphereMachineTemplate", &template["spec"]),
    };
    // Cluster API adds random letters. These keep it apart from the templates of the class.
    let name = format!("{}-topology", cluster.key.name);
    let mut metadata = json!({"name": name, "labels": {label::CLUSTER_NAME: cluster.key.name}});
    if let (Role::Cluster, Value::Object(annotations)) =
        (part.role, at(&template, "spec.template.metadata.annotations"))
    {
        metadata["annotations"] = annotations.clone().into();
    }
    let object = json!({"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec});
    let control_plane = text(&either(&class["spec"]["controlPlane"], ["templateRef", "ref"])["kind"]);
    let origin = Origin {
        cluster: cluster.key.clone(),
        place: part.place.clone(),
        copied,
        control_plane: control_plane.trim_end_matches("Template").to_owned(),
        zone: part.asked["failureDomain"].as_str().map(str::to_owned),
    };
    Ok(Subject { origin: Some(origin), ..Subject::new(cluster.index, object, &cluster.key.namespace) })
}
