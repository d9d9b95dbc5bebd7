//! The client against VMware's simulator, which also checks every request against VMware's own types.

#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used)]

mod actions;
mod bed;
mod cloning;
mod finder;
mod load;
mod login;
mod lookup;
mod marks;
mod mirror;
mod mishaps;
mod placement;
mod quirks;
