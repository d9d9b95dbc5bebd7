//! Why an action is taken on a VM, in words for the log.

use capv_runtime::Object;
use capv_vsphere::{Action, LoggedAction, MoRef, Session};

use super::reconcile::VmReconcile;

impl VmReconcile<'_> {
    pub fn logged(&self, session: &Session, name: &'static str, vm: Option<&MoRef>, why: &str) -> LoggedAction {
        session.logged(name, why).on_vm(&self.pass.object.key().name, vm)
    }

    pub fn logged_task(&self, session: &Session, action: &Action) -> LoggedAction {
        let why = match action {
            _ if self.is_deleting() => &self.why_deleting(),
            Action::Clone(_) => "the machine has no VM",
            Action::SetExtraConfig { .. } => "the Node has joined, so the bootstrap data is erased",
            Action::PowerOn(_) if self.has_run() => "the VM was found off",
            Action::PowerOn(_) => "the VM is ready for its first boot",
            _ => "the VM is off, and not yet as its spec says",
        };
        self.logged(session, action.name(), action.vm(), why)
    }

    /// Names the highest object that is being deleted, and since when.
    pub fn why_deleting(&self) -> String {
        fn deleted<K: Object>(object: &K) -> Option<String> {
            let time = object.meta().deletion_timestamp.as_ref()?.0;
            Some(format!("{} {} was deleted at {time}", K::kind(&()), object.key()))
        }
        let cluster = self.cluster.as_ref().and_then(|key| self.caches.clusters.peek(key));
        let machine = self.machine.as_ref().and_then(|machine| self.caches.machine_of(machine));
        let chain = [
            cluster.as_deref().and_then(deleted),
            machine.as_deref().and_then(deleted),
            self.machine.as_deref().and_then(deleted),
            deleted(&*self.pass.object),
        ];
        chain.into_iter().flatten().next().unwrap_or_default()
    }

    /// Whether the VM is known to have been up before.
    pub fn has_run(&self) -> bool {
        self.pass.status.ready.is_some() || self.machine.as_ref().is_some_and(|it| it.spec.provider_id.is_some())
    }
}
