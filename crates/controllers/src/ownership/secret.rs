//! The ownership of credential Secrets.

use std::sync::Arc;

use capv_api::names::{finalizer, label};
use capv_api::{IdentityKind, VSphereCluster};
use capv_runtime::ownership::{Owner, Wanted, is_to, references};
use capv_runtime::queue::{Next, Queue, Work};
use capv_runtime::reconcile::Gate;
use capv_runtime::{Key, Object, Result};
use futures::future::BoxFuture;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;

use super::Ruling;
use crate::credentials::users::{Users, is_linked, is_to_user};
use crate::world::{SecretMeta, identity_name};
use crate::{Hub, RESTORE_WINDOW};

struct User {
    owner: Owner,
    gate: Gate,
    established: bool,
}

/// `None` if `user` is being deleted and has let go of the Secret, or has not been taken on.
fn user(secret: &SecretMeta, user: &impl Object, ruling: Option<Ruling>, established: bool) -> Option<User> {
    let gate = ruling?.gate;
    let counts = gate != Gate::Ignored && (!user.is_terminating() || is_linked(secret, user));
    counts.then(|| User { owner: Owner::plain(user), gate, established })
}

pub fn rule(hub: &Hub, secret: &SecretMeta) -> Option<Ruling> {
    let users: Vec<User> = match hub.world.users(secret, &hub.settings.manager_namespace) {
        Users::Identity(identity) => {
            let ready = identity.status.as_ref().is_some_and(|status| status.ready == Some(true));
            user(secret, &*identity, (super::IDENTITY.rule)(hub, &identity), ready).into_iter().collect()
        }
        Users::Clusters(clusters) => {
            let cluster = |infra: &Arc<VSphereCluster>| {
                user(secret, &**infra, (super::VSPHERE_CLUSTER.rule)(hub, infra), crate::cluster::is_provisioned(infra))
            };
            clusters.iter().filter_map(cluster).collect()
        }
    };
    let active = || users.iter().filter(|user| user.gate == Gate::Open);
    let gate = active().next().or(users.first())?.gate.clone();
    let mut wanted = super::held_by(finalizer::SECRET, active().map(|user| user.owner.clone()));
    wanted.labels.push((label::CREDENTIALS, "true".to_owned()));
    Some(Ruling { gate, wanted, established: users.iter().all(|user| user.established) })
}

pub(super) fn queue(hub: &Arc<Hub>) -> Queue {
    let queue = Queue::new("secret-ownership", super::mending::WORKERS, Mending(hub.clone()));
    let waker = queue.waker();
    hub.world.vsphere_clusters.listen(move |infra| {
        identity_name(infra, IdentityKind::Secret).into_iter().for_each(|name| waker.wake(infra.sibling(name)));
    });
    let (waker, home) = (queue.waker(), hub.settings.manager_namespace.clone());
    hub.world.identities.listen(move |identity| waker.wake(Key::new(&home, &identity.spec.secret_name)));
    for cache in hub.world.credential_secrets.caches() {
        let waker = queue.waker();
        cache.listen(move |secret| waker.wake(secret.key()));
    }
    queue
}

struct Mending(Arc<Hub>);

impl Work for Mending {
    fn pass<'a>(&'a self, key: &'a Key) -> BoxFuture<'a, Result<Next>> {
        Box::pin(self.mend(key))
    }
}

impl Mending {
    async fn mend(&self, key: &Key) -> Result<Next> {
        let hub = &*self.0;
        let cache = hub.world.credential_secrets.of(&key.namespace);
        let (identities, clusters) = hub.world.referrers(key, &hub.settings.manager_namespace);
        let unused = identities.is_empty() && clusters.is_empty();
        let secret = if unused { cache.get(key) } else { hub.secrets.meta(key).await? };
        let Some(secret) = secret else { return Ok(if unused { Next::Forget } else { Next::OnChange }) };

        let (former_owners, recheck) = self.former_users(&secret, unused).await?;
        let abandoned = unused
            && recheck == Next::OnChange
            && (secret.is_terminating() || !former_owners.is_empty())
            && references(&secret.metadata).iter().all(|it| !is_to_user(it) || former_owners.contains(it));
        let wanted = |secret: &SecretMeta| Wanted {
            former_owners: former_owners.clone(),
            former_finalizer: abandoned.then_some(finalizer::SECRET),
            former_label: abandoned.then_some(label::CREDENTIALS),
            ..rule(hub, secret).map(Ruling::allowed).unwrap_or_default()
        };
        let established = rule(hub, &secret).is_some_and(|ruling| ruling.established);
        hub.mender.mend(cache, &secret, established, wanted).await?;
        Ok(recheck)
    }

    /// The Secret's references to users that have turned to another Secret or, once it is being deleted, are gone.
    /// Left there, they would have the Secret deleted with a cluster that no longer uses it, and then stuck.
    async fn former_users(&self, secret: &SecretMeta, unused: bool) -> Result<(Vec<OwnerReference>, Next)> {
        let (hub, key) = (&*self.0, secret.key());
        let home = &hub.settings.manager_namespace;
        // A restore may not have brought its users yet.
        if let Some(wait) = secret.younger_than(RESTORE_WINDOW).filter(|_| unused && secret.is_terminating()) {
            let namespace = hub.world.namespaces.get(&Key::cluster_scoped(&key.namespace));
            if namespace.is_some_and(|namespace| !namespace.is_terminating()) {
                return Ok((Vec::new(), Next::After(wait)));
            }
        }
        let (identities, clusters) = hub.world.referrers(&key, home);
        let mut former = Vec::new();
        for reference in references(&secret.metadata).iter().filter(|reference| is_to_user(reference)) {
            let named = |owner: Owner| owner.is_named_by(reference);
            let owners =
                identities.iter().map(|it| Owner::plain(&**it)).chain(clusters.iter().map(|it| Owner::plain(&**it)));
            if owners.into_iter().any(named) {
                continue;
            }
            let moved_on = if is_to::<VSphereCluster>(reference) {
                hub.world.vsphere_clusters.live(&secret.sibling(&reference.name)).await?.map(|infra| {
                    identity_name(&infra, IdentityKind::Secret) != Some(&key.name)
                        && hub.cluster_gate(&infra) == Gate::Open
                })
            } else {
                let identity = hub.world.identities.live(&Key::cluster_scoped(&reference.name)).await?;
                identity.map(|identity| identity.spec.secret_name != key.name && hub.own_gate(&*identity) == Gate::Open)
            };
            if moved_on.unwrap_or(secret.is_terminating()) {
                former.push(reference.clone());
            }
        }
        Ok((former, Next::OnChange))
    }
}
