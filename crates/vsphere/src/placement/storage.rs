//! Storage policies.

use crate::{
    Error, MoRef, Result, Session, Vm,
    caches::PbmManagers,
    wire::{
        soap::method,
        xml::{Node, el},
    },
};

impl Session {
    /// The keys of the VM's own disks that lack the storage policy of this name. Foreign disks are left alone.
    pub async fn disks_without_policy(&self, vm: &Vm, policy: &str) -> Result<Vec<i32>> {
        let id = self.policy_id(policy, "storagePolicyName").await?;
        let foreign = vm.foreign_disks();
        let mut keys: Vec<i32> = vm.disks.iter().filter(|disk| !foreign.contains(disk)).map(|disk| disk.key).collect();
        if keys.is_empty() {
            return Ok(keys);
        }
        let name = |key: &i32| format!("{}:{key}", vm.moref.id);
        let entities = keys.iter().map(|key| el("entities").set("objectType", "virtualDiskId").set("key", name(key)));
        let call = method("PbmQueryAssociatedProfiles", &self.pbm().await?.profiles).with_all(entities);
        for result in self.client.call_pbm(&call).await?.each("returnval") {
            if result.each("profileId").any(|profile| profile.text_at("uniqueId") == id) {
                keys.retain(|key| name(key) != result.text_at("object.key"));
            }
        }
        Ok(keys)
    }

    async fn pbm(&self) -> Result<PbmManagers> {
        let fetch = || async {
            let call = method("PbmRetrieveServiceContent", &MoRef::new("PbmServiceInstance", "ServiceInstance"));
            let reply = self.client.call_pbm(&call).await?;
            let profiles = reply.required("returnval.profileManager")?;
            Ok(PbmManagers { profiles, solver: reply.required("returnval.placementSolver")? })
        };
        self.caches.pbm.get((), fetch).await
    }

    pub(crate) async fn policy_id(&self, name: &str, field: &'static str) -> Result<String> {
        let fetch = || async {
            let missing = || Error::not_found(field, name, "among the storage policies");
            let manager = self.pbm().await?.profiles;
            let query = method("PbmQueryProfile", &manager)
                .with(el("resourceType").set("resourceType", "STORAGE"))
                .set("profileCategory", "REQUIREMENT");
            let ids = self.client.call_pbm(&query).await?;
            let ids: Vec<Node> = ids.each("returnval").map(|id| id.renamed("profileIds")).collect();
            if ids.is_empty() {
                return Err(missing());
            }
            let profiles = self.client.call_pbm(&method("PbmRetrieveContent", &manager).with_all(ids)).await?;
            let profile = profiles.each("returnval").find(|profile| profile.text_at("name") == name);
            Ok(profile.ok_or_else(missing)?.text_at("profileId.uniqueId").to_owned())
        };
        self.caches.policies.get((name.into(), field), fetch).await
    }

    /// Those of `candidates` that meet the policy.
    pub(crate) async fn compatible_datastores(
        &self,
        mut candidates: Vec<MoRef>,
        policy_id: &str,
    ) -> Result<Vec<MoRef>> {
        // No hubs would mean all of them.
        if candidates.is_empty() {
            return Ok(candidates);
        }
        let requirement = el("placementSubjectRequirement")
            .typed("PbmPlacementCapabilityProfileRequirement")
            .with(el("profileId").set("uniqueId", policy_id));
        let call = method("PbmCheckRequirements", &self.pbm().await?.solver)
            .with_all(candidates.iter().map(|hub| el("hubsToSearch").set("hubType", &hub.kind).set("hubId", &hub.id)))
            .with(requirement);
        let reply = self.client.call_pbm(&call).await.inspect_err(|_| self.caches.policies.clear())?;
        let fits = |hub: &MoRef, result: &Node| result.text_at("hub.hubId") == hub.id && result.at("error").is_none();
        candidates.retain(|hub| reply.each("returnval").any(|result| fits(hub, result)));
        Ok(candidates)
    }
}
