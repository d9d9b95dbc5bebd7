//! VSphereClusterIdentity: ready once it owns its Secret. The credentials are tried by the clusters that use them.

use std::sync::Arc;

use capv_api::VSphereClusterIdentity;
use capv_runtime::cache::Cache;
use capv_runtime::reconcile::{Gate, Outcome, Pass, Reconciler, confirm};
use capv_runtime::{Error, Key, Object, Result};

use crate::Hub;
use crate::conditions::{self, Conditions, Summary};
use crate::credentials::users::{Users, is_linked};
use crate::reasons::identity;
use crate::world::CLUSTERS_BY_IDENTITY;

const SUMMARY: Summary = Summary { inputs: &[], legacy_inputs: &[&identity::ASPECT] };

pub struct Identities(pub Arc<Hub>);

impl Identities {
    fn secret_key(&self, identity: &VSphereClusterIdentity) -> Key {
        Key::new(&self.0.settings.manager_namespace, &identity.spec.secret_name)
    }
}

impl Reconciler for Identities {
    type Kind = VSphereClusterIdentity;

    const FINALIZER: &'static str = capv_api::names::finalizer::IDENTITY;

    fn cache(&self) -> &Cache<VSphereClusterIdentity> {
        &self.0.world.identities
    }

    fn gate(&self, identity: &VSphereClusterIdentity) -> Gate {
        self.0.own_gate(identity)
    }

    async fn apply(&self, pass: &mut Pass<Self>) -> Result<Outcome> {
        let (hub, key) = (&*self.0, self.secret_key(&pass.object));
        let taken = |by: String| (identity::SECRET_IN_USE, format!("spec.secretName: Secret {key} is in use by {by}"));
        let (reason, message) = match hub.secrets.meta(&key).await? {
            None => (identity::NO_SECRET, format!("spec.secretName: Secret {key} does not exist")),
            Some(secret) => match hub.world.users(&secret, &key.namespace) {
                Users::Clusters(_) => taken("a VSphereCluster".to_owned()),
                Users::Identity(user) if user.key() != pass.object.key() => {
                    taken(format!("VSphereClusterIdentity {}", user.key()))
                }
                // A reference that is lost later is repaired without taking the identity from its clusters.
                _ if pass.status.ready != Some(true) && !is_linked(&secret, &*pass.object) => {
                    pass.status
                        .set(identity::NOT_OWNED, format!("Secret {key} has no owner reference to this identity yet"));
                    return Ok(Outcome::Waiting);
                }
                _ => (identity::AVAILABLE, String::new()),
            },
        };
        pass.status.set(reason, message);
        pass.status.ready = Some(reason == identity::AVAILABLE);
        Ok(if reason == identity::AVAILABLE { Outcome::Settled } else { Outcome::Blocked })
    }

    async fn clean_up(&self, pass: &mut Pass<Self>) -> Result<Outcome> {
        let users = self.0.world.vsphere_clusters.find(&CLUSTERS_BY_IDENTITY, &[&pass.object.key().name]);
        // A cluster that the identity does not admit cannot keep it from being deleted.
        if let Some(user) = users.iter().find(|user| self.0.admits(&pass.object, &user.key().namespace).is_ok()) {
            let message = format!("It is still used by VSphereCluster {}", user.key());
            // Its clusters need it to the end, to delete their VMs.
            self.apply(pass).await?;
            pass.status.set(identity::DELETING, message);
            return Ok(Outcome::Blocked);
        }
        pass.status.set(identity::DELETING, "");
        confirm(self, &pass.object).await?;
        self.0.let_go_of_secret(&self.secret_key(&pass.object), &*pass.object).await?;
        Ok(Outcome::Settled)
    }

    async fn is_open_live(&self, _: &VSphereClusterIdentity) -> Result<bool> {
        Ok(true)
    }

    fn report(&self, pass: &mut Pass<Self>, paused: Option<&str>, failure: Option<&Error>) {
        match failure {
            Some(failure) if pass.object.is_terminating() => pass.status.set(identity::DELETING, failure.to_string()),
            Some(failure) if pass.status.ready != Some(true) => {
                pass.status.set(identity::NO_SECRET, failure.to_string())
            }
            _ => {}
        }
        conditions::finish(&*pass.object, &mut pass.status, &SUMMARY, paused);
    }
}
