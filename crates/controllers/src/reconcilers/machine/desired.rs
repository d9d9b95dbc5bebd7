//! The VSphereVM that a machine should have.

use std::collections::BTreeMap;

use capv_api::capi::Machine;
use capv_api::names::{annotation, finalizer, label};
use capv_api::{NameRef, VSphereClusterSpec, VSphereMachine, VSphereVM, VSphereVMSpec, defaults, naming};
use capv_runtime::Object;
use capv_runtime::ownership::Owner;

use crate::cache::zones::{self, Zone};
use crate::cache::{Caches, relatives};

/// The whole object, ready to be created, or what stands in the way.
pub fn vm(caches: &Caches, machine: &VSphereMachine, owner: Option<&Machine>) -> Result<VSphereVM, String> {
    let key = machine.key();
    let name = name(machine, owner)?;
    let cluster = caches.cluster_key_of_machine(machine).ok_or("The machine belongs to no Cluster")?;
    let infra = caches.infra_of(&cluster).ok_or_else(|| format!("Cluster {} has no VSphereCluster", cluster.name))?;
    let zone = match owner {
        Some(owner) => Zone::of(caches, owner)?,
        None => Zone::noted_on(caches, machine)?,
    };

    let mut vm = VSphereVM::new(&name, spec(machine, owner, zone.as_ref(), &infra.spec));
    let mut labels = BTreeMap::from([(label::CLUSTER_NAME.to_owned(), cluster.name)]);
    labels.extend(owner.and_then(|owner| copied(label::CONTROL_PLANE, owner.label(label::CONTROL_PLANE))));
    labels.extend(caches.filter_label());
    let identity = [annotation::STAMP, annotation::INSTANCE_UUID];
    let mut annotations: BTreeMap<_, _> =
        identity.iter().filter_map(|name| copied(name, machine.annotation(name))).collect();
    if let Some(Zone { zone, .. }) = zone.as_ref().filter(|it| zones::lacks_opt_in(&infra, &it.zone)) {
        return Err(format!(
            "VSphereDeploymentZone {} is on another vCenter, and VSphereCluster {} lacks the annotation {}=true",
            zone.key().name,
            infra.key().name,
            annotation::REMOTE_ZONES
        ));
    }
    // The VSphereVM needs its account until its VM is gone, which can be after its Machine and its zone.
    if let Some(Zone { zone, .. }) = &zone
        && let Some(identity) = zones::remote_identity(&infra, zone)
    {
        annotations.insert(annotation::IDENTITY.to_owned(), identity.to_owned());
        vm.spec.clone.thumbprint = zones::thumbprint(zone).map(str::to_owned);
    }
    vm.metadata.namespace = Some(key.namespace);
    vm.metadata.labels = Some(labels);
    vm.metadata.annotations = Some(annotations);
    vm.metadata.owner_references = Some(vec![Owner::plain(machine).reference]);
    vm.metadata.finalizers = Some(vec![finalizer::VM.to_owned()]);
    Ok(vm)
}

/// Without a Machine, its name is taken to have been the VSphereMachine's.
pub fn name(machine: &VSphereMachine, owner: Option<&Machine>) -> Result<String, String> {
    naming::vm_name(&owner.map_or(machine.key(), Object::key).name, &machine.spec).map_err(|error| error.to_string())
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
        bios_uuid: relatives::bios_uuid(machine).map(str::to_owned),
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
    spec.bootstrap_ref = desired.bootstrap_ref.clone().or(spec.bootstrap_ref);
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
