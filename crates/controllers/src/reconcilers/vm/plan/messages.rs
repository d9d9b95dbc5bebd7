//! What the plan's waits tell the user.

use std::sync::Arc;
use std::time::Duration;

use capv_api::names::annotation::TAKE_OVER;
use capv_vsphere::Vm;

use crate::reconcilers::shared::delete_policy::way_out;
use crate::reconcilers::shared::search::describe;

pub const CLONES_RUN: &str =
    "A clone may have been started for this machine; waiting for the running clones of its template to end";

fn how_to_take(vm: &Vm) -> String {
    format!("annotate this VSphereVM with {TAKE_OVER}={}", vm.instance_uuid)
}

/// Another tenant may read this, so it does not name the owner.
pub fn whose(vm: &Vm) -> String {
    match vm.owner {
        Some(_) => format!("another VSphereVM is in charge of {}", describe(vm)),
        None => format!("nothing in {} shows that it was made for this machine", describe(vm)),
    }
}

pub fn several(vms: &[Arc<Vm>]) -> String {
    let named: Vec<_> = vms.iter().map(|vm| describe(vm)).collect();
    format!(
        "Nothing tells which of these is this machine's: {}. Remove the others, or give the right one this object's name",
        named.join(", ")
    )
}

pub fn not_found(bios_uuid: &str) -> String {
    format!(
        "vCenter has no VM of this machine with the BIOS UUID {bios_uuid}. It is never cloned again; if it is gone for good, delete the Machine"
    )
}

pub fn grace(grace: Duration) -> String {
    format!("vCenter shows no VM; it counts as gone once it has been missing for {} s", grace.as_secs())
}

pub fn blind(folder: &str) -> String {
    format!(
        "vCenter shows no VM, but that proves nothing: the account cannot see spec.folder {folder:?}, or the VSphereCluster that names \
         the account is missing. {}",
        way_out()
    )
}

pub fn only_a_copy(vm: &Vm) -> String {
    format!(
        "This machine's VM is not there, but {} is a copy of it, or the VM restored in vSphere. It is left alone. If it is to \
         be this machine's VM, {}. {}",
        describe(vm),
        how_to_take(vm),
        way_out()
    )
}

pub fn foreign(vm: &Vm) -> String {
    format!(
        "The machine's providerID or biosUUID is not its own: {}. If it is to be this machine's VM, {}",
        whose(vm),
        how_to_take(vm)
    )
}

pub fn refused(vm: &Vm) -> String {
    format!(
        "A live copy of this object, probably in another management cluster, is in charge of {}. Deleting this one leaves \
         the VM. To take the VM from the other, {}",
        describe(vm),
        how_to_take(vm)
    )
}

pub fn not_permitted(vm: &Vm) -> String {
    format!(
        "{} is not known to be this namespace's, and the account is borrowed. To permit the take-over, its owner must add \
         allowTakeOver: \"true\" beside its password",
        describe(vm)
    )
}

pub fn unreadable(vm: &Vm) -> String {
    format!("VM {} ({}) is orphaned, inaccessible, on a disconnected host or still being cloned", vm.name, vm.moref.id)
}

pub fn orphaned(vm: &Vm, grace: Duration) -> String {
    format!("VM {} ({}) is orphaned; it is removed once it has been so for {} s", vm.name, vm.moref.id, grace.as_secs())
}

pub const LOST_MACHINE_UNSEEN: &str =
    "since its VSphereMachine was deleted just after a restore, without its Machine, as the garbage collector would";
