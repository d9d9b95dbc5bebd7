//! What the checks of a zone add up to, and what its deletion waits for. No I/O.

use std::sync::Arc;

use capv_api::capi::Machine;
use capv_api::{VSphereDeploymentZone, VSphereDeploymentZoneStatus, VSphereFailureDomain};
use capv_runtime::ownership::{Owner, references};
use capv_runtime::reconcile::Outcome;
use capv_runtime::{Key, Object};

use crate::reconcilers::shared::zone_check::Failure;
use crate::status::conditions::Conditions;
use crate::status::reasons::{placement, validated, vcenter};

/// How checking the zone with one account ended, from the most telling to the least.
#[derive(Clone, Debug, PartialEq)]
pub enum Attempt {
    Passed,
    Misconfigured(Failure),
    /// The login or a call failed.
    Unanswered(String),
    /// There is no account, or it may not go to the zone's server.
    NoAccount(String),
}

/// The attempt that the zone reports. An account that cannot see a folder says nothing against one that can.
pub fn best(attempts: &[Attempt]) -> Option<&Attempt> {
    attempts.iter().min_by_key(|attempt| match attempt {
        Attempt::Passed => 0,
        Attempt::Misconfigured(_) => 1,
        Attempt::Unanswered(_) => 2,
        Attempt::NoAccount(_) => 3,
    })
}

impl Attempt {
    pub fn outcome(&self) -> Outcome {
        match self {
            Self::Passed => Outcome::Settled,
            Self::Misconfigured(_) | Self::Unanswered(_) => Outcome::Retry,
            Self::NoAccount(_) => Outcome::Blocked,
        }
    }

    pub fn report(&self, status: &mut VSphereDeploymentZoneStatus) {
        status.ready = Some(*self == Self::Passed);
        match self {
            Self::Passed => [vcenter::AVAILABLE, placement::READY, validated::VALIDATED]
                .into_iter()
                .for_each(|reason| status.set(reason, "")),
            Self::Misconfigured(failure) => {
                status.set(vcenter::AVAILABLE, "");
                if failure.placement_is_ready {
                    status.set(placement::READY, "");
                }
                status.set(failure.reason, failure.message());
            }
            Self::Unanswered(why) => status.set(vcenter::UNREACHABLE, why),
            Self::NoAccount(why) => status.set(
                vcenter::UNREACHABLE,
                format!("No VSphereCluster that selects this zone has an account to lend it. {why}"),
            ),
        }
    }
}

/// The failure domain, if the zone can be checked against it; else why not, and how the pass ends.
pub fn checkable<'a>(
    zone: &VSphereDeploymentZone,
    domain: Option<&'a VSphereFailureDomain>,
) -> Result<&'a VSphereFailureDomain, (String, Outcome)> {
    let name = &zone.spec.failure_domain;
    let was_checked = zone.status.as_ref().is_some_and(|status| status.ready.is_some());
    match domain {
        None => Err((format!("spec.failureDomain: VSphereFailureDomain {name} does not exist"), Outcome::Blocked)),
        Some(domain)
            if was_checked || references(&domain.metadata).iter().any(|it| Owner::plain(zone).is_named_by(it)) =>
        {
            Ok(domain)
        }
        Some(_) => {
            Err((format!("VSphereFailureDomain {name} has no owner reference to this zone yet"), Outcome::Waiting))
        }
    }
}

/// A Machine that keeps the zone from being deleted.
pub fn user(zone: &VSphereDeploymentZone, machines: &[Arc<Machine>]) -> Option<Key> {
    let uses_it =
        |machine: &&Arc<Machine>| !machine.is_terminating() && machine.spec.failure_domain == zone.metadata.name;
    machines.iter().find(uses_it).map(|machine| machine.key())
}

/// Whether a failure domain that a zone has just released is deleted too. `zones` are those that name it.
pub fn is_unused(domain: &VSphereFailureDomain, zones: &[Arc<VSphereDeploymentZone>]) -> bool {
    references(&domain.metadata).is_empty() && zones.iter().all(|zone| zone.is_terminating())
}

#[cfg(test)]
mod tests {
    use capv_api::names::V1BETA2;
    use capv_vsphere::Error;
    use serde_json::json;

    use super::*;
    use crate::reconcilers::shared::zone_check::Culprit;
    use crate::testing::{DELETED, object};

    #[test]
    fn the_account_that_sees_most_judges_the_zone() {
        let error = Error::invalid("placementConstraint.folder", "nodes", "was not found");
        let failure =
            Failure { reason: placement::NO_FOLDER, culprit: Culprit::Zone, error, placement_is_ready: false };
        let (blind, down) = (Attempt::Misconfigured(failure), Attempt::Unanswered("no route".into()));
        let none = Attempt::NoAccount("no file".into());
        for (attempts, ready, outcome, reasons) in [
            (vec![blind.clone(), Attempt::Passed], true, Outcome::Settled, vec!["Available", "Ready", "Validated"]),
            (vec![none.clone(), down.clone(), blind], false, Outcome::Retry, vec!["Available", "FolderNotFound"]),
            (vec![none.clone(), down], false, Outcome::Retry, vec!["VCenterUnreachable"]),
            (vec![none], false, Outcome::Blocked, vec!["VCenterUnreachable"]),
        ] {
            let (best, mut status) = (best(&attempts).unwrap(), VSphereDeploymentZoneStatus::default());
            best.report(&mut status);
            let reported: Vec<_> = status.conditions.iter().map(|condition| condition.reason.as_str()).collect();
            assert_eq!((status.ready, best.outcome(), reported), (Some(ready), outcome, reasons), "{attempts:?}");
        }
    }

    fn owned_domain() -> VSphereFailureDomain {
        let owner = json!({"apiVersion": V1BETA2, "kind": "VSphereDeploymentZone", "name": "z", "uid": "uid-z"});
        object("d", json!({"metadata": {"ownerReferences": [owner]}}))
    }

    #[test]
    fn the_first_check_waits_until_the_failure_domain_is_owned() {
        let (new, checked) = (object("z", json!({})), object("z", json!({"status": {"ready": false}})));
        let (owned, unowned) = (owned_domain(), object("d", json!({})));
        for (zone, domain, outcome) in [
            (&new, None, Some(Outcome::Blocked)),
            (&new, Some(&unowned), Some(Outcome::Waiting)),
            (&new, Some(&owned), None),
            (&checked, Some(&unowned), None),
        ] {
            assert_eq!(checkable(zone, domain).err().map(|(_, outcome)| outcome), outcome);
        }
    }

    #[test]
    fn a_deletion_waits_for_machines_and_spares_a_shared_failure_domain() {
        let zone: Arc<VSphereDeploymentZone> = object("z", json!({}));
        let machine = |zone: &str, deleted: Option<&str>| {
            object("m", json!({"metadata": {"deletionTimestamp": deleted}, "spec": {"failureDomain": zone}}))
        };
        assert_eq!(user(&zone, &[machine("other", None), machine("z", Some(DELETED))]), None);
        assert_eq!(user(&zone, &[machine("z", None)]), Some(Key::new("ns", "m")));

        let deleted = || object("z", json!({"metadata": {"deletionTimestamp": DELETED}}));
        assert!(is_unused(&object("d", json!({})), &[deleted()]));
        assert!(!is_unused(&object("d", json!({})), &[deleted(), zone]));
        assert!(!is_unused(&owned_domain(), &[deleted()]));
    }
}
