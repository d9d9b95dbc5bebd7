//! The reconcilers of capv-rs, and what they share.
//!
//! Each module uses only those above it:
//!
//! | Module | Owns |
//! |---|---|
//! | [`status`] | Conditions and their reasons |
//! | [`cache`] | The watches, their indexes, and how an object's relatives are found |
//! | [`access`] | Which account may go to which server, and the logins |
//! | [`ownership`] | The table of owners and finalizers, and its repair |
//! | [`Context`] | One of each of these, for a reconciler to take its parts from |
//! | [`reconcilers`] | One module for each kind |
//! | [`Controllers`] | Running them all |

pub mod access;
pub mod cache;
mod context;
mod fleet;
mod metrics;
pub mod ownership;
pub mod reconcilers;
mod settings;
pub mod status;
#[cfg(test)]
mod testing;
mod wiring;

pub use context::{Background, Context, Outside, https};
pub use metrics::Metrics;
pub use settings::{Concurrency, Settings};
pub use wiring::Controllers;
