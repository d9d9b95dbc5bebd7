//! The operator's commands. Only `restore` writes to Kubernetes, and only `selftest` changes anything in vCenter.

mod archive;
pub mod audit;
pub mod backup;
pub mod check;
mod lineage;
pub mod restore;
pub mod selftest;

use std::path::PathBuf;
use std::time::Duration;

use capv_controllers::access::{Account, file};
use capv_controllers::cache::secrets;
use capv_controllers::{Concurrency, Settings};
use capv_runtime::client::Kube;
use capv_runtime::metrics::Metrics;
use capv_runtime::{Error, Key, Result};
use k8s_openapi::api::core::v1::{Namespace, Secret};

/// Calls a second, and the burst above that.
const API_RATE: (f64, u32) = (100.0, 200);
const MANAGER_SECRET: &str = "capv-manager-bootstrap-credentials";

/// What to look at, and how the provider is installed.
#[derive(Clone, Debug)]
pub struct Scope {
    /// `None` for every namespace.
    pub namespace: Option<String>,
    pub provider_namespace: String,
    /// In place of the manager's own credentials.
    pub credentials_file: Option<PathBuf>,
    /// Send a password to a vCenter that nothing vouches for.
    pub allow_unverified: bool,
}

/// Told of each step, as it begins.
pub type Progress<'a> = &'a (dyn Fn(&str) + Sync);

/// A client for the management cluster.
pub fn connect(config: kube::Config) -> Result<Kube> {
    Ok(Kube::new(capv_runtime::connect(config).map_err(cannot_connect)?, API_RATE, Metrics::default()))
}

fn cannot_connect(error: kube::Error) -> Error {
    Error::Failed { action: "connect".to_owned(), cause: error.to_string() }
}

impl Scope {
    fn settings(&self, namespace: Option<String>) -> Settings {
        Settings {
            namespace,
            watch_filter: None,
            manager_namespace: self.provider_namespace.clone(),
            instance: String::new(),
            credentials_file: self
                .credentials_file
                .clone()
                .unwrap_or_else(|| format!("in Secret {MANAGER_SECRET}").into()),
            sync_period: None,
            concurrency: Concurrency {
                clusters: 1,
                machines: 1,
                vms: 1,
                identities: 1,
                zones: 1,
                workload_clusters: 1,
            },
            anti_affinity: false,
            require_verified_tls: !self.allow_unverified,
            vcenter_task_limit: 1,
            vcenter_timeout: Duration::from_secs(30),
            missing_vm_grace: Duration::ZERO,
            takeover_delay: Duration::ZERO,
            api_rate: API_RATE,
        }
    }

    /// A mistyped namespace must not pass for one in which nothing is wrong.
    pub async fn expect_namespace(&self, kube: &Kube) -> Result<()> {
        let Some(name) = &self.namespace else { return Ok(()) };
        match kube.get::<Namespace>(&Key::cluster_scoped(name)).await {
            Ok(None) => {
                Err(Error::Failed { action: format!("read namespace {name}"), cause: "it does not exist".to_owned() })
            }
            Err(error) if !error.is_denied() => Err(error),
            _ => Ok(()),
        }
    }

    /// The account of clusters that name no identity.
    async fn manager_account(&self, kube: Option<&Kube>) -> Result<Account, String> {
        if let Some(path) = &self.credentials_file {
            return file::load(path);
        }
        let key = Key::new(&self.provider_namespace, MANAGER_SECRET);
        let secret = match kube {
            Some(kube) => kube.get::<Secret>(&key).await.map_err(|error| error.to_string())?,
            None => None,
        };
        let text = secret.as_ref().and_then(|secret| secrets::value(secret, "credentials.yaml"));
        let account = text.ok_or_else(|| "was not found; pass --credentials-file".to_owned()).and_then(file::parse);
        account.map_err(|problem| format!("the manager's Secret {key} {problem}"))
    }
}
