//! Names what differs between two specs.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Quantity, abbreviated};

const MAX_LISTED: usize = 10;
const MAX_SHOWN: usize = 100;

/// Each difference with its path below `path` and both values, or `None` if there is none outside `mutable`.
pub(super) fn describe<T: Serialize>(path: &str, old: &T, new: &T, mutable: &[&str]) -> Option<String> {
    let [old, new] = [old, new].map(|spec| {
        let mut spec = serde_json::to_value(spec).unwrap_or_default();
        for field in mutable {
            crate::json::take(&mut spec, field);
        }
        spec
    });
    let mut found = Vec::new();
    compare(path, &old, &new, &mut found);
    if found.len() > MAX_LISTED {
        let more = found.split_off(MAX_LISTED).len();
        found.push(format!("and {more} more"));
    }
    (!found.is_empty()).then(|| found.join(", "))
}

fn compare(path: &str, old: &Value, new: &Value, found: &mut Vec<String>) {
    let keys: BTreeSet<_> = [old, new].into_iter().filter_map(Value::as_object).flat_map(|map| map.keys()).collect();
    match (old, new) {
        _ if old == new => {}
        _ if !keys.is_empty() => {
            keys.into_iter().for_each(|key| compare(&format!("{path}.{key}"), &old[key], &new[key], found));
        }
        (Value::Array(old), Value::Array(new)) if old.len() == new.len() => {
            for (index, (old, new)) in old.iter().zip(new).enumerate() {
                compare(&format!("{path}[{index}]"), old, new, found);
            }
        }
        // These can hold secrets, and a controller logs the refusal that it gets.
        _ if path.contains(".customVMXKeys.") => found.push(abbreviated(path, MAX_SHOWN)),
        _ if path.contains(".resources.") && Quantity::deserialize(old).ok() == Quantity::deserialize(new).ok() => {}
        _ => found.push(format!("{path} from {} to {}", show(old), show(new))),
    }
}

fn show(value: &Value) -> String {
    if value.is_null() { "unset".to_owned() } else { abbreviated(&value.to_string(), MAX_SHOWN) }
}
