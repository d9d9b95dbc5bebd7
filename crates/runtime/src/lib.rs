//! The Kubernetes machinery that every reconciler shares.

pub mod health;
pub mod leader;
