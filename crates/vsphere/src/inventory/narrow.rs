//! What is tried when walking gives no candidate, or too many.

use futures::{FutureExt, future::BoxFuture};

use super::{Found, Inventory, Kind, Near, Query, glob::Glob};
use crate::{
    MoRef, Result,
    properties::{Object, object, wanted},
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
    pub(super) fn compute_cluster<'a>(&'a self, query: &'a Query, name: &'a str) -> BoxFuture<'a, Result<Found>> {
        self.locate(Kind::ComputeCluster, &query.datacenter, name, "computeCluster", Near::Anywhere).boxed()
    }

    /// The candidates that can serve, or all of them if none can.
    pub(super) async fn narrow(&self, query: &Query, candidates: Vec<Found>) -> Result<Vec<Found>> {
        let owner = match &query.near {
            Near::Anywhere => None,
            Near::ComputeCluster(name) => Some(self.compute_cluster(query, name).await?.moref),
            Near::Pool(pool) => self.client.properties(pool, &["owner"]).await?.moref_at("owner"),
        };
        let serving = match (query.kind, owner) {
            (Kind::Folder, _) => {
                let holds_vms =
                    |folder: &Object| folder.list("childType").iter().any(|it| it.text() == "VirtualMachine");
                self.select(&candidates, "Folder", "childType", holds_vms).await?
            }
            (Kind::ResourcePool, Some(owner)) => {
                let is_its = |pool: &Object| pool.moref_at("owner").as_ref() == Some(&owner);
                self.select(&candidates, "ResourcePool", "owner", is_its).await?
            }
            (Kind::Datastore, Some(owner)) => self.client.properties(&owner, &["datastore"]).await?.morefs("datastore"),
            (Kind::Network, Some(owner)) => self.client.properties(&owner, &["network"]).await?.morefs("network"),
            _ => Vec::new(),
        };
        let (inside, outside): (Vec<_>, _) = candidates.into_iter().partition(|found| serving.contains(&found.moref));
        Ok(if inside.is_empty() { outside } else { inside })
    }

    /// Reads one property of each candidate, and returns those that pass `test`.
    async fn select(
        &self,
        all: &[Found],
        kind: &str,
        path: &str,
        test: impl Fn(&Object) -> bool,
    ) -> Result<Vec<MoRef>> {
        let spec = el("specSet").with(wanted(kind, &[path])).with_all(all.iter().map(|found| object(&found.moref)));
        Ok(self.client.retrieve_all(spec).await?.into_iter().filter(test).map(|object| object.moref).collect())
    }
}
