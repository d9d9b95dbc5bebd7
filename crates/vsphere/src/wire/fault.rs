//! vCenter's faults, whether of a call, a task or one property.

use std::fmt;

use super::xml::Node;
use crate::{MoRef, error::shortened};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Fault {
    /// The fault's type, such as `DuplicateName`.
    pub name: String,
    /// vCenter's text, with the details that it keeps elsewhere, such as the missing privilege.
    pub message: String,
    /// The object that was missing, denied or in the way.
    pub object: Option<MoRef>,
}

impl Fault {
    /// From a SOAP `Fault` element.
    pub(crate) fn from_soap(fault: &Node) -> Self {
        Self::new(fault.at("detail").and_then(|detail| detail.children().first()), fault.text_at("faultstring"))
    }

    /// From a `LocalizedMethodFault`.
    pub(crate) fn from_localized(fault: &Node) -> Self {
        Self::new(fault.at("fault"), fault.text_at("localizedMessage"))
    }

    fn new(detail: Option<&Node>, text: &str) -> Self {
        let Some(detail) = detail else {
            return Self { name: "ServerFault".into(), message: shortened(text.trim(), 1000), object: None };
        };
        let name = match detail.kind() {
            "" => detail.name().strip_suffix("Fault").unwrap_or(detail.name()),
            kind => kind,
        };
        let object = detail.moref_at("obj").or_else(|| detail.moref_at("object"));
        let mut parts = vec![text.to_owned()];
        if name == "NoPermission" {
            parts.extend(denial(detail.each("privilegeId"), object.as_ref()));
            for missing in detail.each("missingPrivileges") {
                parts.extend(denial(missing.each("privilegeIds"), missing.moref_at("entity").as_ref()));
            }
        }
        parts.extend(detail.each("faultMessage").map(|message| message.text_at("message").to_owned()));
        parts.push(detail.text_at("faultCause.localizedMessage").to_owned());
        for member in ["invalidProperty", "property", "reason"] {
            let value = detail.text_at(member);
            if !value.is_empty() && !parts.iter().any(|part| part.contains(value)) {
                parts.push(format!("({member}: {value})"));
            }
        }
        let mut message = String::new();
        for part in parts.iter().take(20).map(|part| part.trim()) {
            if !message.contains(part) {
                message.extend([" ", part]);
            }
        }
        Self { name: name.into(), message: shortened(message.trim(), 1000), object }
    }
}

fn denial<'a>(privileges: impl Iterator<Item = &'a Node>, object: Option<&MoRef>) -> Option<String> {
    let privileges = privileges.map(Node::text).collect::<Vec<_>>().join(", ");
    let object = object.map(|object| format!(" on {object}")).unwrap_or_default();
    (!privileges.is_empty()).then(|| format!("Missing privilege {privileges}{object}."))
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.message.as_str() {
            "" => write!(f, "{}", self.name),
            message => write!(f, "{}: {message}", self.name),
        }
    }
}
