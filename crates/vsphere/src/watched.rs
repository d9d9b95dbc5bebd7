//! A value that tasks can wait on.
//!
//! `tokio::sync::watch` would do, but it wakes its waiters in a random order, so a seeded run could not be replayed.

use parking_lot::{Mutex, MutexGuard};
use tokio::sync::Notify;

#[derive(Default)]
pub(crate) struct Watched<T> {
    value: Mutex<T>,
    changed: Notify,
}

impl<T> Watched<T> {
    /// For reading, and for changes that nobody waits for.
    pub fn lock(&self) -> MutexGuard<'_, T> {
        self.value.lock()
    }

    pub fn update<R>(&self, change: impl FnOnce(&mut T) -> R) -> R {
        let result = change(&mut self.value.lock());
        self.changed.notify_waiters();
        result
    }

    /// Resolves as soon as `ready` gives something.
    pub async fn until<R>(&self, ready: impl Fn(&T) -> Option<R>) -> R {
        loop {
            let changed = self.changed.notified();
            if let Some(result) = ready(&self.value.lock()) {
                return result;
            }
            changed.await;
        }
    }
}
