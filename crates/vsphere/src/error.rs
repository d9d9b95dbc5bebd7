//! What can go wrong. The text ends up in conditions, so it holds no secret and does not vary between retries.

use std::time::Duration;

use crate::{Fault, MoRef};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// No answer. `sent` is true when the request may have arrived all the same.
    #[error("vCenter {server} is unreachable: {reason}")]
    Unreachable { server: String, reason: String, sent: bool },
    /// `fingerprint` is the SHA-256 digest of the certificate that was presented, in the form of a thumbprint.
    #[error("vCenter {server} presented a certificate with thumbprint {fingerprint}, which {reason}")]
    Untrusted { server: String, fingerprint: String, reason: String },
    /// The password is not tried again for `retry_in`, so that the account is not locked.
    #[error("vCenter {server} rejected the user name or password")]
    LoginRejected { server: String, retry_in: Duration },
    /// The caller's input is at fault. `field` is relative to the spec, such as `network.devices[1].networkName`.
    #[error("{field} {}{problem}", quoted(.value))]
    Invalid { field: String, value: String, problem: String, kind: InvalidKind },
    #[error("{0}")]
    Fault(Fault),
    #[error("vCenter is running as many of our tasks as the task limit allows")]
    Busy,
    /// An answer that makes no sense. `sent` is as for `Unreachable`.
    #[error("vCenter's reply was not understood: {problem}")]
    Protocol { problem: String, sent: bool },
    #[error("the vCenter login has been closed")]
    Closed,
}

/// What sort of input an [`Error::Invalid`] is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InvalidKind {
    /// The server's address or thumbprint.
    Connection,
    /// A name that vCenter does not have.
    NotFound,
    Other,
}

impl Error {
    /// The trouble is with reaching vCenter or logging in, not with what was asked of it.
    pub fn is_connection(&self) -> bool {
        match self {
            Self::Unreachable { .. } | Self::Untrusted { .. } | Self::LoginRejected { .. } | Self::Closed => true,
            Self::Invalid { kind, .. } => *kind == InvalidKind::Connection,
            Self::Fault(_) => self.is_lapsed_session(),
            Self::Busy | Self::Protocol { .. } => false,
        }
    }

    /// The account lacks a privilege, so asking again would not help.
    pub fn is_denied(&self) -> bool {
        self.is_fault("NoPermission")
    }

    /// The request may have reached vCenter, and we have no answer.
    pub fn may_have_started(&self) -> bool {
        matches!(self, Self::Unreachable { sent: true, .. } | Self::Protocol { sent: true, .. })
    }

    /// One of a few words, for a metric's label.
    pub fn label(&self) -> &'static str {
        match self {
            Self::Unreachable { .. } | Self::Closed => "unreachable",
            Self::Untrusted { .. } => "untrusted",
            Self::LoginRejected { .. } => "login_rejected",
            Self::Fault(fault) => match fault.name.as_str() {
                "InvalidLogin" => "login_rejected",
                "NotAuthenticated" | "unauthenticated" => "not_authenticated",
                "NoPermission" | "unauthorized" => "denied",
                "ManagedObjectNotFound" | "not_found" => "not_found",
                _ => "fault",
            },
            Self::Invalid { .. } | Self::Busy => "fault",
            Self::Protocol { .. } => "bad_reply",
        }
    }

    /// The input names something that vCenter does not have.
    pub fn is_not_found(&self) -> bool {
        matches!(self, Self::Invalid { kind: InvalidKind::NotFound, .. })
    }

    /// vCenter answered with the fault of this name, such as `ManagedObjectNotFound`.
    pub fn is_fault(&self, name: &str) -> bool {
        matches!(self, Self::Fault(fault) if fault.name == name)
    }

    pub(crate) fn is_lapsed_session(&self) -> bool {
        self.is_fault("NotAuthenticated")
    }

    pub(crate) fn is_missing_object(&self) -> bool {
        self.is_fault("ManagedObjectNotFound")
    }

    pub fn invalid(field: &str, value: impl ToString, problem: impl Into<String>) -> Self {
        Self::invalid_as(InvalidKind::Other, field, value, problem)
    }

    pub(crate) fn invalid_server(value: impl ToString, problem: impl Into<String>) -> Self {
        Self::invalid_as(InvalidKind::Connection, "server", value, problem)
    }

    pub(crate) fn invalid_as(kind: InvalidKind, field: &str, value: impl ToString, problem: impl Into<String>) -> Self {
        Self::Invalid { field: field.into(), value: value.to_string(), problem: problem.into(), kind }
    }

    /// `place` completes the sentence, as in "in datacenter /dc1".
    pub(crate) fn not_found(field: &str, value: &str, place: &str) -> Self {
        Self::invalid_as(InvalidKind::NotFound, field, value, format!("was not found {place}"))
    }

    pub(crate) fn protocol(problem: impl Into<String>) -> Self {
        Self::Protocol { problem: problem.into(), sent: true }
    }

    /// For the failure of a preparatory call, after which the request that matters was never sent.
    pub(crate) fn unsent(self) -> Self {
        self.with_sent(false)
    }

    /// For a failure to learn the outcome of a request that did arrive.
    pub(crate) fn sent(self) -> Self {
        self.with_sent(true)
    }

    fn with_sent(mut self, arrived: bool) -> Self {
        if let Self::Unreachable { sent, .. } | Self::Protocol { sent, .. } = &mut self {
            *sent = arrived;
        }
        self
    }
}

impl MoRef {
    pub(crate) fn expect_kind(&self, kind: &str, field: &str) -> Result<()> {
        if self.kind == kind && !self.id.is_empty() {
            return Ok(());
        }
        Err(Error::invalid(field, self, format!("is not a reference to a {kind}")))
    }
}

fn quoted(value: &str) -> String {
    if value.is_empty() { String::new() } else { format!("{:?} ", shortened(value, 256)) }
}

pub(crate) fn shortened(text: &str, limit: usize) -> String {
    match text.char_indices().nth(limit) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text.to_owned(),
    }
}
