//! The guest: it boots after a power-on, takes its addresses, and shuts down when asked.

use std::net::{Ipv4Addr, Ipv6Addr};

use capv_vsphere::{MoRef, Power, metadata};

use crate::{
    event::{Change, GUEST, Operation},
    fault::{Fault, Result},
    state::State,
    vm::{Vm, without_prefix},
};

/// DHCP serves 198.18.0.0/15 and 2001:db8:d::/64, which static addresses should stay out of.
const DHCP4: Ipv4Addr = Ipv4Addr::new(198, 18, 0, 0);
const DHCP6: Ipv6Addr = Ipv6Addr::new(0x2001, 0xdb8, 0xd, 0, 0, 0, 0, 0);

impl State {
    /// The guest uses the metadata that the VM has at this moment.
    pub fn power_on(&mut self, who: &str, mut vm: Vm) {
        vm.power = Power::On;
        vm.boots += 1;
        let (moref, boots) = (vm.moref.clone(), vm.boots);
        let plans = metadata::addresses(&vm.metadata().unwrap_or_default());
        self.store(who, Change::Done(Operation::PowerOn), vm);
        let delay = self.duration(|settings| &settings.boot_time);
        self.after(delay, move |state| {
            let Some(mut vm) = state.still_running(&moref, boots) else { return };
            vm.guest_running = true;
            for nic in &mut vm.nics {
                nic.addresses = addresses(&nic.mac, &plans);
            }
            state.store(GUEST, Change::Booted, vm);
        });
    }

    pub fn power_off(&mut self, who: &str, operation: Operation, mut vm: Vm) {
        vm.power_off();
        self.store(who, Change::Done(operation), vm);
    }

    pub fn shut_down_guest(&mut self, who: &str, moref: MoRef) -> Result<()> {
        let vm = self.visible_vm(&moref)?.clone();
        if vm.is_disconnected {
            return Err(Fault::new("InvalidState", "The operation is not allowed in the current state."));
        }
        if vm.power != Power::On {
            return Err(Fault::power_state(Power::On, vm.power));
        }
        if !vm.guest_running {
            return Err(Fault::new("ToolsUnavailable", "VMware Tools is not running."));
        }
        let (who, boots) = (who.to_owned(), vm.boots);
        self.record(&who, Change::Requested(Operation::Shutdown), Some(vm));
        if !self.chance(self.settings.faults.ignored_shutdown) {
            let delay = self.duration(|settings| &settings.shutdown_time);
            self.after(delay, move |state| {
                if let Some(vm) = state.still_running(&moref, boots) {
                    state.power_off(&who, Operation::Shutdown, vm);
                }
            });
        }
        Ok(())
    }

    /// The VM, unless it has been powered off since that boot.
    fn still_running(&self, moref: &MoRef, boots: u32) -> Option<Vm> {
        self.vms.get(moref).filter(|vm| vm.power == Power::On && vm.boots == boots).cloned()
    }
}

/// A card that the metadata does not mention uses DHCP, which always gives one card the same address.
fn addresses(mac: &str, plans: &[metadata::Addressing]) -> Vec<String> {
    let lease = (u64::from_str_radix(&mac.replace(':', ""), 16).unwrap_or_default() & 0x1_ffff) as u32;
    let dhcp4 = Ipv4Addr::from_bits(DHCP4.to_bits() + lease).to_string();
    let dhcp6 = Ipv6Addr::from_bits(DHCP6.to_bits() + u128::from(lease)).to_string();
    let Some(plan) = plans.iter().find(|plan| plan.mac.eq_ignore_ascii_case(mac)) else { return vec![dhcp4] };
    let fixed = plan.addresses.iter().map(|address| without_prefix(address));
    fixed.chain(plan.dhcp4.then_some(dhcp4)).chain(plan.dhcp6.then_some(dhcp6)).collect()
}
