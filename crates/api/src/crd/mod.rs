//! The CustomResourceDefinitions, as they are written to `crds/`.

mod columns;

use serde_json::{Value, json};

use crate::names::{GROUP, label};
use crate::{KINDS, Kind, json, schema};

/// The command that rewrites the generated files.
pub const REGENERATE: &str = "cargo run -p capv-api --example crds";

/// The name and content of each file in `crds/`.
pub fn files() -> Result<Vec<(String, String)>, serde_saphyr::ser::Error> {
    let mut files: Vec<_> = KINDS.iter().map(|kind| (format!("{}.yaml", kind.plural), definition(kind))).collect();
    let kustomization = json!({
        "apiVersion": "kustomize.config.k8s.io/v1beta1",
        "kind": "Kustomization",
        "resources": files.iter().map(|(name, _)| name).collect::<Vec<_>>(),
    });
    files.push(("kustomization.yaml".into(), kustomization));
    as_yaml(files)
}

/// The name and content of each generated file in `config/templates/topology`: the types of the class's variables.
pub fn class_files() -> Result<Vec<(String, String)>, serde_saphyr::ser::Error> {
    let fields = |name| Kind::named(name).map(schema::variable_fields).unwrap_or_default();
    let (mut cluster, mut machine) = (fields("VSphereCluster"), fields("VSphereMachine"));
    // The class has an endpoint of its own, and the controller writes the others.
    for name in ["controlPlaneEndpoint", "clusterModules"] {
        json::take(&mut cluster, name);
    }
    json::take(&mut machine, "providerID");
    as_yaml(vec![("cluster-fields.yaml".into(), cluster), ("machine-fields.yaml".into(), machine)])
}

fn as_yaml(files: Vec<(String, Value)>) -> Result<Vec<(String, String)>, serde_saphyr::ser::Error> {
    let header = format!("# Generated from crates/api by `{REGENERATE}`. Do not edit.\n");
    files.into_iter().map(|(name, content)| Ok((name, header.clone() + &serde_saphyr::to_string(&content)?))).collect()
}

/// The CRD of `kind`. It has no `spec.conversion`, because where the webhook is depends on the install.
pub fn definition(kind: &Kind) -> Value {
    let mut labels = json!({
        // For each Cluster API contract, the version of ours that fulfils it.
        "cluster.x-k8s.io/v1beta1": "v1beta1",
        "cluster.x-k8s.io/v1beta2": "v1beta2",
        label::PROVIDER: "infrastructure-vsphere",
    });
    // No Cluster owns these, so `clusterctl move` would leave them behind.
    if !kind.is_namespaced() {
        labels[label::MOVE_HIERARCHY] = "".into();
    }
    let mut v1beta1 = version(kind, "v1beta1", schema::v1beta1(kind));
    json::put(&mut v1beta1, "deprecated", true.into());
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": { "name": format!("{}.{GROUP}", kind.plural), "labels": labels },
        "spec": {
            "group": GROUP,
            "names": {
                "categories": ["cluster-api"],
                "kind": kind.name,
                "listKind": format!("{}List", kind.name),
                "plural": kind.plural,
                "singular": kind.name.to_lowercase(),
            },
            "scope": if kind.is_namespaced() { "Namespaced" } else { "Cluster" },
            "versions": [v1beta1, version(kind, "v1beta2", schema::v1beta2(kind))],
        },
    })
}

fn version(kind: &Kind, name: &str, schema: Value) -> Value {
    let mut version = json!({
        "name": name,
        "served": true,
        "storage": name == "v1beta2",
        "schema": { "openAPIV3Schema": schema },
        "additionalPrinterColumns": columns::of(kind.name, name),
    });
    if kind.status.is_some() {
        json::put(&mut version, "subresources.status", json!({}));
    }
    version
}
