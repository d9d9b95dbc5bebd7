//! A model of the Kubernetes API server. The provider reaches it over HTTP (`rest`); the other models and the user
//! work on its [`Store`] directly.

mod change;
mod kind;
mod object;
pub mod policies;
mod refusal;
pub mod rest;
mod store;
#[cfg(test)]
mod tests;
mod watch;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use change::{Actor, Change, describe_condition};
pub use kind::Kind;
pub use object::{Id, Metadata, Object, Owner, text};
use parking_lot::Mutex;
pub use refusal::{CONFLICT, Refusal};
pub use store::{Cascade, FOREGROUND_FINALIZER, NAMESPACE_FINALIZER, ORPHAN_FINALIZER, Store};
pub use watch::Watches;

/// A run has one thread, so the lock is only there to make the store `Send`. Never hold it across an await.
pub type ApiServer = Arc<Mutex<Store>>;

/// The API server of each workload cluster, by the namespace of its Cluster.
pub type Workloads = BTreeMap<String, ApiServer>;
