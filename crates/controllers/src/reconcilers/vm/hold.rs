//! Tells the deletion that a restore causes by accident from one that somebody meant. No I/O.
//!
//! The garbage collector deletes an object whose owner has another UID within a second, paused or not. Applying a
//! backup that kept its owner references therefore deletes every Machine in it.

use capv_api::capi::{Cluster, Machine};
use capv_api::names::annotation;
use capv_api::{VSphereMachine, VSphereVM};
use capv_runtime::Object;
use capv_runtime::ownership::Owner;
use capv_vsphere::Vm;
use kube::core::ObjectMeta;

use crate::cache::relatives::{self, RESTORE_WINDOW};

/// Whether the VM is older than its object. One cloned for the object has its UID, so no clock is needed.
pub fn predates(vm: &Vm, object: &VSphereVM) -> bool {
    !object.metadata.uid.as_ref().is_some_and(|uid| uid.eq_ignore_ascii_case(&vm.instance_uuid))
}

/// The annotation holds a UID, so that it means nothing once a move has given the objects new ones.
fn is_marked_unowned(object: &VSphereVM, machine: &VSphereMachine) -> bool {
    let mark = object.annotation(annotation::ARRIVED_UNOWNED);
    mark.is_some() && [&object.metadata, &machine.metadata].iter().any(|meta| meta.uid.as_deref() == mark)
}

/// Whether the object has a valid owner, or the lack of one at its arrival is on record or no longer matters.
pub fn arrival_is_settled(object: &VSphereVM, machine: &VSphereMachine) -> bool {
    Owner::plain(machine).owns(&object.metadata)
        || is_marked_unowned(object, machine)
        || relatives::has_been_ready(object)
}

fn was_deleted_young(meta: &ObjectMeta) -> bool {
    let life = meta
        .deletion_timestamp
        .as_ref()
        .zip(meta.creation_timestamp.as_ref())
        .map(|(end, start)| end.0.duration_since(start.0));
    life.is_some_and(|life| life.as_secs_f64() <= RESTORE_WINDOW.as_secs_f64())
}

/// The relatives of a VSphereVM that is being deleted, as far as they exist.
pub struct Family<'a> {
    pub machine: Option<&'a VSphereMachine>,
    pub owner: Option<&'a Machine>,
    pub cluster: Option<&'a Cluster>,
}

pub fn applies(vm: &Vm, object: &VSphereVM, family: &Family<'_>) -> bool {
    let arrived_owned =
        family.machine.is_some_and(|it| Owner::plain(it).owns(&object.metadata) && !is_marked_unowned(object, it));
    let lives = [Some(&object.metadata), family.machine.map(|it| &it.metadata), family.owner.map(|it| &it.metadata)];
    predates(vm, object)
        && !arrived_owned
        && lives.into_iter().flatten().any(was_deleted_young)
        && !family.cluster.is_some_and(Object::is_terminating)
}

/// Whether a hold is on record. The annotation has the object's UID, so that a restored copy does not inherit it.
pub fn is_recorded(object: &VSphereVM) -> bool {
    object.annotation(annotation::DELETION_HELD).is_some_and(|uid| Some(uid) == object.metadata.uid.as_deref())
}

pub fn message(vm: &Vm) -> String {
    let on_delete = annotation::ON_DELETE;
    format!(
        "VM {} keeps running: it is older than this object, which was deleted just after a restore, probably by the \
         garbage collector over stale ownerReferences. To recover, follow docs/backup.md: annotate this VSphereVM with \
         {on_delete}=retain, let the objects go, and apply the backup again without ownerReferences. To destroy the VM, \
         annotate it with {on_delete}=destroy",
        vm.name
    )
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::testing::object;

    fn lived(seconds: u32) -> Value {
        let end = format!("2026-01-01T00:{:02}:{:02}Z", seconds / 60, seconds % 60);
        json!({"metadata": {"creationTimestamp": "2026-01-01T00:00:00Z", "deletionTimestamp": end}})
    }

    struct Case {
        instance_uuid: &'static str,
        owner_uid: &'static str,
        mark: Option<&'static str>,
        vm_lived: u32,
        machine_lived: u32,
        cluster_deleted: bool,
    }

    const APPLIED: Case = Case {
        instance_uuid: "earlier",
        owner_uid: "stale",
        mark: None,
        vm_lived: 1,
        machine_lived: 1,
        cluster_deleted: false,
    };

    fn is_held(case: Case) -> bool {
        let owner = json!({"apiVersion": capv_api::names::V1BETA2, "kind": "VSphereMachine", "name": "m", "uid": case.owner_uid});
        let mut more = lived(case.vm_lived);
        more["metadata"]["ownerReferences"] = json!([owner]);
        more["metadata"]["annotations"] = json!({annotation::ARRIVED_UNOWNED: case.mark});
        let cluster = object("c", if case.cluster_deleted { lived(1) } else { json!({}) });
        let (machine, owner) = (object("m", json!({})), object("m", lived(case.machine_lived)));
        let family = Family { machine: Some(&machine), owner: Some(&owner), cluster: Some(&cluster) };
        applies(&Vm { instance_uuid: case.instance_uuid.into(), ..Vm::default() }, &object("vm", more), &family)
    }

    #[test]
    fn an_applied_backup_is_held_even_if_its_reference_was_repaired_in_time() {
        assert!(is_held(APPLIED));
        assert!(is_held(Case { owner_uid: "uid-m", mark: Some("uid-vm"), ..APPLIED }));
        assert!(is_held(Case { owner_uid: "uid-m", mark: Some("uid-m"), ..APPLIED }));
        assert!(is_held(Case { vm_lived: 900, machine_lived: 120, ..APPLIED }));
    }

    #[test]
    fn any_one_sign_of_intent_lets_the_deletion_through() {
        assert!(!is_held(Case { instance_uuid: "uid-vm", ..APPLIED }));
        assert!(!is_held(Case { owner_uid: "uid-m", ..APPLIED }));
        assert!(!is_held(Case { owner_uid: "uid-m", mark: Some("uid before a move"), ..APPLIED }));
        assert!(!is_held(Case { vm_lived: 121, machine_lived: 121, ..APPLIED }));
        assert!(!is_held(Case { cluster_deleted: true, ..APPLIED }));
    }
}
