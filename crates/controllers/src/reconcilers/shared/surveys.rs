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
    /// By the survey's name as a user of vCenter.
    found: Mutex<BTreeMap<String, Vec<GivenAddress>>>,
}

/// An address in the guest metadata of a VM.
#[derive(Clone)]
pub struct GivenAddress {
    pub address: IpAddr,
    pub server: String,
    pub vm: MoRef,
}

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

    pub fn set_found(&self, survey: &str, addresses: Vec<GivenAddress>) {
        let mut found = self.found.lock();
        if addresses.is_empty() {
            found.remove(survey);
        } else {
            found.insert(survey.to_owned(), addresses);
        }
    }

    /// The VMs without an object that were given this address. They may have stopped or gone since.
    pub fn vms_given(&self, address: IpAddr, server: &str) -> Vec<MoRef> {
        let found = self.found.lock();
        let given = found.values().flatten().filter(|it| it.address == address && it.server == server);
        given.map(|it| it.vm.clone()).collect()
    }
}
