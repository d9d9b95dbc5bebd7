//! What the process learns from its surroundings: where it runs, and how to reach the management cluster.

use std::fmt::Display;

use anyhow::{Context, Result, anyhow};
use kube::config::{Config, Kubeconfig, KubeconfigError};

use crate::notice::{Notice, PROFILER};
use crate::values;

const NAMESPACE_FILE: &str = "/var/run/secrets/kubernetes.io/serviceaccount/namespace";

/// The manager's place and name, also outside a Pod.
#[derive(Debug)]
pub struct Pod {
    pub namespace: String,
    pub name: String,
}

impl Pod {
    pub fn detect() -> Result<Self> {
        let namespace = variable("POD_NAMESPACE")
            .or_else(|| filled(&std::fs::read_to_string(NAMESPACE_FILE).ok()?))
            .unwrap_or_else(|| "capv-system".into());
        values::namespace(&namespace).map_err(|problem| anyhow!("POD_NAMESPACE is {namespace:?}: {problem}"))?;
        let name = variable("POD_NAME").or_else(|| filled(hostname::get().ok()?.to_str()?));
        Ok(Self { namespace, name: name.unwrap_or_else(|| "capv-controller-manager".into()) })
    }
}

/// The variables that are set, and that only CAPV reads.
pub fn unused() -> impl Iterator<Item = Notice> {
    [("PROFILER_ADDR", PROFILER), ("POD_UID", "a workload cluster is always reached through its kubeconfig Secret")]
        .into_iter()
        .filter(|(name, _)| variable(name).is_some())
        .map(|(name, why)| Notice { setting: format!("variable {name}"), why })
}

/// Looks where controller-runtime does. A source that is named but unusable is an error, never a reason to try the next
/// one, which could be another cluster.
pub fn cluster(kubeconfig: Option<&str>) -> Result<Config> {
    cluster_in(kubeconfig, None)
}

/// Whether there is anything for [`cluster`] to find without being told.
pub fn has_cluster() -> bool {
    let default = std::env::home_dir().map(|home| home.join(".kube/config"));
    variable("KUBECONFIG").is_some() || is_pod() || default.is_some_and(|path| path.exists())
}

pub fn is_pod() -> bool {
    variable("KUBERNETES_SERVICE_HOST").is_some()
}

/// As [`cluster`], in a context other than the kubeconfig's current one.
pub fn cluster_in(kubeconfig: Option<&str>, context: Option<&str>) -> Result<Config> {
    if let Some(path) = kubeconfig.filter(|path| !path.is_empty()) {
        load(Kubeconfig::read_from(path), context).with_context(|| format!("cannot use --kubeconfig {path}"))
    } else if let Some(paths) = variable("KUBECONFIG") {
        load(Kubeconfig::read(), context).with_context(|| format!("cannot use KUBECONFIG={paths}"))
    } else if is_pod() && context.is_none() {
        let mut config = Config::incluster().context("cannot use the Pod's service account")?;
        config.headers.push(capv_runtime::client::user_agent());
        Ok(config)
    } else {
        load(Kubeconfig::read(), context).context("no cluster: pass --kubeconfig or set KUBECONFIG")
    }
}

/// A client for callers that set their own deadlines and retry by themselves.
pub fn client(config: Config) -> Result<kube::Client> {
    capv_runtime::connect(config).context("cannot make a client for the management cluster")
}

fn load(file: Result<Kubeconfig, KubeconfigError>, context: Option<&str>) -> Result<Config> {
    capv_runtime::kubeconfig::config(file.map_err(first_line)?, context).map_err(anyhow::Error::msg)
}

/// A YAML error goes on to quote the file, which holds credentials.
fn first_line(error: impl Display) -> anyhow::Error {
    anyhow!("{}", error.to_string().lines().next().unwrap_or_default())
}

fn variable(name: &str) -> Option<String> {
    filled(&std::env::var(name).ok()?)
}

fn filled(text: &str) -> Option<String> {
    Some(text.trim().to_owned()).filter(|text| !text.is_empty())
}
