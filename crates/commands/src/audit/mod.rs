//! Each cluster's object graph as it is, held against the ownership table, vCenter and the workload cluster.

mod graph;
mod report;
mod vms;

use std::collections::HashSet;
use std::sync::Arc;

use capv_controllers::cache::indexes::CLUSTERS_BY_INFRA;
use capv_controllers::cache::{Caches, claims};
use capv_controllers::{Context, Outside};
use capv_runtime::{Error, Key, Object, Result};
use futures::future::try_join_all;
use prometheus_client::registry::Registry;
pub use report::{Audit, ClusterAudit, Code, Entry, Facts, Finding, PhaseSeconds, VmFacts};

use crate::{Progress, Scope, cannot_connect, lineage};

/// The state of one audit.
struct Auditor {
    context: Arc<Context>,
    lineage: lineage::Lineage,
    vms: vms::Vms,
    /// The UIDs of the objects that have an entry.
    shown: HashSet<String>,
    move_obstacles: Vec<Finding>,
    backup_obstacles: Vec<Finding>,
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

/// With a `name`, only the Clusters of that name are audited.
pub async fn run(config: &kube::Config, scope: &Scope, name: Option<&str>, progress: Progress<'_>) -> Result<Audit> {
    progress("Reading the management cluster");
    // Only every namespace together can tell that a stamp belongs to nobody.
    let context = match read_cluster(config, scope, None).await {
        Err(refusal) if refusal.is_denied() && scope.namespace.is_some() => {
            read_cluster(config, scope, scope.namespace.clone()).await?
        }
        context => context?,
    };
    scope.expect_namespace(&context.kube).await?;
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
        if in_scope(cluster.key())
            && name.is_none_or(|name| name == cluster.key().name)
            && (CLUSTERS_BY_INFRA.key)(&cluster).is_some()
        {
            progress(&format!("Auditing Cluster {}", cluster.key()));
            let graph = auditor.cluster(&cluster).await?;
            let (move_obstacles, backup_obstacles) =
                (std::mem::take(&mut auditor.move_obstacles), std::mem::take(&mut auditor.backup_obstacles));
            audit.clusters.push(ClusterAudit { graph, move_obstacles, backup_obstacles });
        }
    }

    if name.is_none() {
        let strays =
            strays(caches).into_iter().filter(|(uid, key, _)| !auditor.shown.contains(uid) && in_scope(key.clone()));
        audit.unattached = strays.map(|(.., entry)| entry).collect();
    }
    if name.is_none() && context.settings.namespace.is_none() {
        progress("Looking for stamped VMs");
        audit.unattached.extend(auditor.vms.orphans(caches).await);
    }
    context.logins.close().await;
    match name.filter(|_| audit.clusters.is_empty()) {
        Some(name) => Err(Error::Failed {
            action: format!("audit Cluster {name}"),
            cause: "no vSphere cluster has that name here".to_owned(),
        }),
        None => Ok(audit),
    }
}

/// Every object of ours by its UID and key, with the entry that it gets if no cluster leads to it.
fn strays(caches: &Caches) -> Vec<(String, Key, Entry)> {
    let mut all = Vec::new();
    all.extend(caches.vsphere_clusters.all().iter().map(|it| stray(&**it, "no Cluster refers to it")));
    all.extend(caches.vsphere_machines.all().iter().map(|it| stray(&**it, "no Machine of any Cluster refers to it")));
    all.extend(caches.vms.all().iter().map(|it| stray(&**it, "it is the VSphereVM of no machine")));
    let claims = caches.claims.all().into_iter().filter(|claim| claims::is_ours(claim));
    all.extend(claims.map(|it| stray(&*it, "it holds an address for no machine")));
    all
}

fn stray<K: Object>(object: &K, why: &str) -> (String, Key, Entry) {
    (
        object.meta().uid.clone().unwrap_or_default(),
        object.key(),
        Entry::new(&K::kind(&()), object.key()).with(Code::InNoCluster.because(why)),
    )
}
