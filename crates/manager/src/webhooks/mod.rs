//! The webhook server's paths, and what all reviews share: limits, refusals and metrics.

mod admission;
mod conversion;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::Router;
use axum::body::{Body, HttpBody};
use axum::extract::Request;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodRouter, post};
use futures::StreamExt;
use kube::core::Status;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::Registry;
use tokio::sync::Semaphore;
use tracing::warn;

/// Two objects of the API server's largest size, and their envelope.
const LARGEST_ADMISSION: usize = 7 << 20;
/// A conversion review carries a whole list: this is some 20,000 machines.
const LARGEST_CONVERSION: usize = 128 << 20;
/// Reviews above this size take turns, so that together they cannot exhaust memory.
const LARGE: usize = 256 << 10;
/// Reviews up to this size are quick, and are spared a thread with its stack and allocator arena.
const SMALL: usize = 32 << 10;
const LONGEST_SILENCE: Duration = Duration::from_secs(10);

/// Why a request was not reviewed at all.
#[derive(Debug)]
struct Rejection(StatusCode, String);

impl Rejection {
    fn malformed(problem: impl std::fmt::Display) -> Self {
        // The decoder quotes the value that it did not expect, however long.
        let problem: String = problem.to_string().chars().take(300).collect();
        Self(StatusCode::BAD_REQUEST, format!("malformed review: {problem}"))
    }

    fn internal(problem: impl std::fmt::Display) -> Self {
        Self(StatusCode::INTERNAL_SERVER_ERROR, format!("the review failed: {problem}"))
    }
}

impl IntoResponse for Rejection {
    fn into_response(self) -> Response {
        let reason = self.0.canonical_reason().unwrap_or_default().replace(' ', "");
        let mut status = serde_json::json!(Status::failure(&self.1, &reason).with_code(self.0.as_u16()));
        (status["apiVersion"], status["kind"]) = ("v1".into(), "Status".into());
        (self.0, axum::Json(status)).into_response()
    }
}

/// Turns a request's body into the answer's.
type Reviewer = Arc<dyn Fn(&[u8]) -> Result<Vec<u8>, Rejection> + Send + Sync>;

type Labels<const N: usize> = [(&'static str, String); N];

struct Shared {
    requests: Family<Labels<2>, Counter>,
    latency: Family<Labels<1>, Histogram, fn() -> Histogram>,
    large: Arc<Semaphore>,
    threads: Arc<Semaphore>,
}

pub fn routes(registry: &mut Registry) -> Router {
    let shared = Arc::new(Shared {
        requests: Family::default(),
        latency: Family::new_with_constructor(|| {
            Histogram::new([0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0])
        }),
        large: Arc::new(Semaphore::new(2)),
        threads: Arc::new(Semaphore::new(3)),
    });
    registry.register("controller_runtime_webhook_requests", "Reviews by HTTP status", shared.requests.clone());
    registry.register("controller_runtime_webhook_latency_seconds", "Time to answer a review", shared.latency.clone());

    let convert: Reviewer = Arc::new(conversion::review);
    admission::reviewers()
        .map(|(path, reviewer)| (path, LARGEST_ADMISSION, reviewer))
        .chain([("/convert".to_owned(), LARGEST_CONVERSION, convert)])
        .fold(Router::new(), |routes, (path, limit, reviewer)| {
            routes.route(&path, endpoint(shared.clone(), path.clone(), limit, reviewer))
        })
}

fn endpoint(shared: Arc<Shared>, path: String, limit: usize, reviewer: Reviewer) -> MethodRouter {
    // A counter that starts at zero lets `rate` see the first request.
    drop(shared.requests.get_or_create(&[("webhook", path.clone()), ("code", "200".into())]));
    post(async move |request: Request| {
        let started = Instant::now();
        let response = match shared.answer(request, limit, reviewer).await {
            Ok(answer) => ([(header::CONTENT_TYPE, "application/json")], answer).into_response(),
            Err(rejection) => {
                warn!(webhook = path, error = rejection.1, "rejected a request");
                rejection.into_response()
            }
        };
        shared.requests.get_or_create(&[("webhook", path.clone()), ("code", response.status().as_str().into())]).inc();
        shared.latency.get_or_create(&[("webhook", path)]).observe(started.elapsed().as_secs_f64());
        response
    })
}

impl Shared {
    async fn answer(&self, request: Request, limit: usize, reviewer: Reviewer) -> Result<Vec<u8>, Rejection> {
        let media = request.headers().get(header::CONTENT_TYPE).and_then(|value| value.to_str().ok());
        let media = media.and_then(|value| value.split(';').next()).unwrap_or_default().trim();
        if !media.eq_ignore_ascii_case("application/json") {
            return Err(Rejection(StatusCode::UNSUPPORTED_MEDIA_TYPE, "Content-Type must be application/json".into()));
        }
        let body = request.into_body();
        let stated = body.size_hint().exact().map(|size| usize::try_from(size).unwrap_or(usize::MAX));
        if stated.is_some_and(|size| size > limit) {
            return Err(too_large(limit));
        }
        let turn = match stated {
            Some(size) if size <= LARGE => None,
            _ => self.large.clone().acquire_owned().await.ok(),
        };
        let bytes = read(body, stated.unwrap_or(0), limit).await?;
        if bytes.len() <= SMALL {
            let review = catch_unwind(AssertUnwindSafe(|| reviewer(&bytes)));
            return review.unwrap_or_else(|_| Err(Rejection::internal("it panicked")));
        }

        // Off the serving thread: a long list must not delay the probes or the Lease.
        let thread = self.threads.clone().acquire_owned().await;
        let review = tokio::task::spawn_blocking(move || {
            let _held_even_if_the_client_leaves = (turn, thread);
            reviewer(&bytes)
        });
        review.await.map_err(Rejection::internal)?
    }
}

async fn read(body: Body, expected: usize, limit: usize) -> Result<Vec<u8>, Rejection> {
    let (mut chunks, mut bytes) = (body.into_data_stream(), Vec::with_capacity(expected));
    let silent = |_| Rejection(StatusCode::REQUEST_TIMEOUT, format!("the body stalled for {LONGEST_SILENCE:?}"));
    while let Some(chunk) = tokio::time::timeout(LONGEST_SILENCE, chunks.next()).await.map_err(silent)? {
        let chunk = chunk.map_err(Rejection::malformed)?;
        if bytes.len() + chunk.len() > limit {
            return Err(too_large(limit));
        }
        bytes.extend_from_slice(&chunk);
    }
    Ok(bytes)
}

fn too_large(limit: usize) -> Rejection {
    Rejection(StatusCode::PAYLOAD_TOO_LARGE, format!("the review is larger than {} MiB", limit >> 20))
}

/// The envelope of both kinds of review.
#[derive(serde::Deserialize)]
#[serde(rename_all = "camelCase")]
struct Review<R> {
    api_version: String,
    kind: String,
    request: R,
}

/// Decodes a review's request. serde_json refuses values nested more than 128 deep.
fn request<'a, R: serde::Deserialize<'a>>(body: &'a [u8], api_version: &str, kind: &str) -> Result<R, Rejection> {
    let review: Review<R> = serde_json::from_slice(body).map_err(Rejection::malformed)?;
    if review.api_version != api_version || review.kind != kind {
        return Err(Rejection::malformed(format!("expected apiVersion {api_version} and kind {kind}")));
    }
    Ok(review.request)
}

#[cfg(test)]
mod tests;
