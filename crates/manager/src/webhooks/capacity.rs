//! How many reviews are read and decoded at once, so that together they stay within the Pod's memory.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, Bytes, HttpBody};
use axum::http::StatusCode;
use futures::StreamExt;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::rejection::Rejection;

/// Reviews up to this size are answered at once on the serving thread, so they never wait for a larger one.
const SMALL: usize = 32 << 10;
/// Of the reviews above this size, two are in memory at a time.
const LARGE: usize = 256 << 10;
/// A review above this size counts as two.
const HUGE: usize = 32 << 20;
const LONGEST_SILENCE: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub struct Capacity {
    bodies: Arc<Semaphore>,
    decoders: Arc<Semaphore>,
}

/// One review's share of the capacity. It must be kept until the answer is complete.
#[derive(Clone)]
pub struct Permit {
    _body: Option<Arc<OwnedSemaphorePermit>>,
    /// `None` for a small review.
    decoders: Option<Arc<Semaphore>>,
}

impl Capacity {
    pub fn new() -> Self {
        Self { bodies: Arc::new(Semaphore::new(2)), decoders: Arc::new(Semaphore::new(1)) }
    }

    /// Waits until there is memory for `body`, and reads it.
    pub async fn read(&self, body: Body, limit: usize) -> Result<(Bytes, Permit), Rejection> {
        let too_large = || Rejection::too_large("the review", limit);
        let stated = body.size_hint().exact().map(|size| usize::try_from(size).unwrap_or(usize::MAX));
        let permit = match stated.unwrap_or(limit) {
            size if size > limit => return Err(too_large()),
            ..=LARGE => None,
            size => self.bodies.clone().acquire_many_owned(if size > HUGE { 2 } else { 1 }).await.ok(),
        };
        let (mut chunks, mut bytes) = (body.into_data_stream(), Vec::with_capacity(stated.unwrap_or(0)));
        let silent =
            |_| Rejection::new(StatusCode::REQUEST_TIMEOUT, format!("the body stalled for {LONGEST_SILENCE:?}"));
        while let Some(chunk) = tokio::time::timeout(LONGEST_SILENCE, chunks.next()).await.map_err(silent)? {
            let chunk = chunk.map_err(Rejection::malformed)?;
            if bytes.len() + chunk.len() > limit {
                return Err(too_large());
            }
            bytes.extend_from_slice(&chunk);
        }
        let decoders = (bytes.len() > SMALL).then(|| self.decoders.clone());
        Ok((bytes.into(), Permit { _body: permit.map(Arc::new), decoders }))
    }
}

impl Permit {
    /// Runs one step of the review. The steps of all larger reviews run one at a time, off the serving thread, where
    /// they would delay the probes and the Lease.
    pub async fn run<T: Send + 'static>(
        &self,
        step: impl FnOnce() -> Result<T, Rejection> + Send + 'static,
    ) -> Result<T, Rejection> {
        let Some(decoders) = self.decoders.clone() else {
            return catch_unwind(AssertUnwindSafe(step)).unwrap_or_else(|_| Err(Rejection::internal("it panicked")));
        };
        let permits = (self.clone(), decoders.acquire_owned().await);
        let step = tokio::task::spawn_blocking(move || {
            let _held_even_if_the_client_leaves = permits;
            step()
        });
        step.await.map_err(Rejection::internal)?
    }
}
