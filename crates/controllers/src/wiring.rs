//! Puts the reconcilers together and runs them.

use std::sync::Arc;
use std::time::Duration;

use capv_runtime::health::Health;
use capv_runtime::queue::{self, Queue};
use capv_runtime::reconcile;
use futures::future::{join_all, join4};
use futures::stream::{FuturesUnordered, StreamExt};
use prometheus_client::registry::Registry;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use crate::context::{Background, Context, Outside};
use crate::fleet::Fleet;
use crate::reconcilers::shared::anti_affinity::AntiAffinity;
use crate::reconcilers::shared::made_folders::MadeFolders;
use crate::reconcilers::shared::phases::Phases;
use crate::reconcilers::shared::surveys::Surveys;
use crate::reconcilers::shared::zone_verdicts::ZoneVerdicts;
use crate::reconcilers::{cluster, identity, machine, nodes, template, vm, zone};
use crate::settings::Settings;

const LOGOUT_DEADLINE: Duration = Duration::from_secs(2);

/// Every reconciler, wired but not yet running.
pub struct Controllers {
    context: Context,
    background: Background,
    health: Health,
}

impl Controllers {
    /// Wires the reconcilers and registers their metrics. No server is called yet.
    pub fn new(
        config: kube::Config,
        settings: Settings,
        health: Health,
        registry: &mut Registry,
    ) -> Result<Self, kube::Error> {
        Ok(Self::with(Outside::network(config)?, settings, health, registry))
    }

    /// As [`new`](Self::new), with other ways to the servers.
    pub fn with(outside: Outside, settings: Settings, health: Health, registry: &mut Registry) -> Self {
        let (context, background) = Context::new(outside, settings, registry);
        registry.register_collector(Box::new(Fleet(context.caches.clone())));
        Self { context, background, health }
    }

    /// Fills the caches and reconciles until `stop`, then lets running passes end and logs out of vCenter.
    /// Dropping the future stops every write and vCenter call at once.
    pub async fn run(self, stop: CancellationToken) {
        let Self { context, background: Background { reread_secrets, send_events }, health } = self;
        let Context { caches, accounts, kube, .. } = &context;
        let synced = || join_all(caches.watches().iter().map(|watch| watch.synced()));
        let record_servers = async {
            synced().await;
            accounts.inherited.record(kube, caches, accounts.file.account().is_ok()).await;
        };
        // Unlike `join_all`, this polls only the watch that has news.
        let watch = caches.watches().iter().map(|watch| watch.run()).collect::<FuturesUnordered<_>>().count();
        let reconcile = async {
            if stop.run_until_cancelled(synced()).await.is_none() {
                return;
            }
            tracing::info!("caches are synced; reconciling");
            let shared = queue::Context {
                signals: context.signals.clone(),
                metrics: kube.metrics().clone(),
                health,
                resync: context.settings.sync_period,
                stop: stop.clone(),
            };
            let running: JoinSet<()> =
                queues(&context).into_iter().chain([reread_secrets]).map(|queue| queue.run(shared.clone())).collect();
            running.join_all().await;
            let _vcenter_expires_it_otherwise = tokio::time::timeout(LOGOUT_DEADLINE, context.logins.close()).await;
        };
        tokio::select! {
            biased;
            _ = join4(watch, record_servers, accounts.file.follow(), send_events) => {}
            () = reconcile => {}
        }
    }
}

fn queues(context: &Context) -> Vec<Queue> {
    let workers = context.settings.concurrency;
    let anti_affinity = Arc::new(AntiAffinity::new(context));
    let verdicts = Arc::new(ZoneVerdicts::new(context.signals.clone()));
    let surveys = Arc::new(Surveys::new(context.signals.clone()));
    let phases = Arc::new(Phases::new(context.metrics.clone()));
    let made_folders = Arc::new(MadeFolders::default());
    let clusters =
        cluster::Clusters::new(context, anti_affinity.clone(), verdicts.clone(), surveys.clone(), made_folders.clone());
    let mut queues = crate::ownership::queues(&context.ownership);
    queues.extend([
        reconcile::queue("vspherecluster", workers.clusters, clusters),
        reconcile::queue("vspheremachine", workers.machines, machine::Machines::new(context, phases.clone())),
        reconcile::queue("vspherevm", workers.vms, vm::Vms::new(context, anti_affinity, surveys, made_folders, phases)),
        reconcile::queue("vsphereclusteridentity", workers.identities, identity::Identities::new(context)),
        reconcile::queue("vspheredeploymentzone", workers.zones, zone::Zones::new(context, verdicts)),
        template::queue(context),
        nodes::queue(context),
    ]);
    queues
}
