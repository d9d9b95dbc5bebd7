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
    #[error("cannot {action}: {cause}")]
    Failed { action: String, cause: String },
}

impl Error {
    pub(crate) fn from_kube(action: String, error: &kube::Error) -> Self {
        match error {
            kube::Error::Api(status) => Self::Refused { action, code: status.code, message: status.message.clone() },
            other => Self::Failed { action, cause: root_cause(other) },
        }
    }

    /// Whether nothing can be created there because the namespace is being deleted.
    pub fn is_namespace_terminating(&self) -> bool {
        matches!(self, Self::Refused { code: 403, message, .. } if message.contains("because it is being terminated"))
    }

    /// Whether our role lacks the right.
    pub fn is_denied(&self) -> bool {
        self.code() == Some(403) && !self.is_namespace_terminating()
    }

    /// The same words, for a refusal that says nothing of our role.
    pub(crate) fn passing(self) -> Self {
        match self {
            Self::Refused { action, message, .. } => Self::Failed { action, cause: message },
            other => other,
        }
    }

    /// The HTTP status with which the API server refused the call.
    pub fn code(&self) -> Option<u16> {
        match self {
            Self::Refused { code, .. } => Some(*code),
            Self::Stale | Self::Failed { .. } => None,
        }
    }
}

/// The innermost error's text: the outer layers of a transport error say only that there was one.
pub fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error).to_string()
}
