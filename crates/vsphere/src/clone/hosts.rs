//! The hosts that a clone may go to, where DRS does not place it.

use super::{CloneRequest, Place, choice::Host};
use crate::{Error, Kind, MoRef, Result, Session, properties::Object};

const STATE: &str = "runtime.connectionState";
const MAINTENANCE: &str = "runtime.inMaintenanceMode";
const USED_MIB: &str = "summary.quickStats.overallMemoryUsage";
const USED_MHZ: &str = "summary.quickStats.overallCpuUsage";
const MEMORY: &str = "summary.hardware.memorySize";
const CORES: &str = "summary.hardware.numCpuCores";
const CORE_MHZ: &str = "summary.hardware.cpuMhz";
const PATHS: &[&str] =
    &["name", "datastore", "network", STATE, MAINTENANCE, USED_MIB, USED_MHZ, MEMORY, CORES, CORE_MHZ];

/// More would not fit in a condition.
const MOST_NAMED: usize = 8;

impl Session {
    /// Whether the choice of the host falls to us, so that [`CloneRequest::siblings`] counts.
    pub async fn chooses_host(&self, request: &CloneRequest) -> Result<bool> {
        let CloneRequest { datacenter, resource_pool, compute_cluster, .. } = request;
        let pool =
            self.lookup_in(Kind::ResourcePool, datacenter, resource_pool, "resourcePool", compute_cluster).await?;
        Ok(self.cluster_without_drs(&pool).await?.is_some())
    }

    /// An account that may not read the compute cluster leaves the choice to vCenter, as CAPV does.
    async fn cluster_without_drs(&self, pool: &MoRef) -> Result<Option<MoRef>> {
        let read = async {
            let cluster = self.pool_owner(pool).await?;
            Ok(self.lacks_drs(&cluster).await?.then_some(cluster))
        };
        read.await.or_else(|error: Error| if error.is_connection() { Err(error) } else { Ok(None) })
    }

    /// Empty if vCenter chooses. `parents` are the datastores of the disks that a linked clone goes on reading.
    pub(super) async fn hosts(&self, request: &CloneRequest, place: &Place, parents: &[MoRef]) -> Result<Vec<Host>> {
        let Some(cluster) = self.cluster_without_drs(&place.pool).await? else { return Ok(Vec::new()) };
        let group = match request.host_group.as_str() {
            "" => None,
            name => Some(self.host_group_hosts(&cluster, name).await?),
        };
        let (mut usable, mut objections) = (Vec::new(), Vec::new());
        for host in self.client.related(&cluster, "host", "HostSystem", PATHS).await? {
            match objection(&host, group.as_deref(), place, parents) {
                Some(why) => objections.push(format!("{} {why}", host.text("name"))),
                None => usable.push(decode(host)),
            }
        }
        if usable.is_empty() && !objections.is_empty() {
            objections.sort();
            objections.truncate(MOST_NAMED);
            let problem = format!("has no automatic DRS, and no host can take the VM: {}", objections.join("; "));
            return Err(Error::invalid("resourcePool", &request.resource_pool, problem));
        }
        Ok(usable)
    }
}

fn objection(host: &Object, group: Option<&[MoRef]>, place: &Place, parents: &[MoRef]) -> Option<&'static str> {
    let (datastores, networks) = (host.morefs("datastore"), host.morefs("network"));
    let tests = [
        (group.is_none_or(|group| group.contains(&host.moref)), "is outside the zone's host group"),
        (host.text(STATE) == "connected", "is not connected"),
        (host.text(MAINTENANCE) != "true", "is in maintenance"),
        (place.storage.datastores.iter().any(|it| datastores.contains(&it.moref)), "does not reach the datastore"),
        (parents.iter().all(|it| datastores.contains(it)), "does not reach the template's disks, for a linked clone"),
        (place.networks.iter().all(|it| networks.contains(it)), "does not reach every network"),
    ];
    tests.into_iter().find(|(passes, _)| !passes).map(|(_, why)| why)
}

fn decode(host: Object) -> Host {
    Host {
        name: host.text("name").into(),
        datastores: host.morefs("datastore"),
        used_mib: host.number(USED_MIB),
        memory_mib: host.number(MEMORY) >> 20,
        used_mhz: host.number(USED_MHZ),
        cpu_mhz: host.number(CORES).saturating_mul(host.number(CORE_MHZ)),
        moref: host.moref,
    }
}
