//! One content library with one OVF item, which gets a new version a minute into the run.

use std::time::Duration;

use capv_vsphere::MoRef;
use serde_json::{Value, json};

use crate::{event::Change, inventory, state::State, vm::Vm};

const NEW_VERSION: Duration = Duration::from_secs(60);

impl State {
    pub fn library_item(&self) -> Value {
        let version = if self.began.elapsed() < NEW_VERSION { "1" } else { "2" };
        json!({"name": inventory::TEMPLATE, "type": "ovf", "content_version": version})
    }

    /// Lists the VM at once. Returns the result, and how long it takes to come.
    pub fn deploy(&mut self, who: &str, body: &Value) -> (Value, Duration) {
        let text = |pointer| body.pointer(pointer).and_then(Value::as_str).unwrap_or_default();
        let vm = Vm {
            folder: MoRef::new("Folder", text("/target/folder_id")),
            notes: text("/deployment_spec/annotation").into(),
            is_imported: true,
            ..self.copy_of(&inventory::template(), text("/deployment_spec/name"))
        };
        if self.check_place(&vm).is_err() {
            return (json!({"succeeded": false}), Duration::ZERO);
        }
        let (who, time) = (who.to_owned(), self.duration(|settings| &settings.clone_time));
        let fails = self.chance(self.settings.faults.failed_task);
        self.vms.insert(vm.moref.clone(), Vm { is_unfinished: true, ..vm.clone() });
        self.after(time, move |state| match fails {
            true => drop(state.take_vm(&vm.moref)),
            false => state.store(&who, Change::Imported, vm),
        });
        (json!({"succeeded": !fails}), time)
    }
}
