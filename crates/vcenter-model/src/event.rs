//! The log: what happened in vCenter, when, and at whose request.

use std::{fmt, time::Duration};

use capv_vsphere::MoRef;

use crate::{settings::CallFault, vm::Vm};

/// Who makes the changes that come through the methods of [`Vcenter`](crate::Vcenter).
pub const ADMINISTRATOR: &str = "administrator";
/// Who reports a VM's addresses.
pub const GUEST: &str = "guest";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Event {
    /// Since the model was made.
    pub at: Duration,
    /// The name of the connector that carried the request, [`ADMINISTRATOR`] or [`GUEST`].
    pub who: String,
    pub change: Change,
    /// The VM concerned, as it is afterwards, or as it last was if it is gone. For a clone that is only requested or
    /// has failed, it is the VM that would be made.
    pub vm: Option<Vm>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Change {
    /// vCenter has accepted a request to change a VM. Nothing has changed yet.
    Requested(Operation),
    /// The VM has changed.
    Done(Operation),
    /// The task has failed with the fault of this name.
    Failed(Operation, &'static str),
    /// The task has vanished. If it took effect, `Done` came just before.
    Forgotten(Operation),
    /// The guest has started, and reports its addresses.
    Booted,
    /// The VM has been deployed from the content library.
    Imported,
    AttributeSet,
    FolderCreated,
    FolderRemoved,
    /// The removal of its folder would take the VM out of the inventory.
    Unregistered,
    ModuleCreated(String),
    ModuleDeleted(String),
    ModuleJoined(String, MoRef),
    ModuleLeft(String, MoRef),
    LoggedIn(String),
    LoginRejected(String),
    SessionsLapsed,
    Reachable(bool),
    /// A fault has struck a call of this method.
    Disturbed(CallFault, String),
    /// The client has asked for something that is not modelled.
    Unsupported(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    Clone,
    /// Also taking and removing snapshots.
    Reconfigure,
    Upgrade,
    PowerOn,
    PowerOff,
    /// Of the guest. It has no task.
    Shutdown,
    Destroy,
}

/// One line of a trace, without the time and the author.
impl fmt::Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}", self.change)?;
        let Some(vm) = &self.vm else { return Ok(()) };
        write!(f, " {} ({})", vm.name, vm.moref.id)?;
        vm.addresses().iter().try_for_each(|address| write!(f, " {address}"))
    }
}
