//! Copies into annotations the state that CAPV and capv-rs 2.0 kept only in conditions. No I/O.
//!
//! This is the one place where a condition's reason is read, and it is read as stored data.

use std::collections::BTreeMap;

use capv_api::VSphereVM;
use capv_api::names::annotation::{DELETION_HELD, SHUTDOWN_REQUESTED};
use capv_runtime::Object;

use crate::status::conditions::{Conditions, Reason};
use crate::status::reasons::{provisioned, soft_power_off};

/// The annotations that the object lacks.
pub fn annotations(vm: &VSphereVM) -> BTreeMap<&'static str, String> {
    let stored = |reason: Reason| vm.status.as_ref()?.get(reason.condition_type).filter(|it| it.reason == reason.name);
    let held = stored(provisioned::DELETION_HELD).and(vm.metadata.uid.clone()).map(|uid| (DELETION_HELD, uid));
    let asked =
        stored(soft_power_off::IN_PROGRESS).map(|it| (SHUTDOWN_REQUESTED, it.last_transition_time.0.to_string()));
    held.into_iter().chain(asked).filter(|(name, _)| vm.is_terminating() && vm.annotation(name).is_none()).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::{DELETED, vm};

    #[test]
    fn a_hold_and_a_shutdown_that_are_under_way_are_carried_over() {
        let at = "2026-01-01T00:01:00Z";
        for (type_, reason, present, expected) in [
            ("VirtualMachineProvisioned", "DeletionHeld", json!({}), json!({DELETION_HELD: "uid-a"})),
            ("VirtualMachineProvisioned", "Deleting", json!({}), json!({})),
            ("GuestSoftPowerOffSucceeded", "InProgress", json!({}), json!({SHUTDOWN_REQUESTED: at})),
            ("GuestSoftPowerOffSucceeded", "InProgress", json!({SHUTDOWN_REQUESTED: DELETED}), json!({})),
            ("GuestSoftPowerOffSucceeded", "Failed", json!({}), json!({})),
        ] {
            let condition =
                json!({"type": type_, "status": "False", "reason": reason, "message": "", "lastTransitionTime": at});
            let metadata = json!({"deletionTimestamp": DELETED, "annotations": present});
            let object = vm("a", json!({"metadata": metadata, "status": {"conditions": [condition]}}));
            assert_eq!(json!(annotations(&object)), expected, "{reason}");
        }
    }
}
