//! The limit on running tasks, and the queue for it.

use std::{
    collections::{HashMap, HashSet, VecDeque},
    sync::Arc,
    time::Duration,
};

use parking_lot::Mutex;
use tokio::time::{Instant, sleep};

use crate::{
    Error, Result,
    hub::{Hub, User},
};

/// A reservation that is not used passes to the next in the queue after this long.
const RESERVATION: Duration = Duration::from_secs(5);

pub struct Slots {
    server: String,
    hub: Arc<Hub>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    running: usize,
    reserved: HashMap<User, Instant>,
    queue: VecDeque<User>,
    /// Those whose slot becomes their reservation when their task ends.
    continuing: HashSet<User>,
    sweeping: bool,
}

/// Held for as long as a task runs.
pub struct Slot {
    slots: Arc<Slots>,
    user: User,
}

impl Slot {
    /// Has the slot reserved for its user once the task has ended, since another will follow.
    pub fn keep_for_next_task(&self) {
        self.slots.state.lock().continuing.insert(self.user.clone());
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        self.slots.update(|state| {
            state.running -= 1;
            state.reserved.extend(state.continuing.take(&self.user).map(|user| (user, Instant::now())));
        });
    }
}

impl Slots {
    pub fn new(server: &str, hub: &Arc<Hub>) -> Arc<Self> {
        Arc::new(Self { server: server.into(), hub: hub.clone(), state: Mutex::default() })
    }

    pub fn reserve(self: &Arc<Self>, user: &str) -> Result<()> {
        self.update(|state| self.admit(state, user))
    }

    pub fn take(self: &Arc<Self>, user: &str) -> Result<Slot> {
        self.update(|state| {
            self.admit(state, user)?;
            state.reserved.remove(user);
            state.running += 1;
            Ok(Slot { slots: self.clone(), user: user.into() })
        })
    }

    /// Gives up a reservation.
    pub fn decline(self: &Arc<Self>, user: &str) {
        self.update(|state| state.reserved.remove(user));
    }

    /// Gives up a reservation or a place in the queue.
    pub fn leave(self: &Arc<Self>, user: &str) {
        self.update(|state| {
            state.reserved.remove(user);
            state.continuing.remove(user);
            state.queue.retain(|queued| &**queued != user);
        });
    }

    fn has_room(&self, state: &State) -> bool {
        let limit = self.hub.options.task_limit;
        limit == 0 || state.running + state.reserved.len() < limit
    }

    fn admit(&self, state: &mut State, user: &str) -> Result<()> {
        if state.reserved.contains_key(user) {
            return Ok(());
        }
        if self.has_room(state) {
            state.reserved.insert(user.into(), Instant::now());
            return Ok(());
        }
        if !state.queue.iter().any(|queued| &**queued == user) {
            state.queue.push_back(user.into());
        }
        Err(Error::Busy)
    }

    /// Hands free slots to the queue, so that there is never room while somebody waits.
    fn promote(&self, state: &mut State, woken: &mut Vec<User>) {
        state.reserved.retain(|_, since| since.elapsed() < RESERVATION);
        while self.has_room(state) {
            let Some(user) = state.queue.pop_front() else { break };
            state.reserved.insert(user.clone(), Instant::now());
            woken.push(user);
        }
    }

    /// Lets lapsed reservations pass on even if nothing else happens.
    fn sweep_soon(self: &Arc<Self>) {
        let slots = self.clone();
        self.hub.spawn(async move {
            sleep(RESERVATION / 5).await;
            slots.update(|state| state.sweeping = false);
        });
    }

    fn update<T>(self: &Arc<Self>, change: impl FnOnce(&mut State) -> T) -> T {
        let mut woken = Vec::new();
        let mut state = self.state.lock();
        let before = state.running;
        self.promote(&mut state, &mut woken);
        let result = change(&mut state);
        self.promote(&mut state, &mut woken);
        if state.running != before {
            // Under the lock, or an older count could be reported last.
            self.hub.observer.tasks(&self.server, state.running);
        }
        let sweep = !state.sweeping && !state.queue.is_empty() && !state.reserved.is_empty();
        state.sweeping |= sweep;
        drop(state);
        if sweep {
            self.sweep_soon();
        }
        self.hub.wake(woken);
        result
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Observer, Options};

    #[derive(Default)]
    struct Woken(Mutex<Vec<String>>);

    impl Observer for Woken {
        fn changed(&self, user: &str) {
            self.0.lock().push(user.to_owned());
        }

        fn call(&self, _: &str, _: &str, _: bool, _: Duration) {}

        fn tasks(&self, _: &str, _: usize) {}
    }

    #[tokio::test(start_paused = true)]
    async fn a_user_whose_reservation_lapsed_is_still_woken_in_its_turn() {
        let woken = Arc::new(Woken::default());
        let slots = Slots::new("vc", &Hub::new(Options { task_limit: 1, ..Options::default() }, woken.clone()));
        slots.reserve("slow").unwrap();
        sleep(RESERVATION * 2).await;
        let running = slots.take("quick").unwrap();
        assert!(matches!(slots.take("slow"), Err(Error::Busy)));
        slots.decline("slow");
        drop(running);
        assert_eq!(*woken.0.lock(), ["slow"]);
    }

    #[tokio::test(start_paused = true)]
    async fn a_kept_slot_passes_on_once_its_user_declines_leaves_or_dawdles() {
        for how in ["declines", "leaves", "dawdles"] {
            let woken = Arc::new(Woken::default());
            let slots = Slots::new("vc", &Hub::new(Options { task_limit: 1, ..Options::default() }, woken.clone()));
            let first = slots.take("begun").unwrap();
            assert_eq!(slots.reserve("next"), Err(Error::Busy));
            first.keep_for_next_task();
            drop(first);
            let second = slots.take("begun").unwrap();
            second.keep_for_next_task();
            assert!(woken.0.lock().is_empty());

            if how == "leaves" {
                slots.leave("begun");
            }
            drop(second);
            match how {
                "declines" => slots.decline("begun"),
                "dawdles" => sleep(RESERVATION * 3 / 2).await,
                _ => {}
            }
            assert_eq!(*woken.0.lock(), ["next"], "{how}");
        }
    }
}
