//! The OpenAPI schemas: v1beta2's from the types, and v1beta1's from that.

mod check;
mod suggest;
mod v1beta1;

pub use check::value_errors;
pub use suggest::{near_miss, suggestion};

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::{Value, json};

use crate::Kind;
use crate::json::{self, Object};

pub(crate) use v1beta1::v1beta1;

pub(crate) fn v1beta2(kind: &Kind) -> Value {
    let mut root = json!({
        "description": kind.description.trim(),
        "type": "object",
        "properties": {
            "apiVersion": { "description": "The API group and version of this object.", "type": "string" },
            "kind": { "description": "The kind of this object.", "type": "string" },
            "metadata": { "type": "object" },
            "spec": (kind.spec)(),
        },
    });
    if let Some(status) = kind.status {
        json::put(&mut root, "properties.status", status());
    }
    if !kind.is_template() {
        json::put(&mut root, "required", json!(["spec"]));
    }
    root
}

/// The schema of `T` in the structural form that a CRD needs.
pub(crate) fn of<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::draft07().with(|settings| {
        settings.inline_subschemas = true;
        settings.meta_schema = None;
    });
    let mut schema = settings.into_generator().into_root_schema_for::<T>().to_value();
    walk(&mut schema, "", &mut |node, _| make_structural(node));
    schema
}

fn make_structural(node: &mut Object) {
    // The defaults are those of lenient reading, not for the API server to apply.
    node.remove("default");
    node.remove("title");
    // An `Option` is a field that may be absent, not one that may be null.
    if let Some(Value::Array(types)) = node.get("type") {
        let type_ = types.iter().find(|type_| *type_ != "null").cloned().unwrap_or_default();
        node.insert("type".into(), type_);
    }
    if let Some(Value::Array(values)) = node.get_mut("enum") {
        values.retain(|value| !value.is_null());
    }
    if let Some(Value::Array(required)) = node.get_mut("required") {
        required.sort_by_key(Value::to_string);
    }
    if let Some(Value::String(description)) = node.get_mut("description") {
        *description = description.split_whitespace().collect::<Vec<_>>().join(" ");
    }
    if node.contains_key("maxItems") {
        node.entry("x-kubernetes-list-type").or_insert("atomic".into());
    }
    if node.contains_key("x-kubernetes-int-or-string") {
        node.insert("anyOf".into(), json!([{ "type": "integer" }, { "type": "string" }]));
    }
}

/// `schema` without its descriptions, which are most of its size.
pub(crate) fn bare(mut schema: Value) -> Value {
    walk(&mut schema, "", &mut |node, _| drop(node.remove("description")));
    schema
}

/// The fields of a kind's spec, in the form that a variable of a ClusterClass takes.
pub(crate) fn variable_fields(kind: &Kind) -> Value {
    let mut spec = bare((kind.spec)());
    walk(&mut spec, "", &mut |node, _| {
        node.retain(|name, _| !name.starts_with("x-kubernetes-") || name == "x-kubernetes-int-or-string");
    });
    spec["properties"].take()
}

/// Calls `edit` on `schema` and then on each schema within it, with a path such as `.spec.tagIDs[]`.
fn walk(schema: &mut Value, path: &str, edit: &mut dyn FnMut(&mut Object, &str)) {
    let Value::Object(node) = schema else { return };
    edit(node, path);
    for (key, child) in node {
        match (key.as_str(), child) {
            ("properties", Value::Object(properties)) => {
                properties.iter_mut().for_each(|(name, child)| walk(child, &format!("{path}.{name}"), edit));
            }
            ("items", child) => walk(child, &format!("{path}[]"), edit),
            ("additionalProperties", child) => walk(child, &format!("{path}{{}}"), edit),
            _ => {}
        }
    }
}
