//! A Kubernetes object of any kind: typed metadata, and the rest as JSON.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Kind;

/// Where an object is stored. The namespace of a cluster-scoped object is empty.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Id {
    pub kind: Kind,
    pub namespace: String,
    pub name: String,
}

impl Id {
    /// `namespace` is ignored for a cluster-scoped kind.
    pub fn new(kind: Kind, namespace: &str, name: &str) -> Self {
        let namespace = if kind.is_namespaced() { namespace } else { "" };
        Self { kind, namespace: namespace.to_owned(), name: name.to_owned() }
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.kind, self.name)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Object {
    pub api_version: String,
    pub kind: Kind,
    pub metadata: Metadata,
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub spec: Value,
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub status: Value,
    /// Of a Secret or a ConfigMap.
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub data: Value,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Metadata {
    pub name: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub namespace: String,
    pub uid: String,
    pub resource_version: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub generation: Option<u64>,
    pub creation_timestamp: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deletion_timestamp: Option<String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub labels: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub annotations: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub owner_references: Vec<Owner>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub finalizers: Vec<String>,
    /// Only the MachineSet controller has an entry, which it writes itself.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub managed_fields: Vec<Value>,
}

/// An owner reference.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Owner {
    pub api_version: String,
    pub kind: Kind,
    pub name: String,
    pub uid: String,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub controller: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub block_owner_deletion: bool,
}

impl fmt::Display for Owner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let version = self.api_version.rsplit('/').next().unwrap_or_default();
        write!(f, "{version} {} {}{}", self.kind, self.name, if self.controller { " (controller)" } else { "" })
    }
}

impl Object {
    pub fn new(id: &Id, spec: Value) -> Self {
        let metadata = Metadata { name: id.name.clone(), namespace: id.namespace.clone(), ..Metadata::default() };
        let api_version = id.kind.api_version().to_owned();
        Self { api_version, kind: id.kind, metadata, spec, status: Value::Null, data: Value::Null }
    }

    pub fn labelled(mut self, name: &str, value: &str) -> Self {
        self.metadata.labels.insert(name.to_owned(), value.to_owned());
        self
    }

    pub fn id(&self) -> Id {
        self.sibling(self.kind, self.name())
    }

    /// Another object in the same namespace.
    pub fn sibling(&self, kind: Kind, name: &str) -> Id {
        Id::new(kind, &self.metadata.namespace, name)
    }

    pub fn name(&self) -> &str {
        &self.metadata.name
    }

    pub fn namespace(&self) -> &str {
        &self.metadata.namespace
    }

    pub fn annotation(&self, name: &str) -> Option<&str> {
        self.metadata.annotations.get(name).map(String::as_str)
    }

    pub fn annotate(&mut self, name: &str, value: &str) {
        self.metadata.annotations.insert(name.to_owned(), value.to_owned());
    }

    pub fn label(&self, name: &str) -> Option<&str> {
        self.metadata.labels.get(name).map(String::as_str)
    }

    pub fn is_terminating(&self) -> bool {
        self.metadata.deletion_timestamp.is_some()
    }

    /// Of a Cluster.
    pub fn is_paused(&self) -> bool {
        self.spec["paused"] == true
    }

    pub fn has_finalizer(&self, finalizer: &str) -> bool {
        self.metadata.finalizers.iter().any(|it| it == finalizer)
    }

    pub fn add_finalizer(&mut self, finalizer: &str) {
        if !self.has_finalizer(finalizer) {
            self.metadata.finalizers.push(finalizer.to_owned());
        }
    }

    pub fn remove_finalizer(&mut self, finalizer: &str) {
        self.metadata.finalizers.retain(|it| it != finalizer);
    }

    pub fn owner(&self, kind: Kind) -> Option<&Owner> {
        self.metadata.owner_references.iter().find(|owner| owner.kind == kind)
    }

    /// Adds a reference, in the place of any to the same kind and name.
    pub fn set_owner(&mut self, owner: Owner) {
        let owners = &mut self.metadata.owner_references;
        match owners.iter_mut().find(|it| it.kind == owner.kind && it.name == owner.name) {
            Some(present) => *present = owner,
            None => owners.push(owner),
        }
    }

    pub fn as_owner(&self) -> Owner {
        Owner {
            api_version: self.api_version.clone(),
            kind: self.kind,
            name: self.metadata.name.clone(),
            uid: self.metadata.uid.clone(),
            controller: false,
            block_owner_deletion: false,
        }
    }

    pub fn as_controller(&self) -> Owner {
        Owner { controller: true, block_owner_deletion: true, ..self.as_owner() }
    }

    pub fn conditions(&self) -> impl Iterator<Item = &Value> {
        self.status["conditions"].as_array().into_iter().flatten()
    }

    /// The reason of a condition, or the empty text.
    pub fn reason(&self, condition: &str) -> &str {
        self.conditions().find(|it| it["type"] == condition).map_or("", |it| text(&it["reason"]))
    }

    pub fn is_true(&self, condition: &str) -> bool {
        self.conditions().any(|it| it["type"] == condition && it["status"] == "True")
    }
}

/// A JSON string, or the empty one.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
