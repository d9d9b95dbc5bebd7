//! The next step towards a VM that runs. No I/O, no clock.

use capv_vsphere::{PciDevice, Power, Vm};

/// What the VM should be like when it is powered on.
#[derive(Clone, Debug, Default)]
pub struct Want {
    pub hardware_version: u32,
    pub pci_devices: Vec<PciDevice>,
    /// `None` until every address is known.
    pub metadata: Option<String>,
    /// Someone is working on the VM.
    pub power_held: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    Upgrade(u32),
    AddPci(Vec<PciDevice>),
    AwaitMacs,
    AwaitAddresses,
    SetMetadata(String),
    PowerOn,
    LeaveOff,
    Suspended,
    PciMissing,
    /// Nothing is changed on a VM that runs.
    Runs,
}

pub fn towards_running(want: &Want, vm: &Vm) -> Step {
    let missing_pci = vm.missing_pci(&want.pci_devices);
    match (vm.power, &want.metadata) {
        (Power::Off | Power::Suspended, _) if want.power_held => Step::LeaveOff,
        (Power::Suspended, _) => Step::Suspended,
        (Power::On, _) if !missing_pci.is_empty() => Step::PciMissing,
        (Power::On, _) => Step::Runs,
        _ if vm.hardware_version < want.hardware_version => Step::Upgrade(want.hardware_version),
        _ if !missing_pci.is_empty() => Step::AddPci(missing_pci),
        _ if vm.nics.iter().any(|nic| nic.mac.is_empty()) => Step::AwaitMacs,
        (_, None) => Step::AwaitAddresses,
        (_, Some(text)) if vm.metadata.as_ref() != Some(text) => Step::SetMetadata(text.clone()),
        _ => Step::PowerOn,
    }
}

#[cfg(test)]
mod tests {
    use capv_vsphere::Nic;

    use super::*;

    #[test]
    fn a_vm_is_made_whole_before_it_runs_and_left_alone_after() {
        let gpu = PciDevice::Vgpu { profile: "grid".into() };
        let want = Want {
            hardware_version: 19,
            pci_devices: vec![gpu.clone()],
            metadata: Some("new".into()),
            power_held: false,
        };
        let held = Want { power_held: true, ..want.clone() };
        let unaddressed = Want { metadata: None, ..want.clone() };
        let whole =
            Vm { hardware_version: 20, pci_devices: vec![gpu.clone()], metadata: Some("new".into()), ..Vm::default() };
        let outdated = Vm { hardware_version: 15, metadata: Some("old".into()), ..whole.clone() };
        for (want, vm, step) in [
            (&want, Vm::default(), Step::Upgrade(19)),
            (&want, Vm { pci_devices: vec![], ..whole.clone() }, Step::AddPci(vec![gpu.clone()])),
            (&want, Vm { nics: vec![Nic::default()], ..whole.clone() }, Step::AwaitMacs),
            (&unaddressed, whole.clone(), Step::AwaitAddresses),
            (&want, Vm { metadata: Some("old".into()), ..whole.clone() }, Step::SetMetadata("new".into())),
            (&want, whole.clone(), Step::PowerOn),
            (&held, outdated.clone(), Step::LeaveOff),
            (&held, Vm { power: Power::On, ..whole.clone() }, Step::Runs),
            (&want, Vm { power: Power::On, ..outdated.clone() }, Step::Runs),
            (&unaddressed, Vm { power: Power::On, ..whole.clone() }, Step::Runs),
            (&want, Vm { power: Power::On, pci_devices: vec![], ..whole.clone() }, Step::PciMissing),
            (&want, Vm { power: Power::Suspended, ..outdated.clone() }, Step::Suspended),
        ] {
            assert_eq!(towards_running(want, &vm), step, "{vm:?}");
        }
    }
}
