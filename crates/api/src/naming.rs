//! The one name shared by a VSphereVM, its VM, the guest and its Node.
//!
//! A machine's VSphereVM is found by computing the name again, so the result must be the same as CAPV's.

use std::cell::RefCell;
use std::collections::HashMap;
use std::mem;

use gtmpl_ng::{Context, Limits, Template, Value};

use crate::go_template::{guarded, trim_suffix, trunc};
use crate::{VSphereMachineSpec, abbreviated};

const MAX_NAME: usize = 63;
pub(crate) const MAX_WINDOWS_NAME: usize = 15;
/// Four times what v1beta2 admits, because v1beta1 sets no limit.
const MAX_TEMPLATE: usize = 4096;
/// How many names each of the two maps of [`Memo`] holds.
const REMEMBERED: usize = 1024;

/// Rendered names, by template and Machine name. A reconcile needs its machine's name several times, and rendering
/// starts a thread. When `recent` is full it replaces `older`, which drops the names that are no longer used.
#[derive(Default)]
struct Memo {
    recent: HashMap<(String, String), String>,
    older: HashMap<(String, String), String>,
}

thread_local! {
    static MEMO: RefCell<Memo> = RefCell::default();
}

impl Memo {
    fn render(&mut self, template: &str, machine_name: &str) -> Result<String, Error> {
        let key = (template.to_owned(), machine_name.to_owned());
        if let Some(name) = self.recent.get(&key) {
            return Ok(name.clone());
        }
        let name = self.older.remove(&key).map_or_else(|| render(template, machine_name), Ok)?;
        if self.recent.len() >= REMEMBERED {
            self.older = mem::take(&mut self.recent);
        }
        self.recent.insert(key, name.clone());
        Ok(name)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("spec.naming.template {template:?} {problem}")]
    Template { template: String, problem: String },
    #[error("spec.os \"Windows\" shortens the name to {0:?}, which is not a valid object name")]
    Windows(String),
    /// The template is not at fault, and another try may work.
    #[error("spec.naming.template was not rendered, because a thread could not be started: {0}")]
    Unavailable(String),
}

/// The VM name for the Machine (not the VSphereMachine) called `machine_name`. It is always a valid object name.
pub fn vm_name(machine_name: &str, spec: &VSphereMachineSpec) -> Result<String, Error> {
    let template = spec.naming.template.as_deref().filter(|template| !template.is_empty());
    let mut name = match template {
        Some(template) => MEMO.with_borrow_mut(|memo| memo.render(template, machine_name))?,
        None => machine_name.to_owned(),
    };
    // The length of the Machine's name decides, not that of the result.
    let shorten = spec.clone.is_windows() && machine_name.len() > MAX_WINDOWS_NAME;
    if shorten && let (Some(head), Some(tail)) = (name.get(..9), name.get(name.len().saturating_sub(5)..)) {
        name = format!("{}-{tail}", head.strip_suffix('-').unwrap_or(head));
    }
    match template {
        Some(template) => checked(template, name),
        None if shorten && !is_dns_subdomain(&name) => Err(Error::Windows(name)),
        None => Ok(name),
    }
}

/// What admission asks of a template: that it gives a valid name for a Machine called `machine`.
pub fn check_template(template: &str) -> Result<(), Error> {
    checked(template, render(template, "machine")?).map(drop)
}

fn checked(template: &str, name: String) -> Result<String, Error> {
    if is_dns_subdomain(&name) {
        return Ok(name);
    }
    let rule = "lower-case letters, digits, '-' and '.', with a letter or digit at each end of every part";
    Err(bad(template, format!("gives {name:?}, but a name must be {rule}")))
}

fn bad(template: &str, problem: String) -> Error {
    Error::Template { template: template.chars().take(200).collect(), problem }
}

fn render(template: &str, machine_name: &str) -> Result<String, Error> {
    if template.len() > MAX_TEMPLATE {
        return Err(bad(template, format!("is longer than {MAX_TEMPLATE} bytes")));
    }
    let outcome = guarded(|| execute(template, machine_name));
    let rendered = outcome.map_err(|error| Error::Unavailable(error.to_string()))?;
    let mut name =
        rendered.map_err(|cause| bad(template, format!("cannot be rendered: {}", abbreviated(&cause, 250))))?;
    // A character that the cut would split is kept, so that the name is refused like any other that is not ASCII.
    name.truncate(name.ceil_char_boundary(MAX_NAME));
    Ok(name)
}

fn execute(text: &str, machine_name: &str) -> Result<String, String> {
    let limits = Limits::DEFAULT.with_total_iterations(1000).with_output_bytes(1 << 16).with_function_output(1 << 12);
    let mut template = Template::with_limits(limits);
    template.add_func("trunc", trunc);
    template.add_func("trimSuffix", trim_suffix);
    template.parse(text).map_err(|error| error.to_string())?;
    // An unknown field of an `Object` is an error, as with Go's missingkey=error; that of a `Map` is not.
    let object = |key: &str, value| Value::Object(HashMap::from([(key.to_owned(), value)]));
    let data = object("machine", object("name", machine_name.into()));
    template.render(&Context::from(data)).map_err(|error| error.to_string())
}

fn is_dns_subdomain(name: &str) -> bool {
    name.split('.').all(|part| {
        let allowed = part.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'));
        allowed && !part.is_empty() && !part.starts_with('-') && !part.ends_with('-')
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_memo_is_bounded_and_keeps_templates_and_machines_apart() {
        let mut memo = Memo::default();
        for round in 0..=REMEMBERED {
            for prefix in ["a", "b", "a"] {
                let name = memo.render(&format!("{prefix}-{{{{ .machine.name }}}}"), &round.to_string());
                assert_eq!(name, Ok(format!("{prefix}-{round}")));
            }
        }
        assert_eq!((memo.recent.len(), memo.older.len()), (2, REMEMBERED));
    }
}
