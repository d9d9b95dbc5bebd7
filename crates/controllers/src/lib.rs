//! The reconcilers of capv-rs.
//!
//! `world` holds the watches, `links` finds relatives in them, and `ownership` says what owns what. Each kind has a
//! folder with its reconciler. All of them work through one [`Hub`].

mod cluster;
mod conditions;
mod credentials;
mod gates;
mod halt;
mod identity;
pub mod inspect;
mod ip_claims;
mod links;
mod machine;
mod meters;
mod newborn;
mod nodes;
mod on_delete;
mod ownership;
mod reasons;
mod secrets;
mod settings;
mod template;
#[cfg(test)]
mod testing;
mod vcenter;
mod vm;
mod wiring;
mod world;
mod zone;

use std::sync::Arc;
use std::time::Duration;

use capv_runtime::client::Kube;
use capv_runtime::events::Recorder;
use capv_runtime::mender::Mender;
use capv_runtime::signals::Signals;
pub use settings::{Concurrency, Settings};
pub use wiring::Controllers;

/// How long after an object's creation a restore is assumed to be still at work on it and its relatives.
const RESTORE_WINDOW: Duration = Duration::from_secs(120);

/// What the reconcilers share.
struct Hub {
    settings: Settings,
    kube: Kube,
    signals: Signals,
    world: Arc<world::World>,
    secrets: secrets::Secrets,
    accounts: credentials::Accounts,
    vcenters: capv_vsphere::Vcenters,
    workloads: nodes::Workloads,
    newborn: newborn::Newborn,
    module_checks: cluster::modules::Checks,
    mender: Mender,
    events: Recorder,
    meters: meters::Meters,
}
