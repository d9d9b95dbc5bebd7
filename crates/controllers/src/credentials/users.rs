//! Who uses a credential Secret, and what becomes of the Secret when a user is deleted.

use std::sync::Arc;

use capv_api::names::{annotation, finalizer, label};
use capv_api::{VSphereCluster, VSphereClusterIdentity};
use capv_runtime::client::Part;
use capv_runtime::ownership::{Owner, Wanted, is_to, references, repair};
use capv_runtime::{Error, Key, Object, Result};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;

use crate::Hub;
use crate::world::{CLUSTERS_BY_SECRET, IDENTITIES_BY_SECRET, SecretMeta, World};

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

impl World {
    /// Everyone who names the Secret. `home` is the manager's namespace.
    pub fn referrers(&self, secret: &Key, home: &str) -> (Vec<Arc<VSphereClusterIdentity>>, Vec<Arc<VSphereCluster>>) {
        let at_home = secret.namespace == home;
        let identities = at_home.then(|| self.identities.find(&IDENTITIES_BY_SECRET, &[&secret.name]));
        (
            identities.unwrap_or_default(),
            self.vsphere_clusters.find(&CLUSTERS_BY_SECRET, &[&secret.namespace, &secret.name]),
        )
    }

    /// Those of the Secret's referrers that may use it: whoever owns it, else the oldest identity, else the clusters.
    pub fn users(&self, secret: &SecretMeta, home: &str) -> Users {
        let (identities, clusters) = self.referrers(&secret.key(), home);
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

impl Hub {
    /// Ends `user`'s use of a Secret. The last user deletes it, unless something else owns it.
    pub async fn let_go_of_secret(&self, key: &Key, user: &impl Object) -> Result<()> {
        let cache = self.world.credential_secrets.of(&key.namespace);
        let Some(mut secret) = cache.live(key).await? else { return Ok(()) };
        if secret.annotation(annotation::DELETE_FOR_MOVE).is_some() {
            return Ok(());
        }
        let (identities, mut clusters) = self.world.referrers(key, &self.settings.manager_namespace);
        clusters.retain(|other| other.metadata.uid != user.meta().uid);
        // Of two that are deleted together, the one that takes its reference off second finds itself the last.
        let cluster_remains = clusters.iter().any(|other| {
            !other.is_terminating() || is_linked(&secret, &**other) || self.world.dependants(other).is_some()
        });
        let shared = cluster_remains || identities.iter().any(|other| other.metadata.uid != user.meta().uid);
        let (ours, foreign): (Vec<_>, Vec<_>) = references(&secret.metadata).iter().cloned().partition(is_to_user);

        let mut wanted = Wanted { former_finalizer: Some(finalizer::SECRET).filter(|_| !shared), ..Wanted::default() };
        if shared {
            wanted.former_owners = ours.into_iter().filter(|it| Owner::plain(user).is_named_by(it)).collect();
        } else if !foreign.is_empty() {
            wanted.former_owners = ours;
            wanted.former_label = Some(label::CREDENTIALS);
        } else if !secret.is_terminating() {
            cache.delete(&secret).await?;
            let Some(terminating) = cache.live(key).await? else { return Ok(()) };
            secret = terminating;
        }
        let change = |current: &SecretMeta| {
            if current.metadata.owner_references != secret.metadata.owner_references {
                return Err(Error::Stale);
            }
            Ok(repair(&current.metadata, &wanted).map(|repair| repair.patch))
        };
        cache.edit(&secret, Part::Main, change).await.map(drop)
    }
}
