//! What must be in place before a VM is started: its addresses, storage policy, VM group and cluster module.

use std::net::IpAddr;

use capv_runtime::Object;
use capv_runtime::reconcile::Outcome;
use capv_vsphere::{Action, Kind, Session, Vm};

use super::addresses::{Conflict, Start};
use super::halt::Flow;
use super::reconcile::VmReconcile;
use crate::reconcilers::shared::phases::Phase;
use crate::status::reasons::provisioned;

impl VmReconcile<'_> {
    /// Whatever decides where the VM runs comes first.
    pub async fn power_on(&mut self, session: &Session, vm: &Vm, pool_addresses: &[IpAddr]) -> Flow<Outcome> {
        self.reserve(session, provisioned::POWERING_ON)?;
        let placed = async {
            self.check_addresses(session, vm, pool_addresses).await?;
            self.place(session, vm).await
        };
        let placed = placed.await;
        match placed.inspect_err(|_| session.unreserve(&self.user))? {
            Some(action) => self.start(session, action, provisioned::CLONING, "Applying the storage policy").await,
            None => {
                self.failure = provisioned::POWER_ON_FAILED;
                let action = Action::PowerOn(vm.moref.clone());
                let outcome = self.start(session, action, provisioned::POWERING_ON, "Powering on").await?;
                self.vms.phases.end(&self.pass.object.key(), Phase::Address);
                if self.has_run() {
                    self.warn("PoweredOnAgain", &format!("VM {} was found off, and is being powered on", vm.name));
                }
                Ok(outcome)
            }
        }
    }

    async fn check_addresses(&mut self, session: &Session, vm: &Vm, addresses: &[IpAddr]) -> Flow<()> {
        let guests_lack_tools = self.lacks_guest_tools();
        let start = Start { object: &self.pass.object, session, vm, addresses, guests_lack_tools };
        let Some(Conflict { address, holder }) = self.vms.known_vms.claim(&start, &self.vms.surveys).await? else {
            return Ok(());
        };
        let why = format!(
            "The pool gave this machine {address}, which {holder} still has on the same network. This VM stays off until \
             that one is stopped or has another address"
        );
        Err(self.halt(provisioned::ADDRESS_IN_USE, why, Outcome::Retry))
    }

    /// Returns the task that is still needed, if any.
    async fn place(&mut self, session: &Session, vm: &Vm) -> Flow<Option<Action>> {
        if let Some(policy) = self.pass.object.spec.clone.storage_policy_name.clone()
            && !self.memory.tasks.applied_policy
        {
            let disks = session.disks_without_policy(vm, &policy).await?;
            if !disks.is_empty() {
                return Ok(Some(Action::ApplyStoragePolicy { vm: vm.moref.clone(), policy, disks }));
            }
        }
        if let Some(zone) = self.zone()?
            && let topology = &zone.domain.spec.topology
            && let (Some(hosts), Some(cluster)) = (&topology.hosts, &topology.compute_cluster)
        {
            let cluster =
                session.lookup(Kind::ComputeCluster, &topology.datacenter, cluster, "topology.computeCluster").await?;
            session.join_vm_group(&cluster, &hosts.vm_group_name, &vm.moref).await?;
        }
        if !self.join_module(session, vm).await? {
            let why = "Waiting for a cluster module; see the VSphereCluster's ClusterModulesReady condition";
            return Err(self.halt(provisioned::POWERING_ON, why, Outcome::Waiting));
        }
        // A VM that has run before may be off because its cluster is being moved or worked on.
        if !self.memory.is_fresh_clone {
            self.confirm().await?;
        }
        Ok(None)
    }

    /// Returns false while the VM should be in a module that the cluster has yet to make.
    pub async fn join_module(&mut self, session: &Session, vm: &Vm) -> Flow<bool> {
        let Some(infra) = self.infra.clone().filter(|infra| self.vms.anti_affinity.applies_to(infra)) else {
            return Ok(true);
        };
        let entries = &infra.spec.cluster_modules;
        if entries.iter().any(|entry| Some(&entry.module_uuid) == self.pass.status.module_uuid.as_ref()) {
            return Ok(true);
        }
        self.pass.status.module_uuid = None;
        let Some(placement) = self.vms.anti_affinity.placement(session, &infra, &self.pass.object).await? else {
            return Ok(true);
        };
        let Some(entry) = placement.entry(entries, &session.modules().await?) else {
            self.vms.anti_affinity.request_check(&infra.key());
            return Ok(false);
        };
        let log = self.logged(session, "join-module", Some(&vm.moref), "the VM is to run apart from its siblings");
        log.answered(session.add_to_module(&entry.module_uuid, &vm.moref).await)?;
        self.pass.status.module_uuid = Some(entry.module_uuid.clone());
        Ok(true)
    }
}
