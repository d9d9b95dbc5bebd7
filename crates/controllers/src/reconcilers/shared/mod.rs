//! What more than one reconciler needs to know.

pub mod anti_affinity;
pub mod delete_policy;
pub mod zone_check;
pub mod zone_verdicts;
