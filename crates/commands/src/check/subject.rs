//! An object that is being checked, and what is found about it.

use capv_runtime::{Key, Object};
use serde::Serialize;
use serde_json::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// It would be refused, or no VM would come of it.
    Error,
    /// It works, but not as it seems to, or differently after a swap.
    Warning,
    /// Something could not be checked.
    Note,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Finding {
    /// The object's place among those given.
    #[serde(skip)]
    pub index: usize,
    pub severity: Severity,
    /// Such as `VSphereCluster team/demo`.
    pub object: String,
    pub field: String,
    pub message: String,
}

/// One of the objects given, in v1beta2 and with defaults if it is ours and passes the schema.
pub struct Subject {
    pub index: usize,
    pub key: Key,
    pub kind: String,
    pub is_ours: bool,
    pub value: Value,
}

impl Subject {
    pub fn finding(&self, severity: Severity, field: &str, message: impl Into<String>) -> Finding {
        Finding {
            index: self.index,
            severity,
            object: format!("{} {}", self.kind, self.key),
            field: field.to_owned(),
            message: message.into(),
        }
    }

    pub fn read<K: Object>(&self) -> Option<K> {
        let group = self.value["apiVersion"].as_str()?.rsplit_once('/').map_or("", |(group, _)| group);
        (self.kind == K::kind(&()) && group == K::group(&()))
            .then(|| serde_json::from_value(self.value.clone()).ok())?
    }
}
