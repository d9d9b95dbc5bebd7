//! The next step for a VM that exists. No I/O, no clock.

use std::time::Duration;

use capv_api::{PowerOffMode, PowerSpec};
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

#[derive(Clone, Debug, PartialEq)]
pub enum Ending {
    ShutDown,
    /// For this long, or without limit.
    AwaitShutdown(Option<Duration>),
    CannotShutDown,
    PowerOff,
    Detach(Vec<i32>),
    Destroy,
}

/// `asked` is how long ago the guest was asked to shut down, if it was.
pub fn towards_gone(power: &PowerSpec, asked: Option<Duration>, vm: &Vm) -> Ending {
    if vm.power != Power::On {
        let foreign: Vec<i32> = vm.foreign_disks().iter().map(|disk| disk.key).collect();
        return if foreign.is_empty() { Ending::Destroy } else { Ending::Detach(foreign) };
    }
    // A guest that is shutting down stops its tools, so having been asked counts for more than being able.
    match (power.power_off_mode.unwrap_or_default(), asked) {
        (PowerOffMode::Hard, _) => Ending::PowerOff,
        (PowerOffMode::Soft, Some(_)) => Ending::AwaitShutdown(None),
        (PowerOffMode::TrySoft, Some(asked)) if asked < power.soft_timeout() => {
            Ending::AwaitShutdown(Some(power.soft_timeout() - asked))
        }
        (PowerOffMode::Soft | PowerOffMode::TrySoft, None) if vm.can_shut_down => Ending::ShutDown,
        (PowerOffMode::Soft, None) => Ending::CannotShutDown,
        (PowerOffMode::TrySoft, _) => Ending::PowerOff,
    }
}

#[cfg(test)]
mod tests {
    use capv_vsphere::{Disk, Nic};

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

    #[test]
    fn each_power_off_mode_keeps_its_word() {
        use PowerOffMode::{Hard, Soft, TrySoft};
        let seconds = |seconds| Some(Duration::from_secs(seconds));
        for (mode, can_shut_down, asked, ending) in [
            (None, true, None, Ending::PowerOff),
            (Some(Hard), true, seconds(1), Ending::PowerOff),
            (Some(TrySoft), true, None, Ending::ShutDown),
            (Some(TrySoft), false, None, Ending::PowerOff),
            (Some(TrySoft), false, seconds(100), Ending::AwaitShutdown(seconds(200))),
            (Some(TrySoft), true, seconds(300), Ending::PowerOff),
            (Some(Soft), true, None, Ending::ShutDown),
            (Some(Soft), false, None, Ending::CannotShutDown),
            (Some(Soft), true, seconds(9999), Ending::AwaitShutdown(None)),
        ] {
            let power = PowerSpec { power_off_mode: mode, ..PowerSpec::default() };
            let vm = Vm { power: Power::On, can_shut_down, ..Vm::default() };
            assert_eq!(towards_gone(&power, asked, &vm), ending, "{mode:?} {can_shut_down} {asked:?}");
        }
    }

    #[test]
    fn disks_of_others_come_off_before_the_destroy() {
        let disk = |key, uuid: &str| Disk { key, uuid: uuid.into(), ..Disk::default() };
        let mut vm = Vm {
            recorded_disks: Some(vec!["ours".into()]),
            disks: vec![disk(1, "ours"), disk(2, "theirs")],
            ..Vm::default()
        };
        assert_eq!(towards_gone(&PowerSpec::default(), None, &vm), Ending::Detach(vec![2]));
        vm.disks.pop();
        assert_eq!(towards_gone(&PowerSpec::default(), None, &vm), Ending::Destroy);
    }
}
