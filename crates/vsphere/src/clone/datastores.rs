//! The datastores that a clone may go to: the one named, a datastore cluster's members, or those that meet a policy.

use super::{CloneRequest, choice::Datastore};
use crate::{
    Error, Fault, Kind, MoRef, Result, Session,
    inventory::{Near, escape_name},
    wire::{
        soap::method,
        xml::{Node, el},
    },
};

const CLUSTER: &str = "StoragePod";

pub(crate) struct Storage {
    /// The datastore or datastore cluster that the request names.
    pub named: Option<MoRef>,
    /// Never empty.
    pub datastores: Vec<Datastore>,
}

impl Storage {
    pub fn cluster(&self) -> Option<&MoRef> {
        self.named.as_ref().filter(|named| named.kind == CLUSTER)
    }
}

impl Session {
    pub(super) async fn storage(&self, request: &CloneRequest, pool: &MoRef) -> Result<Storage> {
        let CloneRequest { datacenter, datastore, storage_policy: policy, .. } = request;
        let policy_id = match policy.as_str() {
            "" => None,
            name => Some(self.policy_id(name, "storagePolicyName").await?),
        };
        let locate =
            self.inventory.locate(Kind::Datastore, datacenter, datastore, "datastore", Near::Pool(pool.clone()));
        let named = if datastore.is_empty() && policy_id.is_some() { None } else { Some(locate.await?.moref) };
        let key = (named.clone(), pool.clone(), policy_id.clone());
        let mut datastores =
            self.caches.datastores.get(key, || self.usable(named.as_ref(), pool, policy_id.as_deref())).await?;
        if datastores.is_empty() {
            return Err(none_usable(request, named.as_ref()));
        }
        // Of equals, none is preferred.
        fastrand::shuffle(&mut datastores);
        Ok(Storage { named, datastores })
    }

    async fn usable(&self, named: Option<&MoRef>, pool: &MoRef, policy_id: Option<&str>) -> Result<Vec<Datastore>> {
        let mut usable = match named {
            None => self.in_service(&self.pool_owner(pool).await?, "datastore").await?,
            Some(cluster) if cluster.kind == CLUSTER => {
                let reached = self.client.properties(&self.pool_owner(pool).await?, &["datastore"]).await?;
                let mut members = self.in_service(cluster, "childEntity").await?;
                members.retain(|member| reached.morefs("datastore").contains(&member.moref));
                members
            }
            Some(only) => vec![Datastore { moref: only.clone(), free: 0, rank: None }],
        };
        if let Some(id) = policy_id {
            let compatible = self.compatible_datastores(usable.iter().map(|it| it.moref.clone()).collect(), id).await?;
            usable.retain(|datastore| compatible.contains(&datastore.moref));
        }
        Ok(usable)
    }

    /// Those under the property `through` that are accessible and not in maintenance.
    async fn in_service(&self, holder: &MoRef, through: &str) -> Result<Vec<Datastore>> {
        let paths @ [mode, accessible, free] = ["summary.maintenanceMode", "summary.accessible", "summary.freeSpace"];
        let found = self.client.related(holder, through, "Datastore", &paths).await?.into_iter();
        let serving = found.filter(|it| matches!(it.text(mode), "normal" | "") && it.text(accessible) != "false");
        Ok(serving.map(|it| Datastore { free: it.number(free), rank: None, moref: it.moref }).collect())
    }

    /// Ranks the members of a datastore cluster that has Storage DRS on. `location` is the clone's, without a datastore.
    pub(super) async fn ask_storage_drs(
        &self,
        request: &CloneRequest,
        storage: &mut Storage,
        [template, folder]: [&MoRef; 2],
        location: Node,
    ) -> Result<()> {
        const ENABLED: &str = "podStorageDrsEntry.storageDrsConfig.podConfig.enabled";
        let Some(cluster) = storage.cluster() else { return Ok(()) };
        if self.client.properties(cluster, &[ENABLED]).await?.text(ENABLED) != "true" {
            return Ok(());
        }
        let spec = el("storageSpec")
            .set("type", "clone")
            .refer("vm", template)
            .with(el("podSelectionSpec").refer("storagePod", cluster))
            .with(el("cloneSpec").with(location).set("template", false).set("powerOn", false))
            .set("cloneName", escape_name(&request.name))
            .refer("folder", folder)
            .set("disallowPrerequisiteMoves", true);
        let reply = self.client.call(|soap| method("RecommendDatastores", &soap.storage).with(spec.clone())).await?;
        let result = reply.at("returnval").unwrap_or(&reply);
        let recommended: Vec<_> =
            result.each("recommendations").filter_map(|it| it.moref_at("action.destination")).collect();
        if recommended.is_empty() {
            let why = result.at("drsFault.faultsByVm.fault").map(|it| format!(": {}", Fault::from_localized(it)));
            let problem = format!("gets no recommendation from Storage DRS{}", why.unwrap_or_default());
            return Err(Error::invalid("datastore", &request.datastore, problem));
        }
        for datastore in &mut storage.datastores {
            datastore.rank = recommended.iter().position(|it| *it == datastore.moref);
        }
        Ok(())
    }
}

fn none_usable(request: &CloneRequest, named: Option<&MoRef>) -> Error {
    let policy = &request.storage_policy;
    let problem = match named {
        None => {
            return Error::invalid(
                "storagePolicyName",
                policy,
                "is met by no available datastore of the resource pool",
            );
        }
        Some(cluster) if cluster.kind == CLUSTER => {
            let meets = if policy.is_empty() { String::new() } else { format!(", meets storage policy {policy:?}") };
            format!("has no member that is out of maintenance{meets} and is reached by the resource pool's hosts")
        }
        Some(_) => format!("is not compatible with storage policy {policy:?}"),
    };
    Error::invalid("datastore", &request.datastore, problem)
}
