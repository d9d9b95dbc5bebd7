//! Deleting a VSphereMachine: by way of a VSphereVM, even if one has to be made for that.

use std::sync::Arc;

use capv_api::names::finalizer;
use capv_api::{VSphereMachineStatus, VSphereVM};
use capv_runtime::reconcile::{Outcome, Pass, confirm};
use capv_runtime::{Error, Object, Result};

use super::{Machines, desired, report};
use crate::conditions::{self, Conditions};
use crate::on_delete::{OnDelete, on_delete, way_out};
use crate::reasons::provisioned;

fn is_under_way(status: &VSphereMachineStatus) -> bool {
    status.says(provisioned::DELETING) || status.says(provisioned::DELETION_HELD)
}

impl Machines {
    pub(super) async fn delete(&self, pass: &mut Pass<Self>) -> Result<Outcome> {
        let (world, machine) = (&self.0.world, pass.object.clone());
        let owner = world.machine_of(&machine);
        let Some(mut vm) = world.vm_of(&machine) else { return self.delete_without_vm(pass).await };
        if let Some(owner) = &owner {
            // It only passes on a change of the power-off mode, so a refusal must not hold the deletion up.
            match self.update_vm(&machine, owner, vm.clone()).await {
                Err(refusal) if refusal.code().is_some_and(|code| code < 500) => tracing::info!("{refusal}"),
                updated => vm = updated?,
            }
        }
        // The stored reason is what later tells a VSphereVM that has been deleted from one that a backup lacked.
        let announced = machine.status.as_ref().is_some_and(is_under_way);
        pass.urgent = !announced;
        if vm.is_terminating()
            && [provisioned::DELETING, provisioned::DELETION_HELD].iter().any(|it| conditions::says(&*vm, *it))
        {
            report::copy_condition(&mut pass.status, &vm);
        } else if vm.is_terminating() || vm.has_finalizer(finalizer::VM) {
            pass.status.set(provisioned::DELETING, "");
        }
        if announced && !vm.is_terminating() {
            self.delete_vm(pass, &vm).await?;
        }
        Ok(if report::is_trouble(&pass.status) { Outcome::Blocked } else { Outcome::Waiting })
    }

    async fn delete_vm(&self, pass: &Pass<Self>, vm: &Arc<VSphereVM>) -> Result<()> {
        // Without its finalizer the object would vanish and leave the VM. The repair wakes this pass.
        if vm.has_finalizer(finalizer::VM) {
            confirm(self, &pass.object).await?;
            self.0.world.vms.delete(vm).await?;
        }
        Ok(())
    }

    async fn delete_without_vm(&self, pass: &mut Pass<Self>) -> Result<Outcome> {
        let (hub, machine) = (&*self.0, pass.object.clone());
        let owner = hub.world.machine_of(&machine);
        // The cache may not have seen the VSphereVM yet, or may have failed to decode it.
        if let Some(Ok(name)) = hub.world.vm_name_of(&machine)
            && hub.world.vms.get(&machine.sibling(&name)).is_none()
            && hub.world.vms.live(&machine.sibling(&name)).await?.is_some()
        {
            return Err(Error::Stale);
        }
        if machine.status.as_ref().is_some_and(is_under_way)
            || hub.newborn.contains(&machine)
            || on_delete(Some(&machine), None) == OnDelete::Retain
        {
            return Ok(Outcome::Settled);
        }

        // A restored machine can have a VM that only vCenter knows of.
        let vm = desired::vm(hub, &machine, owner.as_deref()).and_then(|vm| match hub.world.vms.get(&vm.key()) {
            Some(_) => Err(format!("VSphereVM {} belongs to another machine", vm.key().name)),
            None => Ok(vm),
        });
        match vm {
            Ok(vm) => {
                confirm(self, &machine).await?;
                match hub.world.vms.create(&vm).await {
                    // Its VSphereVM went with everything else in the namespace.
                    Err(refusal) if refusal.is_namespace_terminating() => Ok(Outcome::Settled),
                    created => created.map(|_| Outcome::Waiting),
                }
            }
            Err(_) if machine.spec.provider_id.is_none() => Ok(Outcome::Settled),
            Err(problem) => {
                pass.status.set(provisioned::FAILED, format!("The VM cannot be deleted. {problem}. {}", way_out()));
                Ok(Outcome::Blocked)
            }
        }
    }
}
