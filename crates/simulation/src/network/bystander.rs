//! Another controller, which writes to an object just before the provider does.

use tokio::time::sleep;

use crate::api::Actor::Bystander;
use crate::api::{ApiServer, Id, Kind, Object};
use crate::chance;

const FINALIZER: &str = "bystander.example/busy";

/// Adds an annotation, a finalizer or an owner. The last two keep the object, so they are soon taken off again.
pub fn write_to(api: &ApiServer, id: Id) {
    let mut store = api.lock();
    let Some(object) = store.get(&id) else { return };
    let namespace = store.get(&Id::new(Kind::Namespace, "", &id.namespace));
    match (fastrand::u8(..3), namespace) {
        (0, _) if !object.is_terminating() => store.edit(Bystander, &id, |object| object.add_finalizer(FINALIZER)),
        // The garbage collector spares an object that has a second owner, and only these two kinds do not rely on it.
        (1, Some(namespace)) if matches!(id.kind, Kind::VSphereCluster | Kind::VSphereMachine) => {
            store.edit(Bystander, &id, |object| object.set_owner(namespace.as_owner()));
        }
        _ => {
            let version = &object.metadata.resource_version;
            return store.edit(Bystander, &id, |object| object.annotate("bystander.example/seen", version));
        }
    }
    let api = api.clone();
    tokio::spawn(async move {
        sleep(chance::millis(1..=3000)).await;
        api.lock().edit(Bystander, &id, forget);
    });
}

/// Takes the finalizer and the owner off, also from a copy of the object.
pub fn forget(object: &mut Object) {
    object.remove_finalizer(FINALIZER);
    object.metadata.owner_references.retain(|owner| owner.kind != Kind::Namespace);
}
