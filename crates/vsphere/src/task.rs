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
    /// The power state that made vCenter refuse the task.
    refused_in: String,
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
                let refusal = value.and_then(|error| error.at("fault")).filter(|it| it.kind() == "InvalidPowerState");
                self.refused_in = refusal.map_or("", |fault| fault.text_at("existingState")).into();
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

    /// The fault's `requestedState` does not tell: it is the state that the task would have had to start from.
    fn was_already_there(&self) -> bool {
        matches!(
            (self.description_id.as_str(), self.refused_in.as_str()),
            ("VirtualMachine.powerOn", "poweredOn") | ("VirtualMachine.powerOff", "poweredOff")
        )
    }

    pub fn task(&self) -> Task {
        let unexplained = || Fault::new("TaskFailed", "vCenter gave no reason");
        let state = match self.state.as_str() {
            "success" => TaskState::Succeeded { result: self.result.clone() },
            "error" if self.was_already_there() => TaskState::Succeeded { result: None },
            "error" => TaskState::Failed(self.fault.clone().unwrap_or_else(unexplained)),
            _ => TaskState::Running,
        };
        Task { state, description_id: self.description_id.clone() }
    }
}
