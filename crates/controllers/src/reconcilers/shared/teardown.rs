//! The steps by which a VM is stopped and destroyed. No I/O, no clock.

use std::time::Duration;

use capv_api::{PowerOffMode, PowerSpec};
use capv_vsphere::{Action, Power, Vm};

#[derive(Clone, Debug, PartialEq)]
pub enum Ending {
    ShutDown,
    /// For this long, or without limit.
    AwaitShutdown(Option<Duration>),
    CannotShutDown,
    PowerOff,
    /// vCenter does not detach a disk that is part of a snapshot.
    RemoveSnapshots,
    Detach(Vec<i32>),
    Destroy,
}

/// `asked` is how long ago the guest was asked to shut down, if it was.
pub fn towards_gone(power: &PowerSpec, asked: Option<Duration>, vm: &Vm) -> Ending {
    // No host has an orphaned VM, so it can be neither stopped nor changed.
    if vm.orphaned {
        return Ending::Destroy;
    }
    if vm.power != Power::On {
        let foreign: Vec<i32> = vm.foreign_disks().iter().map(|disk| disk.key).collect();
        return match (foreign.is_empty(), vm.has_snapshot) {
            (true, _) => Ending::Destroy,
            // The hardware of a suspended VM cannot be changed.
            (false, _) if vm.power == Power::Suspended => Ending::PowerOff,
            (false, true) => Ending::RemoveSnapshots,
            (false, false) => Ending::Detach(foreign),
        };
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

impl Ending {
    /// The task that takes this step and what to call it, unless the step is up to the guest.
    pub fn task(&self, vm: &Vm) -> Option<(Action, &'static str)> {
        let vm = vm.moref.clone();
        Some(match self {
            Self::ShutDown | Self::AwaitShutdown(_) | Self::CannotShutDown => return None,
            Self::PowerOff => (Action::PowerOff(vm), "Powering off"),
            Self::RemoveSnapshots => (Action::RemoveSnapshots(vm), "Removing snapshots, so that disks can be detached"),
            Self::Detach(keys) => (Action::DetachDisks { vm, keys: keys.clone() }, "Detaching disks that are not ours"),
            Self::Destroy => (Action::Destroy(vm), "Destroying the VM"),
        })
    }
}

/// What to tell the user of the disks that are about to be detached, since their files stay.
pub fn detached_disks(vm: &Vm) -> String {
    let files: Vec<_> = vm.foreign_disks().iter().map(|disk| disk.file.as_str()).collect();
    format!("These disks did not come with VM {}, and are detached and kept: {}", vm.name, files.join(", "))
}

#[cfg(test)]
mod tests {
    use capv_vsphere::Disk;

    use super::*;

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
        assert_eq!(
            towards_gone(&PowerSpec::default(), None, &Vm { power: Power::Suspended, ..vm.clone() }),
            Ending::PowerOff
        );
        vm.has_snapshot = true;
        assert_eq!(towards_gone(&PowerSpec::default(), None, &vm), Ending::RemoveSnapshots);
        vm.disks.pop();
        assert_eq!(towards_gone(&PowerSpec::default(), None, &vm), Ending::Destroy);
    }
}
