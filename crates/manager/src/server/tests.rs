use std::path::PathBuf;

use axum::routing::get;
use prometheus_client::registry::Registry;
use rustls::pki_types::CertificateDer;
use rustls::{CipherSuite, ClientConfig, NamedGroup, ProtocolVersion, RootCertStore, SupportedProtocolVersion};
use tokio::io::{AsyncReadExt, AsyncWriteExt, DuplexStream, duplex};

use super::certificate::Files;
use super::*;

const GET: &[u8] = b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n";

/// A connection in memory, and how long the server kept it.
fn connect() -> (DuplexStream, tokio::task::JoinHandle<Duration>) {
    let (client, server) = duplex(1024);
    let routes = Router::new().route("/", get(async || "x".repeat(4096)));
    let start = Instant::now();
    let served = async move {
        serve(server, routes, CancellationToken::new()).await;
        start.elapsed()
    };
    (client, tokio::spawn(served))
}

#[tokio::test(start_paused = true)]
async fn a_client_that_never_finishes_its_request_is_dropped() {
    let (mut client, kept) = connect();
    client.write_all(&GET[..20]).await.unwrap();
    assert_eq!(kept.await.unwrap(), OPENING);
}

#[tokio::test(start_paused = true)]
async fn a_client_that_never_takes_its_answer_is_dropped() {
    let (mut client, kept) = connect();
    client.write_all(GET).await.unwrap();
    let mut status = [0; 12];
    client.read_exact(&mut status).await.unwrap();
    assert_eq!(&status, b"HTTP/1.1 200");
    assert_eq!(kept.await.unwrap(), IDLE);
}

struct Pair {
    der: CertificateDer<'static>,
    certificate: String,
    key: String,
}

fn pair() -> Pair {
    let made = rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
    Pair { der: made.cert.der().clone(), certificate: made.cert.pem(), key: made.signing_key.serialize_pem() }
}

struct Folder(PathBuf);

impl Folder {
    fn new() -> Self {
        let path = std::env::temp_dir().join(format!("capv-rs-{}", uuid::Uuid::new_v4()));
        std::fs::create_dir(&path).unwrap();
        Self(path)
    }

    fn write(&self, certificate: &str, key: &str) {
        std::fs::write(self.0.join("tls.crt"), certificate).unwrap();
        std::fs::write(self.0.join("tls.key"), key).unwrap();
    }

    fn load(&self) -> Result<Arc<Files>> {
        Files::load(self.0.join("tls.crt"), self.0.join("tls.key"), &mut Registry::default()).map(Arc::new)
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        std::fs::remove_dir_all(&self.0).unwrap();
    }
}

fn policy(version: &str, suites: &str, curves: &str) -> tls::Policy {
    let (suites, curves) = (tls::suites(suites).unwrap(), tls::curves(curves).unwrap());
    tls::Policy { min_version: tls::version(version).unwrap(), suites, curves }
}

/// What a client that trusts only `trusted` and speaks only `version` agrees on, if anything.
async fn handshake(
    acceptor: &TlsAcceptor,
    trusted: &Pair,
    version: &'static SupportedProtocolVersion,
) -> Option<(ProtocolVersion, CipherSuite, NamedGroup)> {
    let mut roots = RootCertStore::empty();
    roots.add(trusted.der.clone()).unwrap();
    let config = ClientConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into());
    let config = config.with_protocol_versions(&[version]).unwrap().with_root_certificates(roots);
    let connector = tokio_rustls::TlsConnector::from(Arc::new(config.with_no_client_auth()));
    let (client, server) = duplex(64 << 10);
    let (client, _) = tokio::join!(connector.connect("localhost".try_into().unwrap(), client), acceptor.accept(server));
    let (_, tls) = client.ok()?.into_inner();
    Some((tls.protocol_version()?, tls.negotiated_cipher_suite()?.suite(), tls.negotiated_key_exchange_group()?.name()))
}

#[tokio::test]
async fn the_tls_flags_decide_what_is_agreed() {
    use rustls::version::{TLS12, TLS13};
    let (folder, pair) = (Folder::new(), pair());
    folder.write(&pair.certificate, &pair.key);
    let agree = async |policy: tls::Policy, version| {
        handshake(&policy.acceptor(folder.load().unwrap()).unwrap(), &pair, version).await
    };
    assert!(agree(policy("", "", ""), &TLS12).await.is_some());
    assert!(agree(policy("VersionTLS13", "", ""), &TLS12).await.is_none());
    assert!(agree(policy("VersionTLS13", "", ""), &TLS13).await.is_some());
    assert_eq!(
        agree(policy("", "TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305", "24"), &TLS12).await,
        Some((TLS12.version, CipherSuite::TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256, NamedGroup::secp384r1))
    );
    assert!(agree(policy("", "TLS_RSA_WITH_RC4_128_SHA", ""), &TLS12).await.is_none());
    assert!(agree(policy("", "TLS_RSA_WITH_RC4_128_SHA", ""), &TLS13).await.is_some());
}

#[tokio::test(start_paused = true)]
async fn only_a_complete_matching_pair_replaces_the_certificate() {
    let (folder, old, new) = (Folder::new(), pair(), pair());
    folder.write(&old.certificate, &old.key);
    let files = folder.load().unwrap();
    let acceptor = policy("", "", "").acceptor(files.clone()).unwrap();
    tokio::spawn(files.follow());
    let as_on_windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    for (certificate, key, served) in [
        (new.certificate.clone(), old.key.clone(), &old),
        (new.certificate[..100].to_owned(), new.key.clone(), &old),
        (String::new(), String::new(), &old),
        (as_on_windows(&new.certificate), as_on_windows(&new.key), &new),
    ] {
        folder.write(&certificate, &key);
        sleep(Duration::from_secs(5)).await;
        assert!(handshake(&acceptor, served, &rustls::version::TLS13).await.is_some(), "{certificate}");
    }
}

#[test]
fn an_unusable_file_is_named_and_not_quoted() {
    let (folder, pair) = (Folder::new(), pair());
    let error = || format!("{:#}", folder.load().unwrap_err());
    assert!(error().contains("tls.crt: No such file"), "{}", error());
    folder.write(&pair.certificate, "-----BEGIN hunter2");
    assert!(error().contains("tls.key") && !error().contains("hunter2"), "{}", error());
}
