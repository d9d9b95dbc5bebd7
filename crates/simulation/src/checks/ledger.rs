//! Every VM that has ever been, whose it is, and the checks on each thing that happens to it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use capv_api::names::PROVIDER_ID_PREFIX;
use parking_lot::Mutex;

use super::intent::Intent;
use crate::fixture::namespace_of;
use crate::network::Setbacks;
use crate::trace;
use crate::violation::{Circumstance, Invariant};

pub type Shared = Arc<Mutex<Ledger>>;

#[derive(Default)]
pub struct Ledger {
    pub intent: Intent,
    /// By vCenter's ID.
    pub vms: BTreeMap<String, Vm>,
    /// During a drill: the setbacks of the owner's manager, and how many it had had before.
    pub drill: Option<(Setbacks, u32)>,
    /// A manifest has been copied. Its name is used only once.
    pub has_copy: bool,
    /// The UIDs of the objects that lack our finalizer because somebody took it off.
    pub(super) unprotected: BTreeSet<String>,
    /// The UIDs of the objects that have had our finalizer.
    pub(super) once_protected: BTreeSet<String>,
    /// The namespace and the providerID of every Node that has registered.
    pub(super) nodes: BTreeSet<(String, String)>,
}

#[derive(Clone, Debug, Default)]
pub struct Vm {
    pub id: String,
    /// The name that it was cloned under.
    pub machine: String,
    pub bios_uuid: String,
    pub is_on: bool,
    pub is_hidden: bool,
    pub is_destroyed: bool,
    /// The pool address in its guest metadata when it was last powered on.
    pub address: Option<String>,
    /// The pool address of a power-on that was asked for and has not succeeded.
    pub starting_on: Option<String>,
    /// The owner record, as text.
    pub record: Option<String>,
}

impl Vm {
    pub fn provider_id(&self) -> String {
        format!("{PROVIDER_ID_PREFIX}{}", self.bios_uuid)
    }

    pub fn subjects(&self) -> [&str; 2] {
        [&self.machine, namespace_of(&self.machine)]
    }
}

impl Ledger {
    pub fn existing(&self) -> impl Iterator<Item = &Vm> {
        self.vms.values().filter(|vm| !vm.is_destroyed)
    }

    /// It `overlaps` if an earlier clone for the machine still runs.
    pub fn clone_requested(&self, machine: &str, overlaps: bool) {
        let subjects = [machine, namespace_of(machine)];
        let may_be_unknown =
            [Circumstance::BackupLacksVm, Circumstance::CloneArrivedLate, Circumstance::CloneForgotten];
        if overlaps && !may_be_unknown.into_iter().any(|it| trace::has_happened(&subjects, it)) {
            trace::violate(Invariant::OneVmPerMachine, &subjects, format!("{machine} is cloned twice at once"));
        }
        let is_past_helping =
            [Circumstance::HiddenForLong, Circumstance::CloneArrivedLate, Circumstance::BackupLacksVm];
        if self.existing().any(|vm| vm.machine == machine && vm.is_hidden)
            && is_past_helping.into_iter().any(|it| trace::has_happened(&subjects, it))
        {
            trace::remark(machine, Circumstance::ClonedWhileHidden);
        }
    }

    pub fn cloned(&mut self, vm: Vm) {
        // Nothing ties a machine to a VM that is newer than its backup, and vCenter allows a namesake once that is renamed.
        let may_be_unknown = [Circumstance::BackupLacksVm, Circumstance::ClonedWhileHidden]
            .into_iter()
            .any(|it| trace::has_happened(&vm.subjects(), it));
        if let Some(first) = self.existing().find(|it| it.machine == vm.machine && !may_be_unknown) {
            let account = format!("{} has both {} and {}", vm.machine, first.id, vm.id);
            trace::violate(Invariant::OneVmPerMachine, &vm.subjects(), account);
        }
        self.vms.insert(vm.id.clone(), vm);
    }

    pub fn powered_on(&mut self, id: &str, address: Option<String>) {
        // A VM that has been missing for the grace period counts as gone, and its address is released.
        // An address that no object names can be known only while vCenter shows its VM.
        let counts = |vm: &&Vm| {
            let has = |circumstance| trace::has_happened(&vm.subjects(), circumstance);
            let is_unknowable = has(Circumstance::Hidden)
                && (has(Circumstance::BackupLacksVm) || has(Circumstance::RestoreLostAddress));
            vm.is_on && !has(Circumstance::HiddenForLong) && !is_unknowable
        };
        let rival = self
            .existing()
            .filter(counts)
            .find(|it| it.id != id && address.is_some() && it.address == address)
            .cloned();
        self.edit(id, |vm| {
            if let (Some(rival), Some(address)) = (rival, &address) {
                let account = format!("{} is started on {address}, which {} is running on", vm.machine, rival.machine);
                trace::violate(Invariant::OneVmPerAddress, &[vm.subjects(), rival.subjects()].concat(), account);
            }
            (vm.is_on, vm.address, vm.starting_on) = (true, address, None);
        });
    }

    /// An owner must refuse a drill in spite of one setback. After more it may rightly look like one that is stopped.
    pub fn recorded(&mut self, id: &str, record: Option<&String>) {
        let was_away = self.drill.as_ref().is_some_and(|(setbacks, before)| setbacks.count() > before + 1);
        self.edit(id, |vm| {
            if std::mem::replace(&mut vm.record, record.cloned()) != vm.record && was_away {
                trace::stop("a drill has taken over from an owner that was away, which is a stated limit");
            }
        });
    }

    pub fn edit(&mut self, id: &str, change: impl FnOnce(&mut Vm)) {
        self.vms.get_mut(id).map(change);
    }

    /// The provider asks for a change to a VM. It `ends` the VM if it stops or destroys it.
    pub fn asked(&self, id: &str, method: &str, ends: bool) {
        match self.vms.get(id) {
            None => {
                trace::violate(Invariant::ForeignVmUntouched, &[], format!("{method} on {id}, which is no machine's"))
            }
            Some(vm) if ends && !self.intent.may_destroy(&vm.machine) => {
                let account = format!("{method} on the VM of {}, which nobody meant to lose", vm.machine);
                trace::violate(Invariant::EndedOnlyIfMeant, &vm.subjects(), account);
            }
            Some(_) => {}
        }
    }
}
