//! What is tried when walking gives no candidate, or too many.

use futures::{FutureExt, future::BoxFuture};

use super::{Found, Inventory, Kind, Query, glob::Glob};
use crate::{
    Result,
    properties::{object, wanted},
    wire::xml::el,
};

impl Inventory {
    /// NSX port groups, by logical switch UUID or segment ID.
    pub(super) async fn by_segment(&self, datacenter: &str, text: &str) -> Result<Vec<Found>> {
        const PORTGROUP: &str = "DistributedVirtualPortgroup";
        const IDS: [&str; 2] = ["config.logicalSwitchUuid", "config.segmentId"];
        let mut networks = self.search(Kind::Network, vec![self.root().await?], &Glob::new("*")).await?;
        networks.retain(|network| network.moref.kind == PORTGROUP);
        let mut matching = Vec::new();
        if !networks.is_empty() {
            let spec = el("specSet").with(wanted(PORTGROUP, &IDS)).with_all(networks.iter().map(|n| object(&n.moref)));
            self.client
                .retrieve(spec, |group| {
                    matching.extend(IDS.iter().any(|id| group.text(id) == text).then_some(group.moref));
                    Ok(())
                })
                .await?;
        }
        networks.retain(|network| matching.contains(&network.moref));
        // A segment has a port group on each switch that carries it.
        if networks.len() > 1 {
            let inside = format!("{}/network/", self.datacenter(datacenter, "datacenter").await?.found.path);
            if networks.iter().any(|network| network.path.contains(&inside)) {
                networks.retain(|network| network.path.contains(&inside));
            }
        }
        Ok(networks)
    }

    /// Boxed, because this makes a lookup recursive.
    pub(super) fn compute_cluster<'a>(&'a self, query: &'a Query) -> BoxFuture<'a, Result<Found>> {
        self.locate(Kind::ComputeCluster, &query.datacenter, &query.compute_cluster, "computeCluster", "").boxed()
    }

    /// The candidates that belong to the compute cluster, or all of them if none does.
    pub(super) async fn narrow(&self, query: &Query, candidates: Vec<Found>) -> Result<Vec<Found>> {
        let cluster = self.compute_cluster(query).await?.moref;
        let members = if query.kind == Kind::ResourcePool {
            let pools = candidates.iter().map(|pool| object(&pool.moref));
            let pools = self
                .client
                .retrieve_all(el("specSet").with(wanted("ResourcePool", &["owner"])).with_all(pools))
                .await?;
            pools
                .into_iter()
                .filter(|pool| pool.moref_at("owner").as_ref() == Some(&cluster))
                .map(|p| p.moref)
                .collect()
        } else {
            let property = if query.kind == Kind::Datastore { "datastore" } else { "network" };
            self.client.properties(&cluster, &[property]).await?.morefs(property)
        };
        let (inside, outside): (Vec<_>, _) = candidates.into_iter().partition(|found| members.contains(&found.moref));
        Ok(if inside.is_empty() { outside } else { inside })
    }
}
