//! An object that is being checked.

use capv_api::Kind;
use capv_api::names::GROUP;
use capv_runtime::{Key, Object};
use serde_json::{Value, json};

use super::finding::{Code, Finding};

/// One of the objects given, in v1beta2 and with defaults if it is ours and passes the schema.
pub struct Subject {
    pub index: usize,
    pub key: Key,
    pub kind: String,
    pub is_ours: bool,
    pub value: Value,
    /// Present if a ClusterClass would make the object. Findings then go to the Cluster.
    pub origin: Option<Origin>,
}

#[derive(Clone, Debug, Default)]
pub struct Origin {
    pub cluster: Key,
    /// The Cluster's field that asks for the object, such as a worker pool.
    pub place: String,
    /// A field of the object, and the Cluster's field that its value was copied from.
    pub copied: Vec<(String, String)>,
    /// The kind of the cluster's control plane.
    pub control_plane: String,
    /// The zone that the pool chose.
    pub zone: Option<String>,
}

/// Whether SOPS has encrypted the object, so that its values are not what a cluster will get.
pub fn is_encrypted(object: &Value) -> bool {
    let mut values =
        ["data", "stringData"].iter().filter_map(|name| object[name].as_object()).flat_map(|it| it.values());
    object["sops"].is_object() || object["kind"] == "Secret" && values.any(|it| text(it).starts_with("ENC[AES256_GCM,"))
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// The items of a list, of which anything else has none.
pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The value at a path such as `spec.template`, or null.
pub fn at<'a>(value: &'a Value, path: &str) -> &'a Value {
    path.split('.').fold(value, |value, name| &value[name])
}

/// What follows `prefix` in a field's path, if the field is that one or lies below it.
pub fn below<'a>(field: &'a str, prefix: &str) -> Option<&'a str> {
    field.strip_prefix(prefix).filter(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
}

impl Subject {
    /// `namespace` is for an object that names none.
    pub fn new(index: usize, mut value: Value, namespace: &str) -> Self {
        let kind = text(&value["kind"]).to_owned();
        let ours = Kind::named(&kind).filter(|_| group(&value) == GROUP);
        let namespaced = ours.map_or(kind != "Namespace", Kind::is_namespaced);
        if let Some(metadata) = value.get_mut("metadata").and_then(Value::as_object_mut) {
            let own = metadata.remove("namespace").filter(|own| !text(own).is_empty());
            metadata.extend(namespaced.then(|| ("namespace".to_owned(), own.unwrap_or(json!(namespace)))));
        }
        let key = Key::new(text(&value["metadata"]["namespace"]), text(&value["metadata"]["name"]));
        Self { index, key, kind, is_ours: ours.is_some(), value, origin: None }
    }

    pub fn group(&self) -> &str {
        group(&self.value)
    }

    pub fn finding(&self, code: Code, field: &str, message: impl Into<String>) -> Finding {
        let finding = Finding { index: Some(self.index), ..Finding::general(code, message) };
        let Some(Origin { cluster, place, copied, .. }) = &self.origin else {
            return finding.about(&self.kind, &self.key, field);
        };
        match copied.iter().rev().find_map(|(own, source)| Some(format!("{source}{}", below(field, own)?))) {
            Some(source) => finding.about("Cluster", cluster, &source),
            None => {
                let message = format!("in the {} that the class makes of it, {field}: {}", self.kind, finding.message);
                Finding { message, ..finding }.about("Cluster", cluster, place)
            }
        }
    }

    pub fn read<K: Object>(&self) -> Option<K> {
        (self.kind == K::kind(&()) && self.group() == K::group(&()) && !is_encrypted(&self.value))
            .then(|| serde_json::from_value(self.value.clone()).ok())?
    }
}

fn group(object: &Value) -> &str {
    text(&object["apiVersion"]).rsplit_once('/').map_or("", |(group, _)| group)
}
