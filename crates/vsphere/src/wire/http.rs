//! The boundary between the client and the network: an HTTP request goes in, and a response or a failure comes out.

use std::time::Duration;

use futures::future::BoxFuture;
use http::{
    HeaderValue, Method, Request, Response, StatusCode,
    header::{HeaderName, SET_COOKIE},
};
use reqwest::Url;

use super::{
    endpoint::Endpoint,
    trust::{Trust, Verification},
};
use crate::{Error, Result};

/// Makes the [`Transport`] of each login.
pub trait Connector: Send + Sync + 'static {
    /// Sends nothing yet. `call_timeout` is the deadline that ordinary calls will have.
    fn connect(&self, endpoint: &Endpoint, trust: &Trust, call_timeout: Duration) -> Result<Box<dyn Transport>>;
}

/// Carries the requests of one login.
pub trait Transport: Send + Sync + 'static {
    /// Sends the request once, and follows no redirect. The client drops the future when its deadline passes.
    fn send(&self, request: Request<String>) -> BoxFuture<'_, Result<Response<String>, TransportError>>;

    /// Why the server's certificate was last accepted.
    fn verification(&self) -> Verification;

    /// The SHA-256 thumbprint of the certificate that was last accepted, if the transport has seen one.
    fn fingerprint(&self) -> Option<String> {
        None
    }

    /// When that certificate expires, in Unix time.
    fn certificate_expiry(&self) -> Option<i64> {
        None
    }
}

/// Why there is no response. `sent` is true when the request may have arrived all the same.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TransportError {
    TimedOut {
        sent: bool,
    },
    /// The connection could not be made, or was lost. `reason` does not vary between retries.
    Failed {
        reason: String,
        sent: bool,
    },
    /// The certificate was refused, so nothing was sent. The fields are those of [`Error::Untrusted`].
    Untrusted {
        fingerprint: String,
        reason: String,
    },
    TooLarge {
        limit_mib: usize,
    },
}

impl TransportError {
    pub(crate) fn into_error(self, server: &str) -> Error {
        let server = server.to_owned();
        match self {
            Self::TimedOut { sent } => Error::Unreachable { server, reason: "it did not answer in time".into(), sent },
            Self::Failed { reason, sent } => Error::Unreachable { server, reason, sent },
            Self::Untrusted { fingerprint, reason } => Error::Untrusted { server, fingerprint, reason },
            Self::TooLarge { limit_mib } => Error::protocol(format!("it is larger than {limit_mib} MiB")),
        }
    }
}

/// The parts of a response that the client reads.
pub struct Reply {
    pub status: StatusCode,
    /// The value of a `vmware_soap_session` cookie that was set, quotes included.
    pub cookie: Option<String>,
    pub body: String,
}

impl From<Response<String>> for Reply {
    fn from(response: Response<String>) -> Self {
        let cookie = response.headers().get_all(SET_COOKIE).iter().find_map(|header| {
            Some(header.to_str().ok()?.strip_prefix("vmware_soap_session=")?.split(';').next()?.to_owned())
        });
        Self { status: response.status(), cookie, body: response.into_body() }
    }
}

/// Header names must be in lower case.
pub fn request(method: Method, url: &Url, headers: &[(&'static str, &str)], body: String) -> Result<Request<String>> {
    let mut request = Request::new(body);
    *request.method_mut() = method;
    *request.uri_mut() =
        url.as_str().parse().map_err(|_| Error::invalid_server(url.authority(), "does not make a valid URL"))?;
    for (name, value) in headers {
        let unusable = |_| Error::protocol(format!("it gave a value that the {name} header cannot carry")).unsent();
        let mut value = HeaderValue::from_str(value).map_err(unusable)?;
        // Some hold a password or a session. This keeps them out of `Debug` output.
        value.set_sensitive(true);
        request.headers_mut().insert(HeaderName::from_static(name), value);
    }
    Ok(request)
}
