//! Whether an object is ours to work on now: the watch filter, `managed-by`, and pausing.

use capv_api::capi::{Cluster, IPAddressClaim};
use capv_api::names::{annotation, label};
use capv_api::{HasConditions, VSphereCluster, VSphereMachine, VSphereMachineTemplate, VSphereVM};
use capv_runtime::ownership::{is_to, references};
use capv_runtime::reconcile::Gate;
use capv_runtime::{Key, Object, Result};

use kube::core::object::HasStatus;

use super::Caches;
use crate::status::conditions::{PAUSED, is_true};

impl Caches {
    fn is_selected(&self, object: &impl Object) -> bool {
        self.watch_filter.as_deref().is_none_or(|value| object.label(label::WATCH_FILTER) == Some(value))
    }

    /// Goes by the object's own label and annotation, and not by any Cluster.
    pub fn own_gate(&self, object: &impl Object) -> Gate {
        if self.is_selected(object) { self.pause(object, None) } else { Gate::Ignored }
    }

    pub fn cluster_gate(&self, infra: &VSphereCluster) -> Gate {
        if !self.is_selected(infra) || infra.annotation(annotation::MANAGED_BY).is_some() {
            return Gate::Ignored;
        }
        self.lasting_pause(infra, self.cluster_key_of_infra(infra), || self.dependant_of(infra).is_none())
    }

    pub fn machine_gate(&self, machine: &VSphereMachine) -> Gate {
        if !self.is_selected(machine) {
            return Gate::Ignored;
        }
        let is_decided = || {
            machine.annotation(annotation::ON_DELETE).is_some()
                || self.vm_of(machine).is_some_and(|vm| vm.annotation(annotation::ON_DELETE).is_some())
        };
        self.lasting_pause(machine, self.cluster_key_of_machine(machine), is_decided)
    }

    /// A VSphereVM goes to the manager that has its machine, whatever its own labels say.
    pub fn vm_gate(&self, vm: &VSphereVM) -> Gate {
        let selected = self.watch_filter.is_none()
            || match self.vsphere_machine_of(vm) {
                Some(machine) => self.is_selected(&*machine),
                None => self.is_selected(vm) && !self.machine_is_left_out(vm),
            };
        if !selected {
            return Gate::Ignored;
        }
        let is_decided = || {
            vm.annotation(annotation::ON_DELETE).is_some()
                || self
                    .vsphere_machine_of(vm)
                    .is_some_and(|machine| machine.annotation(annotation::ON_DELETE).is_some())
        };
        self.lasting_pause(vm, self.cluster_key_of_vm(vm), is_decided)
    }

    /// For a claim that has no VSphereVM to go by.
    pub fn claim_gate(&self, claim: &IPAddressClaim) -> Gate {
        let cluster = claim.label(label::CLUSTER_NAME).map(|name| claim.sibling(name));
        if self.is_selected(claim) { self.pause(claim, cluster) } else { Gate::Ignored }
    }

    pub fn template_gate(&self, template: &VSphereMachineTemplate) -> Gate {
        if !self.is_selected(template) {
            return Gate::Ignored;
        }
        let owner = references(&template.metadata).iter().find(|reference| is_to::<Cluster>(reference));
        self.pause(template, owner.map(|cluster| template.sibling(&cluster.name)))
    }

    fn pause(&self, object: &impl Object, cluster: Option<Key>) -> Gate {
        if object.annotation(annotation::PAUSED).is_some() {
            return Gate::Paused(format!("The object has the annotation {}", annotation::PAUSED));
        }
        match cluster {
            Some(key) if self.clusters.get(&key).is_some_and(|cluster| cluster.is_paused()) => {
                Gate::Paused(format!("Cluster {} has spec.paused set", key.name))
            }
            _ => Gate::Open,
        }
    }

    /// As [`pause`](Self::pause), but the loss of a paused Cluster does not end the pause: nobody asked for that.
    fn lasting_pause<K>(&self, object: &K, cluster: Option<Key>, may_go_on: impl FnOnce() -> bool) -> Gate
    where
        K: Object + HasStatus<Status: HasConditions>,
    {
        match (self.pause(object, cluster.clone()), cluster) {
            (Gate::Open, Some(key))
                if is_true(object, &PAUSED) && self.clusters.get(&key).is_none() && !may_go_on() =>
            {
                Gate::Paused(format!(
                    "Cluster {} was paused when it was last seen, and is gone. To go on, create it again unpaused, or \
                     annotate its VSphereMachines with {}=retain or =destroy",
                    key.name,
                    annotation::ON_DELETE
                ))
            }
            (gate, _) => gate,
        }
    }

    /// Whether the Cluster, read now, is unpaused or gone.
    pub async fn is_unpaused_live(&self, cluster: Option<Key>) -> Result<bool> {
        let Some(key) = cluster else { return Ok(true) };
        Ok(self.clusters.live(&key).await?.is_none_or(|cluster| !cluster.is_paused()))
    }

    /// The watch filter's label, for objects that we create.
    pub fn filter_label(&self) -> Option<(String, String)> {
        self.watch_filter.clone().map(|value| (label::WATCH_FILTER.to_owned(), value))
    }
}
