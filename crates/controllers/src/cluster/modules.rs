//! Anti-affinity: a cluster module for each group of machines on each compute cluster that the group has a VM on.
//!
//! Groups come from the Machines' labels and placement from the VSphereVMs, so no control plane kind is ever read.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use capv_api::names::{annotation, label};
use capv_api::{ClusterModule, VSphereCluster, VSphereVM};
use capv_runtime::client::Part;
use capv_runtime::reconcile::{Pass, confirm};
use capv_runtime::{Error, Key, Object, Result};
use capv_vsphere::{Kind, MoRef, Session};
use parking_lot::Mutex;
use serde_json::json;
use tokio::time::Instant;

use super::Clusters;
use crate::conditions::Conditions;
use crate::halt::{Flow, Halt, explain, is_connection};
use crate::machine::Zone;
use crate::reasons::modules::{ASPECT, FAILED, NO_VERSION, READY, TOO_OLD};
use crate::world::{DEPLOYMENT_NAME, DEPLOYMENTS_BY_CLUSTER, by_cluster};
use crate::{Hub, RESTORE_WINDOW};

const FIRST_VERSION: u32 = 7;
/// Every change to a VSphereVM wakes its cluster; vCenter is asked again only after this long.
const RECHECK: Duration = Duration::from_secs(20);

/// A control plane or a MachineDeployment.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Group {
    control_plane: bool,
    name: String,
}

impl Group {
    /// A group's first module has its name, as in CAPV. Further ones add `@` and their compute cluster.
    fn of_entry(entry: &ClusterModule) -> Self {
        let name = entry.target_object_name.split('@').next().unwrap_or_default();
        Self { control_plane: entry.control_plane, name: name.to_owned() }
    }
}

/// A group on a compute cluster.
pub type Seat = (Group, MoRef);

/// What each cluster was last found in order with.
#[derive(Default)]
pub struct Checks(Mutex<HashMap<Key, Check>>);

struct Check {
    at: Instant,
    inputs: (BTreeSet<Seat>, BTreeSet<Group>, Vec<ClusterModule>),
}

impl Checks {
    pub fn forget(&self, infra: &Key) {
        self.0.lock().remove(infra);
    }
}

fn topic(infra: &Key) -> (&'static str, &Key) {
    ("cluster modules", infra)
}

/// Has the cluster look at its modules again, since a VM could not use one.
pub fn doubt(hub: &Hub, infra: &Key) {
    hub.module_checks.forget(infra);
    hub.signals.notify(topic(infra));
}

pub fn are_wanted(hub: &Hub, infra: &VSphereCluster) -> bool {
    hub.settings.anti_affinity
        && infra.spec.disable_cluster_module != Some(true)
        && infra.annotation(annotation::MANAGED_BY).is_none()
}

/// Where the VM belongs; `None` if it gets no module.
pub async fn seat(
    hub: &Hub,
    session: &Session,
    infra: &VSphereCluster,
    vm: &VSphereVM,
) -> capv_vsphere::Result<Option<Seat>> {
    let spec = &vm.spec.clone;
    let Some(machine) = hub.world.vsphere_machine_of(vm).and_then(|machine| hub.world.machine_of(&machine)) else {
        return Ok(None);
    };
    let control_plane = machine.label(label::CONTROL_PLANE).is_some();
    let name = if control_plane {
        let cluster = hub.world.cluster_of_infra(infra);
        cluster.and_then(|cluster| Some(cluster.spec.control_plane_ref.as_ref()?.name.clone()))
    } else {
        machine.label(DEPLOYMENT_NAME).map(str::to_owned)
    };
    let usable = spec.server.as_ref() == Some(&infra.spec.server) && session.about().major_version() >= FIRST_VERSION;
    let Some(name) = name.filter(|_| usable) else { return Ok(None) };

    let zone = Zone::of(&hub.world, &machine).ok().flatten();
    let narrow = zone.and_then(|zone| zone.domain.spec.topology.compute_cluster.clone()).unwrap_or_default();
    let (datacenter, pool) =
        (spec.datacenter.as_deref().unwrap_or_default(), spec.resource_pool.as_deref().unwrap_or_default());
    let pool = session.lookup_in(Kind::ResourcePool, datacenter, pool, "resourcePool", &narrow).await?;
    let owner = session.pool_owner(&pool).await?;
    // A standalone host has nowhere to spread VMs to.
    Ok((owner.kind == "ClusterComputeResource").then_some((Group { control_plane, name }, owner)))
}

/// The entry for a seat, given the compute cluster of each module that vCenter has.
pub fn entry_for<'a>(
    entries: &'a [ClusterModule],
    existing: &HashMap<String, MoRef>,
    (group, at): &Seat,
) -> Option<&'a ClusterModule> {
    entries.iter().find(|entry| Group::of_entry(entry) == *group && existing.get(&entry.module_uuid) == Some(at))
}

/// Returns whether the modules stand in the way of nothing.
pub async fn reconcile(hub: &Arc<Hub>, session: &Session, pass: &mut Pass<Clusters>) -> Flow<bool> {
    let (version, wanted) = (session.about(), are_wanted(hub, &pass.object));
    if version.major_version() < 6 {
        pass.status.set(NO_VERSION, format!("vCenter gives its version as {:?}", version.version));
    } else if !wanted {
        pass.status.remove(&ASPECT);
    } else if version.major_version() < FIRST_VERSION {
        pass.status.set(TOO_OLD, format!("Cluster modules need vCenter {FIRST_VERSION}; this is {}", version.version));
    } else {
        match converge(hub, session, pass).await {
            Err(Halt::VCenter(error)) if !is_connection(&error) => {
                pass.status.set(FAILED, explain(&error));
                return Ok(false);
            }
            result => result?,
        }
        pass.status.set(READY, "");
        if pass.object.spec.cluster_modules.is_empty() {
            pass.status.remove_legacy(&ASPECT);
        }
    }
    Ok(true)
}

async fn converge(hub: &Arc<Hub>, session: &Session, pass: &mut Pass<Clusters>) -> Flow<()> {
    let (infra, key) = (pass.object.clone(), pass.object.key());
    hub.signals.depend_on(topic(&key));
    let Some(cluster) = hub.world.cluster_of_infra(&infra).filter(|cluster| !cluster.is_terminating()) else {
        return Ok(());
    };
    let within = [key.namespace.as_str(), cluster.metadata.name.as_deref().unwrap_or_default()];

    let mut seats = BTreeSet::new();
    for vm in hub.world.vms.find(&by_cluster(), &within).iter().filter(|vm| !vm.is_terminating()) {
        match seat(hub, session, &infra, vm).await {
            // A pool that does not resolve is that machine's problem, and its condition says so.
            Err(capv_vsphere::Error::Invalid { .. }) => {}
            seat => seats.extend(seat?),
        }
    }
    let deployments = hub.world.deployments.iter().flat_map(|cache| cache.find(&DEPLOYMENTS_BY_CLUSTER, &within));
    let workers =
        deployments.filter(|it| !it.is_terminating()).map(|it| Group { control_plane: false, name: it.key().name });
    let control_plane =
        cluster.spec.control_plane_ref.iter().map(|it| Group { control_plane: true, name: it.name.clone() });
    let mut groups: BTreeSet<Group> =
        workers.chain(control_plane).chain(seats.iter().map(|(group, _)| group.clone())).collect();
    // A restore may not have brought a group back yet.
    if let Some(wait) = infra.younger_than(RESTORE_WINDOW).filter(|_| infra.metadata.generation == Some(1)) {
        groups.extend(infra.spec.cluster_modules.iter().map(Group::of_entry));
        pass.again_in = Some(wait).filter(|_| !infra.spec.cluster_modules.is_empty());
    }

    let inputs = (seats, groups, infra.spec.cluster_modules.clone());
    let checked = hub
        .module_checks
        .0
        .lock()
        .get(&key)
        .is_some_and(|check| check.at.elapsed() < RECHECK && check.inputs == inputs);
    if checked || (inputs.0.is_empty() && inputs.2.is_empty()) {
        return Ok(());
    }
    let (seats, groups, mut entries) = inputs;
    let mut existing = session.modules().await?;
    for entry in entries.clone() {
        let exists = existing.contains_key(&entry.module_uuid);
        if exists && groups.contains(&Group::of_entry(&entry)) {
            continue;
        }
        if exists {
            confirm(&Clusters(hub.clone()), &pass.object).await?;
            session.delete_module(&entry.module_uuid).await?;
        }
        entries.retain(|other| *other != entry);
    }
    for seat @ (group, at) in &seats {
        if entry_for(&entries, &existing, seat).is_none() {
            let first = !entries
                .iter()
                .any(|it| it.control_plane == group.control_plane && it.target_object_name == group.name);
            let target_object_name = if first { group.name.clone() } else { format!("{}@{}", group.name, at.id) };
            let module_uuid = session.create_module(at).await?;
            existing.insert(module_uuid.clone(), at.clone());
            entries.push(ClusterModule {
                control_plane: group.control_plane,
                target_object_name,
                module_uuid: module_uuid.clone(),
            });
            // A module has no name, so one that is not written down can never be found again.
            match store(hub, &pass.object, entries.clone()).await {
                Ok(stored) => pass.object = stored,
                // Should the write land after all, its entry is replaced like any whose module is gone.
                Err(error) => {
                    session.delete_module(&module_uuid).await?;
                    return Err(error.into());
                }
            }
        }
    }
    pass.object = store(hub, &pass.object, entries.clone()).await?;
    hub.module_checks.0.lock().insert(key, Check { at: Instant::now(), inputs: (seats, groups, entries) });
    Ok(())
}

/// Replaces `spec.clusterModules`, unless someone else has changed it since `infra`.
pub async fn store(hub: &Hub, infra: &Arc<VSphereCluster>, entries: Vec<ClusterModule>) -> Result<Arc<VSphereCluster>> {
    let change = |current: &VSphereCluster| {
        if current.spec.cluster_modules != infra.spec.cluster_modules {
            return Err(Error::Stale);
        }
        let list = Some(&entries).filter(|entries| !entries.is_empty());
        Ok((current.spec.cluster_modules != entries).then(|| json!({"spec": {"clusterModules": list}})))
    };
    hub.world.vsphere_clusters.edit(infra, Part::Main, change).await
}

pub async fn delete_all(session: &Session, infra: &VSphereCluster) -> Flow<()> {
    for entry in &infra.spec.cluster_modules {
        session.delete_module(&entry.module_uuid).await?;
    }
    Ok(())
}
