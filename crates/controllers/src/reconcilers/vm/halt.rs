//! Why a pass ends early, so that its steps can be joined with `?`.

use capv_runtime::reconcile::Outcome;

use crate::access::LoginError;

pub type Flow<T> = Result<T, Halt>;

#[derive(Debug)]
pub enum Halt {
    /// The status already says why.
    With(Outcome),
    Kube(capv_runtime::Error),
    /// There is no account that may be sent to the server. Holds the message.
    NoAccount(String),
    VCenter(capv_vsphere::Error),
}

impl From<capv_runtime::Error> for Halt {
    fn from(error: capv_runtime::Error) -> Self {
        Self::Kube(error)
    }
}

impl From<capv_vsphere::Error> for Halt {
    fn from(error: capv_vsphere::Error) -> Self {
        Self::VCenter(error)
    }
}

impl From<LoginError> for Halt {
    fn from(error: LoginError) -> Self {
        match error {
            LoginError::Kube(error) => Self::Kube(error),
            LoginError::VCenter(error, _) => Self::VCenter(error),
            LoginError::NoAccount(problem) => Self::NoAccount(format!("VSphereCluster: {problem}")),
            error @ LoginError::ServerNotListed(_) => Self::NoAccount(error.to_string()),
        }
    }
}
