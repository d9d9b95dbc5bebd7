//! Keeps a VM from being started on a pool address that another VM still has.
//!
//! An IPAM provider hands an address out again once its claim is deleted or lost, whatever became of the VM.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::sync::Arc;

use capv_runtime::Key;
use capv_vsphere::{Power, Result, Session, Vm, metadata};
use parking_lot::Mutex;

/// The VM of each object as it was last seen, with its server. It covers those that VMware Tools says nothing of.
#[derive(Default)]
pub struct KnownVms(Mutex<BTreeMap<Key, (String, Arc<Vm>)>>);

impl KnownVms {
    pub fn record(&self, object: Key, session: &Session, vm: &Arc<Vm>) {
        self.0.lock().insert(object, (session.server().to_owned(), vm.clone()));
    }

    pub fn forget(&self, object: &Key) {
        self.0.lock().remove(object);
    }

    /// The first of the addresses that another VM has on one of this VM's networks, and that VM.
    ///
    /// vCenter can search only the addresses that VMware Tools reports. Where guests lack them, every VM is read too.
    pub async fn conflict(
        &self,
        session: &Session,
        vm: &Vm,
        addresses: &[IpAddr],
        guests_lack_tools: bool,
    ) -> Result<Option<(IpAddr, Arc<Vm>)>> {
        for &address in addresses {
            let is_rival = |other: &Vm| other.moref != vm.moref && has(other, address) && other.shares_network_with(vm);
            let known =
                self.0.lock().values().find(|(server, other)| server == session.server() && is_rival(other)).cloned();
            if let Some((_, other)) = known {
                return Ok(Some((address, other)));
            }
            let mut candidates = session.vms_with_address(address).await?;
            if guests_lack_tools {
                candidates.extend(session.vms_given_address(address).await?);
            }
            for moref in candidates.into_iter().filter(|other| *other != vm.moref) {
                if let Some(other) = session.read_vm(&moref).await?.filter(|other| is_rival(other)) {
                    return Ok(Some((address, other)));
                }
            }
        }
        Ok(None)
    }
}

/// Whether the VM runs or is suspended, and reports the address or was given it.
fn has(vm: &Vm, address: IpAddr) -> bool {
    let is_it = |text: &String| text.split('/').next().and_then(|text| text.parse().ok()) == Some(address);
    let was_given = |text: &String| metadata::addresses(text).iter().flat_map(|nic| &nic.addresses).any(is_it);
    // The text search spares parsing the metadata of every VM.
    vm.power != Power::Off
        && (vm.nics.iter().flat_map(|nic| &nic.addresses).any(is_it)
            || vm.metadata.as_ref().is_some_and(|text| text.contains(&address.to_string()) && was_given(text)))
}

#[cfg(test)]
mod tests {
    use capv_vsphere::Nic;

    use super::*;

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
            assert_eq!(has(&vm, address.parse().unwrap()), expected, "{address}");
        }
    }
}
