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

impl From<LoginError> for VisitError {
    fn from(error: LoginError) -> Self {
        match error {
            LoginError::Kube(error) => Self::Kube(error),
            other => Self::Login(other),
        }
    }
}
