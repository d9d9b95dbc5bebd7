//! Owner references and finalizers: the [`table`] of what they should be, and the queues that keep them so.

mod release;
mod repair;
mod secret_repair;
mod stale_owners;
pub mod table;

use std::sync::Arc;

use capv_runtime::events::Recorder;
use capv_runtime::repair::MetadataRepair;
pub use repair::queues;

use crate::access::Accounts;
use crate::cache::{Caches, Secrets};

/// The most repairs of one kind that run at once.
const WORKERS: usize = 10;

/// What the table reads, and what writes its results.
pub struct Ownership {
    pub caches: Arc<Caches>,
    pub secrets: Secrets,
    pub accounts: Arc<Accounts>,
    pub events: Recorder,
    pub repair: MetadataRepair,
}
