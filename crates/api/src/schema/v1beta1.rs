//! The v1beta1 schema, as its differences from v1beta2: fewer limits, and some fields in another place or form.

use serde_json::{Value, json};

use super::{v1beta2, walk};
use crate::Kind;
use crate::json::{self, Object};

pub(crate) fn v1beta1(kind: &Kind) -> Value {
    let mut root = v1beta2(kind);
    walk(&mut root, "", &mut |node, path| loosen(kind, node, path));
    let mut schema = Editor(&mut root);
    schema.set("", "required", None);
    if kind.is_template() {
        schema.set("spec.template", "required", Some(json!(["spec"])));
    } else {
        schema.status(kind);
    }
    schema.spec(kind);
    root
}

const LIMITS: [&str; 10] = [
    "minLength",
    "maxLength",
    "pattern",
    "minimum",
    "maximum",
    "minItems",
    "maxItems",
    "minProperties",
    "x-kubernetes-list-type",
    "x-kubernetes-list-map-keys",
];

/// Fields that are the same in both versions, with everything in them.
const UNCHANGED: [&str; 6] =
    ["conditions", "cryptoKeyID", "cryptoProfile", "failureDomainSelector", "resources", "selector"];

fn loosen(kind: &Kind, node: &mut Object, path: &str) {
    let ends_with = |tails: &[&str]| tails.iter().any(|tail| path.ends_with(tail));
    if path.split(['.', '[', '{']).any(|field| UNCHANGED.contains(&field))
        || path.starts_with(".status.addresses[].")
        || (kind.is_template() && path.starts_with(".status"))
    {
        return;
    }
    let kept = |limit: &str| match limit {
        "minLength" => ends_with(&[".spec.template", ".identityRef.name", ".secretName"]),
        "maxItems" => ends_with(&[".dataDisks"]),
        "x-kubernetes-list-type" | "x-kubernetes-list-map-keys" => ends_with(&[".dataDisks", ".networkConfigurations"]),
        _ => false,
    };
    node.retain(|key, _| !LIMITS.contains(&key.as_str()) || kept(key));

    if ends_with(&[".cloneMode"]) {
        node.remove("enum");
    } else if ends_with(&[".routeMetric"]) {
        node.remove("format");
    } else if ends_with(&[".powerOffMode"]) {
        node.insert("default".into(), "hard".into());
    } else if ends_with(&[".addressesFromPools[]"]) {
        node.insert("required".into(), json!(["kind", "name"]));
        node.insert("x-kubernetes-map-type".into(), "atomic".into());
    }
}

/// Edits a schema by the paths of the fields that it describes.
struct Editor<'a>(&'a mut Value);

impl Editor<'_> {
    fn spec(&mut self, kind: &Kind) {
        let spec = kind.spec_path();
        let at = |field: &str| format!("{spec}.{field}");
        match kind.subject() {
            "VSphereCluster" => {
                self.set(spec, "required", None);
                self.take("spec.template.metadata");
            }
            "VSphereClusterIdentity" => self.set(spec, "required", None),
            "VSphereDeploymentZone" => self.set(spec, "required", Some(json!(["placementConstraint"]))),
            "VSphereFailureDomain" => {
                self.put("spec.region.autoConfigure", ignored("boolean"));
                self.put("spec.zone.autoConfigure", ignored("boolean"));
            }
            "VSphereMachine" => {
                self.clone_spec(spec);
                self.rename(&at("naming"), &at("namingStrategy"));
                self.put(&at("failureDomain"), ignored("string"));
            }
            _ => {
                self.clone_spec(spec);
                self.set("spec.bootstrapRef", "required", None);
                self.set("spec.bootstrapRef", "x-kubernetes-map-type", Some("atomic".into()));
                for field in ["fieldPath", "resourceVersion", "uid"] {
                    self.put(&format!("spec.bootstrapRef.{field}"), ignored("string"));
                }
                for (field, value) in [("apiVersion", "v1"), ("kind", "Secret"), ("namespace", "the VSphereVM's own")] {
                    let description = format!("Always {value}, whatever is written.");
                    self.put(&format!("spec.bootstrapRef.{field}"), described("string", &description));
                }
            }
        }
    }

    fn clone_spec(&mut self, spec: &str) {
        let timeout =
            "How long trySoft waits for the guest, such as 90s or 5m. Unset means 5m. Allowed only with trySoft.";
        self.take(&format!("{spec}.guestSoftPowerOffTimeoutSeconds"));
        self.put(&format!("{spec}.guestSoftPowerOffTimeout"), described("string", timeout));
        self.put(&format!("{spec}.network.preferredAPIServerCidr"), ignored("string"));
    }

    fn status(&mut self, kind: &Kind) {
        if kind.status.is_none() {
            return;
        }
        self.put("status.v1beta2", described("object", "What clients of v1beta2 see in the status."));
        self.rename("status.conditions", "status.v1beta2.conditions");
        for field in ["conditions", "failureReason", "failureMessage"] {
            self.rename(&format!("status.deprecated.v1beta1.{field}"), &format!("status.{field}"));
        }
        self.rename("status.initialization.provisioned", "status.ready");
        self.take("status.deprecated");
        self.take("status.initialization");

        if let Some(mut list) = self.take("status.failureDomains") {
            json::take(&mut list, "items.required");
            json::take(&mut list, "items.properties.name");
            json::rename(&mut list, "items", "additionalProperties");
            json::put(&mut list, "type", "object".into());
            self.put("status.failureDomains", list);
        }
    }

    fn take(&mut self, field: &str) -> Option<Value> {
        json::take(self.0, &locate(field))
    }

    fn put(&mut self, field: &str, schema: Value) {
        json::put(self.0, &locate(field), schema);
    }

    fn rename(&mut self, from: &str, to: &str) {
        json::rename(self.0, &locate(from), &locate(to));
    }

    /// Sets or removes one keyword of a field's schema.
    fn set(&mut self, field: &str, keyword: &str, value: Option<Value>) {
        let path = format!("{}.{keyword}", locate(field));
        match value {
            Some(value) => json::put(self.0, &path, value),
            None => drop(json::take(self.0, &path)),
        }
    }
}

fn locate(field: &str) -> String {
    field.split_terminator('.').flat_map(|name| [".properties.", name]).collect()
}

fn described(type_: &str, description: &str) -> Value {
    json!({ "type": type_, "description": description })
}

fn ignored(type_: &str) -> Value {
    described(type_, "Accepted, but neither used nor stored.")
}
