//! The custom resources of capv-rs, their rules, and the few Cluster API fields that it reads. No I/O.

#[macro_use]
mod declare;
mod json;
mod kinds;
mod repair;
mod schema;
mod text;

pub mod admission;
pub mod capi;
pub mod conversion;
pub mod crd;
pub mod defaults;
pub mod duration;
pub mod go_template;
pub mod names;
pub mod naming;
pub mod v1beta2;

pub use kinds::{KINDS, Kind};
pub use repair::repair;
pub use schema::{near_miss, suggestion, value_errors};
pub use text::abbreviated;
pub use v1beta2::*;
