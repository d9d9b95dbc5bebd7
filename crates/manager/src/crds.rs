//! The CRDs that the manager needs, and the wait for them.

use std::time::Duration;

use capv_runtime::backoff::Backoff;
use tracing::{info, warn};

use crate::call::call;

pub const GROUP: &str = "infrastructure.cluster.x-k8s.io";

const RETRY: Backoff = Backoff { first: Duration::from_millis(250), longest: Duration::from_secs(5) };

pub const PLURALS: [&str; 8] = [
    "vsphereclusteridentities",
    "vsphereclusters",
    "vsphereclustertemplates",
    "vspheredeploymentzones",
    "vspherefailuredomains",
    "vspheremachines",
    "vspheremachinetemplates",
    "vspherevms",
];

/// Waits until all eight kinds are served in v1beta2. Discovery needs no rights, and no conversion webhook.
pub async fn wait(client: &kube::Client) {
    let version = format!("{GROUP}/v1beta2");
    let mut reported = None;
    for failures in 1.. {
        let problem = match call(client.list_api_group_resources(&version)).await {
            Ok(served) => missing(&version, |plural| served.resources.iter().any(|kind| kind.name == plural)),
            Err(failure) if failure.code == Some(404) => missing(&version, |_| false),
            Err(failure) => Some(format!("waiting for the API server: {failure}")),
        };
        let Some(problem) = problem else { break };
        if reported.as_ref() != Some(&problem) {
            warn!("{problem}");
            reported = Some(problem);
        }
        tokio::time::sleep(RETRY.after(failures)).await;
    }
    if reported.is_some() {
        info!("the CRDs are served");
    }
}

fn missing(version: &str, served: impl Fn(&str) -> bool) -> Option<String> {
    let missing: Vec<_> = PLURALS.into_iter().filter(|plural| !served(plural)).collect();
    (!missing.is_empty()).then(|| {
        format!(
            "waiting for CRDs: {version} does not serve {}. Install the CRDs of capv-rs, or of CAPV v1.16 or later \
             (its supervisor mode is not supported)",
            missing.join(", ")
        )
    })
}
