//! Every condition type and reason, each beside its form in the legacy list. A test holds the manual to this file.

use crate::conditions::Severity::{Error, Info, Warning};
use crate::conditions::{Aspect, Reason};

/// VSphereCluster, VSphereVM and VSphereDeploymentZone: the login works.
pub mod vcenter {
    use super::*;

    pub const ASPECT: Aspect = Aspect { name: "VCenterAvailable", legacy: Some("VCenterAvailable") };
    pub const AVAILABLE: Reason = ASPECT.holds("Available");
    pub const UNREACHABLE: Reason = ASPECT.fails("VCenterUnreachable", "VCenterUnreachable", Error);
    pub const WAITING_FOR_CLUSTER: Reason = ASPECT.unknown("WaitingForCluster");
    pub const DELETING: Reason = ASPECT.lacks("Deleting");
}

/// VSphereCluster: how vCenter's certificate is trusted.
pub mod verified {
    use super::*;

    pub const ASPECT: Aspect = Aspect { name: "VCenterVerified", legacy: None };
    pub const PINNED: Reason = ASPECT.holds("Pinned");
    pub const TRUSTED_CA: Reason = ASPECT.holds("TrustedCA");
    pub const UNVERIFIED: Reason = ASPECT.lacks("Unverified");
    pub const REFUSED: Reason = ASPECT.lacks("Refused");
}

/// VSphereCluster: the zones that it selects.
pub mod failure_domains {
    use super::*;

    pub const ASPECT: Aspect = Aspect { name: "FailureDomainsReady", legacy: Some("FailureDomainsAvailable") };
    pub const READY: Reason = ASPECT.holds("Ready");
    pub const WAITING: Reason = ASPECT.fails("NotReady", "WaitingForFailureDomainStatus", Info);
    pub const SKIPPED: Reason = ASPECT.fails("NotReady", "FailureDomainsSkipped", Info);
    pub const DELETING: Reason = ASPECT.lacks("Deleting");
}

/// VSphereCluster: anti-affinity.
pub mod modules {
    use super::*;

    pub const ASPECT: Aspect = Aspect { name: "ClusterModulesReady", legacy: Some("ClusterModulesAvailable") };
    pub const READY: Reason = ASPECT.holds("Ready");
    pub const FAILED: Reason = ASPECT.fails("NotReady", "ClusterModuleSetupFailed", Warning);
    pub const NO_VERSION: Reason = ASPECT.fails("InvalidVCenterVersion", "MissingVCenterVersion", Warning);
    pub const TOO_OLD: Reason = ASPECT.fails("InvalidVCenterVersion", "VCenterVersionIncompatible", Info);
    pub const DELETING: Reason = ASPECT.lacks("Deleting");
}

/// VSphereMachine and VSphereVM: the VM runs and has an address.
pub mod provisioned {
    use super::*;

    pub const ASPECT: Aspect = Aspect { name: "VirtualMachineProvisioned", legacy: Some("VMProvisioned") };
    pub const PROVISIONED: Reason = ASPECT.holds("Provisioned");
    pub const NOT_YET_REPORTED: Reason = ASPECT.unknown("NotYetReported");
    pub const WAITING_FOR_CLUSTER: Reason =
        ASPECT.fails("WaitingForClusterInfrastructureReady", "WaitingForClusterInfrastructure", Info);
    pub const WAITING_FOR_CONTROL_PLANE: Reason =
        ASPECT.fails("WaitingForControlPlaneInitialized", "WaitingForControlPlaneAvailable", Info);
    pub const WAITING_FOR_BOOTSTRAP: Reason = ASPECT.fails("WaitingForBootstrapData", "WaitingForBootstrapData", Info);
    pub const WAITING_FOR_STATIC_IP: Reason =
        ASPECT.fails("WaitingForStaticIPAllocation", "WaitingForStaticIPAllocation", Info);
    pub const CLONING: Reason = ASPECT.fails("WaitingForClone", "Cloning", Info);
    pub const WAITING_FOR_CLAIMS: Reason = ASPECT.fails("WaitingForIPAddress", "WaitingForIPAddress", Info);
    pub const POWERING_ON: Reason = ASPECT.fails("PoweringOn", "PoweringOn", Info);
    pub const POWER_HELD: Reason = ASPECT.fails("PowerHeld", "PowerHeld", Info);
    pub const WAITING_FOR_GUEST: Reason = ASPECT.fails("WaitingForIPAllocation", "WaitingForIPAllocation", Info);
    pub const TASK_FAILED: Reason = ASPECT.fails("TaskFailed", "TaskFailure", Info);
    pub const NOT_FOUND: Reason = ASPECT.fails("NotFoundByBIOSUUID", "NotFoundByBIOSUUID", Warning);
    pub const FAILED: Reason = ASPECT.fails("NotProvisioned", "CloningFailed", Warning);
    pub const POWER_ON_FAILED: Reason = ASPECT.fails("NotProvisioned", "PoweringOnFailed", Warning);
    pub const TAGS_FAILED: Reason = ASPECT.fails("NotProvisioned", "TagsAttachmentFailed", Error);
    pub const NAME_TAKEN: Reason = ASPECT.fails("NameTaken", "CloningFailed", Warning);
    pub const AMBIGUOUS: Reason = ASPECT.fails("AmbiguousVirtualMachine", "CloningFailed", Warning);
    pub const DELETING: Reason = ASPECT.fails("Deleting", "Deleting", Info);
    pub const DELETION_FAILED: Reason = ASPECT.fails("Deleting", "DeletionFailed", Warning);
    pub const DELETION_HELD: Reason = ASPECT.fails("DeletionHeld", "DeletionFailed", Warning);
}

/// VSphereMachine: its Node has joined.
pub mod node {
    use super::*;

    pub const ASPECT: Aspect = Aspect { name: "NodeRegistered", legacy: None };
    pub const REGISTERED: Reason = ASPECT.holds("Registered");
    pub const WAITING_FOR_VM: Reason = ASPECT.lacks("WaitingForVirtualMachine");
    pub const WAITING_FOR_NODE: Reason = ASPECT.lacks("WaitingForNode");
    pub const NO_PROVIDER_ID: Reason = ASPECT.lacks("NodeWithoutProviderID");
    pub const MISMATCH: Reason = ASPECT.lacks("ProviderIDMismatch");
    pub const UNREACHABLE: Reason = ASPECT.unknown("WorkloadClusterUnreachable");
}

/// VSphereVM: its pool addresses.
pub mod claims {
    use super::*;

    pub const ASPECT: Aspect = Aspect { name: "IPAddressClaimsFulfilled", legacy: Some("IPAddressClaimed") };
    pub const FULFILLED: Reason = ASPECT.holds("Fulfilled");
    pub const ALL_READY: Reason = ASPECT.holds("InfoReported");
    pub const BEING_CREATED: Reason = ASPECT.fails("IPAddressClaimsBeingCreated", "IPAddressClaimsBeingCreated", Info);
    pub const WAITING: Reason = ASPECT.fails("WaitingForIPAddress", "WaitingForIPAddress", Info);
    pub const ISSUES: Reason = ASPECT.fails("IssuesReported", "WaitingForIPAddress", Info);
    pub const UNKNOWN: Reason = ASPECT.unknown("UnknownReported");
    pub const NOT_FULFILLED: Reason = ASPECT.fails("NotFulfilled", "IPAddressClaimNotFound", Error);
}

/// VSphereVM: the guest was asked to shut down.
pub mod soft_power_off {
    use super::*;

    pub const ASPECT: Aspect =
        Aspect { name: "GuestSoftPowerOffSucceeded", legacy: Some("GuestSoftPowerOffSucceeded") };
    pub const SUCCEEDED: Reason = ASPECT.holds("Succeeded");
    pub const IN_PROGRESS: Reason = ASPECT.fails("InProgress", "GuestSoftPowerOffInProgress", Info);
    pub const FAILED: Reason = ASPECT.fails("Failed", "GuestSoftPowerOffFailed", Warning);
}

/// VSphereVM: present only while a running VM lacks a PCI device.
pub mod pci {
    use super::*;

    pub const ASPECT: Aspect = Aspect { name: "PCIDevicesDetached", legacy: Some("PCIDevicesDetached") };
    pub const NOT_FOUND: Reason = ASPECT.fails("NotFound", "NotFound", Warning);
}

/// VSphereVM: present only while a running VM was given other addresses than it should have now.
pub mod metadata {
    use super::*;

    pub const ASPECT: Aspect = Aspect { name: "GuestMetadataCurrent", legacy: None };
    pub const ADDRESSES_DIFFER: Reason = ASPECT.lacks("AddressesDiffer");
}

/// VSphereVM: present only while an annotation names tags.
pub mod tags {
    use super::*;

    pub const ASPECT: Aspect = Aspect { name: "TagsAttached", legacy: None };
    pub const ATTACHED: Reason = ASPECT.holds("Attached");
    pub const FAILED: Reason = ASPECT.lacks("NotAttached");
}

/// VSphereClusterIdentity: its Secret.
pub mod identity {
    use super::*;

    pub const ASPECT: Aspect = Aspect { name: "Available", legacy: Some("CredentialsAvailable") };
    pub const AVAILABLE: Reason = ASPECT.holds("Available");
    pub const NO_SECRET: Reason = ASPECT.fails("SecretNotAvailable", "SecretNotAvailable", Warning);
    pub const SECRET_IN_USE: Reason = ASPECT.fails("SecretAlreadyInUse", "SecretInUse", Error);
    pub const NOT_OWNED: Reason =
        ASPECT.fails("SettingSecretOwnerReferenceFailed", "SecretOwnerReferenceFailed", Warning);
    pub const DELETING: Reason = ASPECT.lacks("Deleting");
}

/// VSphereDeploymentZone: its resource pool and folder.
pub mod placement {
    use super::*;

    pub const ASPECT: Aspect = Aspect { name: "PlacementConstraintReady", legacy: Some("PlacementConstraintMet") };
    pub const READY: Reason = ASPECT.holds("Ready");
    pub const NO_POOL: Reason = ASPECT.fails("ResourcePoolNotFound", "ResourcePoolNotFound", Error);
    pub const NO_FOLDER: Reason = ASPECT.fails("FolderNotFound", "FolderNotFound", Error);
    pub const DELETING: Reason = ASPECT.lacks("Deleting");
}

/// VSphereDeploymentZone: its failure domain matches vCenter.
pub mod validated {
    use super::*;

    pub const ASPECT: Aspect = Aspect { name: "FailureDomainValidated", legacy: Some("VSphereFailureDomainValidated") };
    pub const VALIDATED: Reason = ASPECT.holds("Validated");
    pub const REGION: Reason = ASPECT.fails("RegionMisconfigured", "FailureDomainRegionMisconfigured", Error);
    pub const ZONE: Reason = ASPECT.fails("ZoneMisconfigured", "FailureDomainZoneMisconfigured", Error);
    pub const NO_COMPUTE_CLUSTER: Reason = ASPECT.fails("ComputeClusterNotFound", "ComputeClusterNotFound", Error);
    pub const NO_POOL: Reason = ASPECT.fails("ResourcePoolNotFound", "ResourcePoolNotFound", Error);
    pub const NO_DATASTORE: Reason = ASPECT.fails("DatastoreNotFound", "DatastoreNotFound", Error);
    pub const NO_NETWORK: Reason = ASPECT.fails("NetworkNotFound", "NetworkNotFound", Error);
    pub const HOSTS: Reason = ASPECT.fails("HostsMisconfigured", "HostsMisconfigured", Error);
    pub const FAILED: Reason = ASPECT.lacks("ValidationFailed");
    pub const DELETING: Reason = ASPECT.lacks("Deleting");
}

#[cfg(test)]
mod tests {
    const MANUAL: &str = include_str!("../../../docs/conditions.md");

    #[test]
    fn the_manual_has_every_condition_and_reason() {
        let source: String =
            include_str!("reasons.rs").split("#[cfg(test)]").take(1).flat_map(str::split_whitespace).collect();
        let mut checked = 0;
        for start in ["Aspect{name:\"", ".holds(\"", ".fails(\"", ".lacks(\"", ".unknown(\""] {
            for name in source.split(start).skip(1).filter_map(|rest| rest.split('"').next()) {
                assert!(MANUAL.contains(&format!("`{name}`")) || MANUAL.contains(&format!("## {name}\n")), "{name}");
                checked += 1;
            }
        }
        assert!(checked > 70, "only {checked} names were found");
    }
}
