//! Keeps a VM from being started on a pool address that another VM still has.
//!
//! An IPAM provider hands an address out again once its claim is deleted or lost, whatever became of the VM.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::net::IpAddr;
use std::sync::Arc;

use capv_api::VSphereVM;
use capv_api::names::annotation::FOUND_ON;
use capv_api::names::finalizer;
use capv_runtime::{Key, Object};
use capv_vsphere::{Endpoint, Power, Result, Session, Vm};
use parking_lot::Mutex;

use crate::reconcilers::shared::surveys::Surveys;

pub struct Conflict {
    pub address: IpAddr,
    /// Names the other VM that has it.
    pub holder: String,
}

impl Conflict {
    fn with(address: IpAddr, vm: &Vm) -> Self {
        Self { address, holder: format!("VM {} ({})", vm.name, vm.moref.id) }
    }
}

/// The VM of each object as it was last seen. It covers those that VMware Tools says nothing of.
pub struct KnownVms(Mutex<Known>);

#[derive(Default)]
struct Known {
    /// Each with its server.
    by_object: HashMap<Key, (String, Arc<Vm>)>,
    by_address: BTreeSet<(IpAddr, Key)>,
    /// The objects whose VM counts as running, though it has not been seen on yet.
    starting: BTreeSet<Key>,
    /// The objects that came with addresses in their status, until this process has seen their VM. It may be hidden.
    unseen: BTreeMap<Key, Arc<VSphereVM>>,
}

impl Known {
    fn insert(&mut self, object: Key, server: &str, vm: Arc<Vm>) {
        self.remove(&object);
        self.by_address.extend(addresses_in_use(&vm).into_iter().map(|address| (address, object.clone())));
        self.by_object.insert(object, (server.to_owned(), vm));
    }

    fn remove(&mut self, object: &Key) {
        self.starting.remove(object);
        self.unseen.remove(object);
        for address in self.by_object.remove(object).iter().flat_map(|(_, vm)| addresses_in_use(vm)) {
            self.by_address.remove(&(address, object.clone()));
        }
    }

    fn conflict(&self, &Start { server, vm, addresses, .. }: &Start<'_>) -> Option<Conflict> {
        addresses.iter().find_map(|&address| {
            let entries = self.by_address.range((address, Key::default())..).take_while(|(its, _)| *its == address);
            let mut others = entries.filter_map(|(_, object)| self.by_object.get(object));
            let (_, other) = others.find(|(its, other)| its == server && is_rival(vm, other, address))?;
            Some(Conflict::with(address, other))
        })
    }

    /// It knows less of the other VM than vCenter may, so it is asked last.
    fn unseen_conflict(&self, &Start { object, server, addresses, .. }: &Start<'_>) -> Option<Conflict> {
        addresses.iter().find_map(|&address| {
            let mut unseen = self.unseen.values().filter(|other| other.spec.bios_uuid != object.spec.bios_uuid);
            let other =
                unseen.find(|other| shows(other, address) && is_on(other, server) && share_network(object, other))?;
            Some(Conflict { address, holder: format!("VM {}", other.key().name) })
        })
    }
}

/// A VM that is about to be started, and the addresses that the pools gave it.
pub struct Start<'a> {
    pub object: &'a VSphereVM,
    pub server: &'a str,
    pub vm: &'a Vm,
    pub addresses: &'a [IpAddr],
}

impl KnownVms {
    pub fn new(objects: &[Arc<VSphereVM>]) -> Self {
        let known = Self(Mutex::default());
        objects.iter().for_each(|object| known.meet(object));
        known
    }

    /// For an object that is new to this process. It takes the place of any earlier one of its name.
    pub fn meet(&self, object: &Arc<VSphereVM>) {
        let mut known = self.0.lock();
        known.remove(&object.key());
        let is_done = object.is_terminating() && !object.has_finalizer(finalizer::VM);
        if !is_done && object.status.as_ref().is_some_and(|status| !status.addresses.is_empty()) {
            known.unseen.insert(object.key(), object.clone());
        }
    }

    pub fn record(&self, object: Key, session: &Session, vm: &Arc<Vm>) {
        let mut known = self.0.lock();
        let is_recorded = known.by_object.get(&object).is_some_and(|(_, recorded)| Arc::ptr_eq(recorded, vm));
        let is_starting = vm.power == Power::Off && known.starting.contains(&object);
        if !is_recorded && !is_starting {
            known.insert(object, session.server(), vm.clone());
        }
    }

    pub fn forget(&self, object: &Key) {
        self.0.lock().remove(object);
    }

    /// Returns the first of the addresses that another VM has on one of this VM's networks. If there is none, the VM counts
    /// as running from now on, so that of two which are started together only one gets an address.
    ///
    /// `ask_vcenter` is awaited unless a known VM settles it.
    pub async fn claim(
        &self,
        start: &Start<'_>,
        ask_vcenter: impl Future<Output = Result<Option<Conflict>>>,
    ) -> Result<Option<Conflict>> {
        if let Some(conflict) = self.0.lock().conflict(start) {
            return Ok(Some(conflict));
        }
        let found = ask_vcenter.await?;
        let mut known = self.0.lock();
        let conflict = found.or_else(|| known.conflict(start)).or_else(|| known.unseen_conflict(start));
        if conflict.is_none() && !start.addresses.is_empty() {
            known.insert(start.object.key(), start.server, Arc::new(Vm { power: Power::On, ..start.vm.clone() }));
            known.starting.insert(start.object.key());
        }
        Ok(conflict)
    }
}

/// vCenter can search only the addresses that VMware Tools reports. Where guests lack them, every VM is read too.
/// A VM without an object that is still booting is known only from the surveys.
pub async fn conflict_in_vcenter(
    session: &Session,
    surveys: &Surveys,
    &Start { vm, addresses, .. }: &Start<'_>,
    guests_lack_tools: bool,
) -> Result<Option<Conflict>> {
    for &address in addresses {
        let mut candidates = session.vms_with_address(address).await?;
        candidates.extend(surveys.vms_given(address, session.server()));
        if guests_lack_tools {
            candidates.extend(session.vms_given_address(address).await?);
        }
        for moref in candidates.into_iter().filter(|other| *other != vm.moref) {
            if let Some(other) = session.read_vm(&moref).await?.filter(|other| is_rival(vm, other, address)) {
                return Ok(Some(Conflict::with(address, &other)));
            }
        }
    }
    Ok(None)
}

fn is_rival(vm: &Vm, other: &Vm, address: IpAddr) -> bool {
    other.moref != vm.moref && other.shares_network_with(vm) && addresses_in_use(other).contains(&address)
}

fn shows(object: &VSphereVM, address: IpAddr) -> bool {
    object.status.iter().flat_map(|status| &status.addresses).any(|text| text.parse() == Ok(address))
}

fn is_on(object: &VSphereVM, server: &str) -> bool {
    let its = object.annotation(FOUND_ON).or(object.spec.clone.server.as_deref());
    its.is_none_or(|its| Endpoint::parse(its).is_ok_and(|endpoint| endpoint.name == server))
}

/// By the specs, in which one network can be given by its name or by a path.
fn share_network(one: &VSphereVM, other: &VSphereVM) -> bool {
    fn names(object: &VSphereVM) -> impl Iterator<Item = &str> {
        object.spec.clone.network.devices.iter().filter_map(|device| device.network_name.rsplit('/').next())
    }
    names(one).any(|name| names(other).any(|its| its == name))
}

/// Those that the VM reports or was given, if it runs or is suspended.
fn addresses_in_use(vm: &Vm) -> Vec<IpAddr> {
    if vm.power == Power::Off {
        return Vec::new();
    }
    let reported = vm.nics.iter().flat_map(|nic| &nic.addresses).filter_map(|text| text.parse().ok());
    reported.chain(vm.given_addresses()).collect()
}

#[cfg(test)]
mod tests {
    use capv_vsphere::{Nic, metadata};
    use serde_json::{Value, json};

    use super::*;
    use crate::testing::{DELETED, object};

    #[test]
    fn a_vm_that_has_not_been_seen_has_the_addresses_that_its_object_shows() {
        let spec = |uuid, server, network| {
            let devices = json!([{"networkName": network}]);
            json!({"biosUUID": uuid, "server": server, "network": {"devices": devices}})
        };
        let ours: Arc<VSphereVM> = object("ours", json!({"spec": spec("a", "vc", "lan")}));
        let addresses = ["192.0.2.10".parse().unwrap()];
        let start = Start { object: &ours, server: "vc", vm: &Vm::default(), addresses: &addresses };
        let is_in_the_way = |spec: &Value, address, metadata| {
            let other = json!({"metadata": metadata, "spec": spec, "status": {"addresses": [address]}});
            KnownVms::new(&[object("other", other)]).0.lock().unseen_conflict(&start).is_some()
        };
        for (finalizer, expected) in [(finalizer::VM, true), ("example.com/other", false)] {
            let deleted = json!({"deletionTimestamp": DELETED, "finalizers": [finalizer]});
            assert_eq!(is_in_the_way(&spec("b", "vc", "lan"), "192.0.2.10", deleted), expected, "{finalizer}");
        }
        for (spec, address, expected) in [
            (spec("b", "https://VC/sdk", "/dc/network/lan"), "192.0.2.10", true),
            (spec("b", "vc", "lan"), "192.0.2.1", false),
            (spec("b", "vc", "dmz"), "192.0.2.10", false),
            (spec("b", "other", "lan"), "192.0.2.10", false),
            (spec("a", "vc", "lan"), "192.0.2.10", false),
        ] {
            assert_eq!(is_in_the_way(&spec, address, json!({})), expected, "{spec} {address}");
        }
    }

    #[test]
    fn a_vm_has_the_addresses_that_it_reports_or_was_given_while_it_is_not_off() {
        let device = metadata::Device { addresses: vec!["192.0.2.10/24".into()], ..Default::default() };
        let given = Some(metadata::render(&metadata::Guest { devices: vec![device], ..Default::default() }));
        let nics = vec![Nic { addresses: vec!["192.0.2.11".into()], ..Nic::default() }];
        for (power, address, expected) in [
            (Power::On, "192.0.2.10", true),
            (Power::Suspended, "192.0.2.11", true),
            (Power::On, "192.0.2.1", false),
            (Power::Off, "192.0.2.10", false),
        ] {
            let vm = Vm { power, metadata: given.clone(), nics: nics.clone(), ..Vm::default() };
            assert_eq!(addresses_in_use(&vm).contains(&address.parse().unwrap()), expected, "{address}");
        }
    }
}
