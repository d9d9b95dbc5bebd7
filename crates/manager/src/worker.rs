//! The thread that does the leader's work.
//!
//! It has a runtime of its own, so a busy or stuck reconciler cannot delay probes, webhooks or the Lease, and ending the
//! runtime ends every task that the work has spawned.

use anyhow::{Context, Result};
use capv_controllers::{Controllers, Settings};
use capv_runtime::health::Health;
use capv_runtime::leader::Term;
use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, EncodeMetric};
use prometheus_client::metrics::MetricType;
use prometheus_client::metrics::gauge::ConstGauge;
use prometheus_client::registry::Registry;
use tokio::runtime::{Runtime, RuntimeMetrics};
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use crate::migration::{self, Phase};

/// A runtime on one thread, which is enough because the work is mostly waiting.
pub fn runtime() -> Result<Runtime> {
    let mut builder = tokio::runtime::Builder::new_current_thread();
    builder.enable_all().max_blocking_threads(4).build().context("cannot start a runtime")
}

/// The handle of the thread, which does nothing until [`Worker::start`]. Dropping it abandons the work.
pub struct Worker {
    start: Option<oneshot::Sender<Option<Term>>>,
    finish: CancellationToken,
    abandon: CancellationToken,
    stopped: CancellationToken,
}

impl Worker {
    /// Wires the reconcilers, so that their metrics exist on a standby too. Call it outside any runtime.
    pub fn prepare(
        config: kube::Config,
        settings: Settings,
        skipped: Vec<Phase>,
        health: Health,
        registry: &mut Registry,
    ) -> Result<Self> {
        let runtime = runtime()?;
        registry.register_collector(Box::new(Tasks(runtime.metrics())));
        let (client, controllers) = {
            // A client's background task stays with the runtime that it was made in.
            let _inside = runtime.enter();
            let client = crate::environment::client(config.clone())?;
            (client, Controllers::new(config, settings, health, registry).context("cannot set up the reconcilers")?)
        };
        let (start, started) = oneshot::channel::<Option<Term>>();
        let [finish, abandon, stopped] = std::array::from_fn(|_| CancellationToken::new());
        let worker =
            Self { start: Some(start), finish: finish.clone(), abandon: abandon.clone(), stopped: stopped.clone() };

        let thread = std::thread::Builder::new().name("reconcile".into()).stack_size(8 << 20);
        thread.spawn(move || {
            let _also_on_panic = stopped.drop_guard();
            runtime.block_on(async {
                let Ok(term) = started.await else { return };
                let term_ended = async {
                    match &term {
                        Some(term) => term.ended().await,
                        None => std::future::pending().await,
                    }
                };
                let migrate = async {
                    finish.run_until_cancelled(migration::run(client, &skipped)).await;
                    std::future::pending().await
                };
                tokio::select! {
                    // If the whole process was frozen, the Lease may have expired, so that is checked before any work.
                    biased;
                    () = term_ended => {}
                    () = abandon.cancelled() => {}
                    () = controllers.run(finish.clone()) => {}
                    () = migrate => {}
                }
            });
            runtime.shutdown_background();
        })?;
        Ok(worker)
    }

    /// Starts the work, which ends with the term if there is one.
    pub fn start(&mut self, term: Option<Term>) {
        if let Some(start) = self.start.take() {
            // A thread that is gone shows in `stopped`.
            let _ = start.send(term);
        }
    }

    /// Lets running reconciles end and starts no more.
    pub fn finish(&self) {
        self.finish.cancel();
    }

    /// Cancels the work at its next await.
    pub fn abandon(&self) {
        self.abandon.cancel();
    }

    /// Completes when nothing of the work runs any more.
    pub async fn stopped(&self) {
        self.stopped.cancelled().await;
    }
}

/// Counts the work's tasks, as `go_goroutines` would, so that a leak shows.
#[derive(Debug)]
struct Tasks(RuntimeMetrics);

impl Collector for Tasks {
    fn encode(&self, mut encoder: DescriptorEncoder) -> std::fmt::Result {
        let help = "Passes, watches and connections that are alive.";
        let metric = encoder.encode_descriptor("capv_async_tasks", help, None, MetricType::Gauge)?;
        ConstGauge::new(self.0.num_alive_tasks() as i64).encode(metric)
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.abandon();
    }
}
