//! The two condition lists that a status carries side by side.

pub use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};
use schemars::{Schema, SchemaGenerator, json_schema};

/// Both condition lists of a status. A list that is empty is not serialised, nor are the objects around it.
pub trait HasConditions {
    /// `status.conditions`.
    fn conditions(&self) -> &[Condition];
    fn conditions_mut(&mut self) -> &mut Vec<Condition>;
    /// `status.deprecated.v1beta1.conditions`.
    fn legacy_conditions(&self) -> &[LegacyCondition];
    fn legacy_conditions_mut(&mut self) -> &mut Vec<LegacyCondition>;
}

objects! {
    /// A condition in the style of Cluster API v1beta1.
    #[schemars(extend("required" = ["type", "status", "lastTransitionTime"]))]
    pub struct LegacyCondition {
        /// The aspect that is reported on.
        #[serde(rename = "type")]
        #[schemars(length(min = 1, max = 256))]
        pub type_: String,
        /// True, False or Unknown.
        pub status: String,
        /// How bad a False status is: Error, Warning or Info.
        #[schemars(length(max = 32))]
        pub severity: Option<String>,
        /// When the condition last changed.
        pub last_transition_time: Option<Time>,
        /// The cause as one stable word, for programs.
        #[schemars(length(min = 1, max = 256))]
        pub reason: Option<String>,
        /// The cause in detail, for people.
        #[schemars(length(min = 1, max = 10240))]
        pub message: Option<String>,
    }

    pub struct Deprecated {
        /// What clients of v1beta1 see in the status.
        pub v1beta1: LegacyStatus,
    }

    pub struct LegacyStatus {
        /// Conditions in the style of Cluster API v1beta1, with a severity.
        pub conditions: Vec<LegacyCondition>,
    }

    pub struct MachineDeprecated {
        /// What clients of v1beta1 see in the status.
        pub v1beta1: LegacyMachineStatus,
    }

    pub struct LegacyMachineStatus {
        /// Conditions in the style of Cluster API v1beta1, with a severity.
        pub conditions: Vec<LegacyCondition>,
        /// A permanent failure that an earlier provider release recorded, as one word. No new ones are recorded.
        pub failure_reason: Option<String>,
        /// The detail behind failureReason.
        #[schemars(length(min = 1, max = 10240))]
        pub failure_message: Option<String>,
    }

    #[schemars(extend("minProperties" = 1))]
    pub struct Initialization {
        /// True once the infrastructure has been provisioned. Cluster API waits for it.
        pub provisioned: Option<bool>,
    }
}

/// k8s-openapi's schema for `Condition` lacks the limits that Kubernetes puts on it in custom resources.
pub(super) fn conditions_schema(_: &mut SchemaGenerator) -> Schema {
    json_schema!({
        "type": "array",
        "maxItems": 32,
        "x-kubernetes-list-type": "map",
        "x-kubernetes-list-map-keys": ["type"],
        "items": {
            "type": "object",
            "required": ["lastTransitionTime", "message", "reason", "status", "type"],
            "properties": {
                "type": {
                    "description": "The aspect that is reported on.",
                    "type": "string",
                    "maxLength": 316,
                    "pattern": r"^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$",
                },
                "status": {
                    "description": "Whether the condition holds.",
                    "type": "string",
                    "enum": ["True", "False", "Unknown"],
                },
                "reason": {
                    "description": "The cause as one stable word, for programs.",
                    "type": "string",
                    "minLength": 1,
                    "maxLength": 1024,
                    "pattern": "^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$",
                },
                "message": {
                    "description": "The cause in detail, for people. May be empty.",
                    "type": "string",
                    "maxLength": 32768,
                },
                "observedGeneration": {
                    "description": "The metadata.generation that was judged. A lower one means stale news.",
                    "type": "integer",
                    "format": "int64",
                    "minimum": 0,
                },
                "lastTransitionTime": {
                    "description": "When the status last flipped.",
                    "type": "string",
                    "format": "date-time",
                },
            },
        },
    })
}
