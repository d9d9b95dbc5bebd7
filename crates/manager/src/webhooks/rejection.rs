//! The answer to a request that is not reviewed at all.

use std::fmt::Display;

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use capv_api::abbreviated;
use kube::core::{Status, TypeMeta};

#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Rejection {
    pub code: StatusCode,
    pub message: String,
}

impl Rejection {
    pub fn new(code: StatusCode, message: impl Display) -> Self {
        // The decoder quotes the value that it did not expect, however long.
        Self { code, message: abbreviated(&message.to_string(), 300) }
    }

    pub fn malformed(problem: impl Display) -> Self {
        Self::new(StatusCode::BAD_REQUEST, format_args!("malformed review: {problem}"))
    }

    pub fn too_large(what: &str, limit: usize) -> Self {
        Self::new(StatusCode::PAYLOAD_TOO_LARGE, format_args!("{what} is larger than {} MiB", limit >> 20))
    }

    pub fn internal(problem: impl Display) -> Self {
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, format_args!("the review failed: {problem}"))
    }

    pub fn unless_type(types: &TypeMeta, api_version: &str, kind: &str) -> Result<(), Self> {
        if types.api_version == api_version && types.kind == kind {
            return Ok(());
        }
        Err(Self::malformed(format_args!("expected apiVersion {api_version} and kind {kind}")))
    }
}

impl IntoResponse for Rejection {
    fn into_response(self) -> Response {
        let reason = self.code.canonical_reason().unwrap_or_default().replace(' ', "");
        let mut status = serde_json::json!(Status::failure(&self.message, &reason).with_code(self.code.as_u16()));
        (status["apiVersion"], status["kind"]) = ("v1".into(), "Status".into());
        (self.code, axum::Json(status)).into_response()
    }
}
