//! Which zones a cluster selects, and what a zone makes of a machine's spec.

use std::sync::Arc;

use capv_api::capi::Machine;
use capv_api::{
    CloneSpec, NetworkConfiguration, NetworkDevice, VSphereCluster, VSphereDeploymentZone, VSphereFailureDomain,
};
use capv_runtime::Key;

use super::Caches;

pub fn selects(infra: &VSphereCluster, zone: &VSphereDeploymentZone) -> bool {
    let labels = zone.metadata.labels.clone().unwrap_or_default();
    zone.spec.server.as_ref() == Some(&infra.spec.server)
        && infra
            .spec
            .failure_domain_selector
            .as_ref()
            .is_some_and(|selector| selector.matches(&labels).unwrap_or(false))
}

/// Where a Machine's `failureDomain` puts its VM.
pub struct Zone {
    pub zone: Arc<VSphereDeploymentZone>,
    pub domain: Arc<VSphereFailureDomain>,
}

impl Zone {
    /// `None` for a Machine without one. A zone that cannot be read is a problem, never a reason to go elsewhere.
    pub fn of(caches: &Caches, machine: &Machine) -> Result<Option<Self>, String> {
        let Some(name) = machine.spec.failure_domain.as_deref().filter(|name| !name.is_empty()) else {
            return Ok(None);
        };
        let zone = caches.zones.get(&Key::cluster_scoped(name)).ok_or_else(|| {
            format!("The Machine's spec.failureDomain is {name:?}, but there is no VSphereDeploymentZone of that name")
        })?;
        let named = &zone.spec.failure_domain;
        let domain = caches.failure_domains.get(&Key::cluster_scoped(named)).ok_or_else(|| {
            format!("VSphereDeploymentZone {name} has spec.failureDomain {named:?}, which does not exist")
        })?;
        Ok(Some(Self { zone, domain }))
    }

    pub fn place(&self, spec: &mut CloneSpec) {
        let (constraint, topology) = (&self.zone.spec.placement_constraint, &self.domain.spec.topology);
        spec.server.clone_from(&self.zone.spec.server);
        spec.datacenter = Some(topology.datacenter.clone());
        replace(&mut spec.folder, &constraint.folder);
        replace(&mut spec.resource_pool, &constraint.resource_pool);
        replace(&mut spec.datastore, &topology.datastore);

        let named = |name: &String| NetworkConfiguration { network_name: name.clone(), ..Default::default() };
        let networks: Vec<_> = topology.networks.iter().map(named).collect();
        for configurations in [&networks, &topology.network_configurations] {
            let devices = &mut spec.network.devices;
            devices.resize(devices.len().max(configurations.len()), NetworkDevice::default());
            devices.iter_mut().zip(configurations).for_each(|(device, wanted)| configure(device, wanted));
        }
    }
}

fn replace<T: Clone>(field: &mut Option<T>, with: &Option<T>) {
    if with.is_some() {
        field.clone_from(with);
    }
}

fn replace_list<T: Clone>(field: &mut Vec<T>, with: &[T]) {
    if !with.is_empty() {
        *field = with.to_vec();
    }
}

fn configure(device: &mut NetworkDevice, wanted: &NetworkConfiguration) {
    device.network_name.clone_from(&wanted.network_name);
    replace(&mut device.dhcp4, &wanted.dhcp4);
    replace(&mut device.dhcp6, &wanted.dhcp6);
    replace(&mut device.dhcp4_overrides, &wanted.dhcp4_overrides);
    replace(&mut device.dhcp6_overrides, &wanted.dhcp6_overrides);
    replace_list(&mut device.nameservers, &wanted.nameservers);
    replace_list(&mut device.search_domains, &wanted.search_domains);
    replace_list(&mut device.addresses_from_pools, &wanted.addresses_from_pools);
}
