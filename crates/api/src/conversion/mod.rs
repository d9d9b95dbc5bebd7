//! Conversion between v1beta1 and v1beta2.
//!
//! It works on JSON, so that no odd value in one stored object can stop a whole list from being read. What v1beta1
//! cannot hold travels in an annotation: the whole v1beta2 object, here called the saved one.

mod down;
mod up;

use serde::{Serialize, Serializer};
use serde_json::Value;

use crate::names::{V1BETA1, V1BETA2, annotation};
use crate::repair::Completed;
use crate::{Kind, abbreviated};

/// The API server refuses an object whose annotations are larger than this in all.
const MAX_ANNOTATION_BYTES: usize = 256 << 10;
/// How much of a bad value an error quotes.
const MAX_QUOTED: usize = 100;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("apiVersion {0:?} is neither {V1BETA1} nor {V1BETA2}")]
    Version(String),
    #[error("kind {0:?} is not one of this provider's")]
    Kind(String),
    #[error("annotation {name} is not valid JSON: {0}", name = annotation::CONVERSION_DATA)]
    Annotation(serde_json::Error),
    #[error("annotation {} is larger than 256 KiB", annotation::CONVERSION_DATA)]
    AnnotationSize,
    #[error("{spec}.guestSoftPowerOffTimeout {value} is not a duration such as 90s or 5m")]
    Duration { spec: &'static str, value: String },
}

/// A converted object. Serialising it takes much less memory than [`convert`] can.
pub struct Converted {
    object: Value,
    schema: &'static Value,
}

impl Converted {
    /// Converts `object` to `to_api_version`, which is a group and version. Conversion to v1beta2 also
    /// [repairs](crate::repair) it.
    pub fn new(mut object: Value, to_api_version: &str) -> Result<Self, Error> {
        let kind = object["kind"].as_str().unwrap_or_default();
        let kind = Kind::named(kind).ok_or_else(|| Error::Kind(abbreviated(kind, MAX_QUOTED)))?;
        let schema = match (object["apiVersion"].as_str().unwrap_or_default(), to_api_version) {
            (V1BETA1, V1BETA1) | (V1BETA2, V1BETA2) => &Value::Null,
            (V1BETA1, V1BETA2) => {
                up::convert(kind, &mut object)?;
                kind.v1beta2()
            }
            (V1BETA2, V1BETA1) => {
                down::convert(kind, &mut object);
                kind.v1beta1()
            }
            (V1BETA1 | V1BETA2, unknown) | (unknown, _) => {
                return Err(Error::Version(abbreviated(unknown, MAX_QUOTED)));
            }
        };
        object["apiVersion"] = to_api_version.into();
        Ok(Self { object, schema })
    }

    /// Gives a v1beta2 object without a spec an empty one. On an update, the API server tolerates an invalid field that
    /// is unchanged, but not a missing `spec`, so not even a finalizer could be removed.
    pub fn with_spec(mut self) -> Self {
        if self.object["apiVersion"] == V1BETA2 && self.object["spec"].is_null() {
            self.object["spec"] = serde_json::json!({});
        }
        self
    }
}

impl Serialize for Converted {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Completed { value: &self.object, schema: self.schema }.serialize(serializer)
    }
}

/// [`Converted`] as a `Value`.
pub fn convert(object: Value, to_api_version: &str) -> Result<Value, Error> {
    Converted::new(object, to_api_version).map(|converted| serde_json::json!(converted))
}

/// Fields that only change place, as (v1beta1, v1beta2), in the order that going up needs.
fn moves(kind: &Kind) -> Vec<(&'static str, &'static str)> {
    let mut moves = vec![
        ("status.conditions", "status.deprecated.v1beta1.conditions"),
        ("status.v1beta2.conditions", "status.conditions"),
        ("status.failureReason", "status.deprecated.v1beta1.failureReason"),
        ("status.failureMessage", "status.deprecated.v1beta1.failureMessage"),
        ("spec.namingStrategy", "spec.naming"),
        ("spec.template.spec.namingStrategy", "spec.template.spec.naming"),
    ];
    if matches!(kind.name, "VSphereCluster" | "VSphereMachine") {
        moves.push(("status.ready", "status.initialization.provisioned"));
    }
    moves
}

/// Fields for which v1beta1 cannot tell false or 0 from unset, as (parent, name) in v1beta2.
fn plain_fields(kind: &Kind) -> Vec<(String, &'static str)> {
    let spec = kind.spec_path();
    let devices = format!("{spec}.network.devices[]");
    let mut fields = vec![
        (spec.to_owned(), "disableClusterModule"),
        (spec.to_owned(), "numCoresPerSocket"),
        (devices.clone(), "dhcp4"),
        (devices.clone(), "dhcp6"),
        (devices, "skipIPAllocation"),
        ("status.network[]".to_owned(), "connected"),
        ("status.initialization".to_owned(), "provisioned"),
    ];
    if matches!(kind.name, "VSphereVM" | "VSphereClusterIdentity") {
        fields.push(("status".to_owned(), "ready"));
    }
    fields
}

fn carries_annotation(kind: &Kind) -> bool {
    !matches!(kind.name, "VSphereDeploymentZone" | "VSphereFailureDomain")
}
