//! The table of our kinds, for code that handles objects as JSON.

use std::any::TypeId;
use std::sync::OnceLock;

use k8s_openapi::{NamespaceResourceScope, Resource};
use schemars::JsonSchema;
use serde_json::Value;

use crate::schema;
use crate::v1beta2::*;

/// One kind of the group `infrastructure.cluster.x-k8s.io`.
#[derive(Debug)]
pub struct Kind {
    pub name: &'static str,
    pub plural: &'static str,
    pub(crate) description: &'static str,
    pub(crate) spec: fn() -> Value,
    pub(crate) status: Option<fn() -> Value>,
    scope: TypeId,
    v1beta1: OnceLock<Value>,
    v1beta2: OnceLock<Value>,
}

pub static KINDS: [Kind; 8] = [
    Kind::of::<VSphereCluster, VSphereClusterSpec>(VSphereCluster::DESCRIPTION).with::<VSphereClusterStatus>(),
    Kind::of::<VSphereClusterIdentity, VSphereClusterIdentitySpec>(VSphereClusterIdentity::DESCRIPTION)
        .with::<VSphereClusterIdentityStatus>(),
    Kind::of::<VSphereClusterTemplate, VSphereClusterTemplateSpec>(VSphereClusterTemplate::DESCRIPTION),
    Kind::of::<VSphereDeploymentZone, VSphereDeploymentZoneSpec>(VSphereDeploymentZone::DESCRIPTION)
        .with::<VSphereDeploymentZoneStatus>(),
    Kind::of::<VSphereFailureDomain, VSphereFailureDomainSpec>(VSphereFailureDomain::DESCRIPTION),
    Kind::of::<VSphereMachine, VSphereMachineSpec>(VSphereMachine::DESCRIPTION).with::<VSphereMachineStatus>(),
    Kind::of::<VSphereMachineTemplate, VSphereMachineTemplateSpec>(VSphereMachineTemplate::DESCRIPTION)
        .with::<VSphereMachineTemplateStatus>(),
    Kind::of::<VSphereVM, VSphereVMSpec>(VSphereVM::DESCRIPTION).with::<VSphereVMStatus>(),
];

impl Kind {
    const fn of<K: Resource<Scope: 'static>, Spec: JsonSchema>(description: &'static str) -> Self {
        Self {
            name: K::KIND,
            plural: K::URL_PATH_SEGMENT,
            description,
            spec: schema::of::<Spec>,
            status: None,
            scope: TypeId::of::<K::Scope>(),
            v1beta1: OnceLock::new(),
            v1beta2: OnceLock::new(),
        }
    }

    const fn with<Status: JsonSchema>(mut self) -> Self {
        self.status = Some(schema::of::<Status>);
        self
    }

    pub fn named(name: &str) -> Option<&'static Self> {
        KINDS.iter().find(|kind| kind.name == name)
    }

    pub fn is_namespaced(&self) -> bool {
        self.scope == TypeId::of::<NamespaceResourceScope>()
    }

    pub fn is_template(&self) -> bool {
        self.name.ends_with("Template")
    }

    /// The kind that a template is for, or else this one.
    pub(crate) fn subject(&self) -> &'static str {
        self.name.trim_end_matches("Template")
    }

    /// The path to the spec of [`Self::subject`].
    pub(crate) fn spec_path(&self) -> &'static str {
        if self.is_template() { "spec.template.spec" } else { "spec" }
    }

    /// The v1beta1 schema without its descriptions, kept from first use.
    pub(crate) fn v1beta1(&self) -> &Value {
        self.v1beta1.get_or_init(|| schema::bare(schema::v1beta1(self)))
    }

    /// The v1beta2 schema without its descriptions, kept from first use.
    pub(crate) fn v1beta2(&self) -> &Value {
        self.v1beta2.get_or_init(|| schema::bare(schema::v1beta2(self)))
    }
}
