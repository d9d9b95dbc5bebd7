//! An object as JSON text, without its managed fields.
//!
//! They are many small maps, so building them only to drop them would take most of the time and memory of decoding.

use std::fmt;

use kube::api::ObjectMeta;
use serde::de::{DeserializeOwned, DeserializeSeed, Error, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

/// An object less `metadata.managedFields`. It can be read only from JSON text that is in memory.
#[derive(Clone, Default)]
pub struct Lean {
    /// The name, namespace, UID and version.
    pub(crate) identity: Box<ObjectMeta>,
    text: String,
}

impl Lean {
    /// The error names the field at fault, and holds no value of the object.
    pub fn decode<T: DeserializeOwned>(&self) -> Result<T, String> {
        serde_json::from_str(&self.text).map_err(|_| {
            match serde_path_to_error::deserialize::<_, T>(&mut serde_json::Deserializer::from_str(&self.text)) {
                Err(error) => format!("{} holds a value that this version cannot read", error.path()),
                Ok(_) => "it holds a value that this version cannot read".to_owned(),
            }
        })
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }
}

/// The text may be a Secret's.
impl fmt::Debug for Lean {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("Lean").field(&self.identity.name).finish()
    }
}

impl<'de> Deserialize<'de> for Lean {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut lean = Self::default();
        Copier { into: &mut lean, in_metadata: false }.deserialize(deserializer)?;
        Ok(lean)
    }
}

/// Copies the entries of the object, or of its metadata, as they are written.
struct Copier<'a> {
    into: &'a mut Lean,
    in_metadata: bool,
}

impl<'de> DeserializeSeed<'de> for Copier<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Copier<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(if self.in_metadata { "an object's metadata" } else { "an object" })
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<(), A::Error> {
        let Self { into, in_metadata } = self;
        into.text.push('{');
        let start = into.text.len();
        while let Some(key) = entries.next_key::<&RawValue>()?.map(RawValue::get) {
            if in_metadata && key == r#""managedFields""# {
                entries.next_value::<IgnoredAny>()?;
                continue;
            }
            let comma = if into.text.len() > start { "," } else { "" };
            into.text.extend([comma, key, ":"]);
            if !in_metadata && key == r#""metadata""# {
                entries.next_value_seed(Copier { into, in_metadata: true })?;
                continue;
            }
            let value = entries.next_value::<&RawValue>()?.get();
            into.text.push_str(value);
            let noted = match key {
                _ if !in_metadata => continue,
                r#""name""# => &mut into.identity.name,
                r#""namespace""# => &mut into.identity.namespace,
                r#""uid""# => &mut into.identity.uid,
                r#""resourceVersion""# => &mut into.identity.resource_version,
                _ => continue,
            };
            *noted = serde_json::from_str(value).unwrap_or_default();
        }
        into.text.push('}');
        Ok(())
    }

    /// A list is no object, which whoever reads the text can say in better words.
    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<(), A::Error> {
        IgnoredAny.visit_seq(items)?;
        self.visit_unit()
    }

    fn visit_unit<E: Error>(self) -> Result<(), E> {
        self.into.text.push_str("null");
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use k8s_openapi::api::core::v1::ConfigMap;
    use serde_json::{Value, json};

    use super::*;

    fn lean(text: &str) -> Lean {
        serde_json::from_str(text).unwrap()
    }

    #[test]
    fn only_the_objects_own_managed_fields_are_dropped() {
        let kept = json!({
            "managedFields": 1,
            "metadata": {"name": "a", "labels": {"managedFields": "2"}},
            "spec": {"metadata": {"managedFields": [3]}, "quote \" and \\": "\u{e9}\n"},
        });
        let mut whole = kept.clone();
        whole["metadata"]["managedFields"] = json!([{"fieldsV1": {"f:spec": {}}}]);
        for text in [whole.to_string(), serde_json::to_string_pretty(&whole).unwrap()] {
            assert_eq!(lean(&text).decode::<Value>().unwrap(), kept);
        }
        assert_eq!(
            lean(r#"{"metadata": {"managedFields": [], "name": "a"}}"#).as_str(),
            r#"{"metadata":{"name":"a"}}"#
        );
    }

    #[test]
    fn an_object_that_does_not_decode_is_named_and_its_values_are_not() {
        let text = r#"{"name": "x", "metadata": {"name": "bad", "namespace": "n", "uid": "u", "resourceVersion": "7"},
                       "immutable": "hunter2"}"#;
        let bad = lean(text);
        let expected = json!({"name": "bad", "namespace": "n", "uid": "u", "resourceVersion": "7"});
        assert_eq!(json!(bad.identity), expected);
        assert_eq!(bad.decode::<ConfigMap>().unwrap_err(), "immutable holds a value that this version cannot read");
        assert!(!format!("{bad:?}").contains("hunter2"));
    }
}
