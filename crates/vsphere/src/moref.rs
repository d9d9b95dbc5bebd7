//! Managed object references.

use std::{fmt, str::FromStr};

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
}

impl fmt::Display for MoRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.kind, self.id)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("a reference must be of the form Type:value")]
pub struct ParseMoRefError;

impl FromStr for MoRef {
    type Err = ParseMoRefError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.split_once(':')
            .filter(|(kind, id)| !kind.is_empty() && !id.is_empty() && kind.chars().all(|c| c.is_ascii_alphanumeric()))
            .map(|(kind, id)| Self::new(kind, id))
            .ok_or(ParseMoRefError)
    }
}
