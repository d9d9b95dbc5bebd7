//! VSphereClusterTemplate and VSphereMachineTemplate.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Quantity, VSphereClusterSpec, VSphereMachineSpec};

kind! {
    /// The pattern from which a ClusterClass makes VSphereClusters.
    VSphereClusterTemplate("infrastructure.cluster.x-k8s.io", "vsphereclustertemplates", NamespaceResourceScope) {
        spec: VSphereClusterTemplateSpec
    }
}

kind! {
    /// The pattern from which a control plane or MachineDeployment makes VSphereMachines. To change machines, make
    /// a new template and refer to that.
    VSphereMachineTemplate("infrastructure.cluster.x-k8s.io", "vspheremachinetemplates", NamespaceResourceScope) {
        spec: VSphereMachineTemplateSpec, status: VSphereMachineTemplateStatus
    }
}

objects! {
    /// The content of the template.
    #[schemars(extend("required" = ["template"]))]
    pub struct VSphereClusterTemplateSpec {
        /// What each VSphereCluster starts as.
        pub template: ClusterTemplate,
    }

    #[schemars(extend("minProperties" = 1))]
    pub struct ClusterTemplate {
        /// Labels and annotations for each VSphereCluster.
        pub metadata: TemplateMeta,
        /// The spec of each VSphereCluster. It cannot be changed.
        pub spec: VSphereClusterSpec,
    }

    /// The content of the template.
    #[schemars(extend("required" = ["template"]))]
    pub struct VSphereMachineTemplateSpec {
        /// What each VSphereMachine starts as.
        pub template: MachineTemplate,
    }

    #[schemars(extend("minProperties" = 1))]
    pub struct MachineTemplate {
        /// Labels and annotations for each VSphereMachine.
        pub metadata: TemplateMeta,
        /// The spec of each VSphereMachine. It cannot be changed.
        pub spec: VSphereMachineSpec,
    }

    #[schemars(extend("minProperties" = 1))]
    pub struct TemplateMeta {
        /// Labels to put on each object.
        pub labels: BTreeMap<String, String>,
        /// Annotations to put on each object.
        pub annotations: BTreeMap<String, String>,
    }

    /// What a Node made from the template would offer, so that the cluster autoscaler can scale up from zero.
    /// Written by the controller.
    #[schemars(extend("minProperties" = 1))]
    pub struct VSphereMachineTemplateStatus {
        /// The Node's resources by name, such as cpu (in cores) and memory (in bytes).
        pub capacity: BTreeMap<String, Quantity>,
        /// The Node's platform.
        pub node_info: NodeInfo,
    }

    #[schemars(extend("minProperties" = 1))]
    pub struct NodeInfo {
        /// The CPU architecture.
        pub architecture: Option<Architecture>,
        /// The operating system as Kubernetes names it: linux or windows.
        #[schemars(length(min = 1, max = 64))]
        pub operating_system: Option<String>,
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Architecture {
    Amd64,
    Arm64,
    S390x,
    Ppc64le,
}
