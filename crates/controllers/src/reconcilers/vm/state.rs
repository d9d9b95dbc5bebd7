//! What is known of an object's VM. No I/O.
//!
//! The state lives in memory. After a restart it is worked out from the objects, always on the side of "may exist".

use capv_vsphere::MoRef;
use tokio::time::Instant;

use crate::reconcilers::shared::custody::Sighting;
use crate::reconcilers::shared::identity::VmIdentity;

#[derive(Clone, Debug, PartialEq)]
pub enum VmState {
    /// It is certain that no clone was requested, or that each one failed.
    NeverCloned,
    /// A clone may be running or done without our knowing its task.
    MaybeCloning,
    /// A search of all vCenter found nothing, and nothing says that there ever was a VM.
    Absent,
    /// Our clone's task is running. `first` means that the state was `NeverCloned`.
    Cloning {
        first: bool,
    },
    /// There has been a VM. `None` until this process knows its reference.
    Bound {
        vm: Option<MoRef>,
    },
    /// The VM is this machine's, and another object may be in charge of it.
    Contesting {
        vm: MoRef,
        request: Sighting,
    },
    /// There may be a VM that vCenter does not show. `near` is what the search found instead.
    Missing {
        since: Instant,
        near: Option<MoRef>,
    },
    Destroyed,
}

/// How a task ended.
#[derive(Clone, Debug, PartialEq)]
pub enum TaskEnd {
    Cloned(Option<MoRef>),
    Destroyed,
    /// One of ours that neither makes nor destroys a VM.
    Changed,
    Failed,
    /// vCenter has forgotten it, or an earlier process started it.
    Unknown,
}

impl VmState {
    /// `never_cloned` means that the machine carries that mark, and the VSphereVM shows no sign of a clone.
    pub fn initial(identity: &VmIdentity, never_cloned: bool) -> Self {
        match (&identity.vm_ref, &identity.bios_uuid) {
            (None, None) if never_cloned => Self::NeverCloned,
            (None, None) => Self::MaybeCloning,
            (vm, _) => Self::Bound { vm: vm.clone() },
        }
    }

    /// Where a search begins.
    pub fn likely_vm(&self) -> Option<&MoRef> {
        match self {
            Self::Bound { vm } | Self::Missing { near: vm, .. } => vm.as_ref(),
            Self::Contesting { vm, .. } => Some(vm),
            _ => None,
        }
    }

    pub fn after(&self, end: TaskEnd) -> Self {
        match (self, end) {
            (_, TaskEnd::Destroyed) => Self::Destroyed,
            (_, TaskEnd::Cloned(vm)) => Self::Bound { vm },
            (Self::Cloning { first: true }, TaskEnd::Failed) => Self::NeverCloned,
            (Self::Cloning { .. } | Self::NeverCloned | Self::Absent, _) => Self::MaybeCloning,
            (state, _) => state.clone(),
        }
    }

    /// While vCenter does not answer, it may be what hides the VM, or what keeps an owner from refusing. So both waits
    /// start again.
    pub fn after_outage(&self, now: Instant) -> Self {
        match self {
            Self::Missing { near, .. } => Self::Missing { since: now, near: near.clone() },
            Self::Contesting { vm, .. } => Self::Bound { vm: Some(vm.clone()) },
            state => state.clone(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_known_failure_of_the_first_clone_proves_that_there_is_no_vm() {
        let bound = VmState::Bound { vm: Some(MoRef::vm("vm-1")) };
        for (state, end, expected) in [
            (VmState::Cloning { first: true }, TaskEnd::Failed, VmState::NeverCloned),
            (VmState::Cloning { first: false }, TaskEnd::Failed, VmState::MaybeCloning),
            (VmState::Cloning { first: true }, TaskEnd::Unknown, VmState::MaybeCloning),
            (VmState::Cloning { first: true }, TaskEnd::Cloned(Some(MoRef::vm("vm-1"))), bound.clone()),
            (bound.clone(), TaskEnd::Unknown, bound.clone()),
            (bound, TaskEnd::Destroyed, VmState::Destroyed),
        ] {
            assert_eq!(state.after(end.clone()), expected, "{state:?} {end:?}");
        }
    }
}
