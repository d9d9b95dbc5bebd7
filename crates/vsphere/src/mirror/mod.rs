//! The mirror of the VMs and tasks that users watch.
//!
//! An object's first state comes from a read, batched with others. It then joins a `ListView`, and one
//! `WaitForUpdatesEx` keeps it current. Whatever the stream leaves unclear is read again. `state` decides all of
//! that without I/O, `facts` decodes, and `stream` makes the calls.

pub(crate) mod facts;
mod state;
mod stream;

use std::sync::Arc;

use tokio::time::timeout;

use state::State;
pub(crate) use state::{Effect, Seen};

use crate::{
    MoRef, Result, Task, TaskState, TransportError, client::Client, context::INTERNAL, server::Slot, watched::Watched,
};
use facts::Facts;

pub(crate) struct Mirror {
    client: Arc<Client>,
    state: Watched<State>,
}

/// Ends the client's own watch of a task, also when the caller gives up waiting.
struct InternalWatch<'a> {
    mirror: &'a Mirror,
    task: &'a MoRef,
}

impl Drop for InternalWatch<'_> {
    fn drop(&mut self) {
        self.mirror.update(|state| state.unwatch(INTERNAL, self.task));
    }
}

impl Mirror {
    pub fn new(client: Arc<Client>) -> Arc<Self> {
        Arc::new(Self { client, state: Watched::default() })
    }

    /// Changes the state, then wakes users and frees slots outside the lock.
    pub fn update<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let (result, (woken, freed)) = self.state.update(|state| (change(state), state.settle()));
        drop(freed);
        self.client.connection.context.wake(woken);
        result
    }

    /// Watches the object for `user`, and waits until its state is known. `None` if it does not exist.
    pub async fn watch(self: &Arc<Self>, user: &str, moref: &MoRef) -> Result<Option<Seen>> {
        self.update(|state| state.watch(user, moref));
        self.start_stream();
        self.await_answer(|state| state.answer(moref), 2).await
    }

    /// Reads the object now, and takes the result in if it is watched.
    pub async fn refresh(&self, moref: &MoRef) -> Result<Facts> {
        let began = self.state.lock().tick();
        let facts = self.read_one(moref).await?;
        self.update(|state| state.read(moref, facts.clone(), began));
        Ok(facts)
    }

    /// Follows a task that has just been started, and frees `slot` when it ends.
    pub fn follow_task(self: &Arc<Self>, user: &str, task: &MoRef, slot: Option<Slot>, effect: Option<Effect>) {
        self.update(|state| state.started(user, task, slot, effect));
        self.start_stream();
    }

    /// Follows a task that has just been started and holds no slot, until it ends. `None` if vCenter has forgotten it.
    pub async fn await_task(self: &Arc<Self>, task: &MoRef, effect: Option<Effect>) -> Result<Option<Task>> {
        self.follow_task(INTERNAL, task, None, effect);
        let _watch = InternalWatch { mirror: self, task };
        let ended = |state: &State| match state.answer(task)? {
            Ok(Some(Seen::Task(task))) if task.state == TaskState::Running => None,
            Ok(Some(Seen::Task(task))) => Some(Ok(Some(task))),
            other => Some(other.map(|_| None)),
        };
        self.await_answer(ended, 4).await
    }

    /// Whether a clone has failed since this was last asked.
    pub fn take_clone_failure(&self) -> bool {
        self.state.lock().take_clone_failure()
    }

    /// A search has just found these VMs, so any of them that the mirror takes for gone is read again.
    pub fn note_found(&self, vms: &[MoRef]) {
        if !vms.is_empty() {
            self.update(|state| vms.iter().for_each(|vm| state.note_found(vm)));
        }
    }

    /// Waits for at most `timeouts` times the deadline of a call, and not through an outage.
    async fn await_answer<T>(&self, ready: impl Fn(&State) -> Option<Result<T>>, timeouts: u32) -> Result<T> {
        self.client.check()?;
        let connection = &self.client.connection;
        tokio::select! {
            biased;
            answer = timeout(self.client.timeout() * timeouts, self.state.until(ready)) => {
                answer.unwrap_or_else(|_| Err(connection.error(TransportError::TimedOut { sent: false })))
            }
            error = connection.until_down() => Err(error),
        }
    }

    fn start_stream(self: &Arc<Self>) {
        if self.state.lock().claim_stream() {
            let mirror = self.clone();
            self.client.connection.context.spawn(async move {
                tokio::select! {
                    biased;
                    () = mirror.state.until(|state| state.is_closed().then_some(())) => {}
                    () = mirror.keep_streaming() => {}
                }
            });
        }
    }
}
