//! The servers that a borrowed account was already used on when a manager first limited it to its `servers`.
//!
//! They are recorded once, so that running clusters keep working through an upgrade or a swap, and a server that is
//! named later gains nothing. The manager's record is on a [`lease`]. An identity's is an annotation of its Secret,
//! with a copy on the identity in case the Secret is replaced; the ownership table writes both.

mod in_use;
pub mod lease;

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use capv_api::VSphereClusterIdentity;
use capv_api::names::annotation::INHERITED_SERVERS;
use capv_runtime::backoff::Backoff;
use capv_runtime::client::Kube;
use capv_runtime::signals::Signals;
use capv_runtime::{Object, Result};
use futures::future::join;
pub use in_use::InUse;
use parking_lot::Mutex;

use super::servers::Servers;
use crate::cache::{Caches, SecretMeta};

const RETRY: Backoff = Backoff { first: Duration::from_millis(250), longest: Duration::from_secs(60) };
const TOPIC: &str = "inherited servers";

pub struct InheritedServers {
    signals: Signals,
    manager: Mutex<Option<Servers>>,
    /// By UID, for the identities that had no record when this process started. One made later inherits nothing.
    identities: OnceLock<BTreeMap<Option<String>, Servers>>,
}

impl InheritedServers {
    pub fn new(signals: Signals) -> Self {
        Self { signals, manager: Mutex::default(), identities: OnceLock::new() }
    }

    /// `None` until it is known.
    pub fn of_manager(&self) -> Option<Servers> {
        self.signals.depend_on(TOPIC);
        self.manager.lock().clone()
    }

    /// The text of the identity's record, or of the one that it is about to get. `None` until that is known.
    pub fn of_identity(&self, identity: &VSphereClusterIdentity, secret: Option<&SecretMeta>) -> Option<String> {
        let stored = secret.and_then(|secret| secret.annotation(INHERITED_SERVERS));
        stored.or(identity.annotation(INHERITED_SERVERS)).map(str::to_owned).or_else(|| {
            self.signals.depend_on(TOPIC);
            Some(self.identities.get()?.get(&identity.metadata.uid).map(Servers::to_string).unwrap_or_default())
        })
    }

    /// Makes the records that are missing, from the caches as they are now. It ends when it has succeeded.
    pub async fn record(&self, kube: &Kube, caches: &Caches, manager_has_account: bool) {
        let clusters = caches.vsphere_clusters.all();
        let by_manager =
            |vms: &[_]| if manager_has_account { InUse::new(&clusters, vms).by_manager() } else { Servers::default() };
        let cached = by_manager(&caches.vms.all());
        // Managers with different watch filters share one record.
        let in_use = || async {
            match caches.watch_filter {
                None => Ok(cached.clone()),
                Some(_) => Ok(by_manager(&caches.vms.with_those_left_out().await?)),
            }
        };
        let key = lease::key(&caches.manager_namespace, caches.only_namespace.as_deref());
        let manager = until_it_works(|| async {
            let result = lease::read_or_create(kube, &key, in_use()).await;
            match &result {
                Ok(servers) => self.set_manager(servers.clone()),
                // The servers that the account's owner has listed must not wait for a right that may never come.
                Err(error) if error.is_denied() => self.set_manager(Servers::default()),
                Err(_) => {}
            }
            result.map(drop)
        });
        let unrecorded = unrecorded(caches);
        join(manager, until_it_works(|| self.learn_identities(caches, &unrecorded))).await;
    }

    /// As [`record`](Self::record), for a command: where a record is missing it works out what it would be.
    pub async fn read(&self, kube: &Kube, caches: &Caches) -> Result<()> {
        self.set_manager(match lease::read_all(kube, &caches.manager_namespace).await {
            Ok(Some(recorded)) => recorded,
            Ok(None) => InUse::new(&caches.vsphere_clusters.all(), &caches.vms.all()).by_manager(),
            Err(error) if error.is_denied() => Servers::default(),
            Err(error) => return Err(error),
        });
        self.learn_identities(caches, &unrecorded(caches)).await
    }

    fn set_manager(&self, servers: Servers) {
        *self.manager.lock() = Some(servers);
        self.signals.notify(TOPIC);
    }

    async fn learn_identities(&self, caches: &Caches, identities: &[Arc<VSphereClusterIdentity>]) -> Result<()> {
        let mut found = BTreeMap::new();
        if !identities.is_empty() {
            // An identity is shared by all managers, so its record covers the namespaces of them all.
            let everywhere = async {
                Ok(InUse::new(
                    &caches.everywhere(&caches.vsphere_clusters).await?,
                    &caches.everywhere(&caches.vms).await?,
                ))
            };
            let in_use = match everywhere.await {
                Err(error @ capv_runtime::Error::Refused { .. }) if error.is_denied() => {
                    InUse::new(&caches.vsphere_clusters.all(), &caches.vms.all())
                }
                result => result?,
            };
            for identity in identities {
                let servers = in_use.by_identity(identity, |namespace| caches.namespace_labels(namespace));
                found.insert(identity.metadata.uid.clone(), servers);
            }
        }
        self.identities.get_or_init(|| found);
        self.signals.notify(TOPIC);
        Ok(())
    }
}

/// The identities that an earlier provider has been at work on, and that carry no record.
fn unrecorded(caches: &Caches) -> Vec<Arc<VSphereClusterIdentity>> {
    let mut identities = caches.identities.all();
    identities.retain(|identity| identity.status.is_some() && identity.annotation(INHERITED_SERVERS).is_none());
    identities
}

async fn until_it_works<F: Future<Output = Result<()>>>(attempt: impl Fn() -> F) {
    for failures in 1.. {
        let Err(error) = attempt().await else { return };
        // A first failure may only be another manager that made the record at the same moment.
        if failures == 2 {
            tracing::warn!("cannot record the servers that borrowed accounts are used on; retrying: {error}");
        }
        tokio::time::sleep(RETRY.after(failures)).await;
    }
}
