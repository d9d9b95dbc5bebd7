//! Logs a failure when it begins and when it ends, however often it is retried in between.

use tokio::time::Instant;

/// Causes that take turns are each logged once, up to this many.
const REMEMBERED: usize = 8;

/// What has been logged of one object's failure.
#[derive(Debug, Default)]
pub struct FailureLog {
    since: Option<Instant>,
    causes: Vec<String>,
}

impl FailureLog {
    /// Returns whether the cause is news, and so was logged.
    pub fn failing(&mut self, cause: String) -> bool {
        self.since.get_or_insert_with(Instant::now);
        if self.causes.contains(&cause) {
            return false;
        }
        tracing::warn!(cause, "failing");
        self.causes.truncate(REMEMBERED - 1);
        self.causes.insert(0, cause);
        true
    }

    pub fn recovered(&mut self) {
        if let Self { since: Some(since), causes } = std::mem::take(self) {
            tracing::info!(cause = causes.first(), seconds = since.elapsed().as_secs(), "no longer failing");
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cause_is_news_once_until_the_failure_has_ended() {
        let mut log = FailureLog::default();
        assert_eq!(
            ["a", "a", "b", "a", "b"].map(|cause| log.failing(cause.to_owned())),
            [true, false, true, false, false]
        );
        log.recovered();
        assert!(log.failing("a".to_owned()));
        (0..100).for_each(|cause| assert!(log.failing(cause.to_string())));
        assert_eq!(log.causes.len(), REMEMBERED);
    }
}
