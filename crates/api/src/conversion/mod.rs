//! Conversion between v1beta1 and v1beta2.
//!
//! It works on JSON, so that no odd value in one stored object can stop a whole list from being read. What v1beta1
//! cannot hold travels in an annotation: the whole v1beta2 object, here called the saved one.

mod down;
mod duration;
mod up;

use serde_json::Value;

use crate::Kind;
use crate::names::{V1BETA1, V1BETA2, annotation};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("apiVersion {0:?} is neither {V1BETA1} nor {V1BETA2}")]
    Version(String),
    #[error("kind {0:?} is not one of this provider's")]
    Kind(String),
    #[error("annotation {name} is not valid JSON: {0}", name = annotation::CONVERSION_DATA)]
    Annotation(serde_json::Error),
    #[error("{spec}.guestSoftPowerOffTimeout {value} is not a duration such as 90s or 5m")]
    Duration { spec: &'static str, value: Value },
}

/// Converts `object` to `to_api_version`, which is a group and version. Going up also [repairs](crate::repair) it.
pub fn convert(mut object: Value, to_api_version: &str) -> Result<Value, Error> {
    let kind = object["kind"].as_str().unwrap_or_default();
    let kind = Kind::named(kind).ok_or_else(|| Error::Kind(kind.to_owned()))?;
    match (object["apiVersion"].as_str().unwrap_or_default(), to_api_version) {
        (V1BETA1, V1BETA1) | (V1BETA2, V1BETA2) => {}
        (V1BETA1, V1BETA2) => up::convert(kind, &mut object)?,
        (V1BETA2, V1BETA1) => down::convert(kind, &mut object),
        (V1BETA1 | V1BETA2, unknown) | (unknown, _) => return Err(Error::Version(unknown.to_owned())),
    }
    object["apiVersion"] = to_api_version.into();
    Ok(object)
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
