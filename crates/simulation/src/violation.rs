//! The promises, and what is recorded when one is broken.

use std::collections::BTreeSet;
use std::fmt;

/// Something that must hold. docs/simulation.md describes each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Invariant {
    // At every step.
    EndedOnlyIfMeant,
    ForeignVmUntouched,
    ForeignDiskKept,
    /// No folder is removed with a VM in it, and no cached template under a linked clone.
    NeededThingsKept,
    OneVmPerMachine,
    OneVmPerAddress,
    ForeignMetadataKept,
    NodesMapRight,
    NoValueFlipsBack,
    PasswordKept,
    OnlyLabelledSecretsListed,
    OneLeader,
    NoLoggedConflict,
    NoPanic,
    NoBusyLoop,
    CallsAreWellFormed,
    // At rest.
    DeletionsFinish,
    HeldOnlyOnEvidence,
    NothingLeaks,
    MachinesRun,
    GraphHeals,
    WaitsAreExplained,
    QuietWhenSettled,
}

/// Something that happened to a machine or a namespace, by no fault of the provider. A check that allows for one of the
/// manual's stated limits names it, and so allows for nothing more.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Circumstance {
    /// An export was applied with its owner references, which name UIDs that no longer exist.
    StaleExportApplied,
    /// The restored backup lacks the machine or its stamp, though it has or gets a VM.
    BackupLacksVm,
    /// A restore lost the machine's IPAddress, so the pool counts that address as free. The backup lacks it, or it was
    /// removed after a stale export, before its VSphereVM had reported on the VM.
    RestoreLostAddress,
    /// A request for a clone reached vCenter after its sender had ended, however shortly.
    RequestOutlivedItsSender,
    /// The VSphereCluster or its Secret was taken away, or is not in the restored backup.
    AccountLost,
    /// An object went while it lacked our finalizer, so the provider had no say.
    ForcedOut,
    /// A restored VSphereMachine was deleted before the provider had reported on it, as the garbage collector would.
    DeletedUnseen,
    /// The machine has `on-delete: retain`.
    Retained,
    /// A claim that the provider had released was restored, or had its owner taken off; or one without an owner
    /// had our finalizer taken off.
    ReleasedClaimOrphaned,
    /// The folder was removed while it was empty, as the end of a drill does.
    FolderRemoved,
    /// The VM was out of vCenter's inventory.
    Hidden,
    /// The VM was out of vCenter's inventory for longer than the grace period, or twice.
    HiddenForLong,
    /// vCenter forgot the task of a clone that went on.
    CloneForgotten,
    /// A request for a clone reached vCenter seconds after its sender had given up or crashed.
    CloneArrivedLate,
    /// The machine was cloned again, since its VM was hidden: for long before anything had recorded it, when a late
    /// request arrived, or when it was newer than the backup.
    ClonedWhileHidden,
    /// The provider has logged that it no longer looks for the VM.
    Abandoned,
}

/// A broken promise.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Violation {
    pub invariant: Invariant,
    pub account: String,
    /// Of the machines and namespaces that it is about.
    pub circumstances: BTreeSet<Circumstance>,
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {}", self.invariant, self.account)?;
        if self.circumstances.is_empty() { Ok(()) } else { write!(f, "; after {:?}", self.circumstances) }
    }
}
