//! Makes the clients of API servers.

use std::time::Duration;

use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_timeout::TimeoutConnector;
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use kube::client::{ClientBuilder, ConfigExt};
use tower::util::MapFutureLayer;
use tower::{BoxError, ServiceBuilder};

use crate::retry_after::RetryAfter;

/// As in client-go. It keeps a quiet watch open through a load balancer, and ends one whose server is gone.
const KEEP_ALIVE: Duration = Duration::from_secs(30);

/// A connection keeps its read buffer, which one list would otherwise grow to 400 kB.
const READ_BUFFER: usize = 32 << 10;

/// As in client-go: an HTTP/2 connection is given up if a ping gets no answer within this time.
const PING_DEADLINE: Duration = Duration::from_secs(15);

/// How calls that run at the same time reach the server.
#[derive(Clone, Copy, PartialEq)]
enum Protocol {
    /// Each has a connection of its own, so the next call does not suffer from one that has died.
    Http1,
    /// They share one connection, if the server agrees.
    Http2,
}

/// A client that does not retry. Callers set their own deadlines, and retry with a fresh view of the object.
/// After a 429 it sends nothing until the time that the server has named.
pub fn connect(config: kube::Config) -> Result<kube::Client, kube::Error> {
    client(config, Protocol::Http1)
}

/// As [`connect`], for many watches and calls at once. A connection for each would cost a handshake and 30 kB.
pub fn connect_multiplexed(config: kube::Config) -> Result<kube::Client, kube::Error> {
    client(config, Protocol::Http2)
}

fn client(mut config: kube::Config, protocol: Protocol) -> Result<kube::Client, kube::Error> {
    config.default_retry = false;
    let pause = RetryAfter::default();
    // Keep-alives would only reach the proxy.
    if config.proxy_url.is_some() {
        let builder = ClientBuilder::try_from(config)?;
        return Ok(builder.with_layer(&MapFutureLayer::new(move |call| pause.clone().obey(call))).build());
    }
    let mut connector = TimeoutConnector::new(with_tls(tcp(), &config, protocol)?);
    connector.set_connect_timeout(config.connect_timeout);
    let http = Client::builder(TokioExecutor::new())
        .pool_timer(TokioTimer::new())
        .timer(TokioTimer::new())
        .http1_max_buf_size(READ_BUFFER)
        .http2_keep_alive_interval(KEEP_ALIVE)
        .http2_keep_alive_timeout(PING_DEADLINE)
        .build(connector);
    let service = ServiceBuilder::new()
        .map_future(move |call| pause.clone().obey(call))
        .layer(config.base_uri_layer())
        .option_layer(config.auth_layer()?)
        .layer(config.extra_headers_layer()?)
        .map_err(BoxError::from)
        .service(http);
    Ok(kube::Client::new(service, config.default_namespace))
}

/// kube's own connector has no setting for keep-alives.
fn tcp() -> HttpConnector {
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    // HTTP/2 sends a call in several small writes, and the later ones would wait 40 ms for an acknowledgement.
    tcp.set_nodelay(true);
    tcp.set_keepalive(Some(KEEP_ALIVE));
    tcp.set_keepalive_interval(Some(KEEP_ALIVE / 3));
    tcp.set_keepalive_retries(Some(3));
    tcp
}

fn with_tls(
    tcp: HttpConnector,
    config: &kube::Config,
    protocol: Protocol,
) -> Result<HttpsConnector<HttpConnector>, kube::Error> {
    // kube's own connector offers no HTTP/2.
    if protocol == Protocol::Http1 || config.tls_server_name.is_some() {
        return config.rustls_https_connector_with_connector(tcp);
    }
    let builder = HttpsConnectorBuilder::new().with_tls_config(config.rustls_client_config()?).https_or_http();
    Ok(builder.enable_all_versions().wrap_connector(tcp))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Linux lists each socket with its timer, of which the keep-alive is number 2.
    #[cfg(target_os = "linux")]
    #[tokio::test]
    async fn a_connection_is_kept_alive() {
        let server = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let mut config = kube::Config::new(format!("http://{}", server.local_addr().unwrap()).parse().unwrap());
        config.root_cert = Some(Vec::new());
        let client = connect(config).unwrap();
        let _call = tokio::spawn(async move { client.apiserver_version().await });
        let (_stream, from) = server.accept().await.unwrap();
        let has_timer = |socket: &str| {
            let columns: Vec<_> = socket.split_whitespace().collect();
            columns[1].ends_with(&format!(":{:04X}", from.port())) && columns[5].starts_with("02:")
        };
        let wait = async {
            while !std::fs::read_to_string("/proc/net/tcp").unwrap().lines().any(has_timer) {
                tokio::task::yield_now().await;
            }
        };
        tokio::time::timeout(Duration::from_secs(30), wait).await.expect("the socket has no keep-alive timer");
    }

    #[tokio::test]
    async fn small_writes_are_not_held_back() {
        let server = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = format!("http://{}", server.local_addr().unwrap()).parse().unwrap();
        let stream = tower::Service::call(&mut tcp(), address).await.unwrap();
        assert!(stream.inner().nodelay().unwrap());
    }

    #[tokio::test]
    async fn nothing_is_sent_before_a_retry_after_has_passed() {
        use std::io::{BufRead, BufReader, Write};

        let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let mut config = kube::Config::new(format!("http://{}", server.local_addr().unwrap()).parse().unwrap());
        config.root_cert = Some(Vec::new());
        let arrivals = std::thread::spawn(move || {
            [(); 2].map(|()| {
                let (mut stream, _) = server.accept().unwrap();
                BufReader::new(&stream).lines().find(|line| line.as_ref().unwrap().is_empty());
                let arrival = std::time::Instant::now();
                stream.write_all(b"HTTP/1.1 429 Busy\r\nRetry-After: 1\r\nConnection: close\r\n\r\n").unwrap();
                arrival
            })
        });
        let client = connect(config).unwrap();
        for _ in 0..2 {
            client.apiserver_version().await.unwrap_err();
        }
        let [first, second] = arrivals.join().unwrap();
        assert!(second - first >= Duration::from_secs(1));
    }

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
