//! Keeps one connection to each provisioned Cluster, through its kubeconfig Secret, so that its Nodes are watched.

mod kubeconfig;

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use capv_runtime::queue::{Next, Queue, Work};
use capv_runtime::reconcile::Gate;
use capv_runtime::{Key, Object, Result};
use futures::future::BoxFuture;
use parking_lot::Mutex;

use crate::Context;
use crate::cache::{Caches, Secrets, Workloads, secrets};

/// The queue that opens and closes connections as Clusters and their kubeconfigs change.
pub fn queue(context: &Context) -> Queue {
    let queue = Queue::new("clustercache", context.settings.concurrency.workload_clusters, Connections::new(context));
    let waker = queue.waker();
    context.caches.clusters.listen(move |cluster| waker.wake(cluster.key()));
    queue
}

/// Connects to one cluster without a queue, and waits for the first attempt to end.
pub async fn connect_once(context: &Context, cluster: &Key) -> Result<()> {
    Connections::new(context).connect(cluster).await?;
    let changed = Arc::new(tokio::sync::Notify::new());
    let wake = changed.clone();
    let reader = context.signals.reader(move || wake.notify_one());
    while reader.pass(async { context.workloads.is_connecting(cluster) }).await {
        changed.notified().await;
    }
    Ok(())
}

struct Connections {
    caches: Arc<Caches>,
    secrets: Secrets,
    workloads: Arc<Workloads>,
    hasher: RandomState,
    /// What each Cluster's connection was made from.
    sources: Mutex<HashMap<Key, Source>>,
}

struct Source {
    /// Of the Secret.
    version: Option<String>,
    /// Of the kubeconfig, so that a change to the Secret's metadata does not restart the watch.
    hash: u64,
}

impl Work for Connections {
    fn pass<'a>(&'a self, key: &'a Key) -> BoxFuture<'a, Result<Next>> {
        Box::pin(self.connect(key))
    }
}

impl Connections {
    fn new(context: &Context) -> Self {
        Self {
            caches: context.caches.clone(),
            secrets: context.secrets.clone(),
            workloads: context.workloads.clone(),
            hasher: RandomState::new(),
            sources: Mutex::default(),
        }
    }

    async fn connect(&self, key: &Key) -> Result<Next> {
        let cluster = self.caches.clusters.get(key);
        let is_ours = || self.caches.infra_of(key).is_some_and(|infra| self.caches.own_gate(&*infra) != Gate::Ignored);
        if !cluster.as_ref().is_some_and(|cluster| cluster.infrastructure_provisioned() && is_ours()) {
            self.sources.lock().remove(key);
            self.workloads.disconnect(key);
            return Ok(if cluster.is_some() { Next::OnChange } else { Next::Forget });
        }

        let name = Key::new(&key.namespace, &format!("{}-kubeconfig", key.name));
        let version = self.secrets.meta(&name).await?.and_then(|secret| secret.metadata.resource_version.clone());
        if self.sources.lock().get(key).is_some_and(|source| source.version == version) {
            return Ok(Next::OnChange);
        }
        let secret = if version.is_some() { self.secrets.read(&name).await? } else { None };
        let text = secret
            .as_ref()
            .ok_or("does not exist")
            .and_then(|it| secrets::value(it, "value").ok_or("has no key value"));
        let hash = self.hasher.hash_one(text);
        let is_unchanged = self.sources.lock().get(key).is_some_and(|source| source.hash == hash);
        if !is_unchanged && let Err(problem) = self.open(key, text) {
            self.workloads.mark_unreachable(key, format!("The kubeconfig in Secret {} {problem}", name.name));
        }
        self.sources.lock().insert(key.clone(), Source { version, hash });
        Ok(Next::OnChange)
    }

    fn open(&self, cluster: &Key, kubeconfig: Result<&[u8], &str>) -> Result<(), String> {
        let config = kubeconfig::load(kubeconfig?)?;
        self.workloads
            .connect(cluster, config)
            .map_err(|_| "has a certificate, key or proxy that cannot be used".to_owned())
    }
}
