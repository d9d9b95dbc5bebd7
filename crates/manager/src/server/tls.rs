//! The `--tls-*` flags, and the rustls configuration that follows from them.

use std::sync::Arc;

use anyhow::Result;
use rustls::crypto::{CryptoProvider, aws_lc_rs};
use rustls::server::ResolvesServerCert;
use rustls::version::{TLS12, TLS13};
use rustls::{ServerConfig, SupportedCipherSuite};
use tokio_rustls::TlsAcceptor;

use crate::notice::Notice;
use crate::values::items;

/// What Go knows and rustls leaves out as weak.
const WEAK_SUITES: &[&str] = &[
    "TLS_ECDHE_ECDSA_WITH_AES_128_CBC_SHA",
    "TLS_ECDHE_ECDSA_WITH_AES_128_CBC_SHA256",
    "TLS_ECDHE_ECDSA_WITH_AES_256_CBC_SHA",
    "TLS_ECDHE_ECDSA_WITH_RC4_128_SHA",
    "TLS_ECDHE_RSA_WITH_3DES_EDE_CBC_SHA",
    "TLS_ECDHE_RSA_WITH_AES_128_CBC_SHA",
    "TLS_ECDHE_RSA_WITH_AES_128_CBC_SHA256",
    "TLS_ECDHE_RSA_WITH_AES_256_CBC_SHA",
    "TLS_ECDHE_RSA_WITH_RC4_128_SHA",
    "TLS_RSA_WITH_3DES_EDE_CBC_SHA",
    "TLS_RSA_WITH_AES_128_CBC_SHA",
    "TLS_RSA_WITH_AES_128_CBC_SHA256",
    "TLS_RSA_WITH_AES_128_GCM_SHA256",
    "TLS_RSA_WITH_AES_256_CBC_SHA",
    "TLS_RSA_WITH_AES_256_GCM_SHA384",
    "TLS_RSA_WITH_RC4_128_SHA",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Version {
    Older,
    Tls12,
    Tls13,
}

pub fn version(text: &str) -> Result<Version, String> {
    match text {
        "VersionTLS10" | "VersionTLS11" => Ok(Version::Older),
        "VersionTLS12" | "" => Ok(Version::Tls12),
        "VersionTLS13" => Ok(Version::Tls13),
        _ => Err("expected VersionTLS12 or VersionTLS13".into()),
    }
}

pub fn suites(text: &str) -> Result<Vec<String>, String> {
    let served: Vec<_> = aws_lc_rs::ALL_CIPHER_SUITES.iter().map(suite_name).collect();
    let suite = |item: &str| {
        // Go also knows the ChaCha20 suites by their names from before the standard.
        let name = if item.ends_with("_POLY1305") { format!("{item}_SHA256") } else { item.to_owned() };
        let known = served.contains(&name) || WEAK_SUITES.contains(&item);
        known.then_some(name).ok_or_else(|| format!("unknown cipher suite {item}; choose from {}", served.join(", ")))
    };
    items(text).map(suite).collect()
}

pub fn curves(text: &str) -> Result<Vec<u16>, String> {
    items(text).map(|item| item.parse().map_err(|_| format!("{item} is not a group's number, such as 29"))).collect()
}

fn suite_name(suite: &SupportedCipherSuite) -> String {
    suite.suite().as_str().unwrap_or_default().replace("TLS13_", "TLS_")
}

/// What both HTTPS servers offer. An empty list means rustls's defaults.
#[derive(Debug)]
pub struct Policy {
    pub min_version: Version,
    pub suites: Vec<String>,
    pub curves: Vec<u16>,
}

impl Policy {
    pub fn check(&self) -> Result<(), String> {
        if self.provider().kx_groups.is_empty() {
            let known: Vec<_> = aws_lc_rs::ALL_KX_GROUPS.iter().map(|group| u16::from(group.name())).collect();
            return Err(format!("--tls-curve-preferences names no supported group; choose from {known:?}"));
        }
        Ok(())
    }

    /// The choices that cannot be honoured. Leaving them out never weakens a connection.
    pub fn notices(&self) -> Vec<Notice> {
        let mut notices = Vec::new();
        if self.min_version == Version::Older {
            notices.push(Notice { setting: "--tls-min-version".into(), why: "nothing older than TLS 1.2 is served" });
        }
        for suite in WEAK_SUITES.iter().filter(|weak| self.suites.iter().any(|suite| suite == *weak)) {
            notices.push(Notice { setting: format!("cipher suite {suite}"), why: "it is too weak to be served" });
        }
        let offered = self.provider().kx_groups;
        for curve in self.curves.iter().filter(|id| !offered.iter().any(|group| u16::from(group.name()) == **id)) {
            notices.push(Notice { setting: format!("TLS curve {curve}"), why: "rustls does not implement it" });
        }
        notices
    }

    pub fn acceptor(&self, certificate: Arc<dyn ResolvesServerCert>) -> Result<TlsAcceptor> {
        let provider = self.provider();
        let has_tls12_suite = provider.cipher_suites.iter().any(|suite| suite.tls13().is_none());
        let tls12 = self.min_version != Version::Tls13 && has_tls12_suite;
        let versions = if tls12 { vec![&TLS13, &TLS12] } else { vec![&TLS13] };
        let mut config = ServerConfig::builder_with_provider(provider.into())
            .with_protocol_versions(&versions)?
            .with_no_client_auth()
            .with_cert_resolver(certificate);
        config.alpn_protocols = vec![b"http/1.1".to_vec()];
        // Our clients keep their connections, and a resumed session would outlive a replaced certificate.
        config.session_storage = Arc::new(rustls::server::NoServerSessionStorage {});
        config.send_tls13_tickets = 0;
        Ok(Arc::new(config).into())
    }

    fn provider(&self) -> CryptoProvider {
        let mut provider = aws_lc_rs::default_provider();
        if !self.suites.is_empty() {
            // As in Go, the list does not restrict TLS 1.3.
            provider.cipher_suites.retain(|suite| suite.tls13().is_some() || self.suites.contains(&suite_name(suite)));
        }
        if !self.curves.is_empty() {
            provider.kx_groups = aws_lc_rs::ALL_KX_GROUPS.to_vec();
            provider.kx_groups.retain(|group| self.curves.contains(&group.name().into()));
        }
        provider
    }
}
