//! Copies of live objects, which must get nothing of the originals' VMs.

use std::sync::Arc;
use std::time::Duration;

use serde_json::json;
use tokio::time::sleep;

use super::clusterctl::{cluster_objects, pause};
use crate::api::Actor::{Mover, User};
use crate::api::{Cascade, Kind, Object};
use crate::fixture::{self, CLUSTER, COPY, NAMESPACE};
use crate::network::bystander;
use crate::schedule::Which;
use crate::vcenter;
use crate::world::World;

/// Time for a request to go unrefused, and for the VM to be destroyed if it did.
const DRILL_ENDS: Duration = Duration::from_secs(150);

impl World {
    pub(super) async fn drill(&mut self, before_deletion: Duration) {
        let objects: Vec<Object> = {
            let store = self.site.api.lock();
            let runs = |object: &Object, name: &str| {
                store.living(&object.sibling(Kind::VSphereVM, name)).is_some_and(|vm| vm.is_true("Ready"))
            };
            let is_taken = |object: &Arc<Object>| {
                !object.is_terminating()
                    && object.kind != Kind::MachineSet
                    && fixture::machine_of(object).is_none_or(|name| runs(object, name))
            };
            cluster_objects(&store).into_iter().filter(is_taken).map(Arc::unwrap_or_clone).collect()
        };
        let site = self.common.new_drill_site();
        self.common.ledger.lock().drill = Some((self.site.setbacks.clone(), self.site.setbacks.count()));
        for mut object in objects {
            bystander::forget(&mut object);
            object.metadata.owner_references.clear();
            pause().await;
            site.api.lock().add(Mover, object);
        }
        sleep(before_deletion).await;
        site.api.lock().delete(Mover, &fixture::id(Kind::Namespace, NAMESPACE), Cascade::Background);
        sleep(DRILL_ENDS).await;
        site.leader().inspect(|leader| leader.ended.cancel());
        self.common.ledger.lock().drill = None;
    }

    pub(super) fn copy_manifest(&self, which: &Which, with_provider_id: bool) {
        let Some(original) = self.find(Kind::VSphereMachine, which) else { return };
        let was_copied = self.common.ledger.lock().has_copy;
        if was_copied || self.site.api.lock().living(&fixture::id(Kind::Cluster, CLUSTER)).is_none() {
            return;
        }
        self.common.ledger.lock().has_copy = true;
        let [mut infra, machine] = self.common.setup.style.machine(COPY, &vcenter::place());
        infra.metadata.annotations.clone_from(&original.metadata.annotations);
        if let Some(provider_id) = original.spec["providerID"].as_str().filter(|_| with_provider_id) {
            infra.spec["providerID"] = json!(provider_id);
        }
        for object in [infra, machine] {
            self.site.api.lock().add(User, object);
        }
    }
}
