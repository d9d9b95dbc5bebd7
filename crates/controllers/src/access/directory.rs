//! What a login needs looked up. The manager looks in its caches; `capv-rs check` looks in manifests first.

use std::collections::BTreeMap;
use std::sync::Arc;

use capv_api::VSphereClusterIdentity;
use capv_runtime::{Key, Result};
use k8s_openapi::api::core::v1::ConfigMap;

use super::account::Account;
use super::servers::Servers;

/// A Secret that is named as a login.
pub struct LoginSecret {
    /// Or why it holds none, as the end of a sentence about the Secret.
    pub account: Result<Account, String>,
    /// The identity that it belongs to, if any.
    pub identity: Option<String>,
}

pub trait Directory {
    fn identity(&self, name: &str) -> impl Future<Output = Result<Option<Arc<VSphereClusterIdentity>>>> + Send;

    /// `None` if there is no such namespace.
    fn namespace_labels(&self, name: &str) -> impl Future<Output = Result<Option<BTreeMap<String, String>>>> + Send;

    fn secret(&self, key: &Key) -> impl Future<Output = Result<Option<LoginSecret>>> + Send;

    /// The manager's account, or a sentence about why there is none.
    fn manager_account(&self) -> impl Future<Output = Result<Account, String>> + Send;

    /// The inherited servers of an identity's account, or of the manager's.
    fn inherited(&self, identity: Option<&VSphereClusterIdentity>) -> impl Future<Output = Result<Servers>> + Send;

    /// The PEM texts in the namespace's ConfigMaps with our `trust` label.
    fn ca_bundles(&self, namespace: &str) -> impl Future<Output = Result<Vec<String>>> + Send;
}

/// Every value of a ConfigMap.
pub fn pem_texts(map: &ConfigMap) -> Vec<String> {
    let binary = map.binary_data.iter().flatten().map(|(_, bytes)| String::from_utf8_lossy(&bytes.0).into_owned());
    map.data.iter().flatten().map(|(_, text)| text.clone()).chain(binary).collect()
}
