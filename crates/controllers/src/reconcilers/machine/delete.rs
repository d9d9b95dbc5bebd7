//! Deleting a VSphereMachine: by way of a VSphereVM, even if one has to be made for that.

use std::sync::Arc;

use capv_api::names::annotation;
use capv_api::{VSphereMachine, VSphereVM};
use capv_runtime::client::Part;
use capv_runtime::reconcile::{Outcome, Pass, confirm};
use capv_runtime::{Error, Object, Result};
use serde_json::json;

use super::plan::{self, Deletion, Observed};
use super::{Machines, report};
use crate::status::conditions::Conditions;
use crate::status::reasons::provisioned;

impl Machines {
    pub(super) async fn delete(&self, pass: &mut Pass<Self>) -> Result<Outcome> {
        let (caches, seen) = (&self.caches, self.observe(&pass.object));
        // The cache may not have seen the VSphereVM yet.
        if seen.vm.is_none()
            && let Some(Ok(name)) = caches.vm_name_of(&seen.machine)
            && caches.vms.get(&seen.machine.sibling(&name)).is_none()
            && caches.vms.live(&seen.machine.sibling(&name)).await?.is_some()
        {
            return Err(Error::Stale);
        }
        match plan::delete(&seen) {
            Deletion::Delete(vm) => self.delete_vm(pass, &seen, vm).await,
            Deletion::AwaitFinalizer => Ok(Outcome::Waiting),
            Deletion::Release => Ok(Outcome::Settled),
            Deletion::Blocked(why) => {
                pass.status.set(provisioned::FAILED, why);
                Ok(Outcome::Blocked)
            }
            Deletion::Create(vm) => {
                confirm(self, &seen.machine).await?;
                match caches.vms.create(&vm).await {
                    // Its VSphereVM went with everything else in the namespace.
                    Err(Error::NamespaceTerminating { .. }) => Ok(Outcome::Settled),
                    created => created.map(|_| Outcome::Waiting),
                }
            }
        }
    }

    async fn delete_vm(&self, pass: &mut Pass<Self>, seen: &Observed, vm: Arc<VSphereVM>) -> Result<Outcome> {
        // The update only passes on a change of the power-off mode, so a refusal must not hold the deletion up.
        let vm = match self.update_vm(seen, vm.clone()).await {
            Err(refusal) if refusal.code().is_some_and(|code| code < 500) => {
                tracing::info!("{refusal}");
                vm
            }
            updated => updated?,
        };
        if !plan::has_deleted_its_vm(&pass.object) {
            let mark = |current: &VSphereMachine| {
                Ok(Some(json!({"metadata": {"annotations": {annotation::VM_DELETED: current.metadata.uid}}})))
            };
            pass.object = self.caches.vsphere_machines.edit(&seen.machine, Part::Main, mark).await?;
            // The write may have landed on a version that someone has paused since. It starts another pass.
            return Ok(Outcome::Waiting);
        }
        if vm.is_terminating() && report::is_current(&vm) {
            return Ok(report::follow(&mut pass.status, &vm));
        }
        pass.status.set(provisioned::DELETING, format!("Waiting for VSphereVM {} to be deleted", vm.key().name));
        if !vm.is_terminating() {
            confirm(self, &pass.object).await?;
            self.caches.vms.delete(&vm).await?;
        }
        Ok(Outcome::Waiting)
    }
}
