//! VSphereClusterIdentity: ready once it owns a Secret that holds a login. The clusters that use it try the login.

use std::sync::Arc;

use capv_api::{IdentityKind, VSphereCluster, VSphereClusterIdentity};
use capv_runtime::cache::Cache;
use capv_runtime::reconcile::{Gate, Outcome, Pass, Reconciler, confirm};
use capv_runtime::{Error, Key, Object, Result, clock};

use super::shared::{created, tombstone};
use crate::Context;
use crate::access::{AccountOf, Accounts, policy};
use crate::cache::indexes::identity_name;
use crate::cache::secret_users::{Users, is_linked};
use crate::cache::{Caches, Secrets};
use crate::ownership::Ownership;
use crate::status::conditions::{self, Conditions, Reason, Summary};
use crate::status::failures;
use crate::status::reasons::identity;

const SUMMARY: Summary = Summary { legacy_inputs: &[&identity::TYPE], ..Summary::EMPTY };

pub struct Identities {
    caches: Arc<Caches>,
    secrets: Secrets,
    accounts: Arc<Accounts>,
    ownership: Arc<Ownership>,
}

/// How an identity stands with its Secret.
enum SecretState {
    Owned,
    NotOwned,
    Unusable(Reason, String),
}

impl Identities {
    pub fn new(context: &Context) -> Self {
        let Context { caches, secrets, accounts, ownership, .. } = context;
        Self {
            caches: caches.clone(),
            secrets: secrets.clone(),
            accounts: accounts.clone(),
            ownership: ownership.clone(),
        }
    }

    async fn secret_state(&self, object: &VSphereClusterIdentity, key: &Key) -> Result<SecretState> {
        let unusable =
            |reason, problem: &str| SecretState::Unusable(reason, format!("spec.secretName: Secret {key} {problem}"));
        let Some(secret) = self.secrets.meta(key).await? else {
            return Ok(unusable(identity::NO_SECRET, "does not exist"));
        };
        Ok(match self.caches.users(&secret) {
            Users::Clusters(_) => unusable(identity::SECRET_IN_USE, "is in use by a VSphereCluster"),
            Users::Identity(user) if user.key() != object.key() => {
                unusable(identity::SECRET_IN_USE, &format!("is in use by VSphereClusterIdentity {}", user.key()))
            }
            Users::Identity(_) => match self.accounts.in_secret(&secret).await? {
                Err(problem) => unusable(identity::NO_SECRET, &problem),
                Ok(_) if is_linked(&secret, object) => SecretState::Owned,
                Ok(_) => SecretState::NotOwned,
            },
        })
    }

    /// An object that logs in with it. One that it does not admit cannot keep it from being deleted.
    async fn user(&self, object: &VSphereClusterIdentity) -> Result<Option<String>> {
        let (caches, name) = (&self.caches, object.metadata.name.as_deref());
        let is_admitted = |Key { namespace, .. }: &Key| {
            policy::admits(object, namespace, caches.namespace_labels(namespace).as_ref()).is_ok()
        };
        let names_it = |infra: &VSphereCluster| {
            identity_name(infra, IdentityKind::VSphereClusterIdentity) == name
                || tombstone::read(infra).iter().any(|it| it.identity.as_deref() == name)
                || created::read(infra).iter().any(|it| it.site.identity.as_deref() == name)
        };
        let clusters = caches.everywhere(&caches.vsphere_clusters).await?;
        if let Some(key) = clusters.iter().filter(|it| names_it(it)).map(|it| it.key()).find(is_admitted) {
            return Ok(Some(format!("VSphereCluster {key}")));
        }
        let vms = caches.everywhere(&caches.vms).await?;
        let remote = vms.iter().filter(|vm| AccountOf::vm(vm, None).identity() == name);
        Ok(remote.map(|vm| vm.key()).find(is_admitted).map(|key| format!("VSphereVM {key}")))
    }
}

impl Reconciler for Identities {
    type Kind = VSphereClusterIdentity;

    const FINALIZER: &'static str = capv_api::names::finalizer::IDENTITY;

    fn cache(&self) -> &Cache<VSphereClusterIdentity> {
        &self.caches.identities
    }

    fn gate(&self, identity: &VSphereClusterIdentity) -> Gate {
        self.caches.own_gate(identity)
    }

    async fn apply(&self, pass: &mut Pass<Self>) -> Result<Outcome> {
        let (key, status) = (self.caches.secret_of_identity(&pass.object), &mut pass.status);
        Ok(match self.secret_state(&pass.object, &key).await? {
            SecretState::Unusable(reason, message) => {
                status.set(reason, message);
                status.ready = Some(false);
                Outcome::Blocked
            }
            // A reference that is lost later is repaired without taking the identity from its clusters.
            SecretState::NotOwned if status.ready != Some(true) => {
                status.set(identity::NOT_OWNED, format!("Secret {key} has no owner reference to this identity yet"));
                Outcome::Waiting
            }
            SecretState::Owned | SecretState::NotOwned => {
                status.set(identity::AVAILABLE, "");
                status.ready = Some(true);
                Outcome::Settled
            }
        })
    }

    async fn clean_up(&self, pass: &mut Pass<Self>) -> Result<Outcome> {
        let (caches, object) = (&self.caches, pass.object.clone());
        if let Some(user) = self.user(&object).await? {
            // Its clusters need it to the end, to delete their VMs.
            self.apply(pass).await?;
            pass.status.set(identity::DELETING, format!("It is still used by {user}"));
            return Ok(caches.blocked_from_anywhere());
        }
        pass.status.set(identity::DELETING, "");
        confirm(self, &object).await?;
        self.ownership.release_secret(&caches.secret_of_identity(&object), &*object, None).await?;
        Ok(Outcome::Settled)
    }

    async fn is_open_live(&self, _: &VSphereClusterIdentity) -> Result<bool> {
        Ok(true)
    }

    fn failure(&self, pass: &Pass<Self>) -> Option<String> {
        failures::describe(&failures::of(&pass.status))
    }

    fn report(&self, pass: &mut Pass<Self>, paused: Option<&str>, failure: Option<&Error>) {
        match failure {
            Some(failure) if pass.object.is_terminating() => pass.status.set(identity::DELETING, failure.to_string()),
            Some(failure) if pass.status.ready != Some(true) => {
                pass.status.set(identity::NO_SECRET, failure.to_string())
            }
            _ => {}
        }
        conditions::finish(&*pass.object, &mut pass.status, &SUMMARY, paused, clock::now());
    }
}
