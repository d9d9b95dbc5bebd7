//! The mirror's bookkeeping: who watches what, what they are shown, and what is left to do. No I/O.

mod effect;
mod intake;
#[cfg(test)]
mod tests;

use std::{
    collections::{BTreeMap, BTreeSet},
    mem::take,
    sync::Arc,
    time::Duration,
};

use tokio::time::Instant;

pub(crate) use effect::Effect;

use super::facts::Facts;
use crate::{Error, MoRef, Result, Task, Vm, context::User, server::Slot};

/// An object that could not be read is tried again when asked for, at most this often.
const RETRY: Duration = Duration::from_millis(500);
/// A user counts towards the pace for this long after its last watch or change.
const ACTIVE: Duration = Duration::from_secs(3);
/// The longest pause after updates that were news to nobody, and the same while a task runs.
const AFTER_NOISE: Duration = Duration::from_secs(5);
const AFTER_NOISE_WITH_TASKS: Duration = Duration::from_millis(500);

/// What users are shown.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Seen {
    Vm(Arc<Vm>),
    Task(Task),
}

#[derive(Default, PartialEq)]
enum Status {
    #[default]
    Unstarted,
    /// Those who ask wait.
    Connecting,
    Up,
    Down(Error),
    Closed,
}

#[derive(Default)]
struct Entry {
    users: Vec<User>,
    facts: Facts,
    shown: Option<Result<Option<Seen>>>,
    /// The tick at which `facts` were last set.
    touched: u64,
    read_at: Option<Instant>,
    /// The wait that was under way when a read found a change, and whose updates may therefore be older.
    ahead_of: u64,
    /// It has been added to the view and not removed.
    member: bool,
    /// The stream has dropped it, or may have.
    left: bool,
    rejoins: u8,
    /// A task of ours is destroying it, and will tell how that went.
    destroying: bool,
    slot: Option<Slot>,
    effect: Option<Effect>,
}

#[derive(Default)]
pub(crate) struct State {
    status: Status,
    /// Users have been told of an outage, and must be woken when it ends.
    reported_down: bool,
    entries: BTreeMap<MoRef, Box<Entry>>,
    watches: BTreeMap<User, Vec<MoRef>>,
    /// To be read, each by a read that begins after the given tick.
    stale: BTreeMap<MoRef, u64>,
    to_add: BTreeSet<MoRef>,
    to_remove: BTreeSet<MoRef>,
    /// Added to the view and not reported since, each with the wait during which vCenter confirmed the addition.
    unreported: BTreeMap<MoRef, Option<u64>>,
    running: BTreeSet<MoRef>,
    /// Tasks that have ended but are still shown as running.
    ending: BTreeSet<MoRef>,
    active: BTreeMap<User, Instant>,
    /// When a user last began a watch or was shown a change.
    last_news: Option<Instant>,
    /// A clone has failed, perhaps on an object that a remembered lookup led to.
    clone_failed: bool,
    clock: u64,
    wait: u64,
    woken: BTreeSet<User>,
    freed: Vec<Slot>,
}

impl State {
    pub fn watch(&mut self, user: &str, moref: &MoRef) {
        if self.is_closed() {
            return;
        }
        let entry = self.entries.entry(moref.clone()).or_default();
        let read = match entry.facts {
            Facts::Unread => true,
            Facts::Failed(_) => entry.read_at.is_none_or(|at| at.elapsed() >= RETRY),
            _ => false,
        };
        if !entry.users.iter().any(|known| &**known == user) {
            let user = self.watches.get_key_value(user).map_or_else(|| user.into(), |(known, _)| known.clone());
            entry.users.push(user.clone());
            self.watches.entry(user.clone()).or_default().push(moref.clone());
            self.active.insert(user, Instant::now());
            self.last_news = Some(Instant::now());
        }
        if read && !self.stale.contains_key(moref) {
            self.invalidate(moref);
        }
    }

    /// A new task is known to be running, so nobody waits for a read of it.
    pub fn started(&mut self, user: &str, task: &MoRef, slot: Option<Slot>, effect: Option<Effect>) {
        if self.is_closed() {
            return self.freed.extend(slot);
        }
        if let Some(Effect::Destroy(vm)) = &effect {
            self.entries.entry(vm.clone()).and_modify(|vm| vm.destroying = true);
        }
        let entry = self.entries.entry(task.clone()).or_default();
        self.freed.extend(std::mem::replace(&mut entry.slot, slot));
        entry.effect = effect;
        if entry.facts == Facts::Unread {
            entry.facts = Facts::blank(task);
        }
        self.watch(user, task);
        self.apply_facts(task);
    }

    pub fn unwatch(&mut self, user: &str, moref: &MoRef) {
        if let Some(watches) = self.watches.get_mut(user) {
            watches.retain(|watched| watched != moref);
            if watches.is_empty() {
                self.watches.remove(user);
            }
        }
        if let Some(entry) = self.entries.get_mut(moref) {
            entry.users.retain(|known| &**known != user);
        }
        self.drop_if_unused(moref);
    }

    pub fn release(&mut self, user: &str) {
        for moref in self.watches.remove(user).unwrap_or_default() {
            self.unwatch(user, &moref);
        }
    }

    pub fn note_found(&mut self, vm: &MoRef) {
        if self.entries.get(vm).is_some_and(|entry| entry.facts == Facts::Gone) {
            self.invalidate(vm);
        }
    }

    /// `None` while there is nothing current to say.
    pub fn answer(&self, moref: &MoRef) -> Option<Result<Option<Seen>>> {
        match (&self.status, self.entries.get(moref)) {
            (Status::Down(error), _) => Some(Err(error.clone())),
            (Status::Closed, _) | (_, None) => Some(Err(Error::Closed)),
            (Status::Up, Some(entry)) if !self.stale.contains_key(moref) => entry.shown.clone(),
            _ => None,
        }
    }

    /// Has the object read again, and answers nobody about it until then.
    fn invalidate(&mut self, moref: &MoRef) {
        let now = self.tick();
        if let Some(entry) = self.entries.get_mut(moref) {
            // Its removal has not been sent, so the stream may go on reporting it, or may have dropped it meanwhile.
            if self.to_remove.remove(moref) {
                (entry.member, entry.left) = (true, true);
            }
            self.to_add.remove(moref);
            self.stale.insert(moref.clone(), now);
        }
    }

    /// Takes `facts` as the truth and the object as current.
    fn accept(&mut self, moref: &MoRef, facts: Facts) {
        let now = self.tick();
        let Some(entry) = self.entries.get_mut(moref) else { return };
        if entry.facts != facts {
            entry.facts = facts;
        }
        entry.touched = now;
        self.stale.remove(moref);
        self.apply_facts(moref);
    }

    /// Queues the object for adding to the view or removal from it, and shows its state.
    fn apply_facts(&mut self, moref: &MoRef) {
        let Some(entry) = self.entries.get_mut(moref) else { return };
        let live = entry.facts.can_change();
        if live && (entry.left || !entry.member) {
            self.to_add.insert(moref.clone());
        } else if !live {
            self.to_add.remove(moref);
            self.to_remove.extend(take(&mut entry.member).then(|| moref.clone()));
        }
        match (moref.kind == "Task", live) {
            (true, false) => {
                self.running.remove(moref);
                self.ending.insert(moref.clone());
            }
            (is_task, _) => {
                self.running.extend(is_task.then(|| moref.clone()));
                self.show(moref);
            }
        }
    }

    fn show(&mut self, moref: &MoRef) {
        let Some(entry) = self.entries.get_mut(moref) else { return };
        let now = match &entry.facts {
            Facts::Unread => return,
            Facts::Vm(facts) => Ok(Some(Seen::Vm(facts.vm.clone()))),
            Facts::Task(facts) => Ok(Some(Seen::Task(facts.task()))),
            Facts::Gone => Ok(None),
            Facts::Failed(error) => Err(error.clone()),
        };
        let changed = match (&entry.shown, &now) {
            (None, _) => false,
            (Some(Ok(Some(Seen::Task(before)))), Ok(Some(Seen::Task(now)))) => before.state != now.state,
            (Some(before), now) => before != now,
        };
        entry.shown = Some(now);
        if changed {
            self.last_news = Some(Instant::now());
            self.woken.extend(entry.users.iter().cloned());
            self.active.extend(entry.users.iter().map(|user| (user.clone(), Instant::now())));
        }
        if !entry.facts.can_change() {
            self.freed.extend(entry.slot.take());
            self.drop_if_unused(moref);
        }
    }

    /// A task of ours is followed to its end, even if no user watches it, because it holds a slot or has an effect to show.
    fn drop_if_unused(&mut self, moref: &MoRef) {
        let unused = |entry: &Entry| entry.users.is_empty() && entry.slot.is_none() && entry.effect.is_none();
        if self.entries.get(moref).is_some_and(|entry| unused(entry)) {
            self.to_remove.extend(self.entries.remove(moref).filter(|entry| entry.member).map(|_| moref.clone()));
            self.stale.remove(moref);
            self.to_add.remove(moref);
            self.running.remove(moref);
        }
    }

    pub fn take_clone_failure(&mut self) -> bool {
        take(&mut self.clone_failed)
    }

    pub fn tick(&mut self) -> u64 {
        self.clock += 1;
        self.clock
    }

    /// How long to let changes gather between calls: not at all for one busy user, longer for many. A task keeps its
    /// slot until its end is seen, so a longer pause would slow a burst of machines down.
    pub fn pace(&mut self) -> Duration {
        self.active.retain(|_, since| since.elapsed() < ACTIVE);
        let others = self.active.len().max(self.running.len()).saturating_sub(1);
        Duration::from_millis(20 * others.min(8) as u64)
    }

    /// How long to pause after a set of updates. Each Pod that starts or ends on a node changes its `guest.net`, so a
    /// fleet is never silent. News tends to follow news, so the pause is a tenth of the time since the last.
    pub fn pause(&mut self) -> Duration {
        let longest = if self.running.is_empty() { AFTER_NOISE } else { AFTER_NOISE_WITH_TASKS };
        let is_awaited = !self.stale.is_empty() || !self.unreported.is_empty();
        let calm = self.last_news.filter(|_| !is_awaited).map(|at| at.elapsed()).unwrap_or_default();
        self.pace().max(longest.min(calm / 10))
    }

    /// Whether the next updates may bring whole objects, which are far larger than changes.
    pub fn expects_entries(&self) -> bool {
        !self.unreported.is_empty() || !self.to_add.is_empty()
    }
}
