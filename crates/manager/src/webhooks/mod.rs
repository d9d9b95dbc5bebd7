//! The webhook server's paths and metrics.

mod admission;
mod capacity;
mod conversion;
mod rejection;
mod size;

use std::time::Instant;

use axum::Router;
use axum::body::Body;
use axum::extract::Request;
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use axum::routing::{MethodRouter, post};
use futures::{StreamExt, stream};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::Registry;
use tracing::warn;

use capacity::Capacity;
use rejection::Rejection;

#[derive(Clone, Copy)]
enum Webhook {
    Admission(admission::Webhook),
    Conversion,
}

type Labels<const N: usize> = [(&'static str, String); N];

#[derive(Clone)]
struct Metrics {
    requests: Family<Labels<2>, Counter>,
    latency: Family<Labels<1>, Histogram, fn() -> Histogram>,
}

/// Records a review's latency when dropped.
struct Timer {
    started: Instant,
    latency: Histogram,
}

impl Drop for Timer {
    fn drop(&mut self) {
        self.latency.observe(self.started.elapsed().as_secs_f64());
    }
}

pub fn routes(registry: &mut Registry) -> Router {
    let metrics = Metrics {
        requests: Family::default(),
        latency: Family::new_with_constructor(|| {
            Histogram::new([0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0])
        }),
    };
    registry.register("controller_runtime_webhook_requests", "Reviews by HTTP status", metrics.requests.clone());
    registry.register("controller_runtime_webhook_latency_seconds", "Time to answer a review", metrics.latency.clone());

    let capacity = Capacity::new();
    admission::webhooks()
        .map(|webhook| (webhook.path(), Webhook::Admission(webhook)))
        .chain([("/convert".to_owned(), Webhook::Conversion)])
        .fold(Router::new(), |routes, (path, webhook)| {
            routes.route(&path, endpoint(path.clone(), webhook, capacity.clone(), metrics.clone()))
        })
}

fn endpoint(path: String, webhook: Webhook, capacity: Capacity, metrics: Metrics) -> MethodRouter {
    // A counter that starts at zero lets `rate` see the first request.
    drop(metrics.requests.get_or_create(&[("webhook", path.clone()), ("code", "200".into())]));
    post(async move |request: Request| {
        let latency = metrics.latency.get_or_create_owned(&[("webhook", path.clone())]);
        let response = match answer(request, webhook, &capacity, Timer { started: Instant::now(), latency }).await {
            Ok(answer) => ([(header::CONTENT_TYPE, "application/json")], answer).into_response(),
            Err(rejection) => {
                warn!(webhook = path, error = rejection.message, "rejected a request");
                rejection.into_response()
            }
        };
        metrics.requests.get_or_create(&[("webhook", path), ("code", response.status().as_str().into())]).inc();
        response
    })
}

async fn answer(request: Request, webhook: Webhook, capacity: &Capacity, timer: Timer) -> Result<Body, Rejection> {
    let media = request.headers().get(header::CONTENT_TYPE).and_then(|value| value.to_str().ok());
    let media = media.and_then(|value| value.split(';').next()).unwrap_or_default().trim();
    if !media.eq_ignore_ascii_case("application/json") {
        return Err(Rejection::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, "Content-Type must be application/json"));
    }
    if let Webhook::Admission(webhook) = webhook {
        let (body, permit) = capacity.read(request.into_body(), admission::LARGEST_REVIEW).await?;
        return permit.run(move || webhook.review(&body)).await.map(Body::from);
    }

    let (body, permit) = capacity.read(request.into_body(), conversion::LARGEST_REVIEW).await?;
    let (first, rest) = permit.run(move || conversion::review(&body)).await?;
    // Each further part is converted only when the client has taken the one before it.
    let further = stream::try_unfold((rest, permit, timer), |(rest, permit, timer)| async move {
        let Some(rest) = rest else { return Ok(None) };
        let (part, rest) = permit.run(|| rest.next_part()).await?;
        Ok::<_, Rejection>(Some((part, (rest, permit, timer))))
    });
    Ok(Body::from_stream(stream::iter([Ok(first)]).chain(further)))
}

#[cfg(test)]
mod tests;
