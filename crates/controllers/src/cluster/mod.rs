//! VSphereCluster: its zones, its login, its cluster modules.

mod delete;
mod failure_domains;
pub mod modules;

use std::sync::Arc;

use capv_api::{IdentityKind, VSphereCluster, VSphereClusterStatus};
use capv_runtime::cache::Cache;
use capv_runtime::reconcile::{Gate, Outcome, Pass, Reconciler};
use capv_runtime::{Error, Key, Object, Result};
use capv_vsphere::{Session, Verification};
pub use failure_domains::selects;

use crate::conditions::{self, Conditions, Summary};
use crate::credentials::Source;
use crate::credentials::users::is_linked;
use crate::halt::{Flow, Halt};
use crate::reasons::{self, vcenter as available, verified};
use crate::world::identity_name;
use crate::{Hub, vcenter};

const SUMMARY: Summary = Summary {
    inputs: &[
        (&available::ASPECT, true),
        (&reasons::failure_domains::ASPECT, false),
        (&reasons::modules::ASPECT, false),
    ],
    legacy_inputs: &[&available::ASPECT],
};

pub fn is_provisioned(infra: &VSphereCluster) -> bool {
    infra.status.as_ref().is_some_and(|status| status.initialization.provisioned == Some(true))
}

pub struct Clusters(pub Arc<Hub>);

impl Reconciler for Clusters {
    type Kind = VSphereCluster;

    const FINALIZER: &'static str = capv_api::names::finalizer::CLUSTER;

    fn cache(&self) -> &Cache<VSphereCluster> {
        &self.0.world.vsphere_clusters
    }

    fn gate(&self, infra: &VSphereCluster) -> Gate {
        self.0.cluster_gate(infra)
    }

    fn lane(&self, infra: &VSphereCluster) -> String {
        infra.spec.server.clone()
    }

    async fn apply(&self, pass: &mut Pass<Self>) -> Result<Outcome> {
        let infra = pass.object.clone();
        if self.0.world.cluster_of_infra(&infra).is_none() {
            if !is_provisioned(&infra) {
                let why = "No Cluster, or more than one, has this object as its spec.infrastructureRef";
                pass.status.set(available::WAITING_FOR_CLUSTER, why);
            }
            return Ok(Outcome::Waiting);
        }
        let halt = match self.provision(pass).await {
            Ok(outcome) | Err(Halt::With(outcome)) => return Ok(outcome),
            Err(Halt::Kube(error)) => return Err(error),
            Err(halt) => halt,
        };
        let outcome = if matches!(halt, Halt::NoAccount(_)) { Outcome::Blocked } else { Outcome::Retry };
        let message = self.0.login_problem(Some(&infra), &halt);
        if matches!(halt, Halt::VCenter(capv_vsphere::Error::Untrusted { .. })) {
            pass.status.set(verified::REFUSED, &message);
        } else if pass.status.says(verified::REFUSED) {
            // It would send the reader after a certificate that is no longer the trouble.
            pass.status.remove(&verified::ASPECT);
        }
        self.0.events.warning(&*infra, available::UNREACHABLE.name, &message);
        pass.status.set(available::UNREACHABLE, message);
        Ok(outcome)
    }

    async fn clean_up(&self, pass: &mut Pass<Self>) -> Result<Outcome> {
        self.delete(pass).await
    }

    async fn is_open_live(&self, infra: &VSphereCluster) -> Result<bool> {
        self.0.is_unpaused_live(self.0.world.cluster_key_of_infra(infra)).await
    }

    fn report(&self, pass: &mut Pass<Self>, paused: Option<&str>, failure: Option<&Error>) {
        match failure {
            Some(failure) if pass.object.is_terminating() => pass.status.set(available::DELETING, failure.to_string()),
            Some(failure) if !is_provisioned(&pass.object) => {
                pass.status.set(available::UNREACHABLE, failure.to_string())
            }
            _ => {}
        }
        conditions::finish(&*pass.object, &mut pass.status, &SUMMARY, paused);
    }

    fn forget(&self, key: &Key) {
        self.0.vcenters.release(&vcenter::user::<VSphereCluster>(key));
        self.0.module_checks.forget(key);
    }
}

impl Clusters {
    async fn provision(&self, pass: &mut Pass<Self>) -> Flow<Outcome> {
        let (hub, infra) = (&*self.0, pass.object.clone());
        let zones_known = failure_domains::report(&hub.world, &infra, &mut pass.status);
        let session = self.log_in(&infra).await?;
        pass.status.set(available::AVAILABLE, "");
        report_trust(&mut pass.status, &session, &hub.account_source(Some(&infra)));
        pass.status.vcenter_version =
            Some(session.about().version).filter(|version| (1..=256).contains(&version.len()));

        let modules_ready = modules::reconcile(&self.0, &session, pass).await?;
        if !modules_ready {
            return Ok(Outcome::Retry);
        }
        if !is_provisioned(&infra) && !self.holds_its_secret(&infra).await? {
            return Ok(Outcome::Waiting);
        }
        if !zones_known {
            return Ok(Outcome::Waiting);
        }
        pass.status.initialization.provisioned = Some(true);
        Ok(Outcome::Settled)
    }

    async fn log_in(&self, infra: &VSphereCluster) -> Flow<Session> {
        let user = vcenter::user::<VSphereCluster>(&infra.key());
        self.0.log_in(&user, &infra.spec.server, &[infra.spec.thumbprint.as_deref()], Some(infra)).await
    }

    /// No VM is made before the Secret that can delete it is protected.
    async fn holds_its_secret(&self, infra: &VSphereCluster) -> Result<bool> {
        let Some(name) = identity_name(infra, IdentityKind::Secret) else { return Ok(true) };
        Ok(self.0.secrets.meta(&infra.sibling(name)).await?.is_some_and(|secret| is_linked(&secret, infra)))
    }
}

fn report_trust(status: &mut VSphereClusterStatus, session: &Session, source: &Source) {
    match session.verification() {
        Verification::Pinned => status.set(verified::PINNED, ""),
        Verification::TrustedCa => status.set(verified::TRUSTED_CA, ""),
        Verification::Unverified { fingerprint } if fingerprint.is_empty() => {
            status
                .set(verified::UNVERIFIED, "spec.server is a plain HTTP address, so the password travels unprotected");
        }
        Verification::Unverified { fingerprint } => {
            let ways = vcenter::ways_to_trust(&fingerprint, source);
            status.set(
                verified::UNVERIFIED,
                format!("Nothing vouches for the certificate that the server presented. {ways}"),
            );
        }
    }
}
