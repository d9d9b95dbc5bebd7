//! The rules of each kind, on typed values. They are CAPV's, so that its manifests keep working, and those in `network`.

use std::collections::HashSet;
use std::net::IpAddr;

use ipnet::IpNet;
use kube::ResourceExt;
use serde::Serialize;
use serde_json::json;

use super::{Cause, FieldError, changes, network};
use crate::naming;
use crate::v1beta2::*;

const TEMPLATE: &str = "spec.template.spec";

pub(super) fn machine(new: &VSphereMachine, old: Option<&VSphereMachine>) -> Vec<FieldError> {
    let mut check = Check::at("spec");
    check.addresses(&new.spec.clone);
    check.timeout(&new.spec.power);
    // A machine that arrives with its VM is being moved or restored.
    if old.is_some() || new.spec.provider_id.is_none() {
        check.network(&new.spec.clone, old.map(|old| &old.spec.clone));
    }
    match old {
        None => check.pci_devices(&new.spec.clone),
        Some(old) => {
            let mutable = ["providerID", "powerOffMode", "guestSoftPowerOffTimeoutSeconds", "network.devices"];
            check.unchanged(&old.spec, &new.spec, &mutable);
        }
    }
    check.errors
}

pub(super) fn vm(new: &VSphereVM, old: Option<&VSphereVM>) -> Vec<FieldError> {
    let mut check = Check::at("spec");
    check.timeout(&new.spec.power);
    if let Some(old) = old {
        let mut mutable =
            vec!["bootstrapRef", "thumbprint", "powerOffMode", "guestSoftPowerOffTimeoutSeconds", "network.devices"];
        mutable.extend(old.spec.clone.os.is_none().then_some("os"));
        mutable.extend(old.spec.bios_uuid.is_none().then_some("biosUUID"));
        check.unchanged(&old.spec, &new.spec, &mutable);
        return check.errors;
    }
    check.addresses(&new.spec.clone);
    // A stored machine must get its VSphereVM, if only to be deleted.
    if new.spec.bios_uuid.is_none() && new.owner_references().is_empty() {
        check.network(&new.spec.clone, None);
    }
    let name = new.metadata.name.as_deref().unwrap_or_default();
    if new.spec.clone.is_windows() && name.len() > naming::MAX_WINDOWS_NAME {
        let message = format!("{name:?} is longer than the 15 characters that spec.os \"Windows\" allows");
        check.errors.push(FieldError::new("metadata.name", Cause::Invalid, &message));
    }
    check.errors
}

pub(super) fn machine_template(
    new: &VSphereMachineTemplate,
    old: Option<&VSphereMachineTemplate>,
    topology_dry_run: bool,
) -> Vec<FieldError> {
    let spec = &new.spec.template.spec;
    let mut check = Check::at(TEMPLATE);
    check.naming(&spec.naming);
    if let Some(old) = old {
        if !topology_dry_run && let Some(changes) = changes::describe(TEMPLATE, &old.spec.template.spec, spec, &[]) {
            let message = format!("is immutable, so make a new template instead; this changes {changes}");
            check.errors.push(FieldError { field: TEMPLATE.into(), cause: Cause::Invalid, message });
        }
        return check.errors;
    }
    check.timeout(&spec.power);
    check.pci_devices(&spec.clone);
    // A template that arrives with an owner is a stored one, being moved or restored.
    if new.owner_references().is_empty() {
        check.network(&spec.clone, None);
    }
    if let Some(id) = &spec.provider_id {
        check.fail("providerID", Cause::Forbidden, format!("{id:?} cannot be shared by the machines of a template"));
    }
    for (index, device) in spec.clone.network.devices.iter().enumerate() {
        if !device.ip_addrs.is_empty() {
            let message = format!("{:?} cannot be shared by the machines of a template", device.ip_addrs);
            check.fail(&format!("network.devices[{index}].ipAddrs"), Cause::Forbidden, message);
        }
    }
    if let Some(version) = &spec.clone.hardware_version
        && !matches!(version.strip_prefix("vmx-").map(str::as_bytes), Some([b'1'..=b'9'] | [b'1'..=b'9', b'0'..=b'9']))
    {
        check.fail("hardwareVersion", Cause::Invalid, format!("{version:?} is not a hardware version such as vmx-19"));
    }
    check.errors
}

pub(super) fn cluster_template(new: &VSphereClusterTemplate, old: Option<&VSphereClusterTemplate>) -> Vec<FieldError> {
    let mut check = Check::at(TEMPLATE);
    if let Some(old) = old {
        check.unchanged(&old.spec.template.spec, &new.spec.template.spec, &[]);
    }
    check.errors
}

pub(super) fn failure_domain(new: &VSphereFailureDomain, old: Option<&VSphereFailureDomain>) -> Vec<FieldError> {
    let mut check = Check::at("spec");
    if let Some(old) = old {
        check.unchanged(&old.spec, &new.spec, &[]);
        return check.errors;
    }
    let VSphereFailureDomainSpec { region, zone, topology } = &new.spec;
    if region.type_ == DomainType::HostGroup {
        check.fail("region.type", Cause::Forbidden, "\"HostGroup\" is only for a zone".into());
    }
    if zone.type_ == DomainType::HostGroup && topology.hosts.is_none() {
        check.fail("topology.hosts", Cause::Forbidden, "cannot be unset when spec.zone.type is \"HostGroup\"".into());
    }
    for (applies, when) in [
        (topology.hosts.is_some(), "spec.topology.hosts is set"),
        (region.type_ == DomainType::ComputeCluster, "spec.region.type is \"ComputeCluster\""),
        (zone.type_ == DomainType::ComputeCluster, "spec.zone.type is \"ComputeCluster\""),
    ] {
        if applies && topology.compute_cluster.is_none() {
            check.fail("topology.computeCluster", Cause::Forbidden, format!("cannot be unset when {when}"));
        }
    }
    if !topology.networks.is_empty() && !topology.network_configurations.is_empty() {
        let message =
            format!("{:?} cannot be set together with spec.topology.networkConfigurations", topology.networks);
        check.fail("topology.networks", Cause::Forbidden, message);
    }
    for (index, configuration) in topology.network_configurations.iter().enumerate() {
        if configuration.network_name.is_empty() {
            let field = format!("topology.networkConfigurations[{index}].networkName");
            check.fail(&field, Cause::Required, "cannot be empty".into());
        }
        if new.owner_references().is_empty() {
            let path = format!("spec.topology.networkConfigurations[{index}]");
            check.errors.extend(network::of_zone(&path, configuration));
        }
    }
    check.errors
}

/// Collects the faults of the spec at `path`.
struct Check {
    path: &'static str,
    errors: Vec<FieldError>,
}

impl Check {
    fn at(path: &'static str) -> Self {
        Self { path, errors: Vec::new() }
    }

    fn fail(&mut self, field: &str, cause: Cause, message: String) {
        self.errors.push(FieldError::new(format!("{}.{field}", self.path), cause, &message));
    }

    fn unchanged<T: Serialize>(&mut self, old: &T, new: &T, mutable: &[&str]) {
        if let Some(changes) = changes::describe(self.path, old, new, mutable) {
            let except = if mutable.is_empty() { String::new() } else { format!(" except for {}", mutable.join(", ")) };
            let message = format!("is immutable{except}; this changes {changes}");
            self.errors.push(FieldError { field: self.path.into(), cause: Cause::Forbidden, message });
        }
    }

    fn addresses(&mut self, spec: &CloneSpec) {
        for (device, NetworkDevice { ip_addrs, .. }) in spec.network.devices.iter().enumerate() {
            for (index, address) in ip_addrs.iter().enumerate().filter(|(_, address)| !is_cidr(address)) {
                let message = format!("{address:?} is not an address with a prefix length, such as 192.0.2.10/24");
                self.fail(&format!("network.devices[{device}].ipAddrs[{index}]"), Cause::Invalid, message);
            }
        }
    }

    /// A fault that the stored object has too is no reason to refuse an update.
    fn network(&mut self, new: &CloneSpec, old: Option<&CloneSpec>) {
        let stored: HashSet<_> = old.into_iter().flat_map(|old| network::of_machine(self.path, old)).collect();
        self.errors.extend(network::of_machine(self.path, new).into_iter().filter(|fault| !stored.contains(fault)));
    }

    fn timeout(&mut self, power: &PowerSpec) {
        let mode = power.power_off_mode.unwrap_or_default();
        if let Some(seconds) = power.guest_soft_power_off_timeout_seconds
            && mode != PowerOffMode::TrySoft
        {
            let message = format!("{seconds} is only allowed with powerOffMode \"trySoft\", not {}", json!(mode));
            self.fail("guestSoftPowerOffTimeoutSeconds", Cause::Invalid, message);
        }
    }

    fn pci_devices(&mut self, spec: &CloneSpec) {
        for (index, device) in spec.pci_devices.iter().enumerate() {
            let identity = (&device.vgpu_profile, device.device_id, device.vendor_id);
            if !matches!(identity, (Some(_), None, None) | (None, Some(_), Some(_))) {
                let message = format!("{} must have either vGPUProfile, or both deviceId and vendorId", json!(device));
                self.fail(&format!("pciDevices[{index}]"), Cause::Invalid, message);
            }
        }
    }

    fn naming(&mut self, naming: &Naming) {
        let message = match naming.template.as_deref().map(naming::check_template) {
            Some(Err(naming::Error::Template { template, problem })) => format!("{template:?} {problem}"),
            Some(Err(other)) => other.to_string(),
            _ => return,
        };
        self.fail("naming.template", Cause::Invalid, message);
    }
}

fn is_cidr(text: &str) -> bool {
    // ipnet allows an octet with a leading zero, which some guests read as octal. Go and the standard library do not.
    text.parse::<IpNet>().is_ok() && text.split('/').next().is_some_and(|address| address.parse::<IpAddr>().is_ok())
}
