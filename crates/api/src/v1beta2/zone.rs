//! VSphereDeploymentZone and the VSphereFailureDomain that it places machines in.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Condition, Deprecated, DhcpOverrides, PoolRef, conditions_schema};
use crate::declare::Unset;

kind! {
    /// A place for machines: a VSphereFailureDomain with a resource pool and folder. A Machine's failureDomain is
    /// the name of one of these.
    VSphereDeploymentZone("infrastructure.cluster.x-k8s.io", "vspheredeploymentzones", ClusterResourceScope) {
        spec: VSphereDeploymentZoneSpec, status: VSphereDeploymentZoneStatus
    }
}

kind! {
    /// A part of the vSphere inventory that can fail on its own, and the tags that mark it.
    VSphereFailureDomain("infrastructure.cluster.x-k8s.io", "vspherefailuredomains", ClusterResourceScope) {
        spec: VSphereFailureDomainSpec
    }
}

has_conditions!(VSphereDeploymentZoneStatus);

objects! {
    /// Where the zone is and what it may hold.
    #[schemars(extend("required" = ["failureDomain"]))]
    pub struct VSphereDeploymentZoneSpec {
        /// The vCenter. Only VSphereClusters with the very same spec.server can select the zone.
        #[schemars(length(min = 1, max = 1024))]
        pub server: Option<String>,
        /// The name of the VSphereFailureDomain.
        #[schemars(length(min = 1, max = 253))]
        pub failure_domain: String,
        /// Whether control plane machines may be placed here. Unset becomes true.
        pub control_plane: Option<bool>,
        /// Where in the failure domain VMs go. What is set here overrides the machine's own setting.
        pub placement_constraint: PlacementConstraint,
    }

    #[schemars(extend("minProperties" = 1))]
    pub struct PlacementConstraint {
        /// The resource pool, by name, inventory path or managed object reference.
        #[schemars(length(min = 1, max = 2048))]
        pub resource_pool: Option<String>,
        /// The VM folder, by name, inventory path or managed object reference.
        #[schemars(length(min = 1, max = 2048))]
        pub folder: Option<String>,
    }

    /// What the controller last saw of the zone.
    #[schemars(extend("minProperties" = 1))]
    pub struct VSphereDeploymentZoneStatus {
        /// The state of the zone. Ready sums it up, and the others say what is missing in vCenter.
        #[schemars(schema_with = "conditions_schema")]
        pub conditions: Vec<Condition>,
        /// Whether the zone passed its checks. While unset, the clusters that select it wait.
        pub ready: Option<bool>,
        /// Fields kept for clients of older API versions.
        pub deprecated: Deprecated,
    }

    /// The tags and inventory of the failure domain. Nothing here can be changed.
    #[schemars(extend("required" = ["region", "zone", "topology"]))]
    pub struct VSphereFailureDomainSpec {
        /// The tag that marks the region. Its type cannot be HostGroup.
        pub region: DomainTag,
        /// The tag that marks the zone.
        pub zone: DomainTag,
        /// The inventory that makes up the failure domain. It overrides a machine's own settings.
        pub topology: Topology,
    }

    #[schemars(extend("required" = ["name", "type", "tagCategory"]))]
    pub struct DomainTag {
        /// The name of the tag.
        #[schemars(length(min = 1, max = 1024))]
        pub name: String,
        /// What carries the tag: the topology's datacenter, its compute cluster, or the hosts of its host group.
        #[serde(rename = "type")]
        pub type_: DomainType,
        /// The name of the tag's category.
        #[schemars(length(min = 1, max = 1024))]
        pub tag_category: String,
    }

    #[schemars(extend("required" = ["datacenter"]))]
    pub struct Topology {
        /// The datacenter, by name, inventory path or managed object reference.
        #[schemars(length(min = 1, max = 2048))]
        pub datacenter: String,
        /// The compute cluster. Needed with hosts, and for a region or zone of type ComputeCluster.
        #[schemars(length(min = 1, max = 2048))]
        pub compute_cluster: Option<String>,
        /// The DRS groups that tie VMs to some hosts of the compute cluster. Needed for a zone of type HostGroup.
        pub hosts: Option<HostGroups>,
        /// The network for each of a machine's adapters, by position. Not together with networkConfigurations.
        #[schemars(length(max = 128), inner(length(min = 1, max = 2048)))]
        pub networks: Vec<String>,
        /// Settings for each of a machine's adapters, by position. Each field that is set replaces the machine's.
        #[schemars(length(max = 128))]
        #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["networkName"]))]
        pub network_configurations: Vec<NetworkConfiguration>,
        /// The datastore for VMs. Unset leaves it to the machine.
        #[schemars(length(min = 1, max = 2048))]
        pub datastore: Option<String>,
    }

    #[schemars(extend("required" = ["vmGroupName", "hostGroupName"]))]
    pub struct HostGroups {
        /// The existing VM group that each VM is added to.
        #[schemars(length(min = 1, max = 2048))]
        pub vm_group_name: String,
        /// The existing host group that an affinity rule ties the VM group to.
        #[schemars(length(min = 1, max = 2048))]
        pub host_group_name: String,
    }

    #[schemars(extend("required" = ["networkName"]))]
    pub struct NetworkConfiguration {
        /// The network or distributed port group to connect to, by name, inventory path or managed object reference.
        #[schemars(length(min = 1, max = 2048))]
        pub network_name: String,
        /// Whether the guest asks DHCP for an IPv4 address. Unset leaves it to the machine.
        pub dhcp4: Option<bool>,
        /// Whether the guest asks DHCP for an IPv6 address. Unset leaves it to the machine.
        pub dhcp6: Option<bool>,
        /// Addresses of the DNS servers for this interface.
        #[schemars(length(max = 128), inner(length(min = 1, max = 64)))]
        pub nameservers: Vec<String>,
        /// DNS domains that the guest tries for short names.
        #[schemars(length(max = 128), inner(length(min = 1, max = 1024)))]
        pub search_domains: Vec<String>,
        /// Which parts of a DHCPv4 lease the guest uses.
        pub dhcp4_overrides: Option<DhcpOverrides>,
        /// Which parts of a DHCPv6 lease the guest uses.
        pub dhcp6_overrides: Option<DhcpOverrides>,
        /// IPAM pools to claim one address from each.
        #[schemars(length(max = 128))]
        pub addresses_from_pools: Vec<PoolRef>,
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum DomainType {
    #[default]
    Datacenter,
    ComputeCluster,
    HostGroup,
}

impl Unset for DomainType {}
