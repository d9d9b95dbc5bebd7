//! VSphereMachine: keeps its VSphereVM as it should be, and reports that one's state to Cluster API.
//! It never calls vCenter.

mod delete;
mod desired;
mod plan;
pub mod report;

use std::sync::Arc;

use capv_api::capi::Machine;
use capv_api::names::{PROVIDER_ID_PREFIX, annotation, label};
use capv_api::{VSphereMachine, VSphereVM};
use capv_runtime::cache::Cache;
use capv_runtime::client::Part;
use capv_runtime::events::Recorder;
use capv_runtime::reconcile::{Gate, Outcome, Pass, Reconciler, confirm};
use capv_runtime::{Error, Key, Object, Result, clock, patch};
use plan::{Namesake, Observed, Step};
use report::is_provisioned;
use serde_json::json;

use super::shared::phases::{Phase, Phases};
use crate::Context;
use crate::cache::{Caches, Workloads, relatives};
use crate::metrics::Metrics;
use crate::status::conditions::{self, Conditions, Summary};
use crate::status::failures;
use crate::status::reasons::{node, provisioned};

const SUMMARY: Summary =
    Summary { inputs: &[(&provisioned::TYPE, true)], legacy_inputs: &[&provisioned::TYPE], ..Summary::EMPTY };

pub struct Machines {
    caches: Arc<Caches>,
    workloads: Arc<Workloads>,
    events: Recorder,
    metrics: Metrics,
    phases: Arc<Phases>,
}

impl Reconciler for Machines {
    type Kind = VSphereMachine;

    const FINALIZER: &'static str = capv_api::names::finalizer::MACHINE;

    fn cache(&self) -> &Cache<VSphereMachine> {
        &self.caches.vsphere_machines
    }

    fn gate(&self, machine: &VSphereMachine) -> Gate {
        self.caches.machine_gate(machine)
    }

    async fn apply(&self, pass: &mut Pass<Self>) -> Result<Outcome> {
        let (seen, status) = (self.observe(&pass.object).await?, &mut pass.status);
        if seen.owner.is_some() && !is_provisioned(status) {
            status.set(node::WAITING_FOR_VM, "");
        }
        let vm = match plan::provision(&seen) {
            // A relative that is missing for the moment is no news about a machine that runs.
            Step::Wait(..) if status.is_true(&provisioned::TYPE) => return Ok(Outcome::Waiting),
            Step::Wait(reason, why) => {
                status.set(reason, why);
                return Ok(Outcome::Waiting);
            }
            Step::Blocked(reason, why) => {
                status.set(reason, why);
                return Ok(Outcome::Blocked);
            }
            Step::Create(vm) => {
                // A move takes the VSphereVM away first, and a late cache would not show the pause that came before.
                // A machine that was never cloned has had nothing to take, and its clone is confirmed in its turn.
                if !seen.machine.is_marked(annotation::NEVER_CLONED) {
                    confirm(self, &seen.machine).await?;
                }
                self.caches.vms.create(&vm).await?
            }
            Step::Follow(vm) => self.update_vm(&seen, vm).await?,
        };
        let outcome = report::follow(status, &vm);
        match (&seen.owner, &vm.spec.bios_uuid) {
            (Some(owner), Some(uuid)) if conditions::is_true(&*vm, &provisioned::TYPE) => {
                self.report_running(pass, owner, &vm, &format!("{PROVIDER_ID_PREFIX}{uuid}")).await
            }
            _ => Ok(outcome),
        }
    }

    async fn clean_up(&self, pass: &mut Pass<Self>) -> Result<Outcome> {
        self.delete(pass).await
    }

    /// A hold shows under a pause too.
    async fn while_paused(&self, pass: &mut Pass<Self>) -> Result<Outcome> {
        if let Some(vm) = self.caches.vm_of(&pass.object).filter(|vm| vm.is_marked(annotation::DELETION_HELD)) {
            report::follow(&mut pass.status, &vm);
        }
        Ok(Outcome::Blocked)
    }

    async fn is_open_live(&self, machine: &VSphereMachine) -> Result<bool> {
        self.caches.is_unpaused_live(self.caches.cluster_key_of_machine(machine)).await
    }

    /// A VSphereVM logs its own.
    fn failure(&self, pass: &Pass<Self>) -> Option<String> {
        let mut own = failures::of(&pass.status);
        own.retain(|it| it.type_ != provisioned::TYPE.name || self.caches.vm_of(&pass.object).is_none());
        failures::describe(&own)
    }

    fn report(&self, pass: &mut Pass<Self>, paused: Option<&str>, failure: Option<&Error>) {
        match failure {
            Some(failure) if pass.object.is_terminating() => {
                pass.status.set(provisioned::DELETION_FAILED, failure.to_string())
            }
            Some(failure) if !is_provisioned(&pass.status) => pass.status.set(provisioned::FAILED, failure.to_string()),
            _ => {}
        }
        conditions::finish(&*pass.object, &mut pass.status, &SUMMARY, paused, clock::now());
    }
}

impl Machines {
    pub fn new(context: &Context, phases: Arc<Phases>) -> Self {
        Self {
            caches: context.caches.clone(),
            workloads: context.workloads.clone(),
            events: context.events.clone(),
            metrics: context.metrics.clone(),
            phases,
        }
    }

    async fn observe(&self, machine: &Arc<VSphereMachine>) -> Result<Observed> {
        let (caches, owner) = (&self.caches, self.caches.machine_of(machine));
        let desired = desired::vm(caches, machine, owner.as_deref()).map(Arc::new);
        if let Ok(desired) = &desired {
            self.take_into_share(machine, &desired.key()).await?;
        }
        let vm = caches.vm_of(machine);
        let namesake = desired.as_ref().ok().filter(|_| vm.is_none()).and_then(|desired| {
            let unreadable = caches.vms.is_unreadable(&desired.key()).then_some(Namesake::Unreadable);
            let exists = caches.vms.get(&desired.key()).is_some() || caches.vms.is_left_out(&desired.key());
            unreadable.or(exists.then_some(Namesake::OfAnotherMachine))
        });
        let cluster = owner.as_ref().and_then(|owner| caches.clusters.get(&machine.sibling(&owner.spec.cluster_name)));
        Ok(Observed { machine: machine.clone(), owner, cluster, vm, desired, namesake })
    }

    /// A machine that has been labelled for this manager brings its VSphereVM along.
    async fn take_into_share(&self, machine: &VSphereMachine, vm: &Key) -> Result<()> {
        let caches = &self.caches;
        let Some((name, value)) = caches.filter_label().filter(|_| caches.vms.is_left_out(vm)) else { return Ok(()) };
        let vm = caches.vms.live(vm).await?.ok_or(Error::Stale)?;
        if caches.vsphere_machine_of(&vm).is_some_and(|its| its.key() == machine.key()) {
            caches.vms.label(&vm, &name, &value).await?;
        }
        Ok(())
    }

    async fn update_vm(&self, seen: &Observed, vm: Arc<VSphereVM>) -> Result<Arc<VSphereVM>> {
        // Without its Machine, zone or VSphereCluster nothing better is known than what the VSphereVM has.
        let (Some(_), Ok(desired)) = (&seen.owner, &seen.desired) else { return Ok(vm) };
        if matches!(self.caches.vm_gate(&vm), Gate::Paused(_)) {
            return Ok(vm);
        }
        let update = async |everything: bool| {
            let change = |current: &VSphereVM| {
                let mut spec = desired::updated(&current.spec, &desired.spec, everything);
                // A VM does not change between its cluster's account and a remote zone's, or take the other's thumbprint.
                let [had, wanted] = [current, &**desired].map(|vm| vm.annotation(annotation::IDENTITY));
                if had.is_some() != wanted.is_some() {
                    spec.clone.thumbprint.clone_from(&current.spec.clone.thumbprint);
                }
                let mut patch = patch::field("spec", &current.spec, &spec);
                let labels = desired.metadata.labels.as_ref();
                if labels.into_iter().flatten().any(|(name, value)| current.label(name) != Some(value)) {
                    patch.get_or_insert(json!({}))["metadata"] = json!({ "labels": labels });
                }
                if had.zip(wanted).is_some_and(|(had, wanted)| had != wanted) {
                    patch.get_or_insert(json!({}))["metadata"]["annotations"] = json!({annotation::IDENTITY: wanted});
                }
                Ok(patch)
            };
            self.caches.vms.edit(&vm, Part::Main, change).await
        };
        // Until there is a VM every field is worth correcting, where admission lets it change.
        match update(vm.spec.bios_uuid.is_none() && seen.machine.spec.provider_id.is_none()).await {
            Err(refusal) if matches!(refusal.code(), Some(400 | 403 | 422)) => update(false).await,
            result => result,
        }
    }

    /// Tells Cluster API of a VM that runs, and reports on its Node.
    async fn report_running(
        &self,
        pass: &mut Pass<Self>,
        owner: &Arc<Machine>,
        vm: &VSphereVM,
        provider_id: &str,
    ) -> Result<Outcome> {
        let machine = pass.object.clone();
        let identify = |current: &VSphereMachine| {
            let mut annotations = json!({ annotation::PHASES: self.phases.annotation(&vm.key()) });
            if let Some(uuid) = vm.annotation(annotation::INSTANCE_UUID) {
                annotations[annotation::INSTANCE_UUID] = uuid.into();
            }
            let patch = json!({"metadata": {"annotations": annotations}, "spec": {"providerID": provider_id}});
            Ok(relatives::bios_uuid(current).is_none().then_some(patch))
        };
        pass.object = self.cache().edit(&machine, Part::Main, identify).await?;
        report::copy_addresses(&mut pass.status, vm);
        let found = self.workloads.find(&machine.sibling(&owner.spec.cluster_name), provider_id, &vm.key().name);
        report::report_node(&mut pass.status, &found, provider_id);
        if pass.status.is_true(&node::TYPE) {
            self.phases.end(&vm.key(), Phase::Join);
        }
        if !is_provisioned(&pass.status) {
            pass.status.initialization.provisioned = Some(true);
            if machine.spec.provider_id.is_none() {
                self.metrics.provisioned(&*machine, clock::now());
                self.events.normal(&*machine, "Provisioned", &format!("VM {} is running", vm.key().name));
            }
        }
        self.label_host(owner, vm).await?;

        // Only news about the Node can wait: a brief outage of the workload cluster is not worth a write.
        let stored = machine.status.as_ref();
        pass.urgent = stored.is_none_or(|stored| !is_provisioned(stored) || !stored.is_true(&provisioned::TYPE));
        Ok(if pass.status.is_true(&node::TYPE) { Outcome::Settled } else { Outcome::Waiting })
    }

    async fn label_host(&self, owner: &Arc<Machine>, vm: &VSphereVM) -> Result<()> {
        let Some(host) = vm.status.as_ref().and_then(|status| status.host.as_deref()) else { return Ok(()) };
        self.caches.machines.label(owner, label::ESXI_HOST, &report::host_label(host)).await
    }
}
