//! From v1beta1 to v1beta2.

use std::collections::HashMap;

use serde_json::Value;

use super::{Error, MAX_ANNOTATION_BYTES, MAX_QUOTED, carries_annotation, moves, plain_fields};
use crate::json::{self, Object};
use crate::names::annotation::CONVERSION_DATA;
use crate::{Kind, abbreviated, duration, repair};

pub(super) fn convert(kind: &Kind, object: &mut Value) -> Result<(), Error> {
    let saved = if carries_annotation(kind) { take_saved(object)? } else { Value::Null };
    for (v1beta1, v1beta2) in moves(kind) {
        json::rename(object, v1beta1, v1beta2);
    }
    convert_timeout(kind.spec_path(), object)?;
    if let Some(Value::Object(domains)) = json::take(object, "status.failureDomains") {
        json::put(object, "status.failureDomains", list_domains(kind, domains, &saved["status"]["failureDomains"]));
    }
    restore(kind, object, &saved);
    // This also drops the fields that only v1beta1 has.
    repair::v1beta2(kind, object);
    if let Value::Object(root) = object {
        root.retain(|name, value| !matches!(name.as_str(), "spec" | "status") || keep(name, value, &saved[name]));
    }
    Ok(())
}

/// Removes the annotation, so that it is never stored, and returns the object in it, or null.
fn take_saved(object: &mut Value) -> Result<Value, Error> {
    let Some(Value::Object(annotations)) = json::get_mut(object, "metadata.annotations") else {
        return Ok(Value::Null);
    };
    let Some(Value::String(saved)) = annotations.remove(CONVERSION_DATA) else { return Ok(Value::Null) };
    if annotations.is_empty() {
        json::take(object, "metadata.annotations");
    }
    if saved.len() > MAX_ANNOTATION_BYTES {
        return Err(Error::AnnotationSize);
    }
    serde_json::from_str(&saved).map_err(Error::Annotation)
}

fn convert_timeout(spec: &'static str, object: &mut Value) -> Result<(), Error> {
    if let Some(value) = json::take(object, &format!("{spec}.guestSoftPowerOffTimeout")) {
        let malformed = || Error::Duration { spec, value: abbreviated(&value.to_string(), MAX_QUOTED) };
        let seconds = value.as_str().and_then(duration::parse_seconds).ok_or_else(malformed)?;
        json::put(object, &format!("{spec}.guestSoftPowerOffTimeoutSeconds"), seconds.into());
    }
    Ok(())
}

/// Lists the domains of the saved object first and in its order, then the others by name.
fn list_domains(kind: &Kind, domains: Object, saved: &Value) -> Value {
    let saved = saved.as_array().into_iter().flatten().enumerate();
    let saved: HashMap<_, _> =
        saved.filter_map(|(index, domain)| Some((domain["name"].as_str()?, (index, domain)))).collect();
    let find = |name: &str| saved.get(name).copied();
    let mut domains: Vec<_> = domains.into_iter().collect();
    domains.sort_by_cached_key(|(name, _)| (find(name).map_or(usize::MAX, |(index, _)| index), name.clone()));
    // The repair would drop the rest, but only after each had been made into a map.
    let most = json::get(kind.v1beta2(), "properties.status.properties.failureDomains.maxItems");
    domains.truncate(most.as_u64().unwrap_or_default() as usize);
    let entry = |(name, mut domain): (String, Value)| {
        let was_unset = find(&name).is_some_and(|(_, saved)| saved["controlPlane"].is_null());
        if domain["controlPlane"].is_null() && !was_unset {
            json::put(&mut domain, "controlPlane", false.into());
        }
        json::put(&mut domain, "name", name.into());
        domain
    };
    domains.into_iter().map(entry).collect()
}

/// Restores from the saved object what v1beta1 cannot express. Where the v1beta1 object has a value, that is kept.
fn restore(kind: &Kind, object: &mut Value, saved: &Value) {
    for (parent, name) in plain_fields(kind) {
        // Conversion to v1beta1 drops a parent whose only field was this `false`.
        if parent.starts_with("status")
            && json::get(saved, &parent)[name] == false
            && json::get(object, &parent).is_null()
        {
            json::put(object, &parent, Object::new().into());
        }
        json::each(object, saved, &parent, &mut |fields, saved| {
            if fields.get(name).is_none_or(repair::is_zero) {
                match saved.get(name).filter(|value| repair::is_zero(value)) {
                    Some(zero) => fields.insert(name.into(), zero.clone()),
                    None => fields.remove(name),
                };
            }
        });
    }
    match kind.name {
        "VSphereClusterTemplate" => {
            json::put(object, "spec.template.metadata", json::get(saved, "spec.template.metadata").clone());
        }
        // The v1beta1 schema adds this default to every write, which would count as a change to an immutable spec.
        "VSphereMachineTemplate" => json::each(object, saved, kind.spec_path(), &mut |spec, saved| {
            let was_unset = saved.is_object() && saved["powerOffMode"].is_null();
            if was_unset && spec.get("powerOffMode").is_some_and(|mode| mode == "hard") {
                spec.remove("powerOffMode");
            }
        }),
        _ => {}
    }
}

/// Fields that are required, or that mean something else when empty than when absent.
const KEPT_WHEN_EMPTY: [&str; 5] =
    ["allowedNamespaces", "devices", "dhcp4Overrides", "dhcp6Overrides", "failureDomainSelector"];

/// Drops the empty lists and objects within `value` that `saved` does not have, and says whether to keep it too.
fn keep(name: &str, value: &mut Value, saved: &Value) -> bool {
    match value {
        Value::Object(fields) => fields.retain(|name, value| keep(name, value, &saved[name])),
        Value::Array(items) => {
            let saved = json::paired(saved, items.len());
            for (index, item) in items.iter_mut().enumerate() {
                keep(name, item, &saved[index]);
            }
        }
        _ => return true,
    }
    !repair::is_zero(value) || value == saved || KEPT_WHEN_EMPTY.contains(&name)
}
