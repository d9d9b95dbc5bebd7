//! One Node watch for each connected workload cluster.
//!
//! A machine looks only among the Nodes of its own Cluster, so nothing that a Node says about itself can reach a
//! machine of another.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use capv_runtime::backoff::Backoff;
use capv_runtime::client::Kube;
use capv_runtime::metrics::Metrics;
use capv_runtime::rate_limit::RateLimit;
use capv_runtime::signals::Signals;
use capv_runtime::store::Store;
use capv_runtime::watch::{self, Progress, Selection};
use capv_runtime::{Error, Key, Object};
use parking_lot::Mutex;
use tokio::task::JoinSet;

use super::node::{self, BY_PROVIDER_ID, Found, Node};

const RECONNECT: Backoff = Backoff { first: Duration::from_millis(500), longest: Duration::from_secs(15) };
/// Calls a second and burst. The only calls are those that delete a Node.
const RATE: (f64, u32) = (20.0, 30);
/// Connections opened in a second, and the burst. Each begins with a list, of which a page is held whole.
const OPENING_RATE: (f64, u32) = (20.0, 5);
const DELETE_DEADLINE: Duration = Duration::from_secs(5);

/// Makes a client from a kubeconfig.
pub type Connect = Arc<dyn Fn(kube::Config) -> Result<kube::Client, kube::Error> + Send + Sync>;

pub struct Workloads {
    connect: Connect,
    signals: Signals,
    metrics: Metrics,
    openings: Arc<RateLimit>,
    /// By the key of their Cluster.
    connections: Mutex<HashMap<Key, Connection>>,
}

struct Connection {
    /// Or what is wrong with the kubeconfig.
    workload: Result<Arc<Workload>, String>,
    /// Ends when dropped.
    _watch: JoinSet<()>,
}

struct Workload {
    kube: Kube,
    nodes: Store<Node>,
    /// `None` until the first list has succeeded or failed.
    health: Mutex<Option<Result<(), String>>>,
}

fn topic(cluster: &Key) -> (&'static str, &Key) {
    ("workload cluster", cluster)
}

impl Workloads {
    pub fn new(connect: Connect, signals: Signals, metrics: Metrics) -> Self {
        Self {
            connect,
            signals,
            metrics,
            openings: Arc::new(RateLimit::new(OPENING_RATE)),
            connections: Mutex::default(),
        }
    }

    /// Starts watching the Cluster's Nodes, in place of any earlier watch.
    pub fn connect(&self, cluster: &Key, config: kube::Config) -> Result<(), kube::Error> {
        let workload = Arc::new(Workload {
            kube: Kube::new((self.connect)(config)?, RATE, self.metrics.clone()),
            nodes: Store::new(node::STORE, self.signals.clone()),
            health: Mutex::new(None),
        });
        let watch = JoinSet::from_iter([follow(
            workload.clone(),
            cluster.clone(),
            self.signals.clone(),
            self.openings.clone(),
        )]);
        self.replace(cluster, Some(Connection { workload: Ok(workload), _watch: watch }));
        Ok(())
    }

    /// Ends any watch, and has the Cluster's machines report `why` it cannot be reached.
    pub fn mark_unreachable(&self, cluster: &Key, why: String) {
        self.replace(cluster, Some(Connection { workload: Err(why), _watch: JoinSet::new() }));
    }

    pub fn disconnect(&self, cluster: &Key) {
        self.replace(cluster, None);
    }

    fn workload(&self, cluster: &Key) -> Result<Arc<Workload>, Found> {
        self.signals.depend_on(topic(cluster));
        let workload = self
            .connections
            .lock()
            .get(cluster)
            .ok_or(Found::NotYetKnown)?
            .workload
            .clone()
            .map_err(Found::Unreachable)?;
        let health = workload.health.lock().clone();
        health.ok_or(Found::NotYetKnown)?.map(|()| workload).map_err(Found::Unreachable)
    }

    /// The Cluster's Node with this providerID, else with this name.
    pub fn find(&self, cluster: &Key, provider_id: &str, name: &str) -> Found {
        match self.workload(cluster) {
            Ok(workload) => {
                let mut by_id = workload.nodes.find(&BY_PROVIDER_ID, &[provider_id]);
                by_id.sort_by_key(|node| node.key().name == name);
                by_id
                    .pop()
                    .or_else(|| workload.nodes.get(&Key::cluster_scoped(name)))
                    .map_or(Found::Nothing, Found::Node)
            }
            Err(found) => found,
        }
    }

    /// Whether the first attempt to connect is under way.
    pub fn is_connecting(&self, cluster: &Key) -> bool {
        matches!(self.workload(cluster), Err(Found::NotYetKnown)) && self.connections.lock().contains_key(cluster)
    }

    /// Deletes the Node of a destroyed VM, if that can be done at once. One with another VM's providerID stays.
    pub async fn delete_node(&self, cluster: &Key, provider_id: &str, name: &str) {
        let (Ok(workload), Found::Node(node)) = (self.workload(cluster), self.find(cluster, provider_id, name)) else {
            return;
        };
        let delete = async {
            // A deletion names a version, and fails if a heartbeat has made a newer one.
            for _ in 0..3 {
                let Some(node) = workload.kube.get::<Node>(&node.key()).await? else { break };
                if node.provider_id().is_some_and(|id| id != provider_id) {
                    break;
                }
                match workload.kube.delete(&node).await {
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

/// Any failure starts over with a list, since only a list shows that the cluster is back.
async fn follow(workload: Arc<Workload>, cluster: Key, signals: Signals, openings: Arc<RateLimit>) {
    openings.wait().await;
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
            let mut known = workload.health.lock();
            // Only the first cause is reported, since the text of a network error varies between attempts.
            if known.as_ref().is_none_or(|known| known.is_ok() != health.is_ok()) {
                tracing::debug!(%cluster, "{}", health.as_ref().err().map_or("watching Nodes", String::as_str));
                *known = Some(health);
                signals.notify(topic(&cluster));
            }
            None
        };
        let started = tokio::time::Instant::now();
        watch::follow(workload.kube.client(), &Selection::default(), &workload.nodes, on).await;
        failures = if started.elapsed() > RECONNECT.longest * 2 { 1 } else { failures + 1 };
        tokio::time::sleep(RECONNECT.after(failures)).await;
    }
}
