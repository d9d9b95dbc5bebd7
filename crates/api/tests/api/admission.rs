//! Defaulting and validation. A case lists the fields that are refused; none means that it is admitted.

use capv_api::admission::{self, Cause, MUTATED_KINDS, Refusal, VALIDATED_KINDS, validate};
use capv_api::names::annotation::TOPOLOGY_DRY_RUN;
use capv_api::{KINDS, defaults};
use serde_json::{Value, json};

use crate::{machine_spec, merged, v1beta2};

const MACHINE: &str = "VSphereMachine";
const VM: &str = "VSphereVM";
const TEMPLATE: &str = "VSphereMachineTemplate";
const CLUSTER_TEMPLATE: &str = "VSphereClusterTemplate";
const DOMAIN: &str = "VSphereFailureDomain";
const ZONE: &str = "VSphereDeploymentZone";

/// A valid object with `patch` merged into its spec, or that of its template.
fn object(kind: &str, patch: Value) -> Value {
    let tag = json!({"name": "n", "tagCategory": "c", "type": "Datacenter"});
    let spec = match kind {
        MACHINE | VM | TEMPLATE => machine_spec(patch),
        DOMAIN => merged(json!({"region": tag, "zone": tag, "topology": {"datacenter": "dc"}}), &patch),
        _ => merged(json!({"server": "vc"}), &patch),
    };
    let spec = if kind.ends_with("Template") { json!({"template": {"spec": spec}}) } else { spec };
    v1beta2(kind, json!({"spec": spec}))
}

fn topology(object: Value) -> Value {
    merged(object, &json!({"metadata": {"annotations": {TOPOLOGY_DRY_RUN: ""}}}))
}

fn addresses(addresses: &[&str]) -> Value {
    json!({"network": {"devices": [{"networkName": "n"}, {"networkName": "n", "ipAddrs": addresses}]}})
}

#[test]
fn an_octet_with_a_leading_zero_is_refused() {
    let object = object(MACHINE, addresses(&["192.0.2.10/24", "192.0.2.010/24"]));
    assert_eq!(refused(validate(MACHINE, &object, None, false)), ["spec.network.devices[1].ipAddrs[1]"]);
}

#[test]
fn a_stored_fault_does_not_stop_an_update_that_leaves_the_spec_alone() {
    let stored = object(MACHINE, addresses(&["192.0.2.1"]));
    let labelled = merged(stored.clone(), &json!({"metadata": {"labels": {"a": "b"}}}));
    assert_eq!(validate(MACHINE, &labelled, Some(&stored), false), Ok(()));
    let changed = merged(stored.clone(), &json!({"spec": {"providerID": "vsphere://1"}}));
    assert_eq!(refused(validate(MACHINE, &changed, Some(&stored), false)), ["spec.network.devices[1].ipAddrs[0]"]);
}

fn refused(outcome: Result<(), Refusal>) -> Vec<String> {
    match outcome {
        Ok(()) => Vec::new(),
        Err(Refusal::Invalid(errors)) => errors.into_iter().map(|error| error.field).collect(),
        Err(Refusal::Denied(_)) => vec!["denied".into()],
    }
}

#[test]
fn defaulting_sets_one_field_and_touches_nothing_else() {
    let odd = json!({"resources": {"limits": {"cpu": "0"}}, "tagIDs": [], "future": 1});
    for (kind, before, added) in [
        (MACHINE, odd.clone(), json!({"datacenter": "*"})),
        (MACHINE, json!({"datacenter": ""}), json!({"datacenter": "*"})),
        (MACHINE, json!({"datacenter": "dc"}), json!({})),
        (VM, odd, json!({"os": "Linux"})),
        (VM, json!({"os": "Windows"}), json!({})),
        (ZONE, json!({}), json!({"controlPlane": true})),
        (ZONE, json!({"controlPlane": false}), json!({})),
    ] {
        let mut actual = object(kind, before.clone());
        admission::default(kind, &mut actual, false);
        assert_eq!(actual, object(kind, merged(before, &added)));
    }
}

#[test]
fn a_template_is_defaulted_and_mutable_only_in_a_topology_dry_run() {
    for (annotated, dry_run) in [(false, false), (true, false), (false, true), (true, true)] {
        let old = object(TEMPLATE, json!({"diskGiB": 1}));
        let mut new = object(TEMPLATE, json!({"diskGiB": 2}));
        if annotated {
            new = topology(new);
        }
        admission::default(TEMPLATE, &mut new, dry_run);
        assert_eq!(new["spec"]["template"]["spec"]["powerOffMode"] == "hard", annotated && dry_run);
        assert_eq!(validate(TEMPLATE, &new, Some(&old), dry_run).is_ok(), annotated && dry_run);
    }
    let changed = topology(object(CLUSTER_TEMPLATE, json!({"server": "other"})));
    assert!(validate(CLUSTER_TEMPLATE, &changed, Some(&object(CLUSTER_TEMPLATE, json!({}))), true).is_err());
}

#[test]
fn the_typed_defaults_are_those_of_the_webhook() {
    fn agree<Spec: serde::de::DeserializeOwned + PartialEq + std::fmt::Debug>(kind: &str, default: fn(&mut Spec)) {
        let mut object = topology(object(kind, json!({})));
        let mut typed = serde_json::from_value(object["spec"].clone()).unwrap();
        default(&mut typed);
        admission::default(kind, &mut object, true);
        assert_eq!(typed, serde_json::from_value::<Spec>(object["spec"].take()).unwrap());
    }
    agree(MACHINE, defaults::machine);
    agree(VM, defaults::vm);
    agree(ZONE, defaults::zone);
    agree(TEMPLATE, defaults::machine_template_dry_run);
}

#[test]
fn the_lists_of_kinds_are_those_with_rules() {
    for kind in KINDS.iter().map(|kind| kind.name) {
        let before = topology(object(kind, json!({})));
        let mut after = before.clone();
        admission::default(kind, &mut after, true);
        assert_eq!(after != before, MUTATED_KINDS.contains(&kind), "{kind}");
        assert_eq!(
            validate(kind, &json!({"spec": 1}), None, false).is_err(),
            VALIDATED_KINDS.contains(&kind),
            "{kind}"
        );
    }
}

#[test]
fn creating() {
    let timeout = |mode: Value| json!({"guestSoftPowerOffTimeoutSeconds": 60, "powerOffMode": mode});
    let pci = |device: Value| json!({"pciDevices": [{"deviceId": 0, "vendorId": 0}, {"vGPUProfile": "p"}, device]});
    let hosts = json!({"vmGroupName": "v", "hostGroupName": "h"});
    let configured = |name: &str| json!([{"networkName": name}]);
    let cases: Vec<(&[&str], Value, &[&str])> = vec![
        (&[MACHINE, VM, TEMPLATE, CLUSTER_TEMPLATE, DOMAIN], json!({}), &[]),
        (&[MACHINE, VM], addresses(&["192.0.2.7/24", "2001:db8::7/128", "::ffff:192.0.2.7/120", "192.0.2.8/08"]), &[]),
        (&[MACHINE, VM, TEMPLATE], timeout(json!("trySoft")), &[]),
        (&[MACHINE, VM, TEMPLATE], timeout(json!("soft")), &["guestSoftPowerOffTimeoutSeconds"]),
        (&[MACHINE, VM, TEMPLATE], timeout(json!(null)), &["guestSoftPowerOffTimeoutSeconds"]),
        (&[MACHINE, TEMPLATE], pci(json!({})), &["pciDevices[2]"]),
        (&[MACHINE, TEMPLATE], pci(json!({"deviceId": 1})), &["pciDevices[2]"]),
        (&[MACHINE, TEMPLATE], pci(json!({"deviceId": 1, "vendorId": 1, "vGPUProfile": "p"})), &["pciDevices[2]"]),
        (&[VM], pci(json!({})), &[]),
        (&[MACHINE], json!({"hardwareVersion": "19", "providerID": "p", "naming": {"template": "{{"}}), &[]),
        (&[TEMPLATE], addresses(&["192.0.2.7/24"]), &["network.devices[1].ipAddrs"]),
        (&[TEMPLATE], json!({"hardwareVersion": "vmx-9"}), &[]),
        (&[TEMPLATE], json!({"hardwareVersion": "vmx-21"}), &[]),
        (&[TEMPLATE], json!({"hardwareVersion": "vmx-09"}), &["hardwareVersion"]),
        (&[TEMPLATE], json!({"hardwareVersion": "vmx-100", "providerID": "p"}), &["providerID", "hardwareVersion"]),
        (&[TEMPLATE], json!({"naming": {"template": "vm-{{ .machine.name }}"}}), &[]),
        (&[TEMPLATE], json!({"naming": {"template": "{{ .cluster.name }}"}}), &["naming.template"]),
        (&[TEMPLATE], json!({"naming": {"template": "VM_{{ .machine.name }}"}}), &["naming.template"]),
        (&[DOMAIN], json!({"region": {"type": "HostGroup"}}), &["region.type"]),
        (&[DOMAIN], json!({"zone": {"type": "HostGroup"}}), &["topology.hosts"]),
        (&[DOMAIN], json!({"zone": {"type": "HostGroup"}, "topology": {"hosts": hosts, "computeCluster": "c"}}), &[]),
        (&[DOMAIN], json!({"topology": {"hosts": hosts}}), &["topology.computeCluster"]),
        (&[DOMAIN], json!({"region": {"type": "ComputeCluster"}}), &["topology.computeCluster"]),
        (&[DOMAIN], json!({"zone": {"type": "ComputeCluster"}}), &["topology.computeCluster"]),
        (&[DOMAIN], json!({"topology": {"networks": [], "networkConfigurations": configured("n")}}), &[]),
        (
            &[DOMAIN],
            json!({"topology": {"networks": ["n"], "networkConfigurations": configured("")}}),
            &["topology.networks", "topology.networkConfigurations[0].networkName"],
        ),
    ];
    for (kinds, patch, fields) in cases {
        for kind in kinds {
            let spec = if kind.ends_with("Template") { "spec.template.spec" } else { "spec" };
            let expected: Vec<_> = fields.iter().map(|field| format!("{spec}.{field}")).collect();
            assert_eq!(refused(validate(kind, &object(kind, patch.clone()), None, false)), expected, "{kind} {patch}");
        }
    }
}

fn device(settings: Value) -> Value {
    json!({"network": {"devices": [merged(json!({"networkName": "n"}), &settings), {"networkName": "n"}]}})
}

#[test]
fn a_network_that_netplan_would_refuse_is_refused() {
    let route = |to: &str, via: &str| json!({"routes": [{"to": to, "via": via, "metric": 1}]});
    let dual =
        |six: Value| json!({"dhcp4": true, "dhcp6": true, "dhcp4Overrides": {"useDNS": false}, "dhcp6Overrides": six});
    for (settings, field) in [
        (json!({"gateway4": "192.0.2.1", "gateway6": "2001:db8::1", "nameservers": ["192.0.2.53, 2001:db8::53"]}), ""),
        (json!({"gateway4": "192.0.2.1/24"}), "[0].gateway4"),
        (json!({"gateway4": "2001:db8::1"}), "[0].gateway4"),
        (json!({"gateway6": "192.0.2.1"}), "[0].gateway6"),
        (json!({"nameservers": ["192.0.2.53", "192.0.2.54,dns.example.org"]}), "[0].nameservers[1]"),
        (json!({"mtu": -1}), "[0].mtu"),
        (route("default", "2001:db8::1"), ""),
        (route("2001:db8:1::/64", "192.0.2.1"), "[0].routes[0].via"),
        (route("198.51.100.0/24", "192.0.2.256"), "[0].routes[0].via"),
        (route("198.51.100.0/33", "192.0.2.1"), "[0].routes[0].to"),
        (json!({"dhcp4Overrides": {"useRoutes": "route"}}), "[0].dhcp4Overrides.useRoutes"),
        (json!({"deviceName": "storage-network"}), ""),
        (json!({"deviceName": "storage-network0"}), "[0].deviceName"),
        (json!({"deviceName": "eth1"}), "[1].deviceName"),
        (dual(json!({"useDNS": false, "useNTP": true})), ""),
        (dual(json!(null)), "[0].dhcp6Overrides.useDNS"),
    ] {
        for (kind, spec) in [(MACHINE, "spec"), (VM, "spec"), (TEMPLATE, "spec.template.spec")] {
            let expected = Vec::from_iter((!field.is_empty()).then(|| format!("{spec}.network.devices{field}")));
            assert_eq!(
                refused(validate(kind, &object(kind, device(settings.clone())), None, false)),
                expected,
                "{settings}"
            );
        }
    }
    let zone = json!({"topology": {"networkConfigurations": [{"networkName": "n", "nameservers": ["dns"]}]}});
    let field = "spec.topology.networkConfigurations[0].nameservers[0]";
    assert_eq!(refused(validate(DOMAIN, &object(DOMAIN, zone), None, false)), [field]);
}

#[test]
fn a_stored_object_with_such_a_network_can_be_updated_and_moved() {
    let stored = |kind| object(kind, device(json!({"gateway4": "192.0.2.1/24"})));
    let running = merged(stored(MACHINE), &json!({"spec": {"providerID": "vsphere://1"}}));
    assert_eq!(validate(MACHINE, &running, Some(&stored(MACHINE)), false), Ok(()));
    assert_eq!(validate(MACHINE, &running, None, false), Ok(()));
    assert!(validate(MACHINE, &running, Some(&object(MACHINE, json!({}))), false).is_err());
    let owners =
        json!({"metadata": {"ownerReferences": [{"apiVersion": "a/v1", "kind": "K", "name": "o", "uid": "o"}]}});
    for kind in [VM, TEMPLATE] {
        assert_eq!(validate(kind, &merged(stored(kind), &owners), None, false), Ok(()));
    }
}

#[test]
fn an_address_needs_a_prefix_length() {
    for bad in
        ["192.0.2.7", "192.0.2.7/33", "192.0.2.7/+8", "192.0.2.7/", "192.0.02.7/8", "::1/129", "fe80::1%1/64", ""]
    {
        for kind in [MACHINE, VM] {
            let refusal = validate(kind, &object(kind, addresses(&["::1/64", bad])), None, false).unwrap_err();
            let start = format!("spec.network.devices[1].ipAddrs[1]: {bad:?} is not");
            assert!(refusal.to_string().starts_with(&start), "{refusal}");
        }
    }
}

#[test]
fn a_windows_vm_needs_a_short_name() {
    for (os, length, fields) in [("Windows", 15, &[][..]), ("Windows", 16, &["metadata.name"]), ("Linux", 16, &[])] {
        let vm = merged(object(VM, json!({"os": os})), &json!({"metadata": {"name": "w".repeat(length)}}));
        assert_eq!(refused(validate(VM, &vm, None, false)), fields);
    }
}

#[test]
fn updating() {
    let none = || json!({});
    let power = json!({"powerOffMode": "trySoft", "guestSoftPowerOffTimeoutSeconds": 9});
    let routes = json!({"network": {"routes": [{"to": "default", "via": "192.0.2.1", "metric": 0}]}});
    let limits = |limits: Value| json!({"resources": {"limits": limits}});
    let cases: Vec<(&[&str], Value, Value, &[&str])> = vec![
        (&[MACHINE, VM], none(), power.clone(), &[]),
        (&[MACHINE, VM], none(), addresses(&["192.0.2.7/24"]), &[]),
        (&[MACHINE, VM], none(), routes, &["spec"]),
        (&[MACHINE, VM], none(), json!({"server": "other"}), &["spec"]),
        (&[MACHINE, VM], none(), json!({"numCoresPerSocket": 0}), &["spec"]),
        (
            &[MACHINE, VM],
            none(),
            json!({"guestSoftPowerOffTimeoutSeconds": 9}),
            &["spec.guestSoftPowerOffTimeoutSeconds"],
        ),
        (&[MACHINE], none(), addresses(&["bad"]), &["spec.network.devices[1].ipAddrs[0]"]),
        (&[MACHINE], json!({"providerID": "a"}), json!({"providerID": "b"}), &[]),
        (&[MACHINE], none(), json!({"thumbprint": "AA"}), &["spec"]),
        (&[MACHINE], none(), json!({"datacenter": "*"}), &[]),
        (&[VM], none(), addresses(&["bad"]), &[]),
        (
            &[VM],
            none(),
            json!({"thumbprint": "AA", "bootstrapRef": {"name": "b"}, "os": "Linux", "biosUUID": "u"}),
            &[],
        ),
        (&[VM], json!({"os": "Linux"}), json!({"os": "Windows"}), &["spec"]),
        (&[VM], json!({"biosUUID": "u"}), json!({"biosUUID": "v"}), &["spec"]),
        (&[VM], json!({"biosUUID": "u"}), none(), &["spec"]),
        (&[TEMPLATE], none(), power, &["spec.template.spec"]),
        (
            &[TEMPLATE],
            none(),
            json!({"naming": {"template": "-"}}),
            &["spec.template.spec.naming.template", "spec.template.spec"],
        ),
        (&[CLUSTER_TEMPLATE], none(), json!({"thumbprint": "AA"}), &["denied"]),
        (&[DOMAIN], none(), json!({"topology": {"datastore": "ds"}}), &["denied"]),
        // What only creation checks does not trap an existing object.
        (&[MACHINE, TEMPLATE], json!({"pciDevices": [{}]}), json!({"pciDevices": [{}]}), &[]),
        (&[DOMAIN], json!({"region": {"type": "HostGroup"}}), json!({"region": {"type": "HostGroup"}}), &[]),
        // Values are compared, not their spelling.
        (&[MACHINE, VM, TEMPLATE], limits(json!({"cpu": "2G", "memory": "0"})), limits(json!({"cpu": "2000M"})), &[]),
        (&[MACHINE, VM], limits(json!({"cpu": "2G"})), limits(json!({"cpu": "2Gi"})), &["spec"]),
        (&[MACHINE, VM, TEMPLATE], json!({"tagIDs": [], "numCPUs": 1}), none(), &[]),
    ];
    for (kinds, old, new, fields) in cases {
        for kind in kinds {
            let outcome = validate(kind, &object(kind, new.clone()), Some(&object(kind, old.clone())), false);
            assert_eq!(refused(outcome), fields, "{kind} from {old} to {new}");
        }
    }
}

#[test]
fn the_metadata_of_a_template_is_mutable() {
    for kind in [TEMPLATE, CLUSTER_TEMPLATE] {
        let old = object(kind, json!({}));
        let new = merged(old.clone(), &json!({"spec": {"template": {"metadata": {"labels": {"a": "b"}}}}}));
        assert_eq!(validate(kind, &new, Some(&old), false), Ok(()));
    }
}

#[test]
fn an_immutability_refusal_names_what_changed_but_shows_no_vmx_value() {
    let disks = |size: i32| json!([{"name": "d", "sizeGiB": size}]);
    let old = object(MACHINE, json!({"dataDisks": disks(1), "folder": "a"}));
    let new = object(MACHINE, json!({"dataDisks": disks(2), "customVMXKeys": {"k": "secret"}, "providerID": "p"}));
    let Err(Refusal::Invalid(errors)) = validate(MACHINE, &new, Some(&old), false) else { panic!("admitted") };
    let changes = "spec.customVMXKeys.k, spec.dataDisks[0].sizeGiB from 1 to 2, spec.folder from \"a\" to unset";
    assert!(errors[0].message.ends_with(&format!("this changes {changes}")), "{errors:?}");
    assert_eq!(errors[0].cause, Cause::Forbidden);
}
