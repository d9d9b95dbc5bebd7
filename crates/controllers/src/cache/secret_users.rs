//! Who uses a Secret as a vCenter login.

use std::sync::Arc;

use capv_api::{VSphereCluster, VSphereClusterIdentity};
use capv_runtime::ownership::{Owner, is_to, references};
use capv_runtime::{Key, Object};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;

use super::indexes::{CLUSTERS_BY_SECRET, IDENTITIES_BY_SECRET};
use super::{Caches, SecretMeta};

/// Any number of clusters can share a Secret. An identity shares it with nobody.
#[derive(Debug)]
pub enum Users {
    Identity(Arc<VSphereClusterIdentity>),
    Clusters(Vec<Arc<VSphereCluster>>),
}

pub fn is_to_user(reference: &OwnerReference) -> bool {
    is_to::<VSphereCluster>(reference) || is_to::<VSphereClusterIdentity>(reference)
}

pub fn is_linked(secret: &SecretMeta, user: &impl Object) -> bool {
    references(&secret.metadata).iter().any(|reference| Owner::plain(user).is_named_by(reference))
}

impl Caches {
    /// Says for whom a Secret that was deleted is kept.
    pub fn deletion_wait(&self, secret: &SecretMeta) -> Option<String> {
        if !(secret.is_terminating() && secret.has_finalizer(capv_api::names::finalizer::SECRET)) {
            return None;
        }
        let (identities, clusters) = self.referrers(&secret.key());
        let users: Vec<_> = (identities.iter().map(|it| format!("VSphereClusterIdentity {}", it.key().name)))
            .chain(clusters.iter().map(|it| format!("VSphereCluster {}", it.key().name)))
            .collect();
        let message = format!("Its deletion waits until {} is gone or names another Secret", users.join(" and "));
        (!users.is_empty()).then_some(message)
    }

    pub fn secret_of_identity(&self, identity: &VSphereClusterIdentity) -> Key {
        Key::new(&self.manager_namespace, &identity.spec.secret_name)
    }

    /// Everyone who names the Secret.
    pub fn referrers(&self, secret: &Key) -> (Vec<Arc<VSphereClusterIdentity>>, Vec<Arc<VSphereCluster>>) {
        let beside_manager = secret.namespace == self.manager_namespace;
        let identities = beside_manager.then(|| self.identities.find(&IDENTITIES_BY_SECRET, &[&secret.name]));
        (
            identities.unwrap_or_default(),
            self.vsphere_clusters.find(&CLUSTERS_BY_SECRET, &[&secret.namespace, &secret.name]),
        )
    }

    /// Those of the Secret's referrers that may use it: whoever owns it, else the oldest identity, else the clusters.
    pub fn users(&self, secret: &SecretMeta) -> Users {
        let (identities, clusters) = self.referrers(&secret.key());
        let rank = |identity: &Arc<VSphereClusterIdentity>| {
            (!is_linked(secret, &**identity), identity.metadata.creation_timestamp.clone())
        };
        let clusters_own_it = clusters.iter().any(|cluster| is_linked(secret, &**cluster));
        match identities.into_iter().min_by_key(rank) {
            Some(identity) if is_linked(secret, &*identity) || !clusters_own_it => Users::Identity(identity),
            _ => Users::Clusters(clusters),
        }
    }
}
