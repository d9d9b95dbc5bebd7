//! Tells the liveness probe whether every reconcile loop still turns.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;

/// How often an idle loop reports in.
pub const BEAT: Duration = Duration::from_secs(10);

/// A loop that has been silent for this long is stuck.
const STUCK_AFTER: Duration = Duration::from_secs(120);

/// The last sign of life of each running loop.
#[derive(Clone, Debug, Default)]
pub struct Health {
    beats: Arc<Mutex<BTreeMap<&'static str, Instant>>>,
}

impl Health {
    /// Records that the named loop has just turned.
    pub fn beat(&self, name: &'static str) {
        self.beats.lock().insert(name, Instant::now());
    }

    /// The loops that have stopped turning. Empty before any has started, as on a standby.
    pub fn stuck(&self) -> Vec<&'static str> {
        self.beats.lock().iter().filter(|(_, at)| at.elapsed() > STUCK_AFTER).map(|(name, _)| *name).collect()
    }
}
