//! Deleting a VSphereCluster: last of all, since its machines need its account to the end.

use capv_api::IdentityKind;
use capv_api::names::annotation::{CREATED, TOMBSTONES};
use capv_api::names::{finalizer, label};
use capv_runtime::reconcile::{Outcome, Pass, confirm};
use capv_runtime::{Error, Key, Object, Result, clock};

use super::error::VisitError;
use super::plan::{self, Deletion, Orphans, Remains};
use super::{Clusters, Memory};
use crate::access::{AccountOf, LoginError};
use crate::cache::indexes::{by_cluster, identity_name};
use crate::reconcilers::shared::tombstone;
use crate::status::conditions::Conditions;
use crate::status::reasons::{failure_domains, modules, vcenter};

const INHERITED: &str = "its tombstone is from before a move or a restore, and the cluster is deleted";

impl Clusters {
    pub(super) async fn delete(&self, pass: &mut Pass<Self>, memory: &mut Memory) -> Result<Outcome> {
        let (caches, infra) = (&self.caches, pass.object.clone());
        for reason in [vcenter::DELETING, modules::DELETING, failure_domains::DELETING] {
            pass.status.set(reason, "");
        }
        let key = caches.cluster_key_of_infra(&infra);
        let cluster = key.as_ref().and_then(|key| caches.clusters.get(key));
        let orphans = key.as_ref().map(|key| self.orphans(key)).unwrap_or_default();
        let remains =
            Remains { infra: &infra, cluster: cluster.as_deref(), orphans, dependant: caches.dependant_of(&infra) };
        match plan::delete(remains, clock::now()) {
            Deletion::DeleteOrphans(Orphans { machines, vms }) => {
                for machine in machines {
                    confirm(self, &infra).await?;
                    caches.vsphere_machines.delete(&machine).await?;
                }
                for vm in vms {
                    confirm(self, &infra).await?;
                    caches.vms.delete(&vm).await?;
                }
                Ok(Outcome::Waiting)
            }
            Deletion::Wait(why, outcome) => {
                // Other machines may keep it for any length of time.
                let awaited = self.pursue_tombstones(pass, &mut memory.tombstones, false).await?;
                let also = if awaited.is_empty() {
                    String::new()
                } else {
                    format!(", and for the VMs of {}", awaited.join(", "))
                };
                pass.status.set(vcenter::DELETING, why + &also);
                Ok(outcome)
            }
            Deletion::Finish { delete_add_on_secrets } => {
                if let Some(dependant) = self.live_dependant(key.as_ref()).await? {
                    pass.status.set(vcenter::DELETING, format!("Waiting for {dependant} to be deleted"));
                    return Ok(Outcome::Retry);
                }
                let awaited = self.pursue_tombstones(pass, &mut memory.tombstones, true).await?;
                if !awaited.is_empty() {
                    let why = format!(
                        "Waiting for the VMs of deleted machines: {}. Remove the annotation {TOMBSTONES} to leave them",
                        awaited.join(", ")
                    );
                    pass.status.set(vcenter::DELETING, why);
                    return Ok(Outcome::Waiting);
                }
                confirm(self, &pass.object).await?;
                if let Some(problem) = self.delete_modules(pass).await? {
                    let why = format!(
                        "Cannot delete the cluster modules: {problem}. Empty spec.clusterModules to leave them"
                    );
                    pass.status.set(modules::DELETING, why);
                    return Ok(Outcome::Retry);
                }
                let waiting = self.remove_created(pass, &mut memory.clones).await?;
                if !waiting.is_empty() {
                    let why = format!(
                        "Waiting to remove {}. Remove the annotation {CREATED} to leave them",
                        waiting.join(", ")
                    );
                    pass.status.set(vcenter::DELETING, why);
                    return Ok(Outcome::Waiting);
                }
                // The steps above take time, in which a late request can still bring a VSphereVM.
                if caches.dependant_of(&infra).is_some() {
                    return Err(Error::Stale);
                }
                if let Some(key) = key.as_ref().filter(|_| delete_add_on_secrets) {
                    self.delete_add_on_secrets(key).await?;
                }
                if let Some(name) = identity_name(&infra, IdentityKind::Secret) {
                    let cluster = key.as_ref().map(|key| key.name.as_str());
                    self.ownership.release_secret(&infra.sibling(name), &*infra, cluster).await?;
                }
                tombstone::inherited(&infra).iter().for_each(|it| tombstone::log_abandoned(it, INHERITED));
                Ok(Outcome::Settled)
            }
        }
    }

    /// A machine that a late cache does not show yet would be left without an account.
    async fn live_dependant(&self, cluster: Option<&Key>) -> Result<Option<String>> {
        let Some(Key { namespace, name }) = cluster else { return Ok(None) };
        let machines = self.caches.vsphere_machines.list_labelled(namespace, label::CLUSTER_NAME, name).await?;
        if let Some(machine) = machines.iter().find(|it| self.caches.needs_account(it)) {
            return Ok(Some(format!("VSphereMachine {}", machine.key().name)));
        }
        let vms = self.caches.vms.list_labelled(namespace, label::CLUSTER_NAME, name).await?;
        Ok(vms.first().map(|vm| format!("VSphereVM {}", vm.key().name)))
    }

    fn orphans(&self, cluster: &Key) -> Orphans {
        let (caches, within) = (&self.caches, [cluster.namespace.as_str(), &cluster.name]);
        let mut machines = caches.vsphere_machines.find(&by_cluster(), &within);
        machines.retain(|it| {
            !it.is_terminating() && it.has_finalizer(finalizer::MACHINE) && caches.machine_of(it).is_none()
        });
        let mut vms = caches.vms.find(&by_cluster(), &within);
        vms.retain(|vm| {
            !vm.is_terminating()
                && vm.has_finalizer(finalizer::VM)
                && caches.vsphere_machine_of(vm).is_none()
                && !caches.machine_is_left_out(vm)
        });
        Orphans { machines, vms }
    }

    /// Returns what kept vCenter from doing it, if anything did.
    async fn delete_modules(&self, pass: &mut Pass<Self>) -> Result<Option<String>> {
        let infra = pass.object.clone();
        if infra.spec.cluster_modules.is_empty() {
            return Ok(None);
        }
        let session = match self.log_in(&infra).await {
            Ok(session) => session,
            Err(LoginError::Kube(error)) => return Err(error),
            Err(error) => return Ok(Some(error.to_string())),
        };
        match self.converge_modules(&session, pass, &Default::default()).await {
            Ok(()) => Ok(None),
            Err(VisitError::Kube(error)) => Err(error),
            Err(VisitError::Login(error)) => Ok(Some(error.to_string())),
            Err(VisitError::VCenter(error)) => {
                Ok(Some(self.logins.source(AccountOf::Cluster(Some(&infra))).explain(&error)))
            }
        }
    }

    /// A template cannot give a Secret an owner, so those that hold an add-on's password ask for this by a label.
    /// A login Secret with that label is left to its release, since other clusters may use it.
    async fn delete_add_on_secrets(&self, cluster: &Key) -> Result<()> {
        let secrets = &self.caches.cluster_secrets;
        for secret in secrets.find(&by_cluster(), &[&cluster.namespace, &cluster.name]) {
            let (identities, clusters) = self.caches.referrers(&secret.key());
            let is_login = !identities.is_empty() || !clusters.is_empty();
            if secret.label(label::DELETE_WITH_CLUSTER) == Some("true") && !secret.is_terminating() && !is_login {
                secrets.delete(&secret).await?;
            }
        }
        Ok(())
    }
}
