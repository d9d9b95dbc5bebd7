//! Cluster API's Cluster and Machine controllers, as far as they touch an infrastructure provider.

use std::collections::BTreeSet;
use std::sync::Arc;

use capv_api::names::label;
use serde_json::json;

use super::machine_set::{self, MACHINE_FINALIZER, SET_NAME};
use crate::api::Actor::ClusterApi;
use crate::api::{Cascade, Kind, Object, Owner, Store, Workloads, text};

const CLUSTER_FINALIZER: &str = "cluster.cluster.x-k8s.io";

pub struct Core {
    workloads: Workloads,
    /// The UIDs of the infrastructure objects that have been given their owner. The real controllers are not woken by
    /// an object that has lost it, so putting it back is left to the provider.
    adopted: BTreeSet<String>,
}

impl Core {
    pub fn new(workloads: Workloads) -> Self {
        Self { workloads, adopted: BTreeSet::new() }
    }

    pub fn reconcile(&mut self, store: &mut Store, object: &Object) {
        let (cluster, finalizer) = match object.kind {
            Kind::Cluster => (object.name(), CLUSTER_FINALIZER),
            Kind::MachineSet => (text(&object.spec["clusterName"]), machine_set::SET_FINALIZER),
            Kind::Machine => (text(&object.spec["clusterName"]), MACHINE_FINALIZER),
            _ => return,
        };
        let Some(cluster) = store.get(&object.sibling(Kind::Cluster, cluster)) else { return };
        // The finalizer is added even under a pause.
        if !object.has_finalizer(finalizer) && !object.is_terminating() {
            return store.edit(ClusterApi, &object.id(), |object| object.add_finalizer(finalizer));
        }
        if cluster.is_paused() {
            return;
        }
        let is_loose = object.kind != Kind::Cluster && object.label(SET_NAME).is_none();
        if is_loose && object.owner(Kind::Cluster).is_none() {
            store.edit(ClusterApi, &object.id(), |object| object.set_owner(cluster.as_owner()));
        }
        match object.kind {
            Kind::Cluster => self.cluster(store, object),
            Kind::MachineSet => machine_set::reconcile(store, object),
            _ => self.machine(store, object, &cluster),
        }
    }

    fn cluster(&mut self, store: &mut Store, cluster: &Object) {
        let infra = self.adopt(store, cluster, Kind::VSphereCluster, cluster.name());
        if !cluster.is_terminating() {
            if infra.is_some_and(|infra| is_provisioned(&infra)) && cluster.status.is_null() {
                let status = json!({"initialization": {"infrastructureProvisioned": true}});
                store.edit(ClusterApi, &cluster.id(), |cluster| cluster.status = status);
            }
            return;
        }
        let mut descendants = [store.list(Kind::MachineSet), store.list(Kind::Machine)].concat();
        descendants.retain(|it| it.sibling(Kind::Cluster, text(&it.spec["clusterName"])) == cluster.id());
        for child in descendants.iter().filter(|it| it.owner(Kind::Cluster).is_some()) {
            delete(store, child);
        }
        match infra {
            _ if !descendants.is_empty() => {}
            Some(infra) => delete(store, &infra),
            None => store.edit(ClusterApi, &cluster.id(), |cluster| cluster.remove_finalizer(CLUSTER_FINALIZER)),
        }
    }

    fn machine(&mut self, store: &mut Store, machine: &Object, cluster: &Object) {
        // Every pass fails for a Machine whose MachineSet is gone, so such a Machine is never deleted.
        if machine.owner(Kind::MachineSet).is_some_and(|set| store.get(&machine.sibling(set.kind, &set.name)).is_none())
        {
            return;
        }
        let workload = self.workloads[machine.namespace()].clone();
        match self.adopt(store, machine, Kind::VSphereMachine, cluster.name()) {
            Some(infra) if machine.is_terminating() => delete(store, &infra),
            Some(infra) if is_provisioned(&infra) && machine.status["nodeRef"].is_null() => {
                let provider_id = &infra.spec["providerID"];
                let nodes = workload.lock().list(Kind::Node);
                let node = nodes.iter().find(|node| node.spec["providerID"] == *provider_id);
                store.edit(ClusterApi, &machine.id(), |machine| {
                    machine.spec["providerID"] = provider_id.clone();
                    machine.status = node.map(|node| json!({"nodeRef": {"name": node.name()}})).unwrap_or_default();
                });
            }
            None if machine.is_terminating() => {
                if let Some(node) =
                    machine.status["nodeRef"]["name"].as_str().filter(|_| keeps_control_plane(store, cluster))
                {
                    workload.lock().delete(ClusterApi, &machine.sibling(Kind::Node, node), Cascade::Background);
                }
                store.edit(ClusterApi, &machine.id(), |machine| machine.remove_finalizer(MACHINE_FINALIZER));
            }
            _ => {}
        }
    }

    /// Gives the object in `spec.infrastructureRef` its owner and its label, and returns it.
    fn adopt(&mut self, store: &mut Store, owner: &Object, kind: Kind, cluster: &str) -> Option<Arc<Object>> {
        let id = owner.sibling(kind, text(&owner.spec["infrastructureRef"]["name"]));
        let infra = store.get(&id)?;
        // This stands in for the resync, which is all that helps an object that the provider has never taken on.
        let is_untouched = infra.metadata.finalizers.is_empty() && infra.status.is_null();
        if self.adopted.insert(infra.metadata.uid.clone()) || is_untouched {
            let reference: Owner = if owner.kind == Kind::Machine { owner.as_controller() } else { owner.as_owner() };
            store.edit(ClusterApi, &id, |infra| {
                infra.metadata.owner_references.retain(|it| it.kind != Kind::MachineSet);
                infra.set_owner(reference);
                infra.metadata.labels.insert(label::CLUSTER_NAME.to_owned(), cluster.to_owned());
            });
        }
        Some(infra)
    }
}

/// A Node is deleted only from a cluster that will still be there to answer.
fn keeps_control_plane(store: &Store, cluster: &Object) -> bool {
    let stays = |machine: &Arc<Object>| !machine.is_terminating() && machine.label(label::CONTROL_PLANE).is_some();
    !cluster.is_terminating() && store.list_in(Kind::Machine, cluster.namespace()).iter().any(stays)
}

fn is_provisioned(infra: &Object) -> bool {
    infra.status["initialization"]["provisioned"] == true
}

fn delete(store: &mut Store, object: &Object) {
    if !object.is_terminating() {
        store.delete(ClusterApi, &object.id(), Cascade::Background);
    }
}
