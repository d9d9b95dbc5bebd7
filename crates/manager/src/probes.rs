//! `/readyz` and `/healthz`.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use axum::Router;
use axum::extract::State;
use axum::http::StatusCode;
use axum::routing::get;
use capv_runtime::health::Health;

/// To be served only once the webhook server listens.
///
/// Readiness waits for the CRDs, so that a rollout over a CAPV without v1beta2 stalls and leaves CAPV running. It must not
/// wait for caches or leadership: filling a cache can need our conversion webhook, which gets no traffic until then.
pub fn routes(health: Health, has_crds: Arc<AtomicBool>) -> Router {
    let readiness = async move || match has_crds.load(Ordering::Relaxed) {
        true => (StatusCode::OK, "ok"),
        false => (StatusCode::SERVICE_UNAVAILABLE, "the API server is not known to serve our CRDs in v1beta2"),
    };
    Router::new().route("/readyz", get(readiness)).route("/healthz", get(liveness)).with_state(health)
}

async fn liveness(State(health): State<Health>) -> (StatusCode, String) {
    match health.stuck().as_slice() {
        [] => (StatusCode::OK, "ok".into()),
        stuck => {
            let problem = format!("reconcile loops have stopped turning: {}", stuck.join(", "));
            tracing::error!("{problem}");
            (StatusCode::INTERNAL_SERVER_ERROR, problem)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn liveness_fails_while_a_loop_is_silent() {
        let health = Health::default();
        health.beat("vspherevm");
        assert_eq!(liveness(State(health.clone())).await.0, StatusCode::OK);
        tokio::time::advance(std::time::Duration::from_secs(3600)).await;
        let (status, text) = liveness(State(health.clone())).await;
        assert!(status.is_server_error() && text.contains("vspherevm"), "{status} {text}");
    }
}
