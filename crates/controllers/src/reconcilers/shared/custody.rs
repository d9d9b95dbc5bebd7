//! How charge of a VM passes from one object to another: request, refusal, take-over. No I/O, and no clock but `now`.
//!
//! A newcomer writes a request beside the owner record. A live owner refuses it. One that stands unrefused for the
//! take-over delay shows that the owner is gone, as it is after a restore or a move.

use std::time::Duration;

use capv_vsphere::{Marks, Vm};
use tokio::time::Instant;

use super::identity::VmIdentity;

/// A newcomer that has dropped off the list asks again, and is refused again.
const MOST_REFUSED: usize = 8;

/// The request that a VM carries, and since when this process has seen it there.
#[derive(Clone, Debug, PartialEq)]
pub struct Sighting {
    request: Option<String>,
    since: Instant,
}

impl Sighting {
    pub fn of(vm: &Vm, earlier: Option<&Self>, now: Instant) -> Self {
        let unchanged = earlier.filter(|earlier| earlier.request == vm.request);
        unchanged.cloned().unwrap_or(Self { request: vm.request.clone(), since: now })
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Contest {
    Request,
    Wait(Duration),
    TakeOver,
    Refused,
}

/// The next step of a newcomer to a contested VM.
pub fn contest(identity: &VmIdentity, vm: &Vm, seen: &Sighting, delay: Duration, now: Instant) -> Contest {
    let left = |whole: Duration| whole.checked_sub(now - seen.since).filter(|left| !left.is_zero());
    match &seen.request {
        _ if vm.refused.contains(&identity.uid) => Contest::Refused,
        Some(uid) if *uid == identity.uid => left(delay).map_or(Contest::TakeOver, Contest::Wait),
        // Another newcomer was first. It gets the time to take over, unless it is gone too.
        Some(_) => left(delay.saturating_mul(2)).map_or(Contest::Request, Contest::Wait),
        None => Contest::Request,
    }
}

pub fn request(identity: &VmIdentity) -> Marks {
    Marks { request: Some(identity.uid.clone()), ..Marks::default() }
}

/// Puts the object in charge and refuses any open request but its own. It serves a take-over and a refusal alike.
/// When they cross, the refusal stands: a take-over leaves the list of the refused alone, unless it is on it.
pub fn assertion(identity: &VmIdentity, vm: &Vm) -> Marks {
    let mut refused: Vec<String> =
        vm.refused.iter().chain(&vm.request).filter(|uid| **uid != identity.uid).cloned().collect();
    refused.dedup();
    refused.drain(..refused.len().saturating_sub(MOST_REFUSED));
    // A copy's disks have UUIDs of their own, and its list has the original's.
    let forget_disks =
        vm.owner.as_ref().is_some_and(|record| !record.instance_uuid.eq_ignore_ascii_case(&vm.instance_uuid));
    Marks {
        owner: Some(identity.record(&vm.instance_uuid)),
        request: Some(String::new()),
        refused: (refused != vm.refused).then_some(refused),
        forget_disks,
    }
}

/// Whether an annotation may hand the VM to the object. A borrowed account reaches the VMs of other tenants too.
pub fn may_take(identity: &VmIdentity, vm: &Vm, may_take_any: bool) -> bool {
    may_take_any || vm.owner.as_ref().is_some_and(|record| record.namespace == identity.key.namespace)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::reconcilers::shared::identity::samples::{original, ours, restored};

    #[test]
    fn a_request_must_stand_unrefused_for_the_whole_delay() {
        let (start, seconds) = (Instant::now(), Duration::from_secs);
        for (request, refused, age, expected) in [
            (None, "", 999, Contest::Request),
            (Some("second"), "", 89, Contest::Wait(seconds(1))),
            (Some("second"), "other", 90, Contest::TakeOver),
            (Some("second"), "second", 90, Contest::Refused),
            (None, "second", 0, Contest::Refused),
            (Some("other"), "", 90, Contest::Wait(seconds(90))),
            (Some("other"), "", 180, Contest::Request),
        ] {
            let vm = Vm { request: request.map(Into::into), refused: vec![refused.into()], ..ours() };
            let now = start + seconds(age);
            let seen = Sighting::of(&vm, Some(&Sighting::of(&vm, None, start)), now);
            assert_eq!(contest(&restored(), &vm, &seen, seconds(90), now), expected, "{request:?} {refused} {age}");
        }
    }

    #[test]
    fn the_wait_starts_again_with_a_new_request() {
        let (start, asked) = (Instant::now(), Vm { request: Some("second".into()), ..ours() });
        let later = start + Duration::from_secs(100);
        assert_eq!(Sighting::of(&asked, Some(&Sighting::of(&ours(), None, start)), later).since, later);
    }

    #[test]
    fn an_owner_refuses_others_and_never_itself() {
        let vm = Vm { request: Some("second".into()), refused: (0..8).map(|it| it.to_string()).collect(), ..ours() };
        assert_eq!(assertion(&original(), &vm).refused.unwrap().join(""), "1234567second");
        let told = Vm { refused: vec!["other".into(), "second".into()], ..ours() };
        assert_eq!(assertion(&restored(), &told).refused.unwrap(), ["other"]);
    }

    #[test]
    fn a_take_over_does_not_overwrite_a_refusal_that_it_crosses() {
        assert_eq!(assertion(&restored(), &Vm { request: Some("second".into()), ..ours() }).refused, None);
    }
}
