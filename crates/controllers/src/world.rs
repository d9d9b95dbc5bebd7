//! Every watch that the reconcilers share: what is selected, what is kept of it, and how it is indexed.

use std::collections::BTreeMap;

use capv_api::capi::{Cluster, IPAddress, IPAddressClaim, Machine, MachineDeployment, ObjectRef};
use capv_api::names::{self, annotation, label};
use capv_api::{
    IdentityKind, VSphereCluster, VSphereClusterIdentity, VSphereDeploymentZone, VSphereFailureDomain, VSphereMachine,
    VSphereMachineTemplate, VSphereVM,
};
use capv_runtime::cache::{Cache, Watch};
use capv_runtime::client::Kube;
use capv_runtime::signals::Signals;
use capv_runtime::store::{Index, Shape};
use capv_runtime::watch::Selection;
use capv_runtime::{Meta, Object};
use k8s_openapi::api::core::v1::{ConfigMap, Namespace, Secret};
use kube::Resource;
use kube::core::ObjectMeta;

use crate::Settings;

pub type SecretMeta = Meta<Secret>;

/// Names a worker Machine's MachineDeployment.
pub const DEPLOYMENT_NAME: &str = "cluster.x-k8s.io/deployment-name";

pub struct World {
    pub clusters: Cache<Cluster>,
    pub machines: Cache<Machine>,
    /// Watched only for anti-affinity.
    pub deployments: Option<Cache<MachineDeployment>>,
    pub vsphere_clusters: Cache<VSphereCluster>,
    pub vsphere_machines: Cache<VSphereMachine>,
    pub vms: Cache<VSphereVM>,
    pub templates: Cache<VSphereMachineTemplate>,
    pub claims: Cache<IPAddressClaim>,
    pub addresses: Cache<IPAddress>,
    pub identities: Cache<VSphereClusterIdentity>,
    pub zones: Cache<VSphereDeploymentZone>,
    pub failure_domains: Cache<VSphereFailureDomain>,
    pub namespaces: Cache<Meta<Namespace>>,
    /// Secrets with our label.
    pub credential_secrets: WithHome<SecretMeta>,
    /// Secrets that Cluster API has labelled: bootstrap data and kubeconfigs.
    pub cluster_secrets: Cache<SecretMeta>,
    pub trust_bundles: WithHome<ConfigMap>,
}

/// A watch of the managed namespaces, and one of the manager's own if `--namespace` leaves that out.
pub struct WithHome<K: 'static> {
    managed: Cache<K>,
    home: Option<(String, Cache<K>)>,
}

impl<K> WithHome<K> {
    pub fn of(&self, namespace: &str) -> &Cache<K> {
        self.home.as_ref().filter(|(home, _)| home == namespace).map_or(&self.managed, |(_, cache)| cache)
    }

    pub fn caches(&self) -> impl Iterator<Item = &Cache<K>> {
        std::iter::once(&self.managed).chain(self.home.iter().map(|(_, cache)| cache))
    }
}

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

pub const MACHINES_BY_ZONE: Index<Machine> =
    Index { name: "zone", key: |machine| Some(vec![machine.spec.failure_domain.as_deref()?]) };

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

/// By namespace and cluster name, those whose VM may not be named after the Machine.
pub const RENAMING_MACHINES: Index<VSphereMachine> = Index {
    name: "renaming",
    key: |machine| {
        let renames = machine.spec.naming.template.is_some() || machine.spec.clone.is_windows();
        (by_cluster().key)(machine).filter(|_| renames)
    },
};

/// In every namespace.
pub const VMS_BY_BIOS_UUID: Index<VSphereVM> =
    Index { name: "bios-uuid", key: |vm| Some(vec![vm.spec.bios_uuid.as_deref()?]) };

/// By namespace and the name of the VSphereVM that the claim's own name points to.
pub const CLAIMS_BY_VM: Index<IPAddressClaim> = Index {
    name: "vm",
    key: |claim| Some(vec![namespace(claim), crate::ip_claims::vm_name(claim.metadata.name.as_deref()?)?]),
};

pub const IDENTITIES_BY_SECRET: Index<VSphereClusterIdentity> =
    Index { name: "secret", key: |identity| Some(vec![&identity.spec.secret_name]) };

pub const ZONES_BY_SERVER: Index<VSphereDeploymentZone> =
    Index { name: "server", key: |zone| Some(vec![zone.spec.server.as_deref()?]) };

pub const ZONES_BY_FAILURE_DOMAIN: Index<VSphereDeploymentZone> =
    Index { name: "failure-domain", key: |zone| Some(vec![&zone.spec.failure_domain]) };

pub const BUNDLES_BY_NAMESPACE: Index<ConfigMap> =
    Index { name: "namespace", key: |bundle| Some(vec![namespace(bundle)]) };

pub fn identity_name(cluster: &VSphereCluster, kind: IdentityKind) -> Option<&str> {
    cluster.spec.identity_ref.as_ref().filter(|identity| identity.kind == kind).map(|identity| identity.name.as_str())
}

impl World {
    pub fn new(kube: &Kube, signals: &Signals, settings: &Settings) -> Self {
        let make = Maker { kube, signals, settings };
        let secret = || Shape { indexes: &[], prune: prune_secret, every_version: true };
        let bundle = || shape(&[BUNDLES_BY_NAMESPACE], |bundle| keep_annotations(&mut bundle.metadata, &[]));
        Self {
            clusters: make.managed(shape(&[CLUSTERS_BY_INFRA], prune_core)),
            machines: make.managed(shape(&[MACHINES_BY_INFRA, MACHINES_BY_ZONE], prune_core)),
            deployments: settings.anti_affinity.then(|| make.managed(shape(&[DEPLOYMENTS_BY_CLUSTER], prune_core))),
            vsphere_clusters: make.managed(shape(
                const { &[by_cluster(), CLUSTERS_BY_SECRET, CLUSTERS_BY_IDENTITY, CLUSTERS_BY_SERVER] },
                prune_ours,
            )),
            vsphere_machines: make.managed(shape(const { &[by_cluster(), by_stamp(), RENAMING_MACHINES] }, prune_ours)),
            vms: make.managed(shape(const { &[by_cluster(), by_stamp(), VMS_BY_BIOS_UUID] }, prune_ours)),
            templates: make.managed(shape(&[], prune_ours)),
            claims: make.managed(shape(&[CLAIMS_BY_VM], prune_ours)),
            addresses: make.managed(shape(&[], prune_core)),
            identities: make.global(shape(&[IDENTITIES_BY_SECRET], prune_ours)),
            zones: make.global(shape(&[ZONES_BY_SERVER, ZONES_BY_FAILURE_DOMAIN], prune_ours)),
            failure_domains: make.global(shape(&[], prune_ours)),
            namespaces: make.global(shape(&[], |namespace| keep_annotations(&mut namespace.metadata, &[]))),
            credential_secrets: make.with_home(|at| make.cache(at, Some(label::CREDENTIALS), secret())),
            cluster_secrets: make.cache(
                settings.namespace.clone(),
                Some(label::CLUSTER_NAME),
                Shape { indexes: const { &[by_cluster()] }, ..secret() },
            ),
            // CAPV's role may not read ConfigMaps.
            trust_bundles: make.with_home(|at| make.cache(at, Some(label::TRUST), bundle()).optional()),
        }
    }

    pub fn watches(&self) -> Vec<&dyn Watch> {
        let mut watches: Vec<&dyn Watch> = vec![
            &self.clusters,
            &self.machines,
            &self.vsphere_clusters,
            &self.vsphere_machines,
            &self.vms,
            &self.templates,
            &self.claims,
            &self.addresses,
            &self.identities,
            &self.zones,
            &self.failure_domains,
            &self.namespaces,
            &self.cluster_secrets,
        ];
        watches.extend(self.deployments.iter().map(|cache| cache as &dyn Watch));
        watches.extend(self.credential_secrets.caches().map(|cache| cache as &dyn Watch));
        watches.extend(self.trust_bundles.caches().map(|cache| cache as &dyn Watch));
        watches
    }
}

struct Maker<'a> {
    kube: &'a Kube,
    signals: &'a Signals,
    settings: &'a Settings,
}

impl Maker<'_> {
    fn cache<K: Object>(&self, namespace: Option<String>, label: Option<&'static str>, shape: Shape<K>) -> Cache<K> {
        Cache::new(self.kube, self.signals, Selection { namespace, label }, shape)
    }

    fn managed<K: Object>(&self, shape: Shape<K>) -> Cache<K> {
        self.cache(self.settings.namespace.clone(), None, shape)
    }

    fn global<K: Object>(&self, shape: Shape<K>) -> Cache<K> {
        self.cache(None, None, shape)
    }

    fn with_home<K>(&self, cache: impl Fn(Option<String>) -> Cache<K>) -> WithHome<K> {
        let Settings { namespace, manager_namespace: home, .. } = self.settings;
        let apart = namespace.as_ref().is_some_and(|namespace| namespace != home);
        WithHome { managed: cache(namespace.clone()), home: apart.then(|| (home.clone(), cache(Some(home.clone())))) }
    }
}

fn shape<K>(indexes: &'static [Index<K>], prune: fn(&mut K)) -> Shape<K> {
    Shape { indexes, prune, every_version: false }
}

fn keep(entries: &mut Option<BTreeMap<String, String>>, wanted: impl Fn(&str) -> bool) {
    if let Some(map) = entries {
        map.retain(|name, _| wanted(name));
    }
    entries.take_if(|map| map.is_empty());
}

fn keep_annotations(meta: &mut ObjectMeta, names: &[&str]) {
    keep(&mut meta.annotations, |name| name == annotation::DELETE_FOR_MOVE || names.contains(&name));
}

fn prune_ours<K: Object>(object: &mut K) {
    let names = [annotation::PAUSED, annotation::MANAGED_BY, annotation::DELETE_FOR_MOVE];
    keep(&mut object.meta_mut().annotations, |name| names.contains(&name) || name.starts_with(names::OUR_PREFIX));
}

fn prune_core<K: Object>(object: &mut K) {
    let meta = object.meta_mut();
    let labels = [label::CLUSTER_NAME, label::CONTROL_PLANE, label::ESXI_HOST, DEPLOYMENT_NAME];
    keep(&mut meta.labels, |name| labels.contains(&name));
    keep_annotations(meta, &[]);
    (meta.owner_references, meta.finalizers, meta.generation, meta.generate_name) = (None, None, None, None);
}

/// `kubectl apply` leaves a copy of the whole Secret in an annotation.
fn prune_secret(secret: &mut SecretMeta) {
    keep_annotations(secret.meta_mut(), &[]);
    keep(&mut secret.metadata.labels, |name| name == label::CLUSTER_NAME || name.starts_with(names::OUR_PREFIX));
}
