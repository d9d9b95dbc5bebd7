//! The custom resources of capv-rs, their rules, and the few Cluster API fields that it reads. No I/O.

#[macro_use]
mod declare;

pub mod capi;
pub mod defaults;
pub mod names;
pub mod naming;
pub mod v1beta2;

pub use v1beta2::*;
