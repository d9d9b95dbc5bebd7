//! The one folder that exists only once a client has made it.

use capv_vsphere::MoRef;
use tokio::time::Instant;

use crate::{
    event::{Change, Operation},
    fault::{Fault, Result},
    inventory::{NEW_FOLDER, NEW_FOLDER_ID, VM_FOLDER_ID},
    state::{State, Task},
};

impl State {
    pub fn create_folder(&mut self, who: &str, parent: &MoRef, name: &str) -> Result<MoRef> {
        let folder = MoRef::new("Folder", NEW_FOLDER_ID);
        if (parent.id.as_str(), name) != (VM_FOLDER_ID, NEW_FOLDER) {
            return Err(self.unsupported(who, &format!("The folder {name}")));
        }
        if std::mem::replace(&mut self.has_new_folder, true) {
            return Err(Fault::duplicate_name(name, &folder));
        }
        self.record(who, Change::FolderCreated, None);
        Ok(folder)
    }

    /// Returns a task that has ended. Each VM that the client could see in the folder is logged as unregistered.
    pub fn unregister_folder(&mut self, who: &str, folder: MoRef) -> Result<MoRef> {
        if folder.id != NEW_FOLDER_ID || !self.has_new_folder {
            return Err(Fault::not_found(&folder));
        }
        let inside: Vec<_> = self.vms.values().filter(|vm| vm.folder == folder).cloned().collect();
        self.has_new_folder = !inside.is_empty();
        if inside.is_empty() {
            self.record(who, Change::FolderRemoved, None);
        }
        inside.into_iter().filter(|vm| !vm.is_hidden).for_each(|vm| self.record(who, Change::Unregistered, Some(vm)));
        let task = self.new_moref("Task", "task");
        let outcome = Some(Ok(None));
        self.tasks.insert(
            task.clone(),
            Task { operation: Operation::Destroy, entity: folder, ends: Instant::now(), outcome },
        );
        Ok(task)
    }
}
