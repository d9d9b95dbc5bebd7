//! Follows owner references upwards with live reads, to find one that has the UID of an earlier object.
//!
//! The garbage collector deletes an object with such a reference at any time, paused or not, so it is the evidence that
//! a deletion was not meant. An owner that is merely gone is an ordinary cascade, unless the reference to it has replaced
//! the one that Cluster API wrote.

use std::collections::BTreeMap;

use capv_api::names::annotation::STALE_OWNER;
use capv_runtime::ownership::references;
use capv_runtime::{Key, Object, Result};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kube::core::{ApiResource, DynamicObject, GroupVersionKind, ObjectMeta, Resource};
use serde_json::json;

use super::Caches;
use super::indexes::with_stale_owner;

/// More than any real chain has.
const MOST_OWNERS: usize = 24;
const CLUSTER_API: &str = "cluster.x-k8s.io";

/// One walk. Each owner is read once.
pub struct OwnerChain<'a> {
    caches: &'a Caches,
    /// By API group, kind and key. `None` for one that does not exist or may not be read.
    owners: BTreeMap<(String, String, Key), Option<ObjectMeta>>,
    pending: Vec<(String, ObjectMeta)>,
    /// An object on the way that was once seen with a stale reference.
    noted: Option<String>,
    limit: usize,
    /// The kinds and keys of those that were found not to exist.
    missing: Vec<(GroupVersionKind, Key)>,
}

impl<'a> OwnerChain<'a> {
    pub fn new(caches: &'a Caches) -> Self {
        Self { caches, owners: BTreeMap::new(), pending: Vec::new(), noted: None, limit: 0, missing: Vec::new() }
    }

    /// Adds one of our objects, which are cached with their references.
    pub fn add<K: Object>(&mut self, object: &K) {
        self.limit += MOST_OWNERS;
        self.pending.push((K::kind(&()).into_owned(), object.meta().clone()));
    }

    /// Adds an object as the API server has it now. Cluster API's are cached without their references.
    pub async fn add_live<K: Object>(&mut self, object: &K) -> Result<()> {
        self.limit += MOST_OWNERS;
        let reference = capv_runtime::ownership::Owner::plain(object).reference;
        self.visit(&object.key().namespace, &reference).await.map(drop)
    }

    /// Describes the first stale reference at or above the objects that were added.
    pub async fn stale_reference(&mut self) -> Result<Option<String>> {
        while let Some((kind, meta)) = self.pending.pop() {
            let Key { namespace, name } = Key::of(&meta);
            if meta.uid.is_some() && meta.annotations.as_ref().and_then(|all| all.get(STALE_OWNER)) == meta.uid.as_ref()
            {
                self.noted = Some(describe_note(&kind, &name));
            }
            for reference in references(&meta) {
                let owner = self.visit(&namespace, reference).await?;
                if owner.map_or_else(|| has_replaced_the_applied(&meta, reference), |uid| uid != reference.uid) {
                    return Ok(Some(format!(
                        "{kind} {name} names {} {} with an earlier UID",
                        reference.kind, reference.name
                    )));
                }
            }
        }
        Ok(None)
    }

    /// A stale reference on the way, or else the note of one that has been repaired since.
    pub async fn evidence(&mut self) -> Result<Option<String>> {
        Ok(self.stale_reference().await?.or(self.noted.clone()))
    }

    /// After a walk: an owner on the way that is gone though its finalizer waits for its dependants, as those of Cluster
    /// API and its providers do. So it was forced out, or an export has not brought it.
    pub fn lost_owner(&self) -> Option<String> {
        let (kind, key) = self.missing.iter().find(|(kind, _)| kind.group.ends_with(CLUSTER_API))?;
        Some(format!("{} {}", kind.kind, key.name))
    }

    /// The UID of the object that now has the reference's name.
    async fn visit(&mut self, namespace: &str, reference: &OwnerReference) -> Result<Option<String>> {
        let (group, version) = reference.api_version.split_once('/').unwrap_or(("", &reference.api_version));
        let id = (group.to_owned(), reference.kind.clone(), Key::new(namespace, &reference.name));
        if !self.owners.contains_key(&id) && self.owners.len() < self.limit {
            let found = self.read(&GroupVersionKind::gvk(group, version, &reference.kind), &id.2).await?;
            self.pending.extend(found.clone().map(|meta| (reference.kind.clone(), meta)));
            self.owners.insert(id.clone(), found);
        }
        Ok(self.owners.get(&id).and_then(|found| found.as_ref()?.uid.clone()))
    }

    async fn read(&mut self, kind: &GroupVersionKind, key: &Key) -> Result<Option<ObjectMeta>> {
        let is_safe = |text: &str| Key::cluster_scoped(text).is_possible();
        if !(key.is_possible()
            && is_safe(&kind.version)
            && is_safe(&kind.kind)
            && (kind.group.is_empty() || is_safe(&kind.group)))
        {
            return Ok(None);
        }
        // A reference does not say whether its kind has namespaces. All of Cluster API's have.
        let scopes = if kind.group.ends_with(CLUSTER_API) { &[key.scope()][..] } else { &[key.scope(), None] };
        for scope in scopes {
            match self
                .caches
                .kube
                .metadata(&DynamicObject::url_path(&ApiResource::from_gvk(kind), *scope), &key.name)
                .await
            {
                Ok(None) => self.missing.push((kind.clone(), key.clone())),
                Err(error) if error.is_denied() => {}
                found => return found,
            }
        }
        Ok(None)
    }
}

/// Whether the owner's controller has applied the object, but not with this reference.
///
/// A MachineSet or MachineDeployment that is collected does not wait for dependants that name it by another UID, so it can be
/// gone before any walk. Its controller applies each dependant under the name `capi-<kind>`, with its reference.
fn has_replaced_the_applied(meta: &ObjectMeta, reference: &OwnerReference) -> bool {
    let manager = format!("capi-{}", reference.kind.to_lowercase());
    let entries = meta.managed_fields.iter().flatten().filter(|entry| entry.manager.as_ref() == Some(&manager));
    let applied: Vec<_> = entries.filter_map(|entry| entry.fields_v1.as_ref()).collect();
    let key = format!("k:{}", json!({"uid": reference.uid}));
    !applied.is_empty() && applied.iter().all(|fields| fields.0["f:metadata"]["f:ownerReferences"].get(&key).is_none())
}

fn describe_note(kind: &str, name: &str) -> String {
    format!("{kind} {name} was seen with an owner reference that had an earlier UID")
}

impl Caches {
    /// Describes any of the cluster's own objects that was seen with a stale reference.
    pub fn noted_stale_owner(&self, cluster: &Key) -> Option<String> {
        let within = [cluster.namespace.as_str(), &cluster.name];
        let infra = self.infra_of(cluster).filter(|infra| infra.is_marked(STALE_OWNER));
        (infra.map(|it| describe_note("VSphereCluster", &it.key().name)))
            .or_else(|| {
                Some(describe_note(
                    "VSphereMachine",
                    &self.vsphere_machines.find(&with_stale_owner(), &within).first()?.key().name,
                ))
            })
            .or_else(|| {
                Some(describe_note("VSphereVM", &self.vms.find(&with_stale_owner(), &within).first()?.key().name))
            })
    }
}
