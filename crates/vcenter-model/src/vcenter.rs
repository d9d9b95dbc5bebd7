//! The handle on a model: what a test can see, what an administrator can do, and the running of timers.

use std::{
    collections::{BTreeMap, BTreeSet},
    mem::take,
    sync::Arc,
};

use capv_vsphere::{MoRef, Power};
use parking_lot::Mutex;
use tokio::{sync::Notify, time::sleep};

use crate::{
    event::{ADMINISTRATOR, Change, Event, Operation},
    inventory,
    settings::{CallFault, Faults, Settings, TaskFault},
    state::State,
    vm::Vm,
};

type Hook = Arc<dyn Fn(&Vcenter, &Event) + Send + Sync>;

/// One vCenter. Clones of the handle share it. It must be made and used inside a tokio runtime.
#[derive(Clone)]
pub struct Vcenter(Arc<Shared>);

struct Shared {
    state: Mutex<State>,
    changed: Notify,
    hook: Mutex<Option<Hook>>,
}

impl Vcenter {
    pub fn new(settings: Settings) -> Self {
        Self(Arc::new(Shared {
            state: Mutex::new(State::new(settings)),
            changed: Notify::new(),
            hook: Mutex::default(),
        }))
    }

    /// Has `hook` called after each event, before anything else runs. It may use the handle that it is given.
    pub fn on_event(&self, hook: impl Fn(&Self, &Event) + Send + Sync + 'static) {
        *self.0.hook.lock() = Some(Arc::new(hook));
    }

    /// Changes the state, and has the open waits for updates look again.
    pub(crate) fn update<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let result = self.update_quietly(change);
        self.0.changed.notify_waiters();
        result
    }

    /// Changes the state, starts the timers that this has set, and calls the hook.
    pub(crate) fn update_quietly<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let mut state = self.0.state.lock();
        let logged = state.log.len();
        let result = change(&mut state);
        let (timers, events) = (take(&mut state.timers), state.log[logged..].to_vec());
        drop(state);
        for (delay, action) in timers {
            let (vcenter, elapsed) = (self.clone(), sleep(delay));
            tokio::spawn(async move {
                elapsed.await;
                vcenter.update(action);
            });
        }
        let hook = self.0.hook.lock().clone();
        if let Some(hook) = hook {
            events.iter().for_each(|event| hook(self, event));
        }
        result
    }

    /// Resolves at the first update after this call.
    pub(crate) fn changed(&self) -> impl Future<Output = ()> {
        self.0.changed.notified()
    }
}

/// Looking. None of this affects a run.
impl Vcenter {
    /// Every VM but the template, hidden and unfinished ones included.
    pub fn vms(&self) -> Vec<Vm> {
        self.0.state.lock().vms.values().filter(|vm| !vm.is_template).cloned().collect()
    }

    pub fn vm(&self, moref: &MoRef) -> Option<Vm> {
        self.0.state.lock().vms.get(moref).cloned()
    }

    /// The members of each cluster module, by its ID.
    pub fn modules(&self) -> BTreeMap<String, BTreeSet<MoRef>> {
        self.0.state.lock().modules.clone()
    }

    /// Deployments from the library count too.
    pub fn running_tasks(&self) -> usize {
        let state = self.0.state.lock();
        let deployments = state.vms.values().filter(|vm| vm.is_imported && vm.is_unfinished).count();
        state.tasks.values().filter(|task| task.outcome.is_none()).count() + deployments
    }

    /// How many requests have arrived, by method, as named for [`Vcenter::disturb_call`].
    pub fn calls(&self) -> BTreeMap<String, usize> {
        self.0.state.lock().calls.clone()
    }

    pub fn log(&self) -> Vec<Event> {
        self.0.state.lock().log.clone()
    }
}

/// What an administrator does. It takes effect at once. `false` or `None` means that there was nothing to do it to.
impl Vcenter {
    /// Destroys the VM, even if it runs.
    pub fn remove_vm(&self, moref: &MoRef) -> bool {
        self.update(|state| state.remove_vm(ADMINISTRATOR, moref))
    }

    pub fn power_off(&self, moref: &MoRef) -> bool {
        let vm = self.finished_vm(moref).filter(|vm| vm.power != Power::Off);
        vm.map(|vm| self.update(|state| state.power_off(ADMINISTRATOR, Operation::PowerOff, vm))).is_some()
    }

    pub fn power_on(&self, moref: &MoRef) -> bool {
        let vm = self.finished_vm(moref).filter(|vm| vm.power != Power::On && !vm.is_orphaned);
        vm.map(|vm| self.update(|state| state.power_on(ADMINISTRATOR, vm))).is_some()
    }

    /// Gives the VM a fresh BIOS UUID, and returns that.
    pub fn change_bios_uuid(&self, moref: &MoRef) -> Option<String> {
        let fresh = self.update_quietly(State::uuid);
        self.edit_vm(moref, |vm| vm.bios_uuid.clone_from(&fresh)).then_some(fresh)
    }

    /// Takes the VM out of every client's sight. It keeps running.
    pub fn hide_vm(&self, moref: &MoRef) -> bool {
        self.edit_vm(moref, |vm| vm.is_hidden = true)
    }

    /// Brings it back with the same reference. It rejoins no view by itself.
    pub fn unhide_vm(&self, moref: &MoRef) -> bool {
        self.edit_vm(moref, |vm| vm.is_hidden = false)
    }

    /// Has the VM's host lose it, which also stops it.
    pub fn orphan_vm(&self, moref: &MoRef) -> bool {
        self.edit_vm(moref, |vm| {
            vm.power_off();
            vm.is_orphaned = true;
        })
    }

    /// Any other change, such as renaming a VM, taking a snapshot or attaching a volume. `edit` must leave `moref` alone.
    pub fn edit_vm(&self, moref: &MoRef, edit: impl FnOnce(&mut Vm)) -> bool {
        let Some(mut vm) = self.finished_vm(moref) else { return false };
        edit(&mut vm);
        self.update(|state| state.store(ADMINISTRATOR, Change::Done(Operation::Reconfigure), vm));
        true
    }

    /// Clones `source` into the same folder, with its `extraConfig` and new UUIDs. `None` also if the name is taken there.
    pub fn copy_vm(&self, source: &MoRef, name: &str) -> Option<MoRef> {
        self.add_copy(&self.finished_vm(source)?, name)
    }

    /// Clones the template into [`inventory::FOLDER`]. `None` if the name is taken there.
    pub fn create_vm(&self, name: &str) -> Option<MoRef> {
        let folder = inventory::ENTITIES.iter().find(|entity| entity.name == inventory::FOLDER)?.moref();
        self.add_copy(&Vm { folder, ..inventory::template() }, name)
    }

    /// A Pod on the guest takes the place of another, which changes `guest.net` alone. That is too common to be logged.
    pub fn replace_pod(&self, moref: &MoRef) -> bool {
        self.update(|state| {
            state.touch(moref);
            state.vms.get_mut(moref).map(|vm| vm.pods += 1).is_some()
        })
    }

    pub fn remove_module(&self, id: &str) -> bool {
        self.update(|state| state.remove_module(ADMINISTRATOR, id))
    }

    fn add_copy(&self, source: &Vm, name: &str) -> Option<MoRef> {
        self.update(|state| {
            let vm = state.copy_of(source, name);
            state.check_name(&vm).ok()?;
            let moref = vm.moref.clone();
            state.store(ADMINISTRATOR, Change::Done(Operation::Clone), vm);
            Some(moref)
        })
    }

    fn finished_vm(&self, moref: &MoRef) -> Option<Vm> {
        self.vm(moref).filter(|vm| !vm.is_unfinished)
    }
}

/// Faults.
impl Vcenter {
    pub fn set_faults(&self, faults: Faults) {
        self.0.state.lock().settings.faults = faults;
    }

    /// Strikes the next call of `method`, such as `CloneVM_Task` or `POST /rest/vcenter/cluster/modules`.
    pub fn disturb_call(&self, method: &str, fault: CallFault) {
        self.0.state.lock().call_faults.push((method.into(), fault));
    }

    /// Strikes the next task of this kind.
    pub fn disturb_task(&self, operation: Operation, fault: TaskFault) {
        self.0.state.lock().task_faults.push((operation, fault));
    }

    /// While it is full, each clone fails after the time of a short task.
    pub fn set_datastore_full(&self, is_full: bool) {
        self.0.state.lock().is_datastore_full = is_full;
    }

    /// Ends every session, with its views and collectors.
    pub fn lapse_sessions(&self) {
        self.update(|state| {
            state.sessions.clear();
            state.record(ADMINISTRATOR, Change::SessionsLapsed, None);
        });
    }

    /// Drops every task, as a restart does. Those that were running go on and take effect.
    pub fn forget_tasks(&self) {
        self.update(|state| take(&mut state.tasks).keys().for_each(|task| state.touch(task)));
    }

    /// While it is unreachable, connections are refused and open ones break. Tasks and guests go on.
    pub fn set_reachable(&self, reachable: bool) {
        self.update(|state| {
            state.reachable = reachable;
            state.record(ADMINISTRATOR, Change::Reachable(reachable), None);
        });
    }
}
