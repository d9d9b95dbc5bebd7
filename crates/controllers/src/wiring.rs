//! Puts the reconcilers together and runs them.

use std::sync::Arc;
use std::time::Duration;

use capv_runtime::client::Kube;
use capv_runtime::events::Recorder;
use capv_runtime::health::Health;
use capv_runtime::mender::Mender;
use capv_runtime::metrics::Metrics;
use capv_runtime::queue::{Context, Queue};
use capv_runtime::reconcile;
use capv_runtime::signals::Signals;
use futures::future::{BoxFuture, join_all};
use prometheus_client::registry::Registry;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use crate::meters::Meters;
use crate::world::World;
use crate::{
    Hub, Settings, cluster, credentials, identity, machine, nodes, ownership, secrets, template, vcenter, vm, zone,
};

const LOGOUT_DEADLINE: Duration = Duration::from_secs(2);

/// Every reconciler, wired but not yet running.
pub struct Controllers {
    hub: Arc<Hub>,
    health: Health,
    rereads: Queue,
    send_events: BoxFuture<'static, ()>,
}

impl Controllers {
    /// Wires the reconcilers and registers their metrics. No server is called yet.
    pub fn new(
        config: kube::Config,
        settings: Settings,
        health: Health,
        registry: &mut Registry,
    ) -> Result<Self, kube::Error> {
        let (hub, rereads, send_events) = hub(config, settings, registry)?;
        Ok(Self { hub, health, rereads, send_events })
    }

    /// Fills the caches and reconciles until `stop`, then lets running passes end and logs out of vCenter.
    /// Dropping the future stops every write and vCenter call at once.
    pub async fn run(self, stop: CancellationToken) {
        let Self { hub, health, rereads, send_events } = self;
        let watches = hub.world.watches();
        let background = async {
            tokio::join!(join_all(watches.iter().map(|watch| watch.run())), hub.accounts.file.follow(), send_events)
        };
        let reconcile = async {
            if stop.run_until_cancelled(join_all(watches.iter().map(|watch| watch.synced()))).await.is_none() {
                return;
            }
            tracing::info!("caches are synced; reconciling");
            let (signals, metrics) = (hub.signals.clone(), hub.kube.metrics().clone());
            let context = Context { signals, metrics, health, resync: hub.settings.sync_period, stop: stop.clone() };
            let running: JoinSet<()> =
                queues(&hub).into_iter().chain([rereads]).map(|queue| queue.run(context.clone())).collect();
            running.join_all().await;
            let _vcenter_expires_it_otherwise = tokio::time::timeout(LOGOUT_DEADLINE, hub.vcenters.close()).await;
        };
        tokio::select! {
            _ = background => {}
            () = reconcile => {}
        }
    }
}

/// Also returns the work that it needs done in the background: rereading Secrets, and sending Events.
pub(crate) fn hub(
    config: kube::Config,
    settings: Settings,
    registry: &mut Registry,
) -> Result<(Arc<Hub>, Queue, BoxFuture<'static, ()>), kube::Error> {
    let kube = Kube::new(config, settings.api_rate, Metrics::register(registry))?;
    let (signals, meters) = (Signals::default(), Meters::register(registry));
    let world = Arc::new(World::new(&kube, &signals, &settings));
    let (secrets, rereads) = secrets::Secrets::new(kube.clone(), world.clone(), signals.clone());
    let (events, send_events) = Recorder::new(kube.clone(), "capv-rs", settings.instance.clone());
    let hub = Hub {
        accounts: credentials::Accounts::new(settings.credentials_file.clone(), signals.clone()),
        vcenters: vcenter::pool(&settings, signals.clone(), meters.clone()),
        workloads: nodes::Workloads::new(signals.clone()),
        newborn: Default::default(),
        module_checks: Default::default(),
        mender: Mender::new(kube.clone(), events.clone()),
        settings,
        kube,
        signals,
        world,
        secrets,
        events,
        meters,
    };
    Ok((Arc::new(hub), rereads, Box::pin(send_events)))
}

fn queues(hub: &Arc<Hub>) -> Vec<Queue> {
    let workers = hub.settings.concurrency;
    let mut queues = ownership::queues(hub);
    queues.extend([
        reconcile::queue("vspherecluster", workers.clusters, cluster::Clusters(hub.clone())),
        reconcile::queue("vspheremachine", workers.machines, machine::Machines(hub.clone())),
        reconcile::queue("vspherevm", workers.vms, vm::Vms::new(hub.clone())),
        reconcile::queue("vsphereclusteridentity", workers.identities, identity::Identities(hub.clone())),
        reconcile::queue("vspheredeploymentzone", workers.zones, zone::Zones(hub.clone())),
        template::queue(hub),
        nodes::queue(hub),
    ]);
    queues
}
