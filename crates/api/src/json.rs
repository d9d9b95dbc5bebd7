//! Editing JSON by dotted path. A value of an unexpected shape is passed over, never a panic.

use serde_json::{Map, Value};

pub(crate) type Object = Map<String, Value>;

/// The value at `path`, or null.
pub(crate) fn get<'a>(value: &'a Value, path: &str) -> &'a Value {
    keys(path).fold(value, |value, key| &value[key])
}

pub(crate) fn get_mut<'a>(value: &'a mut Value, path: &str) -> Option<&'a mut Value> {
    keys(path).try_fold(value, |value, key| value.get_mut(key))
}

/// Removes the value at `path`. A null counts as absent.
pub(crate) fn take(value: &mut Value, path: &str) -> Option<Value> {
    let (parent, key) = path.rsplit_once('.').unwrap_or(("", path));
    get_mut(value, parent)?.as_object_mut()?.remove(key).filter(|value| !value.is_null())
}

/// Sets the value at `path`, making the objects that lead to it.
pub(crate) fn put(value: &mut Value, path: &str, new: Value) {
    let slot = keys(path).try_fold(value, |value, key| {
        if value.is_null() {
            *value = Object::new().into();
        }
        Some(value.as_object_mut()?.entry(key).or_insert(Value::Null))
    });
    if let Some(slot) = slot {
        *slot = new;
    }
}

pub(crate) fn rename(value: &mut Value, from: &str, to: &str) {
    if let Some(moved) = take(value, from) {
        put(value, to, moved);
    }
}

/// Calls `edit` on each object at `path`, where `name[]` stands for every item of a list. It also gets the value at
/// the same place in `other`, or null: items are paired by position, and only if both lists are as long.
pub(crate) fn each(value: &mut Value, other: &Value, path: &str, edit: &mut dyn FnMut(&mut Object, &Value)) {
    let (head, rest) = match path.split_once("[]") {
        Some((head, rest)) => (head, Some(rest)),
        None => (path, None),
    };
    let other = get(other, head);
    match (get_mut(value, head), rest) {
        (Some(Value::Object(object)), None) => edit(object, other),
        (Some(Value::Array(items)), Some(rest)) => {
            let other = paired(other, items.len());
            for (index, item) in items.iter_mut().enumerate() {
                each(item, &other[index], rest, edit);
            }
        }
        _ => {}
    }
}

/// `list` if it has `length` items, or else null.
pub(crate) fn paired(list: &Value, length: usize) -> &Value {
    if list.as_array().is_some_and(|items| items.len() == length) { list } else { &Value::Null }
}

fn keys(path: &str) -> impl Iterator<Item = &str> {
    path.split('.').filter(|key| !key.is_empty())
}
