//! A thin vCenter client. It knows vSphere and nothing of Kubernetes.
//!
//! [`Vcenters`] hands out shared [`Session`]s. A session finds, clones and changes VMs, and mirrors the VMs and tasks
//! that its users watch, so that reading them costs no call. A *user* is an opaque, non-empty name for the object on
//! whose behalf a call is made; [`Observer::changed`] says when one should look again.
//!
//! The modules form layers, and each uses only those before it:
//!
//! 1. Plain values (`moref`, `fault`, `error`) and `wire`, which has addresses, TLS, HTTP, XML and SOAP.
//! 2. `connection`, which knows whether vCenter answers a login, and `server`, which has what logins share.
//! 3. `client`, which logs in and makes calls.
//! 4. `mirror` and `inventory`.
//! 5. `session`, which ties them together, then the operations on a session, and `vcenters`.
//!
//! All I/O goes through a [`Connector`], all time is tokio's, and all randomness is `fastrand`'s thread-local generator.
//! On a current-thread runtime with paused time, a run can therefore be replayed exactly.

mod action_log;
mod actions;
mod attributes;
mod cache;
mod caches;
mod client;
mod clone;
mod connection;
mod context;
mod digest;
mod error;
mod fault;
mod find;
mod folders;
mod inventory;
mod library;
pub mod metadata;
mod mirror;
mod moref;
mod placement;
mod privileges;
mod properties;
mod scan;
mod server;
mod session;
mod task;
mod template;
#[cfg(test)]
mod tests;
mod vcenters;
mod vm;
mod watch;
mod watched;
mod whereabouts;
mod wire;

#[cfg(feature = "fuzzing")]
pub mod fuzzing;

pub use action_log::LoggedAction;
pub use actions::{Action, Removal};
pub use client::About;
pub use clone::{
    Allocation, BOOTSTRAP_KEYS, Bootstrap, BootstrapFormat, CloneMode, CloneRequest, DEFAULT_MEMORY_MIB, DataDisk,
    LEAST_CPUS, NicRequest, PreparedClone, Provisioning, Siblings, Targets,
};
pub use context::{Observer, Options};
pub use error::{Error, InvalidKind, Result};
pub use fault::{Denial, Fault};
pub use folders::MissingFolders;
pub use inventory::{Kind, may_be_one_network};
pub use library::{CachedTemplate, Import, Progress, is_library_item};
pub use moref::{MoRef, ParseMoRefError};
pub use placement::check_tag_ids;
pub use privileges::{Feature, Lack, Need, Room};
pub use server::{Booking, Hold};
pub use session::Session;
pub use task::{Task, TaskState};
pub use vcenters::{Login, Vcenters};
pub use vm::{
    DISKS_KEY, Disk, Marks, Nic, OWNER_KEY, OwnerRecord, PciDevice, Power, REFUSED_KEY, REQUEST_KEY, STAMP_KEY, Vm,
};
pub use whereabouts::Whereabouts;
pub use wire::endpoint::Endpoint;
pub use wire::http::{Connector, Transport, TransportError};
pub use wire::https::Https;
pub use wire::trust::{Trust, Verification};
