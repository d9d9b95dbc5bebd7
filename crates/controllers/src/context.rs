//! Builds the parts that reconcilers share. Each reconciler keeps only those that it uses.

use std::sync::Arc;

use capv_runtime::client::Kube;
use capv_runtime::events::Recorder;
use capv_runtime::queue::Queue;
use capv_runtime::repair::MetadataRepair;
use capv_runtime::signals::Signals;
use capv_vsphere::Connector;
use futures::future::BoxFuture;
use prometheus_client::registry::Registry;

use crate::access::file::CredentialsFile;
use crate::access::{Accounts, InheritedServers, Logins};
use crate::cache::workloads::Connect;
use crate::cache::{Caches, Secrets, Workloads};
use crate::metrics::Metrics;
use crate::ownership::Ownership;
use crate::settings::Settings;

/// How the reconcilers reach what lies outside the process.
pub struct Outside {
    pub management: kube::Client,
    /// Makes the client of a workload cluster.
    pub workload: Connect,
    pub vcenter: Arc<dyn Connector>,
}

/// The way to a real vCenter, through the same proxies as to API servers.
pub fn https() -> Arc<dyn Connector> {
    Arc::new(capv_vsphere::Https { proxy: capv_runtime::proxy::for_server })
}

impl Outside {
    /// Over the network, with `config` leading to the management cluster. No server is called yet.
    pub fn network(config: kube::Config) -> Result<Self, kube::Error> {
        Ok(Self {
            management: capv_runtime::connect_multiplexed(config)?,
            workload: Arc::new(capv_runtime::connect),
            vcenter: https(),
        })
    }
}

pub struct Context {
    pub settings: Settings,
    pub kube: Kube,
    pub signals: Signals,
    pub caches: Arc<Caches>,
    pub secrets: Secrets,
    pub workloads: Arc<Workloads>,
    pub accounts: Arc<Accounts>,
    pub logins: Arc<Logins<Accounts>>,
    pub ownership: Arc<Ownership>,
    pub events: Recorder,
    pub metrics: Metrics,
}

/// Work that a [`Context`] needs done for as long as reconcilers use it.
pub struct Background {
    pub reread_secrets: Queue,
    pub send_events: BoxFuture<'static, ()>,
}

impl Context {
    pub fn new(outside: Outside, settings: Settings, registry: &mut Registry) -> (Self, Background) {
        let runtime_metrics = capv_runtime::metrics::Metrics::register(registry);
        let kube = Kube::new(outside.management, settings.api_rate, runtime_metrics.clone());
        let (signals, metrics) = (Signals::default(), Metrics::register(registry));
        let (events, send_events) = Recorder::new(kube.clone(), "capv-rs", settings.instance.clone());
        let caches = Arc::new(Caches::new(&kube, &signals, &settings));
        let (secrets, reread_secrets) = Secrets::new(kube.clone(), caches.clone(), signals.clone());
        let accounts = Arc::new(Accounts::new(
            caches.clone(),
            secrets.clone(),
            CredentialsFile::new(settings.credentials_file.clone(), signals.clone()),
            InheritedServers::new(signals.clone()),
        ));
        let logins = Logins::new(accounts.clone(), outside.vcenter, &settings, signals.clone(), metrics.clone());
        let ownership = Ownership {
            caches: caches.clone(),
            secrets: secrets.clone(),
            accounts: accounts.clone(),
            events: events.clone(),
            repair: MetadataRepair::new(kube.clone(), events.clone()),
        };
        let context = Self {
            workloads: Arc::new(Workloads::new(outside.workload, signals.clone(), runtime_metrics)),
            logins: Arc::new(logins),
            ownership: Arc::new(ownership),
            settings,
            kube,
            signals,
            caches,
            secrets,
            accounts,
            events,
            metrics,
        };
        (context, Background { reread_secrets, send_events: Box::pin(send_events) })
    }
}
