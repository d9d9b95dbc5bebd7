//! The zones that a VSphereCluster offers to Cluster API as failure domains.

use std::sync::Arc;

use capv_api::{FailureDomain, VSphereCluster, VSphereClusterStatus, VSphereDeploymentZone, defaults};
use capv_runtime::Object;

use crate::conditions::{self, Conditions};
use crate::reasons::failure_domains::{ASPECT, READY, SKIPPED, WAITING};
use crate::reasons::vcenter;
use crate::world::{World, ZONES_BY_SERVER};

/// The schema's limit.
const MOST: usize = 100;

pub fn selects(infra: &VSphereCluster, zone: &VSphereDeploymentZone) -> bool {
    let labels = zone.metadata.labels.clone().unwrap_or_default();
    zone.spec.server.as_ref() == Some(&infra.spec.server)
        && infra
            .spec
            .failure_domain_selector
            .as_ref()
            .is_some_and(|selector| selector.matches(&labels).unwrap_or(false))
}

/// Returns whether every selected zone has been judged, so that the list can be acted on.
pub fn report(world: &World, infra: &VSphereCluster, status: &mut VSphereClusterStatus) -> bool {
    let Some(selector) = &infra.spec.failure_domain_selector else { return judge(&[], status) };
    if let Err(error) = selector.matches(&Default::default()) {
        status.set(WAITING, format!("spec.failureDomainSelector: {error}"));
        return false;
    }
    let mut zones = world.zones.find(&ZONES_BY_SERVER, &[&infra.spec.server]);
    zones.retain(|zone| selects(infra, zone) && !zone.is_terminating());
    judge(&zones, status)
}

#[derive(Clone, Copy, PartialEq)]
enum Verdict {
    Ready,
    Unchecked,
    /// vCenter could not be asked, as for any zone before the first cluster lends it an account.
    Unread,
    Unusable,
}

fn verdict(zone: &VSphereDeploymentZone) -> Verdict {
    match zone.status.as_ref().and_then(|status| status.ready) {
        None => Verdict::Unchecked,
        Some(true) => Verdict::Ready,
        Some(false) if conditions::says(zone, vcenter::UNREACHABLE) => Verdict::Unread,
        Some(false) => Verdict::Unusable,
    }
}

fn judge(zones: &[Arc<VSphereDeploymentZone>], status: &mut VSphereClusterStatus) -> bool {
    let names = |wanted| {
        zones.iter().filter(|zone| verdict(zone) == wanted).map(|zone| zone.key().name).collect::<Vec<_>>().join(", ")
    };
    let domain = |zone: &Arc<VSphereDeploymentZone>| {
        let mut spec = zone.spec.clone();
        defaults::zone(&mut spec);
        FailureDomain { name: zone.key().name, control_plane: spec.control_plane, ..FailureDomain::default() }
    };
    let is_offered = |zone: &&Arc<VSphereDeploymentZone>| match verdict(zone) {
        Verdict::Ready | Verdict::Unchecked => true,
        // Withdrawing it would have core make Machines without a failure domain for as long as vCenter is away.
        Verdict::Unread => status.failure_domains.iter().any(|offered| offered.name == zone.key().name),
        Verdict::Unusable => false,
    };
    status.failure_domains = zones.iter().filter(is_offered).take(MOST).map(domain).collect();

    let (unjudged, unread, unusable) = (names(Verdict::Unchecked), names(Verdict::Unread), names(Verdict::Unusable));
    if !unread.is_empty() {
        status.set(WAITING, format!("These VSphereDeploymentZones cannot be checked; see their conditions: {unread}"));
    } else if !unjudged.is_empty() {
        status.set(WAITING, format!("These VSphereDeploymentZones have not been checked yet: {unjudged}"));
    } else if status.failure_domains.is_empty() {
        status.remove(&ASPECT);
    } else if !unusable.is_empty() {
        status.set(SKIPPED, format!("These VSphereDeploymentZones are not ready and are left out: {unusable}"));
    } else {
        status.set(READY, "");
    }
    unjudged.is_empty() && unread.is_empty()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::object;

    #[test]
    fn unchecked_zones_are_waited_for_and_bad_ones_left_out() {
        for (readiness, known, listed, legacy_reason) in [
            (vec![Some(true), Some(true)], true, 2, Some(None)),
            (vec![Some(true), None], false, 2, Some(Some("WaitingForFailureDomainStatus"))),
            (vec![Some(true), Some(false)], true, 1, Some(Some("FailureDomainsSkipped"))),
            (vec![Some(false)], true, 0, None),
            (vec![], true, 0, None),
        ] {
            let zones: Vec<_> =
                readiness.iter().map(|ready| object("z", json!({"status": {"ready": ready}}))).collect();
            let mut status = VSphereClusterStatus::default();
            assert_eq!((judge(&zones, &mut status), status.failure_domains.len()), (known, listed), "{readiness:?}");
            assert_eq!(status.get_legacy("FailureDomainsAvailable").map(|it| it.reason.as_deref()), legacy_reason);
            assert!(status.failure_domains.iter().all(|domain| domain.control_plane == Some(true)));
        }
    }
}
