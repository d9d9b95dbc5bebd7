//! Runs the provider as its binary does, and starts it again whenever it ends, as a kubelet does.

use std::sync::Arc;
use std::time::Duration;

use capv_controllers::{Concurrency, Controllers, Outside, Settings};
use capv_runtime::health::Health;
use capv_runtime::leader::{Election, Elector};
use capv_vcenter_model::Millis;
use capv_vsphere::Connector;
use parking_lot::Mutex;
use prometheus_client::registry::Registry;
use tokio::time::{sleep, timeout};

use crate::api::{ApiServer, Workloads};
use crate::chance;
use crate::fixture::{self, GRACE, MANAGER_NAMESPACE};
use crate::network::{Faults, Process, Setbacks, kubernetes};
use crate::trace::{self, note};
use crate::violation::Invariant;

/// How long the binary lets running passes go on after SIGTERM.
const FINISH: Duration = Duration::from_secs(6);

/// The process whose reconcilers run in a management cluster, or ran last.
pub type Leader = Arc<Mutex<Option<Arc<Process>>>>;

/// Leads a process to the vCenters.
pub type Connect = Box<dyn Fn(&Arc<Process>) -> Arc<dyn Connector> + Send + Sync>;

/// One Pod of the provider.
pub struct Manager {
    pub name: String,
    /// It leads only while it holds the Lease.
    pub has_election: bool,
    pub task_limit: usize,
    pub latency: Millis,
    pub leader: Leader,
    pub api: ApiServer,
    pub workloads: Workloads,
    pub vcenter: Connect,
    pub faults: Faults,
    pub setbacks: Setbacks,
}

impl Manager {
    pub async fn run(self, delay: Duration) {
        sleep(delay).await;
        for start in 1.. {
            let process = Process::new(
                format!("{}#{start}", self.name),
                self.latency.clone(),
                self.faults.clone(),
                self.setbacks.clone(),
            );
            let ends = process.ended.clone().drop_guard();
            note!(process.name, "starts");
            tokio::select! {
                biased;
                () = process.ended.cancelled() => note!(process.name, "crashes"),
                () = self.live(&process) => note!(process.name, "exits"),
            }
            drop(ends);
            sleep(chance::millis(100..=10_000)).await;
        }
    }

    async fn live(&self, process: &Arc<Process>) {
        if !self.has_election {
            return self.reconcile(process).await;
        }
        // Longer than the defaults, since most of a run's calls would otherwise be renewals.
        let election = Election {
            namespace: MANAGER_NAMESPACE.to_owned(),
            name: "leader".to_owned(),
            identity: process.name.clone(),
            lease_duration: Duration::from_secs(30),
            renew_deadline: Duration::from_secs(24),
            retry_period: Duration::from_secs(8),
        };
        let mut elector = Elector::with_client(kubernetes::client(process, &self.api), election);
        let term = elector.acquire().await;
        tokio::select! {
            biased;
            () = term.ended() => return,
            _ = elector.keep() => return,
            () = self.reconcile(process) => {}
        }
        self.leader.lock().take();
        elector.release().await;
    }

    async fn reconcile(&self, process: &Arc<Process>) {
        let earlier = self.leader.lock().replace(process.clone());
        if let Some(earlier) = earlier.filter(|earlier| !earlier.ended.is_cancelled()) {
            trace::violate(Invariant::OneLeader, &[], format!("{} leads while {} does", process.name, earlier.name));
        }
        let settings = settings(&process.name, self.task_limit);
        let controllers =
            Controllers::with(self.outside(process), settings, Health::default(), &mut Registry::default());
        let mut running = Box::pin(controllers.run(process.stop.clone()));
        if process.stop.run_until_cancelled(&mut running).await.is_none() {
            let _abandoned_otherwise = timeout(FINISH, running).await;
        }
    }

    fn outside(&self, process: &Arc<Process>) -> Outside {
        let (workloads, caller) = (self.workloads.clone(), process.clone());
        let workload = move |config: kube::Config| {
            let is_named = |namespace: &str| config.cluster_url.host() == Some(&fixture::workload_host(namespace));
            let found = workloads.iter().find(|(namespace, _)| is_named(namespace));
            let (_, api) = found.ok_or_else(|| kube::Error::Service("no such workload cluster".into()))?;
            Ok(kubernetes::client(&caller, api))
        };
        Outside {
            management: kubernetes::client(process, &self.api),
            workload: Arc::new(workload),
            vcenter: (self.vcenter)(process),
        }
    }
}

/// The defaults of the flags, but for the resync, which would hide a missed wake-up.
fn settings(instance: &str, task_limit: usize) -> Settings {
    Settings {
        namespace: None,
        watch_filter: None,
        manager_namespace: MANAGER_NAMESPACE.to_owned(),
        instance: instance.to_owned(),
        // No file has the empty path, so the manager has no account of its own.
        credentials_file: Default::default(),
        sync_period: None,
        concurrency: Concurrency {
            clusters: 50,
            machines: 100,
            vms: 100,
            identities: 10,
            zones: 10,
            workload_clusters: 100,
        },
        anti_affinity: false,
        require_verified_tls: true,
        vcenter_task_limit: task_limit,
        vcenter_timeout: Duration::from_secs(30),
        missing_vm_grace: GRACE,
        takeover_delay: Duration::from_secs(90),
        api_rate: (100.0, 200),
    }
}
