//! Reading and writing the types.

use std::collections::BTreeMap;

use capv_api::*;
use kube::Resource;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::properties::through_type;
use crate::samples_v1beta2;

fn read<T: DeserializeOwned>(value: Value) -> T {
    serde_json::from_value(value).unwrap()
}

#[test]
fn the_samples_are_written_back_as_they_were_read() {
    assert_eq!(samples_v1beta2().len(), 4);
    for sample in samples_v1beta2() {
        assert_eq!(through_type(sample.clone()), sample);
    }
}

#[test]
fn an_object_that_breaks_the_schema_is_read_as_it_behaves() {
    assert_eq!(read::<VSphereVM>(json!({})), VSphereVM::default());
    let vm: VSphereVM = read(json!({
        "spec": {
            "cloneMode": "linked", "numCPUs": 1, "resources": {"requests": {"cpu": "0"}},
            "network": {"routes": [{"to": "a", "via": "b"}]},
        },
        "status": {"retryAfter": null, "cloneMode": ""},
    }));
    let network = json!({"devices": [], "routes": [{"to": "a", "via": "b", "metric": 0}]});
    assert_eq!(json!(vm.spec), json!({"cloneMode": "fullClone", "network": network}));
    assert_eq!(vm.status, Some(VSphereVMStatus::default()));
}

#[test]
fn empty_wrappers_and_an_empty_status_are_never_written() {
    let mut machine = VSphereMachine::default();
    let status = machine.status.insert(VSphereMachineStatus::default());
    status.legacy_conditions_mut().push(LegacyCondition { type_: "Ready".into(), ..Default::default() });
    assert_eq!(json!(status), json!({"deprecated": {"v1beta1": {"conditions": [{"type": "Ready"}]}}}));
    status.legacy_conditions_mut().clear();
    assert_eq!(json!(status), json!({}));
    assert_eq!(json!(machine).get("status"), None);
}

#[test]
fn resources_have_their_paths() {
    let ours = "/apis/infrastructure.cluster.x-k8s.io/v1beta2";
    assert_eq!(VSphereVM::url_path(&(), Some("ns")), format!("{ours}/namespaces/ns/vspherevms"));
    assert_eq!(capi::MachineDeployment::url_path(&(), None), "/apis/cluster.x-k8s.io/v1beta2/machinedeployments");
    assert_eq!(capi::IPAddress::url_path(&(), None), "/apis/ipam.cluster.x-k8s.io/v1beta2/ipaddresses");
}

#[test]
fn a_cluster_changes_only_with_what_we_read() {
    let cluster = |initialized: &str, other: &str| {
        read::<capi::Cluster>(json!({
            "spec": {"topology": {"version": other}},
            "status": {"phase": other, "conditions": [
                {"type": "Available", "status": other},
                {"type": "ControlPlaneInitialized", "status": initialized, "message": other},
            ]},
        }))
    };
    assert_eq!(cluster("True", "True"), cluster("True", "False"));
    assert!(cluster("True", "False").control_plane_initialized());
    assert!(!cluster("False", "True").control_plane_initialized());
    assert!(cluster("False", "True").spec.topology.is_some());
    assert_eq!(read::<capi::Cluster>(json!(cluster("True", "True"))), cluster("True", "True"));
}

#[test]
fn an_empty_address_reference_is_no_reference() {
    let claim: capi::IPAddressClaim = read(json!({"status": {"addressRef": {}}}));
    assert_eq!(claim.status.unwrap().address_ref, None);
}

#[test]
fn selectors() {
    let labels = BTreeMap::from([("env".to_owned(), "prod".to_owned())]);
    let test = |key: &str, operator: &str, values: &[&str]| json!({"matchExpressions": [{"key": key, "operator": operator, "values": values}]});
    let excluded = |selector: Value| crate::merged(selector, &json!({"matchLabels": {"env": "dev"}}));
    for (selector, expected) in [
        (json!({}), Some(true)),
        (json!({"matchLabels": {"env": "prod"}}), Some(true)),
        (json!({"matchLabels": {"env": "prod", "team": ""}}), Some(false)),
        (test("env", "In", &["dev", "prod"]), Some(true)),
        (test("team", "In", &[""]), Some(false)),
        (test("env", "NotIn", &["prod"]), Some(false)),
        (test("team", "NotIn", &["a"]), Some(true)),
        (test("env", "Exists", &[]), Some(true)),
        (test("team", "Exists", &[]), Some(false)),
        (test("env", "DoesNotExist", &[]), Some(false)),
        (excluded(test("env", "Exists", &[])), Some(false)),
        (test("env", "NotIn", &[]), None),
        (test("env", "Exists", &["prod"]), None),
        (excluded(test("env", "in", &["prod"])), None),
    ] {
        assert_eq!(read::<LabelSelector>(selector.clone()).matches(&labels).ok(), expected, "{selector}");
    }
}
