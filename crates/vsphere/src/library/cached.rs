//! A cached template: its name, the mark that shows it to be ours, and the next step of its import. No I/O.

use crate::{MoRef, digest::digest};

pub const PREFIX: &str = "capv-rs-library-";

/// The template that one version of a library item becomes in one place.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct CachedTemplate {
    pub folder: MoRef,
    pub name: String,
}

impl CachedTemplate {
    /// Whoever has the same `ids`, of the item and the place, gets the same name. vCenter allows that once in a folder.
    pub(crate) fn new(folder: &MoRef, item_name: &str, version: &str, ids: [&str; 3]) -> Self {
        let plain = |text: &str, longest: usize| -> String {
            text.chars().map(|c| if c.is_ascii_alphanumeric() || c == '.' { c } else { '-' }).take(longest).collect()
        };
        let hash = digest(ids.into_iter().chain([version, &folder.id]));
        let hash: String = hash[..6].iter().map(|byte| format!("{byte:02x}")).collect();
        Self { folder: folder.clone(), name: format!("{PREFIX}{}-v{}-{hash}", plain(item_name, 40), plain(version, 8)) }
    }

    /// Its Notes, which the import writes in the same step as the VM. A copy under another name or folder does not match.
    pub(crate) fn mark(&self) -> String {
        format!("Cached from a content library by capv-rs, as {} in {}.", self.name, self.folder.id)
    }
}

/// What has a cached template's name.
#[derive(Clone, Debug, Default)]
pub struct Namesake {
    pub moref: MoRef,
    /// It is a VM with the mark, and no machine's.
    pub is_ours: bool,
    pub is_template: bool,
    pub has_snapshot: bool,
    pub is_off: bool,
    /// It is being built, or a task runs on it.
    pub is_busy: bool,
    /// Of that task.
    pub percent: Option<u8>,
}

#[derive(Debug, PartialEq)]
pub enum Step {
    Deploy,
    Wait(Option<u8>),
    Snapshot(MoRef),
    MarkAsTemplate(MoRef),
    Ready(MoRef),
    /// Holds what is wrong with the namesake.
    Refuse(&'static str),
}

/// All that was done before can be read from vCenter, so any process can go on where another stopped.
pub fn next_step(namesake: Option<&Namesake>, is_deploying: bool) -> Step {
    match namesake {
        None if is_deploying => Step::Wait(None),
        None => Step::Deploy,
        Some(it) if it.is_ours && it.is_template => Step::Ready(it.moref.clone()),
        Some(it) if it.is_busy || is_deploying => Step::Wait(it.percent),
        Some(it) if !it.is_ours => Step::Refuse("is not a readable VM with our Notes; rename or remove it"),
        Some(it) if !it.is_off => Step::Refuse("has been started; remove it"),
        Some(it) if it.has_snapshot => Step::MarkAsTemplate(it.moref.clone()),
        Some(it) => Step::Snapshot(it.moref.clone()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_name_and_the_mark_are_stored_and_must_not_change() {
        let folder = MoRef::new("Folder", "group-v3");
        let cached = CachedTemplate::new(&folder, "Ubuntu 24.04/é", "2", ["item", "domain-c7", "datastore-10"]);
        let name = "capv-rs-library-Ubuntu-24.04---v2-75dd8fe43413";
        assert_eq!(cached.name, name);
        assert_eq!(cached.mark(), format!("Cached from a content library by capv-rs, as {name} in group-v3."));
        assert!(CachedTemplate::new(&folder, &"x".repeat(99), &"1".repeat(99), [""; 3]).name.len() <= 80);
    }

    #[test]
    fn an_import_goes_on_from_whatever_is_there() {
        let vm = MoRef::vm("vm-1");
        let new = Namesake { moref: vm.clone(), is_ours: true, is_off: true, ..Namesake::default() };
        let unfinished = Namesake { is_ours: false, is_busy: true, percent: Some(40), ..new.clone() };
        for (namesake, is_deploying, expected) in [
            (None, false, Step::Deploy),
            (None, true, Step::Wait(None)),
            (Some(unfinished), false, Step::Wait(Some(40))),
            (Some(new.clone()), true, Step::Wait(None)),
            (Some(new.clone()), false, Step::Snapshot(vm.clone())),
            (Some(Namesake { has_snapshot: true, ..new.clone() }), false, Step::MarkAsTemplate(vm.clone())),
            (Some(Namesake { is_template: true, is_busy: true, ..new.clone() }), false, Step::Ready(vm.clone())),
        ] {
            assert_eq!(next_step(namesake.as_ref(), is_deploying), expected, "{namesake:?}");
        }
        for other in [Namesake { is_ours: false, is_template: true, ..new.clone() }, Namesake { is_off: false, ..new }]
        {
            assert!(matches!(next_step(Some(&other), false), Step::Refuse(_)), "{other:?}");
        }
    }
}
