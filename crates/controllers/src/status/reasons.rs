//! Every condition type and reason, each beside its form in the legacy list. A test holds the manual to this file.

use super::conditions::Severity::{Error, Info, Warning};
use super::conditions::{ConditionType, Reason};

/// VSphereCluster, VSphereVM and VSphereDeploymentZone: the login works.
pub mod vcenter {
    use super::*;

    pub const TYPE: ConditionType = ConditionType { name: "VCenterAvailable", legacy: Some("VCenterAvailable") };
    pub const AVAILABLE: Reason = TYPE.true_because("Available");
    pub const UNREACHABLE: Reason = TYPE.false_because("VCenterUnreachable", "VCenterUnreachable", Error);
    pub const WAITING_FOR_CLUSTER: Reason = TYPE.unknown_because("WaitingForCluster");
    pub const DELETING: Reason = TYPE.false_without_legacy("Deleting");
}

/// VSphereCluster: how vCenter's certificate is trusted.
pub mod verified {
    use super::*;

    pub const TYPE: ConditionType = ConditionType { name: "VCenterVerified", legacy: None };
    pub const PINNED: Reason = TYPE.true_because("Pinned");
    pub const TRUSTED_CA: Reason = TYPE.true_because("TrustedCA");
    pub const UNVERIFIED: Reason = TYPE.false_without_legacy("Unverified");
    pub const REFUSED: Reason = TYPE.false_without_legacy("Refused");
}

/// VSphereCluster: the zones that it selects.
pub mod failure_domains {
    use super::*;

    pub const TYPE: ConditionType =
        ConditionType { name: "FailureDomainsReady", legacy: Some("FailureDomainsAvailable") };
    pub const READY: Reason = TYPE.true_because("Ready");
    pub const WAITING: Reason = TYPE.false_because("NotReady", "WaitingForFailureDomainStatus", Info);
    pub const SKIPPED: Reason = TYPE.false_because("NotReady", "FailureDomainsSkipped", Info);
    pub const DELETING: Reason = TYPE.false_without_legacy("Deleting");
}

/// VSphereCluster: present only while it has folders that were made for it.
pub mod folders {
    use super::*;

    pub const TYPE: ConditionType = ConditionType { name: "FoldersCreated", legacy: None };
    pub const CREATED: Reason = TYPE.true_because("Created");
}

/// VSphereCluster: anti-affinity.
pub mod modules {
    use super::*;

    pub const TYPE: ConditionType =
        ConditionType { name: "ClusterModulesReady", legacy: Some("ClusterModulesAvailable") };
    pub const READY: Reason = TYPE.true_because("Ready");
    pub const FAILED: Reason = TYPE.false_because("NotReady", "ClusterModuleSetupFailed", Warning);
    pub const NOT_ENFORCED: Reason = TYPE.false_because("NotEnforced", "NotEnforced", Info);
    pub const NO_VERSION: Reason = TYPE.false_because("InvalidVCenterVersion", "MissingVCenterVersion", Warning);
    pub const TOO_OLD: Reason = TYPE.false_because("InvalidVCenterVersion", "VCenterVersionIncompatible", Info);
    pub const DELETING: Reason = TYPE.false_without_legacy("Deleting");
}

/// VSphereCluster: present only while it may have a VM that no object stands for.
pub mod accounted {
    use super::*;

    pub const TYPE: ConditionType = ConditionType { name: "VirtualMachinesAccountedFor", legacy: None };
    pub const UNKNOWN_VMS: Reason = TYPE.false_without_legacy("UnknownVirtualMachines");
    pub const TOMBSTONES: Reason = TYPE.unknown_because("AwaitingTombstones");
}

/// VSphereMachine and VSphereVM: the VM runs and has an address.
pub mod provisioned {
    use super::*;

    pub const TYPE: ConditionType = ConditionType { name: "VirtualMachineProvisioned", legacy: Some("VMProvisioned") };
    pub const PROVISIONED: Reason = TYPE.true_because("Provisioned");
    pub const NOT_YET_REPORTED: Reason = TYPE.unknown_because("NotYetReported");
    pub const WAITING_FOR_CLUSTER: Reason =
        TYPE.false_because("WaitingForClusterInfrastructureReady", "WaitingForClusterInfrastructure", Info);
    pub const WAITING_FOR_CONTROL_PLANE: Reason =
        TYPE.false_because("WaitingForControlPlaneInitialized", "WaitingForControlPlaneAvailable", Info);
    pub const WAITING_FOR_BOOTSTRAP: Reason =
        TYPE.false_because("WaitingForBootstrapData", "WaitingForBootstrapData", Info);
    pub const WAITING_FOR_STATIC_IP: Reason =
        TYPE.false_because("WaitingForStaticIPAllocation", "WaitingForStaticIPAllocation", Info);
    pub const CLONING: Reason = TYPE.false_because("WaitingForClone", "Cloning", Info);
    pub const IMPORTING: Reason = TYPE.false_because("ImportingTemplate", "Cloning", Info);
    pub const WAITING_FOR_CLAIMS: Reason = TYPE.false_because("WaitingForIPAddress", "WaitingForIPAddress", Info);
    pub const POWERING_ON: Reason = TYPE.false_because("PoweringOn", "PoweringOn", Info);
    pub const POWER_HELD: Reason = TYPE.false_because("PowerHeld", "PowerHeld", Info);
    pub const WAITING_FOR_GUEST: Reason = TYPE.false_because("WaitingForIPAllocation", "WaitingForIPAllocation", Info);
    pub const TASK_FAILED: Reason = TYPE.false_because("TaskFailed", "TaskFailure", Info);
    pub const NOT_FOUND: Reason = TYPE.false_because("NotFoundByBIOSUUID", "NotFoundByBIOSUUID", Warning);
    pub const FAILED: Reason = TYPE.false_because("NotProvisioned", "CloningFailed", Warning);
    pub const POWER_ON_FAILED: Reason = TYPE.false_because("NotProvisioned", "PoweringOnFailed", Warning);
    pub const TAGS_FAILED: Reason = TYPE.false_because("NotProvisioned", "TagsAttachmentFailed", Error);
    pub const NAME_TAKEN: Reason = TYPE.false_because("NameTaken", "CloningFailed", Warning);
    pub const AMBIGUOUS: Reason = TYPE.false_because("AmbiguousVirtualMachine", "CloningFailed", Warning);
    pub const TAKING_OVER: Reason = TYPE.false_because("TakingOver", "Cloning", Info);
    pub const MANAGED_ELSEWHERE: Reason = TYPE.false_because("ManagedElsewhere", "CloningFailed", Warning);
    pub const ONLY_A_COPY: Reason = TYPE.false_because("OnlyACopyFound", "NotFoundByBIOSUUID", Warning);
    pub const ADDRESS_IN_USE: Reason = TYPE.false_because("AddressInUse", "PoweringOnFailed", Warning);
    pub const DELETING: Reason = TYPE.false_because("Deleting", "Deleting", Info);
    pub const DELETION_FAILED: Reason = TYPE.false_because("Deleting", "DeletionFailed", Warning);
    pub const DELETION_HELD: Reason = TYPE.false_because("DeletionHeld", "DeletionFailed", Warning);
}

/// VSphereMachine: its Node has joined.
pub mod node {
    use super::*;

    pub const TYPE: ConditionType = ConditionType { name: "NodeRegistered", legacy: None };
    pub const REGISTERED: Reason = TYPE.true_because("Registered");
    pub const WAITING_FOR_VM: Reason = TYPE.false_without_legacy("WaitingForVirtualMachine");
    pub const WAITING_FOR_NODE: Reason = TYPE.false_without_legacy("WaitingForNode");
    pub const NO_PROVIDER_ID: Reason = TYPE.false_without_legacy("NodeWithoutProviderID");
    pub const MISMATCH: Reason = TYPE.false_without_legacy("ProviderIDMismatch");
    pub const UNREACHABLE: Reason = TYPE.unknown_because("WorkloadClusterUnreachable");
}

/// VSphereVM: its pool addresses.
pub mod claims {
    use super::*;

    pub const TYPE: ConditionType =
        ConditionType { name: "IPAddressClaimsFulfilled", legacy: Some("IPAddressClaimed") };
    pub const FULFILLED: Reason = TYPE.true_because("Fulfilled");
    pub const ALL_READY: Reason = TYPE.true_because("InfoReported");
    pub const BEING_CREATED: Reason =
        TYPE.false_because("IPAddressClaimsBeingCreated", "IPAddressClaimsBeingCreated", Info);
    pub const WAITING: Reason = TYPE.false_because("WaitingForIPAddress", "WaitingForIPAddress", Info);
    pub const ISSUES: Reason = TYPE.false_because("IssuesReported", "WaitingForIPAddress", Info);
    pub const UNKNOWN: Reason = TYPE.unknown_because("UnknownReported");
    pub const NOT_FULFILLED: Reason = TYPE.false_because("NotFulfilled", "IPAddressClaimNotFound", Error);
}

/// VSphereVM: the guest was asked to shut down.
pub mod soft_power_off {
    use super::*;

    pub const TYPE: ConditionType =
        ConditionType { name: "GuestSoftPowerOffSucceeded", legacy: Some("GuestSoftPowerOffSucceeded") };
    pub const SUCCEEDED: Reason = TYPE.true_because("Succeeded");
    pub const IN_PROGRESS: Reason = TYPE.false_because("InProgress", "GuestSoftPowerOffInProgress", Info);
    pub const FAILED: Reason = TYPE.false_because("Failed", "GuestSoftPowerOffFailed", Warning);
}

/// VSphereVM: present only while a running VM lacks a PCI device.
pub mod pci {
    use super::*;

    pub const TYPE: ConditionType = ConditionType { name: "PCIDevicesDetached", legacy: Some("PCIDevicesDetached") };
    pub const NOT_FOUND: Reason = TYPE.false_because("NotFound", "NotFound", Warning);
}

/// VSphereVM: present only while a running VM was given other addresses than it should have now.
pub mod metadata {
    use super::*;

    pub const TYPE: ConditionType = ConditionType { name: "GuestMetadataCurrent", legacy: None };
    pub const ADDRESSES_DIFFER: Reason = TYPE.false_without_legacy("AddressesDiffer");
}

/// VSphereVM: present only while an annotation names tags.
pub mod tags {
    use super::*;

    pub const TYPE: ConditionType = ConditionType { name: "TagsAttached", legacy: None };
    pub const ATTACHED: Reason = TYPE.true_because("Attached");
    pub const FAILED: Reason = TYPE.false_without_legacy("NotAttached");
}

/// VSphereVM: present only while an annotation names custom attributes.
pub mod attributes {
    use super::*;

    pub const TYPE: ConditionType = ConditionType { name: "CustomAttributesSet", legacy: None };
    pub const SET: Reason = TYPE.true_because("Set");
    pub const FAILED: Reason = TYPE.false_without_legacy("NotSet");
}

/// VSphereClusterIdentity: its Secret.
pub mod identity {
    use super::*;

    pub const TYPE: ConditionType = ConditionType { name: "Available", legacy: Some("CredentialsAvailable") };
    pub const AVAILABLE: Reason = TYPE.true_because("Available");
    pub const NO_SECRET: Reason = TYPE.false_because("SecretNotAvailable", "SecretNotAvailable", Warning);
    pub const SECRET_IN_USE: Reason = TYPE.false_because("SecretAlreadyInUse", "SecretInUse", Error);
    pub const NOT_OWNED: Reason =
        TYPE.false_because("SettingSecretOwnerReferenceFailed", "SecretOwnerReferenceFailed", Warning);
    pub const DELETING: Reason = TYPE.false_without_legacy("Deleting");
}

/// VSphereDeploymentZone: its resource pool and folder.
pub mod placement {
    use super::*;

    pub const TYPE: ConditionType =
        ConditionType { name: "PlacementConstraintReady", legacy: Some("PlacementConstraintMet") };
    pub const READY: Reason = TYPE.true_because("Ready");
    pub const NO_POOL: Reason = TYPE.false_because("ResourcePoolNotFound", "ResourcePoolNotFound", Error);
    pub const NO_FOLDER: Reason = TYPE.false_because("FolderNotFound", "FolderNotFound", Error);
    pub const DELETING: Reason = TYPE.false_without_legacy("Deleting");
}

/// VSphereDeploymentZone: its failure domain matches vCenter.
pub mod validated {
    use super::*;

    pub const TYPE: ConditionType =
        ConditionType { name: "FailureDomainValidated", legacy: Some("VSphereFailureDomainValidated") };
    pub const VALIDATED: Reason = TYPE.true_because("Validated");
    pub const REGION: Reason = TYPE.false_because("RegionMisconfigured", "FailureDomainRegionMisconfigured", Error);
    pub const ZONE: Reason = TYPE.false_because("ZoneMisconfigured", "FailureDomainZoneMisconfigured", Error);
    pub const NO_COMPUTE_CLUSTER: Reason =
        TYPE.false_because("ComputeClusterNotFound", "ComputeClusterNotFound", Error);
    pub const NO_POOL: Reason = TYPE.false_because("ResourcePoolNotFound", "ResourcePoolNotFound", Error);
    pub const NO_DATASTORE: Reason = TYPE.false_because("DatastoreNotFound", "DatastoreNotFound", Error);
    pub const NO_NETWORK: Reason = TYPE.false_because("NetworkNotFound", "NetworkNotFound", Error);
    pub const HOSTS: Reason = TYPE.false_because("HostsMisconfigured", "HostsMisconfigured", Error);
    pub const FAILED: Reason = TYPE.false_without_legacy("ValidationFailed");
    pub const DELETING: Reason = TYPE.false_without_legacy("Deleting");
}

#[cfg(test)]
mod tests {
    const MANUAL: &str = include_str!("../../../../docs/conditions.md");

    #[test]
    fn the_manual_has_every_condition_and_reason() {
        let source: String =
            include_str!("reasons.rs").split("#[cfg(test)]").take(1).flat_map(str::split_whitespace).collect();
        let mut checked = 0;
        for start in ["ConditionType{name:\"", "_because(\"", "_without_legacy(\""] {
            for name in source.split(start).skip(1).filter_map(|rest| rest.split('"').next()) {
                assert!(MANUAL.contains(&format!("`{name}`")) || MANUAL.contains(&format!("## {name}\n")), "{name}");
                checked += 1;
            }
        }
        assert!(checked > 70, "only {checked} names were found");
    }
}
