//! Keeps a VM from being started on a pool address that another VM still has.
//!
//! An IPAM provider hands an address out again once its claim is deleted or lost, whatever became of the VM.

use std::collections::{BTreeSet, HashMap};
use std::net::IpAddr;
use std::sync::Arc;

use capv_api::VSphereVM;
use capv_runtime::{Key, Object};
use capv_vsphere::{MoRef, Power, Result, Session, Vm};
use parking_lot::Mutex;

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
    by_object: HashMap<Key, (String, Arc<Vm>)>,
    by_address: BTreeSet<(IpAddr, Key)>,
    /// The objects whose VM counts as running, though it has not been seen on yet.
    starting: BTreeSet<Key>,
    unseen: UnseenVms,
}

impl Known {
    fn insert(&mut self, object: Key, server: &str, vm: Arc<Vm>) {
        self.remove(&object);
        self.by_address.extend(addresses_of(&vm).into_iter().map(|address| (address, object.clone())));
        self.by_object.insert(object, (server.to_owned(), vm));
    }

    fn remove(&mut self, object: &Key) {
        self.starting.remove(object);
        self.unseen.remove(object);
        for address in self.by_object.remove(object).iter().flat_map(|(_, vm)| addresses_of(vm)) {
            self.by_address.remove(&(address, object.clone()));
        }
    }

    /// The VMs that have the address, or would if they were started.
    fn rivals(&self, &Start { session, vm, .. }: &Start<'_>, address: IpAddr) -> impl Iterator<Item = &Vm> {
        let entries = self.by_address.range((address, Key::default())..).take_while(move |(its, _)| *its == address);
        let others = entries.filter_map(|(_, object)| self.by_object.get(object));
        others.filter(move |(its, other)| its == session.server() && is_rival(vm, other, address)).map(|(_, it)| &**it)
    }

    fn conflict(&self, start: &Start<'_>) -> Option<Conflict> {
        start.addresses.iter().find_map(|&address| {
            let other = self.rivals(start, address).find(|other| other.power != Power::Off)?;
            Some(Conflict::with(address, other))
        })
    }

    /// It knows less of the other VM than vCenter may, so it is asked last.
    fn unseen_conflict(&self, &Start { object, session, addresses, .. }: &Start<'_>) -> Option<Conflict> {
        addresses.iter().find_map(|&address| {
            let other = self.unseen.rival(object, session.server(), address)?;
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
        known.remove(&object.key());
        known.unseen.insert(object);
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
    pub async fn claim(&self, start: &Start<'_>, surveys: &Surveys) -> Result<Option<Conflict>> {
        if let Some(conflict) = self.0.lock().conflict(start) {
            return Ok(Some(conflict));
        }
        let found = self.conflict_in_vcenter(start, surveys).await?;
        let mut known = self.0.lock();
        let conflict = found.or_else(|| known.conflict(start)).or_else(|| known.unseen_conflict(start));
        if conflict.is_none() && !start.addresses.is_empty() {
            let running = Arc::new(Vm { power: Power::On, ..start.vm.clone() });
            known.insert(start.object.key(), start.session.server(), running);
            known.starting.insert(start.object.key());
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
            candidates.extend(self.0.lock().rivals(start, address).map(|other| other.moref.clone()));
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

    use super::*;

    #[test]
    fn a_vm_has_the_addresses_that_it_was_given_and_those_it_reports_unless_it_is_off() {
        let device = metadata::Device { addresses: vec!["192.0.2.10/24".into()], ..Default::default() };
        let given = Some(metadata::render(&metadata::Guest { devices: vec![device], ..Default::default() }));
        let nics = vec![Nic { addresses: vec!["192.0.2.11".into()], ..Nic::default() }];
        for (power, address, expected) in [
            (Power::On, "192.0.2.10", true),
            (Power::Suspended, "192.0.2.11", true),
            (Power::On, "192.0.2.1", false),
            (Power::Off, "192.0.2.10", true),
            (Power::Off, "192.0.2.11", false),
        ] {
            let vm = Vm { power, metadata: given.clone(), nics: nics.clone(), ..Vm::default() };
            assert_eq!(addresses_of(&vm).contains(&address.parse().unwrap()), expected, "{address}");
        }
    }
}
