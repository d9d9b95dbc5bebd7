//! Watching VMs and tasks through the mirror.

use std::sync::Arc;

use crate::{
    MoRef, Result, Session, Task, TaskState, Vm,
    mirror::{Seen, facts::Facts},
};

impl Session {
    /// Watches a VM for `user`. Only the first look costs calls. `None` means that vCenter says it does not exist.
    pub async fn vm(&self, user: &str, vm: &MoRef) -> Result<Option<Arc<Vm>>> {
        vm.expect_kind("VirtualMachine", "vmRef")?;
        Ok(match self.mirror.watch(user, vm).await? {
            Some(Seen::Vm(vm)) => Some(vm),
            _ => None,
        })
    }

    /// Watches a task for `user`, as [`Session::vm`] does a VM.
    ///
    /// When a task from [`Session::start`] shows as ended, the mirror already shows what it did to its VM.
    /// The VM that a clone made is then watched for the same user.
    pub async fn task(&self, user: &str, task: &MoRef) -> Result<Option<Task>> {
        task.expect_kind("Task", "taskRef")?;
        let seen = self.mirror.watch(user, task).await?;
        if self.mirror.take_clone_failure() {
            self.forget_lookups();
        }
        Ok(match seen {
            Some(Seen::Task(Task { state: TaskState::Failed(fault), description_id })) => {
                Some(Task { state: TaskState::Failed(self.client.name_denied_object(fault).await), description_id })
            }
            Some(Seen::Task(task)) => Some(task),
            _ => None,
        })
    }

    pub fn unwatch(&self, user: &str, moref: &MoRef) {
        self.mirror.update(|state| state.unwatch(user, moref));
    }

    /// Asks vCenter now. If the VM is watched, the mirror shows nothing older afterwards.
    pub async fn read_vm(&self, vm: &MoRef) -> Result<Option<Arc<Vm>>> {
        vm.expect_kind("VirtualMachine", "vmRef")?;
        match self.mirror.refresh(vm).await? {
            Facts::Vm(facts) => Ok(Some(facts.vm)),
            Facts::Failed(error) => Err(error),
            _ => Ok(None),
        }
    }
}
