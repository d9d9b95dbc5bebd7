//! What a VSphereMachine shows of its VSphereVM.

use std::net::Ipv6Addr;

use capv_api::{AddressType, HasConditions, MachineAddress, VSphereMachineStatus, VSphereVM};
use capv_runtime::Object;

use crate::conditions::Conditions;
use crate::reasons::provisioned;

const LONGEST_LABEL: usize = 63;
const MOST_ADDRESSES: usize = 128;

pub fn copy_condition(status: &mut VSphereMachineStatus, vm: &VSphereVM) {
    let Some((theirs, condition)) = vm.status.as_ref().and_then(|it| Some((it, it.get(&provisioned::ASPECT)?))) else {
        status.set(provisioned::NOT_YET_REPORTED, format!("VSphereVM {} has not reported yet", vm.key().name));
        return status.remove_legacy(&provisioned::ASPECT);
    };
    status.put(provisioned::ASPECT.name, &condition.status, &condition.reason, condition.message.clone());
    if let Some((name, ready)) = provisioned::ASPECT.legacy.zip(theirs.get_legacy("Ready")) {
        status.put_legacy(name, ready.clone());
    }
    let (ours, theirs) = (&mut status.deprecated.v1beta1, &theirs.deprecated.v1beta1);
    ours.failure_reason = theirs.failure_reason.clone().or(ours.failure_reason.take());
    ours.failure_message = theirs.failure_message.clone().or(ours.failure_message.take());
}

/// Whether the status tells of something worse than a wait.
pub fn is_trouble(status: &VSphereMachineStatus) -> bool {
    let severe = |severity: &str| severity != "Info";
    let copied = status.legacy_conditions().iter().find(|it| Some(it.type_.as_str()) == provisioned::ASPECT.legacy);
    copied.is_some_and(|it| it.severity.as_deref().is_some_and(severe)) || status.says(provisioned::TASK_FAILED)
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
