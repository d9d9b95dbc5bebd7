//! An in-memory vCenter for the deterministic simulation. It is not linked into the binary.
//!
//! It answers the SOAP and REST requests of the real client, which runs against it unchanged: pass
//! [`Vcenter::connector`] to `Vcenters::with_connector`, and log in with [`login`]. All time is tokio's and all
//! randomness comes from [`Settings::seed`], so on a current-thread runtime with a paused clock a run replays exactly.
//!
//! TLS, storage policies, Storage DRS, DRS groups, PCI devices and paging are not modelled. A request for one of them
//! gets a fault and is logged as [`Change::Unsupported`]. Every privilege is granted, and everything has the one tag.

mod collector;
mod event;
mod fault;
mod folder;
mod guest;
pub mod inventory;
mod library;
mod operations;
mod properties;
mod rest;
mod settings;
mod soap;
mod spec;
mod state;
mod tasks;
mod transport;
mod vcenter;
mod vm;
mod xml;

pub use event::{ADMINISTRATOR, Change, Event, GUEST, Operation};
pub use settings::{CallFault, FINGERPRINT, Faults, Millis, PASSWORD, SERVER, Settings, TaskFault, USERNAME, login};
pub use vcenter::Vcenter;
pub use vm::{Disk, Nic, Vm};
