//! Every choice to search, clone, take over, destroy, release or give up. No I/O, and no clock but `now`.
//!
//! A pass asks again after each action that only finds something out, until it gets a wait or an action that changes
//! something. What is then done to a VM, step by step, is decided in `configure` and `teardown`.

mod messages;
#[cfg(test)]
mod tests;

use std::sync::Arc;
use std::time::Duration;

use capv_runtime::reconcile::Outcome;
use capv_vsphere::Vm;
use tokio::time::Instant;

use super::state::VmState;
use crate::reconcilers::shared::custody::{self, Contest, Sighting};
use crate::reconcilers::shared::delete_policy::DeletePolicy;
use crate::reconcilers::shared::hold;
use crate::reconcilers::shared::identity::{Verdict, VmIdentity};
use crate::reconcilers::shared::search::Found;
use crate::status::conditions::Reason;
use crate::status::reasons::provisioned;

/// How long a clone request that got no answer is given to arrive before its task is looked for.
const IN_TRANSIT: Duration = Duration::from_secs(2);
/// How often a missing VM is looked for during the grace period.
const LOOK_AGAIN: Duration = Duration::from_secs(5);

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Goal {
    #[default]
    Run,
    /// The object is being deleted. `has_evidence` means that the deletion may be an accident.
    Delete { policy: DeletePolicy, has_evidence: bool },
}

impl Goal {
    pub fn is_held(&self) -> bool {
        *self == Self::Delete { policy: DeletePolicy::Unset, has_evidence: true }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Observed {
    pub identity: VmIdentity,
    pub goal: Goal,
    /// An owner that vanished before its dependants, which no ordinary deletion does.
    pub lost_owner: Option<String>,
    /// Its VSphereMachine was deleted before it had ever been provisioned here, and the Machine lives on.
    pub lost_machine_unseen: bool,
    /// `spec.folder`.
    pub folder: String,
    /// vCenter accepted a clone that is not known to have failed.
    pub clone_was_accepted: bool,
    /// vCenter has answered the latest request for a clone, and it was this process's. Otherwise one may have been
    /// carried out unseen: before a crash, or after the backup that the object comes from.
    pub clone_was_answered: bool,
    /// The object already says why it has no VM.
    pub shows_a_wait: bool,
    /// When a clone request last got no answer.
    pub unanswered_clone: Option<Instant>,
    /// When this process began its work. The last request of the one before may still have been on its way.
    pub took_office: Option<Instant>,
    /// The account is the namespace's own, or its owner permits taking over any VM.
    pub may_take_any: bool,
    pub grace: Duration,
    pub takeover_delay: Duration,

    // What this pass's actions have found out.
    pub clones_run: Option<bool>,
    pub found: Option<Found>,
    pub searched_everywhere: bool,
    pub can_see_folder: Option<bool>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    /// Find out whether a clone of the template still runs that may be ours.
    CheckClones,
    Search {
        everywhere: bool,
    },
    CheckFolder,

    Clone,
    /// The stamp came with a copied manifest, or with a backup from before that was noticed.
    ReplaceStamp,
    Request(Arc<Vm>),
    TakeOver(Arc<Vm>),
    /// Report on the VM and change nothing in it, until the time is up.
    AwaitVerdict(Arc<Vm>, Duration),
    Run(Arc<Vm>),
    TearDown(Arc<Vm>),
    Release(Release),
}

/// How a deletion ends.
#[derive(Clone, Debug, PartialEq)]
pub enum Release {
    /// There is no VM: its Node is deleted and its addresses are freed.
    Gone,
    /// As `Gone`, but the VM may turn up.
    Tombstone,
    /// The VM stays, with its Node and addresses. Holds the reason, as the end of a sentence.
    Leave(String),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Next {
    Act(Action),
    Wait(Reason, String, Outcome),
    /// A wait that is no news beside the one that the object shows.
    KeepWaiting(Outcome),
    /// vCenter cannot read the VM, which says nothing against one that was running.
    Unreadable(String, Outcome),
}

#[derive(Debug, PartialEq)]
pub struct Decision {
    pub next: Next,
    pub state: VmState,
}

/// What is decided before vCenter is asked, so that it holds when vCenter is gone too.
pub fn before_vcenter(seen: &Observed, state: &VmState) -> Option<Next> {
    let Goal::Delete { policy, .. } = &seen.goal else { return None };
    let release = match (state, policy) {
        // An earlier request may still make a second VM.
        (VmState::Destroyed, _) if seen.unanswered_clone.is_some() => Release::Tombstone,
        (VmState::Destroyed, _) => Release::Gone,
        (_, DeletePolicy::Unknown(why)) => {
            return Some(Next::Wait(provisioned::DELETION_FAILED, why.clone(), Outcome::Blocked));
        }
        (VmState::NeverCloned, DeletePolicy::Retain) => Release::Gone,
        (_, DeletePolicy::Retain) => Release::Leave("as its annotation asks".to_owned()),
        (_, DeletePolicy::Unset | DeletePolicy::Destroy) => return None,
    };
    Some(Next::Act(Action::Release(release)))
}

/// How the deletion ends although the login or a search has failed, if it may.
pub fn without_vcenter(seen: &Observed, state: &VmState) -> Option<Release> {
    (seen.goal != Goal::Run && *state == VmState::NeverCloned).then_some(Release::Gone)
}

/// For an object with no task running.
pub fn plan(seen: &Observed, state: &VmState, now: Instant) -> Decision {
    let stay = |next| Decision { next, state: state.clone() };
    if let Some(next) = before_vcenter(seen, state) {
        return stay(next);
    }
    match &seen.found {
        None => stay(before_search(seen, state, now)),
        Some(Found::Nothing) => without_vm(seen, state, now),
        Some(Found::One(vm)) => with_vm(seen, state, vm, now),
        Some(Found::Unreadable(vm)) => with_unreadable(seen, state, vm, now),
        Some(Found::Several(vms)) => Decision {
            next: Next::Wait(provisioned::AMBIGUOUS, messages::several(vms), Outcome::Retry),
            state: VmState::Bound { vm: None },
        },
    }
}

fn before_search(seen: &Observed, state: &VmState, now: Instant) -> Next {
    let wait = |why: &str, outcome| Next::Wait(provisioned::CLONING, why.to_owned(), outcome);
    let has_no_pointer = seen.identity.take_over.is_none() && seen.identity.bios_uuid.is_none();
    Next::Act(match state {
        VmState::NeverCloned | VmState::Absent if seen.goal == Goal::Run && has_no_pointer => Action::Clone,
        // vCenter shows a half-built VM, or none yet. So the clones end first, and the search comes after them.
        VmState::MaybeCloning => {
            let last_request = seen.unanswered_clone.or(seen.took_office);
            match (last_request.and_then(|at| left(IN_TRANSIT, at, now)), seen.clones_run) {
                (Some(left), _) if seen.shows_a_wait => return Next::KeepWaiting(Outcome::WaitingFor(left)),
                (Some(left), _) => return wait("A request for a clone may be on its way", Outcome::WaitingFor(left)),
                (None, None) => Action::CheckClones,
                (None, Some(true)) => return wait(messages::CLONES_RUN, Outcome::Waiting),
                (None, Some(false)) => Action::Search { everywhere: true },
            }
        }
        VmState::NeverCloned | VmState::Missing { .. } => Action::Search { everywhere: false },
        _ => Action::Search { everywhere: true },
    })
}

fn left(whole: Duration, since: Instant, now: Instant) -> Option<Duration> {
    whole.checked_sub(now - since).filter(|left| !left.is_zero())
}

fn held(outcome: Outcome) -> Next {
    Next::Wait(provisioned::DELETION_HELD, hold::message(), outcome)
}

fn without_vm(seen: &Observed, state: &VmState, now: Instant) -> Decision {
    let is_deleting = seen.goal != Goal::Run;
    let had_vm = seen.identity.bios_uuid.is_some() || seen.clone_was_accepted;
    if *state == VmState::NeverCloned && seen.identity.bios_uuid.is_none() {
        let action = if is_deleting { Action::Release(Release::Gone) } else { Action::Clone };
        return Decision { next: Next::Act(action), state: VmState::NeverCloned };
    }
    let since = if let VmState::Missing { since, .. } = state { *since } else { now };
    let waiting = left(seen.grace, since, now).filter(|_| is_deleting || had_vm || !seen.clone_was_answered);
    let next = match (&seen.identity.bios_uuid, waiting) {
        // It may only be hidden, and until it is found nobody's request for it is refused.
        (Some(_), _) if seen.goal.is_held() => held(Outcome::Retry),
        (None, _) if seen.goal.is_held() => held(Outcome::Blocked),
        (Some(uuid), _) if !is_deleting => {
            Next::Wait(provisioned::NOT_FOUND, messages::not_found(uuid), Outcome::Retry)
        }
        _ if is_deleting && had_vm && seen.can_see_folder.is_none() => Next::Act(Action::CheckFolder),
        _ if seen.can_see_folder == Some(false) => {
            let next = Next::Wait(provisioned::DELETION_FAILED, messages::blind(&seen.folder), Outcome::Retry);
            return Decision { next, state: VmState::Missing { since: now, near: None } };
        }
        // A storage outage hides VMs, so one that may exist must stay missing for a while.
        (_, Some(left)) if seen.shows_a_wait && !is_deleting && !had_vm => {
            Next::KeepWaiting(Outcome::WaitingFor(left.min(LOOK_AGAIN)))
        }
        (_, Some(left)) => {
            Next::Wait(provisioned::CLONING, messages::grace(seen.grace), Outcome::WaitingFor(left.min(LOOK_AGAIN)))
        }
        _ if !seen.searched_everywhere => Next::Act(Action::Search { everywhere: true }),
        _ if is_deleting => Next::Act(Action::Release(Release::Tombstone)),
        _ => return Decision { next: Next::Act(Action::Clone), state: VmState::Absent },
    };
    Decision { next, state: VmState::Missing { since, near: None } }
}

fn with_vm(seen: &Observed, state: &VmState, vm: &Arc<Vm>, now: Instant) -> Decision {
    let (identity, is_deleting) = (&seen.identity, seen.goal != Goal::Run);
    let verdict = identity.judge(vm);
    let bound = |next| Decision { next, state: VmState::Bound { vm: Some(vm.moref.clone()) } };
    let instead = |next| Decision { next, state: VmState::Missing { since: now, near: Some(vm.moref.clone()) } };
    let says_destroy = matches!(seen.goal, Goal::Delete { policy: DeletePolicy::Destroy, .. });
    let is_decided =
        identity.is_told_to_take(vm) || (verdict == Verdict::Copy && says_destroy && vm.name == identity.key.name);
    let lags_in_stamp = identity.bios_uuid.is_none() && identity.has_next_stamp(vm);
    match verdict {
        _ if lags_in_stamp && !is_deleting => Decision { next: Next::Act(Action::ReplaceStamp), state: state.clone() },
        Verdict::InCharge if seen.goal.is_held() => bound(held(Outcome::Blocked)),
        Verdict::InCharge if is_deleting => bound(Next::Act(Action::TearDown(vm.clone()))),
        Verdict::InCharge => bound(Next::Act(Action::Run(vm.clone()))),
        _ if is_decided && seen.goal.is_held() => instead(held(Outcome::Blocked)),
        _ if is_decided && custody::may_take(identity, vm, seen.may_take_any) => {
            bound(Next::Act(Action::TakeOver(vm.clone())))
        }
        // A deletion goes on as it would without the annotation.
        _ if is_decided && (!is_deleting || verdict == Verdict::Copy) => {
            instead(Next::Wait(provisioned::MANAGED_ELSEWHERE, messages::not_permitted(vm), Outcome::Retry))
        }
        Verdict::Contested => contest(seen, state, vm, now),
        Verdict::Copy if seen.goal.is_held() => instead(held(Outcome::Blocked)),
        Verdict::Copy => instead(Next::Wait(provisioned::ONLY_A_COPY, messages::only_a_copy(vm), Outcome::Retry)),
        Verdict::Foreign | Verdict::Unrelated => match (&identity.bios_uuid, is_deleting) {
            (Some(_), true) => instead(leave(vm)),
            (Some(_), false) => {
                instead(Next::Wait(provisioned::MANAGED_ELSEWHERE, messages::foreign(vm), Outcome::Retry))
            }
            (None, true) => without_vm(seen, state, now),
            (None, false) => Decision { next: Next::Act(Action::ReplaceStamp), state: state.clone() },
        },
    }
}

fn leave(vm: &Vm) -> Next {
    Next::Act(Action::Release(Release::Leave(format!("since {}", messages::whose(vm)))))
}

fn contest(seen: &Observed, state: &VmState, vm: &Arc<Vm>, now: Instant) -> Decision {
    let earlier = match state {
        VmState::Contesting { vm: earlier, request } if *earlier == vm.moref => Some(request),
        _ => None,
    };
    let request = Sighting::of(vm, earlier, now);
    let next = match (custody::contest(&seen.identity, vm, &request, seen.takeover_delay, now), &seen.goal) {
        (Contest::Refused, Goal::Run) => {
            Next::Wait(provisioned::MANAGED_ELSEWHERE, messages::refused(vm), Outcome::Blocked)
        }
        (Contest::Refused, Goal::Delete { .. }) => leave(vm),
        _ if seen.goal.is_held() => held(Outcome::Blocked),
        // It has never been in charge, and nothing shows that anybody wanted the VM gone.
        (_, Goal::Delete { policy: DeletePolicy::Unset, .. }) if let Some(owner) = &seen.lost_owner => {
            Next::Act(Action::Release(Release::Leave(format!(
                "since this object was not yet in charge of it when it lost {owner}"
            ))))
        }
        // That is how it looks when Cluster API has repaired the stale reference that the garbage collector acted on.
        (Contest::TakeOver, Goal::Delete { policy: DeletePolicy::Unset, .. }) if seen.lost_machine_unseen => {
            Next::Act(Action::Release(Release::Leave(messages::LOST_MACHINE_UNSEEN.to_owned())))
        }
        (Contest::Request, _) => Next::Act(Action::Request(vm.clone())),
        (Contest::TakeOver, _) => Next::Act(Action::TakeOver(vm.clone())),
        (Contest::Wait(left), Goal::Run) => Next::Act(Action::AwaitVerdict(vm.clone(), left)),
        (Contest::Wait(left), Goal::Delete { .. }) => {
            Next::Wait(provisioned::TAKING_OVER, taking_over(seen.takeover_delay), Outcome::WaitingFor(left))
        }
    };
    Decision { next, state: VmState::Contesting { vm: vm.moref.clone(), request } }
}

pub fn taking_over(delay: Duration) -> String {
    format!("Another object had this VM before. It is taken over unless that one objects within {} s", delay.as_secs())
}

/// A VM is orphaned for a moment in a failover too, so it must stay so for the grace period.
fn with_unreadable(seen: &Observed, state: &VmState, vm: &Arc<Vm>, now: Instant) -> Decision {
    let may_go =
        vm.orphaned && seen.goal != Goal::Run && !seen.goal.is_held() && seen.identity.judge(vm) == Verdict::InCharge;
    let near = Some(vm.moref.clone());
    if !may_go {
        return Decision {
            next: Next::Unreadable(messages::unreadable(vm), Outcome::Blocked),
            state: VmState::Bound { vm: near },
        };
    }
    let since = if let VmState::Missing { since, .. } = state { *since } else { now };
    let next = match left(seen.grace, since, now) {
        Some(left) => Next::Wait(provisioned::DELETING, messages::orphaned(vm, seen.grace), Outcome::WaitingFor(left)),
        None => Next::Act(Action::TearDown(vm.clone())),
    };
    Decision { next, state: VmState::Missing { since, near } }
}
