//! Every watch that the reconcilers share, and how an object's relatives are found in them.

mod caches;
pub mod claims;
mod gates;
pub mod indexes;
pub mod node;
pub mod owner_chain;
mod prune;
pub mod relatives;
pub mod secret_users;
pub mod secrets;
pub mod workloads;
pub mod zones;

pub use caches::{Caches, Kinds, SecretMeta, Watched, WithManagerNamespace};
pub use secrets::Secrets;
pub use workloads::Workloads;
