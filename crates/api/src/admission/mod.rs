//! What the admission webhooks decide. Objects arrive as v1beta2, whichever version the client used.

mod changes;
pub(crate) mod errors;
mod network;
mod rules;

pub use errors::{Cause, FieldError};

use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::names::annotation::TOPOLOGY_DRY_RUN;
use crate::{Kind, abbreviated, defaults, json, repair};

/// The kinds that have a mutating webhook.
pub const MUTATED_KINDS: [&str; 4] = ["VSphereDeploymentZone", "VSphereMachine", "VSphereMachineTemplate", "VSphereVM"];

/// The kinds that have a validating webhook.
pub const VALIDATED_KINDS: [&str; 5] =
    ["VSphereClusterTemplate", "VSphereFailureDomain", "VSphereMachine", "VSphereMachineTemplate", "VSphereVM"];

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    /// For a status with the reason `Invalid` and one cause for each entry.
    #[error("{}", .0.iter().map(FieldError::to_string).collect::<Vec<_>>().join("; "))]
    Invalid(Vec<FieldError>),
    /// For a plain denial.
    #[error("{0}")]
    Denied(String),
}

/// Applies [`defaults`] to `object` and changes nothing else. `dry_run` is that of the request.
pub fn default(kind: &str, object: &mut Value, dry_run: bool) {
    let (spec, field, value): (_, _, Value) = match kind {
        "VSphereMachine" => ("spec", "datacenter", defaults::DATACENTER.into()),
        "VSphereVM" => ("spec", "os", defaults::OS.into()),
        "VSphereDeploymentZone" => ("spec", "controlPlane", true.into()),
        "VSphereMachineTemplate" if is_topology_dry_run(object, dry_run) => {
            ("spec.template.spec", "powerOffMode", "hard".into())
        }
        _ => return,
    };
    if let Some(Value::Object(spec)) = json::get_mut(object, spec)
        && spec.get(field).is_none_or(|current| current.is_null() || current == "")
    {
        spec.insert(field.into(), value);
    }
}

/// Validates a create, or with `old` an update. `dry_run` is that of the request. A kind without rules passes.
pub fn validate(kind: &str, new: &Value, old: Option<&Value>, dry_run: bool) -> Result<(), Refusal> {
    // An unchanged spec passes even if it breaks a rule, or the object's finalizers could never be removed.
    if old.is_some_and(|old| old["spec"] == new["spec"]) {
        return Ok(());
    }
    let errors = match kind {
        "VSphereMachine" => apply_rules(kind, new, old, rules::machine)?,
        "VSphereVM" => apply_rules(kind, new, old, rules::vm)?,
        "VSphereMachineTemplate" => {
            let mutable = is_topology_dry_run(new, dry_run);
            apply_rules(kind, new, old, |new, old| rules::machine_template(new, old, mutable))?
        }
        "VSphereClusterTemplate" => apply_rules(kind, new, old, rules::cluster_template)?,
        "VSphereFailureDomain" => apply_rules(kind, new, old, rules::failure_domain)?,
        _ => Vec::new(),
    };
    if errors.is_empty() {
        return Ok(());
    }
    let refusal = Refusal::Invalid(errors::capped(errors));
    match (kind, old) {
        ("VSphereClusterTemplate" | "VSphereFailureDomain", Some(_)) => Err(Refusal::Denied(refusal.to_string())),
        _ => Err(refusal),
    }
}

fn apply_rules<K: DeserializeOwned>(
    kind: &str,
    new: &Value,
    old: Option<&Value>,
    rules: impl FnOnce(&K, Option<&K>) -> Vec<FieldError>,
) -> Result<Vec<FieldError>, Refusal> {
    // Neither a repair nor a missing default may count as a change: a refused update can keep a finalizer for ever.
    let read = |object: &Value, which: &str| {
        let (name, owners) = (&object["metadata"]["name"], &object["metadata"]["ownerReferences"]);
        let mut object = json!({"metadata": {"name": name, "ownerReferences": owners}, "spec": object["spec"]});
        if let Some(kind) = Kind::named(kind) {
            repair::v1beta2(kind, &mut object);
        }
        if kind == "VSphereMachine" {
            default(kind, &mut object, false);
        }
        serde_json::from_value::<K>(object)
            .map_err(|error| Refusal::Denied(abbreviated(&format!("the {which} {kind} cannot be read: {error}"), 300)))
    };
    let old = old.map(|old| read(old, "stored")).transpose()?;
    Ok(rules(&read(new, "new")?, old.as_ref()))
}

/// Whether Cluster API's topology controller is only asking what the object would become.
fn is_topology_dry_run(object: &Value, dry_run: bool) -> bool {
    dry_run && object["metadata"]["annotations"].get(TOPOLOGY_DRY_RUN).is_some()
}
