//! Follows what happens in vCenter: tells the ledger, and has each guest register its Node.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use capv_vcenter_model::{self as model, Change, Disk, Event, Operation};
use capv_vsphere::{MoRef, OWNER_KEY, Power, REQUEST_KEY};
use parking_lot::Mutex;
use serde_json::json;
use tokio::sync::Notify;
use tokio::time::{Instant, sleep};

use crate::api::{Actor, Id, Kind, Object, Workloads};
use crate::chance;
use crate::checks::ledger;
use crate::fixture::{NAMESPACE, NEIGHBOUR, namespace_of};
use crate::schedule::{Neighbour, Setup};
use crate::trace::{self, note};
use crate::violation::{Circumstance, Invariant};

/// No client can see a disk that is attached between its last look and its request to destroy the VM.
const LAST_LOOK: Duration = Duration::from_millis(500);

/// A little more than the default of `--vm-takeover-delay`, during which a newcomer rightly does nothing.
const TAKE_OVER: Duration = Duration::from_secs(95);

#[derive(Default)]
pub struct Activity {
    pub changes: u64,
    pub busy_until: Option<Instant>,
    /// The VMs that are being made, with their names.
    pub cloning: BTreeMap<MoRef, String>,
    /// When each VM got a volume, and whether it was running then.
    volumes: BTreeMap<MoRef, (Instant, bool)>,
}

impl Activity {
    fn count(&mut self, change: &Change, vm: &model::Vm) {
        use Operation::Clone;
        self.changes += 1;
        match change {
            Change::Requested(Clone) => drop(self.cloning.insert(vm.moref.clone(), vm.name.clone())),
            Change::Done(Clone) | Change::Failed(Clone, _) | Change::Forgotten(Clone) => {
                drop(self.cloning.remove(&vm.moref))
            }
            _ => {}
        }
    }

    pub fn stay_busy(&mut self, time: Duration) {
        self.busy_until = self.busy_until.max(Some(Instant::now() + time));
    }
}

pub struct Observer {
    pub setup: Setup,
    pub ledger: ledger::Shared,
    pub workloads: Workloads,
    pub changed: Arc<Notify>,
    pub activity: Arc<Mutex<Activity>>,
}

impl Observer {
    pub fn observe(&self, model: &model::Vcenter, event: &Event) {
        note!("vcenter", "{}: {event}", event.who);
        if let Change::Unsupported(what) = &event.change {
            trace::violate(Invariant::CallsAreWellFormed, &[], format!("the vCenter model does not serve {what}"));
        }
        if event.change == Change::FolderRemoved {
            [NAMESPACE, NEIGHBOUR].iter().for_each(|it| trace::remark(it, Circumstance::FolderRemoved));
        }
        let Some(vm) = &event.vm else { return };
        self.activity.lock().count(&event.change, vm);
        self.changed.notify_waiters();
        match event.change {
            Change::Unregistered if may_be_unseen(&vm.name) => {}
            Change::Unregistered => {
                let account = format!("the folder of {} is removed", vm.name);
                trace::violate(Invariant::NeededThingsKept, &[], account);
            }
            Change::Done(Operation::Destroy) if vm.is_imported => check_unused(model, vm),
            _ if vm.is_imported => {}
            Change::Requested(Operation::Clone) => {
                let running = self.activity.lock().cloning.values().filter(|name| **name == vm.name).count();
                self.ledger.lock().clone_requested(&vm.name, running > 1);
            }
            Change::Requested(operation) => self.requested(operation, vm),
            Change::Done(operation) => self.done(model, operation, vm),
            Change::Booted => self.register_node(&vm.moref),
            _ => {}
        }
    }

    fn requested(&self, operation: Operation, vm: &model::Vm) {
        let ends = matches!(operation, Operation::PowerOff | Operation::Shutdown | Operation::Destroy);
        let mut ledger = self.ledger.lock();
        ledger.asked(&vm.moref.id, &format!("{operation:?}"), ends);
        if operation == Operation::PowerOn {
            ledger.edit(&vm.moref.id, |it| it.starting_on = vm.static_addresses().pop());
        }
        let could_be_seen = |(since, was_running): &(Instant, bool)| {
            *was_running || !self.setup.faults.delays_calls() && since.elapsed() > LAST_LOOK
        };
        if operation == Operation::Destroy
            && vm.disks.iter().any(|disk| disk.first_class)
            && self.activity.lock().volumes.get(&vm.moref).is_some_and(could_be_seen)
            && let Some(vm) = ledger.vms.get(&vm.moref.id)
        {
            let account = format!("the VM of {} is destroyed with a volume attached", vm.machine);
            trace::violate(Invariant::ForeignDiskKept, &vm.subjects(), account);
        }
    }

    fn done(&self, model: &model::Vcenter, operation: Operation, vm: &model::Vm) {
        let (id, mut ledger) = (&vm.moref.id, self.ledger.lock());
        match operation {
            Operation::Clone => {
                let (id, machine, bios_uuid) = (id.clone(), vm.name.clone(), vm.bios_uuid.clone());
                ledger.cloned(ledger::Vm {
                    id,
                    machine,
                    bios_uuid,
                    record: vm.extra_config.get(OWNER_KEY).cloned(),
                    ..ledger::Vm::default()
                });
            }
            Operation::PowerOn => ledger.powered_on(id, vm.static_addresses().pop()),
            Operation::PowerOff | Operation::Shutdown => {
                ledger.edit(id, |vm| vm.is_on = false);
                if self.setup.late_disks {
                    let (model, activity, moref) = (model.clone(), self.activity.clone(), vm.moref.clone());
                    tokio::spawn(async move {
                        sleep(chance::millis(20..=200)).await;
                        attach_disk(&model, &activity, &moref);
                    });
                }
            }
            Operation::Destroy => ledger.edit(id, |vm| vm.is_destroyed = true),
            Operation::Reconfigure | Operation::Upgrade => {
                ledger.edit(id, |it| it.is_hidden = vm.is_hidden);
                ledger.recorded(id, vm.extra_config.get(OWNER_KEY));
                if vm.extra_config.contains_key(REQUEST_KEY) {
                    self.activity.lock().stay_busy(TAKE_OVER);
                }
            }
        }
    }

    /// A neighbour's Node poses as the machine's before the real one is there.
    fn register_node(&self, vm: &MoRef) {
        let Some(vm) = self.ledger.lock().vms.get(&vm.id).cloned() else { return };
        let node = Object::new(&Id::new(Kind::Node, "", &vm.machine), json!({"providerID": vm.provider_id()}));
        let home = namespace_of(&vm.machine);
        if self.setup.neighbour == Neighbour::Running && home != NEIGHBOUR {
            self.workloads[NEIGHBOUR].lock().add(Actor::Kubelet, node.clone());
        }
        let (workload, ledger, longest) = (self.workloads[home].clone(), self.ledger.clone(), self.setup.task_time);
        tokio::spawn(async move {
            sleep(chance::millis(1..=longest)).await;
            let runs = ledger.lock().existing().any(|it| it.id == vm.id && it.is_on);
            let mut workload = workload.lock();
            match workload.has(&node.id()) {
                _ if !runs => {}
                true => workload.edit(Actor::Kubelet, &node.id(), |old| old.spec = node.spec.clone()),
                false => drop(workload.add(Actor::Kubelet, node)),
            }
        });
    }
}

/// A VM that vCenter hides cannot be taken into account, and only its object or its tombstone can tell of a clone that
/// vCenter has forgotten.
fn may_be_unseen(machine: &str) -> bool {
    use Circumstance::*;
    let after = |circumstance| trace::has_happened(&[machine], circumstance);
    after(Hidden) || after(CloneForgotten) && [Abandoned, Retained, BackupLacksVm].into_iter().any(after)
}

fn check_unused(model: &model::Vcenter, template: &model::Vm) {
    let is_its_child = |disk: &Disk| template.disks.iter().any(|its| disk.parent.as_ref() == Some(&its.file));
    for vm in model.vms().iter().filter(|vm| vm.disks.iter().any(is_its_child)) {
        if !may_be_unseen(&vm.name) && !vm.is_hidden {
            let account = format!("the cached template is destroyed under {}", vm.name);
            trace::violate(Invariant::NeededThingsKept, &[], account);
        }
    }
}

/// Attaches a persistent volume, unless the VM has had one.
pub fn attach_disk(model: &model::Vcenter, activity: &Mutex<Activity>, moref: &MoRef) {
    let Some(vm) = model.vm(moref).filter(|_| !activity.lock().volumes.contains_key(moref)) else { return };
    activity.lock().volumes.insert(moref.clone(), (Instant::now(), vm.power == Power::On));
    let (uuid, file) = (chance::uuid().to_string(), format!("[datastore1] volumes/{}.vmdk", moref.id));
    note!("vcenter", "a volume is attached to {}", vm.name);
    model.edit_vm(moref, |vm| {
        vm.disks.push(Disk { key: 2015, uuid, file, parent: None, capacity_kib: 1 << 20, first_class: true })
    });
}
