//! A vCenter task, as far as we follow it.

use crate::{Fault, MoRef, wire::xml::Node};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Task {
    pub state: TaskState,
    /// Such as `VirtualMachine.clone`. Empty for a moment after the task was started.
    pub description_id: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum TaskState {
    /// Queued or running.
    #[default]
    Running,
    /// A power task that found the VM in the state it wanted counts as a success.
    Succeeded {
        result: Option<MoRef>,
    },
    Failed(Fault),
}

/// Not `info` as a whole, which changes with every step of progress.
pub(crate) const PATHS: &[&str] = &["info.state", "info.error", "info.result", "info.descriptionId"];

/// The properties of a task, which may arrive one at a time.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct TaskFacts {
    state: String,
    fault: Option<Fault>,
    already_there: bool,
    result: Option<MoRef>,
    description_id: String,
}

impl TaskFacts {
    pub fn set(&mut self, path: &str, value: Option<&Node>) {
        let text = || value.map_or("", Node::text).to_owned();
        match path {
            "info.state" => self.state = text(),
            "info.descriptionId" => self.description_id = text(),
            "info.result" => self.result = value.and_then(Node::moref),
            "info.error" => {
                self.fault = value.map(Fault::from_localized);
                self.already_there = value.and_then(|error| error.at("fault")).is_some_and(|fault| {
                    let existing = fault.text_at("existingState");
                    fault.kind() == "InvalidPowerState"
                        && !existing.is_empty()
                        && existing == fault.text_at("requestedState")
                });
            }
            _ => {}
        }
    }

    pub fn has_ended(&self) -> bool {
        matches!(self.state.as_str(), "success" | "error")
    }

    pub fn lacks_fault(&self) -> bool {
        self.state == "error" && self.fault.is_none()
    }

    pub fn task(&self) -> Task {
        let unexplained = || Fault::new("TaskFailed", "vCenter gave no reason");
        let state = match self.state.as_str() {
            "success" => TaskState::Succeeded { result: self.result.clone() },
            "error" if self.already_there => TaskState::Succeeded { result: None },
            "error" => TaskState::Failed(self.fault.clone().unwrap_or_else(unexplained)),
            _ => TaskState::Running,
        };
        Task { state, description_id: self.description_id.clone() }
    }
}
