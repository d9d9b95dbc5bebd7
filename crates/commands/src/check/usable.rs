//! What admission lets through, and yet gives no working machine. No I/O.

use capv_api::CloneSpec;
use capv_controllers::reconcilers::vm::guest::unaddressed_device;
use capv_vsphere::LEAST_CPUS;

use super::finding::{Code, Finding};
use super::subject::Subject;

pub fn cpus(subject: &Subject, path: &str, spec: &CloneSpec) -> Option<Finding> {
    let cpus = spec.num_cpus.unwrap_or_default().max(LEAST_CPUS);
    let cores = spec.num_cores_per_socket.filter(|cores| *cores > 0 && cpus % cores != 0)?;
    let message = format!("{cores} does not divide the {cpus} CPUs");
    Some(subject.finding(Code::InvalidValue, &format!("{path}.numCoresPerSocket"), message))
}

/// `spec` is as its zone, if it has one, has completed it.
pub fn addresses(subject: &Subject, path: &str, spec: &CloneSpec) -> Option<Finding> {
    let field = format!("{path}.network.devices[{}]", unaddressed_device(&spec.network)?);
    let message = "has none of dhcp4, dhcp6, ipAddrs, addressesFromPools and skipIPAllocation, so no VM is cloned";
    Some(subject.finding(Code::NoAddress, &field, message))
}
