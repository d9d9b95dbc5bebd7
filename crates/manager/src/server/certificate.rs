//! Serving certificates: a pair of files that is followed as it changes, or a self-signed one.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use parking_lot::RwLock;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::registry::Registry;
use rustls::crypto::aws_lc_rs;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::{ClientHello, ResolvesServerCert};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use tracing::{info, warn};

/// The files are read again by path, which also follows the symlink swap of a Secret volume.
const REREAD: Duration = Duration::from_secs(2);
const LARGEST_FILE: u64 = 1 << 20;

/// The last good content of a certificate file and its key file.
#[derive(Debug)]
pub struct Files {
    certificate: PathBuf,
    key: PathBuf,
    current: RwLock<Arc<CertifiedKey>>,
    reads: Counter,
    errors: Counter,
}

impl Files {
    pub fn load(certificate: PathBuf, key: PathBuf, registry: &mut Registry) -> Result<Self> {
        let current = RwLock::new(Arc::new(pair(&certificate, chain(&certificate)?, &key)?));
        let files = Self { certificate, key, current, reads: Counter::default(), errors: Counter::default() };
        files.reads.inc();
        registry.register("certwatcher_read_certificate", "Reads of the webhook certificate", files.reads.clone());
        registry.register(
            "certwatcher_read_certificate_errors",
            "Reads that gave no usable pair",
            files.errors.clone(),
        );
        Ok(files)
    }

    /// Keeps the certificate current, for ever.
    pub async fn follow(self: Arc<Self>) {
        let mut reported = None;
        loop {
            tokio::time::sleep(REREAD).await;
            let problem = self.reload().err().map(|error| format!("{error:#}"));
            if let Some(error) = problem.as_ref().filter(|_| problem != reported) {
                warn!(error, "keeping the previous webhook certificate");
            }
            reported = problem;
        }
    }

    fn reload(&self) -> Result<()> {
        self.reads.inc();
        let outcome = chain(&self.certificate).and_then(|chain| {
            // The key that we hold fits this certificate, whatever the key file says.
            if chain != self.current.read().cert {
                *self.current.write() = Arc::new(pair(&self.certificate, chain, &self.key)?);
                info!(file = %self.certificate.display(), "loaded a new webhook certificate");
            }
            Ok(())
        });
        self.errors.inc_by(outcome.is_err().into());
        outcome
    }
}

impl ResolvesServerCert for Files {
    fn resolve(&self, _: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        Some(self.current.read().clone())
    }
}

/// A certificate that lives as long as the process, for clients that only want encryption.
pub fn self_signed() -> Result<SingleCertAndKey> {
    let made = rcgen::generate_simple_self_signed(["localhost".to_owned(), "127.0.0.1".to_owned()])?;
    let key = PrivateKeyDer::Pkcs8(made.signing_key.serialize_der().into());
    Ok(CertifiedKey::from_der(vec![made.cert.der().clone()], key, &aws_lc_rs::default_provider())?.into())
}

fn chain(path: &Path) -> Result<Vec<CertificateDer<'static>>> {
    let chain = CertificateDer::pem_slice_iter(read(path)?.as_bytes()).collect::<Result<Vec<_>, _>>();
    let chain = chain.ok().filter(|chain| !chain.is_empty());
    chain.with_context(|| format!("{} does not hold complete PEM certificates", path.display()))
}

fn pair(certificate: &Path, chain: Vec<CertificateDer<'static>>, key: &Path) -> Result<CertifiedKey> {
    // The parser's own error can quote the file.
    let private = PrivateKeyDer::from_pem_slice(read(key)?.as_bytes())
        .map_err(|_| anyhow!("{} does not hold a complete, unencrypted PEM private key", key.display()))?;
    CertifiedKey::from_der(chain, private, &aws_lc_rs::default_provider())
        .with_context(|| format!("{} and {} are not a usable pair", certificate.display(), key.display()))
}

fn read(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    std::fs::File::open(path)
        .and_then(|file| file.take(LARGEST_FILE + 1).read_to_end(&mut bytes))
        .with_context(|| format!("cannot read {}", path.display()))?;
    ensure!(bytes.len() as u64 <= LARGEST_FILE, "{} is larger than 1 MiB", path.display());
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}
