//! The rate of calls to an API server: a token bucket, as `--kube-api-qps` and `--kube-api-burst` describe it.

use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;

const LONGEST_INTERVAL: Duration = Duration::from_secs(30);

pub struct RateLimit {
    interval: Duration,
    burst: Duration,
    /// When the calls made so far would all have been sent at the steady rate.
    caught_up_at: Mutex<Instant>,
}

impl RateLimit {
    /// Takes calls a second and the burst above that. A rate that is not positive means no limit.
    pub fn new((per_second, burst): (f64, u32)) -> Self {
        let interval = Duration::try_from_secs_f64(per_second.recip()).unwrap_or_default().min(LONGEST_INTERVAL);
        Self { interval, burst: interval.saturating_mul(burst), caught_up_at: Mutex::new(Instant::now()) }
    }

    /// Waits until a call may be sent.
    pub async fn wait(&self) {
        let now = Instant::now();
        let ahead = {
            let mut caught_up_at = self.caught_up_at.lock();
            *caught_up_at = now.max(*caught_up_at) + self.interval;
            *caught_up_at - now
        };
        if ahead > self.burst {
            tokio::time::sleep(ahead - self.burst).await;
        }
    }
}

#[cfg(test)]
mod tests {
    use futures::future::join_all;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_whole_burst_goes_at_once_and_the_rest_at_the_rate() {
        for (rate, calls, seconds) in [((10.0, 200), 200, 0), ((10.0, 200), 230, 3), ((-1.0, 0), 1000, 0)] {
            let (limit, start) = (RateLimit::new(rate), Instant::now());
            join_all((0..calls).map(|_| limit.wait())).await;
            assert_eq!(start.elapsed(), Duration::from_secs(seconds), "{calls} calls at {rate:?}");
        }
    }
}
