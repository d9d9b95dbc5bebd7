//! Brings an object into line with a schema, wherever that does not change what the object means.
//!
//! v1beta1 admits much that v1beta2 refuses, and neither conversion nor migration checks what it stores. Such an
//! object can be read, but a copy of it, such as a machine made from a template, is refused.

use serde::{Serialize, Serializer};
use serde_json::Value;

use crate::Kind;
use crate::json::{self, Object};

/// Repairs a v1beta2 object of `kind` and says whether it changed. Admission allows the change.
///
/// An object that fits the schema is not touched, and neither is a fault with no equivalent, such as a pool
/// reference without `apiGroup`. A change to `status` has to be written through that subresource.
pub fn repair(kind: &str, object: &mut Value) -> bool {
    let Some(kind) = Kind::named(kind) else { return false };
    let before = object.clone();
    v1beta2(kind, object);
    *object = serde_json::json!(Completed { value: object, schema: kind.v1beta2() });
    *object != before
}

/// All of [`repair`] but what [`Completed`] adds.
pub(crate) fn v1beta2(kind: &Kind, object: &mut Value) {
    for path in [kind.spec_path(), "status"] {
        json::each(object, &Value::Null, path, &mut |fields, _| {
            // Fewer than two CPUs have always given two, as does leaving the field out.
            if fields.get("numCPUs").and_then(Value::as_i64).is_some_and(|count| count < 2) {
                fields.remove("numCPUs");
            }
            if let Some(Value::String(mode)) = fields.get_mut("cloneMode")
                && !matches!(mode.as_str(), "" | "linkedClone")
            {
                *mode = "fullClone".into();
            }
        });
    }
    if let Some(status) = object.get_mut("status") {
        shorten(status, &kind.v1beta2()["properties"]["status"]);
    }
    conform(object, kind.v1beta2());
}

/// Drops unknown fields, nulls and the zero values that `schema` refuses, and adds the zero values that it requires.
/// An empty object in a list is left for [`Completed`].
pub(crate) fn conform(value: &mut Value, schema: &Value) {
    match (value, &schema["properties"]) {
        (Value::Object(fields), Value::Object(properties)) => {
            fields.retain(|name, value| {
                let Some(schema) = properties.get(name) else { return false };
                // Not every list: in `networks` the position counts, and admission refuses a blank in `ipAddrs`.
                if let ("nameservers" | "searchDomains" | "tagIDs", Value::Array(items)) = (name.as_str(), &mut *value)
                    && refuses_zero(&schema["items"])
                {
                    items.retain(|item| item != "");
                }
                conform(value, schema);
                !(value.is_null() || is_zero(value) && refuses_zero(schema))
            });
            for name in required(schema) {
                if let (None, Some(zero)) = (fields.get(name), properties.get(name).and_then(zero)) {
                    fields.insert(name.to_owned(), zero);
                }
            }
        }
        (Value::Object(entries), _) => {
            entries.values_mut().for_each(|value| conform(value, &schema["additionalProperties"]));
        }
        (Value::Array(items), _) => {
            items.iter_mut().filter(|item| !is_empty_object(item)).for_each(|item| conform(item, &schema["items"]));
        }
        _ => {}
    }
}

/// Serialises `value` with the required zero values added to each empty object in a list.
///
/// They are added only while writing because a `Value` map takes some 700 bytes once it has a field. A stored list can
/// hold half a million `{}`, and completing those in memory would take more than the Pod has.
pub(crate) struct Completed<'a> {
    pub value: &'a Value,
    pub schema: &'a Value,
}

impl Serialize for Completed<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.value {
            Value::Object(fields) => serializer.collect_map(fields.iter().map(|(name, value)| {
                let schema = self.schema["properties"].get(name).unwrap_or(&self.schema["additionalProperties"]);
                (name, Completed { value, schema })
            })),
            Value::Array(items) => {
                let schema = &self.schema["items"];
                let mut zeros = Value::Object(Object::new());
                if items.iter().any(is_empty_object) {
                    conform(&mut zeros, schema);
                }
                let items = items.iter().map(|item| if is_empty_object(item) { &zeros } else { item });
                serializer.collect_seq(items.map(|value| Completed { value, schema }))
            }
            scalar => scalar.serialize(serializer),
        }
    }
}

fn is_empty_object(value: &Value) -> bool {
    value.as_object().is_some_and(Object::is_empty)
}

/// The zero value of the type of `schema`, if the schema admits it.
fn zero(schema: &Value) -> Option<Value> {
    let zero = match schema["type"].as_str()? {
        "object" if required(schema).next().is_some() => {
            let field = |name: &str| Some((name.to_owned(), zero(&schema["properties"][name])?));
            return required(schema).map(field).collect::<Option<Object>>().map(Value::Object);
        }
        "object" => Object::new().into(),
        "array" => Value::Array(Vec::new()),
        "string" => "".into(),
        "integer" => 0.into(),
        _ => false.into(),
    };
    (!refuses_zero(schema)).then_some(zero)
}

fn refuses_zero(schema: &Value) -> bool {
    ["minLength", "minimum", "minItems", "minProperties"].iter().any(|limit| schema[limit].as_i64() > Some(0))
        || required(schema).next().is_some()
        || schema["enum"].is_array()
        || schema["format"] == "date-time"
}

pub(crate) fn is_zero(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::Bool(value) => !value,
        Value::Number(number) => number.as_i64() == Some(0),
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.is_empty(),
    }
}

fn required(schema: &Value) -> impl Iterator<Item = &str> {
    schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str)
}

/// Cuts a status down to what fits, which loses nothing that the controller does not observe again. Returns whether
/// `value` itself can stay.
fn shorten(value: &mut Value, schema: &Value) -> bool {
    let limit = |name: &str| schema[name].as_u64().map_or(usize::MAX, |limit| limit as usize);
    match value {
        Value::String(text) => text.chars().count() <= limit("maxLength"),
        Value::Array(items) => {
            let schema = &schema["items"];
            // An entry of a keyed list is kept even so: server-side apply converts entries that hold only their key.
            let needs_mac = required(schema).any(|name| name == "macAddr");
            items.retain_mut(|item| shorten(item, schema) && item != "" && !(needs_mac && is_zero(&item["macAddr"])));
            items.truncate(limit("maxItems"));
            true
        }
        Value::Object(fields) => {
            fields.retain(|name, value| {
                let schema = &schema["properties"][name];
                if let ("message" | "failureMessage", Value::String(text)) = (name.as_str(), &mut *value)
                    && let Some(limit) = schema["maxLength"].as_u64()
                {
                    *text = text.chars().take(limit as usize).collect();
                }
                shorten(value, schema)
            });
            true
        }
        _ => true,
    }
}
