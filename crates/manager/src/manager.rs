//! Puts the manager together, and orders its start and its end.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use axum::Router;
use axum::http::{HeaderValue, header};
use axum::middleware::map_response;
use axum::response::Response;
use capv_runtime::health::Health;
use prometheus_client::registry::Registry;
use tokio::signal::unix::{SignalKind, signal};
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;
use tracing::info;

use crate::diagnostics::process::Process;
use crate::environment::{self, Pod};
use crate::flags::Flags;
use crate::leadership::Leadership;
use crate::notice::Notice;
use crate::server::{Server, certificate};
use crate::values::Address;
use crate::worker::{self, Worker};
use crate::{crds, diagnostics, probes, webhooks};

/// How long requests under way may take once everything else has stopped.
const DRAIN: Duration = Duration::from_secs(1);
/// How long a Service may still lead to a Pod that has been told to stop. It runs beside the end of the work, and so
/// fits into CAPV's grace period of ten seconds.
const LEAVE_SERVICE: Duration = Duration::from_secs(5);

pub fn run(flags: &Flags, unused: &[Notice]) -> Result<()> {
    let runtime = worker::runtime()?;
    let pod = Pod::detect()?;
    info!(version = env!("CARGO_PKG_VERSION"), namespace = pod.namespace, "starting capv-rs");
    let variables: Vec<_> = environment::unused().collect();
    for Notice { setting, why } in unused.iter().chain(&variables) {
        info!("{setting} has no effect: {why}");
    }
    // An error means that one is installed already.
    let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();

    let config = environment::cluster(flags.kubeconfig.as_deref())?;
    let mut registry = Registry::default();
    registry.register_collector(Box::new(Process::starting_now()));
    let health = Health::default();
    let skipped = flags.skip_crd_migration_phases.concat();
    let worker = Worker::prepare(config.clone(), flags.settings(&pod), skipped, health.clone(), &mut registry)?;

    let outcome = runtime.block_on(async {
        let shutdown = CancellationToken::new();
        let signals = signals(shutdown.clone())?;
        let leadership = Leadership::new(config.clone(), flags.election(&pod), &mut registry)?;
        let client = environment::client(config)?;

        let (stop_serving, has_crds) = (CancellationToken::new(), Arc::<AtomicBool>::default());
        let servers = listen(flags, probes::routes(health, has_crds.clone()), registry, &client, &shutdown)?;
        let servers: JoinSet<()> = servers.map(|server| server.run(stop_serving.clone())).collect();

        let lead = async {
            if shutdown.run_until_cancelled(crds::wait(&client)).await.is_some() {
                has_crds.store(true, Ordering::Relaxed);
                leadership.run(worker, &shutdown).await?;
            }
            anyhow::Ok(())
        };
        let leave_service = async {
            shutdown.cancelled().await;
            if environment::is_pod() && flags.webhook_port != 0 {
                tokio::time::sleep(LEAVE_SERVICE).await;
            }
            Ok(())
        };
        let work = async {
            tokio::try_join!(lead, leave_service)?;
            // Last, because the final writes of the reconcilers pass through our own webhooks.
            stop_serving.cancel();
            let _ = tokio::time::timeout(DRAIN, servers.join_all()).await;
            info!("stopped");
            Ok(())
        };
        tokio::select! {
            outcome = work => outcome,
            () = signals => bail!("stopped at once by a second signal"),
        }
    });
    runtime.shutdown_background();
    outcome
}

/// Cancels `shutdown` at the first SIGTERM or SIGINT, and completes at the second.
fn signals(shutdown: CancellationToken) -> Result<impl Future<Output = ()>> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    Ok(async move {
        let mut next = async || {
            tokio::select! {
                _ = terminate.recv() => {}
                _ = interrupt.recv() => {}
            }
        };
        next().await;
        info!("shutting down");
        shutdown.cancel();
        next().await;
    })
}

/// From `shutdown` on, each answer ends its connection, so that the API server's next call goes to another Pod.
fn closing(routes: Router, shutdown: CancellationToken) -> Router {
    routes.layer(map_response(move |mut response: Response| {
        if shutdown.is_cancelled() {
            response.headers_mut().insert(header::CONNECTION, HeaderValue::from_static("close"));
        }
        std::future::ready(response)
    }))
}

/// Opens every port, the probes' last.
fn listen(
    flags: &Flags,
    probes: Router,
    mut registry: Registry,
    client: &kube::Client,
    shutdown: &CancellationToken,
) -> Result<impl Iterator<Item = Server>> {
    let webhooks = if flags.webhook_port == 0 {
        None
    } else {
        let [certificate, key] =
            [&flags.webhook_cert_name, &flags.webhook_key_name].map(|name| flags.webhook_cert_dir.join(name));
        let files = certificate::Files::load(certificate, key, &mut registry)
            .context("no webhook certificate (see --webhook-cert-dir; --webhook-port=0 runs without webhooks)")?;
        let files = Arc::new(files);
        tokio::spawn(files.clone().follow());
        let (tls, routes) = (flags.tls().acceptor(files)?, webhooks::routes(&mut registry));
        Server::bind("--webhook-port", &Address::Any(flags.webhook_port), Some(tls), closing(routes, shutdown.clone()))?
    };
    let (tls, routes) = if flags.insecure_diagnostics || flags.diagnostics_address == Address::Off {
        (None, diagnostics::open(registry))
    } else {
        let certificate = certificate::self_signed().context("cannot make a certificate for the metrics")?;
        (Some(flags.tls().acceptor(Arc::new(certificate))?), diagnostics::guarded(registry, client.clone()))
    };
    let diagnostics = Server::bind("--diagnostics-address", &flags.diagnostics_address, tls, routes)?;
    let probes = Server::bind("--health-addr", &flags.health_addr, None, probes)?;
    Ok([webhooks, diagnostics, probes].into_iter().flatten())
}
