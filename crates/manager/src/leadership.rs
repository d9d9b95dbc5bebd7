//! When the work runs: from winning the Lease until it is lost or the process is told to stop.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use capv_runtime::leader::{Election, Elector};
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use tracing::warn;

use crate::worker::Worker;

// Together with the second that the servers take to drain, these fit into the Pod's grace period of ten seconds.
const FINISH: Duration = Duration::from_secs(6);
const ABANDON: Duration = Duration::from_millis(500);
const RELEASE: Duration = Duration::from_secs(2);

pub struct Leadership {
    /// `None` without leader election.
    elector: Option<Elector>,
    leading: Gauge,
}

impl Leadership {
    pub fn new(config: kube::Config, election: Option<Election>, registry: &mut Registry) -> Result<Self> {
        let Some(election) = election else { return Ok(Self { elector: None, leading: Gauge::default() }) };
        let status = Family::<[(&str, String); 1], Gauge>::default();
        let leading = status.get_or_create_owned(&[("name", election.name.clone())]);
        registry.register("leader_election_master_status", "1 while this process holds the Lease, else 0", status);
        let elector = Elector::new(config, election).context("cannot make a client for the Lease")?;
        Ok(Self { elector: Some(elector), leading })
    }

    /// Succeeds only if `shutdown` ended the work.
    pub async fn run(self, mut worker: Worker, shutdown: &CancellationToken) -> Result<()> {
        let Some(mut elector) = self.elector else {
            worker.start(None);
            return supervise(&worker, shutdown).await;
        };
        if let Some(term) = shutdown.run_until_cancelled(elector.acquire()).await {
            self.leading.set(1);
            worker.start(Some(term));
            let outcome = tokio::select! {
                biased;
                lost = elector.keep() => {
                    worker.abandon();
                    Err(anyhow!(lost).context("lost leadership and stopped reconciling"))
                }
                outcome = supervise(&worker, shutdown) => outcome,
            };
            self.leading.set(0);
            // After a failure something may still be under way, so other replicas must wait for the Lease to expire.
            outcome?;
        }
        if timeout(RELEASE, elector.release()).await.is_err() {
            warn!("cannot release the Lease in time; it will expire");
        }
        Ok(())
    }
}

async fn supervise(worker: &Worker, shutdown: &CancellationToken) -> Result<()> {
    if shutdown.run_until_cancelled(worker.stopped()).await.is_some() {
        bail!("the reconcilers stopped unexpectedly");
    }
    worker.finish();
    if timeout(FINISH, worker.stopped()).await.is_err() {
        warn!("abandoning the passes that have not ended within {FINISH:?}");
        worker.abandon();
        timeout(ABANDON, worker.stopped()).await.context("the reconcilers do not stop")?;
    }
    Ok(())
}
