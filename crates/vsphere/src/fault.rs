//! vCenter's faults, whether of a call, a task or one property.

use std::fmt;

use crate::MoRef;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Fault {
    /// The fault's type, such as `DuplicateName`.
    pub name: String,
    /// vCenter's text, with the details that it keeps elsewhere, such as the invalid property.
    pub message: String,
    /// The object that was missing, denied or in the way.
    pub object: Option<MoRef>,
    /// What a `NoPermission` fault says is missing.
    pub denials: Vec<Denial>,
}

/// The privileges that are missing on one object.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Denial {
    pub privileges: Vec<String>,
    pub object: Option<MoRef>,
    /// Set if the object's name has been looked up.
    pub object_name: Option<String>,
}

impl Fault {
    pub fn new(name: impl Into<String>, message: impl Into<String>) -> Self {
        Self { name: name.into(), message: message.into(), ..Self::default() }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)?;
        match (self.message.as_str(), self.denials.is_empty()) {
            ("", true) => {}
            ("", false) => f.write_str(":")?,
            (message, _) => write!(f, ": {message}")?,
        }
        self.denials.iter().try_for_each(|denial| write!(f, " {denial}"))
    }
}

impl fmt::Display for Denial {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Missing privilege {}", self.privileges.join(", "))?;
        match (&self.object, &self.object_name) {
            (Some(object), Some(name)) => write!(f, " on {name:?} ({object})."),
            (Some(object), None) => write!(f, " on {object}."),
            (None, _) => f.write_str("."),
        }
    }
}
