//! One HTTP exchange, under a deadline and a size limit, with its failures put into steady words.

use std::{error::Error as StdError, io, iter::successors, sync::Arc, time::Duration};

use reqwest::{Client, RequestBuilder, StatusCode, header::SET_COOKIE, redirect::Policy};

use super::{
    endpoint::Endpoint,
    trust::{Trust, Verifier},
};
use crate::{Error, Result};

const MAX_REPLY: usize = 32 << 20;

/// The reason given when a deadline passes.
pub const SILENT: &str = "it did not answer in time";

#[derive(Clone)]
pub struct Transport {
    pub endpoint: Endpoint,
    pub client: Client,
    pub verifier: Arc<Verifier>,
}

pub struct Reply {
    pub status: StatusCode,
    /// The value of a `vmware_soap_session` cookie that was set, quotes included.
    pub cookie: Option<String>,
    pub body: String,
}

impl Transport {
    pub fn new(endpoint: Endpoint, trust: &Trust, call_timeout: Duration) -> Result<Self> {
        if endpoint.url.scheme() == "http" && trust.require_verified {
            return Err(Error::invalid_server(&endpoint.url, "is plain HTTP, which cannot be verified"));
        }
        let unusable = |error: &dyn StdError| Error::invalid_server(&endpoint.name, format!("cannot be used: {error}"));
        let verifier = Verifier::new(&endpoint, trust);
        let mut builder = Client::builder()
            .tls_backend_preconfigured(verifier.client_config().map_err(|error| unusable(&error))?)
            .user_agent(concat!("capv-rs/", env!("CARGO_PKG_VERSION")))
            .http1_only()
            .redirect(Policy::none())
            // Shorter than the call's deadline, so that a request which never left is known not to have arrived.
            .connect_timeout(call_timeout.mul_f32(0.75))
            .pool_idle_timeout(Duration::from_secs(20))
            .pool_max_idle_per_host(16)
            .tcp_keepalive(Duration::from_secs(20))
            .tcp_keepalive_interval(Duration::from_secs(5))
            .tcp_keepalive_retries(3);
        if endpoint.is_loopback() {
            // As in Go, whose reading of the proxy variables operators are used to.
            builder = builder.no_proxy();
        }
        let client = builder.build().map_err(|error| unusable(&error))?;
        Ok(Self { endpoint, client, verifier })
    }

    pub async fn send(&self, request: RequestBuilder, deadline: Duration) -> Result<Reply> {
        let mut response = request.timeout(deadline).send().await.map_err(|error| self.explain(&error))?;
        let cookie = response.headers().get_all(SET_COOKIE).iter().find_map(|header| {
            Some(header.to_str().ok()?.strip_prefix("vmware_soap_session=")?.split(';').next()?.to_owned())
        });
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(|error| self.explain(&error))? {
            if body.len() + chunk.len() > MAX_REPLY {
                return Err(Error::protocol(format!("it is larger than {} MiB", MAX_REPLY >> 20)));
            }
            body.extend_from_slice(&chunk);
        }
        let status = response.status();
        if status.is_redirection() || matches!(status.as_u16(), 502..=504) {
            return Err(self.unreachable(format!("it answered HTTP {status}"), true));
        }
        let body = String::from_utf8(body).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into());
        Ok(Reply { status, cookie, body })
    }

    pub fn unreachable(&self, reason: impl Into<String>, sent: bool) -> Error {
        Error::Unreachable { server: self.endpoint.name.clone(), reason: reason.into(), sent }
    }

    fn explain(&self, error: &reqwest::Error) -> Error {
        // An `io::Error` leaves the error that it wraps out of the chain of sources.
        let causes = || {
            successors(Some(error as &(dyn StdError + 'static)), |&cause| match cause.downcast_ref::<io::Error>() {
                Some(io) => io.get_ref().map(|inner| inner as _),
                None => cause.source(),
            })
        };
        let tls = causes().find_map(|cause| cause.downcast_ref::<rustls::Error>());
        let io = causes().find_map(|cause| cause.downcast_ref::<io::Error>()).map(io::Error::kind);
        if let (Some(rustls::Error::InvalidCertificate(_)), Some(refusal)) = (tls, self.verifier.refusal()) {
            return refusal;
        }
        let reason = match (tls, io) {
            _ if error.is_timeout() => SILENT.into(),
            _ if error.is_builder() => "the request could not be built".into(),
            _ if !error.is_connect() => "the connection was lost".into(),
            _ if error.is_dns() => "its name does not resolve".into(),
            (Some(rustls::Error::InvalidCertificate(_)), _) => "a certificate on the way is not valid".into(),
            (Some(tls), _) => format!("the TLS handshake failed ({tls})"),
            (None, Some(kind)) if kind != io::ErrorKind::Other => kind.to_string(),
            (None, _) => "no connection could be made".into(),
        };
        self.unreachable(reason, !error.is_connect() && !error.is_builder())
    }
}
