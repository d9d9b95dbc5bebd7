//! Asks vCenter which VMs may be an object's. The reconciler and `capv-rs audit` search alike.

use std::sync::Arc;

use capv_api::names::annotation;
use capv_api::{VSphereMachine, VSphereVM, VSphereVMStatus};
use capv_runtime::Object;
use capv_vsphere::{Error, MoRef, Result, Session, Vm};

use super::identity::{Choice, VmIdentity};
use crate::cache::indexes::by_stamp;
use crate::cache::{Caches, relatives};

/// What the object, its machine and its status say of its VM.
pub fn identity(
    caches: &Caches,
    object: &VSphereVM,
    machine: Option<&VSphereMachine>,
    status: Option<&VSphereVMStatus>,
) -> VmIdentity {
    let noted =
        |name| object.annotation(name).or(machine.and_then(|machine| machine.annotation(name))).map(str::to_owned);
    let stamp = noted(annotation::STAMP);
    let bios_uuid = object.spec.bios_uuid.as_deref().or(machine.and_then(relatives::bios_uuid)).map(str::to_owned);
    let is_shared =
        |stamp: &String| caches.vms.find(&by_stamp(), &[stamp]).iter().any(|other| other.key() != object.key());
    VmIdentity {
        uid: object.metadata.uid.clone().unwrap_or_default(),
        instance_uuid: noted(annotation::INSTANCE_UUID),
        moref: status.and_then(|status| status.vm_ref.as_ref()?.parse().ok()),
        stamp_is_shared: bios_uuid.is_none() && stamp.as_ref().is_some_and(is_shared),
        bios_uuid,
        stamp,
    }
}

/// By the BIOS UUID once that is known, and until then by the instance UUID that a clone is given.
pub async fn by_uuid(session: &Session, identity: &VmIdentity) -> Result<Vec<MoRef>> {
    session.find_by_uuid(identity.bios_uuid.as_ref().unwrap_or(&identity.uid), identity.bios_uuid.is_none()).await
}

/// The VM that has the object's name and folder, whoever's it is.
pub async fn namesake(session: &Session, object: &VSphereVM) -> Result<Option<MoRef>> {
    let spec = &object.spec.clone;
    let (datacenter, folder) = (spec.datacenter.as_deref(), spec.folder.as_deref());
    session.find_by_name(datacenter.unwrap_or_default(), folder.unwrap_or_default(), &object.key().name).await
}

/// Which of the VMs is the object's.
pub async fn choose(session: &Session, object: &VSphereVM, identity: &VmIdentity, vms: &[Arc<Vm>]) -> Result<Choice> {
    let in_place = if identity.needs_place(vms) { or_nothing(namesake(session, object).await)? } else { None };
    Ok(identity.choose(vms, in_place.as_ref()))
}

/// A folder or template that does not exist has no VM and no clone.
pub fn or_nothing<T: Default>(result: Result<T>) -> Result<T> {
    match result {
        Err(Error::Invalid { .. }) => Ok(T::default()),
        other => other,
    }
}
