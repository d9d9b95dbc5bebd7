//! The methods that start a task on a VM, and what each task does.

use capv_vsphere::{MoRef, Power};

use crate::{
    event::{Change, Operation},
    fault::{Fault, Result},
    spec::Spec,
    state::State,
    vm::Vm,
    xml::Element,
};

impl State {
    /// Returns the task.
    pub fn start_clone(&mut self, who: &str, call: Element) -> Result<MoRef> {
        let (source, folder) = (self.visible_vm(&call.moref_at("_this"))?.clone(), call.moref_at("folder"));
        if !self.is_visible(&folder) {
            return Err(Fault::not_found(&folder));
        }
        let host = call.at("spec.location.host").map(Element::moref);
        let mut vm = Vm { folder, host, ..self.copy_of(&source, call.text_at("name")) };
        if call.text_at("spec.location.diskMoveType") == "createNewChildDiskBacking" {
            for (child, parent) in vm.disks.iter_mut().zip(&source.disks) {
                (child.uuid, child.parent) = (parent.uuid.clone(), Some(parent.file.clone()));
            }
        }
        let spec = self.read_spec(who, call.at("spec.config"))?;
        self.apply_spec(spec, &mut vm)?;
        let name_check = self.check_name(&vm);
        if name_check.is_ok() && self.chance(self.settings.faults.early_clone) {
            self.vms.insert(vm.moref.clone(), Vm { is_unfinished: true, ..vm.clone() });
        }
        Ok(self.start_task(who, Operation::Clone, source.moref, vm.clone(), move |state, who| {
            name_check?;
            state.check_place(&vm)?;
            state.store(who, Change::Done(Operation::Clone), vm);
            Ok(())
        }))
    }

    /// A new VM with the `extraConfig` and devices of `source`, and identifiers of its own. It is not stored.
    pub fn copy_of(&mut self, source: &Vm, name: &str) -> Vm {
        let mut vm = Vm {
            moref: self.new_moref("VirtualMachine", "vm"),
            name: name.into(),
            folder: source.folder.clone(),
            bios_uuid: self.uuid(),
            instance_uuid: self.uuid(),
            extra_config: source.extra_config.clone(),
            hardware_version: source.hardware_version,
            nics: source.nics.clone(),
            ..Vm::default()
        };
        vm.power_off();
        vm.nics.iter_mut().for_each(|nic| nic.mac = self.new_mac());
        source.disks.iter().for_each(|disk| self.add_disk(&mut vm, disk.capacity_kib));
        vm
    }

    pub fn check_place(&self, vm: &Vm) -> Result<()> {
        if self.is_visible(&vm.folder) { self.check_name(vm) } else { Err(Fault::not_found(&vm.folder)) }
    }

    pub fn check_name(&self, vm: &Vm) -> Result<()> {
        let holder = self.children(&vm.folder).find(|(name, holder)| *name == vm.name && *holder != vm.moref);
        holder.map_or(Ok(()), |(name, holder)| Err(Fault::duplicate_name(name, &holder)))
    }

    /// A change that has no task.
    pub fn edit(&mut self, who: &str, moref: &MoRef, change: Change, edit: impl FnOnce(&mut Vm)) -> Result<Vec<MoRef>> {
        let mut vm = self.visible_vm(moref)?.clone();
        edit(&mut vm);
        self.store(who, change, vm);
        Ok(Vec::new())
    }

    /// Starts any task but a clone, and returns it.
    pub fn start_change(&mut self, who: &str, operation: Operation, call: Element) -> Result<MoRef> {
        let moref = call.moref_at("_this");
        let vm = self.visible_vm(&moref)?.clone();
        let mut spec = self.read_spec(who, call.at("spec"))?;
        spec.has_snapshot = call.name().contains("Snapshot").then(|| call.name() == "CreateSnapshot_Task");
        let version = call.text_at("version").trim_start_matches("vmx-").parse().unwrap_or_default();
        let effect = move |state: &mut Self, who: &str| state.change(who, operation, &moref, spec, version);
        Ok(self.start_task(who, operation, vm.moref.clone(), vm, effect))
    }

    fn change(&mut self, who: &str, operation: Operation, moref: &MoRef, spec: Spec, version: u32) -> Result<()> {
        let mut vm = self.visible_vm(moref)?.clone();
        match (operation, vm.power) {
            _ if vm.is_unfinished => return Err(Fault::new("TaskInProgress", "The VM is still being cloned.")),
            _ if vm.is_disconnected || vm.is_orphaned && operation != Operation::Destroy => {
                return Err(Fault::new("InvalidState", "The operation is not allowed in the current state."));
            }
            (Operation::PowerOff, Power::Off) => return Err(Fault::power_state(Power::On, vm.power)),
            (Operation::PowerOn | Operation::Destroy | Operation::Upgrade, Power::On) => {
                return Err(Fault::power_state(Power::Off, vm.power));
            }
            (Operation::Upgrade, _) if version <= vm.hardware_version => {
                return Err(Fault::new("AlreadyUpgraded", "The VM's hardware is that new already."));
            }
            (Operation::PowerOn, _) => self.power_on(who, vm),
            (Operation::PowerOff, _) => self.power_off(who, operation, vm),
            (Operation::Destroy, _) => _ = self.remove_vm(who, moref),
            (Operation::Upgrade, _) => self.store(who, Change::Done(operation), Vm { hardware_version: version, ..vm }),
            _ => {
                self.apply_spec(spec, &mut vm)?;
                self.store(who, Change::Done(operation), vm);
            }
        }
        Ok(())
    }
}
