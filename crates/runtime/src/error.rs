//! What can go wrong between a reconciler and the API server.

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Always transient: the queue retries.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The pass worked from an outdated view. It is run again, and nothing is logged or reported.
    #[error("the object changed meanwhile")]
    Stale,
    #[error("cannot {action}: {message}")]
    Refused { action: String, code: u16, message: String },
    /// Nothing can be created there any more.
    #[error("cannot {action}: the namespace is being deleted")]
    NamespaceTerminating { action: String },
    #[error("cannot {action}: {cause}")]
    Failed { action: String, cause: String },
}

impl Error {
    pub(crate) fn from_kube(action: String, error: &kube::Error) -> Self {
        match error {
            kube::Error::Api(status) if has_cause(status, "NamespaceTerminating") => {
                Self::NamespaceTerminating { action }
            }
            kube::Error::Api(status) => Self::Refused { action, code: status.code, message: status.message.clone() },
            other => Self::Failed { action, cause: root_cause(other) },
        }
    }

    /// Whether our role lacks the right.
    pub fn is_denied(&self) -> bool {
        matches!(self, Self::Refused { code: 403, .. })
    }

    /// Turns a refusal into a plain failure, so that it is retried and not taken for a limit of our role.
    pub(crate) fn transient(self) -> Self {
        match self {
            Self::Refused { action, message, .. } => Self::Failed { action, cause: message },
            other => other,
        }
    }

    /// The HTTP status with which the API server refused the call.
    pub fn code(&self) -> Option<u16> {
        match self {
            Self::Refused { code, .. } => Some(*code),
            Self::NamespaceTerminating { .. } => Some(403),
            Self::Stale | Self::Failed { .. } => None,
        }
    }
}

fn has_cause(status: &kube::core::Status, reason: &str) -> bool {
    status.details.iter().flat_map(|details| &details.causes).any(|cause| cause.reason == reason)
}

/// The innermost error's text: the outer layers of a transport error say only that there was one.
pub fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error).to_string()
}
