//! Which zones a cluster selects, and what a zone makes of a machine's spec.

use std::sync::Arc;

use capv_api::capi::Machine;
use capv_api::names::annotation::{self, IDENTITY, REMOTE_ZONES, THUMBPRINT, ZONE};
use capv_api::{
    CloneSpec, NetworkConfiguration, NetworkDevice, VSphereCluster, VSphereDeploymentZone, VSphereFailureDomain,
    VSphereMachine,
};
use capv_runtime::{Key, Object};
use capv_vsphere::CloneRequest;

use super::Caches;

pub fn selects(infra: &VSphereCluster, zone: &VSphereDeploymentZone) -> bool {
    let labels = zone.metadata.labels.clone().unwrap_or_default();
    (zone.spec.server.as_ref() == Some(&infra.spec.server) || remote_identity(infra, zone).is_some())
        && infra
            .spec
            .failure_domain_selector
            .as_ref()
            .is_some_and(|selector| selector.matches(&labels).unwrap_or(false))
}

/// The identity that the cluster uses in a zone on another server. Both must have asked for that.
pub fn remote_identity<'a>(infra: &VSphereCluster, zone: &'a VSphereDeploymentZone) -> Option<&'a str> {
    offered_identity(infra, zone).filter(|_| annotation::is_on(infra.annotation(REMOTE_ZONES)))
}

/// Whether only the zone has asked. The cluster's own account must not go there instead.
pub fn lacks_opt_in(infra: &VSphereCluster, zone: &VSphereDeploymentZone) -> bool {
    offered_identity(infra, zone) != remote_identity(infra, zone)
}

fn offered_identity<'a>(infra: &VSphereCluster, zone: &'a VSphereDeploymentZone) -> Option<&'a str> {
    annotation::given(zone.annotation(IDENTITY)).filter(|_| is_elsewhere(infra, zone))
}

fn is_elsewhere(infra: &VSphereCluster, zone: &VSphereDeploymentZone) -> bool {
    zone.spec.server.as_ref().is_some_and(|server| *server != infra.spec.server)
}

/// What the clusters of other servers know the zone's server by.
pub fn thumbprint(zone: &VSphereDeploymentZone) -> Option<&str> {
    annotation::given(zone.annotation(THUMBPRINT))
}

/// Whether a Machine's VM belongs on its cluster's server.
#[derive(PartialEq)]
pub enum Whereabouts {
    Home,
    /// In the zone of this name.
    Elsewhere(String),
    /// Its zone or its VSphereCluster is missing.
    Unknown,
}

pub fn whereabouts(caches: &Caches, machine: &Machine) -> Whereabouts {
    let zone = match Zone::of(caches, machine) {
        Ok(Some(Zone { zone, .. })) => zone,
        Ok(None) => return Whereabouts::Home,
        Err(_) => return Whereabouts::Unknown,
    };
    match caches.infra_of(&machine.sibling(&machine.spec.cluster_name)) {
        Some(infra) if is_elsewhere(&infra, &zone) => Whereabouts::Elsewhere(zone.key().name),
        Some(_) => Whereabouts::Home,
        None => Whereabouts::Unknown,
    }
}

/// Where a Machine's `failureDomain` puts its VM.
pub struct Zone {
    pub zone: Arc<VSphereDeploymentZone>,
    pub domain: Arc<VSphereFailureDomain>,
}

impl Zone {
    /// `None` for a Machine without one. A zone that cannot be read is a problem, never a reason to go elsewhere.
    pub fn of(caches: &Caches, machine: &Machine) -> Result<Option<Self>, String> {
        let name = machine.spec.failure_domain.as_deref().filter(|name| !name.is_empty());
        name.map(|name| Self::named(caches, name, "The Machine's spec.failureDomain")).transpose()
    }

    /// The one that a VSphereMachine's Machine had, if that is on another server.
    pub fn noted_on(caches: &Caches, machine: &VSphereMachine) -> Result<Option<Self>, String> {
        let name = annotation::given(machine.annotation(ZONE));
        name.map(|name| Self::named(caches, name, &format!("The annotation {ZONE}"))).transpose()
    }

    fn named(caches: &Caches, name: &str, source: &str) -> Result<Self, String> {
        let zone = (caches.zones.get(&Key::cluster_scoped(name)))
            .ok_or_else(|| format!("{source} is {name:?}, but there is no VSphereDeploymentZone of that name"))?;
        let named = &zone.spec.failure_domain;
        let domain = caches.failure_domains.get(&Key::cluster_scoped(named)).ok_or_else(|| {
            format!("VSphereDeploymentZone {name} has spec.failureDomain {named:?}, which does not exist")
        })?;
        Ok(Self { zone, domain })
    }

    /// Completes a clone with the parts of vCenter that its VM must stay within.
    pub fn confine(&self, request: &mut CloneRequest) {
        let topology = &self.domain.spec.topology;
        request.compute_cluster = topology.compute_cluster.clone().unwrap_or_default();
        request.host_group = topology.hosts.as_ref().map(|hosts| hosts.host_group_name.clone()).unwrap_or_default();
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

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::object;

    #[test]
    fn a_zone_on_another_server_is_selected_only_if_both_ask() {
        for (server, identity, opts_in, is_selected, is_remote) in [
            ("home", "west", "true", true, false),
            ("away", "west", " True", true, true),
            ("away", "west", "false", false, false),
            ("away", " ", "true", false, false),
        ] {
            let spec = json!({"server": "home", "failureDomainSelector": {}});
            let infra = object("c", json!({"metadata": {"annotations": {REMOTE_ZONES: opts_in}}, "spec": spec}));
            let zone =
                object("z", json!({"metadata": {"annotations": {IDENTITY: identity}}, "spec": {"server": server}}));
            assert_eq!((selects(&infra, &zone), remote_identity(&infra, &zone).is_some()), (is_selected, is_remote));
        }
    }
}
