//! The HTTP server under the webhooks, probes and metrics: listening, TLS, and the limits on what a client can hold.

pub mod certificate;
pub mod tls;

use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use axum::Router;
use hyper::service::{Service, service_fn};
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use socket2::{Domain, Socket, Type};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, sleep_until, timeout};
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::CancellationToken;
use tracing::{debug, info, warn};

use crate::values::Address;

const MOST_CONNECTIONS: usize = 512;
const LARGEST_HEAD: usize = 64 << 10;

/// For the handshake, and again for the first request's head.
const OPENING: Duration = Duration::from_secs(10);
/// For a request's body and its answer. The API server gives up on a webhook after 30 s at the latest.
const REQUEST: Duration = Duration::from_secs(35);
/// For taking the answer and sending the next head. Go clients drop an idle connection after 90 s; closing it before
/// they do would now and then fail a request that is just being sent.
const IDLE: Duration = Duration::from_secs(100);

/// A listening socket and what it serves.
pub struct Server {
    listener: TcpListener,
    tls: Option<TlsAcceptor>,
    routes: Router,
}

impl Server {
    /// Listens at once, so that a taken port is a start-up error. `flag` is where the address came from.
    pub fn bind(flag: &str, address: &Address, tls: Option<TlsAcceptor>, routes: Router) -> Result<Option<Self>> {
        let listener = match address {
            Address::Off => return Ok(None),
            Address::Any(port) => everywhere(*port).with_context(|| format!("{flag}: cannot listen on port {port}"))?,
            Address::Host(host, port) => std::net::TcpListener::bind((host.as_str(), *port))
                .with_context(|| format!("{flag}: cannot listen on {host}, port {port}"))?,
        };
        listener.set_nonblocking(true)?;
        info!(flag, address = %listener.local_addr()?, tls = tls.is_some(), "listening");
        Ok(Some(Self { listener: TcpListener::from_std(listener)?, tls, routes }))
    }

    /// Serves until `stop`, then finishes the requests under way.
    pub async fn run(self, stop: CancellationToken) {
        let mut connections = JoinSet::new();
        loop {
            tokio::select! {
                () = stop.cancelled() => break,
                Some(_) = connections.join_next() => {}
                accepted = self.listener.accept(), if connections.len() < MOST_CONNECTIONS => match accepted {
                    Ok((stream, _)) => {
                        connections.spawn(open(stream, self.tls.clone(), self.routes.clone(), stop.clone()));
                    }
                    Err(error) => {
                        warn!(%error, "cannot accept a connection");
                        sleep(Duration::from_secs(1)).await;
                    }
                },
            }
        }
        drop(self.listener);
        while connections.join_next().await.is_some() {}
    }
}

/// One socket for both address families, or for IPv4 where the kernel has no IPv6.
fn everywhere(port: u16) -> io::Result<std::net::TcpListener> {
    let both = || {
        let socket = Socket::new(Domain::IPV6, Type::STREAM, None)?;
        socket.set_only_v6(false)?;
        socket.set_reuse_address(true)?;
        socket.bind(&SocketAddr::from((Ipv6Addr::UNSPECIFIED, port)).into())?;
        socket.listen(1024)?;
        io::Result::Ok(socket.into())
    };
    match both() {
        Err(error) if error.kind() != io::ErrorKind::AddrInUse => {
            std::net::TcpListener::bind((Ipv4Addr::UNSPECIFIED, port))
        }
        outcome => outcome,
    }
}

async fn open(stream: TcpStream, tls: Option<TlsAcceptor>, routes: Router, stop: CancellationToken) {
    // Only latency depends on it.
    let _ = stream.set_nodelay(true);
    let Some(tls) = tls else { return serve(stream, routes, stop).await };
    match timeout(OPENING, tls.accept(stream)).await {
        Ok(Ok(stream)) => serve(stream, routes, stop).await,
        Ok(Err(error)) => debug!(%error, "a TLS handshake failed"),
        Err(_) => debug!("a TLS handshake timed out"),
    }
}

/// Serves one connection under a deadline, which is renewed when a request arrives and when it is answered.
async fn serve(mut stream: impl AsyncRead + AsyncWrite + Unpin, routes: Router, stop: CancellationToken) {
    let deadline = Arc::new(watch::Sender::new(Instant::now() + OPENING));
    let mut moved = deadline.subscribe();
    let routes = TowerToHyperService::new(routes);
    let service = service_fn(|request| {
        deadline.send_replace(Instant::now() + REQUEST);
        let (answer, deadline) = (routes.call(request), deadline.clone());
        async move {
            let answer = answer.await;
            deadline.send_replace(Instant::now() + IDLE);
            answer
        }
    });
    {
        let mut http = hyper::server::conn::http1::Builder::new();
        http.max_buf_size(LARGEST_HEAD).header_read_timeout(None);
        let mut connection = pin!(http.serve_connection(TokioIo::new(&mut stream), service));
        let mut stopping = false;
        loop {
            let until = *moved.borrow_and_update();
            tokio::select! {
                biased;
                _ = moved.changed() => {}
                () = sleep_until(until) => return,
                () = stop.cancelled(), if !stopping => {
                    stopping = true;
                    connection.as_mut().graceful_shutdown();
                }
                _ = connection.as_mut() => break,
            }
        }
    }
    // Closing with unread input resets the connection, and the client would lose the refusal that we just sent.
    let _ = timeout(Duration::from_secs(1), tokio::io::copy(&mut stream, &mut tokio::io::sink())).await;
}

#[cfg(test)]
mod tests;
