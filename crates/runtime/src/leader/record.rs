//! What a Lease says and what we write into it. No I/O and no clock.

use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::api::coordination::v1::{Lease, LeaseSpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use tokio::time::Instant;

use super::Election;

/// The Lease as last read, and since when its record has looked like that.
#[derive(Debug)]
pub struct Observed {
    pub lease: Lease,
    since: Instant,
}

impl Observed {
    pub fn next(previous: Option<&Self>, lease: Lease, now: Instant) -> Self {
        let since = previous.filter(|seen| seen.lease.spec == lease.spec).map_or(now, |seen| seen.since);
        Self { lease, since }
    }

    /// Someone else who may still be acting.
    pub fn other_holder(&self, election: &Election, now: Instant) -> Option<&str> {
        let holder = holder(&self.lease).filter(|holder| *holder != election.identity)?;
        let stated = self.lease.spec.as_ref()?.lease_duration_seconds.and_then(|seconds| u64::try_from(seconds).ok());
        let duration = stated.map_or(election.lease_duration, Duration::from_secs);
        (now < self.since + duration).then_some(holder)
    }
}

pub fn holder(lease: &Lease) -> Option<&str> {
    lease.spec.as_ref()?.holder_identity.as_deref().filter(|holder| !holder.is_empty())
}

/// `current` with us as its holder. Metadata, and with it the version check, is kept.
pub fn claimed(current: Option<Lease>, election: &Election, now: Timestamp) -> Lease {
    let exists = current.is_some();
    let mut lease = current.unwrap_or_default();
    let renewal = holder(&lease) == Some(&election.identity);
    lease.metadata.name = Some(election.name.clone());
    let spec = lease.spec.get_or_insert_default();
    if !renewal {
        spec.holder_identity = Some(election.identity.clone());
        spec.acquire_time = Some(MicroTime(now));
        spec.lease_transitions = Some(spec.lease_transitions.unwrap_or(0).saturating_add(exists.into()));
    }
    spec.renew_time = Some(MicroTime(now));
    // client-go compares renewal times in whole seconds, so its count can start up to a second before our last renewal.
    let duration = election.lease_duration.max(election.renew_deadline + Duration::from_secs(1));
    spec.lease_duration_seconds = Some(duration.as_secs_f64().ceil() as i32);
    lease
}

/// `lease` without a holder, in the form that client-go leaves.
pub fn vacated(lease: Lease, now: Timestamp) -> Lease {
    let spec = LeaseSpec {
        holder_identity: Some(String::new()),
        lease_duration_seconds: Some(1),
        acquire_time: Some(MicroTime(now)),
        renew_time: Some(MicroTime(now)),
        ..lease.spec.unwrap_or_default()
    };
    Lease { metadata: lease.metadata, spec: Some(spec) }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECOND: Duration = Duration::from_secs(1);

    fn candidate(identity: &str, lease_ms: u64, renew_ms: u64) -> Election {
        Election {
            namespace: "capv-system".into(),
            name: "lock".into(),
            identity: identity.into(),
            lease_duration: Duration::from_millis(lease_ms),
            renew_deadline: Duration::from_millis(renew_ms),
            retry_period: SECOND,
        }
    }

    fn at(second: i64) -> Timestamp {
        Timestamp::from_second(second).unwrap()
    }

    #[test]
    fn a_holder_expires_by_its_own_duration_on_our_clock() {
        let (us, start) = (candidate("us", 5_000, 3_000), Instant::now());
        // A renewal time in 1970 must not matter.
        let lease = claimed(None, &candidate("them", 15_000, 10_000), at(0));
        let first = Observed::next(None, lease.clone(), start);
        assert_eq!(first.other_holder(&us, start + 14 * SECOND), Some("them"));

        let mut relabelled = lease.clone();
        relabelled.metadata.resource_version = Some("2".into());
        let unchanged = Observed::next(Some(&first), relabelled, start + 10 * SECOND);
        assert_eq!(unchanged.other_holder(&us, start + 15 * SECOND), None);

        let renewal = claimed(Some(lease), &candidate("them", 15_000, 10_000), at(1));
        let renewed = Observed::next(Some(&first), renewal, start + 10 * SECOND);
        assert_eq!(renewed.other_holder(&us, start + 24 * SECOND), Some("them"));
    }

    #[test]
    fn our_own_and_a_vacated_lease_have_no_other_holder() {
        let (us, now) = (candidate("us", 15_000, 10_000), Instant::now());
        let theirs = claimed(None, &candidate("them", 15_000, 10_000), at(0));
        for lease in [claimed(None, &us, at(0)), vacated(theirs, at(1)), Lease::default()] {
            assert_eq!(Observed::next(None, lease, now).other_holder(&us, now), None);
        }
    }

    #[test]
    fn only_a_change_of_holder_is_a_transition() {
        let (us, them) = (candidate("us", 15_000, 10_000), candidate("them", 15_000, 10_000));
        let mut created = claimed(None, &them, at(1));
        created.metadata.resource_version = Some("7".into());
        let taken = claimed(Some(created.clone()), &us, at(2));
        let renewed = claimed(Some(taken.clone()), &us, at(3));
        assert_eq!(renewed.metadata.resource_version.as_deref(), Some("7"));
        let facts = [created, taken, renewed].map(|lease| {
            let spec = lease.spec.unwrap();
            (spec.lease_transitions.unwrap(), spec.acquire_time.unwrap().0, spec.renew_time.unwrap().0)
        });
        assert_eq!(facts, [(0, at(1), at(1)), (1, at(2), at(2)), (1, at(2), at(3))]);
    }

    #[test]
    fn the_stated_duration_outlasts_the_term_by_a_second() {
        for (lease, renew, seconds) in [(15_000, 10_000, 15), (2_500, 1_000, 3), (2_000, 1_900, 3)] {
            let spec = claimed(None, &candidate("us", lease, renew), at(0)).spec.unwrap();
            assert_eq!(spec.lease_duration_seconds, Some(seconds));
        }
    }
}
