//! Which conditions tell of a failure and not of a wait. This is for the log and for `audit`, never for a decision.

use capv_api::{Condition, HasConditions};

use super::conditions::{Conditions, Reason};
use super::reasons::*;

const FAILURES: &[Reason] = &[
    vcenter::UNREACHABLE,
    failure_domains::SKIPPED,
    modules::FAILED,
    accounted::UNKNOWN_VMS,
    provisioned::TASK_FAILED,
    provisioned::NOT_FOUND,
    provisioned::FAILED,
    provisioned::POWER_ON_FAILED,
    provisioned::TAGS_FAILED,
    provisioned::NAME_TAKEN,
    provisioned::AMBIGUOUS,
    provisioned::MANAGED_ELSEWHERE,
    provisioned::ONLY_A_COPY,
    provisioned::ADDRESS_IN_USE,
    provisioned::DELETION_FAILED,
    provisioned::DELETION_HELD,
    node::MISMATCH,
    claims::ISSUES,
    claims::NOT_FULFILLED,
    soft_power_off::FAILED,
    pci::NOT_FOUND,
    metadata::ADDRESSES_DIFFER,
    tags::FAILED,
    attributes::FAILED,
    identity::NO_SECRET,
    identity::SECRET_IN_USE,
    identity::NOT_OWNED,
    placement::NO_POOL,
    placement::NO_FOLDER,
    validated::REGION,
    validated::ZONE,
    validated::NO_COMPUTE_CLUSTER,
    validated::NO_POOL,
    validated::NO_DATASTORE,
    validated::NO_NETWORK,
    validated::HOSTS,
    validated::FAILED,
];

/// The conditions that show a failure, each message once.
pub fn of(status: &impl HasConditions) -> Vec<&Condition> {
    let mut found: Vec<&Condition> = Vec::new();
    for condition in FAILURES.iter().filter_map(|reason| shown(status, reason)) {
        if found.iter().all(|earlier| earlier.message != condition.message) {
            found.push(condition);
        }
    }
    found
}

/// Some waits and failures have one reason, and differ only in the legacy list.
fn shown<'a>(status: &'a impl HasConditions, reason: &Reason) -> Option<&'a Condition> {
    let legacy = reason.condition_type.legacy.and_then(|name| status.get_legacy(name)?.reason.as_deref());
    let agrees = reason.legacy.is_none_or(|(wanted, _)| legacy == Some(wanted));
    status.get(reason.condition_type).filter(|it| it.status == reason.status && it.reason == reason.name && agrees)
}

/// The failures in one line, if there are any.
pub fn describe(failures: &[&Condition]) -> Option<String> {
    let lines: Vec<_> = failures.iter().map(|it| format!("{} is {}: {}", it.type_, it.reason, it.message)).collect();
    (!lines.is_empty()).then(|| lines.join("; "))
}

#[cfg(test)]
mod tests {
    use capv_api::VSphereVMStatus;

    use super::*;

    #[test]
    fn a_wait_is_no_failure_even_under_the_same_reason() {
        let described = |reasons: &[Reason]| {
            let mut status = VSphereVMStatus::default();
            reasons.iter().for_each(|reason| status.set(*reason, "why"));
            describe(&of(&status))
        };
        assert_eq!(described(&[provisioned::CLONING, claims::WAITING]), None);
        assert_eq!(described(&[provisioned::DELETING]), None);
        assert_eq!(described(&[provisioned::DELETION_FAILED]).unwrap(), "VirtualMachineProvisioned is Deleting: why");
        assert_eq!(
            described(&[vcenter::UNREACHABLE, provisioned::FAILED]).unwrap(),
            "VCenterAvailable is VCenterUnreachable: why"
        );
    }
}
