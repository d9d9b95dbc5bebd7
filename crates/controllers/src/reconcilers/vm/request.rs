//! Turns a VSphereVM's spec into what vCenter's client takes, refusing what admission would have. No I/O.

use capv_api::{CloneMode, CloneSpec, ProvisioningMode, Quantity, QuantityError};
use capv_vsphere::{Allocation, CloneRequest, DataDisk, Error, NicRequest, PciDevice, Provisioning, Result};

pub fn text(field: &Option<String>) -> String {
    field.clone().unwrap_or_default()
}

/// Everything of a clone that the spec decides. It also checks what is only used later, so that no VM is made in vain.
pub fn clone(spec: &CloneSpec) -> Result<CloneRequest> {
    hardware_version(spec)?;
    check_addresses(spec)?;
    capv_vsphere::check_tag_ids(&spec.tag_ids)?;
    let (requests, limits, shares) = (&spec.resources.requests, &spec.resources.limits, &spec.resources.shares);
    let data_disk = |disk: &capv_api::DataDisk| DataDisk {
        size_gib: disk.size_gib,
        provisioning: disk.provisioning_mode.map(|mode| match mode {
            ProvisioningMode::Thin => Provisioning::Thin,
            ProvisioningMode::Thick => Provisioning::Thick,
            ProvisioningMode::EagerlyZeroed => Provisioning::EagerlyZeroed,
        }),
    };
    let nic = |device: &capv_api::NetworkDevice| NicRequest {
        network_name: device.network_name.clone(),
        mac: text(&device.mac_addr),
    };
    Ok(CloneRequest {
        template: spec.template.clone(),
        datacenter: text(&spec.datacenter),
        folder: text(&spec.folder),
        resource_pool: text(&spec.resource_pool),
        datastore: text(&spec.datastore),
        storage_policy: text(&spec.storage_policy_name),
        mode: match spec.clone_mode {
            None => capv_vsphere::CloneMode::Auto,
            Some(CloneMode::FullClone) => capv_vsphere::CloneMode::Full,
            Some(CloneMode::LinkedClone) => capv_vsphere::CloneMode::Linked,
        },
        snapshot: text(&spec.snapshot),
        num_cpus: spec.num_cpus.unwrap_or_default(),
        cores_per_socket: spec.num_cores_per_socket,
        memory_mib: spec.memory_mib.unwrap_or_default(),
        cpu: Allocation {
            reservation: amount("requests.cpu", &requests.cpu, Quantity::mhz)?,
            limit: amount("limits.cpu", &limits.cpu, Quantity::mhz)?,
            shares: shares.cpu.unwrap_or_default(),
        },
        memory: Allocation {
            reservation: amount("requests.memory", &requests.memory, Quantity::mib)?,
            limit: amount("limits.memory", &limits.memory, Quantity::mib)?,
            shares: shares.memory.unwrap_or_default(),
        },
        disk_gib: spec.disk_gib.unwrap_or_default(),
        additional_disks_gib: spec.additional_disks_gib.clone(),
        data_disks: spec.data_disks.iter().map(data_disk).collect(),
        nics: spec.network.devices.iter().map(nic).collect(),
        nested_hv: spec.nested_hv,
        ft_encryption_mode: spec.ft_encryption_mode.map(|mode| mode.as_str().to_owned()).unwrap_or_default(),
        migrate_encryption: spec.migrate_encryption.map(|mode| mode.as_str().to_owned()).unwrap_or_default(),
        crypto_profile: text(&spec.crypto_profile),
        crypto_key_id: text(&spec.crypto_key_id),
        has_pci_devices: !pci_devices(spec)?.is_empty(),
        custom_vmx_keys: spec.custom_vmx_keys.clone(),
        ..CloneRequest::default()
    })
}

fn amount(
    field: &str,
    quantity: &Option<Quantity>,
    unit: fn(&Quantity) -> Result<Option<i64>, QuantityError>,
) -> Result<i64> {
    let amount = quantity.as_ref().map(unit).transpose();
    Ok(amount
        .map_err(|error| Error::invalid(&format!("resources.{field}:"), "", error.to_string()))?
        .flatten()
        .unwrap_or_default())
}

/// 0 if the template's will do.
pub fn hardware_version(spec: &CloneSpec) -> Result<u32> {
    let Some(version) = &spec.hardware_version else { return Ok(0) };
    let number = version.trim().to_ascii_lowercase().strip_prefix("vmx-").and_then(|number| number.parse().ok());
    number.ok_or_else(|| Error::invalid("hardwareVersion", version, "is not of the form vmx-19"))
}

pub fn pci_devices(spec: &CloneSpec) -> Result<Vec<PciDevice>> {
    let device = |(at, device): (usize, &capv_api::PciDevice)| match (
        &device.vgpu_profile,
        device.vendor_id,
        device.device_id,
    ) {
        (Some(profile), None, None) => Ok(PciDevice::Vgpu { profile: profile.clone() }),
        (None, Some(vendor_id), Some(device_id)) => {
            Ok(PciDevice::Passthrough { vendor_id, device_id, custom_label: text(&device.custom_label) })
        }
        _ => {
            Err(Error::invalid(&format!("pciDevices[{at}]"), "", "needs either vGPUProfile, or vendorId and deviceId"))
        }
    };
    spec.pci_devices.iter().enumerate().map(device).collect()
}

fn check_addresses(spec: &CloneSpec) -> Result<()> {
    for (device, spec) in spec.network.devices.iter().enumerate() {
        if let Some((at, address)) =
            spec.ip_addrs.iter().enumerate().find(|(_, address)| address.parse::<ipnet::IpNet>().is_err())
        {
            let field = format!("network.devices[{device}].ipAddrs[{at}]");
            return Err(Error::invalid(
                &field,
                address,
                "is not an address with a prefix length, such as 192.0.2.10/24",
            ));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn request(spec: Value) -> Result<CloneRequest> {
        clone(&serde_json::from_value(spec).unwrap())
    }

    #[test]
    fn resources_arrive_in_megahertz_and_mebibytes() {
        let resources =
            json!({"requests": {"cpu": "2G", "memory": "0"}, "limits": {"memory": "1Gi"}, "shares": {"cpu": 7}});
        let request = request(json!({ "resources": resources })).unwrap();
        assert_eq!(request.cpu, Allocation { reservation: 2000, limit: 0, shares: 7 });
        assert_eq!(request.memory, Allocation { reservation: 0, limit: 1024, shares: 0 });
    }

    #[test]
    fn what_admission_would_refuse_makes_no_vm() {
        for (spec, start) in [
            (json!({"hardwareVersion": "19"}), "hardwareVersion \"19\""),
            (json!({"pciDevices": [{"vendorId": 1}]}), "pciDevices[0] "),
            (
                json!({"network": {"devices": [{}, {"ipAddrs": ["192.0.2.1"]}]}}),
                "network.devices[1].ipAddrs[0] \"192.0.2.1\"",
            ),
            (json!({"resources": {"limits": {"cpu": "9e99"}}}), "resources.limits.cpu"),
        ] {
            let problem = request(spec).unwrap_err().to_string();
            assert!(problem.starts_with(start), "{problem}");
        }
    }
}
