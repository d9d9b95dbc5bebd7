//! The VMs that this process knows only from their objects. vCenter may be hiding them.

use std::net::IpAddr;
use std::sync::Arc;

use capv_api::VSphereVM;
use capv_api::names::annotation::FOUND_ON;
use capv_api::names::finalizer;
use capv_runtime::{Key, Object};
use capv_vsphere::{Endpoint, may_be_one_network};

use super::address_index::AddressIndex;
use super::login::server_of;

#[derive(Default)]
pub struct UnseenVms(AddressIndex<Arc<VSphereVM>>);

impl UnseenVms {
    /// Passes over an object that shows no address, or whose deletion is done.
    pub fn insert(&mut self, object: &Arc<VSphereVM>) {
        let shown = object.status.iter().flat_map(|status| &status.addresses);
        let addresses: Vec<IpAddr> = shown.filter_map(|text| text.parse().ok()).collect();
        let is_done = object.is_terminating() && !object.has_finalizer(finalizer::VM);
        if is_done || addresses.is_empty() {
            self.remove(&object.key());
        } else {
            self.0.insert(object.key(), addresses, object.clone());
        }
    }

    pub fn remove(&mut self, object: &Key) {
        self.0.remove(object);
    }

    /// The object of another VM that may have `address` on one of the networks of `ours`.
    pub fn rival(&self, ours: &VSphereVM, server: &str, address: IpAddr) -> Option<&VSphereVM> {
        self.0.with_address(address).map(Arc::as_ref).find(|other| {
            other.spec.bios_uuid != ours.spec.bios_uuid && may_be_on(other, server) && may_share_network(ours, other)
        })
    }
}

fn may_be_on(object: &VSphereVM, server: &str) -> bool {
    server_of(object, object.annotation(FOUND_ON))
        .is_none_or(|its| Endpoint::parse(its).is_ok_and(|endpoint| endpoint.name == server))
}

fn may_share_network(one: &VSphereVM, other: &VSphereVM) -> bool {
    let [ours, theirs] = [one, other].map(|object| &object.spec.clone.network.devices);
    ours.iter().any(|ours| theirs.iter().any(|theirs| may_be_one_network(&ours.network_name, &theirs.network_name)))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::testing::{DELETED, object};

    fn spec(uuid: &str, server: &str, network: &str) -> Value {
        json!({"biosUUID": uuid, "server": server, "network": {"devices": [{"networkName": network}]}})
    }

    fn other(spec: &Value, address: &str, metadata: Value) -> Arc<VSphereVM> {
        object("other", json!({"metadata": metadata, "spec": spec, "status": {"addresses": [address]}}))
    }

    fn is_in_the_way(objects: &[Arc<VSphereVM>]) -> bool {
        let ours: Arc<VSphereVM> = object("ours", json!({"spec": spec("a", "vc", "lan")}));
        let mut unseen = UnseenVms::default();
        objects.iter().for_each(|object| unseen.insert(object));
        unseen.rival(&ours, "vc", "192.0.2.10".parse().unwrap()).is_some()
    }

    #[test]
    fn a_vm_has_the_addresses_that_its_object_shows() {
        for (spec, address, expected) in [
            (spec("b", "https://VC/sdk", "/dc/network/lan/"), "192.0.2.10", true),
            (spec("b", "vc", "dvportgroup-12"), "192.0.2.10", true),
            (spec("b", "vc", "lan"), "192.0.2.1", false),
            (spec("b", "vc", "dmz"), "192.0.2.10", false),
            (spec("b", "other", "lan"), "192.0.2.10", false),
            (spec("a", "vc", "lan"), "192.0.2.10", false),
        ] {
            assert_eq!(is_in_the_way(&[other(&spec, address, json!({}))]), expected, "{spec} {address}");
        }
        let moved = json!({"annotations": {FOUND_ON: "vc"}});
        assert!(is_in_the_way(&[other(&spec("b", "other", "lan"), "192.0.2.10", moved)]));
    }

    #[test]
    fn it_keeps_them_until_its_object_is_done_with_or_replaced() {
        let with = |address, metadata| other(&spec("b", "vc", "lan"), address, metadata);
        for (finalizer, expected) in [(finalizer::VM, true), ("example.com/other", false)] {
            let deleted = json!({"deletionTimestamp": DELETED, "finalizers": [finalizer]});
            assert_eq!(is_in_the_way(&[with("192.0.2.10", deleted)]), expected, "{finalizer}");
        }
        assert!(!is_in_the_way(&[with("192.0.2.10", json!({})), with("192.0.2.11", json!({}))]));
    }
}
