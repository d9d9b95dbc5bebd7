//! The faults that vCenter gives, to a call or as the end of a task.

use capv_vsphere::{MoRef, Power};

use crate::xml::{leaf, nested, reference, typed};

pub(crate) type Result<T> = std::result::Result<T, Fault>;

#[derive(Clone)]
pub(crate) struct Fault {
    pub kind: &'static str,
    message: String,
    /// As XML.
    members: String,
}

impl Fault {
    pub fn new(kind: &'static str, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), members: String::new() }
    }

    pub fn not_authenticated() -> Self {
        Self::new("NotAuthenticated", "The session is not authenticated.")
    }

    pub fn not_found(object: &MoRef) -> Self {
        Self { members: reference("obj", object), ..Self::new("ManagedObjectNotFound", format!("{object} is gone.")) }
    }

    pub fn duplicate_name(name: &str, holder: &MoRef) -> Self {
        let members = leaf("name", name) + &reference("object", holder);
        Self { members, ..Self::new("DuplicateName", format!("The name '{name}' already exists.")) }
    }

    pub fn power_state(requested: Power, existing: Power) -> Self {
        let members = leaf("requestedState", power_name(requested)) + &leaf("existingState", power_name(existing));
        Self { members, ..Self::new("InvalidPowerState", format!("The VM is {}.", power_name(existing))) }
    }

    pub fn to_soap(&self) -> String {
        let detail = nested("detail", &typed(&format!("{}Fault", self.kind), self.kind, &self.members));
        nested(
            "soapenv:Fault",
            &[leaf("faultcode", "ServerFaultCode"), leaf("faultstring", &self.message), detail].concat(),
        )
    }

    /// The members of a `LocalizedMethodFault`.
    pub fn to_localized(&self) -> String {
        typed("fault", self.kind, &self.members) + &leaf("localizedMessage", &self.message)
    }
}

pub(crate) fn power_name(power: Power) -> &'static str {
    match power {
        Power::Off => "poweredOff",
        Power::On => "poweredOn",
        Power::Suspended => "suspended",
    }
}
