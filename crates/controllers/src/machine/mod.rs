//! VSphereMachine: keeps its VSphereVM as it should be, and reports that one's state to Cluster API.
//! It never calls vCenter.

mod delete;
mod desired;
mod report;

use std::sync::Arc;

use capv_api::capi::Machine;
use capv_api::names::{PROVIDER_ID_PREFIX, annotation, label};
use capv_api::{VSphereMachine, VSphereMachineStatus, VSphereVM};
use capv_runtime::cache::Cache;
use capv_runtime::client::Part;
use capv_runtime::reconcile::{Gate, Outcome, Pass, Reconciler, confirm};
use capv_runtime::{Error, Key, Object, Result, patch};
pub use desired::Zone;
use serde_json::json;

use crate::conditions::{self, Conditions, Reason, Summary};
use crate::reasons::{node, provisioned};
use crate::{Hub, nodes};

const SUMMARY: Summary = Summary { inputs: &[(&provisioned::ASPECT, true)], legacy_inputs: &[&provisioned::ASPECT] };

pub struct Machines(pub Arc<Hub>);

impl Reconciler for Machines {
    type Kind = VSphereMachine;

    const FINALIZER: &'static str = capv_api::names::finalizer::MACHINE;

    fn cache(&self) -> &Cache<VSphereMachine> {
        &self.0.world.vsphere_machines
    }

    fn gate(&self, machine: &VSphereMachine) -> Gate {
        self.0.machine_gate(machine)
    }

    async fn apply(&self, pass: &mut Pass<Self>) -> Result<Outcome> {
        let world = &self.0.world;
        let machine = pass.object.clone();
        let Some(owner) = world.machine_of(&machine) else {
            let why = "No Machine, or more than one, has this object as its spec.infrastructureRef";
            return Ok(wait(&mut pass.status, provisioned::FAILED, why));
        };
        let vm = match world.vm_of(&machine) {
            Some(vm) => self.update_vm(&machine, &owner, vm).await?,
            None => match self.create_vm(pass, &owner).await? {
                Ok(vm) => vm,
                Err(outcome) => return Ok(outcome),
            },
        };

        report::copy_condition(&mut pass.status, &vm);
        let Some(bios_uuid) = vm.spec.bios_uuid.as_deref().filter(|_| conditions::holds(&*vm, &provisioned::ASPECT))
        else {
            if !is_provisioned(&pass.status) {
                pass.status.set(node::WAITING_FOR_VM, "");
            }
            return Ok(if report::is_trouble(&pass.status) { Outcome::Blocked } else { Outcome::Waiting });
        };
        let provider_id = format!("{PROVIDER_ID_PREFIX}{bios_uuid}");
        let identify = |current: &VSphereMachine| {
            let marks = vm.annotation(annotation::INSTANCE_UUID).map(|uuid| json!({ annotation::INSTANCE_UUID: uuid }));
            let patch =
                json!({"metadata": {"annotations": marks.unwrap_or(json!({}))}, "spec": {"providerID": provider_id}});
            Ok(crate::links::bios_uuid(current).is_none().then_some(patch))
        };
        pass.object = self.cache().edit(&machine, Part::Main, identify).await?;
        report::copy_addresses(&mut pass.status, &vm);
        if !is_provisioned(&pass.status) {
            pass.status.initialization.provisioned = Some(true);
            if machine.spec.provider_id.is_none() {
                self.0.meters.provisioned(&*machine);
                self.0.events.normal(&*machine, "Provisioned", &format!("VM {} is running", vm.key().name));
            }
        }
        let cluster = machine.sibling(&owner.spec.cluster_name);
        nodes::report(&mut pass.status, &self.0.workloads.find(&cluster, &provider_id, &vm.key().name), &provider_id);
        self.label_host(&owner, &vm).await?;

        // Only news about the Node can wait: a blip of the workload cluster is not worth a write.
        let stored = machine.status.as_ref();
        pass.urgent = stored.is_none_or(|stored| !is_provisioned(stored) || !stored.is_true(&provisioned::ASPECT));
        Ok(if pass.status.is_true(&node::ASPECT) { Outcome::Settled } else { Outcome::Waiting })
    }

    async fn clean_up(&self, pass: &mut Pass<Self>) -> Result<Outcome> {
        self.delete(pass).await
    }

    async fn is_open_live(&self, machine: &VSphereMachine) -> Result<bool> {
        self.0.is_unpaused_live(self.0.world.cluster_key_of_machine(machine)).await
    }

    fn report(&self, pass: &mut Pass<Self>, paused: Option<&str>, failure: Option<&Error>) {
        match failure {
            // `Deleting` records that the VSphereVM was seen, so a failure before that cannot use it.
            Some(failure) if pass.status.says(provisioned::DELETING) => {
                pass.status.set(provisioned::DELETION_FAILED, failure.to_string());
            }
            Some(_) if pass.status.says(provisioned::DELETION_HELD) => {}
            Some(failure) if pass.object.is_terminating() || !is_provisioned(&pass.status) => {
                pass.status.set(provisioned::FAILED, failure.to_string());
            }
            _ => {}
        }
        conditions::finish(&*pass.object, &mut pass.status, &SUMMARY, paused);
    }

    fn forget(&self, key: &Key) {
        self.0.newborn.forget(key);
    }
}

fn is_provisioned(status: &VSphereMachineStatus) -> bool {
    status.initialization.provisioned == Some(true)
}

/// A relative that is missing for the moment is no news about a machine that runs.
fn wait(status: &mut VSphereMachineStatus, reason: Reason, message: &str) -> Outcome {
    if !status.is_true(&provisioned::ASPECT) {
        status.set(reason, message);
    }
    Outcome::Waiting
}

impl Machines {
    /// Creates the VSphereVM, or says in the status what it waits for.
    async fn create_vm(&self, pass: &mut Pass<Self>, owner: &Machine) -> Result<Result<Arc<VSphereVM>, Outcome>> {
        let (hub, machine, status) = (&*self.0, &*pass.object, &mut pass.status);
        if !is_provisioned(status) {
            status.set(node::WAITING_FOR_VM, "");
        }
        let name = &owner.spec.cluster_name;
        let Some(cluster) = hub.world.clusters.get(&machine.sibling(name)) else {
            return Ok(Err(wait(status, provisioned::WAITING_FOR_CLUSTER, &format!("Cluster {name} does not exist"))));
        };
        if !cluster.infrastructure_provisioned() {
            let why = format!("The infrastructure of Cluster {name} is not provisioned; see its VSphereCluster");
            return Ok(Err(wait(status, provisioned::WAITING_FOR_CLUSTER, &why)));
        }
        if owner.spec.bootstrap.data_secret_name.is_none() && machine.spec.provider_id.is_none() {
            return Ok(Err(if owner.label(label::CONTROL_PLANE).is_none() && !cluster.control_plane_initialized() {
                wait(status, provisioned::WAITING_FOR_CONTROL_PLANE, "The control plane is not initialized")
            } else {
                wait(status, provisioned::WAITING_FOR_BOOTSTRAP, "The Machine has no spec.bootstrap.dataSecretName")
            }));
        }
        if machine.annotation(annotation::STAMP).is_none() && machine.spec.provider_id.is_none() {
            return Ok(Err(wait(status, provisioned::NOT_YET_REPORTED, "The machine has no stamp yet")));
        }
        let vm = match desired::vm(hub, machine, Some(owner)) {
            Ok(vm) => vm,
            Err(problem) => {
                status.set(provisioned::FAILED, problem);
                return Ok(Err(Outcome::Blocked));
            }
        };
        if hub.world.vms.is_unreadable(&vm.key()) {
            let why = format!("VSphereVM {} cannot be read; the log names the field", vm.key().name);
            return Ok(Err(wait(status, provisioned::FAILED, &why)));
        }
        if hub.world.vms.get(&vm.key()).is_some() {
            let name = vm.key().name;
            let why =
                format!("VSphereVM {name} belongs to another machine; spec.naming must give each a name of its own");
            status.set(provisioned::NAME_TAKEN, why);
            return Ok(Err(Outcome::Blocked));
        }
        // A move takes the VSphereVM away first, and a late cache would not show the pause that came before.
        confirm(self, machine).await?;
        hub.world.vms.create(&vm).await.map(Ok)
    }

    async fn update_vm(&self, machine: &VSphereMachine, owner: &Machine, vm: Arc<VSphereVM>) -> Result<Arc<VSphereVM>> {
        // Without its zone or VSphereCluster nothing better is known than what the VSphereVM has.
        let Ok(desired) = desired::vm(&self.0, machine, Some(owner)) else { return Ok(vm) };
        if matches!(self.0.vm_gate(&vm), Gate::Paused(_)) {
            return Ok(vm);
        }
        let update = async |everything: bool| {
            let change = |current: &VSphereVM| {
                let spec = desired::updated(&current.spec, &desired.spec, everything);
                let mut patch = patch::field("spec", &current.spec, &spec);
                let labels = desired.metadata.labels.as_ref();
                if labels.into_iter().flatten().any(|(name, value)| current.label(name) != Some(value)) {
                    patch.get_or_insert(json!({}))["metadata"] = json!({ "labels": labels });
                }
                Ok(patch)
            };
            self.0.world.vms.edit(&vm, Part::Main, change).await
        };
        // Until there is a VM every field is worth correcting, where admission lets it change.
        match update(vm.spec.bios_uuid.is_none() && machine.spec.provider_id.is_none()).await {
            Err(refusal) if matches!(refusal.code(), Some(400 | 403 | 422)) => update(false).await,
            result => result,
        }
    }

    async fn label_host(&self, owner: &Arc<Machine>, vm: &VSphereVM) -> Result<()> {
        let Some(host) = vm.status.as_ref().and_then(|status| status.host.as_deref()) else { return Ok(()) };
        let value = report::host_label(host);
        let change = |current: &Machine| {
            let differs = current.label(label::ESXI_HOST) != Some(&value);
            Ok(differs.then(|| json!({"metadata": {"labels": { label::ESXI_HOST: value }}})))
        };
        self.0.world.machines.edit(owner, Part::Main, change).await.map(drop)
    }
}
