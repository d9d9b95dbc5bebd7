//! What can stop a VSphereCluster's work in vCenter.

use crate::access::LoginError;

#[derive(Debug, thiserror::Error)]
pub enum VisitError {
    #[error(transparent)]
    Kube(#[from] capv_runtime::Error),
    #[error("{0}")]
    Login(LoginError),
    #[error(transparent)]
    VCenter(#[from] capv_vsphere::Error),
}

impl VisitError {
    /// Whether asking again would get the same answer, unless somebody changes something.
    pub fn is_final(&self) -> bool {
        match self {
            Self::Kube(_) => false,
            Self::Login(error) => error.needs_a_change(),
            Self::VCenter(error) => error.is_denied(),
        }
    }
}

impl From<LoginError> for VisitError {
    fn from(error: LoginError) -> Self {
        match error {
            LoginError::Kube(error) => Self::Kube(error),
            other => Self::Login(other),
        }
    }
}
