//! Delays that grow with repeated failure.

use std::time::Duration;

/// A delay that doubles from `first` up to `longest`.
#[derive(Clone, Copy, Debug)]
pub struct Backoff {
    pub first: Duration,
    pub longest: Duration,
}

impl Backoff {
    /// The delay after this many failures in a row, shortened by up to a fifth so that retries spread out.
    pub fn after(self, failures: u32) -> Duration {
        let doublings = failures.saturating_sub(1).min(20);
        self.first.saturating_mul(1 << doublings).min(self.longest).mul_f64(1.0 - fastrand::f64() / 5.0)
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
