//! Delays that grow with repeated failure.

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};

/// A delay that doubles from `first` up to `longest`.
#[derive(Clone, Copy, Debug)]
pub struct Backoff {
    pub first: Duration,
    pub longest: Duration,
}

impl Backoff {
    /// The delay after this many failures in a row, shortened by up to a fifth so that retries spread out.
    pub fn after(self, failures: u32) -> Duration {
        let delays =
            ExponentialBuilder::new().with_min_delay(self.first).with_max_delay(self.longest).with_max_times(32);
        // The library's own jitter would lengthen a delay beyond `longest`.
        let delay = delays.build().nth(failures.saturating_sub(1) as usize).unwrap_or(self.longest);
        delay.mul_f64(1.0 - fastrand::f64() / 5.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn doubles_up_to_the_limit() {
        let backoff = Backoff { first: Duration::from_secs(1), longest: Duration::from_secs(30) };
        for (failures, seconds) in [(1, 1.0), (2, 2.0), (5, 16.0), (6, 30.0), (u32::MAX, 30.0)] {
            let delay = backoff.after(failures).as_secs_f64();
            assert!((seconds * 0.8..=seconds).contains(&delay), "{failures} failures: {delay} s");
        }
    }
}
