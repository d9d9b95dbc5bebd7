//! One Node watch for each provisioned Cluster, through its kubeconfig Secret.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::time::Duration;

use capv_runtime::backoff::Backoff;
use capv_runtime::client::Kube;
use capv_runtime::queue::{Next, Queue, Work};
use capv_runtime::reconcile::Gate;
use capv_runtime::signals::Signals;
use capv_runtime::store::Store;
use capv_runtime::watch::{self, Progress, Selection};
use capv_runtime::{Error, Key, Object, Result};
use futures::future::BoxFuture;
use parking_lot::Mutex;
use tokio::task::JoinSet;

use super::{BY_PROVIDER_ID, Found, Node, SHAPE, kubeconfig};
use crate::{Hub, secrets};

const RECONNECT: Backoff = Backoff { first: Duration::from_millis(500), longest: Duration::from_secs(15) };
/// Calls a second and burst. The only calls are those that delete a Node.
const RATE: (f64, u32) = (20.0, 30);
const DELETE_DEADLINE: Duration = Duration::from_secs(5);

/// The connections, by the key of their Cluster.
pub struct Workloads {
    signals: Signals,
    hasher: RandomState,
    connections: Mutex<HashMap<Key, Connection>>,
}

struct Connection {
    /// The version of the Secret that it was last compared with, and a hash of the kubeconfig there.
    version: Option<String>,
    content: u64,
    link: Result<Arc<Link>, String>,
    /// Ends when dropped.
    _watch: JoinSet<()>,
}

struct Link {
    kube: Kube,
    nodes: Store<Node>,
    /// `None` until the first list has ended, one way or the other.
    health: Mutex<Option<Result<(), String>>>,
}

fn topic(cluster: &Key) -> (&'static str, &Key) {
    ("workload cluster", cluster)
}

impl Workloads {
    pub fn new(signals: Signals) -> Self {
        Self { signals, hasher: RandomState::new(), connections: Mutex::default() }
    }

    fn link(&self, cluster: &Key) -> Result<Arc<Link>, Found> {
        self.signals.depend_on(topic(cluster));
        let link =
            self.connections.lock().get(cluster).ok_or(Found::NotYetKnown)?.link.clone().map_err(Found::Unreachable)?;
        let health = link.health.lock().clone();
        health.ok_or(Found::NotYetKnown)?.map(|()| link).map_err(Found::Unreachable)
    }

    /// The Cluster's Node with this providerID, else with this name.
    pub fn find(&self, cluster: &Key, provider_id: &str, name: &str) -> Found {
        match self.link(cluster) {
            Ok(link) => {
                let mut by_id = link.nodes.find(&BY_PROVIDER_ID, &[provider_id]);
                by_id.sort_by_key(|node| node.metadata.name.as_deref() == Some(name));
                by_id.pop().or_else(|| link.nodes.get(&Key::cluster_scoped(name))).map_or(Found::Nothing, Found::Node)
            }
            Err(found) => found,
        }
    }

    /// Whether the first attempt to connect is under way.
    pub fn is_connecting(&self, cluster: &Key) -> bool {
        matches!(self.link(cluster), Err(Found::NotYetKnown)) && self.connections.lock().contains_key(cluster)
    }

    /// Deletes the Node of a destroyed VM, if that can be done at once. One with another VM's providerID stays.
    pub async fn delete_node(&self, cluster: &Key, provider_id: &str, name: &str) {
        let (Ok(link), Found::Node(node)) = (self.link(cluster), self.find(cluster, provider_id, name)) else {
            return;
        };
        let delete = async {
            // Deleting goes by version, and a heartbeat makes a new one.
            for _ in 0..3 {
                let Some(node) = link.kube.get::<Node>(&node.key()).await? else { break };
                if node.provider_id().is_some_and(|id| id != provider_id) {
                    break;
                }
                match link.kube.delete(&node).await {
                    Err(Error::Stale) => {}
                    result => return result.map(drop),
                }
            }
            Ok(())
        };
        match tokio::time::timeout(DELETE_DEADLINE, delete).await {
            Ok(Ok(())) => {}
            Ok(Err(error)) => tracing::info!("leaving the Node to Cluster API: {error}"),
            Err(_) => tracing::info!("leaving the Node to Cluster API: the workload cluster does not answer"),
        }
    }

    fn replace(&self, cluster: &Key, connection: Option<Connection>) {
        let mut connections = self.connections.lock();
        let before = connections.remove(cluster);
        let changed = before.is_some() || connection.is_some();
        connections.extend(connection.map(|connection| (cluster.clone(), connection)));
        drop(connections);
        if changed {
            self.signals.notify(topic(cluster));
        }
    }
}

/// The queue that opens and closes connections as Clusters and their kubeconfigs change.
pub fn queue(hub: &Arc<Hub>) -> Queue {
    let queue = Queue::new("clustercache", hub.settings.concurrency.workload_clusters, Connecting(hub.clone()));
    let waker = queue.waker();
    hub.world.clusters.listen(move |cluster| waker.wake(cluster.key()));
    queue
}

/// Connects to one cluster without a queue, and waits for the first attempt to end.
pub async fn connect_once(hub: &Arc<Hub>, cluster: &Key) -> Result<()> {
    Connecting(hub.clone()).connect(cluster).await?;
    let changed = Arc::new(tokio::sync::Notify::new());
    let wake = changed.clone();
    let reader = hub.signals.reader(move || wake.notify_one());
    while reader.pass(async { hub.workloads.is_connecting(cluster) }).await {
        changed.notified().await;
    }
    Ok(())
}

struct Connecting(Arc<Hub>);

impl Work for Connecting {
    fn pass<'a>(&'a self, key: &'a Key) -> BoxFuture<'a, Result<Next>> {
        Box::pin(self.connect(key))
    }
}

impl Connecting {
    async fn connect(&self, key: &Key) -> Result<Next> {
        let (hub, workloads) = (&*self.0, &self.0.workloads);
        let cluster = hub.world.clusters.get(key);
        let ours = || hub.world.infra_of(key).is_some_and(|infra| hub.own_gate(&*infra) != Gate::Ignored);
        if !cluster.as_ref().is_some_and(|cluster| cluster.infrastructure_provisioned() && ours()) {
            workloads.replace(key, None);
            return Ok(if cluster.is_some() { Next::OnChange } else { Next::Forget });
        }

        let name = Key::new(&key.namespace, &format!("{}-kubeconfig", key.name));
        let version = hub.secrets.meta(&name).await?.and_then(|secret| secret.metadata.resource_version.clone());
        if workloads.connections.lock().get(key).is_some_and(|connection| connection.version == version) {
            return Ok(Next::OnChange);
        }
        let secret = if version.is_some() { hub.secrets.read(&name).await? } else { None };
        let text = secret
            .as_ref()
            .ok_or("does not exist")
            .and_then(|it| secrets::value(it, "value").ok_or("has no key value"));
        let content = workloads.hasher.hash_one(text);
        if let Some(same) = workloads.connections.lock().get_mut(key).filter(|it| it.content == content) {
            same.version = version;
            return Ok(Next::OnChange);
        }

        let link = self.link(text).await.map_err(|problem| format!("The kubeconfig in Secret {} {problem}", name.name));
        let watch = link.iter().map(|link| follow(link.clone(), key.clone(), workloads.signals.clone())).collect();
        workloads.replace(key, Some(Connection { version, content, link, _watch: watch }));
        Ok(Next::OnChange)
    }

    async fn link(&self, text: Result<&[u8], &str>) -> Result<Arc<Link>, String> {
        let config = kubeconfig::load(text?).await?;
        let kube = Kube::new(config, RATE, self.0.kube.metrics().clone());
        let kube = kube.map_err(|_| "has a certificate, key or proxy that cannot be used")?;
        Ok(Arc::new(Link {
            kube,
            nodes: Store::new(SHAPE, self.0.workloads.signals.clone()),
            health: Mutex::new(None),
        }))
    }
}

/// Any failure starts over with a list, since only a list shows that the cluster is back.
async fn follow(link: Arc<Link>, cluster: Key, signals: Signals) {
    let mut failures = 0;
    loop {
        let on = |progress| {
            let health = match progress {
                Progress::Changed => {
                    failures = 0;
                    return None;
                }
                Progress::Synced => Ok(()),
                Progress::Failed(error) => Err(format!("The workload cluster is unreachable: {error}")),
            };
            let mut known = link.health.lock();
            // The first cause stands, since the words of a network error vary from one attempt to the next.
            if known.as_ref().is_none_or(|known| known.is_ok() != health.is_ok()) {
                tracing::debug!(%cluster, "{}", health.as_ref().err().map_or("watching Nodes", String::as_str));
                *known = Some(health);
                signals.notify(topic(&cluster));
            }
            None
        };
        let started = tokio::time::Instant::now();
        watch::follow(link.kube.client(), &Selection::default(), &link.nodes, on).await;
        failures = if started.elapsed() > RECONNECT.longest * 2 { 1 } else { failures + 1 };
        tokio::time::sleep(RECONNECT.after(failures)).await;
    }
}
