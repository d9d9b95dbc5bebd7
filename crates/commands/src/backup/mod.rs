//! `backup`: reads all that a namespace's clusters need, in a form and an order that are safe to apply.

mod references;
mod select;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;
use std::collections::BTreeSet;

use capv_api::names::label;
use capv_runtime::{Error, Result};
pub use select::Subject;
use serde_json::Value;

use crate::Progress;
use crate::archive::api::{Api, Resource};
use crate::archive::order::rank;
use crate::archive::portable::portable;
use crate::archive::{Id, Items, kind};

pub struct Backup {
    /// In the order in which they are to be created.
    pub objects: Vec<Value>,
    pub clusters: usize,
    pub warnings: Vec<String>,
}

/// Fails if anything cannot be read, since a backup with a gap must not pass for a whole one.
pub async fn run(config: kube::Config, subject: &Subject, progress: Progress<'_>) -> Result<Backup> {
    let mut api = Api::connect(config).await?;
    let mut resources = api.cluster_resources().await?;
    let moved_kinds = add_clusterctl_kinds(&mut api, &mut resources).await?;
    // Owners first: what they create while we read is then seen too, and is not made twice after a restore.
    resources.sort_by_key(|resource| Reverse(rank(&Id::new((&resource.group, &resource.kind), "", ""))));
    let mut objects = Items::default();
    for resource in &resources {
        progress(&format!("Reading {}", resource.kind));
        api.list(resource, &subject.namespace, None).await?.into_iter().for_each(|item| objects.insert(item));
    }
    add_list(&mut api, &mut objects, kind::ZONE, "", None).await?;
    add_list(&mut api, &mut objects, kind::CONFIG_MAP, &subject.provider_namespace, Some(label::TRUST)).await?;

    let mut asked = BTreeSet::new();
    loop {
        let missing = select::select(&objects, subject, &moved_kinds).missing.into_keys();
        let missing: Vec<Id> = missing.filter(|id| asked.insert(id.clone())).collect();
        if missing.is_empty() {
            break;
        }
        for id in missing {
            progress(&format!("Reading {id}"));
            api.get(&id).await?.into_iter().for_each(|item| objects.insert(item));
        }
    }
    // Other namespaces may have addresses from a cluster-scoped pool.
    let pools = || objects.of(kind::CLAIM).filter_map(|claim| claim.pool());
    if pools().any(|pool| objects.get(&pool.cluster_scoped()).is_some()) {
        add_list(&mut api, &mut objects, kind::ADDRESS, "", None).await?;
    }

    let selection = select::select(&objects, subject, &moved_kinds);
    let clusters = selection.chosen.keys().filter(|id| id.is(kind::CLUSTER)).count();
    if selection.chosen.is_empty() || subject.cluster.is_some() && clusters == 0 {
        let name = subject.cluster.as_ref().map(|name| format!(" {name}")).unwrap_or_default();
        let cause = format!("there is no Cluster{name} in namespace {}", subject.namespace);
        return Err(Error::Failed { action: "back up".to_owned(), cause });
    }
    let mut chosen: Vec<_> = selection.chosen.values().collect();
    chosen.sort_by_key(|item| rank(&item.id));
    Ok(Backup {
        objects: chosen.into_iter().map(|item| portable(item).json).collect(),
        clusters,
        warnings: select::warnings(&objects, &selection),
    })
}

/// Adds the kinds that `clusterctl move` reads, whatever their group. Returns those that it always takes.
async fn add_clusterctl_kinds(api: &mut Api, resources: &mut Vec<Resource>) -> Result<BTreeSet<(String, String)>> {
    let path = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
    let mut moved = BTreeSet::new();
    for crd in api.kube.list_path(path, Some("clusterctl.cluster.x-k8s.io")).await? {
        let kind = crd["spec"]["group"].as_str().zip(crd["spec"]["names"]["kind"].as_str()).unwrap_or_default();
        if select::MOVE_LABELS.iter().any(|name| !crd["metadata"]["labels"][name].is_null()) {
            moved.insert((kind.0.to_owned(), kind.1.to_owned()));
        }
        if resources.iter().all(|known| (known.group.as_str(), known.kind.as_str()) != kind) {
            resources.extend(api.resource(kind).await?.filter(|resource| resource.is_namespaced));
        }
    }
    Ok(moved)
}

async fn add_list(
    api: &mut Api,
    objects: &mut Items,
    kind: kind::Kind,
    namespace: &str,
    label: Option<&str>,
) -> Result<()> {
    if let Some(resource) = api.resource(kind).await? {
        api.list(&resource, namespace, label).await?.into_iter().for_each(|item| objects.insert(item));
    }
    Ok(())
}
