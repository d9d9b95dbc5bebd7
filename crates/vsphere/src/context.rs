//! What all logins share: the options, the observer and the background tasks.

use std::{sync::Arc, time::Duration};

use backon::{BackoffBuilder, ExponentialBuilder};
use parking_lot::Mutex;
use tokio::{runtime::Handle, task::JoinSet};

use crate::Error;

#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// The deadline of one call.
    pub call_timeout: Duration,
    /// How many tasks may run at once on one vCenter. 0 means no limit.
    pub task_limit: usize,
}

impl Default for Options {
    fn default() -> Self {
        Self { call_timeout: Duration::from_secs(30), task_limit: 20 }
    }
}

/// Told what happens. Methods must return at once.
pub trait Observer: Send + Sync + 'static {
    /// Something that `user` watches or waits for has changed.
    fn changed(&self, user: &str);
    /// A call has ended. `method` comes from a small fixed set.
    fn call(&self, server: &str, method: &str, failure: Option<&Error>, took: Duration);
    /// The number of our tasks that are running has changed, or that of the users who wait for a slot. The first includes
    /// any that have run too long to count against the limit.
    fn tasks(&self, server: &str, running: usize, waiting: usize);
}

pub(crate) type User = Arc<str>;

/// The user behind the client's own watches, who is never woken.
pub(crate) const INTERNAL: &str = "";

pub(crate) struct Context {
    pub options: Options,
    pub observer: Arc<dyn Observer>,
    tasks: Mutex<Option<JoinSet<()>>>,
}

impl Context {
    pub fn new(options: Options, observer: Arc<dyn Observer>) -> Arc<Self> {
        Arc::new(Self { options, observer, tasks: Mutex::new(Some(JoinSet::new())) })
    }

    pub fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        let Ok(runtime) = Handle::try_current() else { return };
        let mut tasks = self.tasks.lock();
        if let Some(tasks) = tasks.as_mut() {
            while tasks.try_join_next().is_some() {}
            tasks.spawn_on(task, &runtime);
        }
    }

    /// Aborts every background task and refuses new ones.
    pub fn stop(&self) {
        let tasks = self.tasks.lock().take();
        drop(tasks);
    }

    pub fn wake(&self, users: impl IntoIterator<Item = User>) {
        for user in users.into_iter().filter(|user| &**user != INTERNAL) {
            self.observer.changed(&user);
        }
    }
}

/// The pauses between attempts that keep failing. It never ends.
pub(crate) fn retry_delays() -> impl Iterator<Item = Duration> {
    let builder = ExponentialBuilder::new().with_min_delay(Duration::from_millis(250));
    builder.with_max_delay(Duration::from_secs(15)).without_max_times().build()
}
