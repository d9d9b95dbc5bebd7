//! Machines whose clones fail for one cause, such as a full datastore, try in turn instead of each on its own. No I/O,
//! and no clock but `now`.
//!
//! One of them probes at a time. A probe that outlasts the failures shows the cure, and all go on.

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use capv_api::VSphereVM;
use capv_runtime::signals::Signals;
use capv_runtime::{Key, Object};
use capv_vsphere::Fault;
use parking_lot::Mutex;
use tokio::time::Instant;

const BETWEEN_PROBES: Duration = Duration::from_secs(21);
/// A probe counts as a success once it has run for twice as long as the last failure took, and this much more.
const MARGIN: Duration = Duration::from_secs(3);
/// How much sooner a group's turn comes than that of the group behind it. So a paused one holds nobody up.
const HEAD_START: Duration = Duration::from_millis(200);
const MOST_HEAD_STARTS: usize = 5;

#[derive(Debug, PartialEq)]
pub struct Cause {
    pub server: String,
    pub account: String,
    pub fault: Fault,
}

pub struct SharedFailures {
    signals: Signals,
    failures: Mutex<Vec<Failure>>,
}

struct Failure {
    cause: Cause,
    /// The one that has probed last is at the back. None is empty.
    groups: VecDeque<Group>,
    /// More than one machine has failed.
    is_shared: bool,
    last_attempt: Instant,
    time_to_fail: Duration,
    /// Those that may probe, and have not started yet.
    with_turn: BTreeSet<Key>,
    /// The machine whose clone runs.
    probe: Option<Key>,
}

/// Machines that ask for the same clone, so one that has not tried yet would fail too.
struct Group {
    sample: Arc<VSphereVM>,
    machines: BTreeSet<Key>,
}

impl Group {
    fn suits(&self, object: &VSphereVM) -> bool {
        self.sample.metadata.namespace == object.metadata.namespace && self.sample.spec.clone == object.spec.clone
    }
}

impl Failure {
    fn has(&self, key: &Key) -> bool {
        self.groups.iter().any(|group| group.machines.contains(key))
    }

    /// When the probe that runs will count as a success.
    fn cured_at(&self) -> Option<Instant> {
        self.probe.as_ref().map(|_| self.last_attempt + self.time_to_fail * 2 + MARGIN)
    }

    /// How long a machine of the group at `place` has to wait, unless it has or gets a turn.
    fn wait(&mut self, place: usize, key: Key, now: Instant) -> Option<Duration> {
        if self.with_turn.contains(&key) {
            return None;
        }
        let next_turn = self.last_attempt + BETWEEN_PROBES + HEAD_START * place.min(MOST_HEAD_STARTS) as u32;
        let probe_starts = Some(self.last_attempt + MARGIN).filter(|at| !self.with_turn.is_empty() && *at > now);
        let until = self.cured_at().or(probe_starts).unwrap_or(next_turn);
        if now < until {
            return Some(until - now);
        }
        self.with_turn.insert(key);
        self.last_attempt = now;
        let group = self.groups.remove(place);
        self.groups.extend(group);
        None
    }
}

fn topic(key: &Key) -> (&'static str, &Key) {
    ("shared failure", key)
}

fn remove(failures: &mut Vec<Failure>, key: &Key) {
    failures.retain_mut(|failure| {
        failure.probe.take_if(|probe| probe == key);
        failure.with_turn.remove(key);
        failure.groups.retain_mut(|group| {
            group.machines.remove(key);
            !group.machines.is_empty()
        });
        !failure.groups.is_empty()
    });
}

impl SharedFailures {
    pub fn new(signals: Signals) -> Self {
        Self { signals, failures: Mutex::default() }
    }

    /// What the object's clone has to wait for, and how long until it asks again.
    pub fn wait(&self, object: &VSphereVM, now: Instant) -> Option<(Fault, Duration)> {
        let mut failures = self.failures.lock();
        failures.retain(|failure| failure.cured_at().is_none_or(|at| now < at));
        let (place, failure) = (failures.iter_mut().filter(|failure| failure.is_shared))
            .find_map(|failure| Some((failure.groups.iter().position(|group| group.suits(object))?, failure)))?;
        failure.groups[place].machines.insert(object.key());
        let left = failure.wait(place, object.key(), now)?;
        Some((failure.cause.fault.clone(), left))
    }

    /// Whether the machine's last clone failed as another's did. The running pass is woken when it comes to that.
    pub fn is_shared(&self, key: &Key) -> bool {
        self.signals.depend_on(topic(key));
        self.failures.lock().iter().any(|failure| failure.is_shared && failure.has(key))
    }

    pub fn started(&self, key: &Key, now: Instant) {
        for failure in self.failures.lock().iter_mut() {
            if failure.with_turn.remove(key) {
                (failure.probe, failure.last_attempt) = (Some(key.clone()), now);
            }
        }
    }

    /// Only a probe shows a cure. Another clone may have been what filled the datastore.
    pub fn succeeded(&self, key: &Key) {
        let mut failures = self.failures.lock();
        failures.retain(|failure| failure.probe.as_ref() != Some(key));
        remove(&mut failures, key);
    }

    /// `after` is how long the clone had run.
    pub fn failed(&self, object: &Arc<VSphereVM>, cause: Cause, after: Duration, now: Instant) {
        let (key, mut failures) = (object.key(), self.failures.lock());
        let was_shared = failures.iter().any(|it| it.cause == cause && it.is_shared);
        remove(&mut failures, &key);
        let (last_attempt, new_group) =
            (now - after, || Group { sample: object.clone(), machines: [key.clone()].into() });
        let Some(failure) = failures.iter_mut().find(|it| it.cause == cause) else {
            let groups = [new_group()].into();
            return failures.push(Failure {
                cause,
                groups,
                is_shared: false,
                last_attempt,
                time_to_fail: after,
                with_turn: BTreeSet::new(),
                probe: None,
            });
        };
        if !was_shared {
            // The first machine is waiting out a backoff of its own.
            failure.groups.iter().flat_map(|group| &group.machines).for_each(|first| self.signals.notify(topic(first)));
        }
        match failure.groups.iter_mut().find(|group| group.suits(object)) {
            Some(group) => _ = group.machines.insert(key.clone()),
            None => failure.groups.push_back(new_group()),
        }
        (failure.is_shared, failure.time_to_fail) = (true, after);
        failure.last_attempt = failure.last_attempt.max(last_attempt);
    }

    pub fn forget(&self, key: &Key) {
        remove(&mut self.failures.lock(), key);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECOND: Duration = Duration::from_secs(1);

    fn machine(namespace: &str, name: &str, template: &str) -> Arc<VSphereVM> {
        let mut vm = VSphereVM::new(name, Default::default());
        (vm.metadata.namespace, vm.spec.clone.template) = (Some(namespace.into()), template.into());
        Arc::new(vm)
    }

    fn cause(fault: &str) -> Cause {
        Cause { server: "vcenter".into(), account: "admin".into(), fault: Fault::new(fault, "") }
    }

    fn after_failures_of(machines: &[(&Arc<VSphereVM>, &str)]) -> (SharedFailures, Instant) {
        let (failures, start) = (SharedFailures::new(Signals::default()), Instant::now());
        machines.iter().for_each(|(vm, fault)| failures.failed(vm, cause(fault), SECOND, start + SECOND));
        (failures, start)
    }

    #[test]
    fn only_a_fault_of_two_machines_holds_back_those_that_ask_for_the_same() {
        let [a, b, untried] = ["a", "b", "c"].map(|name| machine("ns", name, "ubuntu"));
        for (failed, asking, waits) in [
            ([(&a, "Full"), (&b, "Full")], &untried, true),
            ([(&a, "Full"), (&a, "Full")], &untried, false),
            ([(&a, "Full"), (&b, "DuplicateName")], &untried, false),
            ([(&a, "Full"), (&b, "Full")], &machine("ns", "c", "flatcar"), false),
            ([(&a, "Full"), (&b, "Full")], &machine("other", "c", "ubuntu"), false),
        ] {
            let (failures, start) = after_failures_of(&failed);
            assert_eq!(failures.wait(asking, start + SECOND).is_some(), waits, "{failed:?} {asking:?}");
        }
    }

    #[test]
    fn groups_probe_in_turn_until_a_probe_outlasts_the_failures() {
        let (a, b) = (machine("ns", "a", "ubuntu"), machine("ns", "b", "flatcar"));
        let (failures, start) = after_failures_of(&[(&a, "Full"), (&b, "Full")]);
        let waits = |vm, at| failures.wait(vm, at).is_some();

        let first = start + BETWEEN_PROBES;
        assert_eq!([waits(&b, first), waits(&a, first), waits(&b, first + SECOND)], [true, false, true]);
        failures.started(&a.key(), first);
        failures.failed(&a, cause("Full"), SECOND, first + SECOND);

        let second = first + BETWEEN_PROBES;
        assert_eq!([waits(&a, second), waits(&b, second)], [true, false]);
        failures.started(&b.key(), second);
        assert_eq!([waits(&a, second + SECOND * 4), waits(&a, second + SECOND * 5)], [true, false]);
    }

    #[test]
    fn a_success_that_began_before_the_failures_is_no_cure() {
        let [a, b, lucky] = ["a", "b", "c"].map(|name| machine("ns", name, "ubuntu"));
        let (failures, start) = after_failures_of(&[(&a, "Full"), (&b, "Full")]);
        failures.succeeded(&lucky.key());
        assert!(failures.wait(&a, start + SECOND).is_some());
        [a, b].iter().for_each(|vm| failures.forget(&vm.key()));
        assert!(failures.wait(&lucky, start + SECOND).is_none());
    }
}
