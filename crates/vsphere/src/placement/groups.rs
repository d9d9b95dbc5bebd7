//! A compute cluster's DRS settings, groups and rules. They are read and joined, never created.

use std::sync::Arc;

use tokio::sync::oneshot;

use crate::{
    Error, MoRef, Result, Session,
    caches::GroupJoins,
    wire::{
        soap::method,
        xml::{Node, el, reference},
    },
};

fn group<'a>(config: &'a Node, kind: &str, name: &str) -> Option<&'a Node> {
    config.each("group").find(|group| group.kind() == kind && group.text_at("name") == name)
}

impl Session {
    /// The compute cluster or standalone host that a pool belongs to.
    pub async fn pool_owner(&self, pool: &MoRef) -> Result<MoRef> {
        let read = || async {
            let owner = self.client.properties(pool, &["owner"]).await?.moref_at("owner");
            owner.ok_or_else(|| Error::protocol("a resource pool has no owner"))
        };
        self.caches.owners.get(pool.clone(), read).await.inspect_err(|error| self.forget_if_rejected(error))
    }

    /// Whether it is a compute cluster whose DRS is off or manual, so that nothing places VMs or keeps them apart.
    pub async fn lacks_drs(&self, compute_resource: &MoRef) -> Result<bool> {
        if compute_resource.kind != "ClusterComputeResource" {
            return Ok(false);
        }
        let config = self.cluster_config(compute_resource).await?;
        Ok(config
            .at("drsConfig")
            .is_some_and(|drs| !drs.true_at("enabled") || drs.text_at("defaultVmBehavior") == "manual"))
    }

    /// The hosts in a host group. A missing group is an error that names `hostGroupName`.
    pub async fn host_group_hosts(&self, cluster: &MoRef, name: &str) -> Result<Vec<MoRef>> {
        let config = self.fresh_cluster_config(cluster).await?;
        let missing = || Error::not_found("hostGroupName", name, "among the compute cluster's host groups");
        Ok(group(&config, "ClusterHostGroup", name).ok_or_else(missing)?.morefs())
    }

    /// Whether a rule, enabled or not, ties the VM group to the host group.
    pub async fn has_vm_host_rule(&self, cluster: &MoRef, vm_group: &str, host_group: &str) -> Result<bool> {
        Ok(self.fresh_cluster_config(cluster).await?.each("rule").any(|rule| {
            rule.kind() == "ClusterVmHostRuleInfo"
                && rule.text_at("vmGroupName") == vm_group
                && rule.text_at("affineHostGroupName") == host_group
        }))
    }

    /// Returns once the VM is a member. At most one such task runs per cluster, outside the task limit.
    pub async fn join_vm_group(&self, cluster: &MoRef, name: &str, vm: &MoRef) -> Result<()> {
        if self.is_member(cluster, name, vm).await? {
            return Ok(());
        }
        let joins = self.caches.group_joins.lock().entry(cluster.clone()).or_default().clone();
        let (session, cluster, join) = (self.clone(), cluster.clone(), (name.to_owned(), vm.clone()));
        let (done, outcome) = oneshot::channel();
        // On a task of its own, so that a caller who gives up does not release the locks in the middle of an edit.
        self.client.connection.context.spawn(async move {
            joins.waiting.lock().insert(join.clone());
            // Only one VM of each login queues for the server's lock, so a backlog delays other logins by one edit.
            let _next_of_login = joins.lock.lock().await;
            let result = if done.is_closed() { Ok(()) } else { session.join(&cluster, &join.0, &join.1, &joins).await };
            joins.waiting.lock().remove(&join);
            let _ = done.send(result);
        });
        outcome.await.unwrap_or(Err(Error::Closed))
    }

    /// Adds `vm`, and in the same edit this login's other VMs that wait for the group.
    async fn join(&self, cluster: &MoRef, name: &str, vm: &MoRef, joins: &GroupJoins) -> Result<()> {
        if self.is_member(cluster, name, vm).await? {
            return Ok(());
        }
        let edit_lock = self.server.group_edit_locks.lock().entry(cluster.clone()).or_default().clone();
        let editing = edit_lock.lock().await;
        let batch: Vec<MoRef> =
            joins.waiting.lock().iter().filter(|(group, _)| group == name).map(|(_, vm)| vm.clone()).collect();
        match self.add_members(cluster, name, &batch).await {
            // One of the others may be at fault.
            Err(Error::Fault(_)) if batch.len() > 1 => {
                self.add_members(cluster, name, std::slice::from_ref(vm)).await?
            }
            result => result?,
        }
        drop(editing);
        match self.is_member(cluster, name, vm).await? {
            true => Ok(()),
            false => Err(Error::invalid("vmGroupName", name, "did not take the VM, which may be in another cluster")),
        }
    }

    async fn add_members(&self, cluster: &MoRef, name: &str, vms: &[MoRef]) -> Result<()> {
        // An edit whose reply was lost, or somebody else's, would be undone by ours.
        for task in self.client.running_tasks_of(cluster, "reconfigure").await? {
            self.mirror.await_task(&task, None).await?;
        }
        let config = self.fresh_cluster_config(cluster).await?;
        let missing = || Error::not_found("vmGroupName", name, "among the compute cluster's VM groups");
        let current = group(&config, "ClusterVmGroup", name).ok_or_else(missing)?;
        let members = current.morefs();
        let new: Vec<Node> = vms.iter().filter(|vm| !members.contains(vm)).map(|vm| reference("vm", vm)).collect();
        if new.is_empty() {
            return Ok(());
        }
        let edit = el("groupSpec").set("operation", "edit").with(current.renamed("info").with_all(new));
        let spec = el("spec").typed("ClusterConfigSpecEx").with(edit);
        let call = method("ReconfigureComputeResource_Task", cluster).with(spec).set("modify", true);
        let log = self.logged("join-vm-group", format!("the zone's VM group {name} lacks new VMs")).on(&cluster.id);
        let ended = self.run_task(&log, &call).await;
        self.caches.clusters.forget(cluster);
        ended
    }

    async fn is_member(&self, cluster: &MoRef, name: &str, vm: &MoRef) -> Result<bool> {
        let config = self.cluster_config(cluster).await?;
        Ok(group(&config, "ClusterVmGroup", name).is_some_and(|group| group.morefs().contains(vm)))
    }

    async fn fresh_cluster_config(&self, cluster: &MoRef) -> Result<Arc<Node>> {
        self.caches.clusters.forget(cluster);
        self.cluster_config(cluster).await
    }

    async fn cluster_config(&self, cluster: &MoRef) -> Result<Arc<Node>> {
        cluster.expect_kind("ClusterComputeResource", "computeCluster")?;
        let read = || async {
            let cluster = self.client.properties(cluster, &["configurationEx"]).await?;
            let kept = cluster
                .list("configurationEx")
                .iter()
                .filter(|member| matches!(member.name(), "drsConfig" | "group" | "rule"));
            Ok(Arc::new(el("configurationEx").with_all(kept.cloned())))
        };
        self.caches.clusters.get(cluster.clone(), read).await.inspect_err(|error| self.forget_if_rejected(error))
    }

    fn forget_if_rejected(&self, error: &Error) {
        if error.is_missing_object() {
            self.forget_lookups();
        }
    }
}
