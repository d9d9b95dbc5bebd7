//! What is wrong with one field.

use std::fmt;

use crate::abbreviated;

/// The most errors that are listed for one object.
pub(crate) const MOST_ERRORS: usize = 100;
const LONGEST_MESSAGE: usize = 500;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FieldError {
    /// A path such as `spec.network.devices[0].ipAddrs[1]`.
    pub field: String,
    pub cause: Cause,
    /// Names the value. It is shown after the field and a colon.
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Cause {
    Invalid,
    Forbidden,
    Required,
}

impl Cause {
    /// The `reason` of a Kubernetes `StatusCause`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Invalid => "FieldValueInvalid",
            Self::Forbidden => "FieldValueForbidden",
            Self::Required => "FieldValueRequired",
        }
    }
}

impl FieldError {
    /// Abbreviates a message that quotes a long value.
    pub(crate) fn new(field: impl Into<String>, cause: Cause, message: &str) -> Self {
        Self { field: field.into(), cause, message: abbreviated(message, LONGEST_MESSAGE) }
    }
}

impl fmt::Display for FieldError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}: {}", self.field, self.message)
    }
}

/// The first [`MOST_ERRORS`], and one more that says if there are others.
pub(crate) fn capped(mut errors: Vec<FieldError>) -> Vec<FieldError> {
    if errors.len() > MOST_ERRORS {
        errors.truncate(MOST_ERRORS);
        errors.push(FieldError::new("spec", Cause::Invalid, &format!("has more errors than the {MOST_ERRORS} listed")));
    }
    errors
}
