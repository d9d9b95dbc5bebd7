//! Chooses what goes into a backup. No I/O.

use std::collections::{BTreeMap, BTreeSet};

use capv_api::VSphereClusterIdentity;
use capv_api::names::{annotation, label};
use capv_controllers::access::policy;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use kube::core::{Selector, SelectorExt};
use serde::Deserialize;

use super::references::references;
use crate::archive::api::is_cluster_api;
use crate::archive::{Id, Item, Items, kind, portable};

/// Cluster API finds these Secrets by the name `<cluster>-<purpose>`. Those that a user supplies have no owner.
const SECRET_PURPOSES: [&str; 6] = ["ca", "etcd", "proxy", "sa", "kubeconfig", "apiserver-etcd-client"];
pub const MOVE_LABELS: [&str; 2] = ["clusterctl.cluster.x-k8s.io/move", label::MOVE_HIERARCHY];

/// What to back up.
#[derive(Clone, Debug)]
pub struct Subject {
    pub namespace: String,
    /// `None` for everything of Cluster API's in the namespace.
    pub cluster: Option<String>,
    pub provider_namespace: String,
}

pub struct Selection<'a> {
    pub chosen: BTreeMap<&'a Id, &'a Item>,
    /// What is referred to and is not among the objects, each with something that refers to it.
    pub missing: BTreeMap<Id, &'a Id>,
    /// The identities that are named and do not admit the namespace. Their Secrets are other tenants'.
    pub closed: BTreeSet<&'a Id>,
}

/// Takes the clusters with all that they own, and then whatever those refer to. What a shared object such as a pool
/// owns is not followed, since that leads to other clusters. `moved_kinds` are those whose CRD has a move label.
pub fn select<'a>(objects: &'a Items, subject: &Subject, moved_kinds: &BTreeSet<(String, String)>) -> Selection<'a> {
    let local = || objects.iter().filter(|item| item.id.namespace == subject.namespace);
    let is_wanted = |cluster: &Id| subject.cluster.as_ref().is_none_or(|name| *name == cluster.name);
    let clusters: Vec<_> = local().filter(|item| item.id.is(kind::CLUSTER) && is_wanted(&item.id)).collect();
    let is_root = |item: &&Item| match item.cluster() {
        Some(cluster) => is_wanted(&cluster),
        None => {
            let is_moved_kind = || moved_kinds.contains(&(item.id.group.clone(), item.id.kind.clone()));
            MOVE_LABELS.iter().any(|name| item.label(name).is_some())
                || subject.cluster.is_none() && (is_cluster_api(&item.id.group) || is_moved_kind())
        }
    };
    let named_secrets = clusters.iter().flat_map(|cluster| {
        SECRET_PURPOSES.map(|purpose| cluster.id.sibling(kind::SECRET, &format!("{}-{purpose}", cluster.id.name)))
    });
    let roots = local().filter(is_root).chain(named_secrets.filter_map(|id| objects.get(&id)));
    let mut waiting = objects.dependants(portable::owners).below(roots);
    waiting.retain(|item| item.cluster().is_none_or(|cluster| is_wanted(&cluster)));
    if !waiting.is_empty() {
        waiting.extend(local().filter(|item| clusters.iter().any(|cluster| selects(item, cluster))));
        waiting.extend(objects.of(kind::CONFIG_MAP).filter(|item| item.label(label::TRUST).is_some()));
    }

    let mut selection = Selection { chosen: BTreeMap::new(), missing: BTreeMap::new(), closed: BTreeSet::new() };
    while let Some(item) = waiting.pop() {
        if item.id.is(kind::IDENTITY) && !admits(item, objects, &subject.namespace) {
            selection.closed.insert(&item.id);
            continue;
        }
        if selection.chosen.insert(&item.id, item).is_some() {
            continue;
        }
        if item.id.is(kind::VSPHERE_CLUSTER) {
            let takes_remote = annotation::is_on(item.annotation(annotation::REMOTE_ZONES));
            waiting.extend(objects.of(kind::ZONE).filter(|zone| {
                zone.text("/spec/server") == item.text("/spec/server")
                    || takes_remote && zone.annotation(annotation::IDENTITY).is_some()
            }));
        }
        // A namespace's labels decide which identities it may use. The provider's comes with the provider.
        let namespace = Some(&item.id.namespace)
            .filter(|name| !name.is_empty() && (**name != subject.provider_namespace || **name == subject.namespace));
        let namespace = namespace.map(|name| Id::new(kind::NAMESPACE, "", name));
        for id in references(item, &subject.provider_namespace).into_iter().chain(namespace) {
            match objects.find(&id) {
                Some(found) => waiting.push(found),
                None => drop(selection.missing.insert(id, &item.id)),
            }
        }
    }
    selection
}

fn admits(identity: &Item, objects: &Items, name: &str) -> bool {
    let labels = objects.get(&Id::new(kind::NAMESPACE, "", name)).map(labels);
    let spec = Deserialize::deserialize(&identity.json["spec"]);
    spec.is_ok_and(|spec| policy::admits(&VSphereClusterIdentity::new("", spec), name, labels.as_ref()).is_ok())
}

fn labels(item: &Item) -> BTreeMap<String, String> {
    BTreeMap::deserialize(&item.json["metadata"]["labels"]).unwrap_or_default()
}

/// Whether a ClusterResourceSet, or the like, applies to the Cluster. An empty selector applies to none.
fn selects(item: &Item, cluster: &Item) -> bool {
    let selector = LabelSelector::deserialize(&item.json["spec"]["clusterSelector"]).ok();
    let selector = selector.and_then(|selector| Selector::try_from(selector).ok());
    selector.is_some_and(|selector| !selector.selects_all() && selector.matches(&labels(cluster)))
}

/// What the user should know about the backup.
pub fn warnings(objects: &Items, Selection { chosen, missing, closed }: &Selection<'_>) -> Vec<String> {
    let mut warnings = Vec::new();
    // A ClusterClass patches its templates, whose own references may be placeholders.
    for (id, user) in missing.iter().filter(|(_, user)| !user.kind.ends_with("Template")) {
        warnings.push(format!("{user} refers to {id}, which does not exist"));
    }
    warnings.extend(closed.iter().map(|id| format!("{id} does not admit this namespace, and is not saved")));
    for (id, item) in chosen {
        if item.is_terminating() {
            warnings.push(format!("{id} is being deleted, and is saved as if it were not"));
        }
        if id.is(kind::VSPHERE_CLUSTER) && item.json["spec"]["identityRef"].is_null() {
            warnings.push(format!("{id} uses the manager's account, which is not saved"));
        }
    }
    let others = objects.of(kind::ADDRESS).filter(|address| !chosen.contains_key(&address.id));
    let pools = others.filter_map(|address| Some(&objects.find(&address.pool()?)?.id));
    for pool in pools.filter(|pool| chosen.contains_key(pool)).collect::<BTreeSet<_>>() {
        warnings.push(format!(
            "{pool} has addresses in use outside this backup; restored without their users, it gives them out again"
        ));
    }
    warnings
}
