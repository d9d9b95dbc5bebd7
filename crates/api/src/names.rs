//! The API group, finalizers, labels and annotations. They are stored in users' clusters, so none may change.

pub const GROUP: &str = "infrastructure.cluster.x-k8s.io";
pub const V1BETA1: &str = "infrastructure.cluster.x-k8s.io/v1beta1";
pub const V1BETA2: &str = "infrastructure.cluster.x-k8s.io/v1beta2";

/// What the labels and annotations of capv-rs begin with.
pub const OUR_PREFIX: &str = "capv-rs.infrastructure.cluster.x-k8s.io/";

/// What a providerID has before the VM's BIOS UUID.
pub const PROVIDER_ID_PREFIX: &str = "vsphere://";

/// Finalizers, named after what carries them. The two with a slash after the kind are CAPV's spelling.
pub mod finalizer {
    pub const CLUSTER: &str = "vspherecluster.infrastructure.cluster.x-k8s.io";
    pub const MACHINE: &str = "vspheremachine.infrastructure.cluster.x-k8s.io";
    pub const VM: &str = "vspherevm.infrastructure.cluster.x-k8s.io";
    pub const IP_CLAIM: &str = "vspherevm.infrastructure.cluster.x-k8s.io/ip-claim-protection";
    pub const ZONE: &str = "vspheredeploymentzone.infrastructure.cluster.x-k8s.io";
    pub const IDENTITY: &str = "vsphereclusteridentity/infrastructure.cluster.x-k8s.io";
    /// On the credential Secrets of clusters and of identities alike.
    pub const SECRET: &str = "vspherecluster/infrastructure.cluster.x-k8s.io";
}

pub mod label {
    pub const CLUSTER_NAME: &str = "cluster.x-k8s.io/cluster-name";
    /// Present, with any value, on control plane machines.
    pub const CONTROL_PLANE: &str = "cluster.x-k8s.io/control-plane";
    /// Names a worker Machine's MachineDeployment.
    pub const DEPLOYMENT_NAME: &str = "cluster.x-k8s.io/deployment-name";
    /// Written on the Machine; Cluster API copies it to the Node.
    pub const ESXI_HOST: &str = "node.cluster.x-k8s.io/esxi-host";
    /// Compared with `--watch-filter`.
    pub const WATCH_FILTER: &str = "cluster.x-k8s.io/watch-filter";
    pub const PROVIDER: &str = "cluster.x-k8s.io/provider";
    /// On a CRD: `clusterctl move` takes its objects and what they own.
    pub const MOVE_HIERARCHY: &str = "clusterctl.cluster.x-k8s.io/move-hierarchy";
    /// Put on credential Secrets, so that they can be watched without watching every Secret.
    pub const CREDENTIALS: &str = "capv-rs.infrastructure.cluster.x-k8s.io/credentials";
    /// With the value `true` on a login Secret, or on one that has [`CLUSTER_NAME`]: it is deleted with its cluster.
    pub const DELETE_WITH_CLUSTER: &str = "capv-rs.infrastructure.cluster.x-k8s.io/delete-with-cluster";
    /// Put by users on ConfigMaps that hold CA bundles.
    pub const TRUST: &str = "capv-rs.infrastructure.cluster.x-k8s.io/trust";

    /// Every label that has [our prefix](super::OUR_PREFIX).
    pub const OURS: &[&str] = &[CREDENTIALS, DELETE_WITH_CLUSTER, TRUST, super::annotation::INHERITED_SERVERS];
}

pub mod annotation {
    /// Present, with any value, on an object that is paused.
    pub const PAUSED: &str = "cluster.x-k8s.io/paused";
    /// Present on a VSphereCluster that something else manages.
    pub const MANAGED_BY: &str = "cluster.x-k8s.io/managed-by";
    /// On a v1beta1 object: its v1beta2 form, from which converting back restores what v1beta1 cannot hold.
    pub const CONVERSION_DATA: &str = "cluster.x-k8s.io/conversion-data";
    /// On the dry runs by which the topology controller learns whether a template changed.
    pub const TOPOLOGY_DRY_RUN: &str = "topology.cluster.x-k8s.io/dry-run";
    /// On a CRD: the generation whose stored objects have been migrated.
    pub const CRD_MIGRATION_OBSERVED_GENERATION: &str = "crd-migration.cluster.x-k8s.io/observed-generation";
    /// On an object that `clusterctl move` is about to delete from the source cluster.
    pub const DELETE_FOR_MOVE: &str = "clusterctl.cluster.x-k8s.io/delete-for-move";
    /// An ID that is also in the VM's extraConfig. It finds the VM after a restore, and permits nothing.
    pub const STAMP: &str = "capv-rs.infrastructure.cluster.x-k8s.io/stamp";
    /// The instance UUID of the VM, which tells it from a copy that has its BIOS UUID and stamp.
    pub const INSTANCE_UUID: &str = "capv-rs.infrastructure.cluster.x-k8s.io/instance-uuid";
    /// On an object of a backup: its owners by name and its field managers, as JSON, until `restore` puts them back.
    pub const SAVED_METADATA: &str = "capv-rs.infrastructure.cluster.x-k8s.io/saved-metadata";
    /// On a Cluster that is paused until its restore is finished, as JSON.
    pub const RESTORING: &str = "capv-rs.infrastructure.cluster.x-k8s.io/restoring";
    /// Tags to attach to the VM, each as `category/name`.
    pub const TAGS: &str = "capv-rs.infrastructure.cluster.x-k8s.io/tags";
    /// `false` keeps the bootstrap data in the VM after its Node has joined. `true` erases it from one that CAPV made too.
    pub const ERASE_BOOTSTRAP_DATA: &str = "capv-rs.infrastructure.cluster.x-k8s.io/erase-bootstrap-data";
    /// While present, a VM that is off is left off.
    pub const POWER_HOLD: &str = "capv-rs.infrastructure.cluster.x-k8s.io/power-hold";
    /// What deleting the object does to the VM: [`ON_DELETE_RETAIN`] or [`ON_DELETE_DESTROY`].
    pub const ON_DELETE: &str = "capv-rs.infrastructure.cluster.x-k8s.io/on-delete";
    pub const ON_DELETE_RETAIN: &str = "retain";
    pub const ON_DELETE_DESTROY: &str = "destroy";
    /// The servers that a borrowed account was already used on when it was first limited to the `servers` of its owner.
    /// It is on an identity, on its Secret, and for the manager's account on a Lease, which has it as a label too.
    pub const INHERITED_SERVERS: &str = "capv-rs.infrastructure.cluster.x-k8s.io/inherited-servers";
    /// On a VSphereMachine, with its own UID: its deletion has reached its VSphereVM, which is therefore not made again.
    pub const VM_DELETED: &str = "capv-rs.infrastructure.cluster.x-k8s.io/vm-deleted";
    /// On a VSphereVM or VSphereMachine, with its own UID: its deletion is held.
    pub const DELETION_HELD: &str = "capv-rs.infrastructure.cluster.x-k8s.io/deletion-held";
    /// On a VSphereVM: its VSphereCluster's server, where the VM was found after `spec.server` had failed.
    pub const FOUND_ON: &str = "capv-rs.infrastructure.cluster.x-k8s.io/found-on";
    /// On a VSphereMachine: its Machine's zone, if that is on another server than its cluster.
    pub const ZONE: &str = "capv-rs.infrastructure.cluster.x-k8s.io/zone";
    /// On a VSphereVM that is being deleted: when its guest was asked to shut down.
    pub const SHUTDOWN_REQUESTED: &str = "capv-rs.infrastructure.cluster.x-k8s.io/shutdown-requested";
    /// On a VSphereMachine, with its own UID: no clone has been requested for it.
    pub const NEVER_CLONED: &str = "capv-rs.infrastructure.cluster.x-k8s.io/never-cloned";
    /// With the object's own UID: it was seen with a reference to an owner that exists under another UID.
    pub const STALE_OWNER: &str = "capv-rs.infrastructure.cluster.x-k8s.io/stale-owner";
    /// Put by users on a VSphereVM, with a VM's instance UUID: that VM is the object's from now on.
    pub const TAKE_OVER: &str = "capv-rs.infrastructure.cluster.x-k8s.io/take-over";
    /// On a VSphereCluster: the VMs of deleted machines that were not seen destroyed.
    pub const TOMBSTONES: &str = "capv-rs.infrastructure.cluster.x-k8s.io/tombstones";
    /// On a VSphereCluster: the certificate that a CA bundle of its own namespace last vouched for.
    pub const VERIFIED_THUMBPRINT: &str = "capv-rs.infrastructure.cluster.x-k8s.io/verified-thumbprint";
    /// On an IPAddressClaim that is kept for a VM without an object: the UID of the VSphereVM that had it, if known.
    pub const RETAINED_FOR: &str = "capv-rs.infrastructure.cluster.x-k8s.io/retained-for";
    /// On a VSphereMachine: how long each phase of making it took, as JSON.
    pub const PHASES: &str = "capv-rs.infrastructure.cluster.x-k8s.io/phases";
    /// Custom attributes to set on the VM, each as `name=value`.
    pub const CUSTOM_ATTRIBUTES: &str = "capv-rs.infrastructure.cluster.x-k8s.io/custom-attributes";
    /// With `true`, a VM without DHCP is ready once it is on.
    pub const NO_GUEST_TOOLS: &str = "capv-rs.infrastructure.cluster.x-k8s.io/no-guest-tools";
    /// With `true` on a VSphereCluster: a VM folder that is missing is made.
    pub const CREATE_FOLDERS: &str = "capv-rs.infrastructure.cluster.x-k8s.io/create-folders";
    /// On a VSphereCluster: the folders that were made for it and the cached templates that it has used, as JSON.
    pub const CREATED: &str = "capv-rs.infrastructure.cluster.x-k8s.io/created";
    /// On a VSphereVM: the name of the cached template that it is cloned from.
    pub const CACHED_TEMPLATE: &str = "capv-rs.infrastructure.cluster.x-k8s.io/cached-template";
    /// With `true` on a VSphereCluster: its selector also takes zones on other servers that have an [`IDENTITY`].
    pub const REMOTE_ZONES: &str = "capv-rs.infrastructure.cluster.x-k8s.io/remote-zones";
    /// On a zone: the VSphereClusterIdentity that clusters of other servers use there. Their VSphereVMs get a copy.
    pub const IDENTITY: &str = "capv-rs.infrastructure.cluster.x-k8s.io/identity";
    /// On a zone: its server's thumbprint, for those clusters.
    pub const THUMBPRINT: &str = "capv-rs.infrastructure.cluster.x-k8s.io/thumbprint";

    /// Whether the value of a switch is `true`, however it was typed.
    pub fn is_on(value: Option<&str>) -> bool {
        value.is_some_and(|value| value.trim().eq_ignore_ascii_case("true"))
    }

    /// A value without the space around it, unless nothing else is there.
    pub fn given(value: Option<&str>) -> Option<&str> {
        value.map(str::trim).filter(|value| !value.is_empty())
    }

    /// Every annotation that has [our prefix](super::OUR_PREFIX).
    pub const OURS: &[&str] = &[
        STAMP,
        INSTANCE_UUID,
        SAVED_METADATA,
        RESTORING,
        TAGS,
        ERASE_BOOTSTRAP_DATA,
        POWER_HOLD,
        ON_DELETE,
        INHERITED_SERVERS,
        VM_DELETED,
        DELETION_HELD,
        FOUND_ON,
        ZONE,
        SHUTDOWN_REQUESTED,
        NEVER_CLONED,
        STALE_OWNER,
        TAKE_OVER,
        TOMBSTONES,
        VERIFIED_THUMBPRINT,
        RETAINED_FOR,
        PHASES,
        CUSTOM_ATTRIBUTES,
        NO_GUEST_TOOLS,
        CREATE_FOLDERS,
        CREATED,
        CACHED_TEMPLATE,
        REMOTE_ZONES,
        IDENTITY,
        THUMBPRINT,
    ];
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_lists_have_every_name_of_ours() {
        let declared = include_str!("names.rs").matches(&format!("= \"{OUR_PREFIX}")).count();
        // The prefix itself is declared too, which makes up for the name that is in both lists.
        assert_eq!(annotation::OURS.len() + label::OURS.len(), declared);
    }
}
