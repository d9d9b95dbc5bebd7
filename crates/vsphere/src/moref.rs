//! Managed object references.

use std::{fmt, str::FromStr};

use crate::Error;

/// vCenter's handle for an object, written `Type:value`.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct MoRef {
    pub kind: String,
    pub id: String,
}

impl MoRef {
    pub fn new(kind: impl Into<String>, id: impl Into<String>) -> Self {
        Self { kind: kind.into(), id: id.into() }
    }

    pub fn vm(id: impl Into<String>) -> Self {
        Self::new("VirtualMachine", id)
    }

    pub fn task(id: impl Into<String>) -> Self {
        Self::new("Task", id)
    }

    pub(crate) fn expect_kind(&self, kind: &str, field: &str) -> Result<(), Error> {
        if self.kind == kind && !self.id.is_empty() {
            return Ok(());
        }
        Err(Error::invalid(field, self, format!("is not a reference to a {kind}")))
    }
}

impl fmt::Display for MoRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.kind, self.id)
    }
}

impl FromStr for MoRef {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        text.split_once(':')
            .filter(|(kind, id)| !kind.is_empty() && !id.is_empty() && kind.chars().all(|c| c.is_ascii_alphanumeric()))
            .map(|(kind, id)| Self::new(kind, id))
            .ok_or_else(|| Error::invalid("reference", text, "is not of the form Type:value"))
    }
}
