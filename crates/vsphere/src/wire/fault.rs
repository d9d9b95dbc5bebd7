//! Decoding vCenter's faults.

use super::xml::Node;
use crate::{Denial, Fault, MoRef, error::shortened};

impl Fault {
    /// From a SOAP `Fault` element.
    pub(crate) fn from_soap(fault: &Node) -> Self {
        Self::decode(fault.at("detail").and_then(|detail| detail.children().first()), fault.text_at("faultstring"))
    }

    /// From a `LocalizedMethodFault`.
    pub(crate) fn from_localized(fault: &Node) -> Self {
        Self::decode(fault.at("fault"), fault.text_at("localizedMessage"))
    }

    fn decode(detail: Option<&Node>, text: &str) -> Self {
        let Some(detail) = detail else {
            return Self::new("ServerFault", shortened(text.trim(), 1000));
        };
        let name = match detail.kind() {
            "" => detail.name().strip_suffix("Fault").unwrap_or(detail.name()),
            kind => kind,
        };
        let object = detail.moref_at("obj").or_else(|| detail.moref_at("object"));
        let denials = if name == "NoPermission" { denials(detail, object.clone()) } else { Vec::new() };
        let mut parts = vec![text.to_owned()];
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
        Self { name: name.into(), message: shortened(message.trim(), 1000), object, denials }
    }
}

/// vCenter names one missing privilege in the fault itself, and newer versions list them all besides.
fn denials(detail: &Node, object: Option<MoRef>) -> Vec<Denial> {
    let denial = |within: &Node, member, object| {
        let privileges = within.each(member).take(10).map(|id| shortened(id.text(), 100)).collect();
        Denial { privileges, object, object_name: None }
    };
    let listed = detail.each("missingPrivileges").take(10);
    let mut denials = vec![denial(detail, "privilegeId", object)];
    for listed in listed.map(|missing| denial(missing, "privilegeIds", missing.moref_at("entity"))) {
        if !denials.contains(&listed) {
            denials.push(listed);
        }
    }
    denials.retain(|denial| !denial.privileges.is_empty());
    denials
}
