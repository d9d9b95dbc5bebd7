//! One module for each kind. A pass observes the caches and vCenter, asks a pure plan what to do, acts, and reports.
//!
//! No reconciler uses another. What two of them need is in [`shared`]; [`ip_claims`] is a part of the VSphereVM's.

pub mod cluster;
pub mod identity;
pub mod ip_claims;
pub mod machine;
pub mod nodes;
pub mod shared;
pub mod template;
pub mod vm;
pub mod zone;
