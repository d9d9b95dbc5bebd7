//! The eight kinds in v1beta2, the version that is stored and that the controllers use.
//!
//! The schemas are strict and the types lenient: a required field that is missing reads as its default.

mod clone;
mod cluster;
mod conditions;
mod identity;
mod machine;
mod network;
mod quantity;
mod selector;
mod templates;
mod vm;
mod zone;

pub use clone::*;
pub use cluster::*;
pub use conditions::*;
pub use identity::*;
pub use machine::*;
pub use network::*;
pub use quantity::*;
pub use selector::*;
pub use templates::*;
pub use vm::*;
pub use zone::*;
