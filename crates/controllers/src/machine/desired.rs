//! The VSphereVM that a machine should have.

use std::collections::BTreeMap;
use std::sync::Arc;

use capv_api::capi::Machine;
use capv_api::names::{annotation, finalizer, label};
use capv_api::{
    CloneSpec, NameRef, NetworkConfiguration, NetworkDevice, VSphereClusterSpec, VSphereDeploymentZone,
    VSphereFailureDomain, VSphereMachine, VSphereVM, VSphereVMSpec, defaults, naming,
};
use capv_runtime::ownership::Owner;
use capv_runtime::{Key, Object};

use crate::world::World;
use crate::{Hub, links};

/// Where a Machine's `failureDomain` puts its VM.
pub struct Zone {
    pub zone: Arc<VSphereDeploymentZone>,
    pub domain: Arc<VSphereFailureDomain>,
}

impl Zone {
    /// `None` for a Machine without one. A zone that cannot be read is a problem, never a reason to go elsewhere.
    pub fn of(world: &World, machine: &Machine) -> Result<Option<Self>, String> {
        let Some(name) = machine.spec.failure_domain.as_deref().filter(|name| !name.is_empty()) else {
            return Ok(None);
        };
        let zone = world.zones.get(&Key::cluster_scoped(name)).ok_or_else(|| {
            format!("The Machine's spec.failureDomain is {name:?}, but there is no VSphereDeploymentZone of that name")
        })?;
        let named = &zone.spec.failure_domain;
        let domain = world.failure_domains.get(&Key::cluster_scoped(named)).ok_or_else(|| {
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

/// The whole object, ready to be created, or what stands in the way.
pub fn vm(hub: &Hub, machine: &VSphereMachine, owner: Option<&Machine>) -> Result<VSphereVM, String> {
    let key = machine.key();
    let name = naming::vm_name(&owner.map_or(key.clone(), Object::key).name, &machine.spec)
        .map_err(|error| error.to_string())?;
    let cluster = hub.world.cluster_key_of_machine(machine).ok_or("The machine belongs to no Cluster")?;
    let infra =
        hub.world.infra_of(&cluster).ok_or_else(|| format!("Cluster {} has no VSphereCluster", cluster.name))?;
    let zone = owner.map(|owner| Zone::of(&hub.world, owner)).transpose()?.flatten();

    let mut vm = VSphereVM::new(&name, spec(machine, owner, zone.as_ref(), &infra.spec));
    let mut labels = BTreeMap::from([(label::CLUSTER_NAME.to_owned(), cluster.name)]);
    labels.extend(owner.and_then(|owner| copied(label::CONTROL_PLANE, owner.label(label::CONTROL_PLANE))));
    labels.extend(hub.filter_label());
    let marks = [annotation::STAMP, annotation::INSTANCE_UUID];
    let mut annotations: BTreeMap<_, _> =
        marks.iter().filter_map(|name| copied(name, machine.annotation(name))).collect();
    // Its machine may come from a backup. The UID ties the mark to this life of the machine, so a move clears it.
    if !hub.newborn.contains(machine) {
        annotations.extend(copied(annotation::ARRIVED_UNOWNED, machine.metadata.uid.as_deref()));
    }
    vm.metadata.namespace = Some(key.namespace);
    vm.metadata.labels = Some(labels);
    vm.metadata.annotations = Some(annotations);
    vm.metadata.owner_references = Some(vec![Owner::plain(machine).reference]);
    vm.metadata.finalizers = Some(vec![finalizer::VM.to_owned()]);
    Ok(vm)
}

fn copied(name: &str, value: Option<&str>) -> Option<(String, String)> {
    value.map(|value| (name.to_owned(), value.to_owned()))
}

fn spec(
    machine: &VSphereMachine,
    owner: Option<&Machine>,
    zone: Option<&Zone>,
    infra: &VSphereClusterSpec,
) -> VSphereVMSpec {
    let mut source = machine.spec.clone();
    defaults::machine(&mut source);
    let mut spec = VSphereVMSpec {
        clone: source.clone,
        power: source.power,
        bootstrap_ref: owner
            .and_then(|owner| owner.spec.bootstrap.data_secret_name.clone())
            .map(|name| NameRef { name }),
        bios_uuid: links::bios_uuid(machine).map(str::to_owned),
    };
    zone.into_iter().for_each(|zone| zone.place(&mut spec.clone));
    spec.clone.server.get_or_insert_with(|| infra.server.clone());
    spec.clone.thumbprint = spec.clone.thumbprint.or_else(|| infra.thumbprint.clone());
    defaults::vm(&mut spec);
    spec
}

/// `current` with the fields of `desired` that admission lets change, or with `everything`.
pub fn updated(current: &VSphereVMSpec, desired: &VSphereVMSpec, everything: bool) -> VSphereVMSpec {
    let mut spec = current.clone();
    if everything {
        spec.clone = desired.clone.clone();
    }
    spec.clone.thumbprint.clone_from(&desired.clone.thumbprint);
    spec.clone.network.devices.clone_from(&desired.clone.network.devices);
    spec.power = desired.power.clone();
    replace(&mut spec.bootstrap_ref, &desired.bootstrap_ref);
    // A backup can hold the VSphereVM from before it had a VM, and its machine from after.
    spec.bios_uuid = spec.bios_uuid.or_else(|| desired.bios_uuid.clone());
    spec
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::{object, vsphere_machine};

    fn infra() -> VSphereClusterSpec {
        serde_json::from_value(json!({"server": "vc", "thumbprint": "AA"})).unwrap()
    }

    #[test]
    fn defaults_and_the_clusters_server_fill_what_is_empty() {
        let machine = vsphere_machine("a", json!({"spec": {"template": "t", "providerID": "vsphere://id"}}));
        let expected = json!({
            "template": "t", "server": "vc", "thumbprint": "AA", "datacenter": "*", "os": "Linux", "biosUUID": "id",
            "network": {"devices": []},
        });
        assert_eq!(json!(spec(&machine, None, None, &infra())), expected);
    }

    #[test]
    fn a_zone_overrides_placement_and_merges_networks_by_index() {
        let devices = json!([{"networkName": "a", "dhcp4": true, "nameservers": ["n"], "mtu": 9000}]);
        let machine = vsphere_machine(
            "a",
            json!({"spec": {"server": "own", "folder": "f", "resourcePool": "p", "network": {"devices": devices}}}),
        );
        let networks = json!([{"networkName": "x", "dhcp4": false}, {"networkName": "y", "dhcp6": true}]);
        let zone = Zone {
            zone: object("z", json!({"spec": {"server": "zoned", "placementConstraint": {"resourcePool": "zp"}}})),
            domain: object("d", json!({"spec": {"topology": {"datacenter": "dc", "networkConfigurations": networks}}})),
        };
        let placed = json!(spec(&machine, None, Some(&zone), &infra()));
        assert_eq!(
            ["server", "datacenter", "folder", "resourcePool"].map(|field| &placed[field]),
            ["zoned", "dc", "f", "zp"]
        );
        let merged = json!([
            {"networkName": "x", "dhcp4": false, "nameservers": ["n"], "mtu": 9000}, {"networkName": "y", "dhcp6": true},
        ]);
        assert_eq!(placed["network"]["devices"], merged);
    }

    #[test]
    fn an_update_keeps_what_admission_holds_fixed() {
        let spec = |more| serde_json::from_value::<VSphereVMSpec>(more).unwrap();
        let current = spec(json!({"folder": "old", "thumbprint": "old", "biosUUID": "ours"}));
        let desired = spec(json!({"folder": "new", "powerOffMode": "soft", "biosUUID": "other"}));
        let expected = |folder| spec(json!({"folder": folder, "powerOffMode": "soft", "biosUUID": "ours"}));
        assert_eq!(updated(&current, &desired, false), expected("old"));
        assert_eq!(updated(&current, &desired, true), expected("new"));
    }
}
