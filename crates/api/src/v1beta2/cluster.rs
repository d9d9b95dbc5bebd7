//! VSphereCluster.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Condition, Deprecated, Initialization, LabelSelector, conditions_schema};
use crate::declare::Unset;

kind! {
    /// The vSphere side of a Cluster: which vCenter it uses, how to log in, and where its API server is reached.
    VSphereCluster("infrastructure.cluster.x-k8s.io", "vsphereclusters", NamespaceResourceScope) {
        spec: VSphereClusterSpec, status: VSphereClusterStatus
    }
}

has_conditions!(VSphereClusterStatus);

objects! {
    /// The vCenter, credentials and endpoint of the cluster.
    #[schemars(extend("required" = ["server"]))]
    pub struct VSphereClusterSpec {
        /// The vCenter, as host or host:port.
        #[schemars(length(min = 1, max = 1024))]
        pub server: String,
        /// The SHA-1 or SHA-256 fingerprint that the vCenter's certificate must have, as hex pairs with colons.
        /// Unset means that a trusted CA should have signed it; the VCenterVerified condition says whether one did.
        #[schemars(length(min = 1, max = 1024))]
        pub thumbprint: Option<String>,
        /// Where the cluster's API server is reached. You or another controller set it: this provider makes no load
        /// balancer.
        pub control_plane_endpoint: Endpoint,
        /// Where the vCenter credentials come from. Unset means the manager's own.
        pub identity_ref: Option<IdentityRef>,
        /// The vSphere cluster modules that keep the VMs of one control plane or MachineDeployment on different
        /// hosts. Written by the controller.
        #[schemars(length(max = 512))]
        pub cluster_modules: Vec<ClusterModule>,
        /// True to make no cluster modules for this cluster.
        pub disable_cluster_module: Option<bool>,
        /// Selects the VSphereDeploymentZones on this vCenter to offer as failure domains. Unset selects none, and
        /// an empty selector selects all.
        pub failure_domain_selector: Option<LabelSelector>,
    }

    #[schemars(extend("minProperties" = 1))]
    pub struct Endpoint {
        /// A DNS name or IP address.
        #[schemars(length(min = 1, max = 512))]
        pub host: Option<String>,
        /// The TCP port, usually 6443.
        #[schemars(range(min = 1, max = 65535))]
        pub port: Option<i32>,
    }

    #[schemars(extend("required" = ["kind", "name"]))]
    pub struct IdentityRef {
        /// Secret for one in this namespace with the keys username and password, or VSphereClusterIdentity for
        /// credentials that an administrator shares.
        pub kind: IdentityKind,
        /// The name of that object.
        #[schemars(length(min = 1, max = 253))]
        pub name: String,
    }

    #[schemars(extend("required" = ["controlPlane", "targetObjectName", "moduleUUID"]))]
    pub struct ClusterModule {
        /// True if the module is for a control plane, false if for a MachineDeployment.
        pub control_plane: bool,
        /// The name of that control plane or MachineDeployment.
        #[schemars(length(min = 1, max = 253))]
        pub target_object_name: String,
        /// The module's ID in vCenter.
        #[serde(rename = "moduleUUID")]
        #[schemars(length(min = 1, max = 2048))]
        pub module_uuid: String,
    }

    /// What the controller last saw of the cluster.
    #[schemars(extend("minProperties" = 1))]
    pub struct VSphereClusterStatus {
        /// The state of the cluster's infrastructure. Ready sums it up, and the others say what it waits for.
        #[schemars(schema_with = "conditions_schema")]
        pub conditions: Vec<Condition>,
        /// Progress of the first provisioning.
        pub initialization: Initialization,
        /// The selected zones that are ready. Cluster API spreads machines over them.
        #[schemars(length(min = 1, max = 100))]
        #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["name"]))]
        pub failure_domains: Vec<FailureDomain>,
        /// The version of the vCenter, such as 8.0.3.
        #[serde(rename = "vCenterVersion")]
        #[schemars(length(min = 1, max = 256))]
        pub vcenter_version: Option<String>,
        /// Fields kept for clients of older API versions.
        pub deprecated: Deprecated,
    }

    #[schemars(extend("required" = ["name"]))]
    pub struct FailureDomain {
        /// The name of the VSphereDeploymentZone.
        #[schemars(length(min = 1, max = 256))]
        pub name: String,
        /// Whether control plane machines may be placed there.
        pub control_plane: Option<bool>,
        /// Free-form details of the failure domain.
        pub attributes: BTreeMap<String, String>,
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum IdentityKind {
    VSphereClusterIdentity,
    #[default]
    Secret,
}

impl Unset for IdentityKind {}
