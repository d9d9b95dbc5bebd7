//! VSphereClusterIdentity.

use super::{Condition, Deprecated, LabelSelector, conditions_schema};

kind! {
    /// vCenter credentials that the clusters of chosen namespaces may use without being able to read them.
    VSphereClusterIdentity("infrastructure.cluster.x-k8s.io", "vsphereclusteridentities", ClusterResourceScope) {
        spec: VSphereClusterIdentitySpec, status: VSphereClusterIdentityStatus
    }
}

has_conditions!(VSphereClusterIdentityStatus);

objects! {
    /// The credentials and who may use them.
    #[schemars(extend("required" = ["secretName"]))]
    pub struct VSphereClusterIdentitySpec {
        /// A Secret in the manager's namespace, with the keys username and password.
        #[schemars(length(min = 1, max = 253))]
        pub secret_name: String,
        /// The namespaces whose VSphereClusters may use the identity. Unset allows none, and an empty object all.
        pub allowed_namespaces: Option<AllowedNamespaces>,
    }

    pub struct AllowedNamespaces {
        /// Selects namespaces by their labels. Unset or empty selects all.
        pub selector: LabelSelector,
    }

    /// What the controller last saw of the identity.
    #[schemars(extend("minProperties" = 1))]
    pub struct VSphereClusterIdentityStatus {
        /// The state of the identity. Available says whether its Secret can be used.
        #[schemars(schema_with = "conditions_schema")]
        pub conditions: Vec<Condition>,
        /// True once the Secret has been found. It does not show that vCenter accepts the password.
        pub ready: Option<bool>,
        /// Fields kept for clients of older API versions.
        pub deprecated: Deprecated,
    }
}
