//! The kinds of Cluster API v1beta2, cut down to the fields that capv-rs reads.
//!
//! Everything else is dropped on reading, so never write one of these back whole. Only a new `IPAddressClaim` is
//! complete.

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::{Condition, Deprecated, NameRef, PoolRef};

kind! {
    /// A workload cluster.
    Cluster("cluster.x-k8s.io", "clusters", NamespaceResourceScope) { spec: ClusterSpec, status: ClusterStatus }
}

kind! {
    /// One node of a workload cluster.
    Machine("cluster.x-k8s.io", "machines", NamespaceResourceScope) { spec: MachineSpec }
}

kind! {
    /// A group of worker machines.
    MachineDeployment("cluster.x-k8s.io", "machinedeployments", NamespaceResourceScope) { spec: MachineDeploymentSpec }
}

kind! {
    /// A request to an IPAM provider for one address.
    IPAddressClaim("ipam.cluster.x-k8s.io", "ipaddressclaims", NamespaceResourceScope) {
        spec: IPAddressClaimSpec, status: IPAddressClaimStatus
    }
}

kind! {
    /// The address that an IPAM provider gave to a claim.
    IPAddress("ipam.cluster.x-k8s.io", "ipaddresses", NamespaceResourceScope) { spec: IPAddressSpec }
}

has_conditions!(IPAddressClaimStatus);

objects! {
    /// A reference within the namespace. It has no version: the CRD's contract label gives that.
    pub struct ObjectRef {
        pub api_group: String,
        pub kind: String,
        pub name: String,
    }

    pub struct ClusterSpec {
        pub paused: Option<bool>,
        pub infrastructure_ref: Option<ObjectRef>,
        pub control_plane_ref: Option<ObjectRef>,
        /// Present when a ClusterClass manages the cluster.
        pub topology: Option<ClusterTopology>,
    }

    pub struct ClusterTopology {}

    pub struct ClusterStatus {
        pub initialization: ClusterInitialization,
        /// Whether that condition is True. The rest of the list is dropped, so that its churn changes nothing here.
        #[serde(rename = "conditions", deserialize_with = "read_initialized", serialize_with = "write_initialized")]
        pub control_plane_initialized: bool,
    }

    pub struct ClusterInitialization {
        pub infrastructure_provisioned: Option<bool>,
    }

    pub struct MachineSpec {
        pub cluster_name: String,
        pub infrastructure_ref: ObjectRef,
        pub bootstrap: Bootstrap,
        pub failure_domain: Option<String>,
        #[serde(rename = "providerID")]
        pub provider_id: Option<String>,
    }

    pub struct Bootstrap {
        pub data_secret_name: Option<String>,
    }

    pub struct MachineDeploymentSpec {
        pub cluster_name: String,
    }

    pub struct IPAddressClaimSpec {
        pub cluster_name: Option<String>,
        pub pool_ref: PoolRef,
    }

    pub struct IPAddressClaimStatus {
        /// An IPAM provider of contract v1beta1 writes `{}` until the claim is bound, which reads as `None`.
        #[serde(deserialize_with = "named")]
        pub address_ref: Option<NameRef>,
        pub conditions: Vec<Condition>,
        pub deprecated: Deprecated,
    }

    pub struct IPAddressSpec {
        pub address: String,
        pub prefix: Option<i32>,
        pub gateway: Option<String>,
        pub claim_ref: NameRef,
    }
}

impl Cluster {
    /// `spec.paused` alone. The paused annotation applies to the object that carries it.
    pub fn is_paused(&self) -> bool {
        self.spec.paused == Some(true)
    }

    pub fn infrastructure_provisioned(&self) -> bool {
        self.status.as_ref().is_some_and(|status| status.initialization.infrastructure_provisioned == Some(true))
    }

    pub fn control_plane_initialized(&self) -> bool {
        self.status.as_ref().is_some_and(|status| status.control_plane_initialized)
    }
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct BareCondition {
    r#type: String,
    status: String,
}

fn initialized() -> BareCondition {
    BareCondition { r#type: "ControlPlaneInitialized".into(), status: "True".into() }
}

fn read_initialized<'de, D: Deserializer<'de>>(deserializer: D) -> Result<bool, D::Error> {
    Ok(Option::<Vec<BareCondition>>::deserialize(deserializer)?.is_some_and(|list| list.contains(&initialized())))
}

fn write_initialized<S: Serializer>(value: &bool, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(value.then(initialized))
}

fn named<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<NameRef>, D::Error> {
    Ok(Option::<NameRef>::deserialize(deserializer)?.filter(|reference| !reference.name.is_empty()))
}
