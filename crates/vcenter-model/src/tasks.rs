//! The life of a task: it runs for a while, takes effect at its end, and is remembered for some minutes.

use std::time::Duration;

use capv_vsphere::MoRef;
use tokio::time::Instant;

use crate::{
    event::{Change, Operation},
    fault::{Fault, Result},
    settings::TaskFault,
    state::{State, Task},
    vm::Vm,
};

/// How long vCenter remembers a task that has ended.
const RECENT: Duration = Duration::from_secs(600);

impl State {
    /// Starts a task on `entity` that changes or makes `vm`. `effect` runs at its end, unless a fault prevents that.
    pub fn start_task(
        &mut self,
        who: &str,
        operation: Operation,
        entity: MoRef,
        vm: Vm,
        effect: impl FnOnce(&mut Self, &str) -> Result<()> + Send + 'static,
    ) -> MoRef {
        let (task, now) = (self.new_moref("Task", "task"), Instant::now());
        let lacks_space = operation == Operation::Clone && self.is_datastore_full;
        let ends = if lacks_space {
            now + self.duration(|settings| &settings.task_time)
        } else if operation == Operation::Clone {
            now + self.duration(|settings| &settings.clone_time)
        } else {
            // The tasks of one VM run one after another.
            let queued = self.tasks.values().filter(|task| task.entity == entity).map(|task| task.ends);
            queued.fold(now, Instant::max) + self.duration(|settings| &settings.task_time)
        };
        self.tasks.insert(task.clone(), Task { operation, entity, ends, outcome: None });
        self.record(who, Change::Requested(operation), Some(vm.clone()));
        let (who, fault, moref) = (who.to_owned(), self.task_fault(operation), task.clone());
        self.after(ends - now, move |state| {
            let outcome = match fault {
                _ if lacks_space => Err(Fault::new("NoDiskSpace", "Insufficient disk space on the datastore.")),
                None | Some(TaskFault::Forgotten { takes_effect: true }) => effect(state, &who),
                Some(_) => Err(Fault::new("SystemError", "A general system error occurred.")),
            };
            if outcome.is_err() && operation == Operation::Clone {
                // It is there if it was listed early.
                state.take_vm(&vm.moref);
            }
            let vm = state.vms.get(&vm.moref).cloned().unwrap_or(vm);
            if let Some(TaskFault::Forgotten { .. }) = fault {
                state.forget_task(&moref);
                return state.record(&who, Change::Forgotten(operation), Some(vm));
            }
            let result = (operation == Operation::Clone).then(|| vm.moref.clone());
            if let Err(fault) = &outcome {
                state.record(&who, Change::Failed(operation, fault.kind), Some(vm));
            }
            state.end_task(moref, outcome.map(|()| result));
        });
        task
    }

    fn end_task(&mut self, task: MoRef, outcome: Result<Option<MoRef>>) {
        self.touch(&task);
        self.tasks.entry(task.clone()).and_modify(|task| task.outcome = Some(outcome));
        self.after(RECENT, move |state| state.forget_task(&task));
    }

    fn task_fault(&mut self, operation: Operation) -> Option<TaskFault> {
        if let Some(index) = self.task_faults.iter().position(|(wanted, _)| *wanted == operation) {
            return Some(self.task_faults.remove(index).1);
        }
        if self.chance(self.settings.faults.failed_task) {
            return Some(TaskFault::Fails);
        }
        let forgotten = self.chance(self.settings.faults.forgotten_task);
        forgotten.then(|| TaskFault::Forgotten { takes_effect: self.random.bool() })
    }
}
