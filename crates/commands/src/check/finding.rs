//! What `check` reports.

use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// It would be refused, or no VM would come of it.
    Error,
    /// It works, but not as it seems to.
    Warning,
    /// Something could not be checked, or is worth knowing.
    Note,
}

/// The kind of a finding. Programs depend on these names, so none may change. docs/commands.md describes each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Code {
    UnknownField,
    InvalidValue,
    Refused,
    Immutable,
    UnknownAnnotation,
    MissingObject,
    NoAddress,
    NoEndpoint,
    Unreachable,
    Untrusted,
    LoginFailed,
    NotInVcenter,
    CannotClone,
    MissingPrivilege,

    MissingVolumePrivilege,
    DiskSizeIgnored,
    NoRoom,
    NoZone,
    NeedsGuestTools,
    SwapToCapv,
    SwapToCapvRs,
    ImageWillRevert,

    NotChecked,
    NoNotes,
    ManagedInstall,
}

impl Code {
    pub fn severity(self) -> Severity {
        use Code::*;
        match self {
            UnknownField | InvalidValue | Refused | Immutable | UnknownAnnotation | MissingObject | NoAddress
            | NoEndpoint | Unreachable | Untrusted | LoginFailed | NotInVcenter | CannotClone | MissingPrivilege => {
                Severity::Error
            }
            MissingVolumePrivilege
            | DiskSizeIgnored
            | NoRoom
            | NoZone
            | NeedsGuestTools
            | SwapToCapv
            | SwapToCapvRs
            | ImageWillRevert => Severity::Warning,
            NotChecked | NoNotes | ManagedInstall => Severity::Note,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Finding {
    /// The object's place among those given, if it is one of them.
    #[serde(skip)]
    pub index: Option<usize>,
    pub severity: Severity,
    pub code: Code,
    /// The next three in one, such as `VSphereCluster team/demo`. Empty if the finding is about no one object.
    pub object: String,
    pub kind: String,
    pub namespace: String,
    pub name: String,
    pub field: String,
    pub message: String,
    /// What a name that vCenter lacks most likely means.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub suggestion: Option<String>,
}

impl Finding {
    /// About no one object.
    pub fn general(code: Code, message: impl Into<String>) -> Self {
        let [object, kind, namespace, name, field] = Default::default();
        let (severity, message) = (code.severity(), message.into());
        Self { index: None, severity, code, object, kind, namespace, name, field, message, suggestion: None }
    }

    pub fn about(self, kind: &str, key: &capv_runtime::Key, field: &str) -> Self {
        let (namespace, name) = (key.namespace.clone(), key.name.clone());
        Self {
            object: format!("{kind} {key}"),
            kind: kind.to_owned(),
            namespace,
            name,
            field: field.to_owned(),
            ..self
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_manual_has_every_code() {
        for source in [include_str!("finding.rs"), include_str!("../audit/report.rs")] {
            let variants = source.split("pub enum Code {").nth(1).unwrap().split('}').next().unwrap();
            for variant in variants.split(',').map(str::trim).filter(|it| !it.is_empty()) {
                let words = variant.chars().map(|c| if c.is_uppercase() { format!("-{c}") } else { c.to_string() });
                let code = words.collect::<String>()[1..].to_lowercase();
                assert!(include_str!("../../../../docs/commands.md").contains(&format!("`{code}`")), "{code}");
            }
        }
    }
}
