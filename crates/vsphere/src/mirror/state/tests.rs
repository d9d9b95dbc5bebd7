//! Orderings of reads and updates that a server gives only by chance.

use super::*;
use crate::{
    Power, TaskState,
    wire::xml::{Node, el},
};

fn vm() -> MoRef {
    MoRef::vm("vm-1")
}

fn update(kind: &str, moref: &MoRef, values: &[(&str, &str)]) -> Node {
    let change = |(name, value): &(&str, &str)| el("changeSet").set("name", name).set("op", "assign").set("val", value);
    el("objectSet").set("kind", kind).refer("obj", moref).with_all(values.iter().map(change))
}

fn entering(power: &str) -> Node {
    let values = [("config.uuid", "u"), ("runtime.connectionState", "connected"), ("runtime.powerState", power)];
    let assign = |name: &str| el("changeSet").set("name", name).set("op", "assign");
    update("enter", &vm(), &values)
        .with(assign("config.instanceUuid").set("val", "i"))
        .with(assign("runtime.host").refer("val", &MoRef::new("HostSystem", "host-1")))
}

fn facts(power: &str) -> Facts {
    Facts::blank(&vm()).after(&vm(), &entering(power)).unwrap()
}

impl State {
    /// Watching a powered-off VM for the user `a`.
    fn watching() -> Self {
        let mut state = Self::default();
        state.connected(false);
        state.next_wait();
        state.watch("a", &vm());
        state.read_now(facts("poweredOff"));
        assert_eq!(state.next_edit(), (vec![vm()], vec![]));
        state.streamed(&entering("poweredOff"));
        assert!(state.settle().0.is_empty(), "the first state woke its user");
        state
    }

    fn read_now(&mut self, facts: Facts) {
        let began = self.tick();
        self.read(&vm(), facts, began);
    }

    fn stream_power(&mut self, power: &str) {
        self.streamed(&update("modify", &vm(), &[("runtime.powerState", power)]));
    }

    fn end_task(&mut self, effect: Effect, outcome: &str) -> MoRef {
        let task = MoRef::task("task-1");
        self.started("a", &task, None, Some(effect));
        self.next_edit();
        self.streamed(&update("enter", &task, &[("info.state", outcome), ("info.error", "")]));
        self.settle();
        task
    }

    /// `None` while those who ask have to wait.
    fn power(&self) -> Option<Power> {
        match self.answer(&vm())? {
            Ok(Some(Seen::Vm(vm))) => Some(vm.power),
            other => panic!("not a VM: {other:?}"),
        }
    }

    fn is_running(&self, task: &MoRef) -> bool {
        matches!(self.answer(task), Some(Ok(Some(Seen::Task(task)))) if task.state == TaskState::Running)
    }
}

#[test]
fn only_a_real_change_wakes() {
    let mut state = State::watching();
    state.streamed(&entering("poweredOff"));
    state.stream_power("poweredOff");
    assert!(state.settle().0.is_empty());
    state.streamed(&entering("poweredOn"));
    assert_eq!((state.settle().0.len(), state.power()), (1, Some(Power::On)));
}

#[test]
fn a_slow_read_does_not_undo_an_update() {
    let mut state = State::watching();
    let began = state.tick();
    state.stream_power("poweredOn");
    state.read(&vm(), facts("poweredOff"), began);
    assert_eq!(state.power(), None);
    state.read_now(facts("poweredOn"));
    assert_eq!(state.power(), Some(Power::On));
}

#[test]
fn a_slow_update_does_not_undo_a_read() {
    let mut state = State::watching();
    state.read_now(facts("suspended"));
    state.stream_power("poweredOn");
    assert_eq!(state.power(), None);
    state.read_now(facts("suspended"));
    state.next_wait();
    state.stream_power("poweredOff");
    assert_eq!(state.power(), Some(Power::Off));
}

#[test]
fn leaving_the_view_is_not_being_gone() {
    let mut state = State::watching();
    state.streamed(&update("leave", &vm(), &[]));
    assert_eq!(state.power(), None);
    state.read_now(facts("poweredOff"));
    assert_eq!((state.power(), state.next_edit().0), (Some(Power::Off), vec![vm()]));
    assert!(state.settle().0.is_empty());
    state.left(&vm());
    state.read_now(Facts::Gone);
    assert_eq!(state.answer(&vm()), Some(Ok(None)));
}

#[test]
fn a_vm_that_is_back_before_its_removal_was_sent_joins_the_view_again() {
    let mut state = State::watching();
    state.streamed(&update("leave", &vm(), &[]));
    state.read_now(Facts::Gone);
    state.unwatch("a", &vm());
    state.watch("a", &vm());
    state.read_now(facts("poweredOff"));
    assert_eq!(state.next_edit(), (vec![vm()], vec![]));
}

#[test]
fn a_task_that_vanishes_before_the_stream_reports_it_is_read_again() {
    let (mut state, task) = (State::watching(), MoRef::task("task-1"));
    state.started("a", &task, None, None);
    state.next_edit();
    state.edited();
    state.next_wait();
    assert!(state.is_running(&task), "the wait that ended may have been answered before the addition");
    state.next_wait();
    assert_eq!(state.next_read(10).0, [task]);
}

#[test]
fn an_object_that_never_stays_in_the_view_is_an_error() {
    let mut state = State::watching();
    for _ in 0..4 {
        state.next_edit();
        state.left(&vm());
        state.read_now(facts("poweredOff"));
    }
    assert!(matches!(state.answer(&vm()), Some(Err(Error::Protocol { .. }))) && !state.has_additions());
}

#[test]
fn a_task_ends_only_once_its_effect_shows() {
    let mut state = State::watching();
    let earlier = state.tick();
    let task = state.end_task(Effect::Power(vm(), Power::On), "success");
    state.read(&vm(), facts("poweredOff"), earlier);
    state.settle();
    assert!(state.is_running(&task));
    state.read_now(facts("poweredOn"));
    state.settle();
    assert!(!state.is_running(&task) && state.power() == Some(Power::On));
}

#[test]
fn only_a_destroy_that_succeeded_proves_the_vm_gone() {
    for (outcome, answer) in [("success", Some(Ok(None))), ("error", None)] {
        let mut state = State::watching();
        state.end_task(Effect::Destroy(vm()), outcome);
        assert_eq!(state.answer(&vm()), answer);
    }
}

#[test]
fn watching_again_before_the_removal_is_sent_loses_no_update() {
    let mut state = State::watching();
    state.release("a");
    state.watch("b", &vm());
    let began = state.tick();
    state.stream_power("poweredOn");
    state.read(&vm(), facts("poweredOff"), began);
    assert_eq!(state.power(), None);
    state.read_now(facts("poweredOn"));
    assert_eq!((state.power(), state.next_edit()), (Some(Power::On), (vec![vm()], vec![])));
    state.release("b");
    assert_eq!(state.next_edit().1, [vm()]);
    assert!(state.entries.is_empty() && state.watches.is_empty());
}
