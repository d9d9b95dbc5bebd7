//! Whether an object is ours to work on now: the watch filter, `managed-by`, and pausing.

use capv_api::capi::Cluster;
use capv_api::names::{annotation, label};
use capv_api::{VSphereCluster, VSphereMachine, VSphereMachineTemplate, VSphereVM};
use capv_runtime::ownership::{is_to, references};
use capv_runtime::reconcile::Gate;
use capv_runtime::{Key, Object, Result};

use super::Caches;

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
        self.pause(infra, self.cluster_key_of_infra(infra))
    }

    pub fn machine_gate(&self, machine: &VSphereMachine) -> Gate {
        if !self.is_selected(machine) {
            return Gate::Ignored;
        }
        self.pause(machine, self.cluster_key_of_machine(machine))
    }

    /// A VSphereVM goes to the manager that has its machine, whatever its own labels say.
    pub fn vm_gate(&self, vm: &VSphereVM) -> Gate {
        let selected = self.watch_filter.is_none()
            || self.vsphere_machine_of(vm).map_or(self.is_selected(vm), |machine| self.is_selected(&*machine));
        if selected { self.pause(vm, self.cluster_key_of_vm(vm)) } else { Gate::Ignored }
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
