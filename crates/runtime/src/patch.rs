//! JSON merge patches that touch only what changed, and so keep fields that this version does not know.

use serde::Serialize;
use serde_json::{Map, Value, json};

/// The patch that turns the top-level `field` from `old` into `new`; `None` if they are the same.
pub fn field<T: PartialEq + Serialize>(field: &str, old: &T, new: &T) -> Option<Value> {
    if old == new {
        return None;
    }
    diff(&json!(old), &json!(new)).map(|change| json!({ field: change }))
}

fn diff(old: &Value, new: &Value) -> Option<Value> {
    match (old, new) {
        (Value::Object(old), Value::Object(new)) => {
            let removed = old.keys().filter(|key| !new.contains_key(*key)).map(|key| (key.clone(), Value::Null));
            let changed = new
                .iter()
                .filter_map(|(key, value)| Some((key.clone(), diff(old.get(key).unwrap_or(&Value::Null), value)?)));
            Some(removed.chain(changed).collect::<Map<_, _>>()).filter(|patch| !patch.is_empty()).map(Value::Object)
        }
        _ => (old != new).then(|| new.clone()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_only_what_changed() {
        let old = json!({"same": 1, "gone": 2, "list": [1, 2], "nested": {"same": 1, "flag": true}});
        let new = json!({"same": 1, "list": [1], "nested": {"same": 1, "flag": false}, "empty": {}});
        let patch = json!({"spec": {"gone": null, "list": [1], "nested": {"flag": false}, "empty": {}}});
        assert_eq!(field("spec", &old, &new), Some(patch));
        assert_eq!(field("spec", &old, &old), None);
    }
}
