//! Showing the end of a task together with what it did, so that nobody acts on the VM as it was before.

use std::{collections::BTreeSet, mem::take};

use super::State;
use crate::{MoRef, Power, TaskState, Vm, context::User, mirror::facts::Facts, server::Slot};

/// What a task of ours does. It is shown as running until the mirror shows this, or the VM has been read again.
#[derive(Clone, Debug)]
pub(crate) enum Effect {
    Clone,
    Destroy(MoRef),
    Power(MoRef, Power),
    Metadata(MoRef, String, Option<Vec<String>>),
    Other(MoRef),
    /// The task has ended, and the VM is being read.
    Reading(MoRef),
}

impl State {
    /// Shows the end of each task whose effect is in the mirror. Returns whom to wake and the slots to drop.
    pub fn settle(&mut self) -> (BTreeSet<User>, Vec<Slot>) {
        for task in take(&mut self.ending) {
            if self.effect_is_shown(&task) {
                self.show(&task);
            } else {
                self.ending.insert(task);
            }
        }
        (take(&mut self.woken), take(&mut self.freed))
    }

    fn effect_is_shown(&mut self, task: &MoRef) -> bool {
        let Some(entry) = self.entries.get_mut(task) else { return true };
        let Some(effect) = entry.effect.take() else { return true };
        let (succeeded, result) = match &entry.facts {
            Facts::Task(task) => match task.task().state {
                TaskState::Succeeded { result } => (true, result),
                _ => (false, None),
            },
            _ => (false, None),
        };
        let vm = match effect {
            Effect::Clone => {
                self.clone_failed |= !succeeded;
                let Some(vm) = result.filter(|vm| vm.kind == "VirtualMachine") else { return true };
                // Somebody may have looked while the clone was still being configured.
                let users = entry.users.clone();
                users.iter().for_each(|user| self.watch(user, &vm));
                self.invalidate(&vm);
                vm
            }
            Effect::Destroy(vm) => {
                self.entries.entry(vm.clone()).and_modify(|vm| vm.destroying = false);
                if succeeded {
                    self.accept(&vm, Facts::Gone);
                } else {
                    self.invalidate(&vm);
                }
                vm
            }
            Effect::Power(vm, power) => self.invalidate_unless(vm, |vm| vm.power == power),
            Effect::Metadata(vm, text, disks) => self.invalidate_unless(vm, |vm| {
                vm.metadata.as_ref() == Some(&text) && (disks.is_none() || vm.recorded_disks == disks)
            }),
            Effect::Other(vm) => self.invalidate_unless(vm, |_| false),
            Effect::Reading(vm) => vm,
        };
        let reading = self.stale.contains_key(&vm);
        self.entries.entry(task.clone()).and_modify(|task| task.effect = reading.then_some(Effect::Reading(vm)));
        !reading
    }

    fn invalidate_unless(&mut self, vm: MoRef, current: impl Fn(&Vm) -> bool) -> MoRef {
        if !matches!(self.entries.get(&vm).map(|entry| &entry.facts), Some(Facts::Vm(facts)) if current(&facts.vm)) {
            self.invalidate(&vm);
        }
        vm
    }
}
