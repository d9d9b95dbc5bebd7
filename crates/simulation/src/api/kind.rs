//! The kinds that the API server model serves.

use std::fmt;

use serde::{Deserialize, Serialize};

const CORE: &str = "v1";
const CLUSTER_API: &str = "cluster.x-k8s.io/v1beta2";
const IPAM: &str = "ipam.cluster.x-k8s.io/v1beta2";
const OURS: &str = capv_api::names::V1BETA2;

macro_rules! kinds {
    ($($kind:ident: $api_version:expr, $plural:literal;)+) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
        pub enum Kind { $($kind),+ }

        impl Kind {
            pub fn name(self) -> &'static str {
                match self { $(Self::$kind => stringify!($kind)),+ }
            }

            pub fn api_version(self) -> &'static str {
                match self { $(Self::$kind => $api_version),+ }
            }

            pub fn from_plural(plural: &str) -> Option<Self> {
                match plural { $($plural => Some(Self::$kind),)+ _ => None }
            }
        }
    };
}

kinds! {
    Namespace: CORE, "namespaces";
    Node: CORE, "nodes";
    Secret: CORE, "secrets";
    ConfigMap: CORE, "configmaps";
    Lease: "coordination.k8s.io/v1", "leases";
    Cluster: CLUSTER_API, "clusters";
    MachineSet: CLUSTER_API, "machinesets";
    Machine: CLUSTER_API, "machines";
    VSphereClusterIdentity: OURS, "vsphereclusteridentities";
    VSphereDeploymentZone: OURS, "vspheredeploymentzones";
    VSphereFailureDomain: OURS, "vspherefailuredomains";
    VSphereMachineTemplate: OURS, "vspheremachinetemplates";
    VSphereCluster: OURS, "vsphereclusters";
    VSphereMachine: OURS, "vspheremachines";
    VSphereVM: OURS, "vspherevms";
    Pool: "ipam.example/v1", "pools";
    IPAddressClaim: IPAM, "ipaddressclaims";
    IPAddress: IPAM, "ipaddresses";
}

impl Kind {
    pub fn is_namespaced(self) -> bool {
        use Kind::*;
        !matches!(self, Namespace | Node | VSphereClusterIdentity | VSphereDeploymentZone | VSphereFailureDomain)
    }

    /// Only custom resources have a generation here.
    pub fn is_custom(self) -> bool {
        !matches!(self, Self::Namespace | Self::Node | Self::Secret | Self::ConfigMap | Self::Lease)
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
