//! Custom attributes, which a user sets by annotation.

use capv_api::names::annotation::CUSTOM_ATTRIBUTES;
use capv_vsphere::{Session, Vm};

use super::halt::Flow;
use super::reconcile::VmReconcile;
use crate::status::conditions::{Conditions, LONGEST_MESSAGE};
use crate::status::reasons::attributes;

/// The name and value of each entry. Line ends separate them, and so does a comma that another `name=` follows.
pub fn parse_attributes(list: &str) -> Vec<Result<(String, String), String>> {
    if list.len() > LONGEST_MESSAGE {
        return vec![Err(format!("it is longer than {LONGEST_MESSAGE} bytes"))];
    }
    let mut entries: Vec<String> = Vec::new();
    for line in list.lines() {
        for (at, piece) in line.trim().trim_end_matches(',').split(',').enumerate() {
            match entries.last_mut() {
                Some(entry) if at > 0 && !piece.contains('=') => entry.extend([",", piece]),
                _ => entries.push(piece.to_owned()),
            }
        }
    }
    let attribute = |entry: &str| {
        let parts = entry.split_once('=').map(|(name, value)| (name.trim().to_owned(), value.trim().to_owned()));
        parts.filter(|(name, _)| !name.is_empty()).ok_or_else(|| format!("{entry:?} is not of the form name=value"))
    };
    entries.iter().map(|entry| entry.trim()).filter(|entry| !entry.is_empty()).map(attribute).collect()
}

impl VmReconcile<'_> {
    /// Returns whether the attributes are as asked. A wrong one is reported apart from `Ready`, since the VM is fine.
    pub async fn set_attributes(&mut self, session: &Session, vm: &Vm) -> Flow<bool> {
        let Some(list) = self.asked_anywhere(CUSTOM_ATTRIBUTES).filter(|list| !list.is_empty()).map(str::to_owned)
        else {
            self.pass.status.remove(&attributes::TYPE);
            self.memory.attributes.clear();
            return Ok(true);
        };
        // The condition remembers the list, so that a restart sets nothing again.
        if self.pass.status.get(&attributes::TYPE).is_some_and(|it| it.status == "True" && it.message == list) {
            return Ok(true);
        }
        let mut problems = Vec::new();
        for attribute in parse_attributes(&list) {
            match attribute {
                Err(problem) => problems.push(problem),
                Ok((name, value)) if self.memory.attributes.get(&name) == Some(&value) => {}
                Ok((name, value)) => {
                    let log =
                        self.logged(session, "set-attribute", Some(&vm.moref), &format!("the annotation names {name}"));
                    match log.answered(session.set_attribute(&vm.moref, &name, &value).await) {
                        Ok(()) => drop(self.memory.attributes.insert(name, value)),
                        Err(error) if error.is_connection() => return Err(error.into()),
                        Err(error) => problems.push(error.to_string()),
                    }
                }
            }
        }
        if problems.is_empty() {
            self.pass.status.set(attributes::SET, &list);
            self.memory.attributes.clear();
            return Ok(true);
        }
        let message = format!("The annotation {CUSTOM_ATTRIBUTES}: {}", problems.join("; "));
        self.warn("InvalidConfiguration", &message);
        self.pass.status.set(attributes::FAILED, message);
        Ok(false)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn attributes_are_read_as_people_list_them() {
        let pair = |(name, value): (&str, &str)| Ok((name.to_owned(), value.to_owned()));
        assert_eq!(
            parse_attributes("Owner = Ops, North, Cost centre=a=b,\r\n\nNote=\n"),
            [("Owner", "Ops, North"), ("Cost centre", "a=b"), ("Note", "")].map(pair)
        );
        assert_eq!(
            parse_attributes("a=b\nOwner: Ops")[1],
            Err("\"Owner: Ops\" is not of the form name=value".to_owned())
        );
        assert_eq!(parse_attributes(&"a=b,".repeat(999)), [Err("it is longer than 3000 bytes".to_owned())]);
    }
}
