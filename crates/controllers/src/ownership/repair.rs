//! Gives each row of the table a queue that repairs the objects of its kind.

use std::sync::Arc;

use capv_runtime::cache::Cache;
use capv_runtime::queue::{Next, Queue, Work};
use capv_runtime::{Key, Object, Result};
use futures::future::BoxFuture;

use super::table::{self, DesiredMetadata, Row};
use super::{Ownership, WORKERS, secret_repair, stale_owners};
use crate::cache::{Kinds, Watched};

/// The pattern names every watched kind, so a new one does not compile until it has a row here or is marked `_`.
pub fn queues(ownership: &Arc<Ownership>) -> Vec<Queue> {
    let Kinds {
        vsphere_clusters,
        vsphere_machines,
        vms,
        claims,
        identities,
        zones,
        failure_domains,
        credential_secrets,
        // Their owners and finalizers are not ours to keep.
        clusters: _,
        machines: _,
        deployments: _,
        templates: _,
        addresses: _,
        namespaces: _,
        cluster_secrets: _,
        trust_bundles: _,
    } = &**ownership.caches;
    vec![
        queue(ownership, "vspherecluster-ownership", vsphere_clusters, table::vsphere_cluster),
        queue(ownership, "vspheremachine-ownership", vsphere_machines, table::vsphere_machine),
        queue(ownership, "vspherevm-ownership", vms, table::vsphere_vm),
        queue(ownership, "ipaddressclaim-ownership", claims, table::ip_address_claim),
        queue(ownership, "vsphereclusteridentity-ownership", identities, table::identity),
        queue(ownership, "vspheredeploymentzone-ownership", zones, table::zone),
        queue(ownership, "vspherefailuredomain-ownership", failure_domains, table::failure_domain),
        secret_repair::queue(ownership, credential_secrets),
        stale_owners::queue(&ownership.caches),
    ]
}

fn queue<K: Object>(ownership: &Arc<Ownership>, name: &'static str, cache: &Watched<K>, row: Row<K>) -> Queue {
    let queue = Queue::new(name, WORKERS, Repair { ownership: ownership.clone(), cache: Arc::clone(cache), row });
    let waker = queue.waker();
    cache.listen(move |object| waker.wake(object.key()));
    queue
}

struct Repair<K: 'static> {
    ownership: Arc<Ownership>,
    cache: Arc<Cache<K>>,
    row: Row<K>,
}

impl<K: Object> Work for Repair<K> {
    /// A new object does not queue behind repairs.
    fn lane(&self, key: &Key) -> String {
        let desired = self.cache.peek(key).and_then(|object| (self.row)(&self.ownership, &object));
        if desired.is_some_and(|desired| desired.established) { "established".to_owned() } else { String::new() }
    }

    fn pass<'a>(&'a self, key: &'a Key) -> BoxFuture<'a, Result<Next>> {
        Box::pin(async {
            let Some(object) = self.cache.get(key) else { return Ok(Next::Forget) };
            let row = |object: &K| (self.row)(&self.ownership, object);
            if let Some(DesiredMetadata { established, .. }) = row(&object) {
                let wanted = |object: &K| row(object).map(DesiredMetadata::allowed).unwrap_or_default();
                self.ownership.repair.apply(&self.cache, &object, established, wanted).await?;
            }
            Ok(Next::OnChange)
        })
    }
}
