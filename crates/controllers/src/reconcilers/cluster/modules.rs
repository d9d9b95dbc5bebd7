//! Anti-affinity: keeps a cluster module for each group of machines on each compute cluster that it has a VM on.

use std::collections::BTreeSet;
use std::sync::Arc;

use capv_api::capi::Cluster;
use capv_api::{ClusterModule, VSphereCluster, VSphereVM};
use capv_runtime::client::Part;
use capv_runtime::reconcile::{Pass, confirm};
use capv_runtime::{Error, Object, Result, clock};
use capv_vsphere::{MoRef, Session};
use serde_json::json;

use super::Clusters;
use super::error::VisitError;
use super::module_plan::{self, Evidence, Fate, Listing};
use crate::access::explain;
use crate::cache::indexes::{DEPLOYMENTS_BY_CLUSTER, by_cluster};
use crate::cache::relatives::RESTORE_WINDOW;
use crate::reconcilers::shared::anti_affinity::{Demand, FIRST_VERSION, Group};
use crate::status::conditions::Conditions;
use crate::status::reasons::modules::{FAILED, NO_VERSION, NOT_ENFORCED, READY, TOO_OLD, TYPE};

impl Clusters {
    /// Returns whether the modules stand in the way of nothing. A lost connection is returned as an error.
    pub(super) async fn reconcile_modules(&self, session: &Session, pass: &mut Pass<Self>) -> Result<bool, VisitError> {
        let about = session.about();
        if about.major_version() < 6 {
            pass.status.set(NO_VERSION, format!("vCenter gives its version as {:?}", about.version));
        } else if !self.anti_affinity.applies_to(&pass.object) {
            pass.status.remove(&TYPE);
        } else if about.major_version() < FIRST_VERSION {
            pass.status
                .set(TOO_OLD, format!("Cluster modules need vCenter {FIRST_VERSION}; this is {}", about.version));
        } else {
            let unenforced = match self.check_modules(session, pass).await {
                Err(VisitError::VCenter(error)) if !error.is_connection() => {
                    pass.status.set(FAILED, explain(&error));
                    return Ok(false);
                }
                result => result?,
            };
            if unenforced.is_empty() {
                pass.status.set(READY, "");
            } else {
                let why = "New VMs are put on different hosts there, and nothing keeps them apart afterwards";
                pass.status.set(NOT_ENFORCED, format!("DRS is off or manual on {}. {why}", unenforced.join(", ")));
            }
            if pass.object.spec.cluster_modules.is_empty() {
                pass.status.remove_legacy(&TYPE);
            }
        }
        Ok(true)
    }

    /// Returns the compute clusters on which a module has no effect.
    async fn check_modules(&self, session: &Session, pass: &mut Pass<Self>) -> Result<Vec<String>, VisitError> {
        let infra = pass.object.clone();
        let Some(cluster) = self.caches.cluster_of_infra(&infra).filter(|cluster| !cluster.is_terminating()) else {
            return Ok(Vec::new());
        };
        let (mut demand, entries) = (self.demand(session, &infra, &cluster).await?, &infra.spec.cluster_modules);
        // A restore may not have brought a group back yet.
        if let Some(wait) =
            infra.younger_than(RESTORE_WINDOW, clock::now()).filter(|_| infra.metadata.generation == Some(1))
        {
            demand.groups.extend(entries.iter().map(Group::of_entry));
            if !entries.is_empty() {
                pass.wake_within(wait);
            }
        }
        let mut unenforced = Vec::new();
        for compute_cluster in demand.placements.iter().map(|it| &it.compute_cluster).collect::<BTreeSet<_>>() {
            if session.lacks_drs(compute_cluster).await? {
                unenforced.push(session.name_of(compute_cluster).await?);
            }
        }
        if self.anti_affinity.was_just_checked(&infra, &demand) || (demand.placements.is_empty() && entries.is_empty())
        {
            return Ok(unenforced);
        }
        self.converge_modules(session, pass, &demand).await?;
        self.anti_affinity.record_check(&pass.object, demand);
        Ok(unenforced)
    }

    pub(super) fn vms(&self, infra: &VSphereCluster) -> Vec<Arc<VSphereVM>> {
        let cluster = self.caches.cluster_key_of_infra(infra);
        cluster.map(|key| self.caches.vms.find(&by_cluster(), &[&key.namespace, &key.name])).unwrap_or_default()
    }

    async fn demand(
        &self,
        session: &Session,
        infra: &VSphereCluster,
        cluster: &Cluster,
    ) -> capv_vsphere::Result<Demand> {
        let mut demand = Demand::default();
        for vm in self.vms(infra).iter().filter(|vm| !vm.is_terminating()) {
            match self.anti_affinity.placement(session, infra, vm).await {
                // A pool that does not resolve is that machine's problem, and its condition says so.
                Err(capv_vsphere::Error::Invalid { .. }) => {}
                placement => demand.placements.extend(placement?),
            }
        }
        let key = cluster.key();
        let deployments = self
            .caches
            .deployments
            .iter()
            .flat_map(|it| it.find(&DEPLOYMENTS_BY_CLUSTER, &[&key.namespace, &key.name]));
        let workers =
            deployments.filter(|it| !it.is_terminating()).map(|it| Group { control_plane: false, name: it.key().name });
        let control_plane =
            cluster.spec.control_plane_ref.iter().map(|it| Group { control_plane: true, name: it.name.clone() });
        demand.groups =
            workers.chain(control_plane).chain(demand.placements.iter().map(|it| it.group.clone())).collect();
        Ok(demand)
    }

    /// Makes vCenter's modules and `spec.clusterModules` meet the demand.
    pub(super) async fn converge_modules(
        &self,
        session: &Session,
        pass: &mut Pass<Self>,
        demand: &Demand,
    ) -> Result<(), VisitError> {
        let (infra, mut existing) = (pass.object.clone(), session.modules().await?);
        let mut entries = Vec::new();
        for entry in &infra.spec.cluster_modules {
            let (id, is_needed) = (&entry.module_uuid, module_plan::is_needed(entry, demand));
            let evidence =
                if existing.contains_key(id) { self.evidence(session, &infra, id, is_needed).await? } else { None };
            match module_plan::fate(is_needed, evidence) {
                Fate::Keep => entries.push(entry.clone()),
                Fate::Forget => {}
                Fate::Delete => {
                    confirm(self, &infra).await?;
                    session.delete_module(id).await?;
                    existing.remove(id);
                }
            }
        }
        while let Some((placement, target_object_name)) = module_plan::next_to_create(demand, &entries, &existing) {
            let id = session.create_module(&placement.compute_cluster).await?;
            existing.insert(id.clone(), placement.compute_cluster.clone());
            entries.push(ClusterModule {
                control_plane: placement.group.control_plane,
                target_object_name,
                module_uuid: id.clone(),
            });
            // A module has no name, so one that is not written down can never be found again.
            if let Err(error) = self.store_modules(pass, &entries).await {
                // Should the write land after all, its entry is replaced like any whose module is gone.
                session.delete_module(&id).await?;
                return Err(error.into());
            }
        }
        Ok(self.store_modules(pass, &entries).await?)
    }

    /// A module that is needed and that nobody else lists costs no call.
    async fn evidence(
        &self,
        session: &Session,
        infra: &VSphereCluster,
        id: &str,
        is_needed: bool,
    ) -> Result<Option<Evidence>, VisitError> {
        let clusters = &self.caches.vsphere_clusters;
        let clusters = if is_needed { clusters.all() } else { self.caches.everywhere(clusters).await? };
        let age = |it: &VSphereCluster| (it.metadata.creation_timestamp.clone(), it.key());
        let others = clusters.iter().filter(|other| {
            other.key() != infra.key()
                && other.spec.cluster_modules.iter().any(|it| it.module_uuid.eq_ignore_ascii_case(id))
        });
        let other_listing = others
            .map(|other| age(other))
            .min()
            .map(|oldest| if oldest < age(infra) { Listing::Older } else { Listing::Younger });
        if is_needed && other_listing.is_none() {
            return Ok(Some(Evidence::default()));
        }
        let Some(members) = session.module_members(id).await? else { return Ok(None) };
        let ours: Vec<MoRef> =
            self.vms(infra).iter().filter_map(|vm| vm.status.as_ref()?.vm_ref.as_ref()?.parse().ok()).collect();
        Ok(Some(Evidence {
            other_listing,
            has_our_vms: members.iter().any(|member| ours.contains(member)),
            has_other_vms: members.iter().any(|member| !ours.contains(member)),
        }))
    }

    /// Replaces `spec.clusterModules`, unless someone else has changed it during the pass.
    async fn store_modules(&self, pass: &mut Pass<Self>, entries: &[ClusterModule]) -> Result<()> {
        let infra = pass.object.clone();
        let change = |current: &VSphereCluster| {
            if current.spec.cluster_modules != infra.spec.cluster_modules {
                return Err(Error::Stale);
            }
            let list = Some(entries).filter(|entries| !entries.is_empty());
            Ok((current.spec.cluster_modules != entries).then(|| json!({"spec": {"clusterModules": list}})))
        };
        pass.object = self.caches.vsphere_clusters.edit(&infra, Part::Main, change).await?;
        Ok(())
    }
}
