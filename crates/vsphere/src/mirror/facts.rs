//! What is known of one object, from a read or from the stream's changes.

use crate::{
    Error, MoRef,
    properties::Object,
    task::{self, TaskFacts},
    vm::{self, VmFacts},
    wire::xml::Node,
};

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) enum Facts {
    #[default]
    Unread,
    Vm(VmFacts),
    Task(TaskFacts),
    Gone,
    Failed(Error),
}

pub(super) fn paths(moref: &MoRef) -> &'static [&'static str] {
    if moref.kind == "Task" { task::PATHS } else { vm::PATHS }
}

impl Facts {
    pub fn blank(moref: &MoRef) -> Self {
        if moref.kind == "Task" { Self::Task(TaskFacts::default()) } else { Self::Vm(VmFacts::new(moref)) }
    }

    pub fn from_read(object: &Object) -> Self {
        if object.is_missing() {
            return Self::Gone;
        }
        let mut facts = Self::blank(&object.moref);
        for (path, value) in &object.values {
            facts.set(path, Some(value));
        }
        let denied = object.faults().find(|fault| fault.name == "NoPermission");
        match (denied.or(object.faults().next()), &mut facts) {
            (None, _) => {}
            // A VM whose host or storage is away faults on its configuration, and exists nonetheless.
            (Some(_), Self::Vm(vm)) if denied.is_none() => vm.mark_inaccessible(),
            (Some(fault), _) => facts = Self::Failed(Error::Fault(fault.clone())),
        }
        facts
    }

    /// These facts after an `enter` or `modify` update, or `None` if only a read can tell.
    pub fn after(&self, moref: &MoRef, update: &Node) -> Option<Self> {
        let entering = update.text_at("kind") == "enter";
        // An inaccessible VM may have had properties that could not be read, which a change does not make up for.
        let partial = !entering && matches!(self, Self::Vm(facts) if !facts.vm.accessible);
        let hidden = |missing: &Node| {
            !missing.text_at("path").ends_with(']')
                || missing.at("fault.fault").is_none_or(|fault| fault.kind() != "InvalidProperty")
        };
        if !self.can_change() || partial || update.each("missingSet").any(hidden) {
            return None;
        }
        // vCenter may report a key of `extraConfig` as itself, as the whole array, or not at all.
        let reports_keys = update.each("changeSet").any(|change| is_key(change.text_at("name")));
        let mut facts = self.clone();
        if entering {
            paths(moref).iter().filter(|path| reports_keys || !is_key(path)).for_each(|path| facts.set(path, None));
        }
        for change in update.each("changeSet") {
            let name = change.text_at("name");
            if paths(moref).contains(&name) {
                let value = match change.text_at("op") {
                    "remove" | "indirectRemove" => None,
                    "assign" => change.at("val"),
                    "add" if is_key(name) => change.at("val"),
                    _ => return None,
                };
                facts.set(name, value);
            } else if paths(moref).iter().any(|path| is_within(path, name) || is_within(name, path)) {
                return None;
            }
        }
        // Users hold on to what they were shown, so an equal copy would be kept twice.
        if let (Self::Vm(old), Self::Vm(new)) = (self, &mut facts)
            && old.vm == new.vm
        {
            new.vm = old.vm.clone();
        }
        match (self, &facts) {
            (_, Self::Task(task)) if task.lacks_fault() => None,
            (Self::Vm(old), Self::Vm(new)) if old.change_version != new.change_version && !reports_keys => None,
            _ => Some(facts),
        }
    }

    /// Whether the object belongs in the view.
    pub fn can_change(&self) -> bool {
        match self {
            Self::Vm(_) => true,
            Self::Task(task) => !task.has_ended(),
            _ => false,
        }
    }

    fn set(&mut self, path: &str, value: Option<&Node>) {
        match self {
            Self::Vm(vm) => vm.set(path, value),
            Self::Task(task) => task.set(path, value),
            _ => {}
        }
    }
}

fn is_key(path: &str) -> bool {
    path.starts_with("config.extraConfig[")
}

fn is_within(path: &str, outer: &str) -> bool {
    path.strip_prefix(outer).is_some_and(|rest| rest.starts_with(['.', '[']))
}
