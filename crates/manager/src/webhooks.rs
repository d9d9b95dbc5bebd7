//! The webhook server's paths: none so far.

pub fn routes(_: &mut prometheus_client::registry::Registry) -> axum::Router {
    axum::Router::new()
}
