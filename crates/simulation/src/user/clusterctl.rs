//! `clusterctl move`.

use std::sync::Arc;

use capv_api::names::annotation::DELETE_FOR_MOVE;
use tokio::time::sleep;

use crate::api::Actor::Mover;
use crate::api::{ApiServer, Cascade, Kind, Object, Store};
use crate::chance;
use crate::fixture::MANAGER_NAMESPACE;
use crate::network::bystander;
use crate::trace::note;
use crate::world::World;

/// Owners come before what they own.
const ORDER: [Kind; 11] = {
    use Kind::*;
    [
        Cluster,
        VSphereClusterIdentity,
        Pool,
        VSphereCluster,
        Secret,
        MachineSet,
        Machine,
        VSphereMachine,
        VSphereVM,
        IPAddressClaim,
        IPAddress,
    ]
};

/// All that a move or a backup takes.
pub fn cluster_objects(store: &Store) -> Vec<Arc<Object>> {
    ORDER.into_iter().flat_map(|kind| store.list(kind)).collect()
}

impl World {
    pub(super) async fn move_cluster(&mut self) {
        let source = self.site.api.clone();
        if !self.has_cluster() || !cluster_objects(&source.lock()).iter().all(|object| is_movable(object)) {
            return note!("STEP", "clusterctl refuses: something is being provisioned or deleted");
        }
        self.set_paused(Mover, true);
        let (target, objects) = (self.common.new_site(), cluster_objects(&source.lock()));
        for object in &objects {
            pause().await;
            copy(&source, object, &target.api);
        }
        // An identity and its Secret are copied, and stay.
        for object in objects.iter().rev().filter(|it| it.kind.is_namespaced() && it.namespace() != MANAGER_NAMESPACE) {
            source.lock().edit(Mover, &object.id(), |object| object.annotate(DELETE_FOR_MOVE, ""));
            pause().await;
            source.lock().delete(Mover, &object.id(), Cascade::Background);
            pause().await;
            source.lock().edit(Mover, &object.id(), |object| object.metadata.finalizers.clear());
        }
        self.former_sites.push(std::mem::replace(&mut self.site, target));
        self.set_paused(Mover, false);
    }
}

fn is_movable(object: &Object) -> bool {
    !object.is_terminating()
        && match object.kind {
            Kind::Cluster => !object.status.is_null(),
            Kind::Machine => !object.status["nodeRef"].is_null(),
            _ => true,
        }
}

/// Creates the object in the target as it now is in the source, with its owners' new UIDs.
fn copy(source: &ApiServer, object: &Object, target: &ApiServer) {
    let Some(mut copy) = source.lock().get(&object.id()).map(Arc::unwrap_or_clone) else { return };
    let mut target = target.lock();
    bystander::forget(&mut copy);
    copy.metadata.owner_references.retain_mut(|owner| {
        let found = target.get(&object.sibling(owner.kind, &owner.name));
        found.map(|found| owner.uid.clone_from(&found.metadata.uid)).is_some()
    });
    target.add(Mover, copy);
}

/// The time that one call takes.
pub async fn pause() {
    sleep(chance::millis(1..=60)).await;
}
