//! The ways in which the API server says no.

use serde_json::{Value, json};

use super::Id;

/// The words by which a conflict is known, in an answer and in a log.
pub const CONFLICT: &str = "the object has been modified";

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Refusal {
    NotFound(Id),
    AlreadyExists(Id),
    Conflict(Id),
    NamespaceTerminating(String),
    Invalid(String),
    BadRequest(String),
    /// The version from which a watch or a list was to go on is no longer kept.
    Expired,
    /// A passing fault of the server.
    Unavailable,
}

impl Refusal {
    pub fn code(&self) -> u16 {
        self.parts().0
    }

    pub fn message(&self) -> String {
        self.parts().2
    }

    /// The `Status` object of the answer.
    pub fn status(&self) -> Value {
        let (code, reason, message) = self.parts();
        let mut status = json!({
            "apiVersion": "v1", "kind": "Status", "status": "Failure", "code": code, "reason": reason, "message": message,
        });
        if matches!(self, Self::NamespaceTerminating(_)) {
            status["details"] = json!({"causes": [{"reason": "NamespaceTerminating", "field": "metadata.namespace"}]});
        }
        status
    }

    fn parts(&self) -> (u16, &'static str, String) {
        match self {
            Self::NotFound(id) => (404, "NotFound", format!("{id} not found")),
            Self::AlreadyExists(id) => (409, "AlreadyExists", format!("{id} already exists")),
            Self::Conflict(id) => (409, "Conflict", format!("Operation cannot be fulfilled on {id}: {CONFLICT}")),
            Self::NamespaceTerminating(name) => (
                403,
                "Forbidden",
                format!("unable to create new content in namespace {name} because it is being terminated"),
            ),
            Self::Invalid(why) => (422, "Invalid", why.clone()),
            Self::BadRequest(why) => (400, "BadRequest", why.clone()),
            Self::Expired => (410, "Expired", "too old resource version".to_owned()),
            Self::Unavailable => (503, "ServiceUnavailable", "the server cannot handle the request".to_owned()),
        }
    }
}

impl From<serde_json::Error> for Refusal {
    fn from(error: serde_json::Error) -> Self {
        Self::BadRequest(error.to_string())
    }
}
