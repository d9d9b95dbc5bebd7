//! What admission lets through, and yet gives no working machine. No I/O.

use capv_api::CloneSpec;
use capv_api::names::annotation::NO_GUEST_TOOLS;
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

/// For a machine whose guest is said to have no VMware Tools.
pub fn without_tools(subject: &Subject, path: &str, spec: &CloneSpec) -> Option<Finding> {
    let at = spec.network.devices.iter().position(|device| [device.dhcp4, device.dhcp6].contains(&Some(true)))?;
    let message = format!("uses DHCP, so the machine needs VMware Tools despite the annotation {NO_GUEST_TOOLS}");
    Some(subject.finding(Code::NeedsGuestTools, &format!("{path}.network.devices[{at}]"), message))
}
