//! The promises, as checks. They judge by what the user did and what the servers hold, never by the provider's state.
//!
//! `writes` runs at every write to an API server, `ledger` at every change in vCenter, `logs` at every log line, and
//! `at_rest` whenever the faults have paused and nothing moves any more.

pub mod at_rest;
pub mod intent;
pub mod ledger;
pub mod logs;
pub mod writes;
