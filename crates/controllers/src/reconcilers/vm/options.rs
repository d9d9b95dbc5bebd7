//! What a user can ask for by annotation: tags by name, erasing the bootstrap data, a power hold, and doing without
//! VMware Tools.

use capv_api::names::annotation::{NO_GUEST_TOOLS, POWER_HOLD, TAGS, is_on};
use capv_runtime::Object;
use capv_runtime::reconcile::Outcome;
use capv_vsphere::{Action, BOOTSTRAP_KEYS, Error, Session, Vm};

use super::bootstrap_data::{self, BootstrapData};
use super::halt::Flow;
use super::reconcile::VmReconcile;
use crate::status::conditions::{self, Conditions, LONGEST_MESSAGE};
use crate::status::reasons::{node, provisioned, tags};

/// The category and name of each tag in the annotation, which separates them by commas or line ends.
pub fn parse_tags(list: &str) -> Vec<Result<(&str, &str), String>> {
    if list.len() > LONGEST_MESSAGE {
        return vec![Err(format!("it is longer than {LONGEST_MESSAGE} bytes"))];
    }
    let tag = |entry| {
        let parts = str::split_once(entry, '/').map(|(category, name)| (category.trim(), name.trim()));
        parts
            .filter(|(category, name)| !category.is_empty() && !name.is_empty())
            .ok_or_else(|| format!("{entry:?} is not of the form category/name"))
    };
    list.split([',', '\n']).map(str::trim).filter(|entry| !entry.is_empty()).map(tag).collect()
}

impl VmReconcile<'_> {
    /// The VSphereVM's annotation, else its machine's.
    fn asked(&self, name: &str) -> Option<&str> {
        self.pass.object.annotation(name).or_else(|| self.machine.as_ref()?.annotation(name)).map(str::trim)
    }

    /// As [`asked`](Self::asked), else its VSphereCluster's.
    pub fn asked_anywhere(&self, name: &str) -> Option<&str> {
        self.asked(name).or_else(|| self.infra.as_ref()?.annotation(name).map(str::trim))
    }

    pub fn lacks_guest_tools(&self) -> bool {
        is_on(self.asked_anywhere(NO_GUEST_TOOLS))
    }

    /// Any value but `false` holds: a VM that is wrongly left off is easier to put right than one wrongly started.
    pub fn is_power_held(&self) -> bool {
        self.asked(POWER_HOLD).is_some_and(|value| !value.eq_ignore_ascii_case("false"))
    }

    /// Returns whether the tags are as asked. A wrong one is reported apart from `Ready`, since the VM is fine.
    pub async fn attach_named_tags(&mut self, session: &Session, vm: &Vm) -> Flow<bool> {
        let Some(list) = self.asked(TAGS).filter(|list| !list.is_empty()).map(str::to_owned) else {
            self.pass.status.remove(&tags::TYPE);
            self.memory.named_tags.clear();
            return Ok(true);
        };
        // The condition remembers the list, so that a restart attaches nothing again.
        if self.pass.status.get(&tags::TYPE).is_some_and(|it| it.status == "True" && it.message == list) {
            return Ok(true);
        }
        let mut problems = Vec::new();
        for tag in parse_tags(&list) {
            problems.extend(match tag {
                Err(problem) => Some(problem),
                Ok((category, name)) => match self.attach_named_tag(session, vm, category, name).await {
                    Err(error) if error.is_connection() => return Err(error.into()),
                    result => result.err().map(|error| error.to_string()),
                },
            });
        }
        if problems.is_empty() {
            self.pass.status.set(tags::ATTACHED, &list);
            self.memory.named_tags.clear();
            return Ok(true);
        }
        let message = format!("The annotation {TAGS}: {}", problems.join("; "));
        self.warn("InvalidConfiguration", &message);
        self.pass.status.set(tags::FAILED, message);
        Ok(false)
    }

    /// Each on its own, so that one which vCenter refuses keeps no other off.
    async fn attach_named_tag(&mut self, session: &Session, vm: &Vm, category: &str, name: &str) -> Result<(), Error> {
        let id = session.tag_id(category, name).await?;
        if !self.memory.named_tags.contains(&id) {
            let log = self.logged(
                session,
                "attach-tags",
                Some(&vm.moref),
                &format!("the annotation names {category}/{name}"),
            );
            log.answered(session.attach_tags(&vm.moref, std::slice::from_ref(&id)).await)?;
            self.memory.named_tags.insert(id);
        }
        Ok(())
    }

    /// Starts erasing the bootstrap data once the Node has joined, unless it is to be kept.
    pub async fn erase_bootstrap_data(&mut self, session: &Session, vm: &Vm) -> Flow<Option<Outcome>> {
        let policy = bootstrap_data::policy(&self.pass.object, self.machine.as_deref(), self.infra.as_deref(), vm);
        let joined = self.machine.as_deref().is_some_and(|machine| conditions::is_true(machine, &node::TYPE));
        if !(policy == BootstrapData::Erase && joined && vm.has_bootstrap_data) {
            return Ok(None);
        }
        if let Some(left) = self.backoff_left() {
            return Ok(Some(Outcome::WaitingFor(left)));
        }
        let pairs = BOOTSTRAP_KEYS.iter().map(|key| ((*key).to_owned(), String::new())).collect();
        self.start(session, Action::SetExtraConfig { vm: vm.moref.clone(), pairs }, provisioned::PROVISIONED, "")
            .await
            .map(Some)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tags_are_read_as_people_list_them() {
        assert_eq!(
            parse_tags("env/prod, cost centre / a/b,\r\n\nteam/db\n"),
            [("env", "prod"), ("cost centre", "a/b"), ("team", "db")].map(Ok)
        );
        assert_eq!(
            parse_tags("env/prod,backup"),
            [Ok(("env", "prod")), Err("\"backup\" is not of the form category/name".to_owned())]
        );
        assert_eq!(parse_tags(&"a/b,".repeat(999)), [Err("it is longer than 3000 bytes".to_owned())]);
    }
}
