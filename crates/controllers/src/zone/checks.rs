//! The checks that make a zone ready, in order. The first to fail sets its condition and ends them.

use capv_api::{
    DomainTag, DomainType, Topology, VSphereDeploymentZoneSpec, VSphereDeploymentZoneStatus, VSphereFailureDomainSpec,
};
use capv_runtime::reconcile::Outcome;
use capv_vsphere::{Error, Kind, MoRef, Session};

use crate::conditions::{Conditions, Reason};
use crate::halt::{Flow, Halt, is_connection};
use crate::reasons::{placement, validated};

/// A failed check: its reason, whose spec is at fault, and the error.
type Failure = (Reason, &'static str, Error);

const ZONE: &str = "spec.";
const DOMAIN: &str = "The VSphereFailureDomain's spec.";

/// Records in `status` what has passed, and returns what has not.
pub async fn check(
    session: &Session,
    zone: &VSphereDeploymentZoneSpec,
    domain: &VSphereFailureDomainSpec,
    status: &mut VSphereDeploymentZoneStatus,
) -> Result<(), Failure> {
    let checker = Checker { session, topology: &domain.topology };
    let pool = checker.placement(zone).await?;
    status.set(placement::READY, "");
    checker.failure_domain(domain, pool).await?;
    status.set(validated::VALIDATED, "");
    Ok(())
}

pub async fn run(
    session: &Session,
    zone: &VSphereDeploymentZoneSpec,
    domain: &VSphereFailureDomainSpec,
    status: &mut VSphereDeploymentZoneStatus,
) -> Flow<()> {
    match check(session, zone, domain, status).await {
        Ok(()) => Ok(()),
        // A question that vCenter did not answer says nothing against the zone.
        Err((_, _, error)) if is_connection(&error) || !matches!(error, Error::Invalid { .. }) => Err(error.into()),
        Err((reason, whose, error)) => {
            status.set(reason, format!("{whose}{error}"));
            Err(Halt::With(Outcome::Retry))
        }
    }
}

struct Checker<'a> {
    session: &'a Session,
    topology: &'a Topology,
}

/// Puts the client's short name for a field under `parent`.
fn under(parent: &str, mut error: Error) -> Error {
    if let Error::Invalid { field, .. } = &mut error
        && !field.contains('.')
    {
        *field = format!("{parent}.{field}");
    }
    error
}

impl Checker<'_> {
    async fn find(&self, kind: Kind, text: &str, field: &str) -> Result<MoRef, Error> {
        let narrow = self.topology.compute_cluster.as_deref().unwrap_or_default();
        self.session
            .lookup_in(kind, &self.topology.datacenter, text, field, narrow)
            .await
            .map_err(|error| under("topology", error))
    }

    async fn compute_cluster(&self) -> Result<MoRef, Error> {
        let name = self
            .topology
            .compute_cluster
            .as_deref()
            .ok_or_else(|| Error::invalid("topology.computeCluster", "", "is not set"))?;
        self.session.lookup(Kind::ComputeCluster, &self.topology.datacenter, name, "topology.computeCluster").await
    }

    async fn placement(&self, zone: &VSphereDeploymentZoneSpec) -> Result<Option<MoRef>, Failure> {
        let (constraint, mut pool) = (&zone.placement_constraint, None);
        self.datacenter().await.map_err(|error| (validated::FAILED, DOMAIN, error))?;
        if let Some(name) = &constraint.resource_pool {
            let found = self.find(Kind::ResourcePool, name, "placementConstraint.resourcePool").await;
            pool = Some(found.map_err(|error| match &error {
                Error::Invalid { field, .. } if field.ends_with("computeCluster") => {
                    (validated::NO_COMPUTE_CLUSTER, DOMAIN, error)
                }
                _ => (placement::NO_POOL, ZONE, error),
            })?);
        }
        if let Some(name) = &constraint.folder {
            let found = self.find(Kind::Folder, name, "placementConstraint.folder").await;
            found.map_err(|error| (placement::NO_FOLDER, ZONE, error))?;
        }
        Ok(pool)
    }

    async fn datacenter(&self) -> Result<MoRef, Error> {
        self.session.lookup(Kind::Datacenter, "", &self.topology.datacenter, "topology.datacenter").await
    }

    async fn failure_domain(&self, domain: &VSphereFailureDomainSpec, pool: Option<MoRef>) -> Result<(), Failure> {
        let fails = |reason: Reason| move |error| (reason, DOMAIN, error);
        let topology = self.topology;
        self.tag("region", &domain.region).await.map_err(fails(validated::REGION))?;
        self.tag("zone", &domain.zone).await.map_err(fails(validated::ZONE))?;
        if let Some(name) = &topology.compute_cluster {
            let cluster = self.compute_cluster().await.map_err(fails(validated::NO_COMPUTE_CLUSTER))?;
            if let Some(pool) = pool
                && self.session.pool_owner(&pool).await.map_err(fails(validated::NO_POOL))? != cluster
            {
                let problem = "does not own the zone's spec.placementConstraint.resourcePool";
                return Err((validated::NO_POOL, DOMAIN, Error::invalid("topology.computeCluster", name, problem)));
            }
        }
        if let Some(name) = &topology.datastore {
            self.find(Kind::Datastore, name, "topology.datastore").await.map_err(fails(validated::NO_DATASTORE))?;
        }
        let plain = topology.networks.iter().enumerate().map(|(at, name)| (format!("topology.networks[{at}]"), name));
        let configured = topology.network_configurations.iter().enumerate();
        let configured =
            configured.map(|(at, it)| (format!("topology.networkConfigurations[{at}].networkName"), &it.network_name));
        for (field, name) in plain.chain(configured).collect::<Vec<_>>() {
            self.find(Kind::Network, name, &field).await.map_err(fails(validated::NO_NETWORK))?;
        }
        if let Some(hosts) = &topology.hosts {
            let cluster = self.compute_cluster().await.map_err(fails(validated::HOSTS))?;
            let tied = self.session.has_vm_host_rule(&cluster, &hosts.vm_group_name, &hosts.host_group_name).await;
            if !tied.map_err(fails(validated::HOSTS))? {
                let problem = format!("has no VM-host rule that ties it to the host group {:?}", hosts.host_group_name);
                return Err((
                    validated::HOSTS,
                    DOMAIN,
                    Error::invalid("topology.hosts.vmGroupName", &hosts.vm_group_name, &problem),
                ));
            }
        }
        Ok(())
    }

    async fn tag(&self, field: &str, tag: &DomainTag) -> Result<(), Error> {
        let bearers = match tag.type_ {
            DomainType::Datacenter => vec![self.datacenter().await?],
            DomainType::ComputeCluster => vec![self.compute_cluster().await?],
            DomainType::HostGroup => {
                let group = &self
                    .topology
                    .hosts
                    .as_ref()
                    .ok_or_else(|| Error::invalid("topology.hosts", "", "is not set"))?
                    .host_group_name;
                let hosts = self.session.host_group_hosts(&self.compute_cluster().await?, group).await;
                let hosts = hosts.map_err(|error| under("topology.hosts", error))?;
                Some(hosts)
                    .filter(|hosts| !hosts.is_empty())
                    .ok_or_else(|| Error::invalid("topology.hosts.hostGroupName", group, "has no hosts"))?
            }
        };
        self.session.check_tag(&tag.tag_category, &tag.name, &bearers).await.map_err(|error| under(field, error))
    }
}
