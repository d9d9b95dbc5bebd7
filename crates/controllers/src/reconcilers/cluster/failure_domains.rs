//! The zones that a VSphereCluster offers to Cluster API as failure domains. No I/O.

use std::sync::Arc;

use capv_api::{FailureDomain, VSphereCluster, VSphereClusterStatus, VSphereDeploymentZone, defaults};
use capv_runtime::Object;

use crate::reconcilers::shared::zone_verdicts::Verdict;
use crate::status::conditions::Conditions;
use crate::status::reasons::failure_domains::{READY, SKIPPED, TYPE, WAITING};

/// The schema's limit.
const MOST: usize = 100;

/// A zone that the cluster selects.
pub type Selected = (Arc<VSphereDeploymentZone>, Verdict);

/// Returns whether every selected zone has been checked, so that Cluster API can act on the list.
pub fn report(infra: &VSphereCluster, zones: &[Selected], status: &mut VSphereClusterStatus) -> bool {
    if let Some(Err(error)) = infra.spec.failure_domain_selector.as_ref().map(|it| it.matches(&Default::default())) {
        status.set(WAITING, format!("spec.failureDomainSelector: {error}"));
        return false;
    }
    let domain = |(zone, _): &Selected| {
        let mut spec = zone.spec.clone();
        defaults::zone(&mut spec);
        FailureDomain { name: zone.key().name, control_plane: spec.control_plane, ..FailureDomain::default() }
    };
    let is_offered = |(zone, verdict): &&Selected| match verdict {
        Verdict::Ready | Verdict::Unchecked => true,
        // Withdrawing it would have Cluster API make Machines without a failure domain until vCenter is back.
        Verdict::Unanswered => status.failure_domains.iter().any(|offered| offered.name == zone.key().name),
        Verdict::Misconfigured | Verdict::NotAdmitted => false,
    };
    status.failure_domains = zones.iter().filter(is_offered).take(MOST).map(domain).collect();

    let [unchecked, unanswered, misconfigured, closed] =
        [Verdict::Unchecked, Verdict::Unanswered, Verdict::Misconfigured, Verdict::NotAdmitted].map(|wanted| {
            let names = zones.iter().filter(|(_, verdict)| *verdict == wanted).map(|(zone, _)| zone.key().name);
            names.collect::<Vec<_>>().join(", ")
        });
    if !unanswered.is_empty() {
        status.set(
            WAITING,
            format!("These VSphereDeploymentZones cannot be checked; see their conditions: {unanswered}"),
        );
    } else if !unchecked.is_empty() {
        status.set(WAITING, format!("These VSphereDeploymentZones have not been checked yet: {unchecked}"));
    } else if status.failure_domains.is_empty() && closed.is_empty() {
        status.remove(&TYPE);
    } else if !misconfigured.is_empty() {
        status.set(SKIPPED, format!("These VSphereDeploymentZones are not ready and are left out: {misconfigured}"));
    } else if !closed.is_empty() {
        // They are usually other tenants', which is no fault of a cluster that has zones.
        let reason = if status.failure_domains.is_empty() { SKIPPED } else { READY };
        let why = "are left out, since the identity of each does not exist or does not admit this namespace";
        status.set(reason, format!("These remote VSphereDeploymentZones {why}: {closed}"));
    } else {
        status.set(READY, "");
    }
    unchecked.is_empty() && unanswered.is_empty()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::object;

    #[test]
    fn unchecked_zones_are_waited_for_and_bad_ones_left_out() {
        use Verdict::{Misconfigured, NotAdmitted, Ready, Unanswered, Unchecked};
        let waiting = Some(Some("WaitingForFailureDomainStatus"));
        // Zone 0 has been offered before.
        for (verdicts, known, offered, legacy_reason) in [
            (vec![Ready, Ready], true, "01", Some(None)),
            (vec![Ready, Unchecked], false, "01", waiting),
            (vec![Unanswered, Unanswered], false, "0", waiting),
            (vec![Misconfigured, Ready], true, "1", Some(Some("FailureDomainsSkipped"))),
            (vec![NotAdmitted], true, "", Some(Some("FailureDomainsSkipped"))),
            (vec![NotAdmitted, Ready], true, "1", Some(None)),
            (vec![Misconfigured], true, "", None),
            (vec![], true, "", None),
        ] {
            let zones: Vec<_> = verdicts
                .iter()
                .enumerate()
                .map(|(at, verdict)| (object(&at.to_string(), json!({})), *verdict))
                .collect();
            let mut status: VSphereClusterStatus =
                serde_json::from_value(json!({"failureDomains": [{"name": "0"}]})).unwrap();
            assert_eq!(report(&object("c", json!({})), &zones, &mut status), known, "{verdicts:?}");
            assert_eq!(status.failure_domains.iter().map(|it| it.name.as_str()).collect::<String>(), offered);
            assert_eq!(status.get_legacy("FailureDomainsAvailable").map(|it| it.reason.as_deref()), legacy_reason);
            assert!(status.failure_domains.iter().all(|domain| domain.control_plane == Some(true)));
        }
    }
}
