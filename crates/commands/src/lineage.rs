//! Follows owner references of any kind, as the garbage collector and `clusterctl move` do.

use std::collections::HashMap;

use capv_api::names::label::MOVE_HIERARCHY;
use capv_runtime::client::Kube;
use capv_runtime::ownership::references;
use capv_runtime::{Key, Result};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kube::core::ObjectMeta;
use serde_json::Value;

const MOVE: &str = "clusterctl.cluster.x-k8s.io/move";
const ROOTS: [&str; 3] = ["Cluster", "ClusterClass", "ClusterResourceSet"];
/// Longer than any real chain of owners, and the end of one that is a circle.
const DEEPEST: usize = 12;

/// An object of any kind.
#[derive(Clone)]
pub struct Relative {
    pub kind: String,
    /// The version that the API server prefers.
    pub api_version: String,
    pub meta: ObjectMeta,
    pub status: Value,
    crd: String,
}

pub struct Lineage {
    kube: Kube,
    /// Every answer so far, by URL path.
    read: HashMap<String, Option<Value>>,
}

fn meta_of(object: &Value) -> ObjectMeta {
    serde::Deserialize::deserialize(&object["metadata"]).unwrap_or_default()
}

fn group(api_version: &str) -> &str {
    api_version.rsplit_once('/').map_or("", |(group, _)| group)
}

impl Lineage {
    pub fn new(kube: Kube) -> Self {
        Self { kube, read: HashMap::new() }
    }

    async fn get(&mut self, path: String, keep: &[&str]) -> Result<Option<Value>> {
        if !self.read.contains_key(&path) {
            let mut found = self.kube.get_path(&path).await?;
            if let Some(Value::Object(fields)) = &mut found {
                fields.retain(|name, _| keep.contains(&name.as_str()));
            }
            self.read.insert(path.clone(), found);
        }
        Ok(self.read[&path].clone())
    }

    /// `None` also if no such kind is served.
    pub async fn find(&mut self, group: &str, kind: &str, key: &Key) -> Result<Option<Relative>> {
        if !key.is_possible() || !(group.is_empty() || Key::cluster_scoped(group).is_possible()) {
            return Ok(None);
        }
        let (prefix, api_version) = if group.is_empty() {
            ("api", "v1".to_owned())
        } else {
            let Some(found) = self.get(format!("/apis/{group}"), &["versions"]).await? else { return Ok(None) };
            let Some(version) = self.serving(&found["versions"], kind).await? else { return Ok(None) };
            ("apis", version)
        };
        let resources = self.get(format!("/{prefix}/{api_version}"), &["resources"]).await?.unwrap_or_default();
        let Some(resource) = resource(&resources, kind) else { return Ok(None) };
        let plural = resource["name"].as_str().unwrap_or_default();
        let within =
            if resource["namespaced"] == true { format!("/namespaces/{}", key.namespace) } else { String::new() };
        let found =
            self.get(format!("/{prefix}/{api_version}{within}/{plural}/{}", key.name), &["metadata", "status"]).await?;
        let crd = format!("{plural}.{group}");
        Ok(found.map(|it| Relative {
            kind: kind.to_owned(),
            api_version,
            meta: meta_of(&it),
            status: it["status"].clone(),
            crd,
        }))
    }

    /// The first of a group's versions, which come in order of preference, that has the kind.
    async fn serving(&mut self, versions: &Value, kind: &str) -> Result<Option<String>> {
        for version in versions.as_array().into_iter().flatten().filter_map(|it| it["groupVersion"].as_str()) {
            let resources = self.get(format!("/apis/{version}"), &["resources"]).await?.unwrap_or_default();
            if resource(&resources, kind).is_some() {
                return Ok(Some(version.to_owned()));
            }
        }
        Ok(None)
    }

    /// The object of that name, whatever its UID.
    pub async fn owner(&mut self, dependant: &ObjectMeta, reference: &OwnerReference) -> Result<Option<Relative>> {
        let key = Key::new(dependant.namespace.as_deref().unwrap_or_default(), &reference.name);
        self.find(group(&reference.api_version), &reference.kind, &key).await
    }

    /// What is wrong with the references that the object has.
    pub async fn faults(&mut self, meta: &ObjectMeta) -> Result<Vec<String>> {
        let mut faults = Vec::new();
        for reference in references(meta) {
            let named = format!("the owner reference to {} {}", reference.kind, reference.name);
            faults.extend(match self.owner(meta, reference).await? {
                None => Some(format!("{named} dangles")),
                Some(owner) if owner.meta.uid.as_ref() != Some(&reference.uid) => Some(format!("stale UID in {named}")),
                Some(owner) => {
                    (owner.api_version != reference.api_version).then(|| format!("outdated apiVersion in {named}"))
                }
            });
        }
        Ok(faults)
    }

    /// Why a move would leave the object behind, if it would.
    pub async fn left_behind(&mut self, object: &Relative) -> Result<Option<String>> {
        let mut level = vec![object.clone()];
        for _ in 0..DEEPEST {
            let mut owners = Vec::new();
            for relative in &level {
                let subject = match &relative.meta.name {
                    Some(name) if relative.meta.uid != object.meta.uid => format!("its owner {} {name}", relative.kind),
                    _ => "it".to_owned(),
                };
                if self.is_root(relative, relative.meta.uid == object.meta.uid).await? {
                    continue;
                }
                if references(&relative.meta).is_empty() {
                    return Ok(Some(format!(
                        "{subject} has no owner, and no label {MOVE_HIERARCHY} on itself or its CRD"
                    )));
                }
                for reference in references(&relative.meta) {
                    match self.owner(&relative.meta, reference).await? {
                        Some(owner) if owner.meta.uid.as_ref() == Some(&reference.uid) => owners.push(owner),
                        _ => {
                            return Ok(Some(format!(
                                "{subject} refers to a {} {} that is gone",
                                reference.kind, reference.name
                            )));
                        }
                    }
                }
            }
            if owners.is_empty() {
                return Ok(None);
            }
            level = owners;
        }
        Ok(Some("its owners form a circle".to_owned()))
    }

    /// Whether a move takes the object for its own sake and, unless `alone` will do, its dependants too.
    async fn is_root(&mut self, object: &Relative, alone: bool) -> Result<bool> {
        let labelled = |meta: &ObjectMeta| {
            meta.labels.iter().flatten().any(|(name, _)| name == MOVE_HIERARCHY || (alone && name == MOVE))
        };
        if (ROOTS.contains(&object.kind.as_str()) && group(&object.api_version).ends_with("cluster.x-k8s.io"))
            || labelled(&object.meta)
        {
            return Ok(true);
        }
        if !references(&object.meta).is_empty() || !object.api_version.contains('/') {
            return Ok(false);
        }
        let path = format!("/apis/apiextensions.k8s.io/v1/customresourcedefinitions/{}", object.crd);
        Ok(self.get(path, &["metadata"]).await?.is_some_and(|crd| labelled(&meta_of(&crd))))
    }
}

fn resource<'a>(list: &'a Value, kind: &str) -> Option<&'a Value> {
    let is_whole = |resource: &Value| resource["name"].as_str().is_some_and(|name| !name.contains('/'));
    list["resources"].as_array()?.iter().find(|resource| resource["kind"] == kind && is_whole(resource))
}
