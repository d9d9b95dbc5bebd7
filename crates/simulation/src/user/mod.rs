//! Carries out the steps of a schedule.

mod backup;
mod clusterctl;
mod copies;

use std::sync::Arc;
use std::time::Duration;

use capv_api::names::annotation::{ON_DELETE, ON_DELETE_RETAIN};
use serde_json::json;
use tokio::time::Instant;

use crate::api::Actor::User;
use crate::api::{Actor, Cascade, Kind, Object};
use crate::fixture::{self, CLUSTER, LOGIN, NAMESPACE, NEIGHBOUR, NEIGHBOUR_MACHINE, OTHER_SERVER, SERVER, SET};
use crate::schedule::{Damage, Neighbour, Step, Which};
use crate::trace::note;
use crate::vcenter;
use crate::world::World;

impl World {
    /// Creates the clusters, which have no machines of the user's yet.
    pub fn begin(&self) {
        let (setup, style) = (self.common.setup, self.common.setup.style);
        self.apply([style.shared_account(), style.cluster(NAMESPACE, SERVER)].concat());
        match setup.neighbour {
            Neighbour::Absent => {}
            Neighbour::Prying => self.apply(style.cluster(NEIGHBOUR, OTHER_SERVER)),
            Neighbour::Running => {
                self.apply(style.cluster(NEIGHBOUR, SERVER));
                self.apply(style.machine(NEIGHBOUR_MACHINE, &vcenter::place()));
            }
        }
    }

    pub async fn take(&mut self, step: &Step) {
        note!("STEP", "{step:?}");
        let (style, vcenter) = (self.common.setup.style, self.common.vcenter.clone());
        match step {
            Step::Add { name } if self.has_cluster() => self.apply(style.machine(name, &vcenter::place())),
            Step::Scale { replicas } if self.has_cluster() => self.scale(*replicas),
            Step::Add { .. } | Step::Scale { .. } => {}
            Step::Delete { kind, name, cascade } => self.delete(*kind, name, *cascade),
            Step::Pause => self.set_paused(User, true),
            Step::Unpause => self.set_paused(User, false),
            Step::Damage { kind, name, how } => self.edit(*kind, name, |object| damage(object, *how)),
            Step::Retire { name } => self.retire(name),
            Step::Move => self.move_cluster().await,
            Step::Backup => self.back_up(),
            Step::Restore { owners, paused, late } => self.restore(*owners, *paused, *late).await,
            Step::Reapply => self.reapply(),
            Step::Drill { seconds } => self.drill(Duration::from_secs(*seconds)).await,
            Step::Copy { name, with_provider_id } => self.copy_manifest(name, *with_provider_id),

            Step::PowerOffVm { name } => self.with_vm(name, |vm| vcenter.power_off(vm)),
            Step::DestroyVm { name } => self.with_vm(name, |vm| vcenter.destroy(vm)),
            Step::RenameVm { name } => self.with_vm(name, |vm| vcenter.rename(vm)),
            Step::AttachDisk { name } => self.with_vm(name, |vm| vcenter.attach_disk(vm)),
            Step::HideVm { name, seconds } => self.with_vm(name, |vm| vcenter.hide(vm, Duration::from_secs(*seconds))),

            Step::Crash => self.site.leader().iter().for_each(|it| it.ended.cancel()),
            Step::Restart => self.site.leader().iter().for_each(|it| it.stop.cancel()),
            Step::Isolate { seconds } => {
                self.site.leader().iter().for_each(|it| it.isolate(Duration::from_secs(*seconds)))
            }
            Step::BreakWatches { compact } => self.break_watches(*compact),
            Step::HoldWatch { kind, seconds } => {
                self.site.api.lock().watches.held_until.insert(*kind, Instant::now() + Duration::from_secs(*seconds));
            }
            Step::LapseSessions => vcenter.lapse_sessions(),
            Step::RestartVcenter { seconds } => vcenter.restart(Duration::from_secs(*seconds)),
        }
    }

    fn apply(&self, objects: impl IntoIterator<Item = Object>) {
        for object in objects {
            self.site.api.lock().add(User, object);
        }
    }

    fn has_cluster(&self) -> bool {
        self.site.api.lock().living(&fixture::id(Kind::Cluster, CLUSTER)).is_some()
    }

    fn scale(&self, replicas: u64) {
        let set = self.common.setup.style.machine_set(&vcenter::place());
        let (id, mut store) = (set.id(), self.site.api.lock());
        if !store.has(&id) {
            store.add(User, set);
        }
        store.edit(User, &fixture::id(Kind::MachineSet, SET), |set| set.spec["replicas"] = json!(replicas));
    }

    /// The only Secret that the user meddles with is the one that the provider looks after.
    fn find(&self, kind: Kind, which: &Which) -> Option<Arc<Object>> {
        let store = self.site.api.lock();
        match kind {
            Kind::Namespace => store.get(&fixture::id(kind, NAMESPACE)),
            Kind::Secret => store.get(&fixture::id(kind, LOGIN)),
            _ => which.among(store.list_in(kind, NAMESPACE), |object| object.name()),
        }
    }

    fn edit(&self, kind: Kind, which: &Which, change: impl FnOnce(&mut Object)) {
        if let Some(object) = self.find(kind, which) {
            self.site.api.lock().edit(User, &object.id(), change);
        }
    }

    fn delete(&self, kind: Kind, which: &Which, cascade: Cascade) {
        let cascade = if kind == Kind::Namespace { Cascade::Background } else { cascade };
        if let Some(object) = self.find(kind, which) {
            self.site.api.lock().delete(User, &object.id(), cascade);
        }
    }

    fn set_paused(&self, by: Actor, paused: bool) {
        let mut store = self.site.api.lock();
        for cluster in store.list(Kind::Cluster).iter().filter(|cluster| cluster.is_paused() != paused) {
            store.edit(by, &cluster.id(), |cluster| cluster.spec["paused"] = json!(paused));
        }
    }

    fn retire(&self, which: &Which) {
        let Some(machine) = self.find(Kind::VSphereMachine, which) else { return };
        let mut store = self.site.api.lock();
        store.edit(User, &machine.id(), |machine| machine.annotate(ON_DELETE, ON_DELETE_RETAIN));
        store.delete(User, &machine.sibling(Kind::Machine, machine.name()), Cascade::Background);
    }

    fn with_vm(&self, which: &Which, act: impl FnOnce(&str)) {
        let mut vms: Vec<_> = self.common.ledger.lock().existing().cloned().collect();
        vms.retain(|vm| !vm.is_hidden && vm.machine != NEIGHBOUR_MACHINE);
        which.among(vms, |vm| &vm.machine).inspect(|vm| act(&vm.id));
    }

    fn break_watches(&self, compact: bool) {
        for api in self.common.workloads.values().chain([&self.site.api]) {
            let mut store = api.lock();
            store.watches.disconnect();
            if compact {
                let version = store.version();
                store.watches.compact(version);
            }
        }
    }
}

fn damage(object: &mut Object, how: Damage) {
    let metadata = &mut object.metadata;
    match how {
        Damage::DropOwners => metadata.owner_references.clear(),
        Damage::DropFinalizers => metadata.finalizers.clear(),
        Damage::OldApiVersion => {
            for owner in &mut metadata.owner_references {
                owner.api_version = owner.api_version.replace("v1beta2", "v1beta1");
            }
        }
    }
}
