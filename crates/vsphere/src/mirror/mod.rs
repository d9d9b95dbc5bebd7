//! The mirror of the VMs and tasks that users watch.
//!
//! An object's first state comes from a read, batched with others. It then joins a `ListView`, and one
//! `WaitForUpdatesEx` keeps it current. Whatever the stream leaves in doubt is read again. `state` decides all of
//! that without I/O, `facts` decodes, and `stream` makes the calls.

pub(crate) mod facts;
mod state;
mod stream;

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::{sync::Notify, time::timeout};

pub(crate) use state::Effect;
use state::{Seen, State};

use crate::{Error, MoRef, Result, Session, Task, TaskState, Vm, hub::Hub, server::Slot, wire::http::SILENT};
use facts::Facts;

pub(crate) struct Mirror {
    hub: Arc<Hub>,
    state: Mutex<State>,
    changed: Notify,
}

impl Mirror {
    pub fn new(hub: &Arc<Hub>) -> Self {
        Self { hub: hub.clone(), state: Mutex::default(), changed: Notify::new() }
    }

    /// Changes the state, then wakes users and frees slots outside the lock.
    pub fn update<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let mut state = self.state.lock();
        let result = change(&mut state);
        let (woken, freed) = state.settle();
        drop(state);
        drop(freed);
        self.changed.notify_waiters();
        self.hub.wake(woken);
        result
    }

    async fn until<T>(&self, ready: impl Fn(&State) -> Option<T>) -> T {
        loop {
            let changed = self.changed.notified();
            if let Some(value) = ready(&self.state.lock()) {
                return value;
            }
            changed.await;
        }
    }
}

impl Session {
    /// Watches a VM for `user`. Only the first look costs calls. `None` means that vCenter says it does not exist.
    pub async fn vm(&self, user: &str, vm: &MoRef) -> Result<Option<Arc<Vm>>> {
        vm.expect_kind("VirtualMachine", "vmRef")?;
        Ok(match self.seen(user, vm).await? {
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
        let seen = self.seen(user, task).await?;
        if self.mirror.state.lock().take_clone_failure() {
            self.forget_lookups();
        }
        Ok(match seen {
            Some(Seen::Task(Task { state: TaskState::Failed(fault), description_id })) => {
                Some(Task { state: TaskState::Failed(self.name_denied(fault).await), description_id })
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
        let began = self.mirror.state.lock().tick();
        let facts = self.read_one(vm).await?;
        self.mirror.update(|state| state.read(vm, facts.clone(), began));
        match facts {
            Facts::Vm(facts) => Ok(Some(facts.vm)),
            Facts::Failed(error) => Err(error),
            _ => Ok(None),
        }
    }

    /// Follows a task that has just been started, which keeps `slot` until it ends.
    pub(crate) fn follow_task(&self, user: &str, task: &MoRef, slot: Option<Slot>, effect: Option<Effect>) {
        self.mirror.update(|state| state.started(user, task, slot, effect));
        self.start_stream();
    }

    /// Waits for a watched task to end. `None` if vCenter has forgotten it.
    pub(crate) async fn task_end(&self, task: &MoRef) -> Result<Option<Task>> {
        let ended = |state: &State| match state.answer(task)? {
            Ok(Some(Seen::Task(task))) if task.state == crate::TaskState::Running => None,
            Ok(Some(Seen::Task(task))) => Some(Ok(Some(task))),
            other => Some(other.map(|_| None)),
        };
        self.awaiting(ended, 4).await
    }

    async fn seen(&self, user: &str, moref: &MoRef) -> Result<Option<Seen>> {
        self.mirror.update(|state| state.watch(user, moref));
        self.start_stream();
        self.awaiting(|state| state.answer(moref), 2).await
    }

    async fn awaiting<T>(&self, ready: impl Fn(&State) -> Option<Result<T>>, timeouts: u32) -> Result<T> {
        self.check()?;
        tokio::select! {
            biased;
            answer = timeout(self.timeout() * timeouts, self.mirror.until(ready)) => {
                answer.unwrap_or_else(|_| Err(self.transport.unreachable(SILENT, false)))
            }
            error = self.server.until_down() => Err(error),
        }
    }

    fn start_stream(&self) {
        if self.mirror.state.lock().claim_stream() {
            let session = self.clone();
            self.server.hub.spawn(async move {
                let closed = session.mirror.until(|state| state.is_closed().then_some(()));
                tokio::select! {
                    biased;
                    () = closed => {}
                    () = Box::pin(session.keep_streaming()) => {}
                }
            });
        }
    }

    /// vCenter has just named these VMs, so any of them that the mirror takes for gone is back.
    pub(crate) fn sighted(&self, vms: &[MoRef]) {
        if !vms.is_empty() {
            self.mirror.update(|state| vms.iter().for_each(|vm| state.sighted(vm)));
        }
    }
}

fn is_transport(error: &Error) -> bool {
    !matches!(error, Error::Fault(_) | Error::Invalid { .. }) || crate::session::is_lapse(error)
}
