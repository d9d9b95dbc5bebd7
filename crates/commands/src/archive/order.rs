//! The order in which objects are created: each before whatever would make it anew if it were missing.

use super::{Id, kind};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    Namespace,
    Template,
    ClusterClass,
    /// It arrives paused, and so stops the controllers of all that follows.
    Cluster,
    /// Secrets and ConfigMaps. A control plane that finds no CA makes one.
    Data,
    /// Before its pool, which could give the address away, and before its claim, which could get another.
    Address,
    FailureDomain,
    /// Pools, identities, zones, bootstrap configurations, the VSphereCluster, and kinds that we do not know.
    Other,
    Claim,
    VSphereVm,
    VSphereMachine,
    Machine,
    MachineSet,
    /// MachineDeployments, MachinePools and control planes.
    MachineGroup,
    /// Health checks, and ClusterResourceSets, which would apply again what no binding records.
    Watcher,
}

pub fn rank(id: &Id) -> Rank {
    match (id.group.as_str(), id.kind.as_str()) {
        kind::NAMESPACE => Rank::Namespace,
        (_, name) if name.ends_with("Template") => Rank::Template,
        kind::CLUSTER_CLASS => Rank::ClusterClass,
        kind::CLUSTER => Rank::Cluster,
        kind::SECRET | kind::CONFIG_MAP => Rank::Data,
        kind::ADDRESS => Rank::Address,
        kind::FAILURE_DOMAIN => Rank::FailureDomain,
        kind::CLAIM => Rank::Claim,
        kind::VSPHERE_VM => Rank::VSphereVm,
        kind::VSPHERE_MACHINE => Rank::VSphereMachine,
        kind::MACHINE => Rank::Machine,
        kind::MACHINE_SET => Rank::MachineSet,
        kind::MACHINE_DEPLOYMENT | (_, "MachinePool") | ("controlplane.cluster.x-k8s.io", _) => Rank::MachineGroup,
        (_, "MachineHealthCheck" | "ClusterResourceSet" | "HelmChartProxy") => Rank::Watcher,
        _ => Rank::Other,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::archive::testing::id;

    #[test]
    fn nothing_arrives_after_what_would_make_it_anew() {
        for (first, then) in [
            ("Namespace", "VSphereMachineTemplate"),
            ("KubeadmControlPlaneTemplate", "ClusterClass"),
            ("ClusterClass", "Cluster"),
            ("Cluster", "Secret"),
            ("Secret", "KubeadmConfig"),
            ("Secret", "VSphereClusterIdentity"),
            ("VSphereFailureDomain", "VSphereDeploymentZone"),
            ("IPAddress", "Pool"),
            ("Pool", "IPAddressClaim"),
            ("IPAddressClaim", "VSphereVM"),
            ("VSphereVM", "VSphereMachine"),
            ("VSphereMachine", "Machine"),
            ("KubeadmConfig", "Machine"),
            ("Machine", "MachineSet"),
            ("Machine", "KubeadmControlPlane"),
            ("MachineSet", "MachineDeployment"),
            ("ClusterResourceSetBinding", "ClusterResourceSet"),
        ] {
            assert!(rank(&id(&format!("{first}/a"))) < rank(&id(&format!("{then}/a"))), "{first}, {then}");
        }
    }
}
