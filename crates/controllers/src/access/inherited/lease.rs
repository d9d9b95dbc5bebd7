//! Where the inherited servers of the manager's account are stored: on a Lease in the manager's namespace.
//!
//! `clusterctl upgrade` deletes the manager's Secret, and CAPV's role can create nothing else that lasts.

use capv_api::names::annotation::INHERITED_SERVERS;
use capv_runtime::client::Kube;
use capv_runtime::{Key, Object, Result};
use k8s_openapi::api::coordination::v1::Lease;
use kube::Resource;
use kube::core::ObjectMeta;

use crate::access::servers::Servers;

const NAME: &str = "capv-rs-inherited-servers";

/// Managers that split the namespaces may have different accounts, so each has a record of its own.
pub fn key(manager_namespace: &str, only_namespace: Option<&str>) -> Key {
    Key::new(manager_namespace, &only_namespace.map_or(NAME.to_owned(), |namespace| format!("{NAME}.{namespace}")))
}

fn servers(lease: &Lease) -> Servers {
    Servers::parse(lease.annotation(INHERITED_SERVERS).unwrap_or_default())
}

/// What is on record, which is `in_use` if nothing was before.
pub async fn read_or_create(kube: &Kube, key: &Key, in_use: impl Future<Output = Result<Servers>>) -> Result<Servers> {
    if let Some(lease) = kube.get(key).await? {
        return Ok(servers(&lease));
    }
    let in_use = in_use.await?;
    let entry = |value: String| Some([(INHERITED_SERVERS.to_owned(), value)].into());
    let metadata = ObjectMeta {
        namespace: Some(key.namespace.clone()),
        name: Some(key.name.clone()),
        labels: entry("true".to_owned()),
        annotations: entry(in_use.to_string()),
        ..ObjectMeta::default()
    };
    let lease = kube.create(&Lease { metadata, spec: None }).await?;
    if !in_use.is_empty() {
        tracing::info!(servers = %in_use, lease = %key, "recorded the servers that the manager's account is used on");
    }
    Ok(servers(&lease))
}

/// What all the managers in the namespace have on record; `None` if none has a record yet.
pub async fn read_all(kube: &Kube, manager_namespace: &str) -> Result<Option<Servers>> {
    let leases = kube.list_path(&Lease::url_path(&(), Some(manager_namespace)), Some(INHERITED_SERVERS)).await?;
    let lists: Vec<&str> =
        leases.iter().map(|it| it["metadata"]["annotations"][INHERITED_SERVERS].as_str().unwrap_or_default()).collect();
    Ok((!lists.is_empty()).then(|| Servers::parse(&lists.join(","))))
}
