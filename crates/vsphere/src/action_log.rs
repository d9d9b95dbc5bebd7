//! The log of what is changed in vCenter: a line when a task starts, and one for the outcome of each action.
//!
//! A request that was refused changed nothing. It is retried, and so is left to the log of failures.

use tokio::time::Instant;

use crate::{Error, MoRef, Result, Session, TaskState};

/// One action, from its request to its outcome.
#[derive(Clone, Debug)]
pub struct LoggedAction {
    name: &'static str,
    server: String,
    why: String,
    vm: Option<String>,
    /// vCenter's ID of what is changed.
    target: Option<String>,
    began: Instant,
}

impl Session {
    /// `name` is one word, such as `destroy`, and `why` a clause.
    pub fn logged(&self, name: &'static str, why: impl Into<String>) -> LoggedAction {
        let server = self.server().to_owned();
        LoggedAction { name, server, why: why.into(), vm: None, target: None, began: Instant::now() }
    }
}

impl LoggedAction {
    pub fn on_vm(self, name: &str, moref: Option<&MoRef>) -> Self {
        Self { vm: Some(name.to_owned()), target: moref.map(|moref| moref.id.clone()), ..self }
    }

    pub(crate) fn on(self, id: &str) -> Self {
        Self { target: Some(id.to_owned()), ..self }
    }

    /// Logs the reply to a request for a task, and passes it on.
    pub fn started(&self, reply: Result<MoRef>) -> Result<MoRef> {
        reply.inspect(|task| self.write(Some(task), "started", None)).inspect_err(|error| self.unanswered(error))
    }

    /// Logs a reply that is the action's outcome, and passes it on.
    pub fn answered<T>(&self, reply: Result<T>) -> Result<T> {
        reply.inspect(|_| self.write(None, "succeeded", None)).inspect_err(|error| self.unanswered(error))
    }

    /// As [`answered`](Self::answered), for a request that is answered only after minutes, so that its start is logged too.
    pub(crate) async fn run_long(&self, request: impl Future<Output = Result<()>>) -> Result<()> {
        self.write(None, "started", None);
        let result = request.await;
        match &result {
            Ok(()) => self.write(None, "succeeded", None),
            Err(error) if error.may_have_started() => self.write(None, "unknown", Some(&error.to_string())),
            Err(error) => self.write(None, "failed", Some(&error.to_string())),
        }
        result
    }

    /// Without a `state`, vCenter has forgotten the task.
    pub fn ended(&self, task: &MoRef, state: Option<&TaskState>) {
        match state {
            Some(TaskState::Running) => {}
            Some(TaskState::Succeeded { result }) => {
                let target = self.target.clone().or(result.as_ref().map(|made| made.id.clone()));
                Self { target, ..self.clone() }.write(Some(task), "succeeded", None);
            }
            Some(TaskState::Failed(fault)) => self.write(Some(task), "failed", Some(&fault.to_string())),
            None => self.write(Some(task), "unknown", Some("vCenter has forgotten the task")),
        }
    }

    fn unanswered(&self, error: &Error) {
        if error.may_have_started() {
            self.write(None, "unknown", Some(&error.to_string()));
        }
    }

    fn write(&self, task: Option<&MoRef>, outcome: &str, error: Option<&str>) {
        let (action, server, why) = (self.name, self.server.as_str(), self.why.as_str());
        let (vm, id, task) = (self.vm.as_deref(), self.target.as_deref(), task.map(|task| task.id.as_str()));
        let seconds = self.began.elapsed().as_millis() as f64 / 1000.0;
        match error {
            None => tracing::info!(action, outcome, vm, id, task, seconds, server, why, "vCenter action"),
            Some(error) => tracing::warn!(action, outcome, vm, id, task, seconds, server, why, error, "vCenter action"),
        }
    }
}
