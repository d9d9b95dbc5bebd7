//! Why a pass that talks to vCenter ends early, so that its steps can be joined with `?`.

use capv_runtime::reconcile::Outcome;
use capv_vsphere::Error;

pub type Flow<T> = Result<T, Halt>;

#[derive(Debug)]
pub enum Halt {
    /// The status already says why.
    With(Outcome),
    Kube(capv_runtime::Error),
    /// There is no account to log in with. Holds the message.
    NoAccount(String),
    VCenter(Error),
}

impl From<capv_runtime::Error> for Halt {
    fn from(error: capv_runtime::Error) -> Self {
        Self::Kube(error)
    }
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::VCenter(error)
    }
}

/// Whether the trouble is with reaching vCenter or logging in, not with what was asked of it.
pub fn is_connection(error: &Error) -> bool {
    match error {
        Error::Unreachable { .. } | Error::Untrusted { .. } | Error::LoginRejected { .. } | Error::Closed => true,
        Error::Invalid { field, .. } => matches!(field.as_str(), "server" | "thumbprint"),
        Error::Fault(_) | Error::Busy | Error::Protocol { .. } => false,
    }
}

/// The error's text, with a field at fault given its full path.
pub fn explain(error: &Error) -> String {
    match error {
        Error::Invalid { .. } => format!("spec.{error}"),
        _ => error.to_string(),
    }
}
