use capv_runtime::Key;
use capv_vsphere::MoRef;

use super::*;
use crate::reconcilers::shared::identity::samples::{copy, original, ours, restored};

const DELETE: Goal = Goal::Delete { policy: DeletePolicy::Unset, has_evidence: false };
const HELD: Goal = Goal::Delete { policy: DeletePolicy::Unset, has_evidence: true };
const DESTROY: Goal = Goal::Delete { policy: DeletePolicy::Destroy, has_evidence: true };
const RETAIN: Goal = Goal::Delete { policy: DeletePolicy::Retain, has_evidence: false };
const BOUND: VmState = VmState::Bound { vm: None };

fn seen(identity: VmIdentity, goal: Goal) -> Observed {
    let (grace, takeover_delay) = (Duration::from_secs(30), Duration::from_secs(90));
    Observed { identity, goal, grace, takeover_delay, ..Observed::default() }
}

fn unbound() -> VmIdentity {
    VmIdentity { bios_uuid: None, instance_uuid: None, ..restored() }
}

fn one(vm: Vm) -> Found {
    Found::One(Arc::new(vm))
}

/// What vCenter answers to the actions that only find something out.
#[derive(Clone)]
struct Answers {
    found: Found,
    clones_run: bool,
    can_see_folder: bool,
}

impl From<Found> for Answers {
    fn from(found: Found) -> Self {
        Self { found, clones_run: false, can_see_folder: true }
    }
}

/// Runs a pass at each of the times, in seconds, and names how each ended.
fn passes(first: &Observed, mut state: VmState, answers: impl Into<Answers>, times: &[u64]) -> String {
    let (start, answers) = (Instant::now(), answers.into());
    let mut pass = |at: &u64| {
        let mut seen = first.clone();
        loop {
            let decision = plan(&seen, &state, start + Duration::from_secs(*at));
            state = decision.state;
            match decision.next {
                Next::Act(Action::CheckClones) => seen.clones_run = Some(answers.clones_run),
                Next::Act(Action::CheckFolder) => seen.can_see_folder = Some(answers.can_see_folder),
                Next::Act(Action::Search { everywhere }) => {
                    assert!(seen.found.is_none() || (everywhere && !seen.searched_everywhere), "searches for ever");
                    (seen.found, seen.searched_everywhere) = (Some(answers.found.clone()), everywhere);
                }
                Next::Act(Action::Release(release)) => return format!("{release:?}").split('(').take(1).collect(),
                Next::Act(action) => return format!("{action:?}").split('(').take(1).collect(),
                Next::Wait(reason, why, _) => {
                    assert!(!why.is_empty());
                    return reason.name.to_owned();
                }
                Next::KeepWaiting(_) => return "KeepWaiting".to_owned(),
                Next::Unreadable(..) => return "Unreadable".to_owned(),
            }
        }
    };
    times.iter().map(&mut pass).collect::<Vec<String>>().join(" ")
}

#[test]
fn a_newcomer_that_has_lost_an_owner_does_not_take_the_vm_to_destroy_it() {
    for (identity, goal, expected) in
        [(restored(), DELETE, "Leave"), (restored(), DESTROY, "Request"), (original(), DELETE, "TearDown")]
    {
        let seen = Observed { lost_owner: Some("Machine a".into()), ..seen(identity, goal) };
        assert_eq!(passes(&seen, BOUND, one(ours()), &[0]), expected);
    }
}

#[test]
fn a_newcomer_whose_machine_was_deleted_unseen_leaves_the_vm_instead_of_taking_it_over() {
    let requested = Vm { request: Some(restored().uid), ..ours() };
    for (goal, lost_machine_unseen, expected) in
        [(DELETE, true, "Leave"), (DELETE, false, "TakeOver"), (DESTROY, true, "TakeOver")]
    {
        let seen = Observed { lost_machine_unseen, ..seen(restored(), goal) };
        let passes = passes(&seen, BOUND, one(requested.clone()), &[0, 90]);
        assert!(passes.ends_with(expected), "{passes}");
    }
}

#[test]
fn a_vm_is_changed_or_destroyed_only_by_the_object_in_charge() {
    let asked = || Vm { request: Some("second".into()), ..ours() };
    let refused = || Vm { refused: vec!["second".into()], ..ours() };
    let lab = || VmIdentity { key: Key::new("ns", "lab"), ..restored() };
    for (case, identity, goal, vm, expected) in [
        ("running", original(), Goal::Run, ours(), "Run Run"),
        ("deleted", original(), DELETE, ours(), "TearDown TearDown"),
        ("by accident", original(), HELD, ours(), "DeletionHeld DeletionHeld"),
        ("the hold ended", original(), DESTROY, ours(), "TearDown TearDown"),
        ("retained", original(), RETAIN, ours(), "Leave Leave"),
        ("restored", restored(), Goal::Run, ours(), "Request Request"),
        ("restored, and nobody objects", restored(), Goal::Run, asked(), "AwaitVerdict TakeOver"),
        ("restored and deleted", restored(), DELETE, asked(), "TakingOver TakeOver"),
        ("restored and held", restored(), HELD, ours(), "DeletionHeld DeletionHeld"),
        ("a drill", restored(), Goal::Run, refused(), "ManagedElsewhere ManagedElsewhere"),
        ("a drill, deleted", restored(), DESTROY, refused(), "Leave Leave"),
        ("a copied providerID", lab(), Goal::Run, ours(), "ManagedElsewhere ManagedElsewhere"),
        ("a copied providerID, deleted", lab(), DESTROY, ours(), "Leave Leave"),
        ("a copied stamp", VmIdentity { bios_uuid: None, ..lab() }, Goal::Run, ours(), "ReplaceStamp ReplaceStamp"),
        (
            "a copied stamp, deleted",
            VmIdentity { bios_uuid: None, ..lab() },
            DELETE,
            ours(),
            "WaitingForClone Tombstone",
        ),
        ("only a copy", original(), Goal::Run, copy(), "OnlyACopyFound OnlyACopyFound"),
        ("only a copy, deleted", original(), DELETE, copy(), "OnlyACopyFound OnlyACopyFound"),
        ("a copy in its place, to be destroyed", original(), DESTROY, copy(), "TakeOver TakeOver"),
        (
            "a replica, not to be destroyed",
            original(),
            DESTROY,
            Vm { name: "replica".into(), ..copy() },
            "OnlyACopyFound OnlyACopyFound",
        ),
    ] {
        assert_eq!(passes(&seen(identity, goal), BOUND, one(vm), &[0, 90]), expected, "{case}");
    }
}

#[test]
fn a_borrowed_account_takes_over_only_what_its_owner_permits() {
    let told =
        |namespace| VmIdentity { key: Key::new(namespace, "lab"), take_over: Some("first".into()), ..restored() };
    for (identity, vm, may_take_any, expected) in [
        (told("ns"), ours(), false, "TakeOver"),
        (told("other"), ours(), false, "ManagedElsewhere"),
        (told("ns"), Vm { owner: None, ..ours() }, false, "ManagedElsewhere"),
        (told("other"), ours(), true, "TakeOver"),
    ] {
        assert_eq!(passes(&Observed { may_take_any, ..seen(identity, Goal::Run) }, BOUND, one(vm), &[0]), expected);
    }
}

#[test]
fn a_vm_that_may_exist_is_neither_cloned_again_nor_given_up_in_haste() {
    use VmState::{MaybeCloning, NeverCloned};
    let nothing = Answers::from(Found::Nothing);
    let cloning = Answers { clones_run: true, ..one(ours()).into() };
    let blind = Answers { can_see_folder: false, ..nothing.clone() };
    let failed = Observed { clone_was_answered: true, ..seen(unbound(), Goal::Run) };
    let in_transit = Observed { took_office: Some(Instant::now()), ..failed.clone() };
    let blocked = Observed { shows_a_wait: true, ..seen(unbound(), Goal::Run) };
    let accepted = |goal| Observed { clone_was_accepted: true, ..seen(unbound(), goal) };
    for (case, seen, state, answers, expected) in [
        ("new", seen(unbound(), Goal::Run), NeverCloned, &nothing, "Clone Clone"),
        ("new and deleted", seen(unbound(), HELD), NeverCloned, &nothing, "Gone Gone"),
        ("unknown", seen(unbound(), Goal::Run), MaybeCloning, &nothing, "WaitingForClone Clone"),
        ("known to have failed", failed, MaybeCloning, &nothing, "Clone Clone"),
        ("a request on its way", in_transit, MaybeCloning, &nothing, "WaitingForClone Clone"),
        ("blocked before a restart", blocked, MaybeCloning, &nothing, "KeepWaiting Clone"),
        ("unknown and deleted", seen(unbound(), DELETE), MaybeCloning, &blind, "WaitingForClone Tombstone"),
        ("half built", seen(unbound(), DELETE), MaybeCloning, &cloning, "WaitingForClone WaitingForClone"),
        ("a forgotten clone", accepted(Goal::Run), MaybeCloning, &nothing, "WaitingForClone Clone"),
        ("a forgotten clone, deleted", accepted(DELETE), MaybeCloning, &nothing, "WaitingForClone Tombstone"),
        ("vanished", seen(original(), Goal::Run), BOUND, &nothing, "NotFoundByBIOSUUID NotFoundByBIOSUUID"),
        ("vanished and deleted", seen(original(), DELETE), BOUND, &nothing, "WaitingForClone Tombstone"),
        ("vanished and held", seen(original(), HELD), BOUND, &nothing, "DeletionHeld DeletionHeld"),
        ("out of the account's sight", seen(original(), DELETE), BOUND, &blind, "Deleting Deleting"),
        ("seen destroyed", seen(original(), HELD), VmState::Destroyed, &nothing, "Gone Gone"),
    ] {
        assert_eq!(passes(&seen, state, answers.clone(), &[0, 30]), expected, "{case}");
    }
}

#[test]
fn of_unreadable_vms_only_our_orphan_is_removed() {
    let vm = |id: &str, orphaned| Vm { moref: MoRef::vm(id), name: "web".into(), orphaned, ..Vm::default() };
    for (goal, vm, expected) in [
        (DELETE, vm("vm-1", true), "Deleting TearDown"),
        (DELETE, vm("vm-1", false), "Unreadable Unreadable"),
        (DELETE, vm("vm-9", true), "Unreadable Unreadable"),
        (HELD, vm("vm-1", true), "Unreadable Unreadable"),
        (Goal::Run, vm("vm-1", true), "Unreadable Unreadable"),
    ] {
        assert_eq!(passes(&seen(original(), goal), BOUND, Found::Unreadable(Arc::new(vm)), &[0, 30]), expected);
    }
}

#[test]
fn only_a_machine_that_was_never_cloned_goes_without_vcenter() {
    assert_eq!(without_vcenter(&seen(unbound(), DELETE), &VmState::NeverCloned), Some(Release::Gone));
    assert_eq!(without_vcenter(&seen(unbound(), DELETE), &VmState::Absent), None);
    assert_eq!(without_vcenter(&seen(unbound(), Goal::Run), &VmState::NeverCloned), None);
}
