//! Which cluster module a VM belongs in. The VSphereCluster makes the modules, and each VSphereVM joins its own.
//!
//! Groups come from the Machines' labels and placement from the VSphereVMs, so no control plane kind is ever read.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use capv_api::names::{annotation, label};
use capv_api::{ClusterModule, VSphereCluster, VSphereVM};
use capv_runtime::signals::Signals;
use capv_runtime::{Key, Object};
use capv_vsphere::{Kind, MoRef, Session, Siblings};
use parking_lot::Mutex;
use tokio::time::Instant;

use crate::Context;
use crate::cache::Caches;
use crate::cache::indexes::by_cluster;
use crate::cache::zones::Zone;

/// The first major version of vCenter that has cluster modules.
pub const FIRST_VERSION: u32 = 7;
/// Every change to a VSphereVM wakes its cluster; vCenter is asked again only after this long.
const RECHECK: Duration = Duration::from_secs(20);

/// A control plane or a MachineDeployment.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Group {
    pub control_plane: bool,
    pub name: String,
}

impl Group {
    /// A group's first module has its name, as in CAPV. Further ones add `@` and their compute cluster.
    pub fn of_entry(entry: &ClusterModule) -> Self {
        let name = entry.target_object_name.split('@').next().unwrap_or_default();
        Self { control_plane: entry.control_plane, name: name.to_owned() }
    }
}

/// A group on one compute cluster. Each has a module.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Placement {
    pub group: Group,
    pub compute_cluster: MoRef,
}

impl Placement {
    /// Its entry of `spec.clusterModules`, given the compute cluster of each module that vCenter has.
    pub fn entry<'a>(
        &self,
        entries: &'a [ClusterModule],
        existing: &HashMap<String, MoRef>,
    ) -> Option<&'a ClusterModule> {
        entries.iter().find(|entry| {
            Group::of_entry(entry) == self.group && existing.get(&entry.module_uuid) == Some(&self.compute_cluster)
        })
    }
}

/// The modules that a cluster's objects call for.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Demand {
    /// Each needs a module.
    pub placements: BTreeSet<Placement>,
    /// These keep the modules that they have, even without a VM.
    pub groups: BTreeSet<Group>,
}

pub struct AntiAffinity {
    enabled: bool,
    caches: Arc<Caches>,
    signals: Signals,
    checked: Mutex<HashMap<Key, Check>>,
}

/// When a VSphereCluster's modules were last found in order, and for what.
struct Check {
    at: Instant,
    demand: Demand,
    entries: Vec<ClusterModule>,
}

/// The machines of the same control plane or MachineDeployment, with the hosts that they are known to be on.
pub fn siblings(caches: &Caches, vm: &VSphereVM) -> Siblings {
    let group_of = |vm: &VSphereVM| {
        let machine = caches.vsphere_machine_of(vm).and_then(|machine| caches.machine_of(&machine))?;
        let name = machine.label(label::CONTROL_PLANE).map(|_| "").or(machine.label(label::DEPLOYMENT_NAME))?;
        Some(format!("{}/{name}", machine.sibling(&machine.spec.cluster_name)))
    };
    let (Some(group), Some(cluster)) = (group_of(vm), caches.cluster_key_of_vm(vm)) else { return Siblings::default() };
    let mut others = caches.vms.find(&by_cluster(), &[&cluster.namespace, &cluster.name]);
    others.retain(|other| {
        other.key() != vm.key() && !other.is_terminating() && other.spec.clone.server == vm.spec.clone.server
    });
    let host_of = |other: &Arc<VSphereVM>| {
        let host = other.status.as_ref()?.host.clone()?;
        (group_of(other)? == group).then(|| (other.key().name, host))
    };
    Siblings { hosts: others.iter().filter_map(host_of).collect(), group }
}

fn topic(infra: &Key) -> (&'static str, &Key) {
    ("cluster modules", infra)
}

impl AntiAffinity {
    pub fn new(context: &Context) -> Self {
        Self {
            enabled: context.settings.anti_affinity,
            caches: context.caches.clone(),
            signals: context.signals.clone(),
            checked: Mutex::default(),
        }
    }

    pub fn applies_to(&self, infra: &VSphereCluster) -> bool {
        self.enabled
            && infra.spec.disable_cluster_module != Some(true)
            && infra.annotation(annotation::MANAGED_BY).is_none()
    }

    /// `None` if the VM gets no module.
    pub async fn placement(
        &self,
        session: &Session,
        infra: &VSphereCluster,
        vm: &VSphereVM,
    ) -> capv_vsphere::Result<Option<Placement>> {
        let (caches, spec) = (&self.caches, &vm.spec.clone);
        let Some(machine) = caches.vsphere_machine_of(vm).and_then(|machine| caches.machine_of(&machine)) else {
            return Ok(None);
        };
        let control_plane = machine.label(label::CONTROL_PLANE).is_some();
        let name = if control_plane {
            let cluster = caches.cluster_of_infra(infra);
            cluster.and_then(|cluster| Some(cluster.spec.control_plane_ref.as_ref()?.name.clone()))
        } else {
            machine.label(label::DEPLOYMENT_NAME).map(str::to_owned)
        };
        let usable =
            spec.server.as_ref() == Some(&infra.spec.server) && session.about().major_version() >= FIRST_VERSION;
        let Some(name) = name.filter(|_| usable) else { return Ok(None) };

        let zone = Zone::of(caches, &machine).ok().flatten();
        let in_zone = zone.and_then(|zone| zone.domain.spec.topology.compute_cluster.clone()).unwrap_or_default();
        let (datacenter, pool) =
            (spec.datacenter.as_deref().unwrap_or_default(), spec.resource_pool.as_deref().unwrap_or_default());
        let pool = session.lookup_in(Kind::ResourcePool, datacenter, pool, "resourcePool", &in_zone).await?;
        let compute_cluster = session.pool_owner(&pool).await?;
        // A standalone host has nowhere to spread VMs to.
        let can_spread = compute_cluster.kind == "ClusterComputeResource";
        Ok(can_spread.then_some(Placement { group: Group { control_plane, name }, compute_cluster }))
    }

    /// Whether the cluster's modules were found in order a moment ago. The pass is woken if that is put in doubt.
    pub fn was_just_checked(&self, infra: &VSphereCluster, demand: &Demand) -> bool {
        self.signals.depend_on(topic(&infra.key()));
        self.checked.lock().get(&infra.key()).is_some_and(|Check { at, demand: checked, entries }| {
            at.elapsed() < RECHECK && checked == demand && *entries == infra.spec.cluster_modules
        })
    }

    pub fn record_check(&self, infra: &VSphereCluster, demand: Demand) {
        self.checked
            .lock()
            .insert(infra.key(), Check { at: Instant::now(), demand, entries: infra.spec.cluster_modules.clone() });
    }

    /// Has the cluster look at its modules again, since a VM found none to join.
    pub fn request_check(&self, infra: &Key) {
        self.forget(infra);
        self.signals.notify(topic(infra));
    }

    pub fn forget(&self, infra: &Key) {
        self.checked.lock().remove(infra);
    }
}
