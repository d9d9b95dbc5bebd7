//! Runs the models of the other controllers on what has changed. A schedule has them go through every object instead.

use std::collections::BTreeSet;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::api::{ApiServer, Id, Kind, Object, Workloads};
use crate::fixture::{self, CLUSTER};
use crate::models::{cluster_api, collector, ipam};

#[derive(Default)]
pub struct Backlog {
    objects: Mutex<BTreeSet<Id>>,
    grown: Notify,
}

impl Backlog {
    pub fn add(&self, changed: &Object) {
        let concerned = match fixture::machine_of(changed) {
            Some(name) => vec![
                changed.sibling(Kind::Machine, name),
                changed.sibling(Kind::IPAddressClaim, &format!("{name}-0-0")),
            ],
            None => vec![changed.sibling(Kind::Cluster, CLUSTER)],
        };
        self.objects.lock().extend(concerned);
        self.grown.notify_one();
    }

    pub async fn work_off(self: Arc<Self>, api: ApiServer, workloads: Workloads) {
        let mut core = cluster_api::Core::new(workloads);
        let next = || self.objects.lock().pop_first();
        loop {
            self.grown.notified().await;
            let mut store = api.lock();
            while let Some(id) = next() {
                let Some(object) = store.get(&id) else { continue };
                core.reconcile(&mut store, &object);
                ipam::reconcile(&mut store, &object);
                collector::reconcile(&mut store, &object);
            }
        }
    }
}
