//! Waits for clones that may bring a VM which a search would not find yet.

use capv_vsphere::{MoRef, Result, Session, TaskState};

/// The clones that were running at the first look. Later ones do not prolong the wait.
#[derive(Default)]
pub struct AwaitedClones(Option<Vec<MoRef>>);

impl AwaitedClones {
    /// If one does, its end wakes `user`. `running` lists the clones, and is awaited only at the first look.
    pub async fn any_runs(
        &mut self,
        session: &Session,
        user: &str,
        running: impl Future<Output = Result<Vec<MoRef>>>,
    ) -> Result<bool> {
        let tasks = match &mut self.0 {
            Some(tasks) => tasks,
            unknown => unknown.insert(running.await?),
        };
        while let Some(task) = tasks.last() {
            if session.task(user, task).await?.is_some_and(|task| task.state == TaskState::Running) {
                return Ok(true);
            }
            session.unwatch(user, task);
            tasks.pop();
        }
        Ok(false)
    }

    /// The same for a VM whose template is not known. An account that may not read the tasks has none to wait for.
    pub async fn any_of_all_runs(&mut self, session: &Session, user: &str) -> Result<bool> {
        let running = async {
            match session.all_running_clones().await {
                Err(error) if error.is_denied() => Ok(Vec::new()),
                tasks => tasks,
            }
        };
        self.any_runs(session, user, running).await
    }

    pub fn ran_at_last_look(&self) -> bool {
        self.0.as_ref().is_some_and(|tasks| !tasks.is_empty())
    }
}
