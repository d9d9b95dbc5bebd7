//! What holds for every object of every kind. A failure names the kind and the seed.

use capv_api::conversion::convert;
use capv_api::names::annotation::CONVERSION_DATA;
use capv_api::names::{V1BETA1, V1BETA2};
use capv_api::*;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::generate::{self, faults};

/// Calls `check` with a description of the case, the object, and the kind's v1beta1 and v1beta2 schemas.
fn for_all(api_version: &str, mut check: impl FnMut(&str, Value, &[Value; 2])) {
    for kind in &KINDS {
        let schemas = [V1BETA1, V1BETA2].map(|version| generate::schema(kind, version));
        let schema = &schemas[usize::from(api_version == V1BETA2)];
        for seed in 0..150 {
            let object = generate::object(kind, api_version, schema, seed);
            let case = format!("{} with seed {seed}", kind.name);
            assert_eq!(faults(&object, schema, ""), [""; 0], "{case}");
            check(&case, object, &schemas);
        }
    }
}

#[test]
fn v1beta2_survives_a_trip_through_v1beta1() {
    for_all(V1BETA2, |case, object, [v1beta1, _]| {
        let down = convert(object.clone(), V1BETA1).unwrap();
        let mut broken = faults(&down, v1beta1, "");
        // A machine template without a spec has no valid v1beta1 form.
        broken.retain(|fault| fault != ".spec.template.spec is missing");
        assert_eq!(broken, [""; 0], "{case}");
        assert_eq!(convert(down, V1BETA2).unwrap(), object, "{case}");
    });
}

#[test]
fn v1beta1_survives_a_trip_through_v1beta2() {
    for_all(V1BETA1, |case, mut object, [_, v1beta2]| {
        if let Some(reference) = object.pointer_mut("/spec/bootstrapRef") {
            *reference = json!({"apiVersion": "v1", "kind": "Secret", "namespace": "ns", "name": "data"});
        }
        let up = convert(object.clone(), V1BETA2).unwrap();
        // Only a missing value, which nothing can stand in for, may still break the schema.
        let broken: Vec<_> = faults(&up, v1beta2, "").into_iter().filter(|it| !it.ends_with("is missing")).collect();
        assert_eq!(broken, [""; 0], "{case}");

        let down = convert(up.clone(), V1BETA1).unwrap();
        assert_eq!(convert(down.clone(), V1BETA2).unwrap(), up, "{case}");
        let mut unused = vec!["autoConfigure", "preferredAPIServerCidr", CONVERSION_DATA];
        unused.extend(case.starts_with("VSphereMachine").then_some("failureDomain"));
        assert_eq!(essence(down, &unused), essence(object, &unused), "{case}");
    });
}

/// `value` without `unused` fields and without zero values, which v1beta1 mostly cannot tell from absent ones.
fn essence(value: Value, unused: &[&str]) -> Value {
    const ZERO_COUNTS: [&str; 8] = [
        "allowedNamespaces",
        "deviceId",
        "dhcp4Overrides",
        "failureDomainSelector",
        "mtu",
        "nestedHV",
        "routeMetric",
        "useDNS",
    ];
    let zeros = [json!(""), json!(0), json!(false), json!([]), json!({})];
    match value {
        Value::Array(items) => items.into_iter().map(|item| essence(item, unused)).collect(),
        Value::Object(fields) => fields
            .into_iter()
            .map(|(name, value)| (name, essence(value, unused)))
            .filter(|(name, value)| ZERO_COUNTS.contains(&name.as_str()) || !zeros.contains(value))
            .filter(|(name, _)| !unused.contains(&name.as_str()))
            .collect(),
        other => other,
    }
}

#[test]
fn a_valid_object_needs_no_repair() {
    for_all(V1BETA2, |case, mut object, _| {
        let kind = object["kind"].as_str().unwrap().to_owned();
        assert!(!repair(&kind, &mut object), "{case}");
    });
}

#[test]
fn the_types_keep_every_field() {
    for_all(V1BETA2, |case, object, _| {
        // A template's spec is optional, but the types always write one.
        let expected = crate::merged(json!({"spec": {}}), &object);
        assert_eq!(through_type(object), expected, "{case}");
    });
}

#[test]
fn the_types_read_whatever_came_from_v1beta1() {
    for_all(V1BETA1, |case, object, _| {
        let up = convert(object, V1BETA2).unwrap();
        assert_eq!(essence(through_type(up.clone()), &[]), essence(up, &[]), "{case}");
    });
}

pub fn through_type(object: Value) -> Value {
    fn through<K: Serialize + DeserializeOwned>(object: Value) -> Value {
        json!(serde_json::from_value::<K>(object).unwrap())
    }
    match object["kind"].as_str().unwrap() {
        "VSphereCluster" => through::<VSphereCluster>(object),
        "VSphereClusterIdentity" => through::<VSphereClusterIdentity>(object),
        "VSphereClusterTemplate" => through::<VSphereClusterTemplate>(object),
        "VSphereDeploymentZone" => through::<VSphereDeploymentZone>(object),
        "VSphereFailureDomain" => through::<VSphereFailureDomain>(object),
        "VSphereMachine" => through::<VSphereMachine>(object),
        "VSphereMachineTemplate" => through::<VSphereMachineTemplate>(object),
        "VSphereVM" => through::<VSphereVM>(object),
        _ => through::<capi::IPAddressClaim>(object),
    }
}

#[test]
fn a_value_of_the_wrong_shape_never_changes_what_an_object_is() {
    fn spoil(value: &mut Value, rng: &mut fastrand::Rng) {
        match value {
            _ if rng.u8(..12) == 0 => {
                *value = rng.choice([json!(null), json!(-1.5), json!("x"), json!([7]), json!({"a": []})]).unwrap();
            }
            Value::Array(items) => items.iter_mut().for_each(|item| spoil(item, rng)),
            Value::Object(fields) => fields.values_mut().for_each(|field| spoil(field, rng)),
            _ => {}
        }
    }
    let mut rng = fastrand::Rng::with_seed(1);
    for (from, to) in [(V1BETA1, V1BETA2), (V1BETA2, V1BETA1)] {
        for_all(from, |case, sound, _| {
            let kind = sound["kind"].as_str().unwrap();
            let mut object = sound.clone();
            spoil(&mut object, &mut rng);
            admission::default(kind, &mut object, true);
            if let Err(refusal) = admission::validate(kind, &object, Some(&sound), false) {
                assert!(!refusal.to_string().is_empty(), "{case}");
            }
            if let Ok(converted) = convert(object.clone(), to) {
                assert_eq!(converted["kind"], kind, "{case}");
                assert_eq!(converted["metadata"]["labels"], object["metadata"]["labels"], "{case}");
            }
        });
    }
}
