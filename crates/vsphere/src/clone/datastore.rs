//! The choice of a clone's datastore.

use super::CloneRequest;
use crate::{Error, Kind, MoRef, Result, Session, inventory::Near};

impl Session {
    pub(super) async fn choose_datastore(&self, request: &CloneRequest, pool: &MoRef) -> Result<MoRef> {
        let CloneRequest { datacenter, datastore, storage_policy: policy, .. } = request;
        let named =
            self.inventory.locate(Kind::Datastore, datacenter, datastore, "datastore", Near::Pool(pool.clone()));
        if policy.is_empty() {
            return Ok(named.await?.moref);
        }
        let id = self.policy_id(policy, "storagePolicyName").await?;
        let scope = if datastore.is_empty() { self.pool_owner(pool).await? } else { named.await?.moref };
        let fetch = || self.compatible_datastores(&scope, &id);
        let compatible = self.caches.compatible.get((scope.clone(), id.clone()), fetch).await?;
        fastrand::choice(compatible).ok_or_else(|| match datastore.as_str() {
            "" => Error::invalid("storagePolicyName", policy, "is met by no available datastore of the resource pool"),
            _ => Error::invalid("datastore", datastore, format!("is not compatible with storage policy {policy:?}")),
        })
    }
}
