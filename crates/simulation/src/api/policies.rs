//! The release's admission policies, in config/webhook. An image swap does not bring them.

use capv_api::names::annotation::DELETE_FOR_MOVE;
use capv_api::names::{finalizer, label};

use super::{Actor, Id, Kind, Object, Store};

pub fn refuses_deletion(store: &Store, by: Actor, object: &Object) -> bool {
    store.has_policies
        && match object.kind {
            Kind::IPAddressClaim => {
                object.has_finalizer(finalizer::IP_CLAIM)
                    && !object.is_terminating()
                    && object.annotation(DELETE_FOR_MOVE).is_none()
            }
            Kind::Secret => {
                by == Actor::Collector
                    && object.label(label::CREDENTIALS).is_some()
                    && object.has_finalizer(finalizer::SECRET)
                    && object.metadata.owner_references.iter().any(|owner| owner.name != object.name())
                    && store.living(&Id::new(Kind::Namespace, "", object.namespace())).is_some()
            }
            _ => false,
        }
}
