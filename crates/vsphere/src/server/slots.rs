//! The limit on running tasks, and the queue for it.
//!
//! A free slot goes to the waiting tenant that has the fewest, and among equals round robin. Within a tenant,
//! deletions go first. Two rules keep stuck tasks from stopping others: see [`SLOW_TASK`] and [`LONGEST_TASK`].

#[cfg(test)]
mod tests;

use std::{
    collections::{BTreeMap, VecDeque},
    sync::Arc,
    time::Duration,
};

use parking_lot::Mutex;
use tokio::time::{Instant, sleep_until};

use crate::{
    Error, Result,
    context::{Context, User},
};

/// A reservation that is not used passes to the next in the queue after this long.
const RESERVATION: Duration = Duration::from_secs(5);
/// Tasks older than this do not count against a tenant that has no slot for the same [`Purpose`]. So whatever fills
/// the slots, each tenant can soon run one deletion and one other task, on a spare slot beyond the limit.
const SLOW_TASK: Duration = Duration::from_secs(60);
/// A task gives up its slot after this long, or a few that never end would stop all work on the vCenter.
const LONGEST_TASK: Duration = Duration::from_secs(600);

/// Few, so that the limit still means something when many tenants have clones that are merely slow.
fn spare_slots(limit: usize) -> usize {
    (limit / 4).max(2)
}

/// Who wants a slot, and what for.
#[derive(Clone, Copy)]
pub struct Claim<'a> {
    pub tenant: &'a Arc<str>,
    pub user: &'a str,
    pub purpose: Purpose,
}

/// In order of precedence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Purpose {
    Deletion,
    Other,
}

pub struct Slots {
    server: String,
    context: Arc<Context>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// Our tasks that have not ended, whether or not they still count against the limit.
    running: usize,
    /// The tasks that count, by the ID of their [`Slot`].
    counted: BTreeMap<u64, Counted>,
    reserved: BTreeMap<User, Lease>,
    /// The tenant that was served last is at the back. None is empty.
    queues: VecDeque<Queue>,
    last_id: u64,
    /// When the earliest timer will fire.
    timer: Option<Instant>,
}

struct Lease {
    tenant: Arc<str>,
    purpose: Purpose,
    began: Instant,
    /// Of a reservation: it has a [`Hold`].
    is_held: bool,
}

impl Lease {
    fn new(tenant: &Arc<str>, purpose: Purpose) -> Self {
        Self { tenant: tenant.clone(), purpose, began: Instant::now(), is_held: false }
    }
}

struct Counted {
    user: User,
    lease: Lease,
    /// The slot becomes the user's reservation when the task ends.
    continues: bool,
}

struct Queue {
    tenant: Arc<str>,
    /// In order of arrival.
    waiting: Vec<(User, Purpose)>,
}

/// Held for as long as a task runs.
pub struct Slot {
    slots: Arc<Slots>,
    id: u64,
}

impl Slot {
    /// Has the slot reserved for its user once the task has ended, since another will follow.
    pub fn keep_for_next_task(&self) {
        self.slots.state.lock().counted.entry(self.id).and_modify(|task| task.continues = true);
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        self.slots.update(|state| {
            state.running -= 1;
            if let Some(task) = state.counted.remove(&self.id).filter(|task| task.continues) {
                state.reserve(task.user, &task.lease.tenant, task.lease.purpose);
            }
        });
    }
}

/// Keeps a reservation from lapsing while its user makes the calls that lead up to the task. When those are slow,
/// every user would otherwise lose its slot just before using it, and make them all again.
pub struct Hold {
    slots: Arc<Slots>,
    user: User,
}

impl Drop for Hold {
    fn drop(&mut self) {
        self.slots.update(|state| {
            if let Some(lease) = state.reserved.get_mut(&self.user) {
                *lease = Lease::new(&lease.tenant, lease.purpose);
            }
        });
    }
}

impl State {
    /// How many tasks run, and how many users wait.
    fn load(&self) -> (usize, usize) {
        (self.running, self.queues.iter().map(|queue| queue.waiting.len()).sum())
    }

    fn leases(&self) -> impl Iterator<Item = &Lease> {
        self.counted.values().map(|task| &task.lease).chain(self.reserved.values())
    }

    fn reserve(&mut self, user: User, tenant: &Arc<str>, purpose: Purpose) {
        self.dequeue(&user);
        self.reserved.insert(user, Lease::new(tenant, purpose));
    }

    /// A user who is queued already keeps its place.
    fn enqueue(&mut self, Claim { tenant, user, purpose }: Claim) {
        let Some(queue) = self.queues.iter_mut().find(|queue| queue.tenant == *tenant) else {
            return self.queues.push_back(Queue { tenant: tenant.clone(), waiting: vec![(user.into(), purpose)] });
        };
        match queue.waiting.iter_mut().find(|(waiting, _)| &**waiting == user) {
            Some(place) => place.1 = purpose,
            None => queue.waiting.push((user.into(), purpose)),
        }
    }

    fn dequeue(&mut self, user: &str) {
        self.queues.retain_mut(|queue| {
            queue.waiting.retain(|(waiting, _)| &**waiting != user);
            !queue.waiting.is_empty()
        });
    }

    fn has_free_slot(&self, limit: usize) -> bool {
        limit == 0 || self.counted.len() + self.reserved.len() < limit
    }

    fn has_spare_slot(&self, limit: usize) -> bool {
        let now = Instant::now();
        self.counted.len() + self.reserved.len() < limit.saturating_add(spare_slots(limit))
            && self.leases().filter(|lease| now < lease.began + SLOW_TASK).count() < limit
    }

    fn has_slot_for(&self, tenant: &Arc<str>, purpose: Purpose, limit: usize) -> bool {
        let has_one = || self.leases().any(|lease| lease.tenant == *tenant && lease.purpose == purpose);
        self.has_free_slot(limit) || self.has_spare_slot(limit) && !has_one()
    }

    /// Gives a reservation to whoever is next, and returns that user.
    fn serve_next(&mut self, limit: usize) -> Option<User> {
        if !self.has_free_slot(limit) && !self.has_spare_slot(limit) {
            return None;
        }
        let candidates = self.queues.iter().enumerate().filter_map(|(index, queue)| {
            let purposes = [Purpose::Deletion, Purpose::Other].into_iter();
            let mut possible = purposes.filter(|purpose| self.has_slot_for(&queue.tenant, *purpose, limit));
            let next = possible.find_map(|purpose| queue.waiting.iter().find(|(_, its)| *its == purpose))?;
            Some((self.leases().filter(|lease| lease.tenant == queue.tenant).count(), index, next))
        });
        let (_, index, next) = candidates.min()?;
        let (user, purpose) = next.clone();
        let queue = self.queues.remove(index)?;
        let tenant = queue.tenant.clone();
        self.queues.push_back(queue);
        self.reserve(user.clone(), &tenant, purpose);
        Some(user)
    }

    /// When the passing of time alone may next free a slot.
    fn next_deadline(&self) -> Option<Instant> {
        let now = Instant::now();
        let tasks = self.counted.values().map(|task| match task.lease.began {
            began if now < began + SLOW_TASK => began + SLOW_TASK,
            began => began + LONGEST_TASK,
        });
        tasks.chain(self.reserved.values().filter(|lease| !lease.is_held).map(|lease| lease.began + RESERVATION)).min()
    }
}

impl Slots {
    pub fn new(server: &str, context: &Arc<Context>) -> Arc<Self> {
        Arc::new(Self { server: server.into(), context: context.clone(), state: Mutex::default() })
    }

    pub fn reserve(self: &Arc<Self>, claim: Claim) -> Result<()> {
        self.update(|state| self.admit(state, claim))
    }

    pub fn hold(self: &Arc<Self>, user: &str) -> Hold {
        self.state.lock().reserved.get_mut(user).into_iter().for_each(|lease| lease.is_held = true);
        Hold { slots: self.clone(), user: user.into() }
    }

    pub fn take(self: &Arc<Self>, claim: Claim) -> Result<Slot> {
        self.update(|state| {
            self.admit(state, claim)?;
            state.reserved.remove(claim.user);
            state.running += 1;
            state.last_id += 1;
            let lease = Lease::new(claim.tenant, claim.purpose);
            state.counted.insert(state.last_id, Counted { user: claim.user.into(), lease, continues: false });
            Ok(Slot { slots: self.clone(), id: state.last_id })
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
            state.counted.values_mut().filter(|task| &*task.user == user).for_each(|task| task.continues = false);
            state.dequeue(user);
        });
    }

    fn admit(&self, state: &mut State, claim: Claim) -> Result<()> {
        if state.reserved.contains_key(claim.user) {
            return Ok(());
        }
        if state.has_slot_for(claim.tenant, claim.purpose, self.context.options.task_limit) {
            state.reserve(claim.user.into(), claim.tenant, claim.purpose);
            return Ok(());
        }
        state.enqueue(claim);
        Err(Error::Busy)
    }

    /// Ends the leases that have expired and serves the queue, so that no slot is free while somebody waits.
    fn promote(&self, state: &mut State, woken: &mut Vec<User>) {
        let now = Instant::now();
        state.reserved.retain(|_, lease| lease.is_held || now < lease.began + RESERVATION);
        for (_, task) in state.counted.extract_if(.., |_, task| task.lease.began + LONGEST_TASK <= now) {
            tracing::warn!(
                server = self.server,
                object = &*task.user,
                "a vCenter task has run for more than {} minutes, and no longer counts against the task limit",
                LONGEST_TASK.as_secs() / 60
            );
        }
        woken.extend(std::iter::from_fn(|| state.serve_next(self.context.options.task_limit)));
    }

    fn update<T>(self: &Arc<Self>, change: impl FnOnce(&mut State) -> T) -> T {
        let mut woken = Vec::new();
        let mut state = self.state.lock();
        let before = state.load();
        self.promote(&mut state, &mut woken);
        let result = change(&mut state);
        self.promote(&mut state, &mut woken);
        let (running, waiting) = state.load();
        if (running, waiting) != before {
            // Under the lock, or an older count could be reported last.
            self.context.observer.tasks(&self.server, running, waiting);
        }
        let next_expiry = state.next_deadline().filter(|_| !state.queues.is_empty());
        let new_timer = next_expiry.filter(|expiry| state.timer.is_none_or(|timer| *expiry < timer));
        state.timer = new_timer.or(state.timer);
        drop(state);
        if let Some(at) = new_timer {
            self.update_at(at);
        }
        self.context.wake(woken);
        result
    }

    /// An expired lease must pass on even if nothing else happens.
    fn update_at(self: &Arc<Self>, at: Instant) {
        let slots = self.clone();
        self.context.spawn(async move {
            sleep_until(at).await;
            slots.update(|state| state.timer.take_if(|timer| *timer == at));
        });
    }
}
