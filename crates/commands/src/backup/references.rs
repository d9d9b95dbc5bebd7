//! The objects that an object names in its spec. No I/O.

use capv_api::names::annotation;
use serde_json::Value;

use crate::archive::{Id, Item, kind};

/// Only a ClusterClass and an identity's Secret are followed into another namespace. Otherwise a tenant could have
/// any Secret written into a backup that an administrator makes for it.
pub fn references(item: &Item, provider_namespace: &str) -> Vec<Id> {
    let (id, mut found) = (&item.id, Vec::new());
    if id.is(kind::IDENTITY) {
        return Vec::from_iter(item.text("/spec/secretName").map(|it| Id::new(kind::SECRET, provider_namespace, it)));
    }
    if let Some(name) = item.text("/spec/topology/classRef/name").filter(|_| id.is(kind::CLUSTER)) {
        let namespace = item.text("/spec/topology/classRef/namespace").unwrap_or(&id.namespace);
        found.push(Id::new(kind::CLUSTER_CLASS, namespace, name));
    }
    if id.is(kind::ZONE) || id.is(kind::VSPHERE_VM) {
        found.extend(
            annotation::given(item.annotation(annotation::IDENTITY)).map(|name| Id::new(kind::IDENTITY, "", name)),
        );
    }
    collect(id, "spec", &item.json["spec"], &mut found);
    found
}

fn collect(from: &Id, field: &str, value: &Value, found: &mut Vec<Id>) {
    match value {
        Value::String(name) if !name.is_empty() => found.extend(match field {
            "secretName" | "dataSecretName" => Some(from.sibling(kind::SECRET, name)),
            "failureDomain" if from.is(kind::ZONE) => Some(Id::new(kind::FAILURE_DOMAIN, "", name)),
            "failureDomain" => Some(Id::new(kind::ZONE, "", name)),
            _ => None,
        }),
        Value::Array(items) => items.iter().for_each(|item| collect(from, field, item, found)),
        Value::Object(fields) => {
            found.extend(named(from, field, value));
            fields.iter().for_each(|(field, value)| collect(from, field, value, found));
        }
        _ => {}
    }
}

/// The object that a map with a `name` refers to, if it is a reference.
fn named(from: &Id, field: &str, map: &Value) -> Option<Id> {
    let name = map["name"].as_str().filter(|name| !name.is_empty())?;
    let of_version = map["apiVersion"].as_str().and_then(|it| it.split_once('/')).map(|(group, _)| group);
    let group = map["apiGroup"].as_str().or(of_version).unwrap_or_default();
    let kind = match (group, map["kind"].as_str()) {
        ("", None) if field == "secret" || field == "secretRef" => kind::SECRET,
        ("", Some(name @ ("Secret" | "ConfigMap"))) => ("", name),
        ("", Some(name)) if name == kind::IDENTITY.1 => kind::IDENTITY,
        // Kubernetes' own kinds are no part of a cluster.
        (_, Some(name)) if group.contains('.') && !group.ends_with(".k8s.io") => (group, name),
        _ => return None,
    };
    let is_local = map["namespace"].as_str().is_none_or(|it| it.is_empty() || it == from.namespace);
    is_local.then(|| from.sibling(kind, name))
}
