//! The real client against the model, on a paused clock.

#![allow(clippy::panic, clippy::unwrap_used)]

mod faults;
mod fixture;
mod life;
mod ownership;
mod proxy;
mod replay;
