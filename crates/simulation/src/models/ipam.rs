//! An IPAM provider that behaves as the in-cluster one does. Each namespace has one pool.

use capv_api::names::label;
use serde_json::json;

use crate::api::Actor::Ipam;
use crate::api::{Cascade, Kind, Object, Owner, Store, text};

const RELEASE_FINALIZER: &str = "ipam.cluster.x-k8s.io/ReleaseAddress";
const ADDRESS_FINALIZER: &str = "ipam.cluster.x-k8s.io/ProtectAddress";

pub fn reconcile(store: &mut Store, claim: &Object) {
    if claim.kind != Kind::IPAddressClaim {
        return;
    }
    let cluster = claim.label(label::CLUSTER_NAME).map(|name| store.get(&claim.sibling(Kind::Cluster, name)));
    match cluster {
        Some(Some(cluster)) if cluster.is_paused() => {}
        // At once, whatever other finalizers the claim has.
        _ if claim.is_terminating() => release(store, claim),
        Some(None) => {}
        _ => bind(store, claim),
    }
}

fn release(store: &mut Store, claim: &Object) {
    if claim.has_finalizer(RELEASE_FINALIZER) {
        let address = claim.sibling(Kind::IPAddress, claim.name());
        store.edit(Ipam, &address, |address| address.remove_finalizer(ADDRESS_FINALIZER));
        store.delete(Ipam, &address, Cascade::Background);
        store.edit(Ipam, &claim.id(), |claim| claim.remove_finalizer(RELEASE_FINALIZER));
    }
}

/// Goes by the IPAddress and not by the claim's status, which a move or a restore drops.
fn bind(store: &mut Store, claim: &Object) {
    if !claim.has_finalizer(RELEASE_FINALIZER) {
        return store.edit(Ipam, &claim.id(), |claim| claim.add_finalizer(RELEASE_FINALIZER));
    }
    let Some(pool) = store.get(&claim.sibling(Kind::Pool, text(&claim.spec["poolRef"]["name"]))) else { return };
    let id = claim.sibling(Kind::IPAddress, claim.name());
    let owners = vec![claim.as_controller(), Owner { block_owner_deletion: true, ..pool.as_owner() }];
    match store.get(&id) {
        None => {
            let network = text(&pool.spec["network"]);
            let Some(address) = lowest_free(store, &id.namespace, network) else { return };
            let spec = json!({
                "address": address, "prefix": 24, "gateway": format!("{network}.1"),
                "claimRef": {"name": claim.name()}, "poolRef": claim.spec["poolRef"],
            });
            let mut address = Object::new(&id, spec);
            address.metadata.owner_references = owners;
            address.add_finalizer(ADDRESS_FINALIZER);
            store.add(Ipam, address);
        }
        Some(address) if address.metadata.owner_references != owners => {
            store.edit(Ipam, &id, |address| address.metadata.owner_references = owners);
        }
        Some(_) if claim.status.is_null() => {
            store.edit(Ipam, &claim.id(), |claim| claim.status = json!({"addressRef": {"name": id.name}}));
        }
        Some(_) => {}
    }
}

/// `network` is the first three numbers of an address.
fn lowest_free(store: &Store, namespace: &str, network: &str) -> Option<String> {
    let taken = store.list_in(Kind::IPAddress, namespace);
    (10..250).map(|host| format!("{network}.{host}")).find(|it| taken.iter().all(|taken| taken.spec["address"] != *it))
}
