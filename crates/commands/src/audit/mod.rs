//! Each cluster's object graph as it is, held against the ownership table, vCenter and the workload cluster.

mod graph;
mod lineage;
mod vms;

use std::collections::HashSet;
use std::sync::Arc;

use capv_controllers::cache::claims;
use capv_controllers::cache::indexes::CLUSTERS_BY_INFRA;
use capv_controllers::{Context, Outside};
use capv_runtime::{Key, Object, Result};
use futures::future::try_join_all;
use prometheus_client::registry::Registry;
use serde::Serialize;

use crate::{Progress, Scope, cannot_connect};

#[derive(Debug, Default, Serialize)]
pub struct Audit {
    pub clusters: Vec<ClusterAudit>,
    /// Objects and VMs that no cluster leads to.
    pub unattached: Vec<Entry>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ClusterAudit {
    pub graph: Entry,
    /// What `clusterctl move` would refuse, or leave behind. Empty if it is safe.
    pub move_obstacles: Vec<String>,
    /// Empty if a backup taken now could be restored.
    pub backup_obstacles: Vec<String>,
}

/// An object, a VM or a Node.
#[derive(Debug, Default, Serialize)]
pub struct Entry {
    pub kind: String,
    pub name: String,
    pub detail: String,
    pub findings: Vec<String>,
    pub children: Vec<Entry>,
}

impl Entry {
    fn new(kind: &str, name: impl ToString) -> Self {
        Self { kind: kind.to_owned(), name: name.to_string(), ..Self::default() }
    }

    fn with(mut self, finding: impl Into<String>) -> Self {
        self.findings.push(finding.into());
        self
    }

    fn count(&self) -> usize {
        self.findings.len() + self.children.iter().map(Self::count).sum::<usize>()
    }
}

impl Audit {
    pub fn findings(&self) -> usize {
        let cluster = |it: &ClusterAudit| it.graph.count() + it.move_obstacles.len() + it.backup_obstacles.len();
        self.clusters.iter().map(cluster).chain(self.unattached.iter().map(Entry::count)).sum()
    }
}

/// The state of one audit.
struct Auditor {
    context: Arc<Context>,
    lineage: lineage::Lineage,
    vms: vms::Vms,
    /// The UIDs of the objects that have an entry.
    shown: HashSet<String>,
    move_obstacles: Vec<String>,
    backup_obstacles: Vec<String>,
}

/// The manager's own caches and logins, filled once.
async fn read_cluster(config: &kube::Config, scope: &Scope, namespace: Option<String>) -> Result<Arc<Context>> {
    let outside = Outside::network(config.clone()).map_err(cannot_connect)?;
    let (context, _) = Context::new(outside, scope.settings(namespace), &mut Registry::default());
    let Context { kube, caches, accounts, .. } = &context;
    try_join_all(caches.watches().iter().map(|watch| watch.fill())).await?;
    accounts.file.replace(scope.manager_account(Some(kube)).await);
    accounts.inherited.read(kube, caches).await?;
    Ok(Arc::new(context))
}

pub async fn run(config: &kube::Config, scope: &Scope, progress: Progress<'_>) -> Result<Audit> {
    progress("Reading the management cluster");
    // Only every namespace together can tell that a stamp belongs to nobody.
    let context = match read_cluster(config, scope, None).await {
        Err(refusal) if refusal.is_denied() && scope.namespace.is_some() => {
            read_cluster(config, scope, scope.namespace.clone()).await?
        }
        context => context?,
    };
    let caches = &context.caches;
    let mut auditor = Auditor {
        lineage: lineage::Lineage::new(context.kube.clone()),
        vms: vms::Vms::default(),
        shown: HashSet::new(),
        move_obstacles: Vec::new(),
        backup_obstacles: Vec::new(),
        context: context.clone(),
    };
    let in_scope = |key: Key| scope.namespace.as_ref().is_none_or(|namespace| *namespace == key.namespace);
    let mut audit = Audit::default();
    for cluster in caches.clusters.all() {
        if in_scope(cluster.key()) && (CLUSTERS_BY_INFRA.key)(&cluster).is_some() {
            progress(&format!("Auditing Cluster {}", cluster.key()));
            let graph = auditor.cluster(&cluster).await?;
            let (move_obstacles, backup_obstacles) =
                (std::mem::take(&mut auditor.move_obstacles), std::mem::take(&mut auditor.backup_obstacles));
            audit.clusters.push(ClusterAudit { graph, move_obstacles, backup_obstacles });
        }
    }

    let claims = caches.claims.all().into_iter().filter(|claim| claims::is_ours(claim));
    let left = (caches
        .vsphere_clusters
        .all()
        .iter()
        .map(|it| stray(&**it, "no Cluster refers to it"))
        .collect::<Vec<_>>()
        .into_iter())
    .chain(caches.vsphere_machines.all().iter().map(|it| stray(&**it, "no Machine of any Cluster refers to it")))
    .chain(caches.vms.all().iter().map(|it| stray(&**it, "it is the VSphereVM of no machine")))
    .chain(claims.map(|it| stray(&*it, "it holds an address for no machine")))
    .collect::<Vec<_>>();
    let unseen = left.into_iter().filter(|(uid, key, _)| !auditor.shown.contains(uid) && in_scope(key.clone()));
    audit.unattached = unseen.map(|(.., entry)| entry).collect();
    if context.settings.namespace.is_none() {
        progress("Looking for stamped VMs");
        audit.unattached.extend(auditor.vms.orphans(caches).await);
    }
    context.logins.close().await;
    Ok(audit)
}

fn stray<K: Object>(object: &K, why: &str) -> (String, Key, Entry) {
    (object.meta().uid.clone().unwrap_or_default(), object.key(), Entry::new(&K::kind(&()), object.key()).with(why))
}
