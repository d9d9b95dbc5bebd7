//! From v1beta1 to v1beta2.

use serde_json::Value;

use super::{Error, carries_annotation, duration, moves, plain_fields};
use crate::json::{self, Object};
use crate::names::annotation::CONVERSION_DATA;
use crate::{Kind, repair};

pub(super) fn convert(kind: &Kind, object: &mut Value) -> Result<(), Error> {
    let saved = if carries_annotation(kind) { take_saved(object)? } else { Value::Null };
    for (v1beta1, v1beta2) in moves(kind) {
        json::rename(object, v1beta1, v1beta2);
    }
    convert_timeout(kind.spec_path(), object)?;
    if let Some(Value::Object(domains)) = json::take(object, "status.failureDomains") {
        json::put(object, "status.failureDomains", list_domains(domains, &saved["status"]["failureDomains"]));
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
    serde_json::from_str(&saved).map_err(Error::Annotation)
}

fn convert_timeout(spec: &'static str, object: &mut Value) -> Result<(), Error> {
    if let Some(value) = json::take(object, &format!("{spec}.guestSoftPowerOffTimeout")) {
        let seconds = value.as_str().and_then(duration::parse).ok_or(Error::Duration { spec, value })?;
        json::put(object, &format!("{spec}.guestSoftPowerOffTimeoutSeconds"), seconds.into());
    }
    Ok(())
}

/// The domains in the saved order. Without one, and after those that it has, they are sorted by name.
fn list_domains(domains: Object, saved: &Value) -> Value {
    let saved = saved.as_array().map_or(&[][..], Vec::as_slice);
    let find = |name: &str| saved.iter().enumerate().find(|(_, domain)| domain["name"] == name);
    let mut domains: Vec<_> = domains.into_iter().collect();
    domains.sort_by_cached_key(|(name, _)| (find(name).map_or(usize::MAX, |(index, _)| index), name.clone()));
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

/// Brings back from the saved object what v1beta1 cannot say. What it does say wins.
fn restore(kind: &Kind, object: &mut Value, saved: &Value) {
    for (parent, name) in plain_fields(kind) {
        // A status that held nothing but this false has vanished on the way.
        if parent.starts_with("status")
            && json::get(saved, &parent)[name] == false
            && json::get(object, &parent).is_null()
        {
            json::put(object, &parent, Object::new().into());
        }
        json::each(object, saved, &parent, &mut |fields, saved| {
            if fields.get(name).is_none_or(repair::is_zero) {
                // A null is dropped by the repair.
                let explicit = Some(&saved[name]).filter(|value| repair::is_zero(value));
                fields.insert(name.into(), explicit.cloned().unwrap_or_default());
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
