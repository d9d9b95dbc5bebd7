//! An object that is still JSON text, so that one which does not decode fails alone and not with its whole list.

use std::fmt;

use kube::api::ObjectMeta;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

#[derive(Clone)]
pub struct RawObject {
    /// The name, namespace, UID and version, as far as they can be read.
    pub identity: ObjectMeta,
    text: Box<RawValue>,
}

#[derive(Default, Deserialize)]
struct Head {
    metadata: Identity,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Identity {
    name: Option<String>,
    namespace: Option<String>,
    uid: Option<String>,
    resource_version: Option<String>,
}

impl RawObject {
    /// The error names the field at fault, and holds no value of the object.
    pub fn decode<T: DeserializeOwned>(&self) -> Result<T, String> {
        let text = self.text.get();
        // Tracking the path is slow, so it is done only after a failure.
        serde_json::from_str(text).or_else(|_| {
            serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(text))
                .map_err(|error| format!("{} holds a value that this version cannot read", error.path()))
        })
    }
}

/// The text may be a Secret's.
impl fmt::Debug for RawObject {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("RawObject").field(&self.identity.name).finish()
    }
}

impl<'de> Deserialize<'de> for RawObject {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = Box::<RawValue>::deserialize(deserializer)?;
        let Identity { name, namespace, uid, resource_version } =
            serde_json::from_str::<Head>(text.get()).unwrap_or_default().metadata;
        Ok(Self { identity: ObjectMeta { name, namespace, uid, resource_version, ..ObjectMeta::default() }, text })
    }
}

#[cfg(test)]
mod tests {
    use k8s_openapi::api::core::v1::ConfigMap;
    use serde_json::json;

    use super::*;

    #[test]
    fn an_object_that_does_not_decode_is_named_and_its_values_are_not() {
        let text = r#"{"name": "x", "metadata": {"name": "bad", "namespace": "n", "uid": "u", "resourceVersion": "7"},
                       "immutable": "hunter2"}"#;
        let bad: RawObject = serde_json::from_str(text).unwrap();
        let expected = json!({"name": "bad", "namespace": "n", "uid": "u", "resourceVersion": "7"});
        assert_eq!(json!(bad.identity), expected);
        assert_eq!(bad.decode::<ConfigMap>().unwrap_err(), "immutable holds a value that this version cannot read");
        assert!(!format!("{bad:?}").contains("hunter2"));
    }
}
