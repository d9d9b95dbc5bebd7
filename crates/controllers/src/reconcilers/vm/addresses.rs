//! Keeps a VM from being started on a pool address that another VM still has.
//!
//! An IPAM provider hands an address out again once its claim is deleted or lost, whatever became of the VM.

use std::collections::BTreeSet;
use std::net::IpAddr;
use std::sync::Arc;

use capv_api::VSphereVM;
use capv_runtime::{Key, Object};
use capv_vsphere::{MoRef, Power, Result, Session, Vm};
use parking_lot::Mutex;

use super::address_index::AddressIndex;
use super::unseen_vms::UnseenVms;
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
    seen: AddressIndex<(String, Arc<Vm>)>,
    /// The objects whose VM counts as running, though it has not been seen on yet.
    starting: BTreeSet<Key>,
    unseen: UnseenVms,
}

impl Known {
    fn insert(&mut self, object: Key, server: &str, vm: Arc<Vm>) {
        self.remove(&object);
        self.seen.insert(object, addresses_of(&vm), (server.to_owned(), vm));
    }

    fn remove(&mut self, object: &Key) {
        self.starting.remove(object);
        self.unseen.remove(object);
        self.seen.remove(object);
    }

    /// The VMs that have the address, or would if they were started.
    fn rivals(&self, vm: &Vm, server: &str, address: IpAddr) -> impl Iterator<Item = &Vm> {
        let others = self.seen.with_address(address);
        others.filter(move |(its, other)| its == server && is_rival(vm, other, address)).map(|(_, it)| &**it)
    }

    fn conflict(&self, vm: &Vm, server: &str, addresses: &[IpAddr]) -> Option<Conflict> {
        addresses.iter().find_map(|&address| {
            let other = self.rivals(vm, server, address).find(|other| other.power != Power::Off)?;
            Some(Conflict::with(address, other))
        })
    }

    /// It knows less of the other VM than vCenter may, so it is asked last.
    fn unseen_conflict(&self, object: &VSphereVM, server: &str, addresses: &[IpAddr]) -> Option<Conflict> {
        addresses.iter().find_map(|&address| {
            let other = self.unseen.rival(object, server, address)?;
            Some(Conflict { address, holder: format!("VM {}", other.key().name) })
        })
    }
}

/// A VM that is about to be started, and the addresses that the pools gave it.
pub struct Start<'a> {
    pub object: &'a VSphereVM,
    pub session: &'a Session,
    pub vm: &'a Vm,
    pub addresses: &'a [IpAddr],
    pub guests_lack_tools: bool,
}

impl KnownVms {
    /// Meets the objects at once, since one may start its VM before another has had its first pass.
    pub fn new(objects: &[Arc<VSphereVM>]) -> Self {
        let known = Self(Mutex::default());
        objects.iter().for_each(|object| known.meet(object));
        known
    }

    /// For an object that is new to this process. It takes the place of any earlier one of its name.
    pub fn meet(&self, object: &Arc<VSphereVM>) {
        let mut known = self.0.lock();
        known.starting.remove(&object.key());
        known.seen.remove(&object.key());
        known.unseen.insert(object);
    }

    pub fn record(&self, object: Key, session: &Session, vm: &Arc<Vm>) {
        let mut known = self.0.lock();
        let is_recorded = known.seen.get(&object).is_some_and(|(_, recorded)| Arc::ptr_eq(recorded, vm));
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
    pub async fn claim(&self, start: &Start<'_>, surveys: &Surveys) -> Result<Option<Conflict>> {
        let &Start { object, session, vm, addresses, .. } = start;
        let server = session.server();
        if let Some(conflict) = self.0.lock().conflict(vm, server, addresses) {
            return Ok(Some(conflict));
        }
        let found = self.conflict_in_vcenter(start, surveys).await?;
        let mut known = self.0.lock();
        let conflict = found
            .or_else(|| known.conflict(vm, server, addresses))
            .or_else(|| known.unseen_conflict(object, server, addresses));
        if conflict.is_none() && !addresses.is_empty() {
            known.insert(object.key(), server, Arc::new(Vm { power: Power::On, ..vm.clone() }));
            known.starting.insert(object.key());
        }
        Ok(conflict)
    }

    /// vCenter can search only the addresses that VMware Tools reports. Where guests lack them, every VM is read too.
    /// A VM without an object that is still booting is known only from the surveys.
    async fn conflict_in_vcenter(&self, start: &Start<'_>, surveys: &Surveys) -> Result<Option<Conflict>> {
        let &Start { session, vm, addresses, guests_lack_tools, .. } = start;
        for &address in addresses {
            let mut candidates = session.vms_with_address(address).await?;
            candidates.extend(surveys.vms_given(address, session.server()));
            candidates.extend(self.0.lock().rivals(vm, session.server(), address).map(|other| other.moref.clone()));
            if guests_lack_tools {
                candidates.extend(session.vms_given_address(address).await?);
            }
            for moref in candidates.into_iter().filter(|other| *other != vm.moref) {
                if let Some(other) = session.read_vm(&moref).await?.filter(|other| is_rival(vm, other, address))
                    && (other.power != Power::Off || is_starting(session, &moref).await?)
                {
                    return Ok(Some(Conflict::with(address, &other)));
                }
            }
        }
        Ok(None)
    }
}

/// For a VM that was off a moment ago. Its power-on may be an earlier manager's, and may have just ended.
async fn is_starting(session: &Session, vm: &MoRef) -> Result<bool> {
    Ok(session.is_being_powered_on(vm).await? || session.read_vm(vm).await?.is_some_and(|it| it.power != Power::Off))
}

fn is_rival(vm: &Vm, other: &Vm, address: IpAddr) -> bool {
    other.moref != vm.moref && other.shares_network_with(vm) && addresses_of(other).contains(&address)
}

/// Those that the VM was given, and those that it reports unless it is off.
fn addresses_of(vm: &Vm) -> Vec<IpAddr> {
    let nics = vm.nics.iter().filter(|_| vm.power != Power::Off);
    nics.flat_map(|nic| &nic.addresses).filter_map(|text| text.parse().ok()).chain(vm.given_addresses()).collect()
}

#[cfg(test)]
mod tests {
    use capv_vsphere::{Nic, metadata};
    use serde_json::json;

    use super::*;
    use crate::testing::object;

    const SHARED: &str = "192.0.2.10";

    fn vm_given_the_shared_address(id: &str, power: Power) -> Vm {
        let device = metadata::Device { addresses: vec![format!("{SHARED}/24")], ..Default::default() };
        let given = metadata::render(&metadata::Guest { devices: vec![device], ..Default::default() });
        let nics = vec![Nic { addresses: vec!["192.0.2.11".into()], backing: "lan".into(), ..Nic::default() }];
        Vm { moref: MoRef { id: id.into(), ..MoRef::default() }, power, metadata: Some(given), nics, ..Vm::default() }
    }

    #[test]
    fn a_vm_is_in_the_way_if_it_is_on_the_same_server_and_not_off() {
        let ours = vm_given_the_shared_address("vm-1", Power::Off);
        for (server, power, expected) in
            [("vc", Power::On, true), ("vc", Power::Off, false), ("other", Power::On, false)]
        {
            let mut known = Known::default();
            known.insert(Key::default(), server, Arc::new(vm_given_the_shared_address("vm-2", power)));
            let conflict = known.conflict(&ours, "vc", &[SHARED.parse().unwrap()]);
            assert_eq!(conflict.is_some(), expected, "{server} {power:?}");
        }
    }

    #[test]
    fn what_an_object_shows_counts_from_the_start_until_its_vm_is_seen() {
        let spec = |uuid| json!({"biosUUID": uuid, "server": "vc", "network": {"devices": [{"networkName": "lan"}]}});
        let ours: Arc<VSphereVM> = object("ours", json!({"spec": spec("a")}));
        let other: Arc<VSphereVM> = object("other", json!({"spec": spec("b"), "status": {"addresses": [SHARED]}}));
        let holder = |known: &Known| Some(known.unseen_conflict(&ours, "vc", &[SHARED.parse().unwrap()])?.holder);
        let mut known = KnownVms::new(&[ours.clone(), other.clone()]).0.into_inner();
        assert_eq!(holder(&known).as_deref(), Some("VM other"));
        known.insert(other.key(), "vc", Arc::default());
        assert_eq!(holder(&known), None);
    }

    #[test]
    fn a_vm_has_the_addresses_that_it_was_given_and_those_it_reports_unless_it_is_off() {
        for (power, address, expected) in [
            (Power::On, "192.0.2.10", true),
            (Power::Suspended, "192.0.2.11", true),
            (Power::On, "192.0.2.1", false),
            (Power::Off, "192.0.2.10", true),
            (Power::Off, "192.0.2.11", false),
        ] {
            let vm = vm_given_the_shared_address("vm-1", power);
            assert_eq!(addresses_of(&vm).contains(&address.parse().unwrap()), expected, "{address}");
        }
    }
}
