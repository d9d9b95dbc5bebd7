//! The other controllers of a management cluster.
//!
//! Each reads the store as it is, with no cache. They are late instead: each comes to an object at a random time after
//! a change, so their writes and the provider's interleave in many orders.

pub mod cluster_api;
pub mod collector;
pub mod ipam;
mod machine_set;

use std::sync::Arc;

use tokio::sync::Notify;
use tokio::task::JoinSet;
use tokio::time::sleep;

use crate::api::{ApiServer, Object, Store, Workloads};
use crate::chance;

/// The longest that each controller takes to react, in milliseconds.
#[derive(Clone, Copy, Debug)]
pub struct Delays {
    pub collector: u64,
    pub cluster_api: u64,
    pub ipam: u64,
}

/// Starts the controllers, which `changed` wakes. They stop when the result is dropped.
pub fn start(api: &ApiServer, workloads: &Workloads, changed: &Arc<Notify>, delays: Delays) -> JoinSet<()> {
    let mut core = cluster_api::Core::new(workloads.clone());
    let core = move |store: &mut Store, object: &Object| core.reconcile(store, object);
    let mut running = JoinSet::new();
    running.spawn(control(api.clone(), changed.clone(), delays.collector, collector::reconcile));
    running.spawn(control(api.clone(), changed.clone(), delays.ipam, ipam::reconcile));
    running.spawn(control(api.clone(), changed.clone(), delays.cluster_api, core));
    running
}

/// After each change, has `reconcile` look at every object.
async fn control(api: ApiServer, changed: Arc<Notify>, delay: u64, mut reconcile: impl FnMut(&mut Store, &Object)) {
    loop {
        sleep(chance::millis(1..=delay)).await;
        if round(&mut api.lock(), &mut reconcile) {
            changed.notified().await;
        }
    }
}

/// Goes through the objects in a random order until one needs a write. Returns whether none did.
fn round(store: &mut Store, reconcile: &mut impl FnMut(&mut Store, &Object)) -> bool {
    let mut objects: Vec<Arc<Object>> = store.all().cloned().collect();
    fastrand::shuffle(&mut objects);
    let writes = store.writes;
    objects.iter().all(|object| {
        reconcile(store, object);
        store.writes == writes
    })
}
