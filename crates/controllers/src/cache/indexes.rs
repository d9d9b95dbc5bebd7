//! The keys by which cached objects are found, besides their names.

use capv_api::capi::{Cluster, IPAddressClaim, Machine, MachineDeployment, ObjectRef};
use capv_api::names::{self, annotation, label};
use capv_api::{IdentityKind, VSphereCluster, VSphereClusterIdentity, VSphereDeploymentZone, VSphereMachine};
use capv_runtime::Object;
use capv_runtime::store::Index;
use k8s_openapi::api::core::v1::ConfigMap;

use super::claims;

fn namespace(object: &impl Object) -> &str {
    object.meta().namespace.as_deref().unwrap_or_default()
}

fn refers_to<'a, K: Object>(from: &'a impl Object, reference: &'a ObjectRef) -> Option<Vec<&'a str>> {
    let ours = reference.api_group == names::GROUP && reference.kind == K::kind(&());
    ours.then(|| vec![namespace(from), &reference.name])
}

/// By namespace and cluster name.
pub const fn by_cluster<K: Object>() -> Index<K> {
    Index { name: "cluster", key: |object| Some(vec![namespace(object), object.label(label::CLUSTER_NAME)?]) }
}

/// By namespace and cluster name, those that were seen with a stale owner reference.
pub const fn with_stale_owner<K: Object>() -> Index<K> {
    Index {
        name: "stale-owner",
        key: |object| (by_cluster().key)(object).filter(|_| object.is_marked(annotation::STALE_OWNER)),
    }
}

/// By stamp, in every namespace.
pub const fn by_stamp<K: Object>() -> Index<K> {
    Index { name: "stamp", key: |object| Some(vec![object.annotation(annotation::STAMP)?]) }
}

/// By namespace and the name of the VSphereCluster.
pub const CLUSTERS_BY_INFRA: Index<Cluster> = Index {
    name: "infra",
    key: |cluster| refers_to::<VSphereCluster>(cluster, cluster.spec.infrastructure_ref.as_ref()?),
};

/// By namespace and the name of the VSphereMachine.
pub const MACHINES_BY_INFRA: Index<Machine> =
    Index { name: "infra", key: |machine| refers_to::<VSphereMachine>(machine, &machine.spec.infrastructure_ref) };

/// By namespace and cluster name.
pub const MACHINES_BY_CLUSTER: Index<Machine> =
    Index { name: "cluster", key: |machine| Some(vec![namespace(machine), &machine.spec.cluster_name]) };

/// By namespace and cluster name.
pub const DEPLOYMENTS_BY_CLUSTER: Index<MachineDeployment> =
    Index { name: "cluster", key: |deployment| Some(vec![namespace(deployment), &deployment.spec.cluster_name]) };

/// By namespace and the name of the Secret.
pub const CLUSTERS_BY_SECRET: Index<VSphereCluster> = Index {
    name: "secret",
    key: |cluster| Some(vec![namespace(cluster), identity_name(cluster, IdentityKind::Secret)?]),
};

pub const CLUSTERS_BY_IDENTITY: Index<VSphereCluster> = Index {
    name: "identity",
    key: |cluster| Some(vec![identity_name(cluster, IdentityKind::VSphereClusterIdentity)?]),
};

pub const CLUSTERS_BY_SERVER: Index<VSphereCluster> =
    Index { name: "server", key: |cluster| Some(vec![&cluster.spec.server]) };

/// Those that take zones on other servers, under no key.
pub const CLUSTERS_WITH_REMOTE_ZONES: Index<VSphereCluster> = Index {
    name: "remote-zones",
    key: |cluster| annotation::is_on(cluster.annotation(annotation::REMOTE_ZONES)).then(|| vec![""]),
};

/// By namespace and cluster name, those whose VM may not be named after the Machine.
pub const RENAMING_MACHINES: Index<VSphereMachine> = Index {
    name: "renaming",
    key: |machine| {
        let renames = machine.spec.naming.template.is_some() || machine.spec.clone.is_windows();
        (by_cluster().key)(machine).filter(|_| renames)
    },
};

/// By namespace and the name of the VSphereVM that the claim's own name points to.
pub const CLAIMS_BY_VM: Index<IPAddressClaim> =
    Index { name: "vm", key: |claim| Some(vec![namespace(claim), claims::vm_name(claim.metadata.name.as_deref()?)?]) };

pub const IDENTITIES_BY_SECRET: Index<VSphereClusterIdentity> =
    Index { name: "secret", key: |identity| Some(vec![&identity.spec.secret_name]) };

pub const ZONES_BY_SERVER: Index<VSphereDeploymentZone> =
    Index { name: "server", key: |zone| Some(vec![zone.spec.server.as_deref()?]) };

pub const ZONES_BY_FAILURE_DOMAIN: Index<VSphereDeploymentZone> =
    Index { name: "failure-domain", key: |zone| Some(vec![&zone.spec.failure_domain]) };

pub const BUNDLES_BY_NAMESPACE: Index<ConfigMap> =
    Index { name: "namespace", key: |bundle| Some(vec![namespace(bundle)]) };

/// The name in `spec.identityRef`, if that is of this kind.
pub fn identity_name(cluster: &VSphereCluster, kind: IdentityKind) -> Option<&str> {
    cluster.spec.identity_ref.as_ref().filter(|identity| identity.kind == kind).map(|identity| identity.name.as_str())
}
