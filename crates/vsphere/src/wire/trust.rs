//! Whether to believe a server's certificate: a pin if there is one, else a CA, else only if that is allowed.

use std::sync::{Arc, LazyLock};

use aws_lc_rs::digest::{Algorithm, SHA1_FOR_LEGACY_USE_ONLY, SHA256, digest};
use parking_lot::Mutex;
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme,
    client::{
        Resumption,
        danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
        verify_server_cert_signed_by_trust_anchor, verify_server_name,
    },
    crypto::{CryptoProvider, aws_lc_rs::default_provider, verify_tls12_signature, verify_tls13_signature},
    pki_types::{CertificateDer, ServerName, UnixTime, pem::PemObject},
    server::ParsedCertificate,
};

use super::endpoint::Endpoint;
use crate::{Error, InvalidKind, Result};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Trust {
    /// SHA-1 or SHA-256 thumbprints of the leaf certificate. If there is any, one must match. Blank ones are ignored.
    pub pins: Vec<String>,
    /// PEM text, trusted besides the system's roots when there is no pin.
    pub ca_bundles: Vec<String>,
    /// Refuse a server that neither a pin nor a CA vouches for.
    pub require_verified: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verification {
    Pinned,
    TrustedCa,
    /// The fingerprint is empty over plain HTTP.
    Unverified {
        fingerprint: String,
    },
}

impl Trust {
    /// The same trust in one spelling, so that equal settings share a login.
    pub(crate) fn normalized(&self) -> Result<Self> {
        let pins = self.pins.iter().filter(|pin| !pin.trim().is_empty()).map(|pin| normalize_pin(pin));
        let mut trust = Self { pins: pins.collect::<Result<_>>()?, ca_bundles: Vec::new(), require_verified: true };
        if trust.pins.is_empty() {
            trust = Self { pins: Vec::new(), ..self.clone() };
        }
        for list in [&mut trust.pins, &mut trust.ca_bundles] {
            list.sort();
            list.dedup();
        }
        Ok(trust)
    }
}

fn normalize_pin(pin: &str) -> Result<String> {
    let digits: Vec<char> = pin.trim().chars().filter(|&c| c != ':').map(|c| c.to_ascii_uppercase()).collect();
    if !matches!(digits.len(), 40 | 64) || !digits.iter().all(char::is_ascii_hexdigit) {
        let problem = "is not a SHA-1 or SHA-256 digest of 20 or 32 hex pairs";
        return Err(Error::invalid_as(InvalidKind::Connection, "thumbprint", pin, problem));
    }
    Ok(digits.chunks(2).flat_map(|pair| [&':'].into_iter().chain(pair)).skip(1).collect())
}

fn thumbprint(algorithm: &'static Algorithm, certificate: &[u8]) -> String {
    digest(algorithm, certificate).as_ref().iter().map(|byte| format!("{byte:02X}")).collect::<Vec<_>>().join(":")
}

static PROVIDER: LazyLock<Arc<CryptoProvider>> = LazyLock::new(|| Arc::new(default_provider()));

static SYSTEM_ROOTS: LazyLock<RootCertStore> = LazyLock::new(|| {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    roots
});

/// A certificate that was not accepted, and why.
#[derive(Clone, Debug)]
pub(crate) struct Refusal {
    pub fingerprint: String,
    pub reason: String,
}

/// Judges certificates for one login, and remembers its verdicts.
#[derive(Debug)]
pub(crate) struct Verifier {
    endpoint: Endpoint,
    pins: Vec<String>,
    require_verified: bool,
    bundled: Vec<CertificateDer<'static>>,
    roots: RootCertStore,
    unusable_bundle: bool,
    accepted: Mutex<Verification>,
    fingerprint: Mutex<Option<String>>,
    expiry: Mutex<Option<i64>>,
    refusal: Mutex<Option<Refusal>>,
}

impl Verifier {
    /// `trust` must be normalized.
    pub fn new(endpoint: &Endpoint, trust: &Trust) -> Arc<Self> {
        let (mut bundled, mut roots, mut unusable_bundle) = (Vec::new(), RootCertStore::empty(), false);
        for bundle in &trust.ca_bundles {
            let pem = bundle.replace('\u{feff}', "").lines().map(str::trim).collect::<Vec<_>>().join("\n");
            let found: Vec<_> = CertificateDer::pem_slice_iter(pem.as_bytes()).filter_map(Result::ok).collect();
            unusable_bundle |= roots.add_parsable_certificates(found.iter().cloned()).0 == 0;
            bundled.extend(found);
        }
        Arc::new(Self {
            endpoint: endpoint.clone(),
            pins: trust.pins.clone(),
            require_verified: trust.require_verified,
            bundled,
            roots,
            unusable_bundle,
            accepted: Mutex::new(Verification::Unverified { fingerprint: String::new() }),
            fingerprint: Mutex::default(),
            expiry: Mutex::default(),
            refusal: Mutex::default(),
        })
    }

    pub fn client_config(self: &Arc<Self>) -> Result<ClientConfig, rustls::Error> {
        let builder = ClientConfig::builder_with_provider(PROVIDER.clone()).with_safe_default_protocol_versions()?;
        let mut config = builder.dangerous().with_custom_certificate_verifier(self.clone()).with_no_client_auth();
        // A resumed handshake shows no certificate, and would hide a renewal.
        config.resumption = Resumption::disabled();
        Ok(config)
    }

    pub fn accepted(&self) -> Verification {
        self.accepted.lock().clone()
    }

    /// Of the certificate that was last accepted.
    pub fn fingerprint(&self) -> Option<String> {
        self.fingerprint.lock().clone()
    }

    /// Of the same, in Unix time.
    pub fn expiry(&self) -> Option<i64> {
        *self.expiry.lock()
    }

    pub fn refusal(&self) -> Option<Refusal> {
        self.refusal.lock().clone()
    }

    fn judge(
        &self,
        leaf: &CertificateDer,
        signed: impl Fn() -> Result<(), rustls::Error>,
    ) -> Result<Verification, Refusal> {
        let fingerprint = thumbprint(&SHA256, leaf);
        let reason = if !self.pins.is_empty() {
            if self.pins.contains(&fingerprint) || self.pins.contains(&thumbprint(&SHA1_FOR_LEGACY_USE_ONLY, leaf)) {
                return Ok(Verification::Pinned);
            }
            format!("does not match the configured thumbprint {}", self.pins.join(" or "))
        } else {
            match signed() {
                Ok(()) => return Ok(Verification::TrustedCa),
                // A bundle may hold a self-signed server certificate itself, which path building turns down.
                Err(_) if self.bundled.iter().any(|bundled| bundled[..] == leaf[..]) => {
                    return Ok(Verification::TrustedCa);
                }
                Err(_) if !self.require_verified => return Ok(Verification::Unverified { fingerprint }),
                Err(error) => self.explain(&error).to_owned(),
            }
        };
        Err(Refusal { fingerprint, reason })
    }

    fn explain(&self, error: &rustls::Error) -> &'static str {
        use CertificateError::*;
        match error {
            rustls::Error::InvalidCertificate(Expired | ExpiredContext { .. }) => "has expired",
            rustls::Error::InvalidCertificate(NotValidYet | NotValidYetContext { .. }) => "is not valid yet",
            rustls::Error::InvalidCertificate(NotValidForName | NotValidForNameContext { .. }) => {
                "is for another host name"
            }
            _ if self.unusable_bundle => "is not signed by a trusted CA (a CA bundle holds no PEM certificate)",
            _ => "is not signed by a trusted CA",
        }
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        let signed = || {
            let parsed = ParsedCertificate::try_from(leaf)?;
            let algorithms = PROVIDER.signature_verification_algorithms.all;
            let by = |roots| verify_server_cert_signed_by_trust_anchor(&parsed, roots, intermediates, now, algorithms);
            by(&self.roots).or_else(|error| match error {
                rustls::Error::InvalidCertificate(CertificateError::UnknownIssuer) => by(&SYSTEM_ROOTS),
                error => by(&SYSTEM_ROOTS).map_err(|_| error),
            })?;
            verify_server_name(&parsed, name)
        };
        // An HTTPS proxy is reached with the same settings, and vCenter's pin says nothing about it.
        if ServerName::try_from(self.endpoint.host()).is_ok_and(|ours| ours != *name) {
            return signed().map(|()| ServerCertVerified::assertion());
        }
        match self.judge(leaf, signed) {
            Ok(verification) => {
                *self.accepted.lock() = verification;
                *self.fingerprint.lock() = Some(thumbprint(&SHA256, leaf));
                let parsed = x509_parser::parse_x509_certificate(leaf).ok();
                *self.expiry.lock() = parsed.map(|(_, certificate)| certificate.validity().not_after.timestamp());
                *self.refusal.lock() = None;
                Ok(ServerCertVerified::assertion())
            }
            Err(refusal) => {
                *self.refusal.lock() = Some(refusal);
                Err(CertificateError::ApplicationVerificationFailure.into())
            }
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls12_signature(message, certificate, signature, &PROVIDER.signature_verification_algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature(message, certificate, signature, &PROVIDER.signature_verification_algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        PROVIDER.signature_verification_algorithms.supported_schemes()
    }
}
