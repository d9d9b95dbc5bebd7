//! A thin vCenter client. It knows vSphere and nothing of Kubernetes.
//!
//! [`Vcenters`] hands out shared [`Session`]s. A session finds, clones and changes VMs, and mirrors the VMs and tasks
//! that its users watch, so that reading them costs no call. A *user* is an opaque, non-empty name for the object on
//! whose behalf a call is made; [`Observer::changed`] says when one should look again.

mod actions;
mod cache;
mod clone;
mod error;
mod find;
mod hub;
mod inventory;
pub mod metadata;
mod mirror;
mod moref;
mod placement;
mod properties;
mod server;
mod session;
mod stamps;
mod task;
#[cfg(test)]
mod tests;
mod vcenters;
mod vm;
mod wire;

pub use actions::Action;
pub use clone::{
    Allocation, BOOTSTRAP_KEYS, Bootstrap, BootstrapFormat, CloneMode, CloneRequest, DEFAULT_MEMORY_MIB, DataDisk,
    LEAST_CPUS, NicRequest, PreparedClone, Provisioning,
};
pub use error::{Error, InvalidKind, Result};
pub use hub::{Observer, Options};
pub use inventory::Kind;
pub use moref::MoRef;
pub use placement::check_tag_ids;
pub use session::{About, Session};
pub use task::{Task, TaskState};
pub use vcenters::{Login, Vcenters};
pub use vm::{DISKS_KEY, Disk, Nic, PciDevice, Power, STAMP_KEY, Vm};
pub use wire::endpoint::Endpoint;
pub use wire::fault::Fault;
pub use wire::trust::{Trust, Verification};
