//! What a VSphereMachine shows of its VSphereVM and its Node.

use std::net::Ipv6Addr;

use capv_api::{AddressType, MachineAddress, VSphereMachineStatus, VSphereVM};
use capv_runtime::Object;
use capv_runtime::reconcile::Outcome;

use crate::cache::node::Found;
use crate::status::conditions::Conditions;
use crate::status::reasons::{node, provisioned};

const LONGEST_LABEL: usize = 63;
const MOST_ADDRESSES: usize = 128;

/// Whether the VSphereVM has reported since it last changed. Deleting an object counts as a change.
pub fn is_current(vm: &VSphereVM) -> bool {
    let reported = vm.status.as_ref().and_then(|status| status.get(&provisioned::TYPE)?.observed_generation);
    reported.is_some() && reported == vm.metadata.generation
}

/// Shows the VSphereVM's state, and says how soon to write it. A VSphereVM writes a brief state only to record a task,
/// so any other state that it shows has lasted, or needs somebody's attention.
pub fn follow(status: &mut VSphereMachineStatus, vm: &VSphereVM) -> Outcome {
    copy_condition(status, vm);
    if vm.status.as_ref().is_some_and(|status| status.task_ref.is_none()) { Outcome::Blocked } else { Outcome::Waiting }
}

fn copy_condition(status: &mut VSphereMachineStatus, vm: &VSphereVM) {
    let Some((theirs, condition)) = vm.status.as_ref().and_then(|it| Some((it, it.get(&provisioned::TYPE)?))) else {
        status.set(provisioned::NOT_YET_REPORTED, format!("VSphereVM {} has not reported yet", vm.key().name));
        return status.remove_legacy(&provisioned::TYPE);
    };
    status.put(provisioned::TYPE.name, &condition.status, &condition.reason, condition.message.clone());
    if let Some((name, ready)) = provisioned::TYPE.legacy.zip(theirs.get_legacy("Ready")) {
        status.put_legacy(name, ready.clone());
    }
    let (ours, theirs) = (&mut status.deprecated.v1beta1, &theirs.deprecated.v1beta1);
    ours.failure_reason = theirs.failure_reason.clone().or(ours.failure_reason.take());
    ours.failure_message = theirs.failure_message.clone().or(ours.failure_message.take());
}

pub fn is_provisioned(status: &VSphereMachineStatus) -> bool {
    status.initialization.provisioned == Some(true)
}

/// Sets `NodeRegistered` for a machine whose VM is up.
pub fn report_node(status: &mut VSphereMachineStatus, found: &Found, provider_id: &str) {
    match found {
        // What was known before a restart stands until there is news.
        Found::NotYetKnown if is_provisioned(status) && status.get(&node::TYPE).is_some() => {}
        Found::NotYetKnown | Found::Nothing => status.set(node::WAITING_FOR_NODE, "No Node has joined from this VM"),
        Found::Unreachable(why) => status.set(node::UNREACHABLE, why),
        Found::Node(found) => {
            let name = found.key().name;
            match found.provider_id() {
                Some(id) if id == provider_id => status.set(node::REGISTERED, ""),
                Some(id) => {
                    status.set(node::MISMATCH, format!("Node {name} has the providerID {id:?}, not {provider_id:?}"))
                }
                None => status.set(
                    node::NO_PROVIDER_ID,
                    format!("Node {name} has no providerID: is the vSphere cloud provider running?"),
                ),
            }
        }
    }
}

pub fn copy_addresses(status: &mut VSphereMachineStatus, vm: &VSphereVM) {
    let Some(theirs) = &vm.status else { return };
    let address = |type_, address: &String| MachineAddress { type_, address: address.clone() };
    let ips = theirs.addresses.iter().take(MOST_ADDRESSES - 1).map(|ip| address(AddressType::ExternalIP, ip));
    status.addresses = ips.chain([address(AddressType::InternalDNS, &vm.key().name)]).collect();
    status.network.clone_from(&theirs.network);
}

/// An ESXi host's name as a label value.
pub fn host_label(host: &str) -> String {
    let address = host.split('%').next().unwrap_or(host);
    let mut name = match address.parse::<Ipv6Addr>() {
        Ok(_) => format!("{}.ipv6-literal", address.replace(':', "-")),
        Err(_) => host.replace(|it: char| !it.is_ascii_alphanumeric() && !"-_.".contains(it), "-"),
    };
    while name.len() > LONGEST_LABEL {
        name.truncate(name.rfind('.').unwrap_or(LONGEST_LABEL));
    }
    name.trim_matches(|it: char| !it.is_ascii_alphanumeric()).to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_host_name_becomes_a_valid_label() {
        let long = "a".repeat(60);
        for (host, label) in [
            ("esx-1.example.org", "esx-1.example.org"),
            ("192.0.2.7", "192.0.2.7"),
            ("2001:db8::7%vmk0", "2001-db8--7.ipv6-literal"),
            ("::1", "1.ipv6-literal"),
            ("rack 7 (süd)", "rack-7--s-d"),
            (&format!("{long}.bc.example.org"), &format!("{long}.bc")),
            (&format!("{long}bcdefg"), &format!("{long}bcd")),
        ] {
            assert_eq!(host_label(host), label);
        }
    }
}
