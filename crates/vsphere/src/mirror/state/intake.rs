//! What the stream asks of the state and tells it: its life cycle, its work lists, and the results of its calls.

use std::mem::take;

use tokio::time::Instant;

use super::{State, Status};
use crate::{Error, MoRef, mirror::facts::Facts, wire::xml::Node};

/// How often an object that exists may drop out of the view in a row before we stop adding it.
const REJOINS: u8 = 3;

impl State {
    /// True once, for whoever should start the stream.
    pub fn claim_stream(&mut self) -> bool {
        let first = self.status == Status::Unstarted;
        if first {
            self.status = Status::Connecting;
        }
        first
    }

    pub fn is_closed(&self) -> bool {
        self.status == Status::Closed
    }

    pub fn close(&mut self) {
        let freed = self.entries.values_mut().filter_map(|entry| entry.slot.take()).collect();
        *self = Self { status: Status::Closed, freed, ..Self::default() };
    }

    /// The view is lost. With an error, users are told; without, they wait for the next one.
    pub fn interrupted(&mut self, error: Option<Error>) {
        if self.is_closed() {
            return;
        }
        if let Some(error) = &error {
            if !std::mem::replace(&mut self.reported_down, true) {
                self.woken.extend(self.watches.keys().cloned());
            }
            // Other logins may be fine, and must not wait for tasks whose end this one cannot see.
            if !matches!(error, Error::Unreachable { .. }) {
                self.freed.extend(self.entries.values_mut().filter_map(|entry| entry.slot.take()));
            }
        }
        self.status = error.map_or(Status::Connecting, Status::Down);
    }

    /// There is a new, empty view. If it replaces another, anything may have changed in between.
    pub fn connected(&mut self, replacing: bool) {
        if self.is_closed() {
            return;
        }
        self.status = Status::Up;
        self.to_remove.clear();
        self.unreported.clear();
        if take(&mut self.reported_down) {
            self.woken.extend(self.watches.keys().cloned());
        }
        if replacing {
            let mut unsure = Vec::new();
            for (moref, entry) in &mut self.entries {
                (entry.member, entry.left, entry.rejoins) = (false, false, 0);
                if !matches!(&entry.facts, Facts::Task(task) if task.has_ended()) {
                    unsure.push(moref.clone());
                }
            }
            unsure.iter().for_each(|moref| self.invalidate(moref));
        }
    }

    pub fn stale_count(&self) -> usize {
        self.stale.len()
    }

    /// The objects to read next, the longest stale first, and the tick at which that read begins.
    pub fn next_read(&mut self, limit: usize) -> (Vec<MoRef>, u64) {
        let mut stale: Vec<_> = self.stale.iter().collect();
        stale.sort_unstable_by_key(|(_, since)| **since);
        (stale.into_iter().take(limit).map(|(moref, _)| moref.clone()).collect(), self.tick())
    }

    pub fn has_additions(&self) -> bool {
        !self.to_add.is_empty()
    }

    pub fn has_removals(&self) -> bool {
        !self.to_remove.is_empty()
    }

    pub fn has_running_tasks(&self) -> bool {
        !self.running.is_empty()
    }

    /// What to add to the view, and what to remove.
    pub fn next_edit(&mut self) -> (Vec<MoRef>, Vec<MoRef>) {
        let add: Vec<MoRef> = take(&mut self.to_add).into_iter().collect();
        for moref in &add {
            if let Some(entry) = self.entries.get_mut(moref) {
                entry.rejoins = entry.rejoins.saturating_add(take(&mut entry.left).into());
                entry.member = true;
                self.unreported.insert(moref.clone(), None);
            }
        }
        (add, take(&mut self.to_remove).into_iter().collect())
    }

    /// vCenter has made the latest edit.
    pub fn edited(&mut self) {
        self.unreported.values_mut().for_each(|wait| *wait = wait.or(Some(self.wait)));
    }

    /// An object that vanishes between joining the view and the next update set neither enters nor leaves. So one
    /// that a whole wait has passed over is read again.
    pub fn next_wait(&mut self) {
        let passed_over = |_: &MoRef, added: &mut Option<u64>| added.is_some_and(|added| added < self.wait);
        let passed_over: Vec<_> = self.unreported.extract_if(.., passed_over).collect();
        passed_over.iter().for_each(|(moref, _)| self.invalidate(moref));
        self.wait += 1;
    }

    /// Takes the result of a read that began at tick `began`, unless something newer may have come in since.
    pub fn read(&mut self, moref: &MoRef, mut facts: Facts, began: u64) {
        let stale = self.stale.get(moref).copied();
        let Some(entry) = self.entries.get_mut(moref) else { return };
        let changed = entry.facts != facts;
        if stale.is_some_and(|since| since > began) || !changed && stale.is_none() {
            return;
        }
        // The read may be older than an update. And an object outside the view gets no updates, so it is marked stale
        // first, and only a read that begins after that counts.
        if changed && (entry.touched > began || stale.is_none() && !entry.facts.can_change()) {
            return self.invalidate(moref);
        }
        if entry.left && entry.rejoins >= REJOINS && facts.can_change() {
            entry.rejoins = 0;
            facts = Facts::Failed(Error::protocol(format!("it does not report changes of {moref}")).unsent());
        }
        if changed && entry.member {
            entry.ahead_of = self.wait;
        }
        entry.read_at = Some(Instant::now());
        self.accept(moref, facts);
    }

    /// The stream no longer reports the object. That alone does not prove it gone.
    pub fn left(&mut self, moref: &MoRef) {
        if let Some(entry) = self.entries.get_mut(moref).filter(|entry| entry.member) {
            entry.left = true;
            if !entry.destroying {
                self.invalidate(moref);
            }
        }
    }

    /// Takes one `ObjectUpdate`.
    pub fn streamed(&mut self, update: &Node) {
        let Some(moref) = update.moref_at("obj") else { return };
        self.unreported.remove(&moref);
        let Some(entry) = self.entries.get_mut(&moref).filter(|entry| entry.member) else { return };
        match update.text_at("kind") {
            "leave" => return self.left(&moref),
            "enter" => {
                (entry.left, entry.rejoins) = (false, 0);
                self.to_add.remove(&moref);
            }
            _ => {}
        }
        match entry.facts.after(&moref, update) {
            Some(facts) if facts == entry.facts && !self.stale.contains_key(&moref) => {}
            Some(facts) if entry.ahead_of != self.wait => match self.stale.get(&moref).copied() {
                // The object stays stale until a read agrees with this change.
                Some(_) => {
                    self.clock += 1;
                    (entry.facts, entry.touched) = (facts, self.clock);
                }
                None => self.accept(&moref, facts),
            },
            _ => self.invalidate(&moref),
        }
    }
}
