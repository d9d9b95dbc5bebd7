//! Cluster modules, whose members DRS keeps on different hosts. They need vCenter 7.

use std::collections::HashMap;

use http::Method;
use serde_json::{Value, json};

use crate::client::rest::{Call, found, strings};
use crate::{Error, MoRef, Result, Session};

const MODULES: &str = "rest/vcenter/cluster/modules";

impl Session {
    /// Returns the new module's ID.
    pub async fn create_module(&self, cluster: &MoRef) -> Result<String> {
        cluster.expect_kind("ClusterComputeResource", "computeCluster")?;
        let body = Some(json!({"spec": {"cluster": cluster.id}}));
        let log = self.logged("create-module", "a group of machines has no cluster module here").on(&cluster.id);
        match log
            .answered(self.client.rest(Call { body, ..Call::new("CreateModule", Method::POST, MODULES, &[]) }).await)?
        {
            Value::String(id) if !id.is_empty() => Ok(id),
            _ => Err(Error::protocol("the new cluster module has no ID")),
        }
    }

    /// The compute cluster of every module, by the module's ID.
    pub async fn modules(&self) -> Result<HashMap<String, MoRef>> {
        let list = self.client.rest(Call::new("ListModules", Method::GET, MODULES, &[])).await?;
        let module = |summary: &Value| {
            let cluster = MoRef::new("ClusterComputeResource", summary["cluster"].as_str()?);
            Some((summary["module"].as_str()?.to_owned(), cluster))
        };
        let summaries = list["summaries"].as_array().map_or(&[][..], Vec::as_slice);
        let modules: Option<_> = summaries.iter().map(module).collect();
        modules.ok_or_else(|| Error::protocol("a cluster module has no ID or no cluster"))
    }

    /// The VMs in a module. `None` if there is no such module.
    pub async fn module_members(&self, id: &str) -> Result<Option<Vec<MoRef>>> {
        let segments = ["vm", checked(id)?, "members"];
        let members = found(self.client.rest(Call::new("ListModuleMembers", Method::GET, MODULES, &segments)).await)?;
        let Some(members) = members else { return Ok(None) };
        // An answer of another shape must not pass for an empty module.
        let vms = members.get("vms").ok_or_else(|| Error::protocol("a cluster module has no list of members"))?;
        Ok(Some(strings(vms).into_iter().map(MoRef::vm).collect()))
    }

    /// Succeeds too if the VM is a member already.
    pub async fn add_to_module(&self, id: &str, vm: &MoRef) -> Result<()> {
        match self.edit_module("AddModuleMember", "action=add", id, vm).await? {
            None => Err(Error::not_found("moduleUUID", id, "among the cluster modules")),
            Some(true) => Ok(()),
            Some(false) if self.is_in_module(id, vm).await? => Ok(()),
            Some(false) => Err(Error::invalid("moduleUUID", id, "refused the VM, which may be in another cluster")),
        }
    }

    /// Succeeds too if the module is gone or the VM is not a member.
    pub async fn remove_from_module(&self, id: &str, vm: &MoRef) -> Result<()> {
        match self.edit_module("RemoveModuleMember", "action=remove", id, vm).await? {
            Some(false) if self.is_in_module(id, vm).await? => Err(Error::invalid("moduleUUID", id, "kept the VM")),
            _ => Ok(()),
        }
    }

    /// Succeeds too if the module is gone.
    pub async fn delete_module(&self, id: &str) -> Result<()> {
        let log = self.logged("delete-module", "no group of machines uses the cluster module").on(id);
        found(log.answered(self.client.rest(Call::new("DeleteModule", Method::DELETE, MODULES, &[checked(id)?])).await))
            .map(drop)
    }

    async fn is_in_module(&self, id: &str, vm: &MoRef) -> Result<bool> {
        Ok(self.module_members(id).await?.is_some_and(|members| members.contains(vm)))
    }

    async fn edit_module(
        &self,
        name: &'static str,
        action: &'static str,
        id: &str,
        vm: &MoRef,
    ) -> Result<Option<bool>> {
        let segments = ["vm", checked(id)?, "members"];
        let call = Call { segments: &segments, ..Call::post(name, MODULES, action, json!({"vms": [vm.id]})) };
        Ok(found(self.client.rest(call).await)?.map(|result| result["success"] == true))
    }
}

/// An empty or dotted segment would address another resource.
fn checked(id: &str) -> Result<&str> {
    match id.trim_matches(|c: char| c == '.' || c.is_whitespace()) {
        "" => Err(Error::invalid("moduleUUID", id, "is not the ID of a cluster module")),
        _ => Ok(id),
    }
}
