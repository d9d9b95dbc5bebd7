//! Deleting a VSphereCluster: last of all, since its machines need its credentials to the end.

use std::time::Duration;

use capv_api::names::{finalizer, label};
use capv_api::{IdentityKind, VSphereCluster};
use capv_runtime::reconcile::{Outcome, Pass, confirm};
use capv_runtime::{Key, Object, Result};

use super::{Clusters, modules};
use crate::conditions::Conditions;
use crate::halt::Halt;
use crate::reasons::{failure_domains, modules as modules_ready, vcenter};
use crate::world::{World, by_cluster, identity_name};

/// An applied backup's VSphereCluster is collected at once, and its machines may be further down the file.
const ARRIVAL: Duration = Duration::from_secs(30);

impl World {
    /// Names something that still needs the VSphereCluster.
    pub fn dependants(&self, infra: &VSphereCluster) -> Option<String> {
        let Key { namespace, name } = self.cluster_key_of_infra(infra)?;
        let machines = self.vsphere_machines.find(&by_cluster(), &[&namespace, &name]);
        let vms = self.vms.find(&by_cluster(), &[&namespace, &name]);
        let unreadable =
            || self.vsphere_machines.unreadable_in(&namespace).or_else(|| self.vms.unreadable_in(&namespace));
        (machines.last().map(|machine| format!("VSphereMachine {}", machine.key().name)))
            .or_else(|| vms.last().map(|vm| format!("VSphereVM {}", vm.key().name)))
            .or_else(|| unreadable().map(|key| format!("{}, which cannot be read,", key.name)))
    }
}

impl Clusters {
    pub(super) async fn delete(&self, pass: &mut Pass<Self>) -> Result<Outcome> {
        let (hub, infra) = (&*self.0, pass.object.clone());
        for reason in [vcenter::DELETING, modules_ready::DELETING, failure_domains::DELETING] {
            pass.status.set(reason, "");
        }
        let key = hub.world.cluster_key_of_infra(&infra);
        let cluster = key.as_ref().and_then(|key| hub.world.clusters.get(key));
        if let Some(cluster) = cluster.as_ref().filter(|cluster| cluster.is_terminating()) {
            self.delete_orphans(&infra, &cluster.key()).await?;
        }
        if let Some(dependant) = hub.world.dependants(&infra) {
            pass.status.set(vcenter::DELETING, format!("Waiting for {dependant} to be deleted"));
            return Ok(Outcome::Waiting);
        }
        let is_deleted = cluster.as_ref().map(|cluster| cluster.is_terminating());
        if let Some(wait) = infra.younger_than(ARRIVAL).filter(|_| is_deleted != Some(true)) {
            pass.status
                .set(vcenter::DELETING, "Deleted just after its creation; waiting in case a restore brings machines");
            return Ok(Outcome::WaitingFor(wait));
        }

        confirm(self, &infra).await?;
        if !infra.spec.cluster_modules.is_empty() {
            match async { modules::delete_all(&self.log_in(&infra).await?, &infra).await }.await {
                Ok(()) => {}
                Err(Halt::Kube(error)) => return Err(error),
                Err(halt) => {
                    let problem = hub.login_problem(Some(&infra), &halt);
                    let why = format!(
                        "Cannot delete the cluster modules: {problem}. Empty spec.clusterModules to leave them"
                    );
                    pass.status.set(modules_ready::DELETING, why);
                    return Ok(Outcome::Retry);
                }
            }
            // They are gone, and the account that could tell so is about to go.
            pass.object = modules::store(hub, &infra, Vec::new()).await?;
        }
        if let Some(key) = key.filter(|_| is_deleted != Some(false)) {
            self.delete_add_on_secrets(&key).await?;
        }
        if let Some(name) = identity_name(&infra, IdentityKind::Secret) {
            hub.let_go_of_secret(&infra.sibling(name), &*infra).await?;
        }
        Ok(Outcome::Settled)
    }

    /// A VSphereVM whose machine vanished while it had no owner reference would otherwise outlive the Cluster.
    async fn delete_orphans(&self, infra: &VSphereCluster, cluster: &Key) -> Result<()> {
        let world = &self.0.world;
        if !world.vsphere_machines.find(&by_cluster(), &[&cluster.namespace, &cluster.name]).is_empty() {
            return Ok(());
        }
        for vm in world.vms.find(&by_cluster(), &[&cluster.namespace, &cluster.name]) {
            if !vm.is_terminating() && vm.has_finalizer(finalizer::VM) && world.vsphere_machine_of(&vm).is_none() {
                confirm(self, infra).await?;
                world.vms.delete(&vm).await?;
            }
        }
        Ok(())
    }

    /// A template cannot give a Secret an owner, so those that hold an add-on's password ask for this by a label.
    async fn delete_add_on_secrets(&self, cluster: &Key) -> Result<()> {
        let secrets = &self.0.world.cluster_secrets;
        for secret in secrets.find(&by_cluster(), &[&cluster.namespace, &cluster.name]) {
            if secret.label(label::DELETE_WITH_CLUSTER) == Some("true") && !secret.is_terminating() {
                secrets.delete(&secret).await?;
            }
        }
        Ok(())
    }
}
