//! Holds a zone and its failure domain against vCenter, and a VM's pool against its zone. It only reads.

use capv_api::{DomainTag, DomainType, Topology, VSphereDeploymentZoneSpec, VSphereFailureDomainSpec};
use capv_vsphere::{CloneRequest, Error, Kind, MoRef, Session};

use crate::status::conditions::Reason;
use crate::status::reasons::{placement, validated};

/// The first check that did not pass.
#[derive(Clone, Debug, PartialEq)]
pub struct Failure {
    pub reason: Reason,
    pub culprit: Culprit,
    pub error: Error,
    /// The zone's pool and folder were found before it.
    pub placement_is_ready: bool,
}

/// The object whose spec has the field that an error names.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Culprit {
    Zone,
    FailureDomain,
}

impl Failure {
    fn new(reason: Reason, culprit: Culprit, error: Error) -> Self {
        Self { reason, culprit, error, placement_is_ready: false }
    }

    /// A question that vCenter did not answer says nothing against the zone.
    pub fn is_misconfiguration(&self) -> bool {
        matches!(self.error, Error::Invalid { .. }) && !self.error.is_connection()
    }

    pub fn message(&self) -> String {
        match self.culprit {
            Culprit::Zone => format!("spec.{}", self.error),
            Culprit::FailureDomain => format!("The VSphereFailureDomain's spec.{}", self.error),
        }
    }
}

/// With `creates_folders`, a folder that can be made need not exist.
pub async fn check(
    session: &Session,
    creates_folders: bool,
    zone: &VSphereDeploymentZoneSpec,
    domain: &VSphereFailureDomainSpec,
) -> Result<(), Failure> {
    let checker = Checker { session, topology: &domain.topology };
    let pool = checker.placement(zone, creates_folders).await?;
    checker.failure_domain(domain, pool).await.map_err(|failure| Failure { placement_is_ready: true, ..failure })
}

/// Refuses a clone for the zone with this name whose pool lies outside the zone's compute cluster or datacenter.
/// A machine's template can name any pool, and a zone that names none leaves it in place.
pub async fn check_pool(session: &Session, zone: &str, request: &CloneRequest) -> Result<(), Error> {
    let CloneRequest { datacenter, resource_pool, compute_cluster, .. } = request;
    let pool =
        session.lookup_in(Kind::ResourcePool, datacenter, resource_pool, "resourcePool", compute_cluster).await?;
    let (is_inside, place) = if compute_cluster.is_empty() {
        let inside = session.lookup(Kind::Datacenter, "", datacenter, "datacenter").await?;
        (session.datacenter_of(&pool).await? == inside, format!("datacenter {datacenter:?}"))
    } else {
        let inside = session.lookup(Kind::ComputeCluster, datacenter, compute_cluster, "computeCluster").await?;
        (session.pool_owner(&pool).await? == inside, format!("compute cluster {compute_cluster:?}"))
    };
    let problem = format!(
        "lies outside the {place} of VSphereDeploymentZone {zone}; name a pool in the zone's \
         spec.placementConstraint.resourcePool, or none in the machine's template"
    );
    if is_inside { Ok(()) } else { Err(Error::invalid("resourcePool", resource_pool, problem)) }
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
        let compute_cluster = self.topology.compute_cluster.as_deref().unwrap_or_default();
        self.session
            .lookup_in(kind, &self.topology.datacenter, text, field, compute_cluster)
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

    async fn placement(
        &self,
        zone: &VSphereDeploymentZoneSpec,
        creates_folders: bool,
    ) -> Result<Option<MoRef>, Failure> {
        let (constraint, mut pool) = (&zone.placement_constraint, None);
        self.datacenter().await.map_err(|error| Failure::new(validated::FAILED, Culprit::FailureDomain, error))?;
        if let Some(name) = &constraint.resource_pool {
            let found = self.find(Kind::ResourcePool, name, "placementConstraint.resourcePool").await;
            // The pool is looked for in the compute cluster, which may be what is missing.
            if found.is_err() && self.topology.compute_cluster.is_some() {
                let cluster = self.compute_cluster().await;
                cluster.map_err(|error| Failure::new(validated::NO_COMPUTE_CLUSTER, Culprit::FailureDomain, error))?;
            }
            pool = Some(found.map_err(|error| Failure::new(placement::NO_POOL, Culprit::Zone, error))?);
        }
        if let Some(name) = &constraint.folder {
            let field = "placementConstraint.folder";
            let found = match creates_folders {
                true => self.session.missing_folders(&self.topology.datacenter, name, field).await.map(drop),
                false => self.find(Kind::Folder, name, field).await.map(drop),
            };
            found.map_err(|error| Failure::new(placement::NO_FOLDER, Culprit::Zone, error))?;
        }
        Ok(pool)
    }

    async fn datacenter(&self) -> Result<MoRef, Error> {
        self.session.lookup(Kind::Datacenter, "", &self.topology.datacenter, "topology.datacenter").await
    }

    async fn failure_domain(&self, domain: &VSphereFailureDomainSpec, pool: Option<MoRef>) -> Result<(), Failure> {
        let fails = |reason: Reason| move |error| Failure::new(reason, Culprit::FailureDomain, error);
        let topology = self.topology;
        self.tag("region", &domain.region).await.map_err(fails(validated::REGION))?;
        self.tag("zone", &domain.zone).await.map_err(fails(validated::ZONE))?;
        if let Some(name) = &topology.compute_cluster {
            let cluster = self.compute_cluster().await.map_err(fails(validated::NO_COMPUTE_CLUSTER))?;
            if let Some(pool) = pool
                && self.session.pool_owner(&pool).await.map_err(fails(validated::NO_POOL))? != cluster
            {
                let problem = "does not own the zone's spec.placementConstraint.resourcePool";
                return Err(fails(validated::NO_POOL)(Error::invalid("topology.computeCluster", name, problem)));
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
                let error = Error::invalid("topology.hosts.vmGroupName", &hosts.vm_group_name, &problem);
                return Err(fails(validated::HOSTS)(error));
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
