//! Makes a client's configuration from a kubeconfig.
//!
//! kube's own function fails on a `NO_PROXY` that Go accepts, and cannot be told to leave that variable alone.

use base64::prelude::{BASE64_STANDARD, Engine};
use kube::Config;
use kube::config::{Cluster, Kubeconfig};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;

use crate::proxy;

/// For `context`, or else the current one. A problem quotes no key or token.
pub fn config(file: Kubeconfig, context: Option<&str>) -> Result<Config, String> {
    let name = context.or(file.current_context.as_deref()).ok_or("it has no current-context")?;
    let context = file.contexts.iter().find(|it| it.name == name).and_then(|it| it.context.as_ref());
    let context = context.ok_or_else(|| format!("it has no context {name:?}"))?;
    let cluster = file.clusters.iter().find(|it| it.name == context.cluster).and_then(|it| it.cluster.as_ref());
    let cluster = cluster.ok_or_else(|| format!("it has no cluster {:?}", context.cluster))?;
    let user = file.auth_infos.iter().find(|it| Some(&it.name) == context.user.as_ref());

    let server = cluster.server.as_ref().and_then(|server| server.parse().ok());
    let mut config = Config::new(server.ok_or("its cluster's server is not a URL")?);
    config.default_namespace = context.namespace.clone().unwrap_or(config.default_namespace);
    config.root_cert =
        authorities(cluster).map_err(|error| format!("its certificate-authority is unusable: {error}"))?;
    config.accept_invalid_certs = cluster.insecure_skip_tls_verify == Some(true);
    config.tls_server_name.clone_from(&cluster.tls_server_name);
    config.proxy_url = match cluster.proxy_url.as_deref().filter(|url| !url.is_empty()) {
        Some(url) => Some(url.parse().map_err(|_| "its proxy-url is not a URL")?),
        None => proxy::for_server(&config.cluster_url),
    };
    config.auth_info = user.and_then(|user| user.auth_info.clone()).unwrap_or_default();
    if let Some(exec) = config.auth_info.exec.as_mut().filter(|exec| exec.provide_cluster_info) {
        exec.cluster = cluster.try_into().ok();
    }
    config.headers.push(crate::client::user_agent());
    Ok(config)
}

fn authorities(cluster: &Cluster) -> Result<Option<Vec<Vec<u8>>>, Box<dyn std::error::Error>> {
    let pem = match (&cluster.certificate_authority_data, &cluster.certificate_authority) {
        (Some(data), _) => BASE64_STANDARD.decode(data.split_whitespace().collect::<String>())?,
        (None, Some(path)) => std::fs::read(path)?,
        (None, None) => return Ok(None),
    };
    let certificates = CertificateDer::pem_slice_iter(&pem).map(|certificate| certificate.map(|it| it.to_vec()));
    Ok(Some(certificates.collect::<Result<_, _>>()?))
}
