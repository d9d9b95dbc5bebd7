//! Runs the real reconcilers against models of everything around them, on one thread and a virtual clock.
//!
//! A seed makes a [`Schedule`], and [`run`] plays it: `user` takes its steps in a `world` of API servers (`api`), other
//! controllers (`models`), a `vcenter` and the provider's `manager`s, whose calls cross a faulty `network`. `checks`
//! watch every change. [`load`] measures a large fleet on the same models. docs/simulation.md has the rest.

mod api;
pub mod batch;
mod chance;
mod checks;
mod fixture;
pub mod load;
mod manager;
mod models;
mod network;
mod run;
pub mod scenario;
mod schedule;
mod trace;
mod user;
mod vcenter;
mod violation;
mod world;

/// A sixth of a run is allocation.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

pub use run::{Outcome, run};
pub use schedule::{Schedule, Setup, Step, Wait};
pub use violation::{Circumstance, Invariant, Violation};
