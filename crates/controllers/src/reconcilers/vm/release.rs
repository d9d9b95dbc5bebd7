//! The two ends of a deletion in Kubernetes: whether it was meant, and letting the object go.

use std::time::Duration;

use capv_api::VSphereMachine;
use capv_api::names::{PROVIDER_ID_PREFIX, annotation};
use capv_runtime::Object;
use capv_runtime::client::Part;
use capv_runtime::reconcile::Outcome;
use serde_json::json;
use tokio::time::Instant;

use super::halt::Flow;
use super::migrate;
use super::plan::{Goal, Release};
use super::reconcile::VmReconcile;
use super::state::VmState;
use crate::metrics::Counted;
use crate::reconcilers::ip_claims;
use crate::reconcilers::shared::delete_policy::{DeletePolicy, delete_policy};
use crate::reconcilers::shared::hold::{self, Examined};
use crate::reconcilers::shared::tombstone::{self, Tombstone};
use crate::status::conditions::Conditions;
use crate::status::reasons::provisioned;

/// The chain of owners is read when a deletion is first seen, and again before a step if that is longer ago than this.
const OWNERS_STAY_FRESH: Duration = Duration::from_secs(10);

impl VmReconcile<'_> {
    /// Latches and shows the hold, if there is evidence for it.
    pub async fn check_intent(&mut self) -> Flow<()> {
        if !self.memory.is_migrated {
            let annotations = migrate::annotations(&self.pass.object);
            if !annotations.is_empty() {
                self.annotate(json!(annotations)).await?;
            }
            self.memory.is_migrated = true;
        }
        self.look_for_evidence(self.memory.owners_checked.is_none()).await?;
        if self.goal().is_held() {
            self.memory.held.get_or_insert_with(|| Counted::new(&self.vms.metrics.held_vms));
            self.pass.status.set(provisioned::DELETION_HELD, hold::message());
        } else {
            self.memory.held = None;
        }
        Ok(())
    }

    async fn look_for_evidence(&mut self, read_owners: bool) -> Flow<()> {
        let unexamined = Goal::Delete { policy: DeletePolicy::Unset, has_evidence: false };
        if self.goal() != unexamined || self.memory.state == VmState::Destroyed {
            return Ok(());
        }
        let evidence = if read_owners {
            let Examined { evidence, lost_owner } = self.family().examine(self.caches).await?;
            self.memory.lost_owner = lost_owner;
            evidence
        } else {
            self.family().noted_evidence(self.caches)
        };
        if let Some(evidence) = evidence {
            self.annotate(json!({annotation::DELETION_HELD: self.pass.object.metadata.uid})).await?;
            let message = format!("{evidence}. {}", hold::message());
            self.vms.events.warning(&*self.pass.object, provisioned::DELETION_HELD.name, &message);
        }
        if read_owners {
            self.memory.owners_checked = Some(Instant::now());
        }
        Ok(())
    }

    /// Checks with the API server that the deletion is still meant, and that nobody has asked to keep the VM.
    pub async fn confirm_destruction(&mut self) -> Flow<()> {
        let goal = self.goal();
        if let Some(machine) = &self.machine {
            self.machine = self.caches.vsphere_machines.live(&machine.key()).await?;
        }
        self.look_for_evidence(self.memory.owners_checked.is_none_or(|at| at.elapsed() > OWNERS_STAY_FRESH)).await?;
        let is_moved =
            self.machine.as_ref().is_some_and(|machine| machine.annotation(annotation::DELETE_FOR_MOVE).is_some());
        if is_moved || self.goal() != goal {
            return Err(capv_runtime::Error::Stale.into());
        }
        self.confirm().await
    }

    pub async fn release(&mut self, release: Release) -> Flow<Outcome> {
        let (object, ownership) = (self.pass.object.clone(), &self.vms.ownership);
        match &release {
            Release::Leave(_) => {
                self.hand_on_retain().await?;
                // An earlier pass may have left one, and then been interrupted.
                if let Some(infra) = &self.infra {
                    tombstone::remove(self.caches, infra, &self.identity().uid).await?;
                }
            }
            Release::Tombstone => {
                self.confirm_destruction().await?;
                let mut tombstone = Tombstone::new(&self.identity(), &object);
                tombstone.server = self.memory.new_server.clone().or(tombstone.server);
                tombstone::add(self.caches, self.infra.as_ref(), tombstone).await?;
                // An object that was never in charge may be a copy, and the Node its original's.
                if self.pass.status.vm_ref.is_some() {
                    self.delete_node().await?;
                }
            }
            Release::Gone => self.delete_node().await?,
        }
        if ip_claims::has_any(self.caches, &object) {
            if self.memory.state != VmState::Destroyed {
                self.confirm().await?;
            }
            match release {
                Release::Leave(_) => ip_claims::retain_all(ownership, &object).await?,
                Release::Gone | Release::Tombstone => ip_claims::release_all(ownership, &object).await?,
            }
        }
        match release {
            // The VSphereCluster names the VM once this object is gone.
            Release::Leave(why) => {
                let message = format!("The VM, if there is one, is left {why}");
                tracing::info!(vm = object.key().name, "{message}");
                self.vms.events.normal(&*object, "Retained", &message);
            }
            Release::Gone | Release::Tombstone => self.memory.cluster = None,
        }
        Ok(Outcome::Settled)
    }

    /// The machine would make another VSphereVM for the same VM, which must not be without the annotation.
    async fn hand_on_retain(&mut self) -> Flow<()> {
        let is_retained = delete_policy(None, Some(&self.pass.object)) == DeletePolicy::Retain;
        let Some(machine) = self.machine.as_ref().filter(|_| is_retained) else { return Ok(()) };
        let change = |current: &VSphereMachine| {
            let patch = json!({"metadata": {"annotations": { annotation::ON_DELETE: annotation::ON_DELETE_RETAIN }}});
            Ok((delete_policy(Some(current), None) != DeletePolicy::Retain).then_some(patch))
        };
        self.caches.vsphere_machines.edit(machine, Part::Main, change).await?;
        Ok(())
    }

    async fn delete_node(&mut self) -> Flow<()> {
        let cluster = self.cluster.as_ref().and_then(|key| self.caches.clusters.get(key));
        let Some(cluster) = cluster.filter(|cluster| !cluster.is_terminating()).map(|cluster| cluster.key()) else {
            return Ok(());
        };
        // An object that never had a VM has no Node, and one of its name is somebody else's.
        let Some(uuid) = self.identity().bios_uuid else { return Ok(()) };
        if self.vms.workloads.is_connecting(&cluster) {
            return Err(self.halt(
                provisioned::DELETING,
                "Connecting to the workload cluster, to delete the Node",
                Outcome::Waiting,
            ));
        }
        self.vms
            .workloads
            .delete_node(&cluster, &format!("{PROVIDER_ID_PREFIX}{uuid}"), &self.pass.object.key().name)
            .await;
        Ok(())
    }
}
