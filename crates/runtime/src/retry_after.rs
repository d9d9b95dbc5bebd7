//! Holds a client's calls back for as long as a 429 has asked.

use std::sync::Arc;
use std::time::Duration;

use http::header::RETRY_AFTER;
use http::{Response, StatusCode};
use parking_lot::Mutex;
use tokio::time::{Instant, sleep_until};

/// API servers ask for 32 s at the most. More would let one answer stop the manager.
const LONGEST: Duration = Duration::from_secs(60);

#[derive(Clone, Default)]
pub struct RetryAfter(Arc<Mutex<Option<Instant>>>);

impl RetryAfter {
    /// `call` must send nothing until it is polled.
    pub async fn obey<B, E>(self, call: impl Future<Output = Result<Response<B>, E>>) -> Result<Response<B>, E> {
        while let Some(until) = self.pause_end() {
            sleep_until(until).await;
        }
        let response = call.await?;
        if response.status() == StatusCode::TOO_MANY_REQUESTS
            && let Some(seconds) = response.headers().get(RETRY_AFTER).and_then(|it| it.to_str().ok()?.parse().ok())
        {
            let mut until = self.0.lock();
            *until = until.max(Some(Instant::now() + Duration::from_secs(seconds).min(LONGEST)));
        }
        Ok(response)
    }

    fn pause_end(&self) -> Option<Instant> {
        self.0.lock().filter(|until| *until > Instant::now())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn the_next_call_waits_as_long_as_a_429_asks() {
        for (status, header, seconds) in [(429, "7", 7), (429, "99999999999", 60), (429, "soon", 0), (200, "7", 0)] {
            let (pause, start) = (RetryAfter::default(), Instant::now());
            let answer = async || Response::builder().status(status).header(RETRY_AFTER, header).body(start.elapsed());
            pause.clone().obey(answer()).await.unwrap();
            let sent_after = pause.obey(answer()).await.unwrap().into_body();
            assert_eq!(sent_after, Duration::from_secs(seconds), "{status} {header}");
        }
    }
}
