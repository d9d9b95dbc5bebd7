//! From v1beta2 to v1beta1.

use serde_json::{Value, json};

use super::{MAX_ANNOTATION_BYTES, carries_annotation, moves, plain_fields};
use crate::json::{self, Object};
use crate::names::annotation::CONVERSION_DATA;
use crate::{Kind, duration, repair};

pub(super) fn convert(kind: &Kind, object: &mut Value) {
    if carries_annotation(kind) {
        save(object);
    }
    for (parent, name) in plain_fields(kind) {
        json::each(object, &Value::Null, &parent, &mut |fields, _| {
            if fields.get(name).is_some_and(repair::is_zero) {
                fields.remove(name);
            }
        });
    }
    for (v1beta1, v1beta2) in moves(kind).into_iter().rev() {
        json::rename(object, v1beta2, v1beta1);
    }
    json::each(object, &Value::Null, kind.spec_path(), &mut |spec, _| {
        // v1beta2 has no such field, so a value in it means nothing, and might not convert back.
        spec.remove("guestSoftPowerOffTimeout");
        if let Some(seconds) = spec.remove("guestSoftPowerOffTimeoutSeconds").as_ref().and_then(Value::as_i64) {
            spec.insert("guestSoftPowerOffTimeout".into(), duration::format_seconds(seconds).into());
        }
    });
    if let Some(Value::Array(domains)) = json::take(object, "status.failureDomains") {
        json::put(object, "status.failureDomains", domains.into_iter().filter_map(by_name).collect::<Object>().into());
    }
    if let Some(name) = json::take(object, "spec.bootstrapRef.name") {
        let namespace = &object["metadata"]["namespace"];
        let reference = json!({ "apiVersion": "v1", "kind": "Secret", "name": name, "namespace": namespace });
        json::put(object, "spec.bootstrapRef", reference);
    }
    write_zeros(kind, object);
    repair::conform(object, kind.v1beta1());
}

fn save(object: &mut Value) {
    let mut metadata = json::take(object, "metadata").unwrap_or_default();
    let saved = object.to_string();
    let mut annotations = match json::take(&mut metadata, "annotations") {
        Some(Value::Object(annotations)) => annotations,
        _ => Object::new(),
    };
    annotations.insert(CONVERSION_DATA.into(), saved.into());
    // Losing the difference between false and unset is better than failing every v1beta1 list of the kind.
    let size = |(key, value): (&String, &Value)| key.len() + value.as_str().map_or(0, str::len);
    if annotations.iter().map(size).sum::<usize>() > MAX_ANNOTATION_BYTES {
        annotations.remove(CONVERSION_DATA);
    }
    json::put(&mut metadata, "annotations", annotations.into());
    json::put(object, "metadata", metadata);
}

fn by_name(mut domain: Value) -> Option<(String, Value)> {
    let name = json::take(&mut domain, "name")?.as_str()?.to_owned();
    if domain["controlPlane"] == false {
        json::take(&mut domain, "controlPlane");
    }
    Some((name, domain))
}

/// Optional fields that clients of v1beta1 have always found present.
fn write_zeros(kind: &Kind, object: &mut Value) {
    let spec = kind.spec_path();
    let zeros = match kind.name {
        "VSphereCluster" | "VSphereClusterTemplate" => vec![
            (format!("{spec}.controlPlaneEndpoint.host"), json!("")),
            (format!("{spec}.controlPlaneEndpoint.port"), json!(0)),
        ],
        "VSphereMachine" => vec![("status.ready".into(), json!(false))],
        "VSphereClusterIdentity" if object["spec"]["allowedNamespaces"].is_object() => {
            vec![("spec.allowedNamespaces.selector".into(), json!({}))]
        }
        _ => Vec::new(),
    };
    for (path, zero) in zeros {
        if json::get(object, &path).is_null() {
            json::put(object, &path, zero);
        }
    }
}
