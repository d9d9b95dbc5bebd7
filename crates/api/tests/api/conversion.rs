//! Conversion and repair, by example.

use capv_api::conversion::convert;
use capv_api::names::annotation::CONVERSION_DATA;
use capv_api::names::{V1BETA1, V1BETA2};
use capv_api::{Kind, admission, repair};
use serde_json::{Value, json};

use crate::{generate, machine_spec, merged, samples_v1beta1, samples_v1beta2, v1beta1, v1beta2};

fn up(kind: &str, body: Value) -> Value {
    convert(v1beta1(kind, body), V1BETA2).unwrap()
}

fn down(kind: &str, body: Value) -> Value {
    convert(v1beta2(kind, body), V1BETA1).unwrap()
}

/// What a client of v1beta1 stores by patching a v1beta2 object.
fn edited(kind: &str, body: Value, patch: Value) -> Value {
    convert(merged(down(kind, body), &patch), V1BETA2).unwrap()
}

#[test]
fn the_samples_convert_into_each_other() {
    // The annotation is compared as JSON, and CAPV writes one null into it.
    let unpack = |mut object: Value| {
        let saved = &mut object["metadata"]["annotations"][CONVERSION_DATA];
        *saved =
            merged(serde_json::from_str(saved.as_str().unwrap()).unwrap(), &json!({"status": {"retryAfter": null}}));
        object
    };
    assert_eq!(samples_v1beta1().len(), 3);
    for (old, new) in samples_v1beta1().into_iter().zip(samples_v1beta2()) {
        assert_eq!(convert(old.clone(), V1BETA2).unwrap(), new);
        assert_eq!(convert(merged(old.clone(), &json!({"metadata": {"annotations": null}})), V1BETA2).unwrap(), new);
        assert_eq!(unpack(convert(new, V1BETA1).unwrap()), unpack(old));
    }
}

#[test]
fn a_machine_spec_going_up() {
    let device = |fields: Value| json!({"network": {"devices": [merged(json!({"networkName": "n"}), &fields)]}});
    let route = json!({"routes": [{"to": "0.0.0.0/0", "via": "192.0.2.1", "metric": 0}]});
    let kept = json!({"nestedHV": false, "pciDevices": [{"deviceId": 0, "vendorId": 0}], "additionalDisksGiB": [0, 9]});
    let optional = json!({"mtu": 0, "dhcp4Overrides": {"hostname": "", "useDNS": false}, "dhcp6Overrides": {}});
    for (old, new) in [
        (json!({"namingStrategy": {"template": "x"}}), json!({"naming": {"template": "x"}})),
        (json!({"namingStrategy": {"template": ""}, "failureDomain": "a", "providerID": ""}), json!({})),
        (json!({"network": {"preferredAPIServerCidr": "192.0.2.0/24", "routes": []}}), json!({})),
        (
            json!({"numCPUs": 0, "numCoresPerSocket": 0, "memoryMiB": 0, "customVMXKeys": {}, "cloneMode": ""}),
            json!({}),
        ),
        (device(json!({"dhcp4": false, "dhcp6": true, "gateway4": ""})), device(json!({"dhcp6": true}))),
        (device(optional.clone()), device(optional)),
        (device(route.clone()), device(route)),
        (kept.clone(), kept),
        // What v1beta2 would refuse.
        (json!({"numCPUs": 1}), json!({})),
        (json!({"cloneMode": "LinkedClone"}), json!({"cloneMode": "fullClone"})),
        (device(json!({"nameservers": ["", "192.0.2.53"]})), device(json!({"nameservers": ["192.0.2.53"]}))),
    ] {
        let (old, new) = (machine_spec(old), machine_spec(new));
        assert_eq!(up("VSphereMachine", json!({"spec": old}))["spec"], new);
        let template = up("VSphereMachineTemplate", json!({"spec": {"template": {"metadata": {}, "spec": old}}}));
        assert_eq!(template["spec"], json!({"template": {"spec": new}}));
    }
}

#[test]
fn timeouts_are_go_durations() {
    let seconds = |text: &str| {
        let object = v1beta1("VSphereVM", json!({"spec": machine_spec(json!({"guestSoftPowerOffTimeout": text}))}));
        convert(object, V1BETA2).map(|up| up["spec"]["guestSoftPowerOffTimeoutSeconds"].as_i64())
    };
    for (text, expected) in
        [("1.5h30m", 7200), ("+90.9s", 90), ("1s2m", 121), (".5m", 30), ("2000000µs", 2), ("-1m", -60)]
    {
        assert_eq!(seconds(text).unwrap(), Some(expected), "{text}");
    }
    assert_eq!(seconds("2000000h").unwrap(), Some(i32::MAX.into()));
    for text in ["0", "0s", "999ms"] {
        assert_eq!(seconds(text).unwrap(), None, "{text}");
    }
    for text in [
        "",
        "-",
        "--1s",
        "+-1s",
        "5m0",
        "300",
        "5 m",
        "1d",
        "m",
        ".s",
        "1.2.3s",
        "5m3",
        "9999999h",
        "99999999999999999999999s",
    ] {
        let message = seconds(text).unwrap_err().to_string();
        assert!(message.starts_with(&format!("spec.guestSoftPowerOffTimeout {text:?}")), "{message}");
    }
    for (seconds, text) in [(59, "59s"), (300, "5m0s"), (3600, "1h0m0s"), (90061, "25h1m1s")] {
        let spec = machine_spec(json!({"guestSoftPowerOffTimeoutSeconds": seconds}));
        assert_eq!(down("VSphereVM", json!({"spec": spec}))["spec"]["guestSoftPowerOffTimeout"], text);
    }
}

#[test]
fn a_timeout_that_v1beta2_would_refuse_still_converts_back() {
    for (spec, expected) in [
        (json!({"guestSoftPowerOffTimeout": "1h{"}), json!(null)),
        (json!({"guestSoftPowerOffTimeoutSeconds": i64::MAX}), json!(i32::MAX)),
    ] {
        let object = edited("VSphereVM", json!({"spec": machine_spec(spec)}), json!({}));
        assert_eq!(object["spec"]["guestSoftPowerOffTimeoutSeconds"], expected);
    }
}

#[test]
fn empty_structs_vanish_going_up_unless_they_mean_something() {
    let endpoint = json!({"host": "", "port": 0});
    for (kind, old, new) in [
        ("VSphereCluster", json!({"server": "s", "controlPlaneEndpoint": endpoint}), json!({"server": "s"})),
        ("VSphereCluster", json!({"failureDomainSelector": {"matchLabels": {}}}), json!({"failureDomainSelector": {}})),
        ("VSphereClusterTemplate", json!({"template": {"spec": {}}}), json!(null)),
        ("VSphereClusterIdentity", json!({"allowedNamespaces": {"selector": {}}}), json!({"allowedNamespaces": {}})),
        ("VSphereDeploymentZone", json!({"server": "s", "placementConstraint": {}}), json!({"server": "s"})),
    ] {
        let object = up(kind, json!({"spec": old, "status": {}}));
        assert_eq!((&object["spec"], object.get("status")), (&new, None), "{kind}");
    }
}

#[test]
fn going_down_writes_the_zeros_that_old_clients_expect() {
    for (kind, spec, pointer, expected) in [
        ("VSphereCluster", json!({}), "/spec/controlPlaneEndpoint", json!({"host": "", "port": 0})),
        ("VSphereMachine", machine_spec(json!({})), "/status", json!({"ready": false})),
        ("VSphereDeploymentZone", json!({}), "/spec/placementConstraint", json!({})),
        ("VSphereClusterIdentity", json!({"allowedNamespaces": {}}), "/spec/allowedNamespaces/selector", json!({})),
        ("VSphereClusterIdentity", json!({"secretName": "s"}), "/spec", json!({"secretName": "s"})),
    ] {
        assert_eq!(down(kind, json!({"spec": spec})).pointer(pointer), Some(&expected), "{kind}");
    }
}

#[test]
fn failure_domains_become_a_sorted_list() {
    let object = up("VSphereCluster", json!({"status": {"failureDomains": {"b": {}, "a": {"controlPlane": true}}}}));
    let expected = json!([{"name": "a", "controlPlane": true}, {"name": "b", "controlPlane": false}]);
    assert_eq!(object["status"]["failureDomains"], expected);
}

#[test]
fn an_edit_through_v1beta1_wins_over_the_annotation() {
    let devices = |devices: Value| json!({"spec": machine_spec(json!({"network": {"devices": devices}}))});
    let before = json!([{"networkName": "n", "dhcp4": true, "dhcp6": false}]);
    for (edit, after) in [
        (json!([{"networkName": "m"}]), json!([{"networkName": "m", "dhcp6": false}])),
        (json!([{"networkName": "n", "dhcp6": true}]), json!([{"networkName": "n", "dhcp6": true}])),
        // Lists of different lengths cannot be paired.
        (json!([{"networkName": "m"}, {"networkName": "n"}]), json!([{"networkName": "m"}, {"networkName": "n"}])),
    ] {
        assert_eq!(edited("VSphereMachine", devices(before.clone()), devices(edit))["spec"], devices(after)["spec"]);
    }
}

#[test]
fn the_v1beta1_default_does_not_change_an_immutable_template() {
    let template = |spec: Value| json!({"spec": {"template": {"spec": machine_spec(spec)}}});
    for (mode, stored) in [("hard", json!({})), ("soft", json!({"powerOffMode": "soft"}))] {
        let object = edited("VSphereMachineTemplate", template(json!({})), template(json!({"powerOffMode": mode})));
        assert_eq!(object["spec"], template(stored)["spec"]);
    }
}

#[test]
fn an_object_too_large_for_the_annotation_goes_without() {
    let spec = machine_spec(json!({"customVMXKeys": {"large": "x".repeat(256 << 10)}}));
    let object = down("VSphereVM", json!({"spec": spec}));
    assert_eq!((&object["metadata"]["annotations"], &object["spec"]), (&json!({}), &spec));
}

#[test]
fn empty_list_items_get_their_required_fields() {
    let network = |network: Value| json!({"spec": machine_spec(json!({"network": network}))});
    let empty = network(json!({"devices": [{}, {"routes": [{}]}]}));
    let expected = json!([{"networkName": ""}, {"networkName": "", "routes": [{"to": "", "via": "", "metric": 0}]}]);
    assert_eq!(down("VSphereVM", empty.clone())["spec"]["network"]["devices"], expected);
    let expected = network(json!({"devices": [{}, {"routes": [{"metric": 0}]}]}));
    assert_eq!(up("VSphereVM", empty.clone())["spec"], expected["spec"]);
    let mut stored = v1beta2("VSphereVM", empty);
    assert!(repair("VSphereVM", &mut stored));
    assert_eq!(stored["spec"], expected["spec"]);
}

#[test]
fn of_too_many_failure_domains_the_saved_ones_are_kept_first() {
    let domains: Value = (0..5000).map(|index| (format!("{index:04}"), json!({}))).collect();
    let saved = json!({"status": {"failureDomains": [{"name": "4999"}]}}).to_string();
    let body = json!({"metadata": {"annotations": {CONVERSION_DATA: saved}}, "status": {"failureDomains": domains}});
    let object = up("VSphereCluster", body);
    let domains = object["status"]["failureDomains"].as_array().unwrap();
    assert_eq!((domains.len(), &domains[0]["name"], &domains[99]["name"]), (100, &json!("4999"), &json!("0098")));
}

#[test]
fn what_cannot_be_converted_is_named() {
    let long = "x".repeat(300_000);
    let broken = v1beta1("VSphereVM", json!({"metadata": {"annotations": {CONVERSION_DATA: "{"}}}));
    for (object, to, named) in [
        (broken, V1BETA2, CONVERSION_DATA),
        (v1beta1("VSphereVM", json!({"metadata": {"annotations": {CONVERSION_DATA: long}}})), V1BETA2, "256 KiB"),
        (v1beta1("VSphereVM", json!({"spec": {"guestSoftPowerOffTimeout": long}})), V1BETA2, "is not a duration"),
        (v1beta1(&long, json!({})), V1BETA2, "is not one of this provider's"),
        (v1beta1("Pod", json!({})), V1BETA2, "\"Pod\""),
        (v1beta1("VSphereVM", json!({})), "v1beta2", "\"v1beta2\""),
        (v1beta1("VSphereVM", json!({"apiVersion": "x/v1alpha4"})), V1BETA2, "\"x/v1alpha4\""),
        (json!([]), V1BETA2, "kind"),
    ] {
        let message = convert(object, to).unwrap_err().to_string();
        assert!(message.contains(named) && message.len() < 300, "{message}");
    }
}

#[test]
fn a_stored_object_that_breaks_the_schema_is_repaired_and_admitted() {
    let condition = json!({"type": "Ready", "status": "False", "lastTransitionTime": "2024-01-01T00:00:00Z"});
    let mut addresses = vec!["192.0.2.1".to_owned(); 200];
    addresses[0] = "fe80:0000:0000:0000:0250:56ff:fe8a:0001%ens192".into();
    let stored = v1beta2(
        "VSphereVM",
        json!({
            "spec": {
                "template": "t", "numCPUs": 1, "cloneMode": "full", "tagIDs": [""],
                "network": {"routes": [{"to": "0.0.0.0/0", "via": "192.0.2.1"}]},
            },
            "status": {
                "addresses": addresses, "network": [{"connected": true}],
                "deprecated": {"v1beta1": {
                    "failureMessage": "",
                    "conditions": [merged(condition, &json!({"reason": "", "message": "é".repeat(20_000)}))],
                }},
            },
        }),
    );
    let schema = generate::schema(Kind::named("VSphereVM").unwrap(), V1BETA2);
    assert_eq!(generate::faults(&stored, &schema, "").len(), 11);

    let mut repaired = stored.clone();
    assert!(repair("VSphereVM", &mut repaired));
    assert_eq!(generate::faults(&repaired, &schema, ""), [""; 0]);
    let network = json!({"devices": [], "routes": [{"to": "0.0.0.0/0", "via": "192.0.2.1", "metric": 0}]});
    assert_eq!(repaired["spec"], json!({"template": "t", "cloneMode": "fullClone", "tagIDs": [], "network": network}));
    assert_eq!(repaired["status"]["addresses"], json!(vec!["192.0.2.1"; 128]));
    assert_eq!(repaired["status"]["deprecated"]["v1beta1"]["conditions"][0]["message"], "é".repeat(10_240));
    assert_eq!(admission::validate("VSphereVM", &repaired, Some(&stored), false), Ok(()));
    assert!(!repair("VSphereVM", &mut repaired));
}

#[test]
fn a_blank_network_keeps_its_position() {
    let object = up("VSphereFailureDomain", json!({"spec": {"topology": {"networks": ["", "storage"]}}}));
    assert_eq!(object["spec"]["topology"]["networks"], json!(["", "storage"]));
}
