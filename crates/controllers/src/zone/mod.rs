//! VSphereDeploymentZone: checks the zone and its failure domain against vCenter, and changes nothing there.

mod checks;

use std::sync::Arc;

use capv_api::{VSphereDeploymentZone, VSphereFailureDomain};
use capv_runtime::cache::Cache;
use capv_runtime::ownership::{Owner, Wanted, references};
use capv_runtime::reconcile::{Gate, Outcome, Pass, Reconciler, confirm};
use capv_runtime::{Error, Key, Object, Result};
use capv_vsphere::Session;
pub use checks::check;

use crate::conditions::{self, Conditions, Summary};
use crate::credentials::Source;
use crate::halt::{Flow, Halt};
use crate::reasons::{placement, validated, vcenter as available};
use crate::world::{CLUSTERS_BY_SERVER, MACHINES_BY_ZONE, ZONES_BY_FAILURE_DOMAIN};
use crate::{Hub, cluster, vcenter};

const SUMMARY: Summary = Summary {
    inputs: &[(&placement::ASPECT, true), (&available::ASPECT, true), (&validated::ASPECT, true)],
    legacy_inputs: &[&available::ASPECT, &validated::ASPECT, &placement::ASPECT],
};

pub struct Zones(pub Arc<Hub>);

impl Reconciler for Zones {
    type Kind = VSphereDeploymentZone;

    const FINALIZER: &'static str = capv_api::names::finalizer::ZONE;

    fn cache(&self) -> &Cache<VSphereDeploymentZone> {
        &self.0.world.zones
    }

    /// Managers that split the namespaces would otherwise each judge a zone with credentials of their own.
    fn gate(&self, zone: &VSphereDeploymentZone) -> Gate {
        let someone_elses =
            self.0.settings.namespace.is_some() && !zone.is_terminating() && self.selectors(zone).is_empty();
        if someone_elses { Gate::Ignored } else { self.0.own_gate(zone) }
    }

    fn lane(&self, zone: &VSphereDeploymentZone) -> String {
        zone.spec.server.clone().unwrap_or_default()
    }

    async fn apply(&self, pass: &mut Pass<Self>) -> Result<Outcome> {
        let zone = pass.object.clone();
        let named = &zone.spec.failure_domain;
        let Some(domain) = self.0.world.failure_domains.get(&Key::cluster_scoped(named)) else {
            pass.status
                .set(validated::FAILED, format!("spec.failureDomain: VSphereFailureDomain {named} does not exist"));
            return Ok(Outcome::Blocked);
        };
        if pass.status.ready.is_none()
            && !references(&domain.metadata).iter().any(|it| Owner::plain(&*zone).is_named_by(it))
        {
            pass.status.set(
                validated::FAILED,
                format!("VSphereFailureDomain {named} has no owner reference to this zone yet"),
            );
            return Ok(Outcome::Waiting);
        }
        let (mut source, status) = (self.0.account_source(None), &mut pass.status);
        let checked = async {
            let session = self.log_in(&zone, &mut source).await?;
            status.set(available::AVAILABLE, "");
            checks::run(&session, &zone.spec, &domain.spec, status).await
        };
        let outcome = match checked.await {
            Ok(()) => Outcome::Settled,
            Err(Halt::Kube(error)) => return Err(error),
            Err(Halt::With(outcome)) => outcome,
            Err(Halt::NoAccount(problem)) => {
                let why = format!("No VSphereCluster that selects this zone has an account to lend it. {problem}");
                pass.status.set(available::UNREACHABLE, why);
                Outcome::Blocked
            }
            Err(Halt::VCenter(error)) => {
                pass.status.set(available::UNREACHABLE, vcenter::login_problem(&error, &source));
                Outcome::Retry
            }
        };
        pass.status.ready = Some(outcome == Outcome::Settled);
        Ok(outcome)
    }

    async fn clean_up(&self, pass: &mut Pass<Self>) -> Result<Outcome> {
        let (world, zone) = (&self.0.world, pass.object.clone());
        let users = world.machines.find(&MACHINES_BY_ZONE, &[&zone.key().name]);
        let user = users.iter().find(|machine| !machine.is_terminating());
        pass.status.set(
            placement::DELETING,
            user.map(|user| format!("It is still used by Machine {}", user.key())).unwrap_or_default(),
        );
        pass.status.set(available::DELETING, "");
        pass.status.set(validated::DELETING, "");
        if user.is_some() {
            return Ok(Outcome::Blocked);
        }
        confirm(self, &zone).await?;
        let Some(domain) = world.failure_domains.live(&Key::cluster_scoped(&zone.spec.failure_domain)).await? else {
            return Ok(Outcome::Settled);
        };
        let is_ours = |reference: &&_| Owner::plain(&*zone).is_named_by(reference);
        let wanted = |domain: &VSphereFailureDomain| Wanted {
            former_owners: references(&domain.metadata).iter().filter(is_ours).cloned().collect(),
            ..Wanted::default()
        };
        let domain = self.0.mender.mend(&world.failure_domains, &domain, false, wanted).await?;
        let others = world.zones.find(&ZONES_BY_FAILURE_DOMAIN, &[&zone.spec.failure_domain]);
        if references(&domain.metadata).is_empty() && others.iter().all(|other| other.is_terminating()) {
            world.failure_domains.delete(&domain).await?;
        }
        Ok(Outcome::Settled)
    }

    async fn is_open_live(&self, _: &VSphereDeploymentZone) -> Result<bool> {
        Ok(true)
    }

    fn report(&self, pass: &mut Pass<Self>, paused: Option<&str>, failure: Option<&Error>) {
        match failure {
            Some(failure) if pass.object.is_terminating() => pass.status.set(validated::DELETING, failure.to_string()),
            Some(failure) if pass.status.ready != Some(true) => pass.status.set(validated::FAILED, failure.to_string()),
            _ => {}
        }
        conditions::finish(&*pass.object, &mut pass.status, &SUMMARY, paused);
    }

    fn forget(&self, key: &Key) {
        self.0.vcenters.release(&vcenter::user::<VSphereDeploymentZone>(key));
    }
}

impl Zones {
    fn selectors(&self, zone: &VSphereDeploymentZone) -> Vec<Arc<capv_api::VSphereCluster>> {
        let mut clusters =
            self.0.world.vsphere_clusters.find(&CLUSTERS_BY_SERVER, &[zone.spec.server.as_deref().unwrap_or_default()]);
        clusters.retain(|infra| cluster::selects(infra, zone));
        clusters
    }

    /// With the account and pin of a cluster that selects the zone, preferring one whose own login works;
    /// else with the manager's account. `source` is set to where the account came from.
    async fn log_in(&self, zone: &VSphereDeploymentZone, source: &mut Source) -> Flow<Session> {
        let mut clusters = self.selectors(zone);
        clusters
            .sort_by_key(|infra| (!conditions::holds(&**infra, &available::ASPECT), infra.spec.identity_ref.is_none()));
        let mut chosen = None;
        for infra in &clusters {
            match self.0.account(Some(infra)).await {
                Err(Halt::NoAccount(_)) => continue,
                account => account?,
            };
            chosen = Some(&**infra);
            break;
        }
        *source = self.0.account_source(chosen);
        let pins: Vec<_> = match chosen {
            Some(infra) => vec![infra.spec.thumbprint.as_deref()],
            None => clusters.iter().map(|infra| infra.spec.thumbprint.as_deref()).collect(),
        };
        let user = vcenter::user::<VSphereDeploymentZone>(&zone.key());
        self.0.log_in(&user, zone.spec.server.as_deref().unwrap_or_default(), &pins, chosen).await
    }
}
