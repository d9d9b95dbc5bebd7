//! Requests that a VSphereCluster look for VMs of its own that have no object, and the addresses of those it found.
//!
//! Such a survey reads a key of every VM in vCenter, so it is made only for a cause: a cluster that is new to this process,
//! a sign of a restore, a VSphereVM that vanished before its VM did, or a tombstone that ends.

use std::collections::{BTreeMap, HashMap};
use std::net::IpAddr;

use capv_runtime::Key;
use capv_runtime::signals::Signals;
use capv_vsphere::MoRef;
use parking_lot::Mutex;

pub struct Surveys {
    signals: Signals,
    /// The keys of VSphereClusters.
    requested: Mutex<HashMap<Key, Request>>,
    /// By VSphereCluster and server.
    found: Mutex<BTreeMap<(Key, String), GivenAddresses>>,
}

/// The addresses in the guest metadata of some VMs.
pub type GivenAddresses = Vec<(IpAddr, MoRef)>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Request {
    Once,
    /// A clone may still be running, or the VM be hidden, so it would not be found yet.
    Repeatedly,
}

fn topic(infra: &Key) -> (&'static str, &Key) {
    ("survey", infra)
}

impl Surveys {
    pub fn new(signals: Signals) -> Self {
        Self { signals, requested: Mutex::default(), found: Mutex::default() }
    }

    pub fn request(&self, infra: Key, request: Request) {
        self.requested
            .lock()
            .entry(infra.clone())
            .and_modify(|earlier| *earlier = request.max(*earlier))
            .or_insert(request);
        self.signals.notify(topic(&infra));
    }

    /// What was requested since the last call. The running pass is woken by the next request.
    pub fn take(&self, infra: &Key) -> Option<Request> {
        self.signals.depend_on(topic(infra));
        self.requested.lock().remove(infra)
    }

    pub fn set_found(&self, infra: Key, server: &str, addresses: GivenAddresses) {
        let (key, mut found) = ((infra, server.to_owned()), self.found.lock());
        if addresses.is_empty() {
            found.remove(&key);
        } else {
            found.insert(key, addresses);
        }
    }

    pub fn forget_found(&self, infra: &Key) {
        self.found.lock().retain(|(its, _), _| its != infra);
    }

    /// The VMs without an object that were given this address. They may have stopped or gone since.
    pub fn vms_given(&self, address: IpAddr, server: &str) -> Vec<MoRef> {
        let found = self.found.lock();
        let on_server = found.iter().filter(|((_, its), _)| its == server).flat_map(|(_, addresses)| addresses);
        on_server.filter(|(given, _)| *given == address).map(|(_, vm)| vm.clone()).collect()
    }
}
