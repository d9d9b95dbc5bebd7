//! The diagnostics address: `/metrics`, and the log level.

mod access;
pub mod process;

use std::sync::Arc;

use axum::Router;
use axum::extract::{DefaultBodyLimit, State};
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use axum::routing::{get, put};
use prometheus_client::registry::Registry;

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// Metrics for anyone.
pub fn open(registry: Registry) -> Router {
    Router::new().route("/metrics", get(metrics)).with_state(Arc::new(registry))
}

/// Metrics and the log level, for those whom the management cluster's RBAC allows the path.
pub fn guarded(registry: Registry, client: kube::Client) -> Router {
    open(registry)
        .route("/debug/flags/v", put(verbosity).layer(DefaultBodyLimit::max(64)))
        .route_layer(axum::middleware::from_fn_with_state(Arc::new(access::Guard::new(client)), access::check))
}

async fn metrics(State(registry): State<Arc<Registry>>) -> Result<impl IntoResponse, StatusCode> {
    let mut text = String::new();
    prometheus_client::encoding::text::encode(&mut text, &registry).map_err(|_| StatusCode::INTERNAL_SERVER_ERROR)?;
    Ok(([(header::CONTENT_TYPE, OPEN_METRICS)], text))
}

async fn verbosity(level: String) -> (StatusCode, String) {
    let Ok(level) = level.trim().parse() else {
        return (StatusCode::BAD_REQUEST, "the body must be a level, such as 4\n".into());
    };
    crate::logging::set_verbosity(level);
    tracing::info!(v = level, "changed the log level");
    (StatusCode::OK, format!("the log level is now {level}\n"))
}
