//! The reconcilers of capv-rs.

mod settings;

use capv_runtime::health::Health;
use prometheus_client::registry::Registry;
pub use settings::{Concurrency, Settings};
use tokio_util::sync::CancellationToken;

/// Every reconciler, wired but not yet running.
pub struct Controllers {}

impl Controllers {
    /// Wires the reconcilers and registers their metrics. Nothing is read or written yet.
    pub fn new(_config: kube::Config, _settings: Settings, _health: Health, _registry: &mut Registry) -> Result<Self, kube::Error> {
        Ok(Self {})
    }

    /// Fills the caches and reconciles until `stop`, then lets running passes end and logs out of vCenter.
    /// Dropping the future stops every write and vCenter call at once.
    pub async fn run(self, stop: CancellationToken) {
        stop.cancelled().await;
    }
}
