//! Backups, and the ways to restore one.

use std::sync::Arc;

use capv_api::names::annotation::STAMP;
use serde_json::json;

use super::clusterctl::{cluster_objects, pause};
use crate::api::Actor::Mover;
use crate::api::{Id, Kind, Store};
use crate::fixture::{CLUSTER, LOGIN, MANAGER_NAMESPACE, NAMESPACE, NEIGHBOUR};
use crate::network::bystander;
use crate::schedule::Owners;
use crate::trace;
use crate::violation::Circumstance;
use crate::world::World;

impl World {
    /// Leaves out what is being deleted, as Velero does.
    pub(super) fn back_up(&mut self) {
        let objects = cluster_objects(&self.site.api.lock()).into_iter().filter(|object| !object.is_terminating());
        self.backup = objects.map(Arc::unwrap_or_clone).collect();
        for object in &mut self.backup {
            bystander::forget(object);
            object.metadata.managed_fields.clear();
        }
    }

    pub(super) async fn restore(&mut self, owners: Owners, paused: bool, late: bool) {
        if owners == Owners::Kept {
            [NAMESPACE, NEIGHBOUR].iter().for_each(|it| trace::remark(it, Circumstance::StaleExportApplied));
        }
        self.common.ledger.lock().intent.forget_retained();
        let lost = self.site.api.clone();
        self.site.leader().inspect(|leader| leader.ended.cancel());
        self.site = if late { self.common.new_site_with_late_manager() } else { self.common.new_site() };
        self.remark_on_gaps(&lost.lock());

        let mut objects = self.backup.clone();
        fastrand::shuffle(&mut objects);
        for mut object in objects {
            if owners == Owners::Stripped {
                object.metadata.owner_references.clear();
            }
            if object.kind == Kind::Cluster {
                object.spec["paused"] = json!(paused);
            }
            pause().await;
            self.site.api.lock().add(Mover, object);
        }
    }

    /// Records what the backup lacks.
    fn remark_on_gaps(&self, lost: &Store) {
        let saved =
            |kind: Kind, name: &str| self.backup.iter().filter(move |it| it.kind == kind).find(|it| it.name() == name);
        let mut machines: Vec<_> = self.common.ledger.lock().existing().map(|vm| vm.machine.clone()).collect();
        machines.extend(lost.list(Kind::VSphereVM).iter().map(|vm| vm.name().to_owned()));
        machines.extend(self.common.vcenter.cloning());
        for machine in &machines {
            let is_stamped = |kind| saved(kind, machine).is_some_and(|it| it.annotation(STAMP).is_some());
            if !is_stamped(Kind::VSphereMachine) && !is_stamped(Kind::VSphereVM) {
                trace::remark(machine, Circumstance::BackupLacksVm);
            }
            if self.common.setup.style.pool && saved(Kind::IPAddress, &format!("{machine}-0-0")).is_none() {
                trace::remark(machine, Circumstance::RestoreLostAddress);
            }
        }
        let has = |kind, namespace, name| self.backup.iter().any(|it| it.id() == Id::new(kind, namespace, name));
        for namespace in [NAMESPACE, NEIGHBOUR] {
            let home = if self.common.setup.style.identity { MANAGER_NAMESPACE } else { namespace };
            if !has(Kind::VSphereCluster, namespace, CLUSTER) || !has(Kind::Secret, home, LOGIN) {
                trace::remark(namespace, Circumstance::AccountLost);
            }
        }
    }

    pub(super) fn reapply(&self) {
        trace::remark(NAMESPACE, Circumstance::StaleExportApplied);
        let mut store = self.site.api.lock();
        for saved in self.backup.iter().filter(|it| it.namespace() == NAMESPACE) {
            let owners = &saved.metadata.owner_references;
            store.edit(Mover, &saved.id(), |object| object.metadata.owner_references.clone_from(owners));
        }
    }
}
