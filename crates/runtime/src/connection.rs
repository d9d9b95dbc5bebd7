//! Makes the clients of API servers.

use std::time::Duration;

use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use kube::client::ConfigExt;
use tower::timeout::Timeout;
use tower::{BoxError, ServiceBuilder, ServiceExt};

/// The most that a connection reads at once, and the longest head of an answer.
///
/// kube's own client lets each connection's buffer grow to 400 kB, and there is one for every watch and every workload
/// cluster.
const READ_BUFFER: usize = 16 << 10;

/// A client that does not retry. Callers set their own deadlines, and retry with a fresh view of the object.
pub fn connect(mut config: kube::Config) -> Result<kube::Client, kube::Error> {
    if config.proxy_url.is_some() {
        config.default_retry = false;
        return config.try_into();
    }
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    // It covers the handshake too: a load balancer without a backend accepts the connection and then says nothing.
    let deadline = config.connect_timeout.unwrap_or(Duration::MAX);
    let tls = Timeout::new(config.rustls_https_connector_with_connector(tcp)?, deadline).map_future(Box::pin);
    let http = hyper_util::client::legacy::Client::builder(TokioExecutor::new())
        .pool_timer(TokioTimer::new())
        .http1_max_buf_size(READ_BUFFER)
        .build(tls);
    let service = ServiceBuilder::new()
        .layer(config.base_uri_layer())
        .option_layer(config.auth_layer()?)
        .layer(config.extra_headers_layer()?)
        .map_err(BoxError::from)
        .service(http);
    Ok(kube::Client::new(service, config.default_namespace))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_server_that_accepts_and_stays_silent_is_given_up() {
        let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let mut config = kube::Config::new(format!("https://{}", silent.local_addr().unwrap()).parse().unwrap());
        (config.connect_timeout, config.accept_invalid_certs) = (Some(Duration::from_secs(5)), true);
        config.root_cert = Some(Vec::new());
        let call = connect(config).unwrap();
        let answer = tokio::time::timeout(Duration::from_secs(6), call.apiserver_version()).await;
        assert!(answer.expect("the call outlasted its connect timeout").is_err());
    }
}
