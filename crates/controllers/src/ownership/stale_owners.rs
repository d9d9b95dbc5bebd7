//! Clears a cluster's notes of stale owner references, once its chains of owners are valid and nothing is being deleted.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use capv_api::names::annotation::STALE_OWNER;
use capv_api::names::label;
use capv_runtime::cache::Cache;
use capv_runtime::queue::{Next, Queue, Waker, Work};
use capv_runtime::reconcile::Gate;
use capv_runtime::{Key, Object, Result};
use futures::future::BoxFuture;
use parking_lot::Mutex;
use serde_json::json;
use tokio::time::Instant;

use crate::cache::Caches;
use crate::cache::indexes::{MACHINES_BY_CLUSTER, by_cluster};
use crate::cache::owner_chain::OwnerChain;

/// The garbage collector may have decided on a deletion just before the repair, so a cluster must stay calm this long.
const CALM: Duration = Duration::from_secs(5);

pub fn queue(caches: &Arc<Caches>) -> Queue {
    let queue = Queue::new("stale-owner-notes", 2, Notes { caches: caches.clone(), calm_since: Mutex::default() });
    wake_for_notes(&caches.vsphere_clusters, queue.waker());
    wake_for_notes(&caches.vsphere_machines, queue.waker());
    wake_for_notes(&caches.vms, queue.waker());
    queue
}

fn wake_for_notes<K: Object>(cache: &Cache<K>, waker: Waker) {
    cache.listen(move |object| {
        if let Some(cluster) = object.label(label::CLUSTER_NAME).filter(|_| object.is_marked(STALE_OWNER)) {
            waker.wake(object.sibling(cluster));
        }
    });
}

struct Notes {
    caches: Arc<Caches>,
    calm_since: Mutex<HashMap<Key, Instant>>,
}

impl Work for Notes {
    fn pass<'a>(&'a self, key: &'a Key) -> BoxFuture<'a, Result<Next>> {
        Box::pin(self.clear(key))
    }
}

impl Notes {
    async fn clear(&self, key: &Key) -> Result<Next> {
        let (caches, within) = (&*self.caches, [key.namespace.as_str(), &key.name]);
        let calm_since = self.calm_since.lock().remove(key).unwrap_or_else(Instant::now);
        if caches.noted_stale_owner(key).is_none() {
            return Ok(Next::Forget);
        }
        let (Some(cluster), Some(infra)) = (caches.clusters.get(key), caches.infra_of(key)) else {
            return Ok(Next::OnChange);
        };
        let machines = caches.machines.find(&MACHINES_BY_CLUSTER, &within);
        let vsphere_machines = caches.vsphere_machines.find(&by_cluster(), &within);
        let vms = caches.vms.find(&by_cluster(), &within);
        let is_deleting = cluster.is_terminating()
            || infra.is_terminating()
            || machines.iter().any(|it| it.is_terminating())
            || vsphere_machines.iter().any(|it| it.is_terminating())
            || vms.iter().any(|it| it.is_terminating());
        if is_deleting || cluster.is_paused() || caches.own_gate(&*infra) == Gate::Ignored {
            return Ok(Next::OnChange);
        }
        if let Some(left) = CALM.checked_sub(calm_since.elapsed()).filter(|left| !left.is_zero()) {
            self.calm_since.lock().insert(key.clone(), calm_since);
            return Ok(Next::After(left));
        }

        let mut chain = OwnerChain::new(caches);
        chain.add(&*infra);
        vsphere_machines.iter().for_each(|machine| chain.add(&**machine));
        vms.iter().filter(|vm| vm.is_marked(STALE_OWNER)).for_each(|vm| chain.add(&**vm));
        if chain.stale_reference().await?.is_some() {
            return Ok(Next::Backoff);
        }
        remove_notes(&caches.vms, &vms).await?;
        remove_notes(&caches.vsphere_machines, &vsphere_machines).await?;
        remove_notes(&caches.vsphere_clusters, &[infra]).await?;
        Ok(Next::OnChange)
    }
}

async fn remove_notes<K: Object>(cache: &Cache<K>, objects: &[Arc<K>]) -> Result<()> {
    for seen in objects.iter().filter(|object| object.is_marked(STALE_OWNER)) {
        let change = |current: &K| {
            let is_unchanged =
                !current.is_terminating() && current.meta().owner_references == seen.meta().owner_references;
            is_unchanged
                .then(|| Some(json!({"metadata": {"annotations": {STALE_OWNER: null}}})))
                .ok_or(capv_runtime::Error::Stale)
        };
        cache.edit(seen, capv_runtime::client::Part::Main, change).await?;
    }
    Ok(())
}
