//! The transport over the network: reqwest on rustls, with a size limit, and failures whose words do not vary.

use std::{error::Error as StdError, io, iter::successors, sync::Arc, time::Duration};

use futures::{FutureExt, future::BoxFuture};
use http::{Request, Response, Uri};
use reqwest::{Client, Proxy, redirect::Policy};

use super::{
    endpoint::Endpoint,
    http::{Connector, Transport, TransportError},
    trust::{Trust, Verification, Verifier},
};
use crate::{Error, Result};

const MAX_REPLY_MIB: usize = 32;

/// The [`Connector`] that reaches a real server.
pub struct Https {
    /// Gives the proxy that leads to a server, if one does.
    pub proxy: fn(&Uri) -> Option<Uri>,
}

struct HttpsTransport {
    client: Client,
    verifier: Arc<Verifier>,
}

impl Connector for Https {
    fn connect(&self, endpoint: &Endpoint, trust: &Trust, call_timeout: Duration) -> Result<Box<dyn Transport>> {
        if endpoint.url.scheme() == "http" && trust.require_verified {
            return Err(Error::invalid_server(&endpoint.url, "is plain HTTP, which cannot be verified"));
        }
        let unusable = |error: &dyn StdError| Error::invalid_server(&endpoint.name, format!("cannot be used: {error}"));
        let verifier = Verifier::new(endpoint, &trust.normalized()?);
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
        builder = match endpoint.url.as_str().parse().ok().and_then(|server| (self.proxy)(&server)) {
            Some(proxy) => {
                builder.proxy(Proxy::all(proxy.to_string()).map_err(|error| unusable(&error.without_url()))?)
            }
            None => builder.no_proxy(),
        };
        let client = builder.build().map_err(|error| unusable(&error))?;
        Ok(Box::new(HttpsTransport { client, verifier }))
    }
}

impl Transport for HttpsTransport {
    fn send(&self, request: Request<String>) -> BoxFuture<'_, Result<Response<String>, TransportError>> {
        self.exchange(request).boxed()
    }

    fn verification(&self) -> Verification {
        self.verifier.accepted()
    }

    fn fingerprint(&self) -> Option<String> {
        self.verifier.fingerprint()
    }

    fn certificate_expiry(&self) -> Option<i64> {
        self.verifier.expiry()
    }
}

impl HttpsTransport {
    async fn exchange(&self, request: Request<String>) -> Result<Response<String>, TransportError> {
        let explain = |error| self.explain(&error);
        let mut response = self.client.execute(request.try_into().map_err(explain)?).await.map_err(explain)?;
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(explain)? {
            if body.len() + chunk.len() > MAX_REPLY_MIB << 20 {
                return Err(TransportError::TooLarge { limit_mib: MAX_REPLY_MIB });
            }
            body.extend_from_slice(&chunk);
        }
        Ok(Response::from(response).map(|_| String::from_utf8_lossy(&body).into_owned()))
    }

    fn explain(&self, error: &reqwest::Error) -> TransportError {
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
            return TransportError::Untrusted { fingerprint: refusal.fingerprint, reason: refusal.reason };
        }
        let sent = !error.is_connect() && !error.is_builder();
        let reason = match (tls, io) {
            _ if error.is_timeout() => return TransportError::TimedOut { sent },
            _ if error.is_builder() => "the request could not be built".into(),
            _ if !error.is_connect() => "the connection was lost".into(),
            _ if error.is_dns() => "its name does not resolve".into(),
            (Some(rustls::Error::InvalidCertificate(_)), _) => "a certificate on the way is not valid".into(),
            (Some(tls), _) => format!("the TLS handshake failed ({tls})"),
            (None, Some(kind)) if kind != io::ErrorKind::Other => kind.to_string(),
            (None, _) => "no connection could be made".into(),
        };
        TransportError::Failed { reason, sent }
    }
}
