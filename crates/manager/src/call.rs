//! A deadline and a readable error for the manager's own calls to the API server.

use std::time::Duration;

const DEADLINE: Duration = Duration::from_secs(30);

/// A call that did not succeed.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    /// The HTTP status, if the API server answered.
    pub code: Option<u16>,
    pub message: String,
}

impl Failure {
    /// A failure that is not an answer of the API server.
    pub fn other(message: impl Into<String>) -> Self {
        Self { code: None, message: message.into() }
    }
}

pub async fn call<T>(request: impl Future<Output = kube::Result<T>>) -> Result<T, Failure> {
    match tokio::time::timeout(DEADLINE, request).await {
        Ok(Ok(answer)) => Ok(answer),
        Ok(Err(kube::Error::Api(status))) => Err(Failure { code: Some(status.code), message: status.message }),
        Ok(Err(error)) => Err(Failure::other(format!("{:#}", anyhow::Error::from(error)))),
        Err(_) => Err(Failure::other(format!("the API server did not answer within {DEADLINE:?}"))),
    }
}
